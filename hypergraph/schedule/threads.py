"""Independent loops and tasks on threads, when their work, counted at run time, is worth it.

The body becomes a function of a range of iterations, which is called once for a small loop and
once for each chunk of a large one. How a loop is cut depends on its size alone, and the chunks'
sums are combined in order, so no result depends on the number of threads.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph import estimate
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, WORK
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.tasks import LARGE_COUNT
from clef.hypergraph.schedule.totals import Partials
from clef.hypergraph.schedule.widening import ACROSS, possible_lanes
from clef.hypergraph.types import F64, I64, Buffer, Scalar

# Chunks of a loop with no loop inside are multiples of this, so that few lanes idle.
_GRAIN = 64


def assign_threads(graph: Hypergraph, target: Target) -> Hypergraph:
    functions: list[Function] = []
    library = estimate.library_of(graph)
    for function in graph.functions:
        if any(
            op.attributes.get("independent") or op.name == "concurrent"
            for op in function.body.walk()
        ):
            threader = _Threader(function.name, target, library)
            functions.extend(
                [replace(function, body=threader.function(function.body)), *threader.outlined]
            )
        else:
            functions.append(function)
    return replace(graph, functions=tuple(functions))


class _Threader(Rewriter):
    def __init__(self, name: str, target: Target, library: set[str]) -> None:
        super().__init__()
        self._name, self._target, self._library = name, target, library
        self._repeated = False
        self.outlined: list[Function] = []

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name == "concurrent":
            return self._tasks(op)
        if op.name == "for" and op.attributes.get("independent"):
            count = self.new[op.inputs[0]]
            work = _Work(
                self.builder, self.new, estimate.UNKNOWN_COUNT, self._target, self._library
            )
            heavy = self._is_heavy(work.loop(op, count))
            heavy = self.builder.all_of(heavy, self.builder.compare("sgt", count, 1))
            if self.builder.constants.get(heavy) != 0:
                return self._loop(op, count, heavy, uneven=work.uneven)
        outer, self._repeated = self._repeated, self._repeated or op.name in LOOPS
        outputs = super().rewrite(op)
        self._repeated = outer
        return outputs

    def _is_heavy(self, work: Wire) -> Wire:
        return self.builder.compare("ogt", work, self._target.thread_threshold)

    def _outline(
        self, op: Op, regions: Sequence[Region], leading: Wires, body: Callable[..., Wires]
    ) -> Callable[..., Wires]:
        """Make a function of `body`, which takes a rewriter and parameters like `leading`."""
        inner, constants = Rewriter(), self.builder.constants
        inner.builder.location = op.location
        parameters = [inner.builder.parameter(wire.type) for wire in leading]
        passed: dict[Wire, Wire] = {}
        for wire in (each for region in regions for each in region.captures):
            if (outer := self.new[wire]) in constants:
                inner.new[wire] = inner.builder.constant(constants[outer], wire.type)
            else:
                inner.new[wire] = passed[outer] = passed.get(outer) or inner.builder.parameter(
                    wire.type
                )
        results = body(inner, *parameters)
        # A second copy of the loop pays only where the call itself is repeated.
        attributes = {"public": False, "no_inline": not self._repeated}
        name = f"{self._name}.part{len(self.outlined)}"
        self.outlined.append(Function(name, inner.builder.root.close(results), attributes))
        types = [wire.type for wire in results]
        return lambda *first: self.builder.add("call", [*first, *passed], types, {"callee": name})

    def _parallel(self, count: Wire, body: Callable[[Wire], object]) -> None:
        def iteration(index: Wire) -> Wires:
            body(index)
            return []

        self.builder.add("parallel", [count], (), None, [self.builder.region([I64], iteration)])

    def _loop(self, op: Op, count: Wire, heavy: Wire, *, uneven: bool) -> Wires:
        builder, body, initial = self.builder, op.regions[0], self[op.inputs[1:]]

        def part(inner: Rewriter, first: Wire, length: Wire, *carried: Wire) -> Wires:
            def iteration(index: Wire, *values: Wire) -> Wires:
                results = inner.inline(body, [inner.builder.plus(first, index), *values])
                inner.builder.location = op.location
                return results

            return inner.builder.counted(length, carried, iteration, op.attributes)

        run = self._outline(op, [body], [count, count, *initial], part)

        def in_chunks() -> Wires:
            is_nest = any(inner.name in LOOPS for inner in body.walk())
            grain = 1 if is_nest and ACROSS not in op.attributes else _GRAIN
            grains = builder.divide_up(count, grain)
            chunks = builder.scalar("minsi", grains, self._target.chunks)
            partials = Partials(builder, chunks, op.attributes["combine"], initial)
            units = partials.units()

            def chunk(number: Wire) -> None:
                number = _from_both_ends(builder, number, chunks) if uneven else number
                first, most = (
                    builder.times(k, grain) for k in builder.share(grains, chunks, number)
                )
                length = builder.scalar("minsi", most, builder.minus(count, first))
                for buffer, value in zip(partials.buffers, run(first, length, *units), strict=True):
                    builder.add("store", [value, buffer, number])

            self._parallel(chunks, chunk)
            return partials.gathered()

        return builder.branch(heavy, in_chunks, lambda: run(builder.constant(0), count, *initial))

    def _tasks(self, op: Op) -> Wires:
        builder, zero = self.builder, self.builder.constant(0)
        cells = [
            builder.add("allocate", [builder.constant(1)], [Buffer(wire.type)])[0]
            for wire in op.outputs
        ]

        def dispatch(inner: Rewriter, number: Wire, *own: Wire) -> Wires:
            remaining = iter(own)

            def task(region: Region) -> None:
                for value in inner.inline(region, []):
                    inner.builder.add("store", [value, next(remaining), inner.builder.constant(0)])

            for at, region in enumerate(op.regions):
                inner.builder.branch(inner.builder.compare("eq", number, at), partial(task, region))
            return []

        run = self._outline(op, op.regions, [zero, *cells], dispatch)
        works = [
            _Work(builder, self.new, LARGE_COUNT, self._target, self._library).region(region)
            for region in op.regions
        ]
        heavy = builder.plus(
            *(builder.scalar("extui", self._is_heavy(work), to=I64) for work in works)
        )
        count = builder.constant(len(works))
        builder.branch(
            builder.compare("sgt", heavy, 1),
            lambda: self._parallel(count, lambda number: run(number, *cells)),
            lambda: builder.counted(count, [], lambda number: run(number, *cells)),
        )
        results = [
            builder.add("load", [cell, zero], [wire.type])[0]
            for cell, wire in zip(cells, op.outputs, strict=True)
        ]
        for cell in cells:
            builder.add("free", [cell])
        return results


def _from_both_ends(builder: Builder, number: Wire, count: Wire) -> Wire:
    """0, last, 1, last but one, ...: any run of these gets its share of a triangle's work."""
    half, odd = (
        builder.scalar("shrui", number, 1),
        builder.compare("ne", builder.scalar("andi", number, 1), 0),
    )
    return builder.select(odd, builder.minus(builder.minus(count, 1), half), half)


