"""Innermost independent loops on vector lanes: whole vectors first, then one under a mask."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import SCALAR_OPERATIONS, identity_of
from clef.hypergraph.schedule.legalise import ONLY_IN_C
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, I64, Scalar, Vector, element_of

# A gather or scatter costs about what scalar code does, so it pays only beside this much other work.
_WORK_PER_SCATTERED_ACCESS = 5
_INTEGER_DIVISIONS = {"divsi", "divui", "remsi", "remui", "floordivsi", "floormodsi"}


class _Linear(NamedTuple):
    """A value that is `first + lane * stride`. Without a stride, all lanes have the same."""

    first: Wire
    stride: Wire | None = None


type _Value = _Linear | Wire


def assign_lanes(graph: Hypergraph, target: Target) -> Hypergraph:
    if not target.vector_bits:
        return graph
    functions = tuple(
        replace(each, body=_Vectoriser(target).function(each.body))
        if any(op.attributes.get("independent") for op in each.body.walk())
        else each
        for each in graph.functions
    )
    return replace(graph, functions=functions)


class _Vectoriser(Rewriter):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name == "for" and op.attributes.get("independent") and (lanes := self._lanes(op)):
            return self._loop(op, lanes)
        return super().rewrite(op)

    def _lanes(self, op: Op) -> int:
        """How many lanes the loop should have; 0 if it cannot or should not have any."""
        body, target = op.regions[0], self._target
        if any(
            each.name not in (*SCALAR_OPERATIONS, "load", "store") or each.name == "ipowi"
            for each in body.ops
        ):
            return 0
        moved = [
            each.output if each.name == "load" else each.inputs[0]
            for each in body.ops
            if each.name in ("load", "store")
        ]
        outputs = [wire for each in body.ops for wire in each.outputs]
        if not all(isinstance(wire.type, Scalar) for wire in (*moved, *outputs)):
            return 0
        sized = [*moved, *op.outputs, *(wire for wire in outputs if element_of(wire.type).is_float)]
        lanes = target.vector_bits // max([8, *(element_of(wire.type).bits for wire in sized)])
        for each in body.ops:
            type_ = Vector(element_of(each.outputs[0].type), lanes) if each.outputs else None
            if each.name in ONLY_IN_C and (each.name, type_) not in target.vector_functions:
                return 0
        trial = _Lanes(Builder(), lanes)
        known = self.builder.constants
        outer = {
            wire: trial.builder.constant(known[new], wire.type)
            if (new := self.new[wire]) in known
            else trial.builder.parameter(wire.type)
            for wire in body.captures
        }
        carried = [
            trial.builder.parameter(Vector(element_of(wire.type), lanes)) for wire in op.outputs
        ]
        trial.run(body, outer, trial.builder.parameter(I64), carried, None)
        short = known.get(self.new[op.inputs[0]], lanes) < 4
        pays = not short and trial.saved >= _WORK_PER_SCATTERED_ACCESS * trial.scattered
        return lanes if pays or target.always_vectorise else 0

    def _loop(self, op: Op, lanes: int) -> Wires:
        builder, body, combiners = self.builder, op.regions[0], op.attributes["combine"]
        count, *initial = self[op.inputs]
        count = builder.scalar("maxsi", count, 0)
        whole, rest = builder.scalar("divui", count, lanes), builder.scalar("remui", count, lanes)
        units = [
            builder.constant(
                identity_of(name, element_of(wire.type)), Vector(element_of(wire.type), lanes)
            )
            for name, wire in zip(combiners, initial, strict=True)
        ]

        def run(number: Wire, carried: Wires, mask: Wire | None) -> Wires:
            results = _Lanes(builder, lanes).run(
                body, self.new, builder.times(number, lanes), carried, mask
            )
            builder.location = op.location
            return results

        partial = builder.counted(
            whole, units, lambda number, *carried: run(number, carried, None), {"lanes": lanes}
        )

        def tail() -> Wires:
            mask = builder.pure("first_lanes", [rest], Vector(I1, lanes))
            return [
                builder.select(mask, new, old)
                for new, old in zip(run(whole, partial, mask), partial, strict=True)
            ]

        totals = builder.branch(builder.compare("ne", rest, 0), tail, lambda: partial)
        return [
            builder.scalar(
                name, first, builder.pure("combine_lanes", [total], first.type, {"combine": name})
            )
            for name, first, total in zip(combiners, initial, totals, strict=True)
        ]


class _Lanes:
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
        for op in body.ops:
            self.builder.location = op.location
            inputs = [values[wire] for wire in op.inputs]
            if op.name == "store":
                self._access(op, inputs[1], inputs[2], mask, [self._vector(inputs[0])])
            elif op.name == "load":
                values[op.output] = self._load(op, inputs[0], inputs[1], mask)
            else:
                values[op.output] = self._arithmetic(op, inputs)
        return [self._vector(values[wire]) for wire in body.results]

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
        if isinstance(at, _Linear) and not at.stride:
            assert isinstance(buffer, _Linear)
            return _Linear(self.builder.add("load", [buffer.first, at.first], [op.output.type])[0])
        return self._access(op, buffer, at, mask, [])[0]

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
