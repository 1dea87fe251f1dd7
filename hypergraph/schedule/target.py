"""What the passes know of the machine. `rules/targets/cpu.toml` explains each figure."""

from collections.abc import Mapping
from dataclasses import dataclass

from clef.hypergraph.schedule.devices import Gpu
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.types import F32, Scalar, Vector


@dataclass(frozen=True)
class Target:
    cores: int
    thread_threshold: int
    chunks: int
    huge_page_bytes: int
    product_depth: int
    product_rows: int
    vector_bits: int  # 0 if nothing is to be vectorised
    always_vectorise: bool
    fused_multiply_add: bool
    tile_rows: int
    tile_vectors: int
    vector_functions: Mapping[tuple[str, Vector], str]
    processor: str = "native"  # for the tools
    cache_bytes: int = 1 << 20
    tosa: str | None = None  # the version to write; by default, the one that the tools read
    gpu: Gpu | None = None
    tiles: TileArray | None = None


def c_name(operation: str, type_: Scalar) -> str:
    """The function of C's maths library that computes a scalar operation."""
    return ("pow" if operation == "powf" else operation) + ("f" if type_ is F32 else "")
