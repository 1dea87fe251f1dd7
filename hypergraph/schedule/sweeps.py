"""The core of the matrix product: a tile of sums in registers, swept over packed panels.

It does not depend on where the panels came from, so a program has it once for each type.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.operations import WORK
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import CACHE_LINE, Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import I1, Scalar, Vector, element_of

_UNROLLED = 4
_AHEAD = 8  # steps, by which a panel is asked for early: it need not fit the nearest cache


@dataclass(frozen=True)
class Tile:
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


class Part(NamedTuple):
    """Of a product."""

    steps: Wire
    row: Wire  # the first, as is the column
    column: Wire
    is_later: Wire  # it is added to the result, not stored
    is_lower: Wire  # the tiles above the diagonal are left out


def sweep(
    nests: Nests, tile: Tile, left: Stored, right: Stored, result: Stored, part: Part
) -> None:
    """Multiply each strip of `left` by each panel of `right`."""
    inputs = [left.extents[0], right.extents[0], *part, left.extents[1], *result.extents]
    inputs += [wire for each in (left, right, result) for wire in (each.buffer, each.offset)]
    name = f"sweep.{element_of(tile.type)}.{tile.lanes}"
    if not any(function.name == name for function in nests.functions):
        builder = Builder()
        builder.location = nests.builder.location
        _sweep(builder, tile, *(builder.parameter(wire.type) for wire in inputs))
        attributes = {"public": False, "no_inline": True}
        nests.functions.append(Function(name, builder.root.close([]), attributes))
    nests.builder.add("call", inputs, (), {"callee": name, WORK: (3, tile.rows * tile.vectors)})


def _sweep(builder: Builder, tile: Tile, *parameters: Wire) -> None:
    strips, panels, steps, row, first_column, is_later, is_lower, thickness, *others = parameters
    shapes = (
        [strips, thickness, builder.constant(tile.rows)],
        [panels, thickness, builder.constant(tile.columns)],
        others[:2],
    )
    left, right, result = (
        replace(memory.dense(builder, buffer, shape), offset=offset)
        for shape, buffer, offset in zip(shapes, others[2::2], others[3::2], strict=True)
    )

    def one_panel(panel: Wire) -> None:
        column = builder.plus(first_column, builder.times(panel, tile.columns))
        above = builder.scalar("maxsi", builder.minus(column, row), 0)
        skipped = builder.select(is_lower, builder.scalar("divui", above, tile.rows), 0)

        def one_tile(number: Wire) -> None:
            strip = builder.plus(skipped, number)
            corner = [builder.plus(row, builder.times(strip, tile.rows)), column]
            _prefetch_tile(builder, tile, result, corner)
            sums = _tile_sums(builder, tile, left, strip, right, panel, steps)
            _write_tile(builder, tile, sums, result, corner, is_later)

        builder.counted(builder.minus(strips, skipped), [], one_tile)

    builder.counted(panels, [], one_panel)


def _tile_sums(
    builder: Builder,
    tile: Tile,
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
            if vector * tile.lanes * element_of(tile.type).bytes % CACHE_LINE == 0:
                builder.add("prefetch", [right.buffer, builder.plus(at, _AHEAD * tile.columns)])
        updated, remaining = list[Wire](), iter(sums)
        for row in range(tile.rows):
            a = memory.load(builder, left, [strip, p, builder.constant(row)])
            a = builder.pure("broadcast", [a], tile.type) if tile.lanes > 1 else a
            updated.extend(multiply_add(builder, tile, a, b, next(remaining)) for b in across)
        return updated

    def several(number: Wire, *sums: Wire) -> Wires:
        for k in range(_UNROLLED):
            sums = (*step(builder.plus(builder.times(number, _UNROLLED), k), *sums),)
        return sums

    whole, rest = (builder.scalar(name, steps, _UNROLLED) for name in ("divui", "remui"))
    zeros = [builder.constant(0, tile.type)] * (tile.rows * tile.vectors)
    return builder.counted(
        rest,
        builder.counted(whole, zeros, several),
        lambda k, *sums: step(builder.plus(builder.minus(steps, rest), k), *sums),
    )


def multiply_add(builder: Builder, tile: Tile, one: Wire, other: Wire, total: Wire) -> Wire:
    is_float = element_of(tile.type).is_float
    if is_float and tile.fused:
        return builder.scalar("fma", one, other, total)
    return _add(builder, total, builder.scalar("mulf" if is_float else "muli", one, other))


def _add(builder: Builder, one: Wire, other: Wire) -> Wire:
    return builder.scalar("addf" if element_of(one.type).is_float else "addi", one, other)


def _prefetch_tile(builder: Builder, tile: Tile, result: Stored, corner: Wires) -> None:
    line = CACHE_LINE // element_of(tile.type).bytes

    def row(number: Wire) -> None:
        first = memory.position(builder, result, [builder.plus(corner[0], number), corner[1]])
        for column in (*range(0, tile.columns, line), tile.columns - 1):
            builder.add("prefetch", [result.buffer, builder.plus(first, column)])

    builder.counted(tile.rows, [], row)


def _write_tile(
    builder: Builder, tile: Tile, sums: Wires, result: Stored, corner: Wires, is_later: Wire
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
