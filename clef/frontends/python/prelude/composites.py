"""NumPy's functions that are made of simpler ones. They are inlined and checked.

Names and parameters are NumPy's, as far as they go.
"""

from collections.abc import Sequence

import numpy as np

type Array = np.ndarray


def flatnonzero(a: Array) -> Array:
    flat = a.flatten()
    found = np.empty(np.count_nonzero(flat), np.int64)
    count = 0
    for at in range(len(flat)):
        if flat[at]:
            found[count] = at
            count += 1
    return found


def nonzero(a: Array) -> tuple[Array, ...]:
    rest = flatnonzero(a)
    coordinates = ()
    for extent in a.shape[:0:-1]:
        coordinates = (rest % extent, *coordinates)
        rest = rest // extent
    return (rest, *coordinates)


def concatenate(arrays: Sequence[Array], axis: int | None = 0) -> Array:
    parts = ()
    for each in arrays:
        parts = (*parts, np.atleast_1d(each).flatten() if axis is None else np.asarray(each))
    axis = 0 if axis is None else axis
    first = parts[0]
    length = 0
    for part in parts:
        if np.swapaxes(part, 0, axis).shape[1:] != np.swapaxes(first, 0, axis).shape[1:]:
            raise ValueError("the arrays differ along an axis on which they are not joined")
        length += part.shape[axis]
    shape = (*first.shape[:axis], length, *first.shape[axis % first.ndim + 1 :])
    result = np.empty(shape, np.result_type(*parts))
    rows = np.swapaxes(result, 0, axis)
    start = 0
    for part in parts:
        rows[start : start + part.shape[axis]] = np.swapaxes(part, 0, axis)
        start += part.shape[axis]
    return result


def stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    parts = ()
    for each in arrays:
        parts = (*parts, np.expand_dims(each, axis))
    return concatenate(parts, axis)


def hstack(tup: Sequence[Array]) -> Array:
    return concatenate(tup, min(np.asarray(tup[0]).ndim - 1, 1))


def vstack(tup: Sequence[Array]) -> Array:
    parts = ()
    for each in tup:
        part = np.asarray(each)
        parts = (*parts, part[None] if part.ndim == 1 else part)
    return concatenate(parts)


def _below(m: Array, k: int) -> Array:
    return np.arange(m.shape[-1]) <= np.arange(m.shape[-2:][0])[:, None] + k


def tril(m: Array, k: int = 0) -> Array:
    return np.where(_below(m, k), m, m.dtype.type(0))


def triu(m: Array, k: int = 0) -> Array:
    return np.where(_below(m, k - 1), m.dtype.type(0), m)


def meshgrid(x: Array, y: Array, *, indexing: str = "xy") -> tuple[Array, Array]:
    across, down = np.empty((y.size, x.size), x.dtype), np.empty((y.size, x.size), y.dtype)
    across[:] = x.flatten()
    down[:] = y.flatten()[:, None]
    if indexing == "ij":
        return across.T.copy(), down.T.copy()
    if indexing != "xy":
        raise ValueError("indexing must be 'xy' or 'ij'")
    return across, down


def isclose(a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8) -> Array:
    b = b * 1.0 if isinstance(b, (int, float)) else np.multiply(b, 1.0)
    near = np.abs(np.subtract(a, b)) <= atol + rtol * abs(b)
    return near & np.isfinite(b) | np.equal(a, b)


def allclose(a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol)))


def array_equal(a1: Array, a2: Array) -> bool:
    one, other = np.asarray(a1), np.asarray(a2)
    return one.shape == other.shape and bool(np.all(one == other))


def _sift(heap: Array, root: int, end: int) -> None:
    moving = heap[root]
    while (child := 2 * root + 1) < end:
        if child + 1 < end and _precedes(heap[child], heap[child + 1]):
            child += 1
        if not _precedes(moving, heap[child]):
            break
        heap[root] = heap[child]
        root = child
    heap[root] = moving


def _precedes(one: float, other: float) -> bool:
    """NaN comes last."""
    return one < other or (other != other and one == one)


def _sort_rows(rows: Array) -> None:
    (length,) = rows.shape[-1:]
    for row in rows:
        for root in range(length // 2 - 1, -1, -1):
            _sift(row, root, length)
        for end in range(length - 1, 0, -1):
            row[0], row[end] = row[end], row[0]
            _sift(row, 0, end)


def sort(a: Array) -> Array:
    result = np.asarray(a).copy()
    count = 1
    for extent in result.shape[:-1]:
        count *= extent
    _sort_rows(result.reshape(count, result.shape[-1]))
    return result


def bincount(x: Array, *, minlength: int = 0) -> Array:
    if minlength < 0 or np.any(x < 0):
        raise ValueError("bincount takes no negative number")
    counts = np.zeros(max(minlength, int(x.max()) + 1 if len(x) else 0), np.int64)
    for value in x:
        counts[int(value)] += 1
    return counts


def append(arr: Array, values: Array) -> Array:
    return concatenate((np.array([arr]).flatten(), np.array([values]).flatten()))


def take(a: Array, indices: Array) -> Array:
    return a.flatten()[np.add(indices, 0)]  # to `take`, booleans are numbers and no mask


def fill_diagonal(a: Array, val: float) -> None:
    rows, columns = a.shape
    for at in range(min(rows, columns)):
        a[at, at] = val


def sort_in_place(a: Array) -> None:
    a[...] = sort(a)


FUNCTIONS = (
    *(append, take, fill_diagonal),
    *(flatnonzero, nonzero, concatenate, stack, hstack, vstack),
    *(tril, triu, meshgrid, isclose, allclose, array_equal, sort, bincount),
)
