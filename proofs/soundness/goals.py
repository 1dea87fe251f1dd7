"""A rule as implications: what its query assumes, and each thing that its actions claim."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from clef.proofs.soundness import language
from clef.proofs.soundness.language import is_arithmetic, is_call
from clef.proofs.soundness.unification import bind, is_named, resolve, unnamed
from clef.proofs.soundness.verdicts import UnsupportedError
from clef.proofs.syntax import (
    Call,
    Expression,
    Meaning,
    Rule,
    RuleText,
    Substitution,
    Variable,
    call,
    calls,
    parts,
    substitute,
    variables,
)

LARGEST_RULE = 2000  # expressions, once names are replaced by what they stand for
_READS = ("Index", "Gather", "Apply", "Update", "Scatter")
_RECORD = "; "
_NEVER = call("=", 0, 1)
_PARTIAL = frozenset({"+", "-", "*", "/", "%", "<<", ">>", "log2", "abs", "<", ">", "<=", ">="})


type _Shown = tuple[tuple[str, Expression], ...]


@dataclass(frozen=True)
class Goal:
    """A premise is a fact, a guard, an equation, or a term that only has to exist."""

    premises: tuple[Expression, ...]
    claim: Call
    sorts: tuple[tuple[Variable, str], ...]
    shown: _Shown  # what each of the author's variables stands for
    through: tuple[str, ...] = ()

    @property
    def statements(self) -> tuple[Expression, ...]:
        return *self.premises, self.claim

    def substituted(self, bindings: Substitution) -> "Goal":
        renamed = ((resolve(each, bindings), sort) for each, sort in self.sorts)
        sorts = {each: sort for each, sort in renamed if isinstance(each, Variable)}
        return replace(
            self,
            sorts=tuple(sorts.items()),
            premises=tuple(resolve(each, bindings) for each in self.premises),
            claim=resolve(self.claim, bindings),
            shown=tuple((name, resolve(value, bindings)) for name, value in self.shown),
        )

    def solved(self) -> "Goal":
        """With each equation that names a value put in its place, and records taken apart."""
        goal, position = self, 0
        while position < len(goal.premises):
            premise = goal.premises[position]
            bindings: Substitution = {}
            if _is_record(premise):
                new = premise.arguments
            elif not is_call(premise, "=") or not self._solves(premise, bindings):
                position += 1
                continue
            elif all(map(_is_record, premise.arguments)):
                one, other = premise.arguments
                fields = (call("=", *pair) for pair in zip(one[1], other[1], strict=False))
                new = tuple(fields) if one.head == other.head else (_NEVER,)
            else:
                # The value stays, since arithmetic that fails skips the match.
                new = premise.arguments[:1]
            premises = (*goal.premises[:position], *new, *goal.premises[position + 1 :])
            goal = replace(goal, premises=premises).substituted(bindings)
            _limit(*goal.statements)
            position = 0 if any(map(_is_record, bindings.values())) else position
        return goal

    @staticmethod
    def _solves(equation: Call, bindings: Substitution) -> bool:
        one, other = equation.arguments
        return (_is_record(one) and _is_record(other)) or bind(one, other, bindings)

    @property
    def is_possible(self) -> bool:
        equations = (each.arguments for each in self.premises if is_call(each, "="))
        return not any(_differ(*each) for each in equations)


def _is_record(expression: Expression) -> bool:
    """A value of a user's own datatype, which nothing merges."""
    return isinstance(expression, Call) and expression.head.startswith(_RECORD)


def _differ(one: Expression, other: Expression) -> bool:
    return not any(isinstance(each, Call | Variable) for each in (one, other)) and one != other


