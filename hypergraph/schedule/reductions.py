"""Many reductions of one shape, done several at a time.

One stream of reads does not keep the memory busy, and one sum does not keep the adder busy.
"""

from collections.abc import Callable
from dataclasses import dataclass

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.widening import ACROSS
from clef.hypergraph.types import Type

STREAMS = 4
# Columns that are summed together: enough for the prefetcher, and few enough for the cache.
_MOST_COLUMNS = 4096
_COLUMN_MULTIPLE = 16
_SLICE = 8


@dataclass(frozen=True)
class Reductions:
    """One for each point of `extents`, over the steps of `depths`."""

    builder: Builder
    target: Target
    extents: Wires
    depths: Wires
    type: Type
    combine: str
    initial: Callable[[Wires], Wire] | None  # of a point; None if it is in the result already
    with_term: Callable[[Wire, Wires, Wires], Wire]  # total, point, steps -> the next total
    result: Stored
    place: Callable[[Wires], Wires] = list
    streams: int = STREAMS

    def _load(self, point: Wires) -> Wire:
        return memory.load_as(self.builder, self.result, self.place(point), self.type)

    def _store(self, point: Wires, value: Wire) -> None:
        memory.store(self.builder, self.result, self.place(point), value)

    def _rows(self, group: Wire, rows: Wire) -> list[Wire]:
        """The last group makes up its number by doing the last row again."""
        builder = self.builder
        own = (builder.plus(builder.times(group, self.streams), k) for k in range(self.streams))
        return [builder.scalar("minsi", row, builder.minus(rows, 1)) for row in own]

    def _together(
        self,
        points: list[list[Wire]],
        initial: Callable[[Wires], Wire] | None,
        depths: Wires,
        first: Wire | int = 0,
    ) -> None:
        """Reduce at these points in one nest, whose outermost steps start at `first`."""
        builder = self.builder
        attributes = {"independent": True, "combine": (self.combine,) * len(points)}

        def fold(steps: Wires, totals: Wires) -> Wires:
            if len(steps) == len(depths):
                steps = [builder.plus(first, steps[0]), *steps[1:]]
                return [self.with_term(*each, steps) for each in zip(totals, points, strict=True)]
            return builder.counted(
                depths[len(steps)], totals, lambda k, *own: fold([*steps, k], own), attributes
            )

        totals = fold([], [*map(initial or self._load, points)])
        for point, total in zip(points, totals, strict=True):
            self._store(point, total)

    def by_rows(self) -> None:
        """Each reduction reads consecutive memory, and gets the lanes."""
        *outer, rows = self.extents

        def group(at: list[Wire]) -> None:
            points = [[*at[:-1], row] for row in self._rows(at[-1], rows)]
            self._together(points, self.initial, self.depths)

        memory.each_point(self.builder, [*outer, self.builder.divide_up(rows, self.streams)], group)

    def by_tiles(self) -> None:
        """Neighbouring reductions get the lanes, and their totals stay in registers."""
        self._tiles(self.builder.constant(0), self.extents[-1], self.initial, self.depths)

    def _tiles(
        self,
        start: Wire,
        count: Wire,
        initial: Callable[[Wires], Wire] | None,
        depths: Wires,
        first: Wire | int = 0,
    ) -> None:
        builder, outer = self.builder, self.extents[:-1]

        def group(at: list[Wire]) -> None:
            rows = [[*at[:-1], row] for row in self._rows(at[-1], outer[-1])] if at else [at]

            def column(j: Wire) -> None:
                points = [[*row, builder.plus(start, j)] for row in rows]
                self._together(points, initial, depths, first)

            builder.counted(count, [], column, INDEPENDENT_LOOP | {ACROSS: 2})

        groups = [builder.divide_up(rows, self.streams) for rows in outer[-1:]]
        memory.each_point(builder, [*outer[:-1], *groups], group)

    def _column_blocks(self, outer: Wires, block: Callable[[Wires, Wire, Wire], None]) -> None:
        builder, columns, cores = self.builder, self.extents[-1], self.target.cores
        rounds = builder.scalar("maxsi", builder.divide_up(columns, cores * _MOST_COLUMNS), 1)
        multiples = builder.divide_up(columns, builder.times(rounds, cores * _COLUMN_MULTIPLE))
        width = builder.times(builder.scalar("maxsi", multiples, 1), _COLUMN_MULTIPLE)

        def one(at: list[Wire]) -> None:
            first = builder.times(at[-1], width)
            block(at[:-1], first, builder.scalar("minsi", width, builder.minus(columns, first)))

        memory.each_point(builder, [*outer, builder.divide_up(columns, width)], one)

    def by_slices(self) -> None:
        """As tiles, but a few steps at a time, so that a large operand is read once and in rows."""
        builder, (depth,) = self.builder, self.depths

        def block(_: Wires, start: Wire, count: Wire) -> None:
            def one_slice(number: Wire) -> None:
                first = builder.times(number, _SLICE)
                steps = builder.scalar("minsi", builder.minus(depth, first), _SLICE)
                self._tiles(start, count, None, [steps], first)

            def begin(at: list[Wire]) -> None:
                if self.initial:
                    point = [*at[:-1], builder.plus(start, at[-1])]
                    self._store(point, self.initial(point))

            memory.each_point(builder, [*self.extents[:-1], count], begin)
            builder.counted(builder.divide_up(depth, _SLICE), [], one_slice)

        self._column_blocks([], block)

    def by_columns(self) -> None:
        """Each reduction would walk down a column, so whole rows are added to the result."""
        builder, streams, (depth,) = self.builder, self.streams, self.depths
        depth = builder.scalar("maxsi", depth, 0)
        groups, rest = (builder.scalar(name, depth, streams) for name in ("divui", "remui"))

        def block(outer: Wires, first: Wire, count: Wire) -> None:
            def across(value: Callable[[Wires], Wire]) -> None:
                def column(j: Wire) -> None:
                    point = [*outer, builder.plus(first, j)]
                    self._store(point, value(point))

                builder.counted(count, [], column, INDEPENDENT_LOOP)

            def add(start: Wire, rows: int) -> None:
                def total(point: Wires) -> Wire:
                    value = self._load(point)
                    for k in range(rows):
                        value = self.with_term(value, point, [builder.plus(start, k)])
                    return value

                across(total)

            if self.initial:
                across(self.initial)
            builder.counted(groups, [], lambda k: add(builder.times(k, streams), streams))
            if streams > 1:
                builder.counted(
                    rest, [], lambda k: add(builder.plus(builder.minus(depth, rest), k), 1)
                )

        self._column_blocks(self.extents[:-1], block)
