"""NumPy's weighted means and quantiles, and its reductions that pass over NaN."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrangements import as_rows, atleast_1d, is_scalar
from .composites import strong
from .quicksort import arrange
from .refusal import refuse

type Array = np.ndarray


def average(
    a: Array, axis: int | None = None, weights: Array | None = None, *, keepdims: bool = False
) -> Array:
    values = np.asarray(a)
    if weights is None:
        return np.mean(values, axis, keepdims=keepdims)
    amounts = np.asarray(weights)
    dtype = np.result_type(values, amounts)
    if values.dtype.kind in ("i", "u", "b"):
        dtype = np.result_type(dtype, np.float64)
    if axis is None and amounts.shape != values.shape:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if amounts.ndim == 1 and values.ndim > 1 and axis is not None:
        along = normalize_axis_index(axis, values.ndim)
        if len(amounts) != values.shape[along]:
            raise ValueError("Shape of weights must be consistent with shape of a along the axis.")
        for _ in values.shape[1:]:
            amounts = amounts[None]
        amounts = np.swapaxes(amounts, along, -1)
    elif amounts.ndim != values.ndim:
        refuse("the weights must have the array's shape, or be a vector along one axis")
    elif amounts.shape != values.shape:
        raise ValueError("Shape of weights must be consistent with shape of a along the axis.")
    total = np.sum(amounts, axis, dtype, keepdims=keepdims)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(values.astype(dtype) * amounts, axis, keepdims=keepdims) / total


def _count(source: Array, axis: int | None) -> int:
    if isinstance(axis, tuple):
        refuse("a median or a quantile is taken along one axis, or over the whole array")
    return source.size if axis is None else source.shape[normalize_axis_index(axis, source.ndim)]


def _placed(source: Array, axis: int | None, ranks: Array) -> Array:
    """A copy with the axis last, in which NaNs and these ranks are where a sort puts them."""
    lanes = source.flatten() if axis is None else np.moveaxis(source, axis, -1).copy()
    count = lanes.shape[-1]
    wanted = np.zeros(count + 1, np.int64)
    wanted[np.clip(ranks + 1, 0, count)] = 1
    wanted = np.cumsum(wanted)
    if lanes.ndim == 1:
        arrange(lanes, None, wanted)
    else:
        for row in as_rows(lanes):
            arrange(row, None, wanted)
    return lanes


def _kept(result: Array, source: Array, axis: int | None, keepdims: bool) -> Array:
    if not keepdims:
        return result
    if is_scalar(result):
        return np.full((1,) * source.ndim, result)
    if axis is not None:
        return np.expand_dims(result, normalize_axis_index(axis, source.ndim) - source.ndim)
    return result.reshape(result.shape + (1,) * source.ndim)


def median(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    source = atleast_1d(a)
    count = _count(source, axis)
    lanes = _placed(source, axis, np.array([(count - 1) // 2, count // 2]))
    middle = np.mean(lanes[..., (count - 1) // 2 : count // 2 + 1], -1)
    result = np.where(np.isnan(lanes[..., -1:]).any(-1), np.nan, middle)
    return _kept(result, source, axis, keepdims)


def quantile(
    a: Array, q: Array, axis: int | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    source, shares = atleast_1d(a), atleast_1d(q)
    if method != "linear" or source.dtype == bool or shares.ndim != 1:
        refuse("a quantile is supported by the linear method, of numbers, for a vector of shares")
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1], and percentiles in [0, 100]")
    count = _count(source, axis)
    places = (count - 1) * shares
    below = np.floor(places).astype(np.int64)
    above = np.minimum(below + 1, count - 1)
    lanes = _placed(source, axis, np.concatenate((below, above)))
    low, high = lanes[..., below], lanes[..., above]
    if shares.dtype.kind == "f":
        part = places - np.floor(places)
        dtype = np.result_type(source, q if is_scalar(q) else shares)
        rise = high - low
        low = np.where(
            part < 0.5, low + rise * dtype.type(part), high - rise * dtype.type(1 - part)
        )
    if source.dtype.kind == "f":
        low = np.where(np.isnan(lanes[..., -1:]), np.nan, low)
    result = np.moveaxis(low, -1, 0)
    result = (result[0] if is_scalar(q) else result).copy()
    return _kept(result, source, axis, keepdims)


def percentile(
    a: Array, q: Array, axis: int | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    shares = (q if is_scalar(q) else np.asarray(q)) / 100
    return quantile(a, shares, axis, method=method, keepdims=keepdims)


def _filled(a: Array, value: float) -> Array:
    values = strong(a)
    return np.where(np.isnan(values), value, values) if values.dtype.kind == "f" else values


def _present(a: Array, axis: object, keepdims: bool) -> Array:
    return np.count_nonzero(~np.isnan(a), axis, keepdims=keepdims)


def nansum(a: Array, axis: object = None, *, keepdims: bool = False) -> Array:
    return np.sum(_filled(a, 0), axis, keepdims=keepdims)


def nanmean(a: Array, axis: object = None, *, keepdims: bool = False) -> Array:
    if np.asarray(a).dtype.kind != "f":
        return np.mean(a, axis, keepdims=keepdims)
    total = nansum(a, axis, keepdims=keepdims)
    return (total / _present(a, axis, keepdims)).astype(total.dtype)


def nanvar(a: Array, axis: object = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    values = np.asarray(a)
    if values.dtype.kind != "f":
        return np.var(values, axis, ddof=ddof, keepdims=keepdims)
    spread = np.where(np.isnan(values), 0, values - nanmean(values, axis, keepdims=True))
    freedom = _present(values, axis, keepdims) - ddof
    total = np.sum(spread * spread, axis, keepdims=keepdims)
    return np.where(freedom > 0, total / freedom, np.nan).astype(values.dtype)


def nanstd(a: Array, axis: object = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def _unless_absent(result: Array, a: Array, axis: object, keepdims: bool) -> Array:
    if result.dtype.kind != "f":
        return result
    return np.where(_present(a, axis, keepdims) > 0, result, np.nan)


def nanmin(a: Array, axis: object = None, *, keepdims: bool = False) -> Array:
    return _unless_absent(np.min(_filled(a, np.inf), axis, keepdims=keepdims), a, axis, keepdims)


def nanmax(a: Array, axis: object = None, *, keepdims: bool = False) -> Array:
    return _unless_absent(np.max(_filled(a, -np.inf), axis, keepdims=keepdims), a, axis, keepdims)


FUNCTIONS = (
    *(average, median, quantile, percentile),
    *(nansum, nanmean, nanvar, nanstd, nanmin, nanmax),
)