class Translator:
    """Replaces globals, defined primitives, function lookups and stated meanings."""

    def __init__(self, text: RuleText, meanings: Mapping[str, Meaning]) -> None:
        self.text, self.meanings = text, meanings
        self._rules_before = text.rules_before()
        self._positions = {rule.location: at for at, rule in enumerate(text.rules)}
        merged = {sort for rule in text.rules for sort in self._merged(rule)}
        self.merged = merged - {"Term", "Type"}

    def _merged(self, rule: Rule) -> Iterator[str | None]:
        for each in calls(*rule.actions):
            if each.head == "union":
                yield from (self.sort_of(side, rule) for side in each.arguments)

    def sort_of(self, expression: Expression, rule: Rule) -> str | None:
        """Of a variable of the rule's query, or of a call of something that is declared."""
        if not isinstance(expression, Call):
            return self.sorts(*rule.query).get(expression)
        declared = self.text.declarations.get(expression.head)
        return declared.output if declared else None

    def is_global(self, name: str, rule: Rule) -> bool:
        position = self._positions.get(rule.location, len(self.text.rules))
        return self._rules_before.get(name, position) < position

    def is_undefined(self, expression: Expression) -> bool:
        """Whether it is a fact that means only what its rules derive."""
        if not isinstance(expression, Call) or expression.head in language.FACTS:
            return False
        declared = self.text.declarations.get(expression.head)
        return declared is not None and declared.kind in ("relation", "function")

    def goals(self, rule: Rule) -> Iterator[Goal]:
        for direction in rule.directions():
            yield from _Translation(self, direction).goals()

    def sorts(self, *expressions: Expression) -> dict[Variable, str]:
        found = {}
        for head, arguments in calls(*expressions):
            declared = self.text.declarations.get(head.removeprefix(_RECORD))
            sorts = (*declared.inputs, declared.output) if declared else language.NOTIONS.get(head)
            for argument, sort in zip(arguments, sorts or (), strict=False):
                if isinstance(argument, Variable):
                    found[argument] = sort
        return found


class _Translation:
    def __init__(self, translator: Translator, rule: Rule) -> None:
        self.translator, self.rule = translator, rule
        self.names: Substitution = {}
        self.lookups: list[Call] = []
        self.made: list[Expression] = []
        self.numbers = count(1)
        self.sorts: dict[Variable, str] = {}

    def goals(self) -> Iterator[Goal]:
        query = [self.expand(each) for each in self.rule.query]
        actions = list(self.actions())
        query += self.lookups
        self.sorts = self.translator.sorts(*query, *actions)
        premises = [each for fact in query for each in self.assumed(fact)]
        arithmetic = tuple(
            dict.fromkeys(_arithmetic(*actions, tables=self.translator.text.declarations))
        )
        claims = [claim for action in actions for claim in self.claimed(action)]
        self.sorts |= self.translator.sorts(*premises, *claims)
        shown = tuple((each.name, each) for each in variables(*query) if is_named(each))
        if any(each.head in _PARTIAL for each in calls(*arithmetic)):
            yield self.goal(premises, Call("computes", arithmetic), shown)
        for claim in claims:
            # Where the rule's own arithmetic fails it claims nothing, and a lint says so.
            goal = self.goal([*premises, *arithmetic], claim, shown)
            if claim.head == "union" and any(map(self.is_data, goal.claim.arguments)):
                raise UnsupportedError("it merges values of a sort that has no meaning")
            yield from _oriented(goal) if claim.head == "union" else [goal]

    def goal(self, premises: list[Expression], claim: Call, shown: _Shown) -> Goal:
        goal = Goal(tuple(premises), claim, tuple(self.sorts.items()), shown).solved()
        # A name for a pattern would only repeat the other variables.
        given = (p for p in goal.shown if not isinstance(p[1], Call) or p[1].head in language.TYPES)
        return replace(goal, shown=tuple(given))

    def actions(self) -> Iterator[Expression]:
        for action in self.rule.actions:
            match action:
                case Call("let", (name, value)):
                    self.names[name] = self.expand(value)
                    yield self.names[name]
                case Call("set", (Call(head, arguments), value)):
                    yield Call(head, tuple(map(self.expand, (*arguments, value))))
                case Call("subsume" | "delete" | "panic"):
                    pass
                case _:
                    self.made.append(self.expand(action))
                    yield self.made[-1]

    def expand(self, expression: Expression) -> Expression:
        text = self.translator.text
        if isinstance(expression, Variable):
            is_global = self.translator.is_global(expression.name, self.rule)
            if is_global and expression not in self.names:
                self.names[expression] = self.expand(text.globals[expression.name])
            return self.names.get(expression, expression)
        if not isinstance(expression, Call):
            return expression
        head, arguments = expression.head, tuple(map(self.expand, expression.arguments))
        declared, meaning = text.declarations.get(head), self.translator.meanings.get(head)
        result: Expression = Call(head, arguments)
        if declared is None or declared.kind == "relation" or head in language.TERMS:
            pass
        elif declared.kind == "primitive":
            given = {Variable(f"_{at}"): each for at, each in enumerate(arguments)}
            result = substitute(self.expand(declared.body), given)
        elif declared.kind == "function":
            result = unnamed(f"{head} {next(self.numbers)}")
            self.lookups.append(Call(head, (*arguments, result)))
        elif declared.output in self.translator.merged:
            raise UnsupportedError(
                f"rules merge values of {declared.output}, which have no meaning"
            )
        elif declared.output not in ("Term", "Type"):
            result = Call(_RECORD + head, arguments)
        elif meaning:
            (result,) = self.applied(meaning, arguments)
        else:
            raise UnsupportedError(f"no `; means` comment says what ({head} ...) stands for")
        _limit(result)
        return result

    def applied(self, meaning: Meaning, arguments: tuple[Expression, ...]) -> list[Expression]:
        conditions, number = [*map(self.expand, meaning.conditions)], next(self.numbers)
        given = {each: unnamed(f"{each.name} {number}") for each in variables(*conditions)}
        given |= zip(meaning.fact.arguments, arguments, strict=True)
        return [substitute(each, given) for each in conditions]

    def assumed(self, fact: Expression) -> list[Expression]:
        match fact:
            case Call("!=" | "bool-!=", sides) if self.are_classes(sides):
                # It says only that the two have not been merged yet.
                return list(sides)
            case Call(head, arguments) if head in language.HINTS:
                return list(arguments)
            case Call(head, arguments) if head in self.translator.meanings:
                return [*arguments, *self.applied(self.translator.meanings[head], arguments)]
        return [fact]

    def is_term(self, expression: Expression) -> bool:
        return language.is_value(expression, self.sorts)

    def are_classes(self, sides: tuple[Expression, ...]) -> bool:
        return self.is_term(sides[0]) or any(map(_is_record, sides))

    def is_data(self, expression: Expression) -> bool:
        return _is_record(expression) or self.sorts.get(expression, "Term") not in ("Term", "Type")

    def claimed(self, action: Expression) -> Iterator[Call]:
        if is_call(action, "union"):
            yield action
        elif self.is_term(action) and action in self.made:
            yield call("made", action)
        for fact in calls(action):
            meaning = self.translator.meanings.get(fact.head)
            for each in self.applied(meaning, fact.arguments) if meaning else ():
                is_equation = each.head == "=" and any(map(self.is_term, each.arguments))
                yield Call("union", each.arguments) if is_equation else each
            is_fact = fact.head in language.FACTS or self.translator.is_undefined(fact)
            if is_fact and not meaning and fact.head not in language.HINTS:
                yield fact


