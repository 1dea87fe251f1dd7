"""What a Python expression is at compile time.

Besides the classes here, a value may be a tuple, a list or a slice of values, or any ordinary
object that is known when compiling: a string, None, a module, a dtype, a function.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from clef.frontends.python.source import SourceFile
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I1, Scalar

type Value = Any

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
# Python's numeric tower, as `Number.shown` counts it.
RUNG = {"b": 0, "i": 1, "u": 1, "f": 2}

serials = count()


def is_supported(dtype: np.dtype) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype in (np.float32, np.float64))


def scalar_of(dtype: np.dtype) -> Scalar:
    if dtype.kind == "b":
        return I1
    return Scalar(f"{'f' if dtype.kind == 'f' else 'i'}{dtype.itemsize * 8}")


@dataclass(frozen=True)
class Number:
    wire: Wire
    dtype: np.dtype
    weak: bool = False  # Python's own bool, int or float, which NumPy promotes weakly
    # Where paths with different kinds of number meet, the rung that Python would print.
    shown: Wire | None = None


@dataclass(eq=False)
class Resource:
    """Something that has one current value, which writes replace."""

    initial: Wire
    loop_depth: int
    serial: int = field(default_factory=serials.__next__, kw_only=True)


@dataclass(eq=False)
class Base(Resource):
    """The storage that views look into."""

    dtype: np.dtype
    shape: tuple[Wire, ...]
    visible: bool = False  # the caller can see it, even after a failure
    read_only: bool = False
    frozen: str = ""  # why a write cannot be compiled, if it cannot


class Axis(NamedTuple):
    along: int | None  # the axis of the base, or None if moving does not move in the base
    step: Wire
    extent: Wire


@dataclass(frozen=True)
class View:
    """A NumPy array: a base and an affine map into it."""

    base: Base
    offsets: tuple[Wire, ...]
    axes: tuple[Axis, ...]
    checked: bool = False  # an offset is in range only if a check at run time passed
    row_major: bool = True  # whether NumPy is known to lay the base out as we do

    @property
    def dtype(self) -> np.dtype:
        return self.base.dtype

    @property
    def shape(self) -> tuple[Wire, ...]:
        return tuple(axis.extent for axis in self.axes)

    @property
    def rank(self) -> int:
        return len(self.axes)


@dataclass(frozen=True)
class Maybe:
    """A value that on some paths is unbound, or is None."""

    value: Value
    present: Wire
    otherwise_none: bool


@dataclass(frozen=True)
class Unusable:
    """A variable that may be assigned to but not read."""

    reason: str


@dataclass(frozen=True)
class Range:
    start: Wire
    stop: Wire
    step: Wire


@dataclass(frozen=True)
class Zipped:
    """`zip`, `enumerate` or `reversed`, as the subject of a `for`."""

    kind: str
    sources: tuple[Value, ...]


@dataclass(frozen=True)
class OneOf:
    """One of some known strings."""

    selector: Wire
    options: tuple[str, ...]


@dataclass(frozen=True)
class Formatted:
    value: Number
    conversion: str  # C's


@dataclass(frozen=True)
class Text:
    """A string that can only be printed: its parts are printed one after another."""

    parts: tuple[Value, ...]


@dataclass(frozen=True)
class Method:
    receiver: Value
    name: str


@dataclass(eq=False)
class Frame:
    """The variables of one activation of a function, or of a module."""

    source: SourceFile
    names: dict[str, Value]
    parent: "Frame | None" = None
    local: frozenset[str] = frozenset()
    # For a function that exists in the running Python: where its other names are found.
    namespaces: tuple[Mapping[str, Any], ...] = ()
    borrowed: bool = False  # the code is ours, so its places are those of its caller


@dataclass(frozen=True, eq=False)
class Closure:
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Value]


def describe(value: Value) -> str:
    """A value's kind, for messages."""
    match value:
        case Number(weak=True):
            return {"b": "a bool", "i": "an int", "f": "a float"}[value.dtype.kind]
        case Number():
            return f"a {value.dtype} scalar"
        case View():
            return f"a {value.rank}-dimensional {value.dtype} array"
        case Text() | OneOf():
            return "a string"
        case Closure() | Method():
            return "a function"
        case Maybe():
            return describe(value.value)
        case None:
            return "None"
        case tuple():
            return f"a tuple of {len(value)}"
        case int():
            return "an int beyond 64 bits"
    return f"a {type(value).__name__.lower()}"
