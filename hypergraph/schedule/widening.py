"""A loop's body, done for several consecutive iterations at once."""

from typing import NamedTuple

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.operations import STRETCHED
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.types import I1, Scalar, Vector, element_of

_WIDENABLE = frozenset({*SCALAR_OPERATIONS, "load", "store", "branch"} - {"ipowi"})
# On an independent loop that is to get the lanes in place of the loops inside it: how many vectors.
ACROSS = "across"
_INTEGER_DIVISIONS = {"divsi", "divui", "remsi", "remui", "floordivsi", "floormodsi"}


class _Linear(NamedTuple):
    """A value that is `first + lane * stride`. Without a stride, all lanes have the same."""

    first: Wire
    stride: Wire | None = None


type _Value = _Linear | Wire


def possible_lanes(loop: Op, bits: int) -> int:
    """How many iterations fit in a vector of this size; 0 if the body cannot be widened."""
    body = loop.regions[0]
    if not _is_widenable(body, local_wires(body) if ACROSS in loop.attributes else None):
        return 0
    moved = [
        each.output if each.name == "load" else each.inputs[0]
        for each in body.walk()
        if each.name in ("load", "store")
    ]
    outputs = [wire for each in body.walk() for wire in each.outputs]
    if not all(isinstance(wire.type, Scalar) for wire in (*moved, *outputs)):
        return 0
    sized = [*moved, *loop.outputs, *(wire for wire in outputs if element_of(wire.type).is_float)]
    return bits // max([8, *(element_of(wire.type).bits for wire in sized)])


def _is_widenable(region: Region, local: set[Wire] | None) -> bool:
    """Given the wires that may differ between lanes, a loop may stand in it if its count cannot."""
    for op in region.ops:
        if op.name == "for" and local is not None and op.inputs[0] not in local:
            if not _is_widenable(op.regions[0], local):
                return False
        elif op.name not in _WIDENABLE or not all(_is_widenable(arm, None) for arm in op.regions):
            return False
    return True


