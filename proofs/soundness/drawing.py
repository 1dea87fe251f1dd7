"""Instances of a case, for Hypothesis. The first of any choice is the simplest."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count, product
from typing import Any

from hypothesis import strategies

from clef.hypergraph.scalars import COMBINERS, SCALAR_OPERATIONS, Number, normalise
from clef.hypergraph.types import F32, I64, Array, Scalar, Type, element_of
from clef.proofs.soundness import language
from clef.proofs.soundness.cases import Case
from clef.proofs.soundness.language import Table, constant, type_term
from clef.proofs.soundness.scopes import Scope
from clef.proofs.syntax import (
    Call,
    Expression,
    Substitution,
    Variable,
    call,
    calls,
    listed,
    parts,
    variables,
)

type Draw = Callable[[strategies.SearchStrategy[Any]], Any]

LARGEST_EXTENT = 3
_LARGEST_NAMED = 40
_OWN_BINDERS = 500  # of the arrays that are drawn; no rule's variables are numbered so high
_SMALL = (0, 1, 2, 3, -1, -2, 4, 5, 7, -3)
_FRACTIONS = (0.5, -1.5, 2.25)
_SPECIAL = (-0.0, math.inf, -math.inf, math.nan, 0.1, 1e16, -1e16, 1e-40, 5e-324, 3e38, 1.7e308)


@cache
def _below(limit: int) -> strategies.SearchStrategy[int]:
    return strategies.integers(0, limit - 1)


class Instance:
    def __init__(self, case: Case, draw: Draw, solutions: Sequence[Substitution]) -> None:
        self.case, self.draw = case, draw
        goal = case.goal
        whole = [*calls(*goal.statements)]
        extents = [e for c in whole if c.head in ("Idx", "Contract") for e in c.arguments[1:4]]
        extents += [extent for scope in case.scopes.values() for extent in scope.values()]
        self.extents = set(variables(*extents))
        places = {"Index": 1, "Gather": 1, "Apply": 2, "Update": 2, "Scatter": 2}
        self.coordinates = set(
            variables(*(c.arguments[places[c.head]] for c in whole if c.head in places))
        )
        self.uncarried = set(
            variables(*(c.arguments[1] for c in case.conditions if c.head == "Uncarried"))
        )
        self.mentioned = [e for e in parts(*goal.statements) if isinstance(e, int | float)]
        self.binders = count(_OWN_BINDERS)
        # Most instances keep to one size and to plain numbers, so that the left side has a value.
        # Some pass the numbers that the rule names, since an index may be compared with those.
        named = [c.arguments[1] for c in whole if c.head == "Int"]
        beyond = [each + 2 for each in named if each in range(2, _LARGEST_NAMED)]
        self.size = self.pick([2, 3, 1, *beyond[:2]])
        self.sizes = [self.size] * self.pick([40, 10, 4]) + [*range(LARGEST_EXTENT + 1)]
        # Floats that stand for real numbers must stay plain, and so must what they are made from.
        has_floats = any(c.head in ("F32", "F64") for c in whole) or any(
            element_of(each).is_float for each in case.types.values()
        )
        self.wild = not (case.regroups and has_floats) and self.pick([False, True, True])
        self.values: Substitution = dict(
            self.pick([{}, *solutions[:1], *solutions]) if self.pick([True, False, False]) else {}
        )
        for variable, sort in case.literals.items():
            if variable not in self.values:
                self.values[variable] = self.literal(variable, sort)
        for variable, type_ in case.types.items():
            self.values[variable] = self.variable(variable, type_)

    def pick[T](self, options: Sequence[T]) -> T:
        chosen: T = options[self.draw(_below(len(options)))]
        return chosen

    def number(self, type_: Scalar) -> Number:
        kind = self.pick(["small", "edge", "near", "any", "any"]) if self.wild else "small"
        if kind == "small":
            value: Number = self.pick(_SMALL + _FRACTIONS * (type_.is_float and self.case.regroups))
        elif kind == "near":
            known = [each for each in self.mentioned if math.isfinite(each)]
            value = self.pick(known or [0]) + self.pick([0, 1, -1])
        elif not type_.is_float and kind == "edge":
            # Half of these are at the ends of the type, where arithmetic wraps.
            bit = self.pick([type_.bits - 1] * type_.bits + [*range(type_.bits)][::-1])
            value = (self.pick([1, -1]) << bit) - self.pick([0, 1, -1])
        elif not type_.is_float:
            power = self.pick([1, -1]) << self.pick(range(type_.bits)[::-1])
            value = self.draw(_below(2 * abs(power)))
            value = value if power > 0 else ~value
        elif kind == "edge":
            value = self.pick(_SPECIAL)
        else:
            scale = self.pick([1.0, 1.0, 1.0, 1e3, 1e-3, 1e8, 1e20, 1e-20, 1e160])
            value = self.pick([1, -1]) * scale * self.draw(_below(1 << 16)) / 7001
        return normalise(type_, value)

    def literal(self, variable: Variable, sort: str) -> Number:
        if sort == "bool":
            return self.pick([False, True])
        holders = [each for each in self.case.constants if each.arguments[1] == variable]
        if holders and holders[0].head == "FloatBits":
            return constant(F32, self.pick(_SPECIAL[:4])).arguments[1]
        type_ = language.TYPES[holders[0].arguments[0].head if holders else sort.upper()]
        if variable in self.extents or variable in self.coordinates:
            return self.pick(range(LARGEST_EXTENT + 1))
        return self.number(type_)

    def variable(self, variable: Variable, type_: Type) -> Expression:
        scope = self.case.scopes[variable]
        loops = [] if variable in self.uncarried else [b for b in scope if b in self.case.regions]
        if type_ is I64 and variable in self.extents:
            if _indices(scope) and self.pick(range(8)) == 7:
                return self.pick(_indices(scope))
            return constant(I64, self.pick(self.sizes))
        if type_ is I64 and variable in self.coordinates:
            if loops and self.pick(range(6)) == 5:
                return _binary("andi", I64, self.term(I64, scope, loops, 1), constant(I64, 1))
            return self.coordinate(scope)
        for loop in loops:
            for slot, (_, second) in enumerate(self.case.regions[loop].slots):
                if second == variable and self.pick([True, True, True, False]):
                    return self.following(loop, slot, type_, scope, loops)
        return self.term(type_, scope, loops, 2)

    def coordinate(self, scope: Scope) -> Expression:
        if not _indices(scope) or not self.pick([1, 1, 1, 0]):
            return constant(I64, self.pick([0, 0, 1, 2, -1][: 3 + 2 * self.wild]))
        index, one = self.pick(_indices(scope)), constant(I64, 1)
        mirrored = _binary("subi", I64, _binary("subi", I64, index.arguments[1], one), index)
        halved, shifted = _binary("shrsi", I64, index, one), _binary("addi", I64, index, one)
        return self.pick([index, index, index, mirrored, halved, shifted])

    def following(
        self, loop: int, slot: int, type_: Type, scope: Scope, loops: list[int]
    ) -> Expression:
        """A slot's next value, in the shapes that facts about loops speak of."""
        carried = call("Param", loop, slot)
        loops = self.pick([[], [], loops])
        if isinstance(type_, Array):
            at = listed(self.coordinate(scope) for _ in range(type_.rank))
            return call(
                "Update", carried, listed([]), at, self.term(type_.element, scope, loops, 1)
            )
        assert isinstance(type_, Scalar)
        stated = [
            c.arguments[3].lower()
            for c in self.case.conditions
            if c.head == "Accumulates" and c.arguments[:2] == (loop, slot)
        ]
        name = self.pick(stated or _operations(type_))
        return _binary(name, type_, carried, self.term(type_, scope, loops, 1))

    def term(self, type_: Type, scope: Scope, loops: list[int], depth: int) -> Expression:
        carried = [
            (call("Param", loop, slot), each)
            for loop in loops
            for slot, each in enumerate(self.case.regions[loop].types)
        ]
        same = [term for term, each in carried if each == type_]
        if isinstance(type_, Array):
            return self.array(type_, scope, loops, same)
        assert isinstance(type_, Scalar)
        arrays = [(term, t) for term, t in carried if isinstance(t, Array) and t.element is type_]
        kinds = ["constant"] + ["index", "table"] * bool(_indices(scope))
        kinds += ["carried"] * bool(same) + ["element"] * bool(arrays)
        match self.pick(kinds + ["operation"] * (depth > 0 and len(kinds) > 1)):
            case "index":
                return language.index_as(type_, self.pick(_indices(scope)))
            case "table":
                table = self.table(type_, (max(LARGEST_EXTENT, self.size),))
                return call("Index", table, listed([self.pick(_indices(scope))]))
            case "carried":
                return self.pick(same)
            case "element":
                array, each = self.pick(arrays)
                return call(
                    "Index", array, listed(self.coordinate(scope) for _ in range(each.rank))
                )
            case "operation":
                operands = (self.term(type_, scope, loops, depth - 1) for _ in range(2))
                return _binary(self.pick(_operations(type_)), type_, *operands)
        return constant(type_, self.number(type_))

    def array(
        self, type_: Array, scope: Scope, loops: list[int], carried: list[Call]
    ) -> Expression:
        sizes = self.sizes + [LARGEST_EXTENT] * (len(self.sizes) // 2)
        shape = tuple(self.pick(sizes) for _ in range(type_.rank))
        kind = self.pick(["table"] * 3 + ["carried"] * bool(carried) + ["map"] * bool(scope))
        if kind == "map":
            own = {next(self.binders): constant(I64, extent) for extent in shape}
            return call(
                "Tabulate", listed(_indices(own)), self.term(type_.element, scope | own, loops, 1)
            )
        return self.pick(carried) if kind == "carried" else self.table(element_of(type_), shape)

    def table(self, element: Scalar, shape: tuple[int, ...]) -> Table:
        return Table(
            element, shape, {at: self.number(element) for at in product(*map(range, shape))}
        )


def _indices(scope: Scope) -> list[Call]:
    return [call("Idx", binder, extent) for binder, extent in scope.items() if extent is not None]


def _operations(type_: Scalar) -> list[str]:
    kind = "f" if type_.is_float else "i"
    first = [f"add{kind}", f"mul{kind}", f"sub{kind}"]
    return first * 2 + sorted(each for each in COMBINERS if each.endswith(kind))


def _binary(name: str, type_: Scalar, *operands: Expression) -> Call:
    return call(SCALAR_OPERATIONS[name].constructor, type_term(type_), *operands)
