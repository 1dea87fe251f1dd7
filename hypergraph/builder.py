"""Construction of regions, one operation at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clef.hypergraph.graph import NOWHERE, Attributes, Op, Region, Wire
from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number, evaluate, normalise
from clef.hypergraph.types import I1, I64, Type, Vector, element_of

type Wires = Sequence[Wire]


class Scope:
    """A region under construction."""

    __slots__ = ("depth", "ops", "parameters", "parent")

    def __init__(self, parent: "Scope | None") -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.parameters: list[Wire] = []
        self.ops: list[Op] = []

    def close(self, results: Wires) -> Region:
        return Region(tuple(self.parameters), tuple(self.ops), tuple(results))


def deepest(first: Scope, *others: Scope) -> Scope:
    for scope in others:
        if scope.depth > first.depth:
            first = scope
    return first


class Builder:
    """Builds one function.

    A pure operation is made once, in the outermost region that has its inputs, which is safe
    because scalar operations are total. With `fold`, one over constants becomes a constant.
    """

    def __init__(self, *, fold: bool = True) -> None:
        self.root = self.scope = Scope(None)
        self.location = NOWHERE
        self.home: dict[Wire, Scope] = {}
        self.definition: dict[Wire, Op] = {}
        self.constants: dict[Wire, Number] = {}
        self._fold = fold
        self._shared: dict[tuple[Any, ...], Wire] = {}

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[Scope]:
        outer, self.scope = self.scope, scope
        try:
            yield scope
        finally:
            self.scope = outer

    def parameter(self, type_: Type, scope: Scope | None = None) -> Wire:
        wire = Wire(type_)
        self.home[wire] = scope = scope or self.scope
        scope.parameters.append(wire)
        return wire

    def region(self, types: Sequence[Type], body: Callable[..., Wires]) -> Region:
        with self.inside(Scope(self.scope)) as scope:
            return scope.close(body(*map(self.parameter, types)))

    def add(
        self,
        name: str,
        inputs: Wires = (),
        types: Sequence[Type] = (),
        attributes: Attributes | None = None,
        regions: Sequence[Region] = (),
        scope: Scope | None = None,
    ) -> tuple[Wire, ...]:
        """Append an operation to `scope`, which is the current one by default."""
        scope = scope or self.scope
        outputs = tuple(map(Wire, types))
        op = Op(name, tuple(inputs), outputs, attributes or {}, tuple(regions), self.location)
        scope.ops.append(op)
        for wire in outputs:
            self.home[wire] = scope
            self.definition[wire] = op
        return outputs

    def pure(
        self,
        name: str,
        inputs: Wires,
        type_: Type,
        attributes: Attributes | None = None,
        floor: Scope | None = None,
        epoch: object = None,
    ) -> Wire:
        """A shared operation, no further out than `floor`, and not shared across epochs."""
        scope = deepest(floor or self.root, *(self.home[wire] for wire in inputs))
        # The text of an attribute tells 0.0 from -0.0, and finds NaN equal to itself.
        key = (name, type_, scope, epoch, repr(attributes) if attributes else None, *inputs)
        if key not in self._shared:
            (self._shared[key],) = self.add(name, inputs, [type_], attributes, scope=scope)
        return self._shared[key]

    def carry(self, source: Op, attribute: str) -> None:
        """If `source` has the attribute, the last operation stands for it, and gets it too."""
        if attribute in source.attributes:
            last = self.scope.ops[-1]
            attributes = {**last.attributes, attribute: source.attributes[attribute]}
            self.scope.ops[-1] = replace(last, attributes=attributes)

    def constant(self, value: Number, type_: Type = I64) -> Wire:
        value = normalise(element_of(type_), value)
        wire = self.pure("constant", (), type_, {"value": value})
        self.constants[wire] = value
        return wire

    def wire(self, value: Wire | Number, type_: Type = I64) -> Wire:
        return value if isinstance(value, Wire) else self.constant(value, type_)

    def scalar(
        self,
        name: str,
        *operands: Wire | Number,
        to: Type | None = None,
        predicate: str | None = None,
    ) -> Wire:
        """A scalar operation. Plain numbers take the type of the wire beside them."""
        form = SCALAR_OPERATIONS[name].form
        typed = operands[1:] if form == "select" else operands
        operand = next((each.type for each in typed if isinstance(each, Wire)), I64)
        inputs = [self.wire(each, operand) for each in operands]
        if form == "compare":
            to = Vector(I1, operand.lanes) if isinstance(operand, Vector) else I1
        result = to or operand
        if self._fold:
            if form == "select" and (inputs[0] in self.constants or inputs[1] is inputs[2]):
                return inputs[1 if self.constants.get(inputs[0], 1) else 2]
            if all(wire in self.constants for wire in inputs):
                values = [self.constants[wire] for wire in inputs]
                folded = evaluate(name, element_of(operand), element_of(result), values, predicate)
                return self.constant(folded, result)
        return self.pure(name, inputs, result, {"predicate": predicate} if predicate else None)

    def compare(self, predicate: str, left: Wire | Number, right: Wire | Number) -> Wire:
        typed = next((each.type for each in (left, right) if isinstance(each, Wire)), I64)
        name = "cmpf" if element_of(typed).is_float else "cmpi"
        return self.scalar(name, left, right, predicate=predicate)

    def select(self, condition: Wire, then: Wire | Number, otherwise: Wire | Number) -> Wire:
        return self.scalar("select", condition, then, otherwise)

    # Bookkeeping arithmetic, for coordinates and conditions that no source line spells out.

    def _monoid(self, name: str, unit: int, zero: int | None, operands: Wires) -> Wire | None:
        result = None
        for wire in operands:
            known = self.constants.get(wire)
            if known is not None and known == zero:
                return wire
            if known != unit:
                result = wire if result is None else self.scalar(name, result, wire)
        return result

    def plus(self, *terms: Wire | int) -> Wire:
        return self._monoid("addi", 0, None, [*map(self.wire, terms)]) or self.constant(0)

    def minus(self, left: Wire | int, right: Wire | int) -> Wire:
        left, right = self.wire(left), self.wire(right)
        if left is right:
            return self.constant(0, left.type)
        return left if self.constants.get(right) == 0 else self.scalar("subi", left, right)

    def times(self, *factors: Wire | int) -> Wire:
        return self._monoid("muli", 1, 0, [*map(self.wire, factors)]) or self.constant(1)

    def divide_up(self, count: Wire | int, size: Wire | int) -> Wire:
        """The quotient rounded up, for a positive `size`."""
        if self.constants.get(self.wire(size)) == 1:
            return self.wire(count)
        return self.scalar("floordivsi", self.plus(count, self.minus(size, 1)), size)

    def share(self, total: Wire, parts: Wire, number: Wire) -> tuple[Wire, Wire]:
        """The start and the length of one of nearly equal parts, without overflow."""
        whole, rest = self.scalar("divui", total, parts), self.scalar("remui", total, parts)
        low, high = (
            self.plus(self.times(whole, k), self.scalar("divui", self.times(rest, k), parts))
            for k in (number, self.plus(number, 1))
        )
        return low, self.minus(high, low)

    def all_of(self, *conditions: Wire) -> Wire:
        return self._monoid("andi", 1, 0, conditions) or self.constant(1, I1)

    def any_of(self, *conditions: Wire) -> Wire:
        return self._monoid("ori", 0, 1, conditions) or self.constant(0, I1)

    def negate(self, condition: Wire) -> Wire:
        return self.scalar("xori", condition, 1)

    def counted(
        self,
        count: Wire | int,
        initial: Wires,
        body: Callable[..., Wires | None],
        attributes: Attributes | None = None,
    ) -> tuple[Wire, ...]:
        """A `for` loop; `body` takes the index and the carried values."""
        count = self.wire(count)
        if self._fold and self.constants.get(count) == 1:
            return tuple(body(self.constant(0), *initial) or ())
        types = [wire.type for wire in initial]
        region = self.region([I64, *types], lambda *wires: body(*wires) or ())
        return self.add("for", [count, *initial], types, attributes, [region])

    def branch(
        self,
        condition: Wire,
        then: Callable[[], Wires | None],
        otherwise: Callable[[], Wires | None] = tuple,
    ) -> tuple[Wire, ...]:
        if self._fold and condition in self.constants:
            return tuple((then if self.constants[condition] else otherwise)() or ())
        arms = [self.region([], lambda: then() or ()), self.region([], lambda: otherwise() or ())]
        return self.add("branch", [condition], [wire.type for wire in arms[0].results], None, arms)
