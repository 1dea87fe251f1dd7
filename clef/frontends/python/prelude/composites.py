"""NumPy's elementwise functions that are made of simpler ones.

Names and parameters are NumPy's, as far as they go.
"""

from collections.abc import Sequence

import numpy as np

from .arrangements import atleast_1d, is_scalar
from .refusal import refuse

type Array = np.ndarray


def strong(a: Array) -> Array:
    """What `np.asarray` gives, with one of NumPy's scalars for an array of no dimensions."""
    return np.result_type(a).type(a) if is_scalar(a) else np.asarray(a)


def _below(m: Array, k: int) -> Array:
    return np.arange(m.shape[-1]) <= np.arange(m.shape[-2:][0])[:, None] + k


def tril(m: Array, k: int = 0) -> Array:
    return np.where(_below(m, k), m, m.dtype.type(0))


def triu(m: Array, k: int = 0) -> Array:
    return np.where(_below(m, k - 1), m.dtype.type(0), m)


def isclose(a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8) -> Array:
    b = b * 1.0 if isinstance(b, (int, float)) else np.multiply(b, 1.0)
    near = np.abs(np.subtract(a, b)) <= atol + rtol * abs(b)
    return near & np.isfinite(b) | np.equal(a, b)


def allclose(a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol)))


def array_equal(a1: Array, a2: Array) -> bool:
    one, other = np.asarray(a1), np.asarray(a2)
    return one.shape == other.shape and bool(np.all(one == other))


def select(condlist: Sequence[Array], choicelist: Sequence[Array], default: float = 0) -> Array:
    if isinstance(condlist, np.ndarray) or len(condlist) != len(choicelist):
        refuse("select takes two lists of one length, which is known when compiling")
    choices = [each if is_scalar(each) else np.asarray(each) for each in (*choicelist, default)]
    dtype = np.result_type(*choices)
    result = dtype.type(choices[-1])
    for condition, choice in zip(condlist[::-1], choices[-2::-1]):  # noqa: B905
        if strong(condition).dtype != bool:
            refuse("the conditions of select must be boolean")
        result = np.where(condition, dtype.type(choice), result)
    return result


def nan_to_num(
    x: Array, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    values = strong(x)
    if values.dtype.kind != "f":
        return values.copy()
    own, largest = values.dtype.type, np.finfo(values.dtype).max
    result = np.where(values == np.inf, largest if posinf is None else own(posinf), values)
    result = np.where(values == -np.inf, -largest if neginf is None else own(neginf), result)
    return np.where(np.isnan(values), own(nan), result)


def logaddexp(x1: Array, x2: Array) -> Array:
    dtype = np.hypot(x1, x2).dtype
    one, other = dtype.type(strong(x1)), dtype.type(strong(x2))
    # Equal infinities have no difference.
    gap = np.where(one == other, 0, np.abs(one - other))
    return np.maximum(one, other) + np.log1p(np.exp(-gap))


def heaviside(x1: Array, x2: Array) -> Array:
    dtype = np.hypot(x1, x2).dtype
    x = dtype.type(strong(x1))
    return np.where(x == 0, dtype.type(strong(x2)), np.maximum(np.sign(x), 0))


def sinc(x: Array) -> Array:
    angle = np.pi * strong(x)
    return np.where(angle == 0, 1, np.sin(angle) / angle)


def polyval(p: Array, x: Array) -> Array:
    coefficients, places = np.asarray(p), strong(x)
    if coefficients.ndim != 1:
        refuse("polyval takes a vector of coefficients")
    result = np.zeros(atleast_1d(places).shape, np.result_type(coefficients, places))
    for coefficient in coefficients:
        result[...] = result * places + coefficient
    return result[0] if is_scalar(x) else result


def logspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, base: float = 10.0
) -> Array:
    if not is_scalar(base):
        refuse("the base of logspace must be a number")
    return np.power(base, np.linspace(start, stop, num, endpoint))


def geomspace(start: float, stop: float, num: int = 50, endpoint: bool = True) -> Array:
    if not (is_scalar(start) and is_scalar(stop)):
        refuse("the ends of geomspace must be numbers")
    if start == 0 or stop == 0:
        raise ValueError("Geometric sequence cannot include zero")
    sign = np.sign(np.float64(start))
    first, last = np.float64(start) / sign, np.float64(stop) / sign
    result = logspace(np.log10(first), np.log10(last), num, endpoint)
    if endpoint:
        result[-1:] = last
    result[:1] = first
    return result * sign


FUNCTIONS = (
    *(tril, triu, isclose, allclose, array_equal, select, nan_to_num),
    *(logaddexp, heaviside, sinc, polyval, logspace, geomspace),
)