class _Work:
    """Builds the arithmetic that estimates a region's operations before it runs."""

    def __init__(
        self,
        builder: Builder,
        outer: dict[Wire, Wire],
        unknown: int,
        target: Target,
        library: set[str],
    ) -> None:
        self._bits, self._library = target.vector_bits, library
        self._builder, self._outer, self._unknown = builder, outer, unknown
        self._middle: dict[Wire, Wire] = {}  # inner integers, at the middle iteration
        self._varying: set[Wire] = set()
        self.uneven = False

    def _value(self, wire: Wire) -> Wire | None:
        return self._middle.get(wire) or self._outer.get(wire)

    def loop(self, op: Op, count: Wire | None) -> Wire:
        builder, body = self._builder, op.regions[0]
        self.uneven |= op.name == "for" and op.inputs[0] in self._varying
        count = builder.scalar("maxsi", count or self._unknown, 0)
        if op.name == "for":
            self._middle[body.parameters[0]] = builder.scalar("shrsi", count, 1)
            self._varying.add(body.parameters[0])
        lanes = possible_lanes(op, self._bits) if op.attributes.get("independent") else 0
        each = builder.scalar("divf", self.region(body), lanes) if lanes else self.region(body)
        return builder.scalar("mulf", builder.scalar("sitofp", count, to=F64), each)

    def _declared(self, call: Op) -> Wire:
        builder, (depth, cost) = self._builder, call.attributes[WORK]
        work = builder.constant(cost, F64)
        for count in call.inputs[:depth]:
            known = builder.scalar("sitofp", self._value(count) or self._unknown, to=F64)
            work = builder.scalar("mulf", work, known)
        return work

    def region(self, region: Region) -> Wire:
        builder, fixed, parts = self._builder, 1.0, []
        for op in region.ops:
            if op.name in LOOPS:
                parts.append(self.loop(op, self._value(op.inputs[0]) if op.name == "for" else None))
            elif op.regions:
                parts.append(builder.scalar("maximumf", *map(self.region, op.regions)))
            elif op.name in SCALAR_OPERATIONS:
                fixed += SCALAR_OPERATIONS[op.name].cost
                values = [value for wire in op.inputs if (value := self._value(wire))]
                if len(values) == len(op.inputs) and isinstance(op.output.type, Scalar):
                    predicate = op.attributes.get("predicate")
                    self._middle[op.output] = builder.scalar(
                        op.name, *values, to=op.output.type, predicate=predicate
                    )
                    if not self._varying.isdisjoint(op.inputs):
                        self._varying.add(op.output)
            elif WORK in op.attributes:
                parts.append(self._declared(op))
            elif op.name == "call" and op.outputs:
                is_brief = op.attributes["callee"] in self._library
                fixed += estimate.CALL * (1 if is_brief else self._unknown)
            else:
                fixed += estimate.LOAD
        total = builder.constant(fixed, F64)
        for part in parts:
            total = builder.scalar("addf", total, part)
        return total
