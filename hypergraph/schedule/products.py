"""The matrix product: operands packed into panels, and a tile of sums kept in registers.

For each slice of the depth, the right side is packed once. Blocks of rows then run
independently: each packs its part of the left side, and sweeps the tile over the panels.
"""

from dataclasses import dataclass
from functools import partial

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import INDEPENDENT_LOOP, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.sites import REALIZATION
from clef.hypergraph.types import I1, Scalar, Vector, element_of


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
    builder, target, element = nests.builder, nests.target, element_of(op.output.type)
    rows, depth, columns = nests[op.inputs]
    bits = 0 if op.attributes.get(REALIZATION) == "scalar" else target.vector_bits
    type_ = Vector(element, bits // element.bits) if bits else element
    tile = _Tile(type_, target.tile_rows, target.tile_vectors, target.fused_multiply_add)
    result = memory.allocate(builder, element, [rows, columns], target)

    def least(one: Wire | int, other: Wire | int) -> Wire:
        return builder.scalar("minsi", one, other)

    slices = builder.scalar("maxsi", builder.divide_up(depth, target.product_depth), 1)
    thickness = builder.divide_up(depth, slices)
    panels, strips = builder.divide_up(columns, tile.columns), builder.divide_up(rows, tile.rows)
    # As many blocks as keep each within the cache, rounded up so that the cores share them evenly.
    blocks = builder.times(
        builder.divide_up(rows, target.product_rows * target.cores), target.cores
    )
    blocks = least(blocks, strips)
    right = _panels(nests, element, panels, thickness, tile.columns)

    def one_slice(number: Wire) -> None:
        start = builder.times(number, thickness)
        steps = least(thickness, builder.minus(depth, start))

        def pack_right(at: list[Wire]) -> None:
            panel, step = at
            first = builder.times(panel, tile.columns)
            width = least(tile.columns, builder.minus(columns, first))

            def put(j: Wire) -> None:
                (value,) = nests.at_point(
                    op.regions[1], [builder.plus(start, step), builder.plus(first, j)]
                )
                memory.store(builder, right, [panel, step, j], value)

            builder.counted(width, [], put, INDEPENDENT_LOOP)
            # The padding reaches no result, but stray subnormals in it would be slow.
            zero = builder.constant(0, element)
            padding = builder.minus(tile.columns, width)
            builder.counted(
                padding,
                [],
                lambda j: memory.store(builder, right, [panel, step, builder.plus(width, j)], zero),
            )

        def one_block(block: Wire) -> None:
            low, high = (
                builder.scalar("divui", builder.times(strips, b), blocks)
                for b in (block, builder.plus(block, 1))
            )
            count = builder.minus(high, low)
            left = _panels(nests, element, count, thickness, tile.rows)

            def first_row(strip: Wire) -> Wire:
                return builder.times(builder.plus(low, strip), tile.rows)

            def pack_left(at: list[Wire]) -> None:
                strip, step, i = at
                row = least(builder.plus(first_row(strip), i), builder.minus(rows, 1))
                memory.store(
                    builder,
                    left,
                    at,
                    nests.at_point(op.regions[0], [row, builder.plus(start, step)])[0],
                )

            def one_tile(at: list[Wire]) -> None:
                panel, strip = at
                sums = _multiply(builder, tile, left, strip, right, panel, steps)
                corner = [first_row(strip), builder.times(panel, tile.columns)]
                _write_tile(builder, tile, sums, result, corner, builder.compare("sgt", number, 0))

            with nests.nest():
                memory.each_point(
                    builder,
                    [count, steps, builder.constant(tile.rows)],
                    pack_left,
                    independent=False,
                )
            memory.each_point(builder, [panels, count], one_tile, independent=False)
            builder.add("free", [left.buffer])

        with nests.nest():
            memory.each_point(builder, [panels, steps], pack_right, [1, 0])
        builder.counted(blocks, [], one_block, INDEPENDENT_LOOP)

    builder.counted(slices, [], one_slice)
    builder.add("free", [right.buffer])
    return result


def _panels(nests: Nests, element: Scalar, count: Wire, thickness: Wire, width: int) -> Stored:
    return memory.allocate(
        nests.builder, element, [count, thickness, nests.builder.constant(width)], nests.target
    )


def _multiply(
    builder: Builder,
    tile: _Tile,
    left: Stored,
    strip: Wire,
    right: Stored,
    panel: Wire,
    steps: Wire,
) -> Wires:
    """The sums of one tile, row by row."""
    is_float = element_of(tile.type).is_float

    def step(p: Wire, *sums: Wire) -> Wires:
        across: list[Wire] = []
        for vector in range(tile.vectors):
            at = memory.position(builder, right, [panel, p, builder.constant(vector * tile.lanes)])
            across.extend(builder.add("load", [right.buffer, at], [tile.type]))
        updated, remaining = [], iter(sums)
        for row in range(tile.rows):
            a = memory.load(builder, left, [strip, p, builder.constant(row)])
            a = builder.pure("broadcast", [a], tile.type) if tile.lanes > 1 else a
            for b in across:
                if is_float and tile.fused:
                    updated.append(builder.scalar("fma", a, b, next(remaining)))
                else:
                    updated.append(
                        _add(
                            builder,
                            next(remaining),
                            builder.scalar("mulf" if is_float else "muli", a, b),
                        )
                    )
        return updated

    return builder.counted(
        steps, [builder.constant(0, tile.type)] * (tile.rows * tile.vectors), step
    )


def _add(builder: Builder, one: Wire, other: Wire) -> Wire:
    return builder.scalar("addf" if element_of(one.type).is_float else "addi", one, other)


def _write_tile(
    builder: Builder, tile: _Tile, sums: Wires, result: Stored, corner: Wires, is_later: Wire
) -> None:
    """Store the part of a tile that is inside the result, added to the slices before it."""
    rows, columns = result.extents

    def write_row(row: Wire, parts: Wires) -> None:
        for number, part in enumerate(parts):
            column = builder.plus(corner[1], number * tile.lanes)
            room, place = (
                builder.minus(columns, column),
                [result.buffer, memory.position(builder, result, [row, column])],
            )
            if tile.lanes == 1:
                builder.branch(builder.compare("sgt", room, 0), partial(write_one, place, part))
                continue
            masks = [
                builder.pure("first_lanes", [n], Vector(I1, tile.lanes))
                for n in (builder.select(is_later, room, 0), room)
            ]
            (old,) = builder.add("load", [*place, masks[0]], [tile.type])
            builder.add("store", [_add(builder, old, part), *place, masks[1]])

    def write_one(place: Wires, part: Wire) -> None:
        (total,) = builder.branch(
            is_later,
            lambda: [_add(builder, builder.add("load", place, [tile.type])[0], part)],
            lambda: [part],
        )
        builder.add("store", [total, *place])

    for number in range(tile.rows):
        row, parts = builder.plus(corner[0], number), sums[number * tile.vectors :][: tile.vectors]
        builder.branch(builder.compare("slt", row, rows), partial(write_row, row, parts))
