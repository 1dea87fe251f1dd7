"""Runs of dense operations, done a strip of rows at a time.

A strip stays in the cache from one operation to the next, and an array that only the run needs
shrinks to one strip. The strips are independent, so a loop over time steps that belongs to a run
ends up inside the threads, not around them.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import Dependences
from clef.hypergraph.estimate import INDEPENDENT, Estimator, independent_outputs
from clef.hypergraph.graph import Function, Hypergraph, JointFact, Kind, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, READS, STRIPS
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule.alignment import LIGHT, Run
from clef.hypergraph.schedule.maps import is_unset
from clef.hypergraph.schedule.nests import cone
from clef.hypergraph.schedule.reductions import STREAMS
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.tasks import LARGE_COUNT
from clef.hypergraph.schedule.totals import unit
from clef.hypergraph.types import I64, Array, element_of

_LONGEST_RUN = 24
_FEWEST_STRIPS = 8
# Rows that are elements go in multiples of this, for the lanes; and columns, for the prefetcher.
_LANES, _COLUMNS = 16, 512
# Each part keeps totals of its own for a sum down the rows, and has at least so many rows.
_MOST_PARTS, _PART_ROWS = 16, 32


def assign_strips(graph: Hypergraph, target: Target) -> Hypergraph:
    functions, facts = [], [*graph.facts]
    for function in graph.functions:
        dense = sum(op.name in ("tabulate", "update") for op in function.body.walk())
        if dense and function.body.kind is Kind.ACYCLIC:
            finder = _Finder(graph, function, target)
            functions.append(replace(function, body=finder.region(function.body)))
            facts += finder.facts
        else:
            functions.append(function)
    return replace(graph, functions=tuple(functions), facts=tuple(facts))


class _Finder:
    def __init__(self, graph: Hypergraph, function: Function, target: Target) -> None:
        self._target, self._uses = target, function.body.uses()
        self._empty = Run(Dependences(function.body), independent_outputs(graph))
        self._costs = Estimator(graph, function, (), LARGE_COUNT).of
        self.facts: list[JointFact] = []

    def region(self, region: Region) -> Region:
        ops, run = list[Op](), self._empty
        for op in region.ops:
            if op.name in LIGHT and run.outputs.isdisjoint(op.inputs):
                ops.append(op)
            elif len(run.ops) < _LONGEST_RUN and (longer := run.joined(op)):
                run = longer
            else:
                ops += self._finished(run)
                run = (run.ops and self._empty.joined(op)) or self._empty
                ops += [] if run.ops else [self._inside(op)]
        return replace(region, ops=(*ops, *self._finished(run)))

    def _inside(self, op: Op) -> Op:
        is_threaded = bool(op.outputs) and op.outputs[0] in self._empty.independent
        if op.name not in (*LOOPS, "branch") or is_threaded:
            return op
        inner = (self.region(each) if each.kind is Kind.ACYCLIC else each for each in op.regions)
        return replace(op, regions=tuple(inner))

    def _finished(self, run: Run) -> list[Op]:
        unset = {op.output for op in run.ops if is_unset(run.dependences, op)}
        reuses = any(count > 1 + (root in unset) for root, count in run.users.items())
        pays = reuses or any(op.name == "for" for op in run.ops)
        if pays and sum(self._costs[op].cost for op in run.ops) > self._target.thread_threshold:
            inside = Region((), tuple(run.ops), ()).uses()
            needed = [w for op in run.ops for w in op.outputs if self._uses[w] > inside[w]]
            totals = (op.output for op, rows in run.rows.items() if rows.summed)
            if needed and _is_linear(run, needed) and all(wire in needed for wire in totals):
                cutter = _Cutter(run, needed, self._target)
                ops = cutter.ops()
                self.facts.append(cutter.fact)
                return ops
        return [*map(self._inside, run.ops)]


def _is_linear(run: Run, needed: Wires) -> bool:
    """An array that outlives the run has one line of versions, and only the last is needed."""
    kept = Counter(run.root[wire] for wire in needed if wire in run.root)
    roots = ((run.root.get(wire, wire), count) for wire, count in run.overwritten.items())
    return (
        all(count == 1 for count in kept.values())
        and all(root in kept or root in run.root for root in run.root.values())
        and not any(count > 1 and root in kept for root, count in roots)
        and not any(run.overwritten[wire] for wire in needed)
    )


class _Cutter(Rewriter):
    """Builds the loop over the strips of one run."""

    def __init__(self, run: Run, needed: Wires, target: Target) -> None:
        super().__init__()
        self._run, self._needed, self._target = run, needed, target
        self._whole = {run.root[wire] for wire in needed if wire in run.root}
        self._makers = {wire: op for op in run.ops for wire in op.outputs}
        for wire in Region((), tuple(run.ops), ()).captures:
            self.new[wire], self.builder.home[wire] = wire, self.builder.root
        self._location = next(op.location for op in run.ops if not is_unset(run.dependences, op))
        self.builder.location = self._location

    def ops(self) -> list[Op]:
        builder, needed = self.builder, self._needed
        extents = dict.fromkeys(rows.extent for rows in self._run.rows.values())
        count = reduce(partial(builder.scalar, "maxsi"), extents)
        self._height = self._strip_height(count)
        strips = builder.divide_up(count, self._height)
        tables = [w for w in needed if isinstance(w.type, Array) and w not in self._run.root]
        parts = builder.scalar("minsi", builder.divide_up(count, _PART_ROWS), _MOST_PARTS)
        parts = builder.scalar("maxsi", parts, self._target.cores)
        parts = builder.scalar("minsi", parts, strips) if tables else strips

        def part(number: Wire, *carried: Wire) -> Wires:
            if not tables:
                return self._strip(number, number, carried)
            low, own = builder.share(strips, parts, number)
            return builder.counted(
                own, carried, lambda k, *values: self._strip(builder.plus(low, k), number, values)
            )

        initial = [self._initial(wire, parts) for wire in needed]
        outputs = builder.counted(parts, initial, part, {STRIPS: True})
        combiners = (
            "" if isinstance(w.type, Array) else self._makers[w].attributes["combine"]
            for w in needed
        )
        results = [
            self._total(self._makers[wire], output, parts) if wire in tables else output
            for wire, output in zip(needed, outputs, strict=True)
        ]
        names = dict(zip(results, needed, strict=True))
        self.fact = JointFact(INDEPENDENT, tuple(names.get(w, w) for w in outputs), (*combiners,))
        return [
            replace(op, outputs=tuple(names.get(wire, wire) for wire in op.outputs))
            for op in builder.root.ops
        ]

    def _row_bytes(self) -> Iterator[Wire]:
        builder = self.builder
        for root, axis in self._run.axis.items():
            assert isinstance(root.type, Array)
            if root in self._makers:
                extents: Wires = self._makers[root].inputs
            elif root in self.new:
                axes = range(root.type.rank)
                extents = [builder.pure("extent", [root], I64, {"axis": k}) for k in axes]
            else:
                continue
            yield builder.times(root.type.element.bytes, *extents[:axis], *extents[axis + 1 :])

    def _strip_height(self, count: Wire) -> Wire:
        """Enough strips for the threads, each within the cache but worth its overhead."""
        builder, run, cache = self.builder, self._run, self._target.cache_bytes
        most, least = (partial(builder.scalar, name) for name in ("maxsi", "minsi"))
        size = most(builder.plus(*self._row_bytes()), 1)
        fitting = most(builder.scalar("divui", cache // 4, size), 1)
        height = least(fitting, builder.divide_up(count, _FEWEST_STRIPS))
        each_core = builder.divide_up(count, self._target.cores)
        if any(isinstance(w.type, Array) and 0 < k == w.type.rank - 1 for w, k in run.axis.items()):
            height = most(height, _COLUMNS)
        multiple = max(map(self._multiple, run.rows))
        height = least(builder.times(builder.divide_up(height, multiple), multiple), each_core)
        if not any(op.name == "for" for op in run.ops):
            height = most(height, builder.scalar("divui", cache // 16, size))
        return most(height, 1)

    def _multiple(self, op: Op) -> int:
        """Of the rows that an operation does at a time, where that matters."""
        body = op.regions[0]
        if len(body.parameters) == 1 and any(each.name == "reduce" for each in body.ops):
            return STREAMS
        return _LANES if len(body.parameters) == 1 and op not in self._run.ops else 1

    def _initial(self, wire: Wire, parts: Wire) -> Wire:
        builder, op, root = self.builder, self._makers[wire], self._run.root.get(wire)
        if op.name == "reduce":
            return op.inputs[0]
        if root and root not in self._makers:
            return root
        element = element_of(wire.type)
        if root:
            extents, value = self._makers[root].inputs, builder.add("undefined", (), [element])[0]
        else:
            combine = self._summed(op).attributes["combine"]
            extents = (parts, *op.inputs)
            value = unit(builder, combine, element)
        body = builder.region([I64] * len(extents), lambda *_: [value])
        return builder.add("tabulate", extents, [Array(element, len(extents))], None, [body])[0]

    def _summed(self, op: Op) -> Op:
        reduction = self._run.rows[op].summed
        assert reduction
        return reduction

    def _total(self, op: Op, table: Wire, parts: Wire) -> Wire:
        builder, reduction = self.builder, self._summed(op)
        types = [reduction.output.type]

        def column(j: Wire) -> Wires:
            body = builder.region([I64], lambda k: builder.add("index", [table, k, j], types))
            inputs = [reduction.inputs[0], parts]
            return builder.add("reduce", inputs, types, reduction.attributes, [body])

        builder.location = op.location
        body = builder.region([I64], column)
        return builder.add("tabulate", op.inputs, [op.output.type], None, [body])[0]

    def _strip(self, number: Wire, part: Wire, carried: Wires) -> Wires:
        run = self._run
        self._start, self._part = self.builder.times(number, self._height), part
        # What stands for each array that outlives the run, and each total, before this strip.
        self._before = {
            run.root.get(w, w): own for w, own in zip(self._needed, carried, strict=True)
        }
        self.new.update(
            (root, own) for root, own in self._before.items() if root not in self._makers
        )
        results = self.inline(Region((), tuple(run.ops), tuple(self._needed)), [])
        self.builder.location = self._location
        return results

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, run = self.builder, self._run
        if op in run.rows:
            return self._dense(op)
        if op.name in READS:
            at = self._within(op.inputs[0], self[op.inputs[1:]])
            return builder.add(op.name, [self.new[op.inputs[0]], *at], [op.output.type])
        return super().rewrite(op)

    def _within(self, array: Wire, at: Wires) -> Wires:
        """The coordinates in an array that may have shrunk to one strip."""
        root = self._run.root.get(array)
        if root is None or root in self._whole:
            return at
        return [self.builder.minus(at[0], self._start), *at[1:]]

    def _dense(self, op: Op) -> Wires:
        builder, body, rows = self.builder, op.regions[0], self._run.rows[op]
        left = builder.scalar("maxsi", builder.minus(rows.extent, self._start), 0)
        count, before = builder.scalar("minsi", left, self._height), self._before.get(op.output)

        def at_row(region: Region, row: Wire, *others: Wire) -> list[Wire]:
            results = self.inline(region, [builder.plus(self._start, row), *others])
            builder.location = op.location
            return results

        def add(name: str, first: Wires, extents: Wires, region: Region) -> Wires:
            type_ = first[0].type if first else op.output.type
            attributes = (rows.summed or op).attributes if name == "reduce" else op.attributes
            return builder.add(name, [*first, *extents], [type_], attributes, [region])

        def region_of(inner: Region, results: Callable[..., Wires]) -> Region:
            return builder.region([I64] * len(inner.parameters), results)

        extents = [count, *self[op.inputs[1 + (op.name != "tabulate") :]]]
        if op.name == "reduce":
            first = before or self.new[op.inputs[0]]
            return add("reduce", [first], extents, region_of(body, partial(at_row, body)))
        if rows.summed:
            assert before
            inner = rows.summed.regions[0]

            def column(j: Wire) -> Wires:
                self.inline(replace(cone(body, inner.captures), results=()), [j])
                old = builder.add("index", [before, self._part, j], [body.results[0].type])
                terms = region_of(inner, partial(at_row, inner))
                return [self._part, j, *add("reduce", old, [count], terms)]

            return add("update", [before], self[op.inputs], region_of(body, column))
        if op.name == "update":

            def write(*at: Wire) -> Wires:
                *coordinates, value = at_row(body, *at)
                return [*self._within(op.output, coordinates), value]

            return add("update", self[op.inputs[:1]], extents, region_of(body, write))
        if not before:
            return add("tabulate", [], extents, region_of(body, partial(at_row, body)))
        if is_unset(self._run.dependences, op):
            return [before]

        def fill(row: Wire, *others: Wire) -> Wires:
            return [builder.plus(self._start, row), *others, *at_row(body, row, *others)]

        return add("update", [before], extents, region_of(body, fill))
