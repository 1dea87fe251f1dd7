"""CPython models of the four operations that the compiler gives the prelude."""

import math
import sys
from fractions import Fraction

import numpy as np

TEXT_BYTES = 48


def write_byte(code: int) -> None:
    sys.stdout.write(chr(code))


def write_integer(value: int | np.integer) -> None:
    sys.stdout.write(str(int(value)))


def format_scientific(x: float, precision: int) -> np.ndarray:
    """C's `snprintf("%.*e")`, NUL-terminated, for a precision of at most 30."""
    text = f"{x:.{precision}e}".encode().ljust(TEXT_BYTES, b"\0")
    return np.frombuffer(text, np.uint8).copy()


def parse_float(text: np.ndarray, like: float | np.floating) -> float:
    """C's `strtod` of a NUL-terminated number, or `strtof` when `like` is a float32."""
    number = text.tobytes().partition(b"\0")[0].decode()
    double = float(number)
    if not isinstance(like, np.float32):
        return double
    if double != 0 and math.isfinite(double) and not np.float64(double).view(np.int64) & 1:
        # Rounding twice can differ from rounding once, unless the first rounding is to odd.
        error = Fraction(number) - Fraction(double)
        if error:
            double = math.nextafter(double, math.inf if error > 0 else -math.inf)
    with np.errstate(over="ignore"):
        return float(np.float32(double))
