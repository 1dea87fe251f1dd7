"""What an `extern` stands for at a type: an overload, a derived function, or a primitive."""

from collections.abc import Sequence

from clef.frontends.clef import core
from clef.frontends.clef.core import Binder, Clause, Expression, Literal, Pattern
from clef.frontends.clef.types import (
    BOOL,
    INT,
    LIST,
    STRING,
    Applied,
    Definition,
    argument,
    case_types,
    function_type,
    matched,
)
from clef.hypergraph.errors import Location

_HERE = Location(core.PRELUDE + "derived")
_EQUAL, _COMPARE, _SHOW = "Intrinsic.equal", "Intrinsic.compare", "Intrinsic.show"

type _Pairs = Sequence[tuple[Binder, Binder]]


class Resolver:
    """Ask for an overload first. If neither method answers, the extern is a primitive."""

    def __init__(self, library: core.Library) -> None:
        self._library = library
        self._derivation = _Derivation(library)
        self._overloads: dict[tuple[Binder, Applied], Binder | None] = {}
        self._derived: dict[tuple[Binder, Applied], core.Lambda | None] = {}

    def overload(self, extern: Binder, type_: Applied) -> Binder | None:
        """The first overload that fits the concrete type of a use."""
        if (key := (extern, type_)) not in self._overloads:
            candidates = self._library.externs[extern]
            fitting = (each for each in candidates if matched(each.type, type_) is not None)
            self._overloads[key] = next(fitting, None)
        return self._overloads[key]

    def derived(self, extern: Binder, type_: Applied) -> core.Lambda | None:
        """Equality, order or "%A" of a tuple, a record or a union. It is closed and concrete."""
        if (key := (extern, type_)) not in self._derived:
            self._derived[key] = self._derive(extern, type_)
        return self._derived[key]

    def _derive(self, extern: Binder, type_: Applied) -> core.Lambda | None:
        for name, derive in (
            (_EQUAL, self._derivation.equal),
            (_COMPARE, self._derivation.compare),
            (_SHOW, self._derivation.show),
        ):
            if extern is self._library.values[name] and _has_cases(argument(type_)):
                return derive(argument(type_))
        return None


class _Derivation:
    def __init__(self, library: core.Library) -> None:
        self._values = library.values

    def equal(self, type_: Applied) -> core.Lambda:
        a, b = _binder(type_), _binder(type_)
        clauses = []
        for case in range(count := len(case_types(type_))):
            (left, ours), (right, theirs) = _opened(type_, case), _opened(type_, case)
            inner = [Clause(right, None, self._all_equal(list(zip(ours, theirs, strict=True))))]
            inner += [_otherwise(Literal(False, BOOL))] if count > 1 else []
            clauses.append(Clause(left, None, _match(b, inner)))
        return _function((a, b), _match(a, clauses), BOOL)

    def compare(self, type_: Applied) -> core.Lambda:
        a, b = _binder(type_), _binder(type_)
        cases = case_types(type_)
        clauses = []
        for case in range(len(cases)):
            (left, ours), (right, theirs) = _opened(type_, case), _opened(type_, case)
            inner = [Clause(right, None, self._first_order(list(zip(ours, theirs, strict=True))))]
            if len(cases) > 1:
                inner.append(_otherwise(self._order_of_cases(case, b, cases)))
            clauses.append(Clause(left, None, _match(b, inner)))
        return _function((a, b), _match(a, clauses), INT)

    def show(self, type_: Applied) -> core.Lambda:
        value = _binder(type_)
        clauses = []
        for case in range(len(case_types(type_))):
            pattern, parts = _opened(type_, case)
            clauses.append(Clause(pattern, None, self._shown_case(type_, case, parts)))
        return _function((value,), _match(value, clauses), STRING)

    def _all_equal(self, pairs: _Pairs) -> Expression:
        tests = [self._on_parts(_EQUAL, BOOL, *pair) for pair in pairs] or [Literal(True, BOOL)]
        result = tests[-1]
        for test in reversed(tests[:-1]):
            result = core.If(test, result, Literal(False, BOOL))
        return result

    def _first_order(self, pairs: _Pairs) -> Expression:
        orders = [self._on_parts(_COMPARE, INT, *pair) for pair in pairs] or [Literal(0, INT)]
        result = orders[-1]
        for each in reversed(orders[:-1]):
            order = _binder(INT)
            is_tied = self._call("Intrinsic.eq", (INT, INT, BOOL), _use(order), Literal(0, INT))
            result = core.Block((core.Bind(order, each),), core.If(is_tied, result, _use(order)))
        return result

    def _order_of_cases(
        self, case: int, other: Binder, cases: Sequence[Sequence[Applied]]
    ) -> Expression:
        """Of a value in `case` and one that is in another."""
        if case in (0, len(cases) - 1):
            return Literal(1 if case else -1, INT)
        earlier = [Clause(_any_of(at, cases), None, Literal(1, INT)) for at in range(case)]
        return _match(other, [*earlier, _otherwise(Literal(-1, INT))])

    def _shown_case(self, type_: Applied, case: int, parts: Sequence[Binder]) -> Expression:
        definition = type_.head
        if not isinstance(definition, Definition):
            return self._tuple("(", parts) if parts else Literal("()", STRING)
        name, members = definition.cases[case]
        if definition.is_record:
            labels = [f"\n  {member.name} = " for member in members]
            return self._laid_out(["{" + labels[0][2:], *labels[1:]], parts, " }")
        if not parts:
            return Literal(name, STRING)
        if len(parts) > 1:
            return self._tuple(f"{name} (", parts)
        return self._applied(name, parts[0])

    def _applied(self, name: str, part: Binder) -> Expression:
        """A case with one part, which is in brackets if it is itself a case with parts."""
        bare = self._laid_out([f"{name} "], [part], "")
        head = (type_ := _type_of(part)).head
        if not isinstance(head, Definition) or head.is_record or head is LIST:
            return bare
        bracketed = self._tuple(f"{name} (", [part])
        empty = [core.Parts(at, ()) for at, parts in enumerate(case_types(type_)) if not parts]
        if len(empty) in (0, len(head.cases)):
            return bare if empty else bracketed
        is_empty = empty[0] if len(empty) == 1 else core.Either(tuple(empty))
        return _match(part, [Clause(is_empty, None, bare), _otherwise(bracketed)])

    def _tuple(self, opening: str, parts: Sequence[Binder]) -> Expression:
        return self._laid_out([opening, *[", "] * (len(parts) - 1)], parts, ")")

    def _laid_out(self, labels: Sequence[str], parts: Sequence[Binder], closing: str) -> Expression:
        """Each part after its label."""
        text: Expression = Literal(labels[0], STRING)
        for at, (label, part) in enumerate(zip(labels, parts, strict=True)):
            text = self._joined(text, Literal(label, STRING)) if at else text
            shown = self._on_parts(_SHOW, STRING, part)
            if _may_break(_type_of(part), set()):
                text = self._call("Shown.beside", (STRING,) * 3, text, shown)
            else:
                text = self._joined(text, shown)
        return self._joined(text, Literal(closing, STRING)) if closing else text

    def _joined(self, left: Expression, right: Expression) -> Expression:
        return self._call("Intrinsic.concatenate", (STRING,) * 3, left, right)

    def _on_parts(self, name: str, result: Applied, *parts: Binder) -> Expression:
        return self._call(name, (*map(_type_of, parts), result), *map(_use, parts))

    def _call(self, name: str, signature: Sequence[Applied], *arguments: Expression) -> Expression:
        function = core.Use(self._values[name], function_type(*signature), _HERE)
        return core.Apply(function, arguments, _HERE)


