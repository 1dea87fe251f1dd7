"""NumPy's histogram and covariance."""

import numpy as np

from .arrangements import atleast_1d, is_scalar
from .linalg import conjugate
from .ordering import insertion_point
from .refusal import refuse

type Array = np.ndarray


def _even_edges(values: Array, count: int, span: tuple[float, float] | None) -> Array:
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if span is not None:
        first, last = span
    elif len(values) == 0:
        first, last = values.dtype.type(0), values.dtype.type(1)
    else:
        first, last = values.min(), values.max()
    common = np.result_type(first, last, values)
    low, high = first * 1.0, last * 1.0
    if not (low <= high and np.isfinite(low) and np.isfinite(high)):
        raise ValueError("the range of a histogram must be finite and must not decrease")
    if low == high:
        low, high = low - 0.5, high + 0.5
    edges = np.linspace(low, high, int(count) + 1, dtype=common if common.kind == "f" else float)
    if span is None and len(values) == 0:
        edges[:] = np.linspace(0.0, 1.0, int(count) + 1)
    if np.any(edges[:-1] >= edges[1:]):
        raise ValueError("Too many bins for data range")
    return edges


def _add_evenly(totals: Array, edges: Array, values: Array, weights: Array | None) -> None:
    """Threads and lanes first place the values that rounding cannot have moved across an edge."""
    low, high, last = edges[0], edges[-1], len(totals) - 1
    scale = len(totals) / (np.float64(high) - np.float64(low))
    precision, tiny = (2.0**-23, 2.0**-126) if edges.dtype == np.float32 else (2.0**-52, 2.0**-1022)
    doubt = 16 * precision * scale * (np.float64(max(abs(low), abs(high))) + tiny * len(totals))
    positions = (values.astype(edges.dtype).astype(np.float64) - low) * scale
    is_clear = np.abs(positions - np.rint(positions)) > doubt
    is_inside = (positions > 0) & (positions < min(len(totals), 2**31 - 1))
    places = np.where(is_clear & is_inside, positions, -1.0).astype(np.int32)
    for at in range(len(values)):
        place = int(places[at])
        if place < 0:
            x = edges.dtype.type(values[at])
            if low <= x <= high:
                place = insertion_point(edges[1:-1], x, True)
        if 0 <= place <= last:
            totals[place] += 1 if weights is None else weights[at]


def _add_by_search(totals: Array, edges: Array, values: Array, weights: Array | None) -> None:
    for at in range(len(values) if len(totals) else 0):
        if edges[0] <= values[at] <= edges[-1]:
            place = insertion_point(edges[1:-1], values[at], True)
            totals[place] += 1 if weights is None else weights[at]


def histogram(
    a: Array,
    bins: int | Array = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    source = atleast_1d(a)
    values = source if source.ndim == 1 else source.flatten()
    if isinstance(bins, (str, float)) or values.dtype.kind == "c":
        refuse("histogram takes real numbers, and as bins an integer or a vector of edges")
    amounts, dtype, working = None, np.int64, np.int64
    if weights is not None:
        amounts = atleast_1d(weights)
        if amounts.dtype == bool:
            refuse("boolean weights are not supported")
        if amounts.shape != source.shape:
            raise ValueError("weights should have the same shape as a.")
        amounts, dtype = amounts if amounts.ndim == 1 else amounts.flatten(), amounts.dtype
        working = dtype if dtype.kind in ("i", "u") else np.result_type(dtype, np.float64)
    if is_scalar(bins):
        edges = _even_edges(values, bins, range)
        totals = np.zeros(bins, working)
        _add_evenly(totals, edges, values, amounts)
    else:
        edges = np.asarray(bins)
        if edges.ndim != 1:
            refuse("the edges of a histogram must be a vector")
        if np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        totals = np.zeros(max(len(edges) - 1, 0), working)
        _add_by_search(totals, edges, values, amounts)
    counts = np.asarray(totals, dtype)
    if density:
        return counts / np.diff(edges).astype(np.float64) / counts.sum(), edges
    return counts, edges


def ptp(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


def _variables(m: Array, y: Array | None, rowvar: bool) -> Array:
    """A row for each variable."""
    first = np.asarray(m)
    if first.ndim > 2 or (y is not None and np.asarray(y).ndim > 2):
        refuse("the observations must have one or two dimensions")
    rows = first[None] if first.ndim == 1 else first if rowvar else first.T
    if y is None:
        return rows
    second = np.asarray(y)
    more = second[None] if second.ndim == 1 else second if rowvar or len(second) == 1 else second.T
    return np.concatenate((rows, more))


def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    given = _variables(m, y, rowvar)
    rows = np.asarray(given, np.result_type(given, np.float64))
    centred = rows - rows.mean(axis=1, keepdims=True)
    freedom = rows.shape[1] - (int(not bias) if ddof is None else int(ddof))
    return np.squeeze(centred @ conjugate(centred).T * np.divide(1, max(freedom, 0)))


def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True) -> Array:
    c = cov(x, y, rowvar)
    if is_scalar(c):
        return c / c
    diagonal = np.arange(len(c))
    deviations = np.sqrt(np.abs(c[diagonal, diagonal]))
    scaled = c / deviations[:, None] / deviations
    return scaled if c.dtype.kind == "c" else np.clip(scaled, -1, 1)


FUNCTIONS = (histogram, ptp, cov, corrcoef)
