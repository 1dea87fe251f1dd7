"""A placed site as a device: its tiles, FIFOs and cores, and the transfers of one launch."""

from collections.abc import Iterator, Sequence

from clef.hypergraph.graph import Function, Op, Region
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.spatial import cores
from clef.hypergraph.schedule.spatial.placement import COPIES, NAMES, PARTS, Copy, Tile
from clef.hypergraph.schedule.spatial.stages import Shape, Stage, arriving, stream_shape
from clef.hypergraph.schedule.target import Target

_LIMITS = {"device", "memory_bytes", "channels_in", "channels_out", "shim_channels"}


def host_shapes(stages: Sequence[Stage], grid: TileArray) -> list[Shape]:
    """A block of each of the host's buffers: one for each stream, and then the result's."""
    streams = [stream_shape(feeds, grid) for stage in stages for feeds in stage.streams]
    return [*streams, stages[-1].result(grid)]


def design(name: str, site: Op, stages: Sequence[Stage], target: Target) -> Function:
    grid, copies = target.tiles, [Copy(*each) for each in site.attributes[COPIES]]
    assert grid
    tiles = sorted({tile for copy in copies for tile in (*copy.cores, *copy.entries, copy.exit)})
    ops = [_op(site, "aie.tile", tile=tile) for tile in tiles]
    for number, copy in enumerate(copies):
        ops += _memories(site, stages, number, copy, grid)
        for part, tile in zip(site.attributes[PARTS], copy.cores, strict=True):
            names = tuple(site.attributes[NAMES][at] for at in part)
            attributes = {"tile": tile, "stack_bytes": grid.stack_bytes, "sites": names}
            body = cores.program(site, stages, part, number, target)
            ops.append(Op("aie.core", (), (), attributes, (body,), site.location))
    ops.append(_sequence(site, stages, copies, grid))
    limits = grid.model_dump(include=_LIMITS)
    return Function(name, Region((), tuple(ops), ()), {"public": False, "dialect": "aie", **limits})


def _op(site: Op, operation: str, **attributes: object) -> Op:
    return Op(operation, (), (), attributes, (), site.location)


def _memories(
    site: Op, stages: Sequence[Stage], number: int, copy: Copy, grid: TileArray
) -> Iterator[Op]:
    """A value that stays on its tile has a buffer. Any other stream has a FIFO."""

    def held(name: str, shape: Shape, tile: Tile, consumers: Sequence[Tile]) -> Op:
        common = {"name": name, "tile": tile, "element": str(shape.element), "length": shape.length}
        if not consumers:
            return _op(site, "aie.buffer", **common)
        return _op(site, "aie.objectfifo", **common, consumers=(*consumers,), depth=grid.depth)

    entries, placed = iter(copy.entries), [*zip(site.attributes[PARTS], copy.cores, strict=True)]
    for part, tile in placed:
        for at in part:
            for stream, feeds in enumerate(stages[at].streams):
                name = cores.feed_name(number, at, stream)
                yield held(name, stream_shape(feeds, grid), next(entries), [tile])
            readers = [core for other, core in placed if at in arriving(stages, other)]
            readers += [copy.exit] * (at == len(stages) - 1)
            yield held(cores.value_name(number, at), stages[at].result(grid), tile, readers)


def _sequence(site: Op, stages: Sequence[Stage], copies: Sequence[Copy], grid: TileArray) -> Op:
    """Each copy takes its own run of blocks from each buffer."""
    shapes, transfers, awaited = host_shapes(stages, grid), [], []
    lengths = [shape.length * grid.launch_blocks for shape in shapes]
    for number, copy in enumerate(copies):
        names = [
            cores.feed_name(number, at, stream)
            for at, stage in enumerate(stages)
            for stream in range(len(stage.streams))
        ]
        awaited.append(cores.value_name(number, len(stages) - 1))
        shims = [*copy.entries, copy.exit]
        for at, name in enumerate([*names, awaited[-1]]):
            descriptor = shims[:at].count(shims[at])
            transfers.append((name, at, number * lengths[at], lengths[at], descriptor))
    buffers = tuple((str(s.element), n * len(copies)) for s, n in zip(shapes, lengths, strict=True))
    return _op(
        site, "aie.runtime_sequence", buffers=buffers, transfers=(*transfers,), awaited=(*awaited,)
    )