def _has_cases(type_: Applied) -> bool:
    return type_.head == "*" or isinstance(type_.head, Definition)


def _may_break(type_: Applied, seen: set[Definition]) -> bool:
    """Whether it can hold a record of several fields, which "%A" puts on a line each."""
    inside = [argument(type_, at) for at in range(len(type_.arguments))]
    if isinstance(head := type_.head, Definition) and head not in seen:
        seen.add(head)
        if head.is_record and len(head.cases[0].members) > 1:
            return True
        inside += [part for parts in case_types(type_) for part in parts]
    return any(_may_break(each, seen) for each in inside)


def _opened(type_: Applied, case: int) -> tuple[Pattern, list[Binder]]:
    """A pattern for one case, and its names for the parts: for a mutable one, for its contents."""
    patterns: list[Pattern] = []
    binders = []
    head = type_.head
    for at, part in enumerate(case_types(type_)[case]):
        is_mutable = isinstance(head, Definition) and head.cases[case].members[at].is_mutable
        binders.append(_binder(argument(part) if is_mutable else part))
        named = core.Named(binders[-1], core.Anything())
        patterns.append(core.Contents(named) if is_mutable else named)
    return core.Parts(case, tuple(patterns)), binders


def _any_of(case: int, cases: Sequence[Sequence[Applied]]) -> Pattern:
    return core.Parts(case, tuple(core.Anything() for _ in cases[case]))


def _binder(type_: Applied) -> Binder:
    return Binder("part", type_, _HERE)


def _type_of(binder: Binder) -> Applied:
    assert isinstance(binder.type, Applied)
    return binder.type


def _use(binder: Binder) -> Expression:
    return core.Use(binder, binder.type, _HERE)


def _otherwise(body: Expression) -> Clause:
    return Clause(core.Anything(), None, body)


def _match(value: Binder, clauses: Sequence[Clause]) -> Expression:
    return core.Match(_use(value), tuple(clauses), _HERE)


def _function(parameters: tuple[Binder, ...], body: Expression, result: Applied) -> core.Lambda:
    type_ = function_type(*(each.type for each in parameters), result)
    return core.Lambda(parameters, body, type_, _HERE)
