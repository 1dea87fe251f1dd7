"""The matrix product: operands packed into panels, and a tile of sums kept in registers.

For each slice of the depth, the right side is packed once. Blocks of rows then run
independently: each packs its part of the left side, and sweeps the tile over the panels.
A product with too few rows to repay the packing reads its operands where they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.reductions import Reductions
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, I64, Scalar, Vector, element_of

_LINE = 64


class Side(NamedTuple):
    element: Callable[[Wire, Wire], Wire]  # at a row of the left or column of the right, and a step
    is_along_depth: bool  # consecutive steps are consecutive in memory


@dataclass(frozen=True)
class _Tile:
    type: Scalar | Vector
    rows: int
    vectors: int
    fused: bool

    @property
    def lanes(self) -> int:
        return self.type.lanes if isinstance(self.type, Vector) else 1

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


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
    tile = _Tile(type_, target.tile_rows, target.tile_vectors, target.fused_multiply_add)

    def with_term(total: Wire, point: Wires, steps: Wires) -> Wire:
        factors = left.element(point[0], steps[0]), right.element(point[1], steps[0])
        return _multiply_add(builder, tile, *factors, total)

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
        self, nests: Nests, tile: _Tile, left: Side, right: Side, depth: Wire, result: Stored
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
        size = builder.plus(builder.times(*extents), _LINE)
        buffer = memory.allocate(builder, element, [size], self._nests.target).buffer
        gap = builder.scalar("andi", builder.minus(0, memory.address(builder, buffer)), _LINE - 1)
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

        def one_tile(panel: Wire, strip: Wire) -> None:
            corner = [
                builder.plus(first, builder.times(strip, tile.rows)),
                builder.times(panel, tile.columns),
            ]
            _prefetch_tile(builder, tile, self._result, corner)
            sums = _tile_sums(builder, tile, left, strip, right, panel, steps)
            _write_tile(builder, tile, sums, self._result, corner, builder.compare("sgt", start, 0))

        def one_panel(panel: Wire) -> None:
            skipped = builder.constant(0)
            if self._is_symmetric:  # the strips that end above the diagonal
                above = builder.scalar("divui", builder.times(panel, tile.columns), tile.rows)
                skipped = builder.scalar("maxsi", builder.minus(above, low), 0)
            builder.counted(
                builder.minus(count, skipped),
                [],
                lambda k: one_tile(panel, builder.plus(skipped, k)),
            )

        builder.counted(panels, [], one_panel)
        builder.add("free", [left.buffer])

    def _mirror(self) -> None:
        builder, result = self._builder, self._result

        def row(i: Wire) -> None:
            def copy(k: Wire) -> None:
                j = builder.plus(i, 1, k)
                memory.store(builder, result, [i, j], memory.load(builder, result, [j, i]))

            builder.counted(builder.minus(builder.minus(self._rows, i), 1), [], copy)

        builder.counted(self._rows, [], row, INDEPENDENT_LOOP)


def _tile_sums(
    builder: Builder,
    tile: _Tile,
    left: Stored,
    strip: Wire,
    right: Stored,
    panel: Wire,
    steps: Wire,
) -> Wires:
    """Row by row."""

    def step(p: Wire, *sums: Wire) -> Wires:
        across: list[Wire] = []
        for vector in range(tile.vectors):
            at = memory.position(builder, right, [panel, p, builder.constant(vector * tile.lanes)])
            across.extend(builder.add("load", [right.buffer, at], [tile.type]))
        updated, remaining = list[Wire](), iter(sums)
        for row in range(tile.rows):
            a = memory.load(builder, left, [strip, p, builder.constant(row)])
            a = builder.pure("broadcast", [a], tile.type) if tile.lanes > 1 else a
            updated.extend(_multiply_add(builder, tile, a, b, next(remaining)) for b in across)
        return updated

    return builder.counted(
        steps, [builder.constant(0, tile.type)] * (tile.rows * tile.vectors), step
    )


def _multiply_add(builder: Builder, tile: _Tile, one: Wire, other: Wire, total: Wire) -> Wire:
    is_float = element_of(tile.type).is_float
    if is_float and tile.fused:
        return builder.scalar("fma", one, other, total)
    return _add(builder, total, builder.scalar("mulf" if is_float else "muli", one, other))


def _add(builder: Builder, one: Wire, other: Wire) -> Wire:
    return builder.scalar("addf" if element_of(one.type).is_float else "addi", one, other)


def _prefetch_tile(builder: Builder, tile: _Tile, result: Stored, corner: Wires) -> None:
    line = _LINE // element_of(tile.type).bytes

    def row(number: Wire) -> None:
        first = memory.position(builder, result, [builder.plus(corner[0], number), corner[1]])
        for column in (*range(0, tile.columns, line), tile.columns - 1):
            builder.add("prefetch", [result.buffer, builder.plus(first, column)])

    builder.counted(tile.rows, [], row)


def _write_tile(
    builder: Builder, tile: _Tile, sums: Wires, result: Stored, corner: Wires, is_later: Wire
) -> None:
    """Store the part of a tile that is inside the result, added to the slices before it."""
    rows, columns = result.extents
    parts = [
        (builder.plus(corner[0], row), builder.plus(corner[1], vector * tile.lanes))
        for row in range(tile.rows)
        for vector in range(tile.vectors)
    ]

    def write(at: Wires, part: Wire, *mask: Wire, adds: bool) -> None:
        place = [result.buffer, memory.position(builder, result, at), *mask]
        if adds:
            part = _add(builder, builder.add("load", place, [tile.type])[0], part)
        builder.add("store", [part, *place])

    def whole(*, adds: bool) -> None:
        for at, part in zip(parts, sums, strict=True):
            write(at, part, adds=adds)

    def edge() -> None:
        for at, part in zip(parts, sums, strict=True):
            is_inside = builder.compare("slt", at[0], rows)
            room = builder.select(is_inside, builder.minus(columns, at[1]), 0)
            if tile.lanes == 1:
                either = partial(
                    builder.branch,
                    is_later,
                    *(partial(write, at, part, adds=adds) for adds in (True, False)),
                )
                builder.branch(builder.compare("sgt", room, 0), either)
                continue
            old, new = (
                builder.pure("first_lanes", [n], Vector(I1, tile.lanes), floor=builder.scope)
                for n in (builder.select(is_later, room, 0), room)
            )
            place = [result.buffer, memory.position(builder, result, at)]
            total = _add(builder, builder.add("load", [*place, old], [tile.type])[0], part)
            builder.add("store", [total, *place, new])

    def inside() -> None:
        builder.branch(is_later, partial(whole, adds=True), partial(whole, adds=False))

    fits = builder.all_of(
        builder.compare("sle", builder.plus(corner[0], tile.rows), rows),
        builder.compare("sle", builder.plus(corner[1], tile.columns), columns),
    )
    builder.branch(fits, inside, edge)
