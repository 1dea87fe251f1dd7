"""What the passes know of a GPU. `rules/targets/nvvm.toml` explains each figure."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator


class Device(BaseModel):
    """Prices are in the units of `estimate.py`: one is about a scalar operation of the host."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    launch_cost: float = Field(ge=0, allow_inf_nan=False)
    transfer_cost: float = Field(ge=0, allow_inf_nan=False)  # of a byte
    speed: PositiveFloat


class Gpu(Device):
    dialect: Literal["nvvm", "rocdl"]
    chip: str = Field(pattern=r"^\w+$")
    warp_size: Literal[1, 2, 4, 8, 16, 32, 64]
    block_warps: Literal[1, 2, 4, 8, 16]
    shared_bytes: PositiveInt
    most_blocks: PositiveInt = Field(le=65535)

    @property
    def block_threads(self) -> int:
        return self.warp_size * self.block_warps

    @model_validator(mode="after")
    def _has_room_to_reduce(self) -> Self:
        if self.shared_bytes < 8 * self.block_threads:
            raise ValueError("shared_bytes must hold a number for each thread of a block")
        return self