class Widening:
    """One iteration of a loop's body for each lane."""

    def __init__(self, builder: Builder, lanes: int) -> None:
        self.builder, self._lanes = builder, lanes
        self.saved = 0.0  # the cost of the operations that became one vector operation each
        self.scattered = 0

    def run(
        self, body: Region, outer: dict[Wire, Wire], first: Wire, carried: Wires, mask: Wire | None
    ) -> Wires:
        values: dict[Wire, _Value] = {wire: _Linear(outer[wire]) for wire in body.captures}
        values.update(
            zip(body.parameters, [_Linear(first, self.builder.constant(1)), *carried], strict=True)
        )
        return [*map(self._vector, self._region(body, values, mask))]

    def _region(
        self, region: Region, values: dict[Wire, _Value], mask: Wire | None, *, in_arm: bool = False
    ) -> list[_Value]:
        for op in region.ops:
            self.builder.location = op.location
            inputs = [values[wire] for wire in op.inputs]
            if op.name == "store":
                self._access(op, inputs[1], inputs[2], mask, [self._vector(inputs[0])])
            elif op.name == "load":
                # In an arm, a read may be in range only for the lanes that take it.
                at = self._vector(inputs[1]) if in_arm and _is_uniform(inputs[1]) else inputs[1]
                values[op.output] = self._load(op, inputs[0], at, mask)
            elif op.name == "branch":
                values.update(zip(op.outputs, self._both_arms(op, values, mask), strict=True))
            elif op.name == "for":
                values.update(zip(op.outputs, self._inner_loop(op, values, mask), strict=True))
            else:
                values[op.output] = self._arithmetic(op, inputs)
        return [values[wire] for wire in region.results]

    def _inner_loop(self, op: Op, values: dict[Wire, _Value], mask: Wire | None) -> Wires:
        body, (count, *initial) = op.regions[0], (values[wire] for wire in op.inputs)
        assert isinstance(count, _Linear)

        def iteration(index: Wire, *carried: Wire) -> Wires:
            values.update(zip(body.parameters, [_Linear(index), *carried], strict=True))
            return [*map(self._vector, self._region(body, values, mask))]

        return self.builder.counted(count.first, [*map(self._vector, initial)], iteration)

    def _both_arms(self, op: Op, values: dict[Wire, _Value], mask: Wire | None) -> Wires:
        builder, taken = self.builder, self._vector(values[op.inputs[0]])
        results = [
            self._region(arm, values, builder.all_of(lanes, mask) if mask else lanes, in_arm=True)
            for arm, lanes in zip(op.regions, (taken, builder.negate(taken)), strict=True)
        ]
        return [
            builder.select(taken, *map(self._vector, pair)) for pair in zip(*results, strict=True)
        ]

    def _vector(self, value: _Value) -> Wire:
        if isinstance(value, Wire):
            return value
        builder, type_ = self.builder, Vector(element_of(value.first.type), self._lanes)
        if value.stride:
            steps = builder.times(
                builder.pure("lane_numbers", (), type_), self._vector(_Linear(value.stride))
            )
            return builder.scalar("addi", self._vector(_Linear(value.first)), steps)
        if value.first in builder.constants:
            return builder.constant(builder.constants[value.first], type_)
        return builder.pure("broadcast", [value.first], type_)

    def _arithmetic(self, op: Op, inputs: list[_Value]) -> _Value:
        builder, predicate = self.builder, op.attributes.get("predicate")
        linear = [each for each in inputs if isinstance(each, _Linear)]
        strides = [each.stride for each in linear]
        stays_linear = op.name in ("addi", "subi") or (op.name == "muli" and not all(strides))
        if len(linear) == len(inputs) and (stays_linear or not any(strides)):
            first = builder.scalar(
                op.name, *(each.first for each in linear), to=op.output.type, predicate=predicate
            )
            if not any(strides):
                return _Linear(first)
            if op.name == "muli":
                return _Linear(
                    first, builder.times(*(each.stride or each.first for each in linear))
                )
            join = builder.plus if op.name == "addi" else builder.minus
            return _Linear(first, join(strides[0] or 0, strides[1] or 0))
        if op.name in _INTEGER_DIVISIONS:
            self.scattered += 1  # no vector unit divides integers
        else:
            self.saved += SCALAR_OPERATIONS[op.name].cost
        type_ = Vector(element_of(op.output.type), self._lanes)
        return builder.scalar(op.name, *map(self._vector, inputs), to=type_, predicate=predicate)

    def _load(self, op: Op, buffer: _Value, at: _Value, mask: Wire | None) -> _Value:
        if _is_uniform(at):
            assert isinstance(buffer, _Linear) and isinstance(at, _Linear)
            return _Linear(self.builder.add("load", [buffer.first, at.first], [op.output.type])[0])
        if isinstance(at, Wire) or STRETCHED not in op.attributes or at.stride is None:
            return self._access(op, buffer, at, mask, [])[0]
        # The gather below is the rare case, and does not count against the lanes.
        self.scattered -= at.stride not in self.builder.constants
        consecutive = _Linear(at.first, self.builder.constant(1))
        return self.builder.branch(
            self.builder.compare("eq", at.stride, 1),
            lambda: self._access(op, buffer, consecutive, mask, []),
            lambda: self._access(op, buffer, at, mask, []),
        )[0]

    def _access(
        self, op: Op, buffer: _Value, at: _Value, mask: Wire | None, stored: Wires
    ) -> Wires:
        assert isinstance(buffer, _Linear)
        builder, lanes = self.builder, self._lanes
        types = [Vector(element_of(wire.type), lanes) for wire in op.outputs]
        stride = builder.constants.get(at.stride) if isinstance(at, _Linear) and at.stride else None
        if isinstance(at, _Linear) and stride in (1, -1):
            self.saved += 1

            def turned(wires: Wires) -> list[Wire]:
                return [
                    builder.pure("reverse_lanes", [w], w.type) if stride < 0 else w for w in wires
                ]

            lowest = builder.minus(at.first, lanes - 1) if stride < 0 else at.first
            inputs = [*turned(stored), buffer.first, lowest, *turned([mask] if mask else [])]
            return turned(builder.add(op.name, inputs, types))
        self.scattered += 1
        mask = mask or builder.constant(1, Vector(I1, lanes))
        return builder.add(
            f"{op.name}_lanes", [*stored, buffer.first, self._vector(at), mask], types
        )


def _is_uniform(value: _Value) -> bool:
    return isinstance(value, _Linear) and not value.stride
