"""Built-in functions that are loops. Unlike the printing code, these are inlined and checked."""

import math

import numpy as np

from .intrinsics import format_scientific, parse_float


def total(values: np.ndarray, start: float) -> float:
    for value in values:
        start = start + value
    return start


def largest(values: np.ndarray) -> float:
    if len(values) == 0:
        raise ValueError("max() iterable argument is empty")
    best: float = values[0]
    for value in values:
        best = max(best, value)
    return best


def smallest(values: np.ndarray) -> float:
    if len(values) == 0:
        raise ValueError("min() iterable argument is empty")
    best: float = values[0]
    for value in values:
        best = min(best, value)
    return best


def gcd(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def isqrt(n: int) -> int:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(n))
    # Above 2**52 the float's root can be one too large, and never too small.
    return root - 1 if root > 0 and root > n // root else root


def round_decimal(x: float, places: int) -> float:
    """`round(x, places)`, which rounds the exact binary value, for 0 to 15 places."""
    size = abs(x)
    if not size < 2.0**52:
        return x
    text = format_scientific(size, 30)
    exponent = (int(text[34]) - ord("0")) * 10 + int(text[35]) - ord("0")
    if text[36] != 0:
        exponent = 100
    precision = places + (-exponent if text[33] == ord("-") else exponent)
    if precision >= 0:
        return math.copysign(parse_float(format_scientific(size, precision), x), x)
    above_half = False
    if precision == -1:
        above_half = bool(text[0] > ord("5"))
        for place in range(2, 32):
            above_half = above_half or bool(text[0] == ord("5") and text[place] != ord("0"))
    return math.copysign(1.0 / 10.0**places if above_half else 0.0, x)
