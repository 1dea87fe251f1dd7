"""Bril's `print` as hypergraph code, which agrees with the reference interpreter to the byte.

That interpreter formats a float as JavaScript does: a tie is rounded away from zero, and an
exponent is not padded. Where C's printf would differ, the digits are computed as integers.
"""

import math
from collections.abc import Callable, Sequence

from clef.frontends.bril.runtime import LARGEST_SMALL, POINTER_TEXT, SMALLEST_LARGE
from clef.frontends.bril.syntax import INT, BrilType
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.types import CONSOLE, F64, I1, I64, Scalar

_PLACES = 17
# A tie has one more decimal place than is printed, and so just as many binary places.
_TIE_PLACES = _PLACES + 1
# The exponents at which a double can have more digits than are printed, the last of them a 5.
_TIE_EXPONENTS = range(9, 16)
# For each length of a character in UTF-8: the first code point that is too large, and the marks
# on the first byte.
_ENCODINGS = ((0x80, 0x00), (0x800, 0xC0), (0x10000, 0xE0), (0x110000, 0xF0))

type _Arm = Callable[[], Wire]


class Printer:
    def __init__(self) -> None:
        # Each takes the console, a value and the byte that follows it, and gives the console.
        self.functions: dict[str, Function] = {}

    def line(
        self, builder: Builder, console: Wire, values: Sequence[tuple[BrilType, Wire | None]]
    ) -> Wire:
        """Emit one `print`, and return the next console. A pointer needs no wire."""
        template = "" if values else "\n"
        integers: list[Wire] = []
        for count, (type_, wire) in enumerate(values, 1):
            separator = "\n" if count == len(values) else " "
            if type_.depth:
                template += POINTER_TEXT + separator
                continue
            assert wire is not None
            if type_ == INT:
                template += "%lld" + separator
                integers.append(wire)
                continue
            console = _write(builder, console, template, integers)
            template, integers = "", []
            inputs = [console, wire, builder.constant(ord(separator))]
            (console,) = builder.add("call", inputs, [CONSOLE], {"callee": self._helper(type_)})
        return _write(builder, console, template, integers)

    def _helper(self, type_: BrilType) -> str:
        name = f"bril.print_{type_}"
        if name not in self.functions:
            scalar, spell = _HELPERS[type_.base]
            helper = _Helper(scalar)
            body = helper.builder.root.close([spell(helper)])
            self.functions[name] = Function(name, body, {"prelude": True})
        return name


def _write(builder: Builder, console: Wire, template: str, values: Sequence[Wire]) -> Wire:
    if not template:
        return console
    return builder.add("write", [console, *values], [CONSOLE], {"format": template})[0]


class _Helper:
    """A function under construction, which makes one `write` on each of its paths."""

    def __init__(self, type_: Scalar) -> None:
        self.builder = Builder()
        self.console = self.builder.parameter(CONSOLE)
        self.value = self.builder.parameter(type_)
        self.separator = self.builder.parameter(I64)

    def writing(self, template: str, *values: Wire) -> _Arm:
        inputs = [*values, self.separator]
        return lambda: _write(self.builder, self.console, template + "%c", inputs)

    def first(self, *cases: tuple[Wire, _Arm], otherwise: _Arm) -> Wire:
        """The arm of the first case whose condition holds."""
        if not cases:
            return otherwise()
        (condition, arm), *rest = cases
        return self.builder.branch(
            condition, lambda: [arm()], lambda: [self.first(*rest, otherwise=otherwise)]
        )[0]


def _boolean(helper: _Helper) -> Wire:
    return helper.first((helper.value, helper.writing("true")), otherwise=helper.writing("false"))


