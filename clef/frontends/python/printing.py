"""`print`."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clef.frontends.python import complex_parts, dense, formats, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.loops import Loops
from clef.frontends.python.prelude import arrays, floats, intrinsics
from clef.frontends.python.values import (
    BOOL,
    FLOAT,
    INT,
    RUNG,
    Formatted,
    Maybe,
    Number,
    OneOf,
    Repeated,
    Text,
    Value,
    View,
    describe,
    scalar_of,
)
from clef.hypergraph.graph import Wire
from clef.hypergraph.operations import SCIENTIFIC_BYTES
from clef.hypergraph.types import CONSOLE, I8, Array

_PADDED_FLOAT = re.compile(r"%[+ ]?0+[1-9][\d.]*[fFeEgG]")


def write(context: Context, template: str, wires: Sequence[Wire] = ()) -> None:
    def effect(console: Wire) -> Wire:
        return context.builder.add("write", [console, *wires], [CONSOLE], {"format": template})[0]

    context.state.contents[context.console] = context.changed(context.console, effect)


class _Printer:
    """Gathers what one C format can print, and writes it when something else comes."""

    def __init__(self, flow: Loops) -> None:
        self.flow = flow
        self.template = ""
        self.wires: list[Wire] = []

    def flush(self) -> None:
        template, wires, self.template, self.wires = self.template, self.wires, "", []
        if template:
            write(self.flow, template, wires)

    def either(
        self, condition: Wire, then: Value, otherwise: Value, *, quoted: bool = False
    ) -> None:
        def arm(value: Value) -> None:
            self.put(value, quoted=quoted)
            self.flush()

        self.flush()
        self.flow.branch(condition, lambda: arm(then), lambda: arm(otherwise), lambda _: True)

    def put(self, value: Value, *, quoted: bool = False) -> None:
        """Print `str(value)`, or `repr(value)` if `quoted`."""
        flow, builder = self.flow, self.flow.builder
        match value:
            case str() | None | np.dtype() | int():
                text = repr(value) if quoted else str(value)
                if re.search("[\0\ud800-\udfff]", text):
                    flow.refuse("a string with a NUL or a lone surrogate cannot be printed")
                self.template += text.replace("%", "%%")
            case Text(parts) if not quoted:
                for part in parts:
                    self.put(part)
            case tuple() | list():
                brackets = "[]" if isinstance(value, list) else "()"
                self.put(brackets[0])
                for at, item in enumerate(value):
                    self.put(", " if at else "")
                    self.put(item, quoted=True)
                self.put(",)" if brackets == "()" and len(value) == 1 else brackets[1])
            case OneOf(selector, (*others, last)):
                rest = OneOf(selector, tuple(others)) if len(others) > 1 else others[0]
                self.either(builder.compare("eq", selector, len(others)), last, rest, quoted=quoted)
            case Maybe():
                self.either(value.present, value.value, None, quoted=quoted)
            case Formatted(number, conversion) if not quoted:
                self.converted(number, conversion)
            case Repeated(text, count):
                self.flush()
                flow.loop(count, lambda _: print_values(flow, text, end=""), (), lambda _: True)
            case Number():
                self.number(value, quoted=quoted)
            case View() if not quoted:
                self.flush()
                shape = dense.from_sequence(flow, [Number(extent, INT) for extent in value.shape])
                flow.call_prelude(arrays.write_array, views.flattened(flow, value), shape)
            case _:
                where = " inside a tuple" if quoted else ""
                flow.refuse(f"printing {describe(value)}{where} is not supported")

    def converted(self, number: Number, conversion: str) -> None:
        builder = self.flow.builder
        wire = numbers.widened(self.flow, number, INT if "ll" in conversion else FLOAT)
        if _PADDED_FLOAT.fullmatch(conversion):
            self._padded(wire, conversion)
            return
        if "ll" not in conversion:
            # C shows the sign of a NaN, and Python does not.
            wire = builder.select(builder.compare("une", wire, wire), math.nan, wire)
        self.template += conversion
        self.wires.append(wire)

    def _padded(self, wire: Wire, conversion: str) -> None:
        """Python puts zeros before an infinity or a NaN too, where C puts spaces."""
        flow, builder = self.flow, self.flow.builder
        which = builder.select(builder.compare("ogt", wire, 0), 1, 2)
        which = builder.select(builder.compare("olt", wire, 0), 0, which)
        special = OneOf(which, tuple(conversion % e for e in (-math.inf, math.inf, math.nan)))
        self.flush()
        flow.branch(
            numbers.is_finite(flow, wire),
            lambda: write(flow, conversion, [wire]),
            lambda: print_values(flow, special, end=""),
            lambda _: True,
        )

    def number(self, number: Number, *, quoted: bool) -> None:
        flow, kind = self.flow, number.dtype.kind
        if number.shown:
            lower = {"c": FLOAT, "f": INT}.get(kind, BOOL)
            shown = number.shown if kind in "fc" else None
            wire = numbers.widened(flow, complex_parts.real(flow, number), lower)
            below = Number(wire, lower, weak=True, shown=shown)
            is_own = flow.builder.compare("eq", number.shown, RUNG[kind])
            self.either(is_own, replace(number, shown=None), below, quoted=quoted)
        elif kind == "c":
            named = quoted and not number.weak
            self.put(f"np.{number.dtype}(" if named else "")
            self.flush()
            parts = complex_parts.real(flow, number), complex_parts.imaginary(flow, number)
            flow.call_prelude(floats.write_complex, *parts, flow.number(not named))
            self.put(")" if named else "")
        elif quoted and not number.weak:
            self.put(formats.numpys_repr(number))
        elif kind == "b":
            self.either(number.wire, "True", "False")
        elif kind == "f":
            self.flush()
            flow.call_prelude(floats.write_float, replace(number, weak=False))
        else:
            self.converted(number, "%llu" if kind == "u" else "%lld")


def print_values(
    flow: Loops, *values: Value, sep: Value = None, end: Value = None, flush: Value = None
) -> None:
    printer = _Printer(flow)
    for at, value in enumerate(values):
        if at:
            printer.put(" " if sep is None else sep)
        printer.put(value)
    printer.put("\n" if end is None else end)
    printer.flush()


def _format_scientific(context: Context, x: Number, precision: Number) -> View:
    (wire,) = context.builder.add("format_scientific", [x.wire, precision.wire], [Array(I8, 1)])
    return context.new_array(wire, np.dtype(np.uint8), [context.builder.constant(SCIENTIFIC_BYTES)])


def _parse_float(context: Context, text: View, like: Number) -> Number:
    dtype = like.dtype if like.dtype == np.float32 else FLOAT
    (wire,) = context.builder.add("parse_float", [context.current(text.base)], [scalar_of(dtype)])
    return Number(ufuncs.cast(context.builder, wire, dtype, FLOAT), FLOAT, weak=True)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    print: print_values,
    str: formats.text_of,
    format: lambda context, value, how="": formats.field(context, value, None, how),
    intrinsics.write_byte: lambda c, code: write(c, "%c", [numbers.as_integer(c, code)]),
    intrinsics.write_integer: lambda flow, value: print_values(flow, value, end=""),
    intrinsics.format_scientific: _format_scientific,
    intrinsics.parse_float: _parse_float,
}
