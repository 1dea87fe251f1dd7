"""What the passes know of an array of tiles. `rules/targets/npu2.toml` explains each figure."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from clef.hypergraph.schedule.devices import Device

MEMORY, CHANNELS_IN, CHANNELS_OUT = "bytes of memory", "DMA channels in", "DMA channels out"
# The rules compare amounts as 64-bit integers.
_MOST = 1 << 40


class TileArray(Device):
    device: str = Field(pattern=r"^[A-Za-z]\w*$")
    columns: PositiveInt = Field(le=64)
    rows: PositiveInt = Field(le=64)
    first_row: PositiveInt
    memory_bytes: PositiveInt = Field(le=_MOST)
    stack_bytes: NonNegativeInt
    channels_in: PositiveInt = Field(le=_MOST)
    channels_out: PositiveInt = Field(le=_MOST)
    shim_channels: PositiveInt
    block: PositiveInt
    depth: PositiveInt
    launch_blocks: PositiveInt

    @property
    def capacities(self) -> dict[str, int]:
        """What one tile has for the operations on it."""
        return {
            MEMORY: self.memory_bytes - self.stack_bytes,
            CHANNELS_IN: self.channels_in,
            CHANNELS_OUT: self.channels_out,
        }

    @model_validator(mode="after")
    def _has_room_beside_the_stack(self) -> Self:
        if self.stack_bytes >= self.memory_bytes:
            raise ValueError("stack_bytes must be less than memory_bytes")
        return self
