"""Interpolated strings and the formats of `printf`, which become concatenations."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.context import Checked, Context, Statement, block, constant
from clef.frontends.clef.checking.unification import head_of
from clef.frontends.clef.types import BOOL, CHAR, FLOAT, INT, STRING, Type
from clef.hypergraph.errors import Location

# The greatest width or precision.
WIDTH_LIMIT = 1000

PRINTERS = ("printf", "printfn", "eprintf", "eprintfn", "sprintf", "failwithf")

_SPECIFIER = re.compile(r"%([-+0 ]*)([0-9]*)(?:\.([0-9]+))?(.?)", re.DOTALL)
_NET_FORMAT = re.compile(r"([FfNnDdXx])([0-9]{0,3})")
_RADIXES = {"x": 16, "X": 16, "o": 8, "B": 2, "u": 10}
_TYPES = (
    {"s": STRING, "b": BOOL, "c": CHAR}
    | dict.fromkeys("dixXoBu", INT)
    | dict.fromkeys("fFeEg", FLOAT)
)
_RIGHT, _LEFT, _ZEROS = range(3)


class Specifier(NamedTuple):
    flags: str
    width: int
    precision: int
    letter: str


def parse_format(context: Context, text: str, location: Location) -> list[str | Specifier]:
    parts: list[str | Specifier] = []
    end = 0
    for found in _SPECIFIER.finditer(text):
        flags, width, precision, letter = found.groups()
        parts.append(text[end : found.start()])
        end = found.end()
        if found.group() == "%%":
            parts.append("%")
        elif letter not in (*_TYPES, "A", "O") or (precision and letter not in "fFeEgA"):
            message = f"the format {found.group()!r} is not supported; a percent sign is written %%"
            raise context.error(location, message)
        else:
            sizes = (
                _size(context, width or "0", location),
                _size(context, precision or "6", location),
            )
            parts.append(Specifier(flags, *sizes, letter))
    return [*parts, text[end:]]


def _size(context: Context, digits: str, location: Location) -> int:
    if len(digits) > len(str(WIDTH_LIMIT)) or int(digits) > WIDTH_LIMIT:
        message = f"a width or a precision can be at most {WIDTH_LIMIT} (WIDTH_LIMIT)"
        raise context.error(location, message)
    return int(digits)


def hole_type(context: Context, specifier: Specifier) -> Type:
    return _TYPES.get(specifier.letter) or context.solver.fresh()


def _call(context: Context, name: str, *arguments: int | bool | str | Checked) -> Checked:
    """The last argument is the one that is converted."""
    last = arguments[-1]
    assert isinstance(last, Checked)
    given = (a if isinstance(a, Checked) else constant(a, last.location) for a in arguments)
    return context.call(name, last.location, *given)


def _plain(context: Context, value: Checked) -> Checked:
    return value if head_of(value.type) == "string" else _call(context, "string", value)


def converted(context: Context, specifier: Specifier, value: Checked) -> Checked:
    flags, width, precision, letter = specifier
    if letter == "A":
        return _call(context, "Intrinsic.show", value)  # Its width is that of a page.
    if letter in "di":
        text = _call(context, "Intrinsic.digits", value)
    elif letter in _RADIXES:
        text = _call(context, "Formats.radix", _RADIXES[letter], letter == "X", value)
    elif letter in "fF":
        text = _call(context, "Formats.fixedPoint", precision, value)
    elif letter in "eE":
        text = _call(context, "Formats.exponential", precision, letter == "E", value)
    elif letter == "g":
        text = _call(context, "Formats.general", precision, value)
    elif letter == "b":
        text = _call(context, "Intrinsic.show", value)  # `string` would give it a capital.
    else:
        text = _plain(context, value)
    is_number = letter not in "sbcO"
    if is_number and ("+" in flags or " " in flags):
        text = _call(context, "Formats.signed", "+" if "+" in flags else " ", text)
    if width:
        how = _LEFT if "-" in flags else _ZEROS if "0" in flags and is_number else _RIGHT
        text = _call(context, "Formats.padded", width, how, text)
    return text


def concatenated(context: Context, parts: Sequence[str | Checked], location: Location) -> Checked:
    """A balanced tree, so that a long string is not a deep one."""
    merged: list[str | Checked] = []
    for each in parts:
        if isinstance(each, str) and merged and isinstance(merged[-1], str):
            merged[-1] += each
        elif each != "":
            merged.append(each)
    texts = [constant(each, location) if isinstance(each, str) else each for each in merged or [""]]
    while len(texts) > 1:
        pairs = zip(texts[::2], texts[1::2], strict=False)
        odd = texts[-1:] * (len(texts) % 2)
        texts = [context.call("Intrinsic.concatenate", location, *pair) for pair in pairs] + odd
    return texts[0]._replace(location=location)


def interpolation(context: Context, written: syntax.Interpolation) -> Checked:
    parts = [each if isinstance(each, str) else _hole(context, each) for each in written.parts]
    return concatenated(context, parts, written.location)


def _hole(context: Context, hole: syntax.Hole) -> Checked:
    if hole.specifier:
        specifier = parse_format(context, hole.specifier, hole.location)[1]
        if isinstance(specifier, str) or hole.format:
            raise context.error(hole.location, "a hole can have one format, before it or after")
        value = context.infer(hole.value, hole_type(context, specifier))
        text = converted(context, specifier, value)
    elif hole.format:
        text = _net_format(context, hole)
    else:
        text = _plain(context, context.infer(hole.value))
    if alignment := hole.alignment.strip():
        if not re.fullmatch("-?[0-9]+", alignment):
            raise context.error(hole.location, "an alignment has to be a whole number")
        width = _size(context, alignment.lstrip("-"), hole.location)
        text = _call(context, "Formats.padded", width, _LEFT if "-" in alignment else _RIGHT, text)
    return text


def _net_format(context: Context, hole: syntax.Hole) -> Checked:
    location = hole.location
    if (found := _NET_FORMAT.fullmatch(hole.format)) is None:
        message = f"the format {hole.format!r} is not supported, only F, N, D and X, as in F2"
        raise context.error(location, message)
    letter, digits = found.groups()
    if letter in "FfNn":
        places = int(digits or 2)
        value = context.infer(hole.value, context.solver.fresh("number"))
        if head_of(value.type) == "int":
            whole = _call(context, "Intrinsic.digits", value)
            text = concatenated(
                context, [whole, ".".ljust(places + 1, "0") * (places > 0)], location
            )
        else:
            real = value if head_of(value.type) == "float" else _call(context, "float", value)
            text = _call(context, "Formats.fixedPoint", places, real)
        return _call(context, "Formats.grouped", text) if letter in "Nn" else text
    value, width = context.infer(hole.value, INT), int(digits or 0)
    if letter in "Xx" or not width:
        return converted(
            context, Specifier("0", width, 0, "d" if letter in "Dd" else letter), value
        )
    # Here the sign does not count towards the width.
    statements: list[Statement] = []
    value = context.share(value, statements)
    is_negative = context.call("Intrinsic.slt", location, value, constant(0, location))
    widths = core.If(is_negative.expression, core.Literal(width + 1, INT), core.Literal(width, INT))
    whole = _call(context, "Intrinsic.digits", value)
    text = _call(context, "Formats.padded", Checked(widths, INT, location), _ZEROS, whole)
    return text._replace(expression=block(statements, text.expression))
