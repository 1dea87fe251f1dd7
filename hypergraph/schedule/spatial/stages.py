"""A site as stages of arithmetic on streams, and what those need of a tile.

A *feed* is a value that the host supplies for each point: an element that is read, an index or a
scalar from outside. A stage's feeds of one type travel together, as one stream.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.schedule.grids import CHANNELS_IN, CHANNELS_OUT, MEMORY, TileArray
from clef.hypergraph.types import I1, I8, Scalar, element_of

# In the body of a merged set, on the last operation of each site but the head.
ENDS_STAGE = "ends_stage"
_WORD_BYTES = 4  # a DMA moves whole words


class Work(NamedTuple):
    """The points of a site. With `combine`, those that share their `outer` indices are folded."""

    body: Region  # of all the indices; its last result is the value
    outer: tuple[Wire, ...]
    inner: tuple[Wire, ...]
    combine: str | None = None
    initial: Wire | None = None


class Shape(NamedTuple):
    """Of one block of a stream."""

    element: Scalar
    length: int

    @property
    def bytes(self) -> int:
        return self.element.bytes * self.length


@dataclass(frozen=True, eq=False)
class Stage:
    value: Wire
    ops: tuple[Op, ...]
    feeds: tuple[Wire, ...]
    sources: tuple[int, ...] = ()  # the earlier stages whose values it takes
    combine: str | None = None
    mask: Wire | None = None  # of a fold: the feed that is 1 at a point and 0 in padding
    is_product: bool = False

    @property
    def streams(self) -> list[list[Wire]]:
        found: dict[Scalar, list[Wire]] = {}
        for feed in self.feeds:
            found.setdefault(_carrier(feed), []).append(feed)
        return [*found.values()]

    def result(self, grid: TileArray) -> Shape:
        return _shape(self.value, 1 if self.combine else grid.block)


def _carrier(wire: Wire) -> Scalar:
    return I8 if wire.type is I1 else element_of(wire.type)


def _shape(wire: Wire, length: int) -> Shape:
    element = _carrier(wire)
    return Shape(element, length + -length % max(_WORD_BYTES // element.bytes, 1))


def stream_shape(feeds: Sequence[Wire], grid: TileArray) -> Shape:
    """A block of each feed, one after another."""
    return _shape(feeds[0], len(feeds) * grid.block)


def work_of(op: Op) -> Work:
    """Of any dense operation but a product."""
    body = op.regions[0]
    if op.name == "reduce":
        return Work(body, (), op.inputs[1:], op.attributes["combine"], op.inputs[0])
    if op.name != "tabulate":
        return Work(body, (), op.inputs[1:])
    for fold in body.ops:
        is_whole = fold.name == "reduce" and fold.outputs == body.results
        if is_whole and set(body.captures).issuperset(fold.inputs):
            inner, before = fold.regions[0], (each for each in body.ops if each is not fold)
            flat = Region(body.parameters + inner.parameters, (*before, *inner.ops), inner.results)
            return Work(flat, op.inputs, *work_of(fold)[2:])
    return Work(body, (), op.inputs)


def stages_of(op: Op, definitions: Mapping[Wire, Op]) -> list[Stage]:
    """In order. The last gives the site's result."""
    if op.name == "contract":
        element = element_of(op.output.type)
        return [Stage(Wire(element), (), (Wire(element), Wire(element)), is_product=True)]
    body, _, _, combine, _ = work_of(op)
    ends = [each.output for each in body.ops if ENDS_STAGE in each.attributes]
    stages = [_stage(body, end, ends[:at], definitions) for at, end in enumerate(ends)]
    last = _stage(body, body.results[-1], ends, definitions)
    if combine:
        mask = Wire((*last.feeds, last.value)[0].type)
        last = Stage(last.value, last.ops, (*last.feeds, mask), last.sources, combine, mask)
    return [*stages, last]


def _stage(
    body: Region, value: Wire, earlier: Sequence[Wire], definitions: Mapping[Wire, Op]
) -> Stage:
    wanted, ops = {value: None}, []
    for op in reversed(body.ops):
        if op.name in (*SCALAR_OPERATIONS, "constant") and op.output in wanted.keys() - earlier:
            del wanted[op.output]
            wanted.update(dict.fromkeys(op.inputs))
            ops.append(op)
    constants = [d for w in wanted if (d := definitions.get(w)) and d.name == "constant"]
    known = {*earlier, *(each.output for each in constants)}
    feeds = tuple(wire for wire in wanted if wire not in known)
    sources = tuple(at for at, wire in enumerate(earlier) if wire in wanted)
    return Stage(value, (*constants, *reversed(ops)), feeds, sources)


def arriving(stages: Sequence[Stage], part: Collection[int]) -> list[int]:
    """The stages on other tiles whose values a tile with this part takes."""
    return sorted({source for at in part for source in stages[at].sources}.difference(part))


def leaving(stages: Sequence[Stage], part: Collection[int]) -> list[int]:
    """The stages of the part whose values go to another tile, or to the host."""
    others = [at for at in range(len(stages)) if at not in part]
    return sorted({*arriving(stages, others), len(stages) - 1}.intersection(part))


def demands(stage: Stage, grid: TileArray) -> dict[str, int]:
    """A FIFO for each stream from the host, and one block for the result."""
    held = sum(stream_shape(feeds, grid).bytes for feeds in stage.streams) * grid.depth
    memory = held + stage.result(grid).bytes
    return {MEMORY: memory, CHANNELS_IN: len(stage.streams), CHANNELS_OUT: 0}


def boundary(stages: Sequence[Stage], part: Collection[int], grid: TileArray) -> dict[str, int]:
    """What a part needs beyond its stages' demands: a FIFO for each value that enters or leaves."""
    entering, exiting = (
        [stages[at].result(grid).bytes for at in crossing(stages, part)]
        for crossing in (arriving, leaving)
    )
    memory = sum(entering) * grid.depth + sum(exiting) * (grid.depth - 1)
    return {MEMORY: memory, CHANNELS_IN: len(entering), CHANNELS_OUT: len(exiting)}
