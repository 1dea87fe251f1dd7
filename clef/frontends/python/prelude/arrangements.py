"""NumPy's functions that copy elements to other places. Names and parameters are NumPy's."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .refusal import refuse

type Array = np.ndarray


def is_scalar(a: object) -> bool:
    return not isinstance(a, (np.ndarray, tuple, list))


def atleast_1d(a: Array) -> Array:
    return np.array([a]) if is_scalar(a) else np.asarray(a)


def _resized(shape: tuple[int, ...], axis: int, *extents: int) -> tuple[int, ...]:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def grid_axis(start: float, stop: float, step: float, dtype: np.dtype, strict: bool) -> Array:
    """The values of one slice of `mgrid`. An imaginary step is a count."""
    if isinstance(step, complex):
        count = int(abs(step))
        spacing = (stop - start) / float(count - 1) if count != 1 else 1.0
        return np.asarray(np.arange(count, dtype=dtype) * spacing + start, dtype)
    count = math.ceil((stop - start) / step) if dtype.kind == "f" else -((start - stop) // step)
    if strict and count < 0:
        raise ValueError("negative dimensions are not allowed")
    return np.asarray(np.arange(count, dtype=dtype) * step + start, dtype)


def repeat(a: Array, repeats: int | Array, axis: int | None = None) -> Array:
    source = atleast_1d(a).flatten() if axis is None else atleast_1d(a)
    along = 0 if axis is None else normalize_axis_index(axis, source.ndim)
    extent = source.shape[along]
    if is_scalar(repeats):
        spread = np.empty(_resized(source.shape, along, extent, repeats), source.dtype)
        spread[:] = np.expand_dims(source, along + 1)
        return spread.reshape(_resized(source.shape, along, extent * int(repeats)))
    given = np.asarray(repeats)
    if given.ndim != 1 or not (given.dtype.kind in ("i", "u", "b") and given.dtype != np.uint64):
        refuse("the repeats must be an integer or a vector of integers")
    counts = np.empty(extent, np.int64)
    counts[:] = given
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    result = np.empty(_resized(source.shape, along, counts.sum()), source.dtype)
    rows, target = np.swapaxes(source, 0, along), np.swapaxes(result, 0, along)
    start = 0
    for at in range(extent):
        target[start : start + counts[at]] = rows[at]
        start += int(counts[at])
    return result


FUNCTIONS = (atleast_1d, repeat)
