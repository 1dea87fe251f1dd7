"""NumPy's functions that put elements in order, or need them in order."""

import numpy as np

from .arrangements import as_rows, atleast_1d, is_scalar
from .quicksort import arrange
from .refusal import refuse

type Array = np.ndarray

FEW = 16  # `isin` compares with this many values one by one


def _precedes(one: float, other: float) -> bool:
    """NaN comes last."""
    return (one < other) | ((other != other) & (one == one))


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


def _lanes(a: Array, axis: int | None, kind: str | None) -> Array:
    """A copy whose last axis is the one to sort along."""
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        refuse("the kind of a sort must be quicksort, mergesort, heapsort or stable")
    return np.asarray(a).flatten() if axis is None else np.moveaxis(a, axis, -1).copy()


def _restored(lanes: Array, axis: int | None) -> Array:
    if axis is None or axis in (-1, lanes.ndim - 1):
        return lanes
    return np.moveaxis(lanes, -1, axis).copy()


def sort(
    a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    lanes = _lanes(a, axis, kind)
    if lanes.ndim == 1:
        arrange(lanes)
    else:
        for row in as_rows(lanes):
            arrange(row)
    return _restored(lanes, axis)


def sort_in_place(
    a: Array, axis: int = -1, kind: str | None = None, *, stable: bool | None = None
) -> None:
    a[...] = sort(a, int(axis), kind)


def _ordering(keys: Array) -> Array:
    """Sort a vector, and say where each element was."""
    order = np.arange(len(keys))
    if keys.dtype.kind == "f":
        # NaNs keep their order, since `arrange` finds them last already.
        missing = np.isnan(keys)
        if missing.any():
            order[:] = np.concatenate((order[~missing], order[missing]))
            keys[:] = keys[order]
    arrange(keys, order)
    return order


def argsort(
    a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    lanes = _lanes(a, axis, kind)
    if lanes.ndim == 1:
        return _ordering(lanes)
    order = np.empty(lanes.shape, np.int64)
    for at, row in enumerate(as_rows(lanes)):
        as_rows(order)[at] = _ordering(row.copy())
    return _restored(order, axis)


def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Array | tuple[Array, ...]:
    source = atleast_1d(ar)
    keys = source.flatten()
    if return_index or return_inverse:
        order = _ordering(keys)
    else:
        arrange(keys)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = _precedes(keys[:-1], keys[1:])
    results = (keys[is_first],)
    if return_index:
        results = (*results, order[is_first])
    if return_inverse:
        if is_scalar(ar):
            refuse("arrays of no dimensions are not supported")
        inverse = np.empty(len(keys), np.int64)
        inverse[order] = np.cumsum(is_first) - 1
        results = (*results, inverse.reshape(source.shape))
    if return_counts:
        results = (*results, np.diff(np.flatnonzero(is_first), append=len(keys)))
    return results[0] if len(results) == 1 else results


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


def digitize(x: Array, bins: Array, right: bool = False) -> Array:
    edges = np.asarray(bins)
    if edges.ndim != 1:
        refuse("the bins of digitize must be a vector")
    falls = np.any(edges[:-1] > edges[1:])
    if falls and np.any(edges[:-1] < edges[1:]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    rising = np.where(falls, edges[::-1], edges)
    found = searchsorted(rising, x, "left" if right else "right")
    return np.where(falls, len(edges) - found, found)


def isin(
    element: Array, test_elements: Array, assume_unique: bool = False, invert: bool = False
) -> Array:
    values, tests = atleast_1d(element), atleast_1d(test_elements).flatten()
    found = np.zeros(values.shape, bool)
    if len(tests) <= FEW:
        for test in tests:
            found |= values == test
    else:
        arrange(tests)
        found[...] = tests[np.minimum(searchsorted(tests, values), len(tests) - 1)] == values
    return (found[0] if is_scalar(element) else found) != bool(invert)


FUNCTIONS = (sort, argsort, unique, searchsorted, digitize, isin)
