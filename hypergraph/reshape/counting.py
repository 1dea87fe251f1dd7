"""Turns a nest of `loop`s that count into `for` loops without their checks.

One guard before the nest tests all that this rests on: that no counter wraps, that each index
stays within its array, and that the rows of a linear index do not overlap. If it is false, the
nest runs as it was written.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from clef.hypergraph.affine import operands_first
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.canonical import canonical
from clef.hypergraph.conditions import comparison_of
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import LOOPS, READS, constant_of, slots_of
from clef.hypergraph.reshape.induction import Counter, Stepped, counters_in
from clef.hypergraph.reshape.ranges import Conditions, Ranges
from clef.hypergraph.reshape.statuses import always_zero, drop_idle_statuses
from clef.hypergraph.rewriter import Rewriter, with_bodies
from clef.hypergraph.scalars import SCALAR_OPERATIONS

# The attribute of a loop that runs when a guard is false. It is not offered again.
FALLBACK = "fallback"


class _Function:
    def __init__(self, body: Region) -> None:
        self.definition = body.definitions()
        counters = counters_in(body, self.definition)
        self.counters = {op: c for op, c in counters.items() if FALLBACK not in op.attributes}


def size_of(region: Region) -> int:
    return sum(op.name != "constant" for op in region.walk())


def offers(body: Region) -> dict[Op, int]:
    """The loops that could be changed, each with the number of operations that would be copied."""
    function, found = _Function(body), {}
    for loop in function.counters:
        builder = Builder()

        @cache
        def stand_in(wire: Wire, builder: Builder = builder) -> Wire:
            known = constant_of(wire, function.definition)
            return (
                builder.parameter(wire.type)
                if known is None
                else builder.constant(known, wire.type)
            )

        nest = _Nest(function, loop, builder, stand_in)
        if (truth := builder.constants.get(nest.guard)) != 0 and (
            nest.true or loop in nest.counted
        ):
            found[loop] = 0 if truth else size_of(loop.regions[0])
    return found


def count_loops(graph: Hypergraph, chosen: Container[Op]) -> Hypergraph:
    def versioned(body: Region) -> Region:
        is_chosen = any(op in chosen for op in body.walk())
        return _Versioner(_Function(body), chosen).function(body) if is_chosen else body

    return canonical(drop_idle_statuses(with_bodies(graph, lambda each: versioned(each.body))))


class _Nest:
    """Builds the guard, and finds what it allows."""

    def __init__(
        self, function: _Function, loop: Op, builder: Builder, outer: Callable[[Wire], Wire]
    ) -> None:
        self._builder, self._definition = builder, function.definition
        captures, ops = set(loop.reads), [loop, *loop.regions[0].walk()]
        self._captures = captures
        self._given = outer
        self._counters = {op: function.counters[op] for op in ops if op in function.counters}
        self._stepped = {s.parameter: (c, s) for c in self._counters.values() for s in c.stepped}
        self._ranges = Ranges(builder, self._outer, function.definition, self._stepped)
        self._conditions: list[Wire] = []
        self.true: set[Wire] = set()  # the conditions of the checks that cannot fail
        for check in self._regular_checks(loop.regions[0], self._positional(ops)):
            if self._assume(self._passing(check.inputs[1])):
                self.true.add(check.inputs[1])
        self.counted: dict[Op, Counter] = {}
        passing = {op for op in ops if op.name == "check" and op.inputs[1] in self.true}
        constants = (op for wire in captures if (op := function.definition.get(wire)))
        zero = always_zero([*(op for op in constants if op.name == "constant"), *ops], passing)
        for op, counter in self._counters.items():
            if zero.issuperset(counter.statuses) and self._assume(self._ranges.countable(counter)):
                self.counted[op] = counter
        self.indexing = self._in_coordinates(ops)
        for op in ops if loop in self.counted else ():
            if op.name == "update" and len(op.regions[0].results) == 2:
                self._assume(self._rows_apart(self._unclamped(op.regions[0].results[0])))
        self.guard = builder.all_of(*dict.fromkeys(self._conditions))

    def _outer(self, wire: Wire) -> Wire | None:
        return self._given(wire) if wire in self._captures else None

    def _assume(self, conditions: Conditions | None) -> bool:
        if conditions is None or any(self._builder.constants.get(c) == 0 for c in conditions):
            return False
        self._conditions += conditions
        return True

    def _positional(self, ops: Sequence[Op]) -> set[Wire]:
        """What is computed from counters and from values outside, with no data."""
        found = set(self._stepped)
        for op in ops:
            if op.name in SCALAR_OPERATIONS and all(
                w in found or self._outer(w) for w in op.inputs
            ):
                found.add(op.output)
        return found

    def _regular_checks(self, region: Region, positional: set[Wire]) -> Iterator[Op]:
        """A check under a test of the position, as at an edge, may well not hold everywhere."""
        for op in region.ops:
            if op.name == "check":
                yield op
            is_edge = op.name == "branch" and op.inputs[0] in positional
            for inner in op.regions:
                if not is_edge or self._is_entrance(inner):
                    yield from self._regular_checks(inner, positional)

    def _is_entrance(self, arm: Region) -> bool:
        return any(op in self._counters and self._counters[op].is_entered for op in arm.walk())

    def _passing(self, condition: Wire) -> Conditions | None:
        if fixed := self._outer(condition):
            return (fixed,)
        test = comparison_of(condition, True, self._definition)
        if not (
            test and (limit := self._outer(test.right)) and (values := self._ranges.of(test.left))
        ):
            return None
        if test.predicate == "ult":
            return self._ranges.below(values, limit)
        if test.predicate == "ne":
            builder = self._builder
            above = builder.compare("sgt", values.low, limit)
            return (*values.conditions, above, builder.compare("sle", values.low, values.high))
        return None

    def _unclamped(self, coordinate: Wire) -> Wire:
        op = self._definition.get(coordinate)
        return (
            op.inputs[1] if op and op.name == "select" and op.inputs[0] in self.true else coordinate
        )

    def _in_coordinates(self, ops: Sequence[Op]) -> set[Wire]:
        found: set[Wire] = set()
        for op in ops:
            written = op.regions[0].results[:-1] if op.name == "update" else ()
            for wire in op.inputs[1:] if op.name in READS else written:
                found.update(operands_first(wire, self._definition, found, SCALAR_OPERATIONS))
        return found

    def _rows_apart(self, coordinate: Wire) -> Conditions | None:
        """For `row * stride + column`: that the columns are no more than the stride."""
        if not (values := self._ranges.of(coordinate)):
            return None
        strides, columns = set[Wire | None](), list[Counter]()
        for wire in operands_first(coordinate, self._definition, self._captures, ("addi", "subi")):
            op, (counter, slot) = self._definition.get(wire), self._stepped.get(wire, (None, None))
            if op and op.name == "muli":
                strides.update(filter(None, map(self._outer, op.inputs)))
            elif slot and isinstance(slot.step, Wire):
                strides.add(self._outer(slot.step))
            elif counter:
                columns.append(counter)
        strides -= {None, *self._builder.constants}
        if len(strides) != 1 or len(columns) != 1:
            return None
        start, bound = self._outer(columns[0].slot.initial), self._outer(columns[0].bound)
        (stride,) = strides
        if not (start and bound and stride):
            return values.conditions
        count = _count(self._builder, columns[0], start, bound)
        fits = [] if count is stride else [self._builder.compare("sle", count, stride)]
        return (*values.conditions, *fits)


def _count(builder: Builder, counter: Counter, start: Wire, bound: Wire) -> Wire:
    least, most = (start, bound) if counter.step > 0 else (bound, start)
    if abs(counter.step) == 1:
        return builder.minus(most, builder.minus(least, int(counter.inclusive)))
    distance = builder.minus(most, builder.plus(least, int(not counter.inclusive)))
    return builder.plus(builder.scalar("divui", distance, abs(counter.step)), 1)


class _Versioner(Rewriter):
    def __init__(self, function: _Function, chosen: Container[Op]) -> None:
        super().__init__()
        self._function, self._chosen = function, chosen

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op not in self._chosen:
            return super().rewrite(op)
        nest = _Nest(self._function, op, self.builder, self.new.__getitem__)
        return self.builder.branch(
            nest.guard,
            lambda: _Guarded(self, nest).rewrite(op),
            lambda: Fallback(self.builder, self.new).rewrite(op),
        )


class Fallback(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Wire]:
        return super().rewrite(replace(op, attributes={FALLBACK: True}) if op.name in LOOPS else op)


class _Guarded(Rewriter):
    def __init__(self, outer: Rewriter, nest: _Nest) -> None:
        super().__init__(outer.builder, outer.new)
        self._nest = nest

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op.name == "check" and op.inputs[1] in self._nest.true:
            return self[op.inputs[:1]]
        if op.name == "select" and op.inputs[0] in self._nest.true:
            return self[op.inputs[1:2]]
        if counter := self._nest.counted.get(op):
            return self._for(op, counter)
        return super().rewrite(op)

    def _after(self, slot: Stepped, steps: Wire) -> Wire:
        builder, start = self.builder, self.new[slot.initial]
        if slot.step == -1:
            return builder.minus(start, steps)
        step = self.new[slot.step] if isinstance(slot.step, Wire) else slot.step
        return builder.plus(start, builder.times(steps, step))

    def _for(self, loop: Op, counter: Counter) -> Wires:
        builder, body = self.builder, loop.regions[0]
        count = _count(builder, counter, *self[counter.slot.initial, counter.bound])
        uses = [wire for op in body.walk() for wire in op.inputs]
        # A product in place of a sum pays only if it lets the dependence test see an index.
        closed = [
            slot
            for slot in counter.stepped
            if slot.step in (1, -1)
            or slot is counter.slot
            or slot.parameter in self._nest.indexing
            or (uses.count(slot.parameter) == 1 and slot.following not in uses)
        ]
        kept = [slot for slot in slots_of(loop) if all(slot[1] is not s.parameter for s in closed)]

        def iteration(index: Wire, *carried: Wire) -> Wires:
            given = {slot.parameter: self._after(slot, index) for slot in closed}
            given.update(zip((slot[1] for slot in kept), carried, strict=True))
            self.inline(body, [given[wire] for wire in body.parameters])
            builder.location = loop.location
            return self[[slot[2] for slot in kept]]

        initial = self[[slot[0] for slot in kept]]
        finals = builder.counted(count, initial, iteration, loop.attributes)
        outputs: Mapping[Wire, Wire] = {
            **{slot.output: self._after(slot, count) for slot in closed},
            **dict(zip((slot[3] for slot in kept), finals, strict=True)),
        }
        return [outputs[wire] for wire in loop.outputs]
