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


def as_rows(a: Array) -> Array:
    """A contiguous array as a matrix, with the same last axis."""
    count = 1
    for extent in a.shape[:-1]:
        count *= extent
    return a.reshape(count, a.shape[-1])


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


def _listed(value: object) -> tuple[object, ...]:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)


def tile(A: Array, reps: int | tuple[int, ...]) -> Array:
    source, counts = atleast_1d(A), _listed(reps)
    for _ in counts[source.ndim :]:
        source = source[None]
    counts = (1,) * (source.ndim - len(counts)) + counts
    paired, shape = (), ()
    for axis, (extent, count) in enumerate(zip(source.shape, counts)):  # noqa: B905
        paired, shape = (*paired, count, extent), (*shape, int(count) * extent)
        source = np.expand_dims(source, 2 * axis)
    result = np.empty(paired, source.dtype)
    result[:] = source
    return result.reshape(shape)


def _rolled(a: Array, shift: int, axis: int) -> Array:
    result = np.empty_like(a)
    source, target = np.swapaxes(a, 0, axis), np.swapaxes(result, 0, axis)
    cut = int(shift) % max(len(source), 1)
    target[cut:] = source[: len(source) - cut]
    target[:cut] = source[len(source) - cut :]
    return result


def roll(
    a: Array, shift: int | tuple[int, ...], axis: int | tuple[int, ...] | None = None
) -> Array:
    source = np.asarray(a)
    result = source.flatten() if axis is None and source.ndim > 1 else source
    shifts, axes = _listed(shift), _listed(0 if axis is None else axis)
    if len(shifts) == 1:
        shifts = shifts * len(axes)
    elif len(axes) == 1:
        axes = axes * len(shifts)
    if len(shifts) != len(axes) or not axes:
        refuse("roll takes one shift for each axis")
    for by, along in zip(shifts, axes):  # noqa: B905
        result = _rolled(result, by, along)
    return result.reshape(source.shape) if result.ndim < source.ndim else result


def _pairs(value: object, rank: int) -> tuple[tuple[float, float], ...]:
    """What `pad` is given for each side of each axis."""
    items = _listed(value)
    if not isinstance(items[0], (tuple, list)):
        items = (items,)
    pairs = ()
    for item in items * rank if len(items) == 1 else items:
        if len(item) > 2 or not is_scalar(item[0]):
            refuse("pad takes a number, a pair, or a tuple with a pair for each axis")
        pairs = (*pairs, (item[0], item[-1]))
    if len(pairs) != rank:
        refuse("pad takes a number, a pair, or a tuple with a pair for each axis")
    return pairs


def _extend(rows: Array, before: int, count: int, mode: str) -> None:
    """Fill the rows around the `count` that follow the first `before`."""
    if count == 0 and len(rows) > 0:
        raise ValueError("can't extend an empty axis using modes other than 'constant'")
    if mode == "edge":
        if count > 0:
            rows[:before] = rows[before]
            rows[before + count :] = rows[before + count - 1]
    else:
        # The edge itself is in a symmetric image, and not in a reflected one.
        turn = 2 * count - (1 if mode == "symmetric" else 2)
        period = count if mode == "wrap" else max(turn + (mode == "symmetric"), 1)
        for outside in range(len(rows) - count):
            at = outside if outside < before else outside + count
            place = (at - before) % period
            rows[at] = rows[before + (place if place < count else turn - place)]


def pad(
    array: Array, pad_width: object, mode: str = "constant", *, constant_values: object = None
) -> Array:
    source = np.asarray(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        refuse("pad supports the modes 'constant', 'edge', 'wrap', 'reflect' and 'symmetric'")
    if mode != "constant" and constant_values is not None:
        refuse("constant_values goes only with the mode 'constant'")
    widths = _pairs(pad_width, source.ndim)
    shape = ()
    for axis, (before, after) in enumerate(widths):
        if before < 0 or after < 0:
            raise ValueError("index can't contain negative values")
        shape = (*shape, source.shape[axis] + before + after)
    result = np.zeros(shape, source.dtype)
    inside = result
    for axis, (before, _) in enumerate(widths):
        rows = np.swapaxes(inside, 0, axis)
        inside = np.swapaxes(rows[before : before + source.shape[axis]], 0, axis)
    inside[:] = source
    for axis, (before, _) in enumerate(widths):
        rows = np.swapaxes(result, 0, axis)
        if mode != "constant":
            _extend(rows, before, source.shape[axis], mode)
        elif constant_values is not None:
            sides = np.array(_pairs(constant_values, source.ndim)[axis])
            rows[:before] = sides[0]
            rows[before + source.shape[axis] :] = sides[1]
    return result


FUNCTIONS = (atleast_1d, repeat, tile, roll, pad)
