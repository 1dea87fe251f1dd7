"""NumPy's functions that join arrays into one, or cut one up."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrangements import atleast_1d, is_scalar
from .refusal import refuse

type Array = np.ndarray


def atleast_2d(a: Array) -> Array:
    source = atleast_1d(a)
    return source[None] if source.ndim == 1 else source


def _joined_rows(rows: Array, axis: int | None) -> Array:
    """`concatenate` of the items of an array, whose number need not be known."""
    if rows.ndim == 1 and axis is not None:
        refuse("numbers cannot be concatenated")
    if len(rows) == 0:
        raise ValueError("need at least one array to concatenate")
    if axis is None:
        return rows.flatten()
    along, shape = normalize_axis_index(axis, rows.ndim - 1), rows.shape[1:]
    joined = (*shape[:along], len(rows) * shape[along], *shape[along + 1 :])
    return np.moveaxis(rows, 0, along).copy().reshape(joined)


def concatenate(arrays: Sequence[Array], axis: int | None = 0) -> Array:
    if isinstance(arrays, np.ndarray):
        return _joined_rows(arrays, axis)
    parts = [atleast_1d(each).flatten() if axis is None else np.asarray(each) for each in arrays]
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
    if not isinstance(arrays, np.ndarray):
        parts = [atleast_1d(a) if is_scalar(a) else np.expand_dims(a, axis) for a in arrays]
        return concatenate(parts, axis)
    if len(arrays) == 0:
        raise ValueError("need at least one array to stack")
    return np.moveaxis(arrays, 0, axis).copy()


def hstack(tup: Sequence[Array]) -> Array:
    if isinstance(tup, np.ndarray):
        return concatenate(tup, None if tup.ndim < 3 else 1)
    parts = [atleast_1d(each) for each in tup]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


def vstack(tup: Sequence[Array]) -> Array:
    if isinstance(tup, np.ndarray):
        return concatenate(tup) if tup.ndim > 2 else stack(tup if tup.ndim == 2 else tup[:, None])
    return concatenate([atleast_2d(each) for each in tup])


def _as_columns(a: Array) -> Array:
    source = atleast_1d(a)
    return source[:, None] if source.ndim == 1 else source


def column_stack(tup: Sequence[Array]) -> Array:
    if isinstance(tup, np.ndarray):
        return concatenate(tup, 1) if tup.ndim > 2 else stack(_as_columns(tup), 1)
    return concatenate([_as_columns(each) for each in tup], 1)


def along_first(*items: Array) -> Array:
    """`np.r_`, to which Python's own numbers are weak."""
    dtype = np.result_type(*[a if is_scalar(a) else np.asarray(a) for a in items])
    return concatenate([np.array([a] if is_scalar(a) else a, dtype) for a in items])


def along_last(*items: Array) -> Array:
    """`np.c_`."""
    dtype = np.result_type(*[a if is_scalar(a) else np.asarray(a) for a in items])
    parts = [np.array([a] if is_scalar(a) else a, dtype) for a in items]
    return concatenate([_as_columns(each) for each in parts], -1)


def append(arr: Array, values: Array, axis: int | None = None) -> Array:
    return concatenate((arr, values), axis)


def split(ary: Array, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Array]:
    rows, cuts = np.swapaxes(ary, 0, axis), indices_or_sections
    if isinstance(cuts, np.ndarray):
        refuse("split takes a constant number of sections, or a tuple or list of indices")
    if is_scalar(cuts):
        if len(rows) % cuts != 0 or cuts < 0:
            raise ValueError("array split does not result in an equal division")
        cuts = [(at + 1) * (len(rows) // cuts) for at, _ in enumerate([0] * (cuts - 1))]
    ends = zip((0, *cuts), (*cuts, len(rows)))  # noqa: B905
    return [np.swapaxes(rows[start:stop], 0, axis) for start, stop in ends]


def kron(a: Array, b: Array) -> Array:
    left, right = atleast_1d(a), atleast_1d(b)
    if is_scalar(a) or is_scalar(b):
        refuse("kron takes two arrays; multiply by a number with *")
    for _ in right.shape[left.ndim :]:
        left = left[None]
    for _ in left.shape[right.ndim :]:
        right = right[None]
    shape = [one * other for one, other in zip(left.shape, right.shape)]  # noqa: B905
    for axis, _ in enumerate(shape):
        left, right = np.expand_dims(left, 2 * axis + 1), np.expand_dims(right, 2 * axis)
    return (left * right).copy().reshape(shape)


def meshgrid(*xi: Array, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing must be 'xy' or 'ij'")
    vectors = [atleast_1d(each).flatten() for each in xi]
    axes = [axis for axis, _ in enumerate(vectors)]
    if indexing == "xy" and len(axes) > 1:
        axes = [1, 0, *axes[2:]]
    grids = [np.empty([len(vectors[axis]) for axis in axes], each.dtype) for each in vectors]
    for at, grid in enumerate(grids):
        np.swapaxes(grid, axes[at], -1)[...] = vectors[at]
    return tuple(grids)


FUNCTIONS = (
    *(concatenate, stack, hstack, vstack, column_stack, append, split),
    *(atleast_2d, kron, meshgrid),
)
