"""The program of one core: take a block of each stream, run each stage on it, and pass it on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.legalise import legalise
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.spatial.stages import Shape, Stage, arriving, leaving, stream_shape
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.schedule.totals import unit
from clef.hypergraph.types import Buffer, element_of

# A core serves one launch after another, so its loop has no end that it could reach.
_FOREVER = (1 << 63) - 1


def feed_name(copy: int, stage: int, stream: int) -> str:
    return f"copy{copy}_feed{stage}_{stream}"


def value_name(copy: int, stage: int) -> str:
    return f"copy{copy}_value{stage}"


def program(
    site: Op, stages: Sequence[Stage], part: Sequence[int], copy: int, target: Target
) -> Region:
    """It is convergent, so that no pass moves work out of it or past a wait."""
    builder, grid = Builder(), target.tiles
    assert grid
    builder.location = site.location

    def one_block(_: Wire) -> None:
        held: list[dict[str, object]] = []

        def block(name: str, shape: Shape, port: str | None) -> Wire:
            attributes: dict[str, object] = {"name": name, "length": shape.length}
            if port:
                attributes["port"] = port
                held.append({"name": name, "port": port})
            operation = "aie.objectfifo.acquire" if port else "aie.local"
            return builder.add(operation, (), [Buffer(shape.element)], attributes)[0]

        def row(buffer: Wire, number: int = 0) -> Stored:
            whole = memory.dense(builder, buffer, [builder.constant(grid.block)])
            return replace(whole, offset=builder.constant(number * grid.block))

        values = {
            at: row(block(value_name(copy, at), stages[at].result(grid), "Consume"))
            for at in arriving(stages, part)
        }
        for at in part:
            stage, port = stages[at], "Produce" if at in leaving(stages, part) else None
            rows = {stages[source].value: values[source] for source in stage.sources}
            for number, feeds in enumerate(stage.streams):
                buffer = block(feed_name(copy, at, number), stream_shape(feeds, grid), "Consume")
                rows |= {feed: row(buffer, position) for position, feed in enumerate(feeds)}
            values[at] = row(block(value_name(copy, at), stage.result(grid), port))
            compute = _product if stage.is_product else _pointwise
            compute(builder, stage, rows, values[at], grid)
        for attributes in held:
            builder.add("aie.objectfifo.release", (), (), attributes)

    builder.counted(_FOREVER, [], one_block)
    (legal,) = legalise(Hypergraph((Function("core", builder.root.close([])),)), target).functions
    return replace(legal.body, kind=Kind.CONVERGENT)


def _pointwise(
    builder: Builder, stage: Stage, rows: Mapping[Wire, Stored], result: Stored, grid: TileArray
) -> None:
    def point(lane: Wire, *total: Wire) -> Wires:
        given = {
            wire: memory.load_as(builder, row, [lane], wire.type) for wire, row in rows.items()
        }
        location = builder.location
        (value,) = Rewriter(builder, given).inline(Region((), stage.ops, (stage.value,)), ())
        builder.location = location
        if not (stage.combine and stage.mask):
            memory.store(builder, result, [lane], value)
            return ()
        equal = "oeq" if element_of(stage.mask.type).is_float else "eq"
        is_padding = builder.compare(equal, given[stage.mask], 0)
        return [builder.select(is_padding, total[0], builder.scalar(stage.combine, *total, value))]

    units = [unit(builder, stage.combine, stage.value.type)] if stage.combine else []
    for total in builder.counted(grid.block, units, point):
        memory.store(builder, result, [builder.constant(0)], total)


def product_side(grid: TileArray) -> int:
    """A product's blocks are squares."""
    return math.isqrt(grid.block)


def _product(
    builder: Builder, stage: Stage, rows: Mapping[Wire, Stored], result: Stored, grid: TileArray
) -> None:
    side, type_ = builder.constant(product_side(grid)), element_of(stage.value.type)
    add, multiply = ("addf", "mulf") if type_.is_float else ("addi", "muli")
    left, right, square = (
        replace(memory.dense(builder, each.buffer, [side, side]), offset=each.offset)
        for each in (*(rows[feed] for feed in stage.feeds), result)
    )

    def element(at: list[Wire]) -> None:
        def term(p: Wire, total: Wire) -> Wires:
            pair = memory.load(builder, left, [at[0], p]), memory.load(builder, right, [p, at[1]])
            return [builder.scalar(add, total, builder.scalar(multiply, *pair))]

        (total,) = builder.counted(side, [builder.constant(0, type_)], term)
        memory.store(builder, square, at, total)

    memory.each_point(builder, [side, side], element, independent=False)
