"""Target descriptions, and what they come to on this machine."""

import ctypes
import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.inputs import JSON_STRING, Text, read_text, require_no_pipe, require_shallow
from clef.hypergraph.limits import DATA_NESTING, DESCRIPTION_BYTES, TARGET_BASES
from clef.hypergraph.scalars import LIBRARY_FUNCTIONS, SCALAR_OPERATIONS
from clef.hypergraph.schedule.devices import Gpu
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.target import Target, c_name
from clef.hypergraph.types import F32, F64, Vector
from clef.options import Options

FOLDER = Path(__file__).parent / "rules" / "targets"
# Figures become constants of 64 bits, and are multiplied. A product's tile is unrolled.
LARGEST_FIGURE, LARGEST_TILE = 1 << 40, 32

type _Amount = Annotated[int, Field(ge=0, le=LARGEST_FIGURE)]
type _Count = Annotated[int, Field(gt=0, le=LARGEST_FIGURE)]

_STRING = rf"{JSON_STRING}|'[^'\n]*+'?"
_BRACKETS = re.compile(rf"{_STRING}|#.*|(?P<opening>[\[{{])|(?P<closing>[\]}}])")
# tomllib's time and memory are quadratic in the parts of a dotted key.
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?>[\w-]+|{_STRING})[ \t]*+){{{DATA_NESTING.most}}}")
_RESOLVED = {"version", "vector_library", "vectors", "widest_bits", "cores", "gpu", "tiles"}


class _Vectors(BaseModel):
    model_config = ConfigDict(extra="forbid")

    features: list[str]
    bits: Literal[128, 256, 512]
    fused_multiply_add: bool
    tile_rows: int = Field(gt=0, le=LARGEST_TILE)
    tile_vectors: int = Field(gt=0, le=LARGEST_TILE)
    maths: dict[_Count, str]


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1]
    thread_threshold: _Amount
    chunks: _Count
    huge_page_bytes: _Amount
    product_depth: _Count
    product_rows: _Count
    vector_library: str
    vectors: list[_Vectors]
    processor: str = Field("native", pattern=r"^[\w.-]+$")
    widest_bits: _Count = 512
    cores: _Count | None = None
    cache_bytes: _Count = 1 << 20
    tosa: Literal["0.80", "1.0"] | None = None
    gpu: Gpu | None = None
    tiles: TileArray | None = None


def resolve(options: Options) -> Target:
    name = options.target
    path = Path(name) if name.endswith(".toml") else FOLDER / f"{name}.toml"
    if not name.endswith(".toml") and not path.is_file():
        raise ClefError(f"unknown target {name!r}: give a .toml file, or one of {_bundled_names()}")
    require_no_pipe(path)
    return _target(read_text(path, DESCRIPTION_BYTES), str(path), options.realize)


def described(text: str, file: str) -> Description:
    try:
        return Description.model_validate(_table(Text(file, text), 0))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        cause = str(error)
    raise ClefError(f"bad target: {cause}", Location(file))


def _table(text: Text, bases: int) -> dict[str, Any]:
    """With what it leaves to its base, in a table such as `[gpu]` too."""
    require_shallow(text, _BRACKETS)
    if key := _DEEP_KEY.search(text.content):
        raise DATA_NESTING.refusal(text.locate(key.start()))
    table = tomllib.loads(text.content)
    if not (name := table.pop("base", None)):
        return table
    TARGET_BASES.require(bases + 1, Location(text.file))
    if not os.path.isfile(path := FOLDER / f"{name}.toml"):
        raise ValueError(f"base: {name!r} is not one of {_bundled_names()}")
    base = _table(Text(str(path), read_text(path, DESCRIPTION_BYTES)), bases + 1)
    shared = (key for key in base if isinstance(table.get(key), dict) and type(base[key]) is dict)
    return base | table | {key: base[key] | table[key] for key in shared}


def _bundled_names() -> str:
    return ", ".join(sorted(each.stem for each in FOLDER.glob("*.toml")))


@cache
def _target(text: str, file: str, realize: str | None) -> Target:
    description = described(text, file)
    features = set(Path("/proc/cpuinfo").read_text().split())
    allowed = (each for each in description.vectors if each.bits <= description.widest_bits)
    vectors = next((each for each in allowed if features.issuperset(each.features)), None)
    if vectors is None:
        cause = "bad target: this processor has the features of none of its `vectors`"
        raise ClefError(cause, Location(file))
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
    except (OSError, ValueError):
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
