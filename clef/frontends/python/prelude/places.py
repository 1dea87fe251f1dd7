"""NumPy's functions that make arrays of indices, or read and write through them."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrangements import atleast_1d, is_scalar
from .refusal import refuse

type Array = np.ndarray


def flatnonzero(a: Array) -> Array:
    flat = atleast_1d(a).flatten()
    return np.arange(len(flat))[flat != 0]


def _unravelled(rest: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    coordinates = ()
    for extent in shape[:0:-1]:
        coordinates = (rest % extent, *coordinates)
        rest = rest // extent
    return (rest, *coordinates)


def nonzero(a: Array) -> tuple[Array, ...]:
    return _unravelled(flatnonzero(a), np.asarray(a).shape)


def argwhere(a: Array) -> Array:
    return np.stack(nonzero(a), 1)


def _integers(indices: Array) -> Array:
    """Booleans are numbers here, and no mask."""
    given = indices if is_scalar(indices) else np.asarray(indices)
    if np.result_type(given).kind not in ("i", "u", "b"):
        refuse("indices must be integers")
    return np.int64(given)


def unravel_index(indices: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    flat, extents = _integers(indices), (shape,) if is_scalar(shape) else tuple(shape)
    size = 1
    for extent in extents:
        size *= max(int(extent), 0)
    if np.any((flat < 0) | (flat >= size)):
        raise ValueError("index is out of bounds for an array of this shape")
    return _unravelled(flat, extents)


def _between(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The rows and columns of a run of elements in each row."""
    rows = np.empty((stops - starts).sum(), np.int64)
    columns = np.empty_like(rows)
    at = 0
    for row in range(len(starts)):
        count = int(stops[row] - starts[row])
        rows[at : at + count] = row
        columns[at : at + count] = np.arange(count) + starts[row]
        at += count
    return rows, columns


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    width = max(n if m is None else m, 0)
    starts = np.clip(np.arange(n) + k, 0, width)
    return _between(starts, np.full_like(starts, width))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    stops = np.clip(np.arange(n) + k + 1, 0, max(n if m is None else m, 0))
    return _between(np.zeros_like(stops), stops)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    return (np.arange(n),) * ndim


def ix_(*args: Array) -> tuple[Array, ...]:
    grids = ()
    for axis, each in enumerate(args):
        vector = np.asarray(each)
        if vector.ndim != 1:
            refuse("ix_ takes vectors")
        grid = flatnonzero(vector) if vector.dtype == bool else vector
        for _ in args[1:]:
            grid = grid[None]
        grids = (*grids, np.swapaxes(grid, axis, -1))
    return grids


def take(a: Array, indices: Array, axis: int | None = None) -> Array:
    source, wanted = np.asarray(a), _integers(indices)
    if axis is None or source.ndim == 1:
        return (source.flatten() if axis is None else np.swapaxes(source, 0, axis))[wanted]
    along = normalize_axis_index(axis, source.ndim)
    taken = np.moveaxis(source, along, 0)[wanted]
    for _ in source.shape[:along]:
        taken = np.moveaxis(taken, taken.ndim - source.ndim + along, 0)
    return taken.copy()


def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Array:
    source = arr.flatten() if axis is None else arr
    along = normalize_axis_index(0 if axis is None else axis, source.ndim)
    if indices.ndim != source.ndim or indices.dtype == bool:
        refuse("the indices must be integers, with as many dimensions as the array")
    grids = np.indices(source.shape, sparse=True)
    return source[(*grids[:along], indices, *grids[along + 1 :])]


def fill_diagonal(a: Array, val: float | Array) -> None:
    if a.ndim != 2:
        refuse("fill_diagonal takes a matrix")
    rows, columns = a.shape
    values = val if is_scalar(val) else np.asarray(val).flatten()
    for at in range(min(rows, columns) if is_scalar(val) or len(values) else 0):
        a[at, at] = val if is_scalar(val) else values[at % len(values)]


def bincount(x: Array, weights: Array | None = None, minlength: int = 0) -> Array:
    values = _integers(np.asarray(x))
    amounts = None if weights is None else np.asarray(weights, np.float64)
    if values.ndim != 1 or (weights is not None and amounts.ndim != 1):
        refuse("bincount takes vectors")
    if minlength < 0 or np.any(values < 0):
        raise ValueError("bincount takes no negative number")
    if weights is not None and len(amounts) != len(values):
        raise ValueError("The weights and list don't have the same length.")
    length = max(minlength, int(values.max()) + 1 if len(values) else 0)
    counts = np.zeros(length, np.int64 if weights is None else np.float64)
    for at, value in enumerate(values):
        counts[value] += 1 if weights is None else amounts[at]
    return counts


def combine_at(combine: np.ufunc, a: Array, indices: Array, b: Array) -> None:
    """A ufunc's `at`, in which an index that is repeated counts each time."""
    keys = ()
    for each in indices if isinstance(indices, tuple) else (indices,):
        key = atleast_1d(each)
        keys = (*keys, *nonzero(key)) if key.dtype == bool else (*keys, key)
    shape = a[keys].shape  # and nothing is written unless every index is in range
    outer, inner = shape[: len(shape) - a.ndim + len(keys)], a.shape[len(keys) :]
    places = [np.broadcast_to(key.copy(), outer).flatten() for key in keys]
    spread = np.broadcast_to(atleast_1d(b).copy(), shape)
    values = spread if len(outer) == 1 else spread.copy().reshape((len(places[0]), *inner))
    for at in range(len(values)):
        place = tuple([each[at] for each in places])
        if len(inner) == 1:
            # A row at a time would need a copy of each row, and rows are often short.
            for k in range(inner[0]):
                a[(*place, k)] = combine(a[(*place, k)], values[at, k]).astype(a.dtype)
        else:
            a[place] = combine(a[place], values[at]).astype(a.dtype)


FUNCTIONS = (
    *(flatnonzero, nonzero, argwhere, unravel_index, triu_indices, tril_indices, diag_indices),
    *(ix_, take, take_along_axis, fill_diagonal, bincount),
)
