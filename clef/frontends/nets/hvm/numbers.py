"""HVM2's numbers: a payload of 24 bits above a tag of 5.

The tag is a type, or an operator whose first operand is the payload. With the tag `SYMBOL`, the
payload is a bare operator, or a type to cast to.
"""

import math
import re
import struct

from clef.hypergraph.machine import leading_float
from clef.hypergraph.types import F32

TAG_BITS, PAYLOAD_BITS = 5, 24
TAG, PAYLOAD = (1 << TAG_BITS) - 1, (1 << PAYLOAD_BITS) - 1
SIGN = 1 << PAYLOAD_BITS - 1

SYMBOL, U24, I24, F24, FIRST_OPERATOR = range(5)
TYPES = {"u24": U24, "i24": I24, "f24": F24}
# A colon exchanges the operands.
_OPERATORS = "+ - :- * / :/ % :% = ! < > & | ^ << :<< >> :>>"
TAGS = TYPES | {name: tag for tag, name in enumerate(_OPERATORS.split(), FIRST_OPERATOR)}
NAMES = {tag: name for name, tag in TAGS.items()}

# An f24 is an f32 without the low 8 bits of its fraction.
FRACTION_BITS = 15
INFINITY, NOT_A_NUMBER = 0x7F8000, 0x7FC001

_INTEGER = re.compile(r"([+-]?)(?:0x([0-9a-fA-F]+)|0b([01]+)|0*([0-9]{1,20}))")
_FLOAT = re.compile(r"[+-]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|inf|infinity|NaN)")


def encoded(tag: int, payload: int) -> int:
    return (payload & PAYLOAD) << TAG_BITS | tag


def literal(text: str) -> int | None:
    """None if it is no number. An integer of up to 64 bits wraps."""
    if _FLOAT.fullmatch(text):
        return encoded(F24, _rounded(leading_float(text.encode(), F32)))
    if not (match := _INTEGER.fullmatch(text)):
        return None
    sign, hexadecimal, binary, decimal = match.groups()
    size = int(hexadecimal or binary or decimal, 16 if hexadecimal else 2 if binary else 10)
    return None if size >> 64 else encoded(I24 if sign else U24, -size if sign == "-" else size)


def _rounded(single: float) -> int:
    """To the nearest, and a tie to the even one."""
    bits = int.from_bytes(struct.pack(">f", single))
    return bits >> 8 | 1 if math.isnan(single) else bits + 0x7F + (bits >> 8 & 1) >> 8