def _character(helper: _Helper) -> Wire:
    scalar, code = helper.builder.scalar, helper.value
    cases: list[tuple[Wire, _Arm]] = []
    following: list[Wire] = []
    for end, marks in _ENCODINGS[:-1]:
        arm = helper.writing("%c" * (len(following) + 1), scalar("ori", code, marks), *following)
        cases.append((helper.builder.compare("slt", helper.value, end), arm))
        following.insert(0, scalar("ori", scalar("andi", code, 0x3F), 0x80))
        code = scalar("shrui", code, 6)
    longest = helper.writing("%c%c%c%c", scalar("ori", code, _ENCODINGS[-1][1]), *following)
    return helper.first(*cases, otherwise=longest)


def _float(helper: _Helper) -> Wire:
    builder, value = helper.builder, helper.value
    compare, size = builder.compare, builder.scalar("absf", value)
    moderate = builder.all_of(
        compare("ogt", size, LARGEST_SMALL), compare("olt", size, SMALLEST_LARGE)
    )
    may_tie = builder.all_of(
        compare("oge", size, SMALLEST_LARGE), compare("olt", size, 10.0**_TIE_EXPONENTS.stop)
    )
    return helper.first(
        (builder.any_of(moderate, compare("oeq", size, 0.0)), lambda: _fixed(helper, size)),
        (may_tie, _scientific(helper, size)),
        (compare("olt", size, math.inf), helper.writing(f"%.{_PLACES}e", value)),
        (compare("ogt", value, 0.0), helper.writing("Infinity")),
        (compare("olt", value, 0.0), helper.writing("-Infinity")),
        otherwise=helper.writing("NaN"),
    )


def _fixed(helper: _Helper, size: Wire) -> Wire:
    builder, scalar = helper.builder, helper.builder.scalar
    scaled = scalar("mulf", size, 2.0**_TIE_PLACES)
    units = scalar("fptosi", scaled, to=I64)
    tie = builder.compare("oeq", scaled, scalar("sitofp", scalar("ori", units, 1), to=F64))
    exact = scalar("muli", scalar("andi", units, (1 << _TIE_PLACES) - 1), 5**_TIE_PLACES)
    places = scalar("divui", scalar("addi", exact, 5), 10)
    # As a float, the whole part keeps its sign even if it is zero.
    whole = scalar("sitofp", scalar("shrui", units, _TIE_PLACES), to=F64)
    signed = scalar("copysign", whole, helper.value)
    rounded = helper.writing(f"%.0f.%0{_PLACES}lld", signed, places)
    return helper.first((tie, rounded), otherwise=helper.writing(f"%.{_PLACES}f", helper.value))


def _scientific(helper: _Helper, size: Wire) -> _Arm:
    builder, scalar = helper.builder, helper.builder.scalar
    exponent, scale = map(
        builder.constant, (_TIE_EXPONENTS[0], 10 ** (_PLACES - _TIE_EXPONENTS[0]))
    )
    for each in _TIE_EXPONENTS[1:]:
        reached = builder.compare("oge", size, 10.0**each)
        exponent = builder.select(reached, each, exponent)
        scale = builder.select(reached, 10 ** (_PLACES - each), scale)
    whole = scalar("fptosi", size, to=I64)
    # The fraction has at most 19 bits, and so has the odd part of the scale: nothing rounds here.
    fraction = scalar("subf", size, scalar("sitofp", whole, to=F64))
    last = scalar("addf", scalar("mulf", fraction, scalar("sitofp", scale, to=F64)), 0.5)
    digits = scalar("addi", scalar("muli", whole, scale), scalar("fptosi", last, to=I64))
    leading, rest = (scalar(name, digits, 10**_PLACES) for name in ("divui", "remui"))
    negative = builder.compare("olt", helper.value, 0.0)
    signed = builder.select(negative, builder.minus(0, leading), leading)
    return helper.writing(f"%lld.%0{_PLACES}llde+%lld", signed, rest, exponent)


_HELPERS: dict[str, tuple[Scalar, Callable[[_Helper], Wire]]] = {
    "bool": (I1, _boolean),
    "char": (I64, _character),
    "float": (F64, _float),
}
