"""The model of cost: operations, memory traffic and span, at the sizes that the hints suggest."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import DENSE, READS, WRITES, extents_of
from clef.hypergraph.scalars import SCALAR_OPERATIONS, evaluate
from clef.hypergraph.types import I64, Array

LOAD = 1.0
STORE = 2.0
NEW_ELEMENT = 8.0  # an element of a new array is written, and must then come through the caches
ALLOCATION = 60.0
ITERATION = 2.0
CALL = 50.0
PRODUCT_STEP = 0.25  # one multiply-add in a register tile
DELAYED_BIT = 0.25
UNKNOWN_COUNT = 100
INDEPENDENT = "independent-iterations"
FIRE_TOGETHER, MAY_COPY = "fire-together", "may-copy"


class Estimate(NamedTuple):
    work: float = 0.0
    traffic: float = 0.0
    span: float = 0.0

    @property
    def cost(self) -> float:
        return self.work + self.traffic


def guess(name: str, operands: Sequence[int | None]) -> int | None:
    """A typical value of an integer operation, given typical values of its operands."""
    if name == "select":
        return max((each for each in operands[1:] if each is not None), default=None)
    if None in operands or SCALAR_OPERATIONS[name].form != "integer":
        return None
    return int(evaluate(name, I64, I64, operands, None))


def independent_outputs(graph: Hypergraph) -> dict[Wire, str]:
    """The outputs of the loops whose iterations are independent, with how each is combined."""
    facts = (fact for fact in graph.facts if fact.kind == INDEPENDENT)
    return {
        wire: how for fact in facts for wire, how in zip(fact.members, fact.detail, strict=True)
    }


def firing_together(graph: Hypergraph) -> set[Wire]:
    """The outputs of the operations whose active pairs may be reduced in any order, or at once."""
    return {wire for fact in graph.facts if fact.kind == FIRE_TOGETHER for wire in fact.members}


def library_of(graph: Hypergraph) -> set[str]:
    """The functions with none of the user's code, whose calls are taken to be brief."""
    return {function.name for function in graph.functions if function.attributes.get("prelude")}


class Estimator:
    def __init__(
        self,
        graph: Hypergraph,
        function: Function,
        hints: Sequence[Any],
        unknown: int = UNKNOWN_COUNT,
    ) -> None:
        self._independent = independent_outputs(graph)
        self._unknown, self._library = unknown, library_of(graph)
        self._values: dict[Wire, Any] = dict(zip(function.body.parameters, hints, strict=False))
        self._shapes: dict[Wire, list[int]] = {}
        self.of: dict[Op, Estimate] = {}
        self.total = self._region(function.body)

    def count(self, wire: Wire) -> int:
        value = self._values.get(wire)
        return self._unknown if value is None else max(value, 0)

    def trips(self, op: Op) -> float:
        """Of a loop, or the points of a dense operation's first region."""
        counts = map(self.count, extents_of(op, 0))
        return float(self._unknown) if op.name == "loop" else math.prod(map(float, counts))

    def points(self, op: Op) -> float:
        """How many pieces of a dense site could run at once."""
        if op.name == "contract":
            return float(self.count(op.inputs[0]) * self.count(op.inputs[2]))
        inner = (e for e in op.regions[0].ops if op.name == "for" and e.name in (*WRITES, "for"))
        nested = [e for e in inner if e.name != "for" or e.outputs[0] in self._independent]
        return self.trips(op) * (self.points(nested[0]) if len(nested) == 1 else 1)

    def bytes_of(self, array: Wire) -> float:
        assert isinstance(array.type, Array)
        shape = self._shapes.get(array) or self._values.get(array)
        return (
            math.prod(map(float, shape or [self._unknown] * array.type.rank))
            * array.type.element.bytes
        )

    def _region(self, region: Region) -> Estimate:
        work = traffic = longest = 0.0
        ready: dict[Wire, float] = {}
        for op in region.ops:
            own = self.of[op] = self._op(op)
            work, traffic = work + own.work, traffic + own.traffic
            end = own.span + max((ready.get(wire, 0.0) for wire in op.reads), default=0.0)
            ready.update(dict.fromkeys(op.outputs, end))
            longest = max(longest, end)
        return Estimate(work, traffic, longest)

    def _op(self, op: Op) -> Estimate:
        values = self._values
        if op.name in SCALAR_OPERATIONS:
            if op.output.type is I64:
                values[op.output] = guess(op.name, [values.get(wire) for wire in op.inputs])
            return Estimate(SCALAR_OPERATIONS[op.name].cost, 0, SCALAR_OPERATIONS[op.name].cost)
        if op.name == "constant":
            values[op.output] = op.attributes["value"]
        elif op.name == "extent" and (shape := values.get(op.inputs[0])):
            values[op.output] = shape[op.attributes["axis"]]
        elif op.name in READS:
            return Estimate(0, LOAD, LOAD)
        elif op.regions:
            return self._nested(op)
        elif op.name in ("call", "write"):
            is_long = op.name == "call" and op.attributes["callee"] not in self._library
            cost = CALL * (self._unknown if is_long else 1)
            return Estimate(cost, 0, cost)
        return Estimate()

    def _nested(self, op: Op) -> Estimate:
        bodies, trips = [], []
        for position, region in enumerate(op.regions):
            counts = [*map(self.count, extents_of(op, position))]
            self._values.update(zip(region.parameters, (n // 2 for n in counts), strict=False))
            trips.append(self._unknown if op.name == "loop" else math.prod(map(float, counts)))
            bodies.append(self._region(region))
        if op.name in ("tabulate", "contract"):
            self._shapes[op.output] = [*map(self.count, op.inputs[:: 1 + (op.name == "contract")])]
        if op.name == "branch":
            return max(bodies)
        work = sum(n * body.work for n, body in zip(trips, bodies, strict=True))
        traffic = sum(n * body.traffic for n, body in zip(trips, bodies, strict=True))
        span, size = max(body.span for body in bodies), trips[0]
        if op.name == "contract":
            rows, depth, columns = map(self.count, op.inputs)
            work += PRODUCT_STEP * rows * depth * columns
            traffic += STORE * sum(trips) + NEW_ELEMENT * rows * columns + ALLOCATION
        elif op.name == "tabulate":
            traffic += NEW_ELEMENT * size + ALLOCATION
        elif op.name in WRITES:
            traffic += STORE * size
        else:
            work += size * (1 if op.name == "reduce" else ITERATION)
        at_once = op.name in DENSE - {"scatter"} or (
            op.outputs and op.outputs[0] in self._independent
        )
        return Estimate(work, traffic, span + math.log2(size + 1) if at_once else size * (span + 1))
