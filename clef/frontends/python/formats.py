"""The formatting of strings, which exist only to be printed."""

import re
import string
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clef.frontends.python import creation, numbers
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    COMPLEX,
    FLOAT,
    INT,
    Formatted,
    Number,
    OneOf,
    Text,
    Value,
    View,
    describe,
    is_complex,
)

_SPECIFICATION = re.compile(r"([<>]?)([-+ ]?)(0?)(\d*)(\.\d+)?([dfFeEgG%]?)")
_PERCENT = re.compile(r"%(-?)([+ ]?0?\d*(?:\.\d+)?)(.?)", re.DOTALL)


def text_of(context: Context, value: Value) -> Value:
    """What `str` gives. It shows an array as it was when the string was made."""
    if isinstance(value, str | OneOf):
        return value
    is_int = isinstance(value, Number) and value.weak and value.dtype == INT and not value.shown
    if is_int and value.wire in context.builder.constants:
        return str(context.builder.constants[value.wire])
    return Text((creation.array(context, value) if isinstance(value, View) else value,))


def numpys_repr(real: Number) -> Text:
    return Text(("np.", real, "_") if real.dtype.kind == "b" else (f"np.{real.dtype}(", real, ")"))


def field(context: Context, value: Value, conversion: str | None, specification: Value) -> Value:
    """What `{value!conversion:specification}` gives."""
    if not isinstance(specification, str):
        context.refuse("a format must be known when compiling")
    if conversion == "s" or (conversion and isinstance(value, Number) and value.weak):
        value = text_of(context, value)
    elif conversion and isinstance(value, str):
        value = repr(value) if conversion == "r" else ascii(value)
    elif conversion and isinstance(value, Number) and not is_complex(value):
        if value.shown:
            context.refuse("the type of this number depends on the path, so it has no one repr")
        value = numpys_repr(value)
    elif conversion and not isinstance(value, tuple | list | None):
        context.refuse(f"the repr of {describe(value)} is not supported")
    return _formatted(context, value, specification)


def _formatted(context: Context, value: Value, specification: str) -> Value:
    try:
        if isinstance(value, str):
            return format(value, specification)
        if isinstance(value, OneOf):
            options = tuple(format(each, specification) for each in value.options)
            return replace(value, options=options)
    except ValueError as error:
        context.refuse(str(error))
    if not specification:
        if isinstance(value, Number) and value.dtype == np.float32:
            value = replace(value, wire=numbers.widened(context, value, FLOAT), dtype=FLOAT)
        elif isinstance(value, Number) and value.dtype == np.complex64:
            value = replace(value, wire=numbers.widened(context, value, COMPLEX), dtype=COMPLEX)
        return text_of(context, value)
    match = _SPECIFICATION.fullmatch(specification)
    if not (isinstance(value, Number) and match and _is_like_c(value, match.groups(""))):
        context.refuse(f"the format {specification!r} is not supported for {describe(value)}")
    align, sign, zero, width, precision, kind = match.groups("")
    flags = align.replace(">", "").replace("<", "-") + sign.replace("-", "") + zero
    if kind == "%":
        wide = numbers.widened(context, value, FLOAT)
        percentage = Number(context.builder.scalar("mulf", wide, 100), FLOAT)
        room = max(int(width or 0) - 1, 0) or ""
        return Text((Formatted(percentage, f"%{flags}{room}{precision}f"), "%"))
    if kind in ("", "d"):
        kind = "llu" if value.dtype == np.uint64 else "lld"
        value = value if kind == "llu" else Number(numbers.as_integer(context, value), INT)
    return Formatted(value, f"%{flags}{width}{precision}{kind}")


def _is_like_c(number: Number, parts: Sequence[str]) -> bool:
    """Whether C's `printf` has a conversion that prints the same."""
    align, sign, zero, _, precision, kind = parts
    if is_complex(number) or (zero and align) or (kind == "%" and align == "<"):
        return False
    if kind not in ("", "d"):
        return True
    if number.dtype.kind == "f":
        return kind == "d" and not precision and number.shown is not None
    return not precision and not (sign and number.dtype == np.uint64)


def interpolated(context: Context, template: str, operand: Value) -> Text:
    """What `template % operand` gives."""
    values = list(operand) if isinstance(operand, tuple) else [operand]
    parts: list[Value] = []
    end = 0
    for match in _PERCENT.finditer(template):
        left, flags, kind = match.groups()
        parts.append(template[end : match.start()])
        end = match.end()
        if kind == "%":
            parts.append("%")
        elif not values:
            context.refuse("not enough arguments for the format string")
        else:
            parts.append(_converted(context, values.pop(0), bool(left), flags, kind))
    if values:
        context.refuse("not all arguments are used by the format string")
    return Text((*parts, template[end:]))


def _converted(context: Context, value: Value, left: bool, flags: str, kind: str) -> Value:
    align = "<" if left else ""
    if kind in ("s", "r"):
        whole = isinstance(value, Number) and value.dtype.kind in "iu" and not value.shown
        if whole and kind == "s" and flags.isdigit() and flags[0] != "0":
            return _formatted(context, value, align + flags)
        return field(context, value, kind, flags and (align or ">") + flags.lstrip("+ 0"))
    number = numbers.as_number(context, value)
    if kind in ("d", "i") and number.dtype.kind == "f":
        number = numbers.truncated(context, number)
    return _formatted(context, number, align + flags + (kind.replace("i", "d") or "?"))


def filled(context: Context, template: Value, /, *given: Value, **named: Value) -> Text:
    """What `template.format` gives."""
    if not isinstance(template, str):
        context.refuse("a format string must be known when compiling")
    try:
        fields = [*string.Formatter().parse(template)]
    except ValueError as error:
        context.refuse(str(error))
    values = {**{str(at): each for at, each in enumerate(given)}, **named}
    parts: list[Value] = []
    automatic = 0
    for text, name, specification, conversion in fields:
        parts.append(text)
        if name is not None:
            key, automatic = name or str(automatic), automatic + (not name)
            if key not in values:
                context.refuse(f"the field {{{name}}} of the format string has no plain argument")
            parts.append(field(context, values[key], conversion, specification))
    return Text(tuple(parts))
