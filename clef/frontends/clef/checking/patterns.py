"""Patterns: in the clauses of a match, and where a `let`, a parameter or a `for` has one."""

from collections.abc import Sequence

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import annotated
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Context,
    Statement,
    character,
    constant,
    counted,
)
from clef.frontends.clef.checking.coverage import ANYTHING, coverage
from clef.frontends.clef.checking.records import positions, record_with
from clef.frontends.clef.checking.scopes import UnionCase, Value, suggestion
from clef.frontends.clef.checking.unification import arguments_of, head_of, member_types
from clef.frontends.clef.types import (
    ARRAY,
    CHAR,
    LIST,
    REF,
    UNIT,
    Applied,
    Definition,
    Type,
    resolved,
)
from clef.frontends.clef.walks import binders_in
from clef.hypergraph.errors import Location

_WHOLE_NOTE = "What is expected is the type of the value that this pattern is matched against."


class Patterns:
    """Checks patterns whose variables come into scope together."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.bound: dict[str, core.Binder] = {}
        # The binders of the first alternatives of the or-patterns that we are inside.
        self._shared: dict[str, core.Binder] = {}

    def declare(self) -> None:
        for name, binder in self.bound.items():
            self.context.scope.declare(name, Value(binder))

    def check(self, pattern: syntax.Pattern, expected: Type) -> core.Pattern:
        context, location = self.context, pattern.location
        match pattern:
            case syntax.Wildcard():
                return ANYTHING
            case syntax.Constant(value):
                if value is None:
                    context.unify(expected, UNIT, location)
                    return ANYTHING
                literal = constant(value, location).expression
                assert isinstance(literal, core.Literal)
                context.unify(expected, literal.type, location)
                return literal
            case syntax.Character(code):
                context.unify(expected, CHAR, location)
                return character(code)
            case syntax.NamePattern():
                return self._name(pattern, expected)
            case syntax.NamedFieldsPattern(path, fields):
                if not isinstance(case := context.scope.value(path), UnionCase):
                    raise context.error(location, context.scope.unknown("case", path))
                return self._labelled(case, fields, expected, location)
            case syntax.RecordPattern(fields):
                only = UnionCase(record_with(context, fields, expected), 0)
                return self._labelled(only, fields, expected, location)
            case syntax.TuplePattern(elements):
                types = self._parts(expected, "*", len(elements), location)
                return core.Parts(0, tuple(map(self.check, elements, types)))
            case syntax.ListPattern(elements):
                (element,) = self._parts(expected, LIST, 1, location)
                rest = core.Parts(0, ())
                for head in reversed([self.check(each, element) for each in elements]):
                    rest = core.Parts(1, (head, rest))
                return rest
            case syntax.ArrayPattern(elements):
                (element,) = self._parts(expected, ARRAY, 1, location)
                return core.Elements(tuple(self.check(each, element) for each in elements))
            case syntax.ConsPattern(first, tail):
                (element,) = self._parts(expected, LIST, 1, location)
                return core.Parts(1, (self.check(first, element), self.check(tail, expected)))
            case syntax.AsPattern(inner, name):
                checked = self.check(inner, expected)
                return core.Named(self._bind(name, expected, location), checked)
            case syntax.OrPattern(alternatives):
                return self._either(alternatives, expected)
            case syntax.TypedPattern(inner, written):
                context.unify(expected, annotated(context, written), location)
                return self.check(inner, expected)

    def parameter(
        self, pattern: syntax.Pattern, type_: Type, statements: list[Statement]
    ) -> core.Binder:
        """A binder for the whole value. The statements then take it apart."""
        checked, location = self.check(pattern, type_), pattern.location
        if isinstance(checked, core.Named):
            binder, checked = checked.binder, checked.pattern
        else:
            binder = core.Binder("_" if checked is ANYTHING else "value", type_, location)
        if checked is not ANYTHING:
            self._take_apart(checked, self.context.use(binder, location), statements)
        return binder

    def _take_apart(
        self, pattern: core.Pattern, value: Checked, statements: list[Statement]
    ) -> None:
        context, type_, location = self.context, resolved(value.type), value.location
        match pattern:
            case core.Anything():
                return
            case core.Named(binder, inner):
                statements.append(core.Bind(binder, value.expression))
                self._take_apart(inner, context.use(binder, location), statements)
                return
            case core.Contents(inner):
                self._take_apart(inner, context.contents(value), statements)
                return
            case core.Parts(_, fields) if isinstance(type_, Applied) and (
                not isinstance(type_.head, Definition) or type_.head.is_record
            ):
                whole = context.share(value, statements).expression
                for at, part in enumerate(member_types(type_, 0)):
                    field = Checked(core.Field(whole, at), part, location)
                    self._take_apart(fields[at], field, statements)
                return
        # The variables leave the match as a tuple, and are bound again outside it.
        inside = binders_in(pattern)
        found = together([context.use(each, location) for each in inside], location)
        matched = complete(
            context,
            value,
            [(core.Clause(pattern, None, found.expression), location)],
            found.type,
            location,
        )
        outside = [core.Binder(each.name, each.type, each.location) for each in inside]
        self.bound |= {each.name: each for each in outside}
        if len(outside) < 2:
            statements.append(core.Bind(outside[0] if outside else None, matched))
            return
        whole = context.share(Checked(matched, found.type, location), statements).expression
        statements += [core.Bind(each, core.Field(whole, at)) for at, each in enumerate(outside)]

    def _parts(
        self, expected: Type, head: str | Definition, count: int, location: Location
    ) -> tuple[Type, ...]:
        found = arguments_of(expected, head)
        if found is None or len(found) != count:
            found = tuple(self.context.solver.fresh() for _ in range(count))
            self.context.unify(expected, Applied(head, found), location, _WHOLE_NOTE)
        return found

    def _members(self, case: UnionCase, expected: Type, location: Location) -> tuple[Type, ...]:
        definition = case.definition
        arguments = self._parts(expected, definition, len(definition.parameters), location)
        return member_types(Applied(definition, arguments), case.number)

    def _bind(self, name: str, type_: Type, location: Location) -> core.Binder:
        if name in self.bound:
            raise self.context.error(
                location, f"`{name}` is bound twice in this pattern", len(name)
            )
        if binder := self._shared.get(name):
            self.context.unify(binder.type, type_, location)
        self.bound[name] = binder or core.Binder(name, type_, location)
        return self.bound[name]

    def _name(self, pattern: syntax.NamePattern, expected: Type) -> core.Pattern:
        context, path, location = self.context, pattern.path, pattern.location
        meaning = context.scope.value(path)
        if isinstance(meaning, UnionCase):
            return self._case(meaning, pattern, expected)
        if pattern.argument is None and meaning and meaning.is_literal:
            if meaning.literal is None:
                raise context.error(location, "a literal that is computed cannot be a pattern")
            context.unify(expected, meaning.literal.type, location)
            return meaning.literal
        if pattern.argument is not None or len(path) > 1:
            raise context.error(location, context.scope.unknown("case", path), len(".".join(path)))
        name, union = path[0], head_of(expected)
        if (
            name[0].isupper()
            and isinstance(union, Definition)
            and not union.is_record
            and union is not LIST
        ):
            names = [each.name for each in union.cases]
            close = f"; write `{union.name}.{name}`" if name in names else suggestion(name, names)
            context.warn(location, f"`{name}` is a new variable here, and not a case{close}")
        return core.Named(self._bind(name, expected, location), ANYTHING)

    def _case(self, case: UnionCase, pattern: syntax.NamePattern, expected: Type) -> core.Pattern:
        types, argument = self._members(case, expected, pattern.location), pattern.argument
        given: Sequence[syntax.Pattern]
        if argument is None:
            given = ()
        elif isinstance(argument, syntax.Wildcard):
            given = [argument] * len(types)
        elif isinstance(argument, syntax.TuplePattern) and len(types) != 1:
            given = argument.elements
        else:
            given = [argument]
        if len(given) != len(types):
            name = pattern.path[-1]
            wanted = counted(len(types), "field")
            message = f"`{name}` has {wanted}, but this pattern has {len(given) or 'none'}"
            raise self.context.error(pattern.location, message, len(".".join(pattern.path)))
        return core.Parts(case.number, tuple(map(self.check, given, types)))

    def _labelled(
        self,
        case: UnionCase,
        fields: Sequence[syntax.FieldPattern],
        expected: Type,
        location: Location,
    ) -> core.Pattern:
        declared = case.definition.cases[case.number]
        types = self._members(case, expected, location)
        parts: list[core.Pattern] = [ANYTHING] * len(types)
        for at, each in zip(positions(self.context, declared, fields), fields, strict=True):
            if declared.members[at].is_mutable:
                (held,) = self._parts(types[at], REF, 1, location)
                parts[at] = core.Contents(self.check(each.pattern, held))
            else:
                parts[at] = self.check(each.pattern, types[at])
        return core.Parts(case.number, tuple(parts))

    def _either(self, alternatives: Sequence[syntax.Pattern], expected: Type) -> core.Pattern:
        before, shared = dict(self.bound), self._shared
        checked = [self.check(alternatives[0], expected)]
        first = self.bound
        self._shared = shared | first
        for each in alternatives[1:]:
            self.bound = dict(before)
            checked.append(self.check(each, expected))
            if different := first.keys() ^ self.bound.keys():
                message = (
                    f"both sides of `|` must bind the same names, and one lacks `{min(different)}`"
                )
                raise self.context.error(each.location, message)
        self.bound, self._shared = first, shared
        return core.Either(tuple(checked))


def together(values: Sequence[Checked], location: Location) -> Checked:
    """Unit, the one value, or a tuple of them."""
    if len(values) < 2:
        return values[0] if values else Checked(NOTHING, UNIT, location)
    type_ = Applied("*", tuple(each.type for each in values))
    fields = tuple(each.expression for each in values)
    return Checked(core.Construct(type_, 0, fields), type_, location)


def complete(
    context: Context,
    value: Checked,
    clauses: Sequence[tuple[core.Clause, Location]],
    result: Type,
    location: Location,
) -> core.Match:
    """The match of the clauses that can be reached, ending in one that cannot fail to match."""
    covered = coverage([clause for clause, _ in clauses], value.type)
    kept = []
    for at, (clause, place) in enumerate(clauses):
        if covered is None or at in covered.reached:
            kept.append(clause)
        else:
            context.warn(place, "this clause is never reached")
    if covered is None:
        if kept[-1].pattern is ANYTHING and kept[-1].guard is None:
            return core.Match(value.expression, tuple(kept), location)
        context.warn(location, "this match is too large to check for gaps (COVERAGE_LIMIT)")
    elif covered.example is None:
        return core.Match(value.expression, tuple(kept), location)
    else:
        guarded = ", unless by a clause with a guard" * any(each.guard for each in kept)
        example = f"for example, `{covered.example}` is not matched{guarded}"
        context.warn(location, f"incomplete match: {example}")
    texts = "MatchFailure", "The match cases were incomplete"
    failure = context.call("Intrinsic.fail", location, *(constant(t, location) for t in texts))
    context.unify(result, failure.type, location)
    kept.append(core.Clause(ANYTHING, None, failure.expression))
    return core.Match(value.expression, tuple(kept), location)
