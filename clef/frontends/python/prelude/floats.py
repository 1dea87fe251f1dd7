"""`str` of a float.

A decimal is `(digits, count, exponent)`: `count` digits with no trailing zero, as one integer,
the first of which has the weight `10 ** exponent`.
"""

import math

import numpy as np

from .intrinsics import format_scientific, parse_float, write_byte

MOST_DIGITS = 17  # enough to tell any two doubles apart


def to_decimal(x: float | np.floating, least: int, most: int) -> tuple[int, int, int]:
    """The fewest digits, from `least` to `most`, that read back as the finite `abs(x)`."""
    size = abs(float(x))
    count = least - 1
    digits = 0
    found = False
    while not found and count < most:
        count += 1
        text = format_scientific(size, count - 1)
        back = parse_float(text, x)
        found = back == size
        last = count if count > 1 else 0
        if back < size and text[last] != ord("9"):
            # The gap above a power of two is twice the gap below, so the next decimal up may
            # read back although the nearest does not.
            text[last] += 1
            found = parse_float(text, x) == size
            digits = int(found)

    text = format_scientific(size, count - 1)
    number = 0
    exponent = 0
    sign = 0  # of the exponent, once it has been reached
    place = 0
    while text[place] != 0:
        code = int(text[place])
        place += 1
        if code == ord("e"):
            sign = -1 if text[place] == ord("-") else 1
        elif code >= ord("0") and sign == 0:
            number = number * 10 + code - ord("0")
        elif code >= ord("0"):
            exponent = exponent * 10 + code - ord("0")
    digits += number
    while count > 1 and digits % 10 == 0:
        digits //= 10
        count -= 1
    return digits, count, sign * exponent


def write_digits(digits: int, count: int, start: int, stop: int) -> None:
    """Write places `start` to `stop` of a `count`-digit number that has zeros on both sides."""
    for place in range(start, stop):
        rest = digits if place < count else 0
        for _ in range(place + 1, count):
            rest //= 10
        write_byte(ord("0") + rest % 10)


def write_positional(digits: int, count: int, exponent: int, decimals: int) -> None:
    write_digits(digits, count, min(exponent, 0), exponent + 1)
    write_byte(ord("."))
    write_digits(digits, count, exponent + 1, exponent + 1 + decimals)


def write_exponent(exponent: int, width: int) -> None:
    write_byte(ord("e"))
    write_byte(ord("-") if exponent < 0 else ord("+"))
    write_digits(abs(exponent), width, 0, width)


def exponent_width(exponent: int) -> int:
    return 3 if abs(exponent) >= 100 else 2


def sign_width(x: float) -> int:
    """1 if `x` is written with a minus sign, as -0.0 is and no NaN is."""
    return int(math.copysign(1.0, x) < 0.0 and not math.isnan(x))


def write_complex(x: float | np.floating, y: float | np.floating, bracketed: bool) -> None:
    """Write `str(complex(x, y))`."""
    both = x != 0 or sign_width(float(x)) == 1
    if both:
        if bracketed:
            write_byte(ord("("))
        write_float(x, 0)
        if sign_width(float(y)) == 0:
            write_byte(ord("+"))
    write_float(y, 0)
    write_byte(ord("j"))
    if both and bracketed:
        write_byte(ord(")"))


def write_float(x: float | np.floating, least_decimals: int = 1) -> None:
    """Write `str(x)`."""
    size = abs(float(x))
    if sign_width(float(x)) == 1:
        write_byte(ord("-"))
    if math.isnan(size):
        print("nan", end="")
    elif math.isinf(size):
        print("inf", end="")
    else:
        digits, count, exponent = to_decimal(x, 1, MOST_DIGITS)
        limit = 1e6 if isinstance(x, np.float32) else 1e16
        if size == 0.0 or (size >= 1e-4 and size < limit):
            decimals = max(count - 1 - exponent, least_decimals)
            if decimals > 0:
                write_positional(digits, count, exponent, decimals)
            else:
                write_digits(digits, count, 0, exponent + 1)
        else:
            if count == 1:
                write_byte(ord("0") + digits)
            else:
                write_positional(digits, count, 0, count - 1)
            write_exponent(exponent, exponent_width(exponent))
