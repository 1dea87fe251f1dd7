"""The types of a rule's terms. egglog has one sort for them all, so it cannot check these.

A type is itself a pattern: a `Type` of the vocabulary, a list of types, `(array element axes)`
with a list of `(I64)` for its axes, or `(results type...)`.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

from clef.hypergraph.scalars import (
    COMBINERS,
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    SCALAR_OPERATIONS,
    converts,
)
from clef.hypergraph.terms import OPERATION_OF
from clef.hypergraph.types import I1, I64, Array, Scalar, Type
from clef.proofs.soundness import language
from clef.proofs.soundness.language import TYPES, is_call, members, type_term
from clef.proofs.soundness.unification import resolve, unify, unnamed
from clef.proofs.soundness.verdicts import UnsupportedError
from clef.proofs.syntax import (
    Call,
    Expression,
    Substitution,
    Variable,
    call,
    listed,
    show,
    variables,
)

type Choose = Callable[[Sequence[Expression]], Expression]

BOOLEAN, INDEX = type_term(I1), type_term(I64)
# Narrow types come first, for small counterexamples; booleans last, as they surprise.
INTEGERS = (*(type_term(t) for t in Scalar if not t.is_float and t is not I1), BOOLEAN)
FLOATS = tuple(type_term(t) for t in Scalar if t.is_float)
SCALARS = (*INTEGERS[:-1], *FLOATS, BOOLEAN)
_ARRAYS = tuple(call("array", t, listed([INDEX] * rank)) for rank in (1, 2) for t in SCALARS)
_MOST_AXES = 64
_COMBINERS = sorted(SCALAR_OPERATIONS[name].constructor for name in COMBINERS)
# What an `Opaque` is taken to be in a test: its operands and its results.
OPAQUE: dict[str, tuple[tuple[Call, ...], tuple[Call, ...]]] = {
    "check": ((INDEX, BOOLEAN), (INDEX,)),
    "first_failure": ((INDEX, INDEX), (INDEX,)),
    "failed": ((INDEX,), (BOOLEAN,)),
    "call": ((INDEX, INDEX), (INDEX, INDEX)),  # of a function that swaps them
}


class UntypeableError(Exception):
    pass


class Inference:
    """Gathers constraints, and then `settle` chooses whatever they leave open."""

    def __init__(self, sorts: Mapping[Variable, str], choose: Choose, longest: int) -> None:
        self.bindings: Substitution = {}
        self._sorts, self._choose, self._longest = sorts, choose, longest
        self._numbers = count()
        self._open: list[Expression] = []
        self._allowed: list[tuple[Expression, Sequence[Expression], Expression]] = []
        self._lists: list[tuple[Expression, int, bool, Expression]] = []
        self._conversions: list[tuple[Expression, Call]] = []

    def type_of(self, thing: Variable | tuple[int, int]) -> Expression:
        """Of a variable, or of a region's slot."""
        self._open.append(variable := unnamed(f"type of {thing}"))
        return resolve(variable, self.bindings)

    def statement(self, statement: Expression) -> None:
        match statement:
            case Call("=" | "union", (one, other)) if self._is_term(one) or self._is_term(other):
                self._same(self.term(one), self.term(other), other)
            case Call("=" | "union", sides) if any(is_call(each, *TYPES) for each in sides):
                for side in sides:
                    self._allow(side, SCALARS, statement)
            case Call("Slot" | "Arms", (region, slot, *values)):
                for value in values:
                    self._expect(value, self.type_of((region, slot)))
            case Call("For", (_, index)):
                self._expect(index, INDEX)
            case Call("Repeat" | "Branch", (_, condition)):
                self._expect(condition, BOOLEAN)
            case Call("value", (term,)):
                self._allow(self.term(term), INTEGERS, statement)
            case Call("float-value", (term,)):
                self._allow(self.term(term), FLOATS, statement)
            case _ if self._is_term(statement):
                self.term(statement)
            case Variable() if self._sorts.get(statement) == "Type":
                self._allow(statement, SCALARS, statement)
            case Call(_, arguments):
                for argument in arguments:
                    self.statement(argument)

    def premise(self, premise: Expression) -> None:
        """A fact that is assumed also tells the type of its slot."""
        self.statement(premise)
        match premise:
            case Call("Disjoint", (region, slot)):
                self._same(self.type_of((region, slot)), self._array(premise)[0], premise)
            case Call("Accumulates", (region, slot, type_, operation)):
                self._same(self.type_of((region, slot)), type_, premise)
                self._combiner(type_, operation, premise)

    def _is_term(self, expression: Expression) -> bool:
        return language.is_value(expression, self._sorts)

    def term(self, term: Expression) -> Expression:
        if isinstance(term, Variable):
            return self.type_of(term)
        if not self._is_term(term):
            raise UnsupportedError(f"{show(term)} has no model as a term")
        if term.head in OPERATION_OF:
            return self._scalar(term)
        match term:
            case Call("Int" | "Float" | "FloatBits" | "Undefined", (type_, *_)):
                kinds = {"Int": INTEGERS, "Undefined": SCALARS}
                return self._allow(type_, kinds.get(term.head, FLOATS), term)
            case Call("Nil"):
                return term
            case Call("Cons", (first, rest)):
                self._lists.append((tail := self.term(rest), 0, False, term))
                return call("Cons", self.term(first), tail)
            case Call("Inside", (_, inner)):
                return self.term(inner)
            case Call("Delay", (type_, _, first, following)):
                self._allow(type_, SCALARS, term)
                self._expect(first, type_)
                return self._expect(following, type_)
            case Call("Idx", (_, extent)):
                return self._expect(extent, INDEX)
            case Call("Param" | "Out", (region, slot)):
                return self.type_of((region, slot))
            case Call("Opaque", (operation, operands)):
                takes, gives = OPAQUE[operation]
                self._expect(operands, listed(takes))
                return Call("results", gives)
            case Call("Result", (port, whole)):
                results = resolve(self.term(whole), self.bindings)
                if not is_call(results, "results") or port not in range(len(results.arguments)):
                    raise UntypeableError(f"{show(whole)} has no result {port}")
                return results.arguments[port]
        return self._dense(term)

    def _scalar(self, term: Call) -> Expression:
        name = OPERATION_OF[term.head]
        form, (type_, *operands) = SCALAR_OPERATIONS[name].form, term.arguments
        is_float = form == "float" or name == "cmpf"
        if form == "convert":
            self._conversions.append((self._allow(self.term(operands[0]), SCALARS, term), term))
            return self._allow(type_, SCALARS, term)
        self._allow(type_, SCALARS if form == "select" else FLOATS if is_float else INTEGERS, term)
        if form == "compare":
            self._allow(operands.pop(0), FLOAT_PREDICATES if is_float else INTEGER_PREDICATES, term)
        elif form == "select":
            self._expect(operands.pop(0), BOOLEAN)
        for operand in operands:
            self._expect(operand, type_)
        return BOOLEAN if form == "compare" else type_

    def _dense(self, term: Call) -> Expression:
        if term.head in ("Apply", "Reduce"):
            array, element, axes = None, self._allow(self._fresh(), SCALARS, term), self._fresh()
            self._lists.append((axes, 1, True, term))
        else:
            array, element, axes = self._array(term)
        match term:
            case Call("Extent", (axis, source)):
                self._expect(source, array)
                self._allow(axis, range(_MOST_AXES), term)
                self._lists.append((axes, min(axis + 1, _MOST_AXES), True, term))
                return INDEX
            case Call("Index" | "Gather", (source, at)):
                expected = [(source, array), (at, axes)]
            case Call("Tabulate", (space, body)):
                expected = [(space, axes), (body, element)]
            case Call("Apply", (space, body, at)):
                expected = [(space, axes), (body, element), (at, axes)]
            case Call("Reduce", (type_, operation, space, initial, body)):
                self._same(element, type_, term)
                self._combiner(type_, operation, term)
                expected = [(space, axes), (initial, type_), (body, type_)]
            case Call("Contract", (type_, *operands)):
                self._same(array, call("array", type_, listed([INDEX] * 2)), term)
                expected = [*zip(operands, [INDEX] * 3 + [array] * 2, strict=True)]
            case _:
                source, space, at, body = term.arguments
                self._lists.append((self.term(space), 0, True, term))
                expected = [(source, array), (at, axes), (body, element)]
        for operand, wanted in expected:
            self._expect(operand, wanted)
        return array if term.head in language.ARRAY_TERMS else element

    def _array(self, where: Expression) -> tuple[Call, Expression, Expression]:
        element, axes = self._allow(self._fresh(), SCALARS, where), self._fresh()
        self._lists.append((axes, 1, True, where))
        return call("array", element, axes), element, axes

    def _combiner(self, type_: Expression, operation: Expression, where: Expression) -> None:
        self._allow(operation, _COMBINERS, where)
        self._allow(
            type_, FLOATS if self._pick(operation, _COMBINERS)[-1] == "F" else INTEGERS, where
        )

    def _fresh(self) -> Variable:
        return unnamed(f"type {next(self._numbers)}")

    def _allow(self, thing: Expression, among: Sequence[Expression], at: Expression) -> Expression:
        self._allowed.append((thing, among, at))
        return thing

    def _expect(self, term: Expression, wanted: Expression) -> Expression:
        self._same(wanted, self.term(term), term)
        return wanted

    def _same(self, wanted: Expression, found: Expression, where: Expression) -> None:
        if not unify(wanted, found, self.bindings):
            names = [describe(resolve(each, self.bindings)) for each in (found, wanted)]
            raise UntypeableError(f"{show(where)} is {names[0]} where {names[1]} is needed")

    def _pick(self, thing: Expression, among: Sequence[Expression]) -> Expression:
        if isinstance(found := resolve(thing, self.bindings), Variable):
            self.bindings[found] = self._choose(among)
        return resolve(thing, self.bindings)

    def settle(self) -> None:
        self._settle_lists()
        for thing, among, where in self._allowed:
            if isinstance(found := resolve(thing, self.bindings), Variable):
                others = [a for t, a, _ in self._allowed if resolve(t, self.bindings) == found]
                among = [each for each in among if all(each in a for a in others)] or among
            if (found := self._pick(thing, among)) not in among:
                raise UntypeableError(f"{show(where)} cannot take {describe(found)}")
        for each in variables(*(resolve(each, self.bindings) for each in self._open)):
            self._pick(each, SCALARS + _ARRAYS)
        for source, term in self._conversions:
            types = [resolve(each, self.bindings) for each in (source, term.arguments[0])]
            if not converts(OPERATION_OF[term.head], *(TYPES[each.head] for each in types)):
                raise UntypeableError(f"{term.head} cannot turn {' into '.join(map(show, types))}")
        self._allowed, self._lists, self._conversions = [], [], []

    def _settle_lists(self) -> None:
        for type_, shortest, are_indices, where in sorted(self._lists, key=lambda each: -each[1]):
            end = known = resolve(type_, self.bindings)
            while is_call(end, "Cons"):
                end = end.arguments[1]
            if isinstance(end, Variable):
                length = len([*members(known)])
                fewest, most = max(shortest - length, 0), max(self._longest, shortest) - length
                more = self._choose(range(fewest, max(most, 1) + 1))
                self.bindings[end] = listed(self._fresh() for _ in range(more))
            found = [*members(resolve(type_, self.bindings))]
            if not (isinstance(end, Variable) or is_call(end, "Nil")) or len(found) < shortest:
                raise UntypeableError(f"{show(where)} needs a list of at least {shortest}")
            for member in found if are_indices else ():
                self._same(INDEX, member, where)


def describe(type_: Expression) -> str:
    if is_call(type_, "array"):
        element, axes = type_.arguments
        if variables(axes):
            return "an array"
        return f"an array of {describe(element)} with {len([*members(axes)])} axes"
    if is_call(type_, "Cons", "Nil"):
        return "a list" if variables(type_) else f"[{', '.join(map(describe, members(type_)))}]"
    if isinstance(type_, Variable):
        return "a scalar"
    return "an operation's results" if is_call(type_, "results") else show(type_)


def ir_type(type_: Call) -> Type:
    if type_.head in TYPES:
        return TYPES[type_.head]
    if type_.head != "array" or not is_call(type_.arguments[0], *TYPES):
        raise UntypeableError(f"{describe(type_)} is not a value")
    element, axes = type_.arguments
    return Array(TYPES[element.head], len([*members(axes)]))
