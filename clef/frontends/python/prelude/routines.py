"""Built-in functions that are loops. Unlike the printing code, these are inlined and checked."""

import cmath
import math

import numpy as np

from .intrinsics import format_scientific, parse_float


def total(values: np.ndarray, start: float) -> float:
    for value in values:
        start = start + value
    return start


def product(values: np.ndarray, /, *, start: float = 1) -> float:
    for value in values:
        start = start * value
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


def any_of(values: np.ndarray) -> bool:
    for value in values:
        if value:
            return True
    return False


def all_of(values: np.ndarray) -> bool:
    for value in values:
        if not value:
            return False
    return True


def lcm(a: int, b: int) -> int:
    return abs(a // gcd(a, b) * b) if a and b else 0


def factorial(n: int) -> int:
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    if n > 20:
        raise OverflowError("the factorial does not fit in a 64-bit integer")
    result = 1
    for factor in range(2, n + 1):
        result *= factor
    return result


def _sum_modulo(a: int, b: int, modulus: int) -> int:
    return a - (modulus - b) if a >= modulus - b else a + b


def _product_modulo(a: int, b: int, modulus: int) -> int:
    if modulus < 2**31:
        return a * b % modulus
    result = 0
    while b:
        if b & 1:
            result = _sum_modulo(result, a, modulus)
        a, b = _sum_modulo(a, a, modulus), b >> 1
    return result


def power_modulo(base: int, exponent: int, modulus: int) -> int:
    if exponent < 0 or modulus <= 0:
        raise ValueError("pow() needs an exponent of at least 0 and a positive modulus")
    result, base = 1 % modulus, base % modulus
    while exponent:
        if exponent & 1:
            result = _product_modulo(result, base, modulus)
        base, exponent = _product_modulo(base, base, modulus), exponent >> 1
    return result


def is_close(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return _is_close(float(a), float(b), math.isinf(a) or math.isinf(b), rel_tol, abs_tol)


def is_close_complex(
    a: complex, b: complex, *, rel_tol: float = 1e-9, abs_tol: float = 0.0
) -> bool:
    return _is_close(complex(a), complex(b), cmath.isinf(a) or cmath.isinf(b), rel_tol, abs_tol)


def _is_close(a: complex, b: complex, is_infinite: bool, rel_tol: float, abs_tol: float) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if is_infinite:
        return a == b
    return bool(abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


def addition_error(a: float, b: float) -> float:
    large, small = (a, b) if abs(a) >= abs(b) else (b, a)
    return large - (a + b) + small


def corrected(total: float, error: float) -> float:
    return total + error if error and math.isfinite(error) else total


def compensated_total(total: float, values: tuple[float, ...]) -> float:
    error = 0.0
    for value in values:
        if isinstance(total, float) and isinstance(value, float):
            error += addition_error(total, value)
        total = total + value
    return corrected(total, error)


def combinations(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("comb() takes no negative number")
    result = int(k <= n)
    for at in range(1, min(k, n - k) + 1):
        # Dividing first keeps every step within 64 bits if the result is.
        common = gcd(result, at)
        result = result // common * ((n - at + 1) // (at // common))
    return result


def bit_length(n: int) -> int:
    count = 0
    rest = n
    while rest != 0:
        rest = rest // 2 if rest > 0 else (rest + 1) // 2
        count += 1
    return count