def _arithmetic(*expressions: Expression, tables: Container[str]) -> Iterator[Call]:
    for each in expressions:
        if is_arithmetic(each) and not (each.head in tables or _is_record(each)):
            yield each
        elif isinstance(each, Call):
            yield from _arithmetic(*each.arguments, tables=tables)


def _oriented(goal: Goal) -> Iterator[Goal]:
    """A union's first side is the one that the program has, which is taken to have a meaning."""
    present = set(parts(*goal.premises))
    left, right = goal.claim.arguments

    def rank(side: Expression, other: Expression) -> tuple[bool, bool, bool]:
        is_present = side in present or is_call(side, "Out")
        return is_present, other in parts(side), isinstance(side, Call)

    if rank(right, left) > rank(left, right):
        left, right = right, left
    goal = replace(goal, premises=(left, *goal.premises), claim=call("union", left, right))
    yield goal
    yield from _releases(goal, left, right)


def _releases(goal: Goal, left: Expression, right: Expression) -> Iterator[Goal]:
    """What the right side must stand, if it takes something out of an `Inside`."""
    old = set(calls(left))
    held = _holds(left) - {each.arguments[0] for each in old if each.head == "Idx"}
    new = [each for each in calls(right) if each not in old and held - _holds(each)]
    if any(each.head in _READS for each in new):
        yield replace(goal, claim=call("safe", right))
    is_freed = is_call(left, "Inside", "Cons", "Idx") and held - _holds(right)
    extents = (e for each in new if each.head in ("Idx", "Contract") for e in each.arguments[1:4])
    inside = {each.arguments[1] for each in old if each.head == "Inside"}
    if is_freed or not inside.isdisjoint(parts(*extents)):
        yield replace(goal, claim=Call("frees"))


def _holds(term: Expression) -> set[Expression]:
    return {each.arguments[0] for each in calls(term) if each.head in ("Inside", "Idx")}


def _limit(*expressions: Expression) -> None:
    if any(number > LARGEST_RULE for number, _ in enumerate(parts(*expressions))):
        raise UnsupportedError(f"it has more than {LARGEST_RULE} parts")
