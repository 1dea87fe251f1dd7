"""Types and constants, which mean the same in both notations."""

import re
from typing import NamedTuple

from clef.frontends.bril.syntax import BOOL, CHAR, FLOAT, INT, BrilType
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.limits import BRIL_POINTERS

_INTEGER = re.compile(r"([-+]?)0*([1-9][0-9]*+|0)")
_INTEGERS = range(-(1 << 63), 1 << 63)
_MOST_DIGITS = 19
# From here on a double no longer tells which integer was written.
_EXACT_FLOATS = 1 << 53


class Numeral(NamedTuple):
    """A number as it was spelled, since only its type says how it is to be rounded."""

    text: str


type Literal = Numeral | bool | str


def unsupported(extension: str, sign: str, location: Location) -> Refusal:
    return Refusal(f"the {extension} extension is not supported ({sign})", location)


def named_type(name: str, location: Location) -> BrilType:
    if name == "any":
        raise unsupported("dynamic types", name, location)
    if BrilType(name) not in (INT, BOOL, FLOAT, CHAR):
        raise Refusal(f"unknown type '{name}'", location)
    return BrilType(name)


def applied_type(name: str, inner: BrilType, location: Location) -> BrilType:
    if name != "ptr":
        raise Refusal(f"unknown type '{name}<{inner}>'", location)
    BRIL_POINTERS.require(inner.depth + 1, location)
    return BrilType(inner.base, inner.depth + 1)


def constant(
    literal: Literal, declared: BrilType | None, location: Location
) -> tuple[BrilType, int | float]:
    match literal:
        case bool():
            if declared in (None, BOOL):
                return BOOL, int(literal)
            shown = str(literal).lower()
        case str():
            if declared in (None, CHAR) and len(literal) == 1 and not _is_surrogate(literal):
                return CHAR, ord(literal)
            shown, declared = repr(literal), declared or CHAR
        case Numeral(shown):
            declared = declared or (INT if _INTEGER.fullmatch(shown) else FLOAT)
            if declared == FLOAT:
                return FLOAT, float(shown)
            if declared == INT and (value := _integer(shown)) is not None:
                return INT, value
    width = ", which is a 64-bit integer" if declared == INT else ""
    raise Refusal(f"the constant {shown} does not fit the type {declared}{width}", location)


def _is_surrogate(character: str) -> bool:
    return 0xD800 <= ord(character) <= 0xDFFF


def _integer(text: str) -> int | None:
    if parts := _INTEGER.fullmatch(text):
        sign, digits = parts.groups()
        fits = len(digits) <= _MOST_DIGITS and int(sign + digits) in _INTEGERS
        return int(sign + digits) if fits else None
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < _EXACT_FLOATS else None
