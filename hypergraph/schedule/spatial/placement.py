"""Where a design's parts stand on the grid. It is copied across the columns while they last."""

from collections.abc import Sequence
from typing import NamedTuple

from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.spatial.stages import Stage

# Attributes of a site on tiles: the name of each stage; the stages on each core; and its `Copy`s.
NAMES, PARTS, COPIES = "stage_names", "parts", "copies"

type Tile = tuple[int, int]  # column, row


class Copy(NamedTuple):
    cores: tuple[Tile, ...]  # one for each part
    entries: tuple[Tile, ...]  # the shim of each stream from the host, in the order of the stages
    exit: Tile


def copies_of(stages: Sequence[Stage], parts: int, grid: TileArray) -> tuple[Copy, ...]:
    """There are none if the grid has too few cores, or too few channels from the host."""
    streams = sum(len(stage.streams) for stage in stages)
    width = max(-(-parts // grid.rows), -(-streams // grid.shim_channels))

    def core(first: int, part: int) -> Tile:
        # Up one column and down the next, so that consecutive parts are neighbours.
        column, step = divmod(part, grid.rows)
        return first + column, grid.first_row + (grid.rows - 1 - step if column % 2 else step)

    return tuple(
        Copy(
            tuple(core(first, part) for part in range(parts)),
            tuple((first + stream // grid.shim_channels, 0) for stream in range(streams)),
            (core(first, parts - 1)[0], 0),
        )
        for first in range(0, grid.columns - width + 1, width)
    )
