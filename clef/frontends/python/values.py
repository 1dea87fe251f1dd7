"""What a Python expression is at compile time.

Besides the classes here, a value may be a tuple, a list or a slice of values, or any ordinary
object that is known when compiling: a string, None, a module, a dtype, a function.
"""

import ast
import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from clef.frontends.python.source import SourceFile
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I1, Scalar

type Value = Any

BOOL: np.dtype = np.dtype(bool)
INT: np.dtype = np.dtype(np.int64)
FLOAT: np.dtype = np.dtype(np.float64)
COMPLEX: np.dtype = np.dtype(np.complex128)
# Python's numeric tower, as `Number.shown` counts it.
RUNG = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}

serials = count()


class Unbound:
    """The value of a variable that has none."""


UNBOUND = Unbound()


def is_supported(dtype: np.dtype) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.char in "fdFD")


def scalar_of(dtype: np.dtype) -> Scalar:
    assert dtype.kind != "c", "the IR has only the parts of a complex number"
    if dtype.kind == "b":
        return I1
    return Scalar(f"{'f' if dtype.kind == 'f' else 'i'}{dtype.itemsize * 8}")


def part_dtype(dtype: np.dtype) -> np.dtype:
    """The type of each part of a number. A real one is its own only part."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def part_count(dtype: np.dtype) -> int:
    return 2 if dtype.kind == "c" else 1


class Pair(Wire):
    """What stands for the wire of a complex number. No operation takes it: only its parts."""

    __slots__ = ("imag", "real")

    def __init__(self, real: Wire, imag: Wire) -> None:
        super().__init__(real.type)
        self.real, self.imag = real, imag


def parts_of(wire: Wire) -> tuple[Wire, ...]:
    return (wire.real, wire.imag) if isinstance(wire, Pair) else (wire,)


def from_parts(parts: Iterable[Wire]) -> Wire:
    first, *rest = parts
    return Pair(first, *rest) if rest else first


@dataclass(frozen=True)
class Number:
    wire: Wire
    dtype: np.dtype
    weak: bool = False  # Python's own kind of number, which NumPy promotes weakly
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
    # Every variable that has held a view of it, at any time and on any path.
    holders: "dict[Variable, None]" = field(default_factory=dict)


class Axis(NamedTuple):
    along: int | None  # the axis of the base, or None if moving does not move in the base
    step: Wire
    extent: Wire


@dataclass(frozen=True)
class View:
    """A NumPy array: a base and an affine map into it.

    The map gives a coordinate for each axis of the base; or, after a reshape, just one, which
    counts the base's elements in row-major order.

    A complex array has a real base for each part. The two have one shape, and are made together.
    """

    base: Base
    offsets: tuple[Wire, ...]
    axes: tuple[Axis, ...]
    checked: bool = False  # an offset is in range only if a check at run time passed
    row_major: bool = True  # whether NumPy is known to lay the base out as we do
    imaginary: Base | None = None

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.base.dtype.char.upper()) if self.imaginary else self.base.dtype

    @property
    def bases(self) -> tuple[Base, ...]:
        return (self.base, self.imaginary) if self.imaginary else (self.base,)

    @property
    def parts(self) -> "tuple[View, ...]":
        return tuple(replace(self, base=base, imaginary=None) for base in self.bases)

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
class Grown:
    """A list whose length is not known: its items are the first `count` of `rows`."""

    rows: View
    count: Number
    weak: bool  # the items are Python's own numbers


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
class Repeated:
    text: str
    count: Wire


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
    """One activation of a function, or a module. Its variables' values are in the state."""

    source: SourceFile
    parent: "Frame | None" = None
    local: frozenset[str] = frozenset()
    globals: frozenset[str] = frozenset()
    # For a function that exists in the running Python: where its other names are found.
    namespaces: tuple[Mapping[str, Any], ...] = ()
    borrowed: bool = False  # the code is ours, so its places are those of its caller
    is_open: bool = True  # it has not returned, or a closure may still read it
    serial: int = field(default_factory=serials.__next__)

    @property
    def outermost(self) -> "Frame":
        return self.parent.outermost if self.parent else self

    def resolve(self, name: str) -> "Variable | None":
        """The variable that a name means here. The translator's own names start with `<`."""
        if name in self.local or name[0] == "<":
            return Variable(self, name)
        outer = self.parent and (self.outermost if name in self.globals else self.parent)
        return outer.resolve(name) if outer else None


class Variable(NamedTuple):
    frame: Frame
    name: str


@dataclass(frozen=True, eq=False)
class Closure:
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: Frame  # holds a value for each optional parameter
    optional: tuple[str, ...]


def leaves(value: Value) -> Iterator[Value]:
    """The values that a value is made of."""
    match value:
        case tuple() | list():
            for each in value:
                yield from leaves(each)
        case Maybe(inner) | Method(inner) | Zipped(_, inner) | Grown(inner):
            yield from leaves(inner)
        case _:
            yield value


def listed(value: Value) -> list[Value]:
    """The items of an argument that may be one value, or a tuple or list of them."""
    return [*value] if isinstance(value, tuple | list) else [value]


def bases_in(value: Value) -> list[Base]:
    if isinstance(value, Number):
        return []
    return [base for each in leaves(value) if isinstance(each, View) for base in each.bases]


def is_complex(value: Value) -> bool:
    return isinstance(value, Number | View) and value.dtype.kind == "c"


def assigned_value(result: Value) -> Value:
    """A function's result. A path with none has raised, and what stands in is never seen."""
    if isinstance(result, Maybe) and not result.otherwise_none:
        return result.value
    return None if result is UNBOUND else result


def describe(value: Value) -> str:
    """A value's kind, for messages."""
    match value:
        case Number(weak=True):
            return ("a bool", "an int", "a float", "a complex number")[RUNG[value.dtype.kind]]
        case Number():
            return f"a {value.dtype} scalar"
        case View():
            return f"a {value.rank}-dimensional {value.dtype} array"
        case Text() | OneOf() | Formatted():
            return "a string"
        case Closure() | Method():
            return "a function"
        case Maybe():
            return describe(value.value)
        case Grown():
            return "a list whose length is not known when compiling"
        case None:
            return "None"
        case Zipped(kind):
            return f"the result of {kind}"
        case str():
            return "a string"
        case tuple():
            return f"a tuple of {len(value)}"
        case int():
            return "an int beyond 64 bits"
        case Unusable(reason):
            return f"a value of no one type ({reason})"
    return "a function" if inspect.isroutine(value) else f"a {type(value).__name__.lower()}"
