"""The matrix product: operands packed into panels, and a tile of sums kept in registers.

For each slice of the depth, the right side is packed once. Blocks of rows then run
independently: each packs its part of the left side, and sweeps the tile over the panels.
A product with too few rows to repay the packing reads its operands where they are.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import CACHE_LINE, INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.reductions import Reductions
from clef.hypergraph.schedule.sweeps import Tile, multiply_add, sweep
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, I64, Vector, element_of


class Side(NamedTuple):
    element: Callable[[Wire, Wire], Wire]  # at a row of the left or column of the right, and a step
    is_along_depth: bool  # consecutive steps are consecutive in memory


def contract(nests: Nests, op: Op) -> Stored:
    rows, depth, columns = nests[op.inputs]
    result = memory.allocate(
        nests.builder, element_of(op.output.type), [rows, columns], nests.target
    )

    def side(region: Region, order: int) -> Side:
        own, step = (nests.friendliness(region, index) for index in region.parameters[::order])
        return Side(lambda *at: nests.at_point(region, at[::order])[0], step > own)

    multiply(nests, op, side(op.regions[0], 1), side(op.regions[1], -1), depth, result)
    return result


def multiply(nests: Nests, op: Op, left: Side, right: Side, depth: Wire, result: Stored) -> None:
    """The rows of the result are consecutive in memory."""
    builder, target, element = nests.builder, nests.target, element_of(op.output.type)
    bits = 0 if op.attributes.get(REALIZATION) == "scalar" else target.vector_bits
    type_ = Vector(element, bits // element.bits) if bits else element
    tile = Tile(type_, target.tile_rows, target.tile_vectors, target.fused_multiply_add)

    def with_term(total: Wire, point: Wires, steps: Wires) -> Wire:
        factors = left.element(point[0], steps[0]), right.element(point[1], steps[0])
        return multiply_add(builder, tile, *factors, total)

    def unpacked() -> None:
        zero, add = builder.constant(0, element), "addf" if element.is_float else "addi"
        sums = Reductions(
            builder, target, result.extents, [depth], element, add, lambda _: zero, with_term, result
        )
        with nests.nest():
            if right.is_along_depth:  # the right side is the large one, so it is read once
                flipped = replace(sums, extents=result.extents[::-1], place=lambda at: at[::-1])
                replace(flipped, with_term=lambda t, at, k: with_term(t, at[::-1], k)).by_rows()
            else:
                sums.by_slices()

    def packed() -> None:
        _Packed(nests, tile, left, right, depth, result).lower()

    is_thin = builder.compare("sle", result.extents[0], 2 * tile.rows)
    builder.branch(is_thin, unpacked, packed)


class _Packed:
    def __init__(
        self, nests: Nests, tile: Tile, left: Side, right: Side, depth: Wire, result: Stored
    ) -> None:
        self._nests, self._tile, self._left, self._right = nests, tile, left, right
        self._builder = builder = nests.builder
        self._depth, self._result = depth, result
        self._rows, self._columns = result.extents
        slices = builder.divide_up(depth, nests.target.product_depth)
        self._slices = builder.scalar("maxsi", slices, 1)
        self._thickness = builder.divide_up(depth, self._slices)
        self._panels = builder.divide_up(self._columns, tile.columns)
        self._strips = builder.divide_up(self._rows, tile.rows)
        self._is_symmetric = self._rows is self._columns and self._are_sides_equal()

    def _are_sides_equal(self) -> bool:
        """The builder shares equal terms, so it is enough to build both at one place."""

        def both(*at: Wire) -> Wires:
            return [self._left.element(*at), self._right.element(*at)]

        with self._nests.nest():
            one, other = self._builder.region([I64, I64], both).results
        return one is other

    def _least(self, one: Wire | int, other: Wire | int) -> Wire:
        return self._builder.scalar("minsi", one, other)

    def lower(self) -> None:
        builder, target, tile = self._builder, self._nests.target, self._tile
        # As many as keep each within the cache, rounded up so that the cores share them evenly.
        # Those of a triangle are shared in pairs, from both ends.
        even = target.cores * (1 + self._is_symmetric)
        blocks = builder.times(builder.divide_up(self._rows, target.product_rows * even), even)
        blocks = self._least(blocks, self._strips)
        right = self._room(self._panels, tile.columns)

        def one_slice(number: Wire) -> None:
            start = builder.times(number, self._thickness)
            steps = self._least(self._thickness, builder.minus(self._depth, start))
            self._pack(self._right, right, builder.constant(0), self._columns, start, steps)

            def one_block(block: Wire) -> None:
                low, high = (
                    builder.scalar("divui", builder.times(self._strips, b), blocks)
                    for b in (block, builder.plus(block, 1))
                )
                self._block(low, high, right, start, steps)

            builder.counted(blocks, [], one_block, INDEPENDENT_LOOP)

        builder.counted(self._slices, [], one_slice)
        builder.add("free", [right.buffer])
        if self._is_symmetric:
            self._mirror()

    def _room(self, count: Wire, width: int) -> Stored:
        """For panels, from the start of a cache line."""
        builder, element = self._builder, element_of(self._tile.type)
        extents = [count, self._thickness, builder.constant(width)]
        size = builder.plus(builder.times(*extents), CACHE_LINE)
        buffer = memory.allocate(builder, element, [size], self._nests.target).buffer
        gap = builder.scalar("andi", builder.minus(0, memory.address(builder, buffer)), CACHE_LINE - 1)
        offset = builder.scalar("divui", gap, element.bytes)
        return replace(memory.dense(builder, buffer, extents), offset=offset)

    def _pack(
        self, side: Side, room: Stored, first: Wire, extent: Wire, start: Wire, steps: Wire
    ) -> None:
        """The last panel is filled up with copies of the last row or column."""
        builder, (count, _, width) = self._builder, room.extents
        whole = builder.scalar("divui", builder.minus(extent, first), width)
        whole = self._least(count, whole)

        def put(panel: Wire, step: Wire, j: Wire, *, is_last: bool = False) -> None:
            own = builder.plus(first, builder.times(panel, width), j)
            own = self._least(own, builder.minus(extent, 1)) if is_last else own
            value = side.element(own, builder.plus(start, step))
            memory.store(builder, room, [panel, step, j], value)

        def line(at: list[Wire]) -> None:
            attributes = None if side.is_along_depth else INDEPENDENT_LOOP
            builder.counted(width, [], partial(put, *at), attributes)

        def last() -> None:
            memory.each_point(
                builder,
                [steps, width],
                lambda at: put(whole, *at, is_last=True),
                independent=False,
            )

        with self._nests.nest():
            memory.each_point(builder, [whole, steps], line, None if side.is_along_depth else [1, 0])
            builder.branch(builder.compare("slt", whole, count), last)

    def _block(self, low: Wire, high: Wire, right: Stored, start: Wire, steps: Wire) -> None:
        builder, tile, panels = self._builder, self._tile, self._panels
        count, first = builder.minus(high, low), builder.times(low, tile.rows)
        left = self._room(count, tile.rows)
        self._pack(self._left, left, first, self._rows, start, steps)
        if self._is_symmetric:
            needed = builder.divide_up(builder.times(high, tile.rows), tile.columns)
            panels = self._least(panels, needed)

        needed_part = replace(right, extents=(panels, *right.extents[1:]))
        is_later, is_lower = builder.compare("sgt", start, 0), builder.constant(self._is_symmetric, I1)
        sweep(
            self._nests,
            tile,
            left,
            needed_part,
            self._result,
            steps,
            low,
            is_later=is_later,
            is_lower=is_lower,
        )
        builder.add("free", [left.buffer])

    def _mirror(self) -> None:
        builder, result = self._builder, self._result

        def row(i: Wire) -> None:
            def copy(k: Wire) -> None:
                j = builder.plus(i, 1, k)
                memory.store(builder, result, [i, j], memory.load(builder, result, [j, i]))

            builder.counted(builder.minus(builder.minus(self._rows, i), 1), [], copy)

        builder.counted(self._rows, [], row, INDEPENDENT_LOOP)
