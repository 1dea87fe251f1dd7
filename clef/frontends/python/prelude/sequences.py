"""NumPy's functions of neighbouring elements: scans, differences, searches and convolution."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrangements import atleast_1d, is_scalar
from .composites import _precedes
from .refusal import refuse

type Array = np.ndarray


def running(a: Array, axis: int, combine: np.ufunc, dtype: np.dtype) -> Array:
    result = a.astype(dtype)
    if normalize_axis_index(axis, a.ndim) < a.ndim - 1 or a.ndim == 1:
        _scan(np.swapaxes(result, 0, axis), combine)
    else:
        count = 1
        for extent in a.shape[:-1]:
            count *= extent
        for row in result.reshape(count, a.shape[-1]):
            _scan(row, combine)
    return result


def _scan(rows: Array, combine: np.ufunc) -> None:
    for at in range(1, len(rows)):
        rows[at] = combine(rows[at - 1], rows[at])


def _difference(a: Array, axis: int) -> Array:
    rows = np.swapaxes(a, 0, axis)
    later, earlier = np.swapaxes(rows[1:], 0, axis), np.swapaxes(rows[:-1], 0, axis)
    return later != earlier if a.dtype == bool else later - earlier


def diff(a: Array, n: int = 1, axis: int = -1) -> Array:
    if n < 0:
        raise ValueError("order must be non-negative")
    if n == 0:
        return a
    result = _difference(np.asarray(a), axis)
    if n != 1:
        for _ in range(n - 1):
            result = _difference(result, axis)
    return result


def _slope(f: Array, step: float, axis: int, edge_order: int) -> Array:
    if not is_scalar(step):
        refuse("gradient supports a number as the spacing, and not coordinates")
    if f.shape[axis] < edge_order + 1:
        raise ValueError("Shape of array too small to calculate a numerical gradient")
    result = np.empty_like(f)
    rows, target = np.swapaxes(f, 0, axis), np.swapaxes(result, 0, axis)
    target[1:-1] = (rows[2:] - rows[:-2]) / (2.0 * step)
    if edge_order == 1:
        target[0] = (rows[1] - rows[0]) / step
        target[-1] = (rows[-1] - rows[-2]) / step
    else:
        near, middle, far = 1.5 / step, 2.0 / step, 0.5 / step
        target[0] = -near * rows[0] + middle * rows[1] - far * rows[2]
        target[-1] = far * rows[-3] - middle * rows[-2] + near * rows[-1]
    return result


def gradient(f: Array, *varargs: float, axis: int | None = None, edge_order: int = 1) -> Array:
    values = np.asarray(f)
    if values.dtype == bool or edge_order not in (1, 2):
        refuse("gradient takes numbers, and an edge_order that is the constant 1 or 2")
    if values.dtype.kind in ("i", "u"):
        values = values.astype(np.float64)
    axes = ()
    for at, _ in enumerate(values.shape):
        axes = (*axes, at)
    if axis is not None:
        axes = tuple(axis) if isinstance(axis, (tuple, list)) else (axis,)
        np.flip(values, axes)  # refuses an axis that is repeated
    steps = varargs if len(varargs) > 1 else (varargs or (1.0,)) * len(axes)
    if len(steps) != len(axes):
        refuse("gradient takes one spacing, or one for each axis")
    slopes = ()
    for at, along in enumerate(axes):
        slopes = (*slopes, _slope(values, steps[at], along, edge_order))
    return slopes[0] if len(slopes) == 1 else slopes


def insertion_point(ordered: Array, value: float, right: bool) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        here = ordered[middle]
        if not _precedes(value, here) if right else _precedes(here, value):
            low = middle + 1
        else:
            high = middle
    return low


def searchsorted(a: Array, v: Array, side: str = "left") -> Array:
    ordered, wanted = np.asarray(a), atleast_1d(v)
    dtype = np.result_type(ordered, wanted)
    if ordered.ndim != 1 or dtype.kind == "c":
        refuse("searchsorted searches a vector of real numbers")
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    flat = wanted.flatten().astype(dtype)
    found = np.empty(len(flat), np.int64)
    for at in range(len(flat)):
        found[at] = insertion_point(ordered, flat[at], side == "right")
    return found[0] if is_scalar(v) else found.reshape(wanted.shape)


def _between(x: float, xp: Array, fp: Array) -> float:
    at = max(insertion_point(xp, x, True) - 1, 0)
    if at == len(xp) - 1 or xp[at] == x:
        return x if x != x and len(xp) > 1 else fp[at]
    slope = (fp[at + 1] - fp[at]) / (xp[at + 1] - xp[at])
    value = slope * (x - xp[at]) + fp[at]
    # An infinity at one end gives NaN from that end only.
    if value != value:
        value = slope * (x - xp[at + 1]) + fp[at + 1]
    return fp[at] if value != value and fp[at] == fp[at + 1] else value


def interp(
    x: Array, xp: Array, fp: Array, left: float | None = None, right: float | None = None
) -> Array:
    wanted, places, values = atleast_1d(x), np.asarray(xp), np.asarray(fp)
    if places.ndim != 1 or values.ndim != 1 or np.result_type(wanted, places, values).kind == "c":
        refuse("interp takes its samples as two vectors, and real numbers only")
    places, values = np.asarray(places, np.float64), np.asarray(values, np.float64)
    if len(places) != len(values):
        raise ValueError("fp and xp are not of the same length.")
    if len(places) == 0 and wanted.size > 0:
        raise ValueError("array of sample points is empty")
    result = wanted.flatten().astype(np.float64)
    for at in range(len(result)):
        if result[at] < places[0]:
            result[at] = values[0] if left is None else np.float64(left)
        elif result[at] > places[-1]:
            result[at] = values[-1] if right is None else np.float64(right)
        else:
            result[at] = _between(result[at], places, values)
    return result[0] if is_scalar(x) else result.reshape(wanted.shape)


def _add_shifted(result: Array, start: int, long: Array, short: Array) -> None:
    """Add the part of the full convolution that begins at `start`."""
    for tap in range(len(short)):
        low, high = max(tap - start, 0), min(tap - start + len(long), len(result))
        result[low:high] += short[tap] * long[low + start - tap : high + start - tap]


def convolve(a: Array, v: Array, mode: str = "full") -> Array:
    one, other = atleast_1d(a), atleast_1d(v)
    if one.ndim != 1 or other.ndim != 1:
        refuse("convolve takes two vectors")
    least, most = min(len(one), len(other)), max(len(one), len(other))
    if least == 0:
        raise ValueError("the operands of convolve cannot be empty")
    if mode not in ("full", "same", "valid"):
        raise ValueError("mode must be one of 'valid', 'same', or 'full'")
    dropped = 0 if mode == "full" else least - 1 if mode == "same" else 2 * (least - 1)
    result = np.zeros(most + least - 1 - dropped, np.result_type(one, other))
    if len(one) >= len(other):
        _add_shifted(result, dropped // 2, one, other)
    else:
        _add_shifted(result, dropped // 2, other, one)
    return result


def cross(a: Array, b: Array) -> Array:
    u, v = np.asarray(a), np.asarray(b)
    if u.shape[-1] != 3 or v.shape[-1] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    parts = ()
    for i, j in ((1, 2), (2, 0), (0, 1)):
        part = u[..., i, None] * v[..., j, None] - u[..., j, None] * v[..., i, None]
        parts = (*parts, part)
    return np.concatenate(parts, -1)


FUNCTIONS = (diff, gradient, searchsorted, interp, convolve, cross)
