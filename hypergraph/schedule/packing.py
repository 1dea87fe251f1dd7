"""A large product: operands packed into panels, for a tile of sums in registers to sweep over.

The result is cut into rectangles, which are independent. For each slice of the depth, one packs
its part of the right side, and then its left side a block of rows at a time.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import NamedTuple

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import CACHE_LINE, INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.sweeps import Part, Tile, sweep
from clef.hypergraph.types import I1, element_of

_FEWEST_COLUMNS, _MOST_COLUMNS = 384, 4096
_BAND = 4


class Side(NamedTuple):
    element: Callable[[Wire, Wire], Wire]  # at a row of the left or column of the right, and a step
    is_along_depth: bool  # consecutive steps are consecutive in memory
    matrix: Stored | None = None  # which `element` reads, if it does nothing else


class Operands(NamedTuple):
    left: Side
    right: Side
    depth: Wire
    is_symmetric: bool  # the one side is the other, transposed


class Packed:
    def __init__(self, nests: Nests, tile: Tile, operands: Operands, result: Stored) -> None:
        self._nests, self._tile, self._result = nests, tile, result
        self._left, self._right, self._depth, self._is_symmetric = operands
        self._builder = builder = nests.builder
        self._rows, self._columns = result.extents
        slices = builder.divide_up(self._depth, nests.target.product_depth)
        self._slices = builder.scalar("maxsi", slices, 1)
        self._thickness = builder.divide_up(self._depth, self._slices)
        self._panels = builder.divide_up(self._columns, tile.columns)
        self._strips = builder.divide_up(self._rows, tile.rows)

    def _least(self, one: Wire | int, other: Wire | int) -> Wire:
        return self._builder.scalar("minsi", one, other)

    def lower(self) -> None:
        builder, cores = self._builder, self._nests.target.cores
        # The cores form a grid, whose longer side lies along the result's.
        short = max(k for k in range(1, math.isqrt(cores) + 1) if cores % k == 0)
        is_wide = builder.compare("sge", self._columns, self._rows)
        down, across = (
            builder.select(is_wide, *pair) for pair in permutations((short, cores // short))
        )
        if self._is_symmetric:  # the bands of a triangle are shared in pairs, from both ends
            down, across = builder.constant(2 * cores), builder.constant(1)
        # Few rows use a panel only briefly, so it must still be in the cache from its packing.
        widest = builder.scalar("maxsi", builder.times(self._rows, 4), _FEWEST_COLUMNS)
        widest = builder.times(self._least(widest, _MOST_COLUMNS), across)
        across = builder.times(builder.divide_up(self._columns, widest), across)
        down, across = self._least(down, self._strips), self._least(across, self._panels)

        def rectangle(number: Wire) -> None:
            row, column = (builder.scalar(name, number, across) for name in ("divui", "remui"))
            self._rectangle(
                *builder.share(self._strips, down, row),
                *builder.share(self._panels, across, column),
            )

        builder.counted(builder.times(down, across), [], rectangle, INDEPENDENT_LOOP)
        if self._is_symmetric:
            self._mirror()

    def _rectangle(self, first_strip: Wire, strips: Wire, first_panel: Wire, panels: Wire) -> None:
        builder, tile = self._builder, self._tile
        if self._is_symmetric:
            end = builder.times(builder.plus(first_strip, strips), tile.rows)
            needed = builder.minus(builder.divide_up(end, tile.columns), first_panel)
            panels = self._least(panels, builder.scalar("maxsi", needed, 0))
        most = max(self._nests.target.product_rows // tile.rows, 1)
        blocks, column = builder.divide_up(strips, most), builder.times(first_panel, tile.columns)
        left = self._room(self._least(strips, most), tile.rows)
        right = self._room(panels, tile.columns)

        def one_slice(number: Wire) -> None:
            start = builder.times(number, self._thickness)
            steps = self._least(self._thickness, builder.minus(self._depth, start))
            self._pack(self._right, right, column, self._columns, start, steps)

            def one_block(block: Wire) -> None:
                low, count = builder.share(strips, blocks, block)
                row = builder.times(builder.plus(first_strip, low), tile.rows)
                own = replace(left, extents=(count, *left.extents[1:]))
                self._pack(self._left, own, row, self._rows, start, steps)
                flags = builder.compare("sgt", number, 0), builder.constant(self._is_symmetric, I1)
                sweep(self._nests, tile, own, right, self._result, Part(steps, row, column, *flags))

            builder.counted(blocks, [], one_block)

        builder.counted(self._slices, [], one_slice)
        for room in (left, right):
            builder.add("free", [room.buffer])

    def _room(self, count: Wire, width: int) -> Stored:
        """For panels, from the start of a cache line."""
        builder, element = self._builder, element_of(self._tile.type)
        extents = [count, self._thickness, builder.constant(width)]
        size = builder.plus(builder.times(*extents), CACHE_LINE)
        buffer = memory.allocate(builder, element, [size], self._nests.target).buffer
        gap = builder.scalar(
            "andi", builder.minus(0, memory.address(builder, buffer)), CACHE_LINE - 1
        )
        offset = builder.scalar("divui", gap, element.bytes)
        return replace(memory.dense(builder, buffer, extents), offset=offset)

    def _pack(
        self, side: Side, room: Stored, first: Wire, extent: Wire, start: Wire, steps: Wire
    ) -> None:
        """The last panel is filled up with copies of the last row or column."""
        builder, (count, _, width) = self._builder, room.extents
        whole = self._least(count, builder.scalar("divui", builder.minus(extent, first), width))

        def put(panel: Wire, step: Wire, j: Wire, *, is_last: bool = False) -> None:
            own = builder.plus(first, builder.times(panel, width), j)
            own = self._least(own, builder.minus(extent, 1)) if is_last else own
            value = side.element(own, builder.plus(start, step))
            memory.store(builder, room, [panel, step, j], value)

        def line(panel: Wire, step: Wire) -> None:
            fills_lanes = builder.constants[width] % self._tile.lanes == 0
            attributes = INDEPENDENT_LOOP if fills_lanes and not side.is_along_depth else None
            builder.counted(width, [], partial(put, panel, step), attributes)

        def band(number: Wire, panel: Wire) -> None:
            """A few steps are read at a time, each along its row of memory."""
            low = builder.times(number, _BAND)
            own = self._least(builder.minus(steps, low), _BAND)
            builder.counted(own, [], lambda k: line(panel, builder.plus(low, k)))

        def last() -> None:
            memory.each_point(
                builder,
                [steps, width],
                lambda at: put(whole, *at, is_last=True),
                independent=False,
            )

        with self._nests.nest():
            if side.is_along_depth:
                full = replace(room, extents=(whole, steps, width))
                done = self._transpose(side.matrix, full, first, start) if side.matrix else 0
                memory.each_point(
                    builder,
                    [whole, builder.minus(steps, done)],
                    lambda at: line(at[0], builder.plus(done, at[1])),
                    independent=False,
                )
            else:
                extents = [builder.divide_up(steps, _BAND), whole]
                memory.each_point(builder, extents, lambda at: band(*at), independent=False)
            builder.branch(builder.compare("slt", whole, count), last)

    def _transpose(self, matrix: Stored, room: Stored, first: Wire, start: Wire) -> Wire | int:
        """Pack whole vectors of steps, turned in registers. It gives the steps that are done."""
        builder, type_, lanes = self._builder, self._tile.type, self._tile.lanes
        panels, steps, width = room.extents
        group = min(known := builder.constants[width], lanes)
        if not element_of(type_).is_float or group == 1 or group.bit_count() > 1 or known % group:
            return 0

        def block(at: Wires) -> None:
            panel, j, step = at[0], builder.times(at[1], group), builder.times(at[2], lanes)
            corner = builder.plus(first, builder.times(panel, width), j)
            vectors: list[Wire] = []
            for k in range(group):
                point = [builder.plus(corner, k), builder.plus(start, step)]
                place = memory.position(builder, matrix, point)
                vectors += builder.add("load", [matrix.buffer, place], [type_])
            for _ in range(group.bit_length() - 1):
                pairs = zip(vectors[: group // 2], vectors[group // 2 :], strict=True)
                vectors = [
                    builder.pure("zip_lanes", pair, type_, {"half": half})
                    for pair in pairs
                    for half in (0, 1)
                ]
            for k, vector in enumerate(vectors):
                point = [panel, builder.plus(step, k * lanes // group), j]
                builder.add("store", [vector, room.buffer, memory.position(builder, room, point)])

        blocks = builder.scalar("divui", steps, lanes)
        groups = builder.constant(known // group)
        memory.each_point(builder, [panels, groups, blocks], block, independent=False)
        return builder.times(blocks, lanes)

    def _mirror(self) -> None:
        builder, result = self._builder, self._result

        def row(i: Wire) -> None:
            def copy(k: Wire) -> None:
                j = builder.plus(i, 1, k)
                memory.store(builder, result, [i, j], memory.load(builder, result, [j, i]))

            builder.counted(builder.minus(builder.minus(self._rows, i), 1), [], copy)

        builder.counted(self._rows, [], row, INDEPENDENT_LOOP)
