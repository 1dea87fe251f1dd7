"""Innermost independent loops on vector lanes: whole vectors first, then one under a mask."""

from collections.abc import Sequence
from functools import partial, reduce

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.rewriter import Rewriter, with_bodies
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule.legalise import ONLY_IN_C
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.totals import unit
from clef.hypergraph.schedule.widening import ACROSS, Widening, possible_lanes
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, I64, Vector, element_of

# A gather or scatter costs about what scalar code does, so it needs this much other work to pay.
_WORK_PER_SCATTERED_ACCESS = 5
_FEWEST_ITERATIONS = 4
# One sum of floats waits for each addition, unless its body is long enough to fill the time.
_CHAINS, _BRIEF_BODY = 4, 12


def assign_lanes(graph: Hypergraph, target: Target) -> Hypergraph:
    def vectorised(body: Region) -> Region:
        has_loops = any(op.attributes.get("independent") for op in body.walk())
        return _Vectoriser(target).function(body) if has_loops else body

    return with_bodies(graph, lambda each: vectorised(each.body))


def _is_brief(body: Region) -> bool:
    costs = (SCALAR_OPERATIONS[op.name].cost for op in body.walk() if op.name in SCALAR_OPERATIONS)
    return sum(costs) <= _BRIEF_BODY


class _Vectoriser(Rewriter):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name == "for" and op.attributes.get("independent") and (lanes := self._lanes(op)):
            return self._across(op, lanes) if ACROSS in op.attributes else self._loop(op, lanes)
        return super().rewrite(op)

    def _lanes(self, op: Op) -> int:
        """How many lanes the loop should have; 0 if it cannot or should not have any."""
        body, target, kind = op.regions[0], self._target, op.attributes.get(REALIZATION)
        bits = 0 if kind == "scalar" else target.vector_bits or 128 * (kind == "simd")
        if not bits or not (lanes := possible_lanes(op, bits)):
            return 0
        for each in body.walk():
            type_ = Vector(element_of(each.outputs[0].type), lanes) if each.outputs else None
            if each.name in ONLY_IN_C and (each.name, type_) not in target.vector_functions:
                return 0
        trial = Widening(Builder(), lanes)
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
        short = known.get(self.new[op.inputs[0]], _FEWEST_ITERATIONS) < _FEWEST_ITERATIONS
        pays = not short and trial.saved >= _WORK_PER_SCATTERED_ACCESS * trial.scattered
        return lanes if pays or target.always_vectorise or kind == "simd" else 0

    def _across(self, op: Op, lanes: int) -> Wires:
        """Several vectors at a time, and then single ones under a mask. It carries nothing."""
        builder, body = self.builder, op.regions[0]
        # A function of the maths library takes one vector.
        library = {name for name, _ in self._target.vector_functions}
        width = lanes * (
            1 if any(e.name in library for e in body.walk()) else op.attributes[ACROSS]
        )
        count = builder.scalar("maxsi", self.new[op.inputs[0]], 0)
        whole, rest = (builder.scalar(name, count, width) for name in ("divui", "remui"))

        def wide(number: Wire) -> None:
            Widening(builder, width).run(body, self.new, builder.times(number, width), [], None)

        def masked(number: Wire) -> None:
            first = builder.plus(builder.minus(count, rest), builder.times(number, lanes))
            mask = builder.pure("first_lanes", [builder.minus(count, first)], Vector(I1, lanes))
            Widening(builder, lanes).run(body, self.new, first, [], mask)

        builder.counted(whole, [], wide)
        builder.counted(builder.divide_up(rest, lanes), [], masked)
        return []

    def _loop(self, op: Op, lanes: int) -> Wires:
        builder, body, combiners = self.builder, op.regions[0], op.attributes["combine"]
        count, *initial = self[op.inputs]
        count = builder.scalar("maxsi", count, 0)
        whole, rest = builder.scalar("divui", count, lanes), builder.scalar("remui", count, lanes)
        units = [
            unit(builder, name, Vector(element_of(wire.type), lanes))
            for name, wire in zip(combiners, initial, strict=True)
        ]

        def run(number: Wire, carried: Wires, mask: Wire | None) -> Wires:
            results = Widening(builder, lanes).run(
                body, self.new, builder.times(number, lanes), carried, mask
            )
            builder.location = op.location
            return results

        def in_chains() -> Wires:
            length = builder.scalar("divui", whole, _CHAINS)

            def step(number: Wire, *carried: Wire) -> Wires:
                places = (builder.plus(builder.times(length, k), number) for k in range(_CHAINS))
                return [run(at, [own], None)[0] for at, own in zip(places, carried, strict=True)]

            totals = builder.counted(length, units * _CHAINS, step)
            return [reduce(partial(builder.scalar, combiners[0]), totals)]

        done, start = builder.constant(0), list(units)
        if len(units) == 1 and element_of(units[0].type).is_float and _is_brief(body):
            is_long = builder.compare("sge", whole, 4 * _CHAINS)
            done = builder.select(is_long, builder.scalar("andi", whole, -_CHAINS), 0)
            start = [*builder.branch(is_long, in_chains, lambda: units)]
        sums = builder.counted(
            builder.minus(whole, done),
            start,
            lambda number, *carried: run(builder.plus(done, number), carried, None),
        )

        def tail() -> Wires:
            mask = builder.pure("first_lanes", [rest], Vector(I1, lanes))
            return [
                builder.select(mask, new, old)
                for new, old in zip(run(whole, sums, mask), sums, strict=True)
            ]

        totals = builder.branch(builder.compare("ne", rest, 0), tail, lambda: sums)
        return [
            builder.scalar(
                name, first, builder.pure("combine_lanes", [total], first.type, {"combine": name})
            )
            for name, first, total in zip(combiners, initial, totals, strict=True)
        ]
