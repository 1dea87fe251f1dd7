"""The values of numbers and of escapes."""

import re


class BadLiteralError(Exception):
    """Says what is wrong; the lexer knows where."""


ESCAPE = r"""\\(?:[0-9]{3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[ntbrafv0\\"'])"""
OUT_OF_RANGE = "this integer does not fit in 64 bits"

_ESCAPES = re.compile(ESCAPE + r"|\\\r?\n[ \t]*")
_SIMPLE = dict(zip("ntbrafv0\\\"'", "\n\t\b\r\a\f\v\0\\\"'", strict=True))
_NUMBER = re.compile(
    r"(?:(?P<bits>0[xX][0-9a-fA-F][0-9a-fA-F_]*|0[oO][0-7][0-7_]*|0[bB][01][01_]*)"
    r"|(?P<whole>[0-9][0-9_]*)(?P<fraction>(?:\.[0-9_]*)?(?:[eE][+-]?[0-9][0-9_]*)?))(?P<suffix>.*)"
)
_SUFFIXES = {
    "y": "sbyte", "uy": "byte", "s": "int16", "us": "uint16", "l": "int32", "u": "uint32",
    "ul": "uint32", "UL": "uint64", "uL": "uint64", "n": "nativeint", "un": "unativeint",
    "I": "bigint", "f": "float32", "F": "float32", "m": "decimal", "M": "decimal",
}  # fmt: skip


def number(text: str) -> int | float:
    """A decimal may be 2**63, which is in range only after a minus sign."""
    parts = _NUMBER.fullmatch(text)
    assert parts
    suffix = parts["suffix"]
    if suffix in _SUFFIXES:
        raise BadLiteralError(
            f"{_SUFFIXES[suffix]} literals (the suffix '{suffix}') are not supported: "
            "Clef's numbers are int and float, of 64 bits"
        )
    if suffix and (suffix != "L" or parts["fraction"]):
        raise BadLiteralError("this is not a well-formed number")
    digits = text.removesuffix("L").replace("_", "")
    if parts["fraction"]:
        return float(digits)
    if parts["bits"]:
        if (bits := int(digits, 0)) >> 64:
            raise BadLiteralError(OUT_OF_RANGE)
        return wrapped(bits)
    digits = digits.lstrip("0") or "0"
    if len(digits) > len(str(2**63)) or int(digits) > 2**63:
        raise BadLiteralError(OUT_OF_RANGE)
    return int(digits)


def wrapped(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def unescaped(text: str) -> str:
    """As in F#, a backslash that starts no escape stands for itself."""
    if "\\" not in text:
        return text
    try:
        # The round trip joins surrogate pairs into the code points that they spell.
        return _ESCAPES.sub(_meaning, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise BadLiteralError("half of a surrogate pair is not a character") from None


def _meaning(escape: re.Match[str]) -> str:
    body = escape[0][1:]
    if body[0] in "\r\n":
        return ""
    if body in _SIMPLE:
        return _SIMPLE[body]
    code, highest = (int(body), 255) if body.isdigit() else (int(body[1:], 16), 0x10FFFF)
    if code > highest:
        raise BadLiteralError(f"the escape {escape[0]} is not a character")
    return chr(code)
