"""The values of a Bril program that is evaluated directly, and what is done to them.

An int, bool, float or char is Python's own int, bool, float or str. A pointer is a pair of an
allocation and an offset.
"""

import math
import struct
from decimal import ROUND_HALF_UP, Context, Decimal

from clef.frontends.bril.syntax import BrilType
from clef.hypergraph.errors import Location

# The reference interpreter prints an exponent if |log10 |x|| >= 10. Its logarithm rounds, so the
# last doubles for which that holds lie a little inside the powers of ten.
SMALLEST_LARGE = 9999999999.99998
LARGEST_SMALL = 1.000000000000002e-10
POINTER_TEXT = "[object Object]"

_DIGITS = 17
_SIGNIFICANT = Context(prec=_DIGITS + 1, rounding=ROUND_HALF_UP)
_WIDE = Context(prec=2 * _DIGITS, rounding=ROUND_HALF_UP)
_LAST_PLACE = Decimal(f"1e-{_DIGITS}")
_KINDS: dict[str, type] = {"int": int, "bool": bool, "float": float, "char": str}
KIND_NAMES = {int: "an int", bool: "a bool", float: "a float", str: "a char", tuple: "a pointer"}

type Pointer = tuple[Allocation, int]
type Value = int | float | str | Pointer


class RunError(Exception):
    """An error of the Bril program."""


class Allocation(dict[int, Value]):
    """Holds only the cells that were written, so its size costs nothing. Freed, its size is 0."""

    __slots__ = ("kind", "size")

    def __init__(self, size: int, kind: type) -> None:
        self.size, self.kind = size, kind

    def __missing__(self, offset: int) -> Value:
        self._check(offset, "load")
        raise RunError(f"load of uninitialised memory, at offset {offset}")

    def refuse_store(self, offset: int, value: Value) -> None:
        self._check(offset, "store")
        raise RunError(f"store of {KIND_NAMES[type(value)]} in place of {KIND_NAMES[self.kind]}")

    def _check(self, offset: int, access: str) -> None:
        if not self.size:
            raise RunError(f"{access} after free")
        if not 0 <= offset < self.size:
            raise RunError(f"{access} out of bounds: offset {offset} in {self.size} cells")


class Heap:
    def __init__(self) -> None:
        # For each allocation that is not yet freed, by its identity: the place of its `alloc`.
        self.live: dict[int, tuple[Location, Allocation]] = {}

    def allocate(self, size: int, kind: type, place: Location) -> Pointer:
        if size <= 0:
            raise RunError(f"alloc of {size} cells; the size must be positive")
        allocation = Allocation(size, kind)
        self.live[id(allocation)] = place, allocation
        return allocation, 0

    def free(self, allocation: Allocation, offset: int) -> None:
        if not allocation.size:
            raise RunError("double free")
        if offset:
            raise RunError(f"free at offset {offset}, not at the start of its allocation")
        del self.live[id(allocation)]
        allocation.clear()
        allocation.size = 0


def kind_of(type_: BrilType) -> type:
    return tuple if type_.depth else _KINDS[type_.base]


def from_number(type_: BrilType, number: int | float) -> Value:
    value: Value = chr(int(number)) if type_.base == "char" else kind_of(type_)(number)
    return value


def wrap(value: int) -> int:
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def divide(dividend: int, divisor: int) -> int:
    if not divisor:
        raise RunError("division by zero")
    size = abs(dividend) // abs(divisor)
    return wrap(size if (dividend < 0) == (divisor < 0) else -size)


def over_zero(dividend: float, zero: float) -> float:
    return dividend * math.copysign(math.inf, zero)


def character(code: int) -> str:
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise RunError(f"int2char of {code}, which is no Unicode character")
    return chr(code)


def code_units(char: str) -> bytes:
    """JavaScript orders strings by these, which puts U+10000 and above before U+E000."""
    return char.encode("utf-16-be", "surrogatepass")


def bits_of(value: float) -> int:
    return int.from_bytes(struct.pack(">d", value), signed=True)


def float_of(bits: int) -> float:
    value: float = struct.unpack(">d", bits.to_bytes(8, signed=True))[0]
    return value


def float_text(value: float) -> str:
    """As JavaScript's toFixed and toExponential, which round a tie away from zero."""
    exact = Decimal(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(exact)
    if value == 0 or LARGEST_SMALL < abs(value) < SMALLEST_LARGE:
        return f"{_WIDE.quantize(exact, _LAST_PLACE):f}"
    return f"{_SIGNIFICANT.plus(exact):.{_DIGITS}e}"


def text_of(value: Value) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case float():
            return float_text(value)
        case tuple():
            return POINTER_TEXT
    return str(value)
