"""The elements of a printed array, which all take the same number of columns.

A style is `(width, decimals, exponent_digits)`. The last two matter only for floats, and
`exponent_digits` is 0 unless they are in scientific form.
"""

import math

import numpy as np

from .floats import (
    MOST_DIGITS,
    exponent_width,
    sign_width,
    to_decimal,
    write_exponent,
    write_float,
    write_positional,
)
from .intrinsics import write_byte, write_integer

PRECISION = 8


def write_repeated(code: int, times: int) -> None:
    for _ in range(times):
        write_byte(code)


def integer_width(value: np.integer) -> int:
    width = 2 if value < 0 else 1
    # The most negative integer has no absolute value, so round towards zero on each side.
    while value > 9:
        value = value // 10
        width += 1
    while value < -9:
        value = (value + 9) // 10
        width += 1
    return width


def needs_exponents(values: np.ndarray) -> bool:
    # These have the array's own type, in which NumPy makes the comparisons below.
    smallest = np.zeros(1, values.dtype)[0]
    largest = smallest
    for k in range(len(values)):
        size = abs(values[k])
        if size > 0 and not math.isinf(size):
            largest = max(largest, size)
            if smallest == 0 or size < smallest:
                smallest = size
    limit = 1e6 if values.dtype == np.float32 else 1e8
    if largest == 0:
        return False
    if largest >= limit or smallest < 1e-4:
        return True
    return bool(largest / smallest > 1000.0)


def limited_decimal(x: np.floating, scientific: bool) -> tuple[int, int, int]:
    """The shortest decimal, rounded if it has more than PRECISION digits after the point."""
    digits, count, exponent = to_decimal(x, 1, MOST_DIGITS)
    most = PRECISION + 1 + (0 if scientific else exponent)
    if count > most:
        digits, count, exponent = to_decimal(x, most, most)
    return digits, count, exponent


def float_style(values: np.ndarray, signed: bool = False) -> tuple[int, int, int]:
    """If `signed`, even a positive element has a sign, as an imaginary part does."""
    scientific = needs_exponents(values)
    width = 0
    before = 0
    decimals = 0
    exponent_digits = 0
    for k in range(len(values)):
        x = float(values[k])
        sign = 1 if signed else sign_width(x)
        if math.isnan(x) or math.isinf(x):
            width = max(width, sign + 3)
        else:
            _, count, exponent = limited_decimal(values[k], scientific)
            if scientific:
                exponent_digits = max(exponent_digits, exponent_width(exponent))
                exponent = 0
            before = max(before, sign + max(exponent, 0) + 1)
            decimals = max(decimals, count - 1 - exponent)
    after = decimals + (exponent_digits + 2 if scientific else 0)
    return max(width, before + 1 + after), decimals, exponent_digits


def write_float_element(
    x: np.floating, width: int, decimals: int, exponent_digits: int, signed: bool = False
) -> int:
    negative = sign_width(float(x))
    sign = 1 if signed else negative
    if math.isnan(x) or math.isinf(x):
        write_repeated(ord(" "), width - sign - 3)
        write_repeated(ord("+"), sign - negative)
        write_float(x)
        return 0
    shown = decimals
    after = decimals
    if exponent_digits > 0:
        # A short number is lengthened with its true digits, not with zeros.
        digits, count, exponent = to_decimal(x, decimals + 1, decimals + 1)
        point = 0
        after += exponent_digits + 2
    else:
        digits, count, exponent = limited_decimal(x, False)
        point = exponent
        shown = max(count - 1 - exponent, 0)
    write_repeated(ord(" "), width - after - 2 - max(point, 0) - sign)
    write_repeated(ord("-") if negative else ord("+"), sign)
    write_positional(digits, count, point, shown)
    if exponent_digits > 0:
        write_exponent(exponent, exponent_digits)
    return decimals - shown


def write_complex_element(
    z: np.complexfloating, real: tuple[int, int, int], imaginary: tuple[int, int, int]
) -> int:
    write_repeated(ord(" "), write_float_element(z.real, *real))
    trailing = write_float_element(z.imag, *imaginary, True)
    write_byte(ord("j"))
    return trailing


def element_style(values: np.ndarray) -> tuple[int, int, int]:
    width, decimals, exponent_digits = 0, 0, 0
    if values.dtype.kind == "f":
        width, decimals, exponent_digits = float_style(values)
    elif values.dtype.kind == "b":
        width = 5
    else:
        for k in range(len(values)):
            width = max(width, integer_width(values[k]))
    return width, decimals, exponent_digits


def write_element(
    values: np.ndarray, k: int, width: int, decimals: int, exponent_digits: int
) -> int:
    """Write `values[k]` but for its trailing spaces, which a line break drops; count those."""
    trailing = 0
    if values.dtype.kind == "f":
        trailing = write_float_element(values[k], width, decimals, exponent_digits)
    elif values.dtype.kind == "b":
        if values[k]:
            print(" True", end="")
        else:
            print("False", end="")
    else:
        write_repeated(ord(" "), width - integer_width(values[k]))
        write_integer(values[k])
    return trailing
