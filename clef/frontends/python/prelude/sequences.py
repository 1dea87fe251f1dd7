"""NumPy's functions of neighbouring elements: scans, differences and interpolation."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrangements import as_rows, atleast_1d, is_scalar
from .ordering import insertion_point
from .refusal import refuse

type Array = np.ndarray


def running(a: Array, axis: int, combine: np.ufunc, dtype: np.dtype) -> Array:
    result = a.astype(dtype)
    if normalize_axis_index(axis, a.ndim) < a.ndim - 1 or a.ndim == 1:
        _scan(np.swapaxes(result, 0, axis), combine)
    else:
        for row in as_rows(result):
            _scan(row, combine)
    return result


def _scan(rows: Array, combine: np.ufunc) -> None:
    for at in range(1, len(rows)):
        rows[at] = combine(rows[at - 1], rows[at])


def _difference(a: Array, axis: int) -> Array:
    rows = np.swapaxes(a, 0, axis)
    later, earlier = np.swapaxes(rows[1:], 0, axis), np.swapaxes(rows[:-1], 0, axis)
    return later != earlier if a.dtype == bool else later - earlier


def _border(value: Array | None, a: Array, axis: int) -> tuple[Array, ...]:
    if value is None:
        return ()
    if not is_scalar(value):
        return (value,)
    along = normalize_axis_index(axis, a.ndim)
    return (np.full((*a.shape[:along], 1, *a.shape[along + 1 :]), value),)


def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    if n < 0:
        raise ValueError("order must be non-negative")
    if n == 0:
        return a
    source = np.asarray(a)
    parts = (*_border(prepend, source, axis), source, *_border(append, source, axis))
    result = _difference(source if len(parts) == 1 else np.concatenate(parts, axis), axis)
    if n != 1:
        for _ in range(n - 1):
            result = _difference(result, axis)
    return result


def trapezoid(y: Array, x: Array | None = None, dx: float = 1.0, axis: int = -1) -> Array:
    values, steps = np.moveaxis(y, axis, -1), dx
    if x is not None:
        places = np.asarray(x)
        if places.ndim not in (1, values.ndim):
            refuse("the places must be a vector, or have as many dimensions as the values")
        steps = _difference(places if places.ndim == 1 else np.moveaxis(places, axis, -1), -1)
    elif not is_scalar(dx):
        refuse("dx must be a number")
    return np.sum(steps * (values[..., 1:] + values[..., :-1]) / 2.0, -1)


def unwrap(
    p: Array, discont: float | None = None, axis: int = -1, *, period: float = 2 * np.pi
) -> Array:
    phases = np.moveaxis(p, axis, -1)
    steps, half = _difference(phases, -1), period / 2
    if np.result_type(steps, period).kind != "f":
        refuse("unwrap needs floats, or a period that is a float")
    wrapped = (steps + half) % period - half
    wrapped = np.where((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = np.where(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    result = np.asarray(p).astype(jumps.dtype)
    np.moveaxis(result, axis, -1)[..., 1:] += np.cumsum(jumps, -1)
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
        if result[at] > places[-1]:
            result[at] = values[-1] if right is None else np.float64(right)
        elif result[at] < places[0]:
            result[at] = values[0] if left is None else np.float64(left)
        else:
            result[at] = _between(result[at], places, values)
    return result[0] if is_scalar(x) else result.reshape(wanted.shape)


def cross(a: Array, b: Array) -> Array:
    u, v = np.asarray(a), np.asarray(b)
    if u.shape[-1] != 3 or v.shape[-1] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    parts = ()
    for i, j in ((1, 2), (2, 0), (0, 1)):
        part = u[..., i, None] * v[..., j, None] - u[..., j, None] * v[..., i, None]
        parts = (*parts, part)
    return np.concatenate(parts, -1)


FUNCTIONS = (diff, trapezoid, unwrap, gradient, interp, cross)
