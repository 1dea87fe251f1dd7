"""Target descriptions, and what they come to on this machine."""

import ctypes
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.scalars import LIBRARY_FUNCTIONS, SCALAR_OPERATIONS
from clef.hypergraph.schedule.devices import Gpu
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.target import Target, c_name
from clef.hypergraph.types import F32, F64, Vector
from clef.options import Options

FOLDER = Path(__file__).parent / "rules" / "targets"


_RESOLVED = {"version", "vector_library", "vectors", "widest_bits", "cores", "gpu", "tiles"}


class _Vectors(BaseModel):
    model_config = ConfigDict(extra="forbid")

    features: list[str]
    bits: Literal[128, 256, 512]
    fused_multiply_add: bool
    tile_rows: PositiveInt
    tile_vectors: PositiveInt
    maths: dict[int, str]


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1]
    thread_threshold: NonNegativeInt
    chunks: PositiveInt
    huge_page_bytes: NonNegativeInt
    product_depth: PositiveInt
    product_rows: PositiveInt
    vector_library: str
    vectors: list[_Vectors]
    processor: str = Field("native", pattern=r"^[\w.-]+$")
    widest_bits: PositiveInt = 512
    cores: PositiveInt | None = None
    cache_bytes: PositiveInt = 1 << 20
    tosa: Literal["0.80", "1.0"] | None = None
    gpu: Gpu | None = None
    tiles: TileArray | None = None


def resolve(options: Options) -> Target:
    name = options.target
    path = Path(name) if name.endswith(".toml") else FOLDER / f"{name}.toml"
    if not name.endswith(".toml") and not path.is_file():
        known = ", ".join(sorted(each.stem for each in FOLDER.glob("*.toml")))
        raise ClefError(f"unknown target {name!r}: give a .toml file, or one of {known}")
    try:
        return _target(path.read_text(encoding="utf-8-sig"), options.realize)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", str(error))
    raise ClefError(f"bad target: {cause}", Location(str(path)))


def _table(text: str) -> dict[str, Any]:
    """With what it leaves to its base, in a table such as `[gpu]` too."""
    table = tomllib.loads(text)
    if not (name := table.pop("base", None)):
        return table
    base = _table((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    shared = (key for key in base if isinstance(table.get(key), dict) and type(base[key]) is dict)
    return base | table | {key: base[key] | table[key] for key in shared}


@cache
def _target(text: str, realize: str | None) -> Target:
    description = _Description.model_validate(_table(text))
    features = set(Path("/proc/cpuinfo").read_text().split())
    allowed = (each for each in description.vectors if each.bits <= description.widest_bits)
    vectors = next((each for each in allowed if features.issuperset(each.features)), None)
    if vectors is None:
        raise ValueError("this processor has the features of none of its `vectors`")
    return Target(
        cores=description.cores or os.cpu_count() or 1,
        gpu=description.gpu,
        tiles=description.tiles,
        vector_bits=0 if realize == "scalar" else vectors.bits,
        always_vectorise=realize == "simd",
        vector_functions=_vector_functions(description.vector_library, vectors.maths),
        **description.model_dump(exclude=_RESOLVED),
        **vectors.model_dump(exclude={"features", "bits", "maths"}),
    )


def _vector_functions(library_name: str, prefixes: dict[int, str]) -> dict[tuple[str, Vector], str]:
    try:
        library = ctypes.CDLL(library_name)
    except OSError:
        return {}
    functions = {}
    for name in (*LIBRARY_FUNCTIONS, "powf", "erf"):
        for bits, prefix in prefixes.items():
            for element in (F32, F64):
                type_ = Vector(element, bits // element.bits)
                operands = "v" * SCALAR_OPERATIONS[name].arity
                symbol = f"{prefix}{type_.lanes}{operands}_{c_name(name, element)}"
                if hasattr(library, symbol):
                    functions[name, type_] = symbol
    return functions
