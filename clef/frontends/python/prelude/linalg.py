"""`numpy.linalg`'s factorisations, for real and complex matrices.

Like NumPy, they work in double precision whatever they return. Inner loops run along rows.
"""

from collections.abc import Callable

import numpy as np

from .refusal import refuse

type Array = np.ndarray

PANEL = 32  # the rows of a factor that one product updates
# Within a panel, substitution goes row by row, which is slower than a product. That would be much
# of the work in a system of only a few panels, so such a one has lower panels.
SMALL_SYSTEM, LOW_PANEL = 4 * PANEL, 8


def conjugate(x: Array) -> Array:
    return np.conj(x) if x.dtype.kind == "c" else x


def inexact(a: Array) -> np.dtype:
    return a.dtype if a.dtype.kind in ("f", "c") else np.dtype(np.float64)


def square(a: Array) -> Array:
    matrices = np.asarray(a)
    if matrices.ndim < 2:
        refuse("this function of numpy.linalg takes a matrix, or a stack of them")
    if matrices.shape[-2] != matrices.shape[-1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return matrices


def each_matrix(
    function: Callable[[Array], Array], a: Array, shape: tuple[int, ...], dtype: np.dtype
) -> Array:
    """What a function gives for each matrix of a stack. `shape` is that of one result."""
    if a.ndim == 2:
        result = function(a)
        return np.asarray(result, dtype) if shape else dtype.type(result)
    count = 1
    for extent in a.shape[:-2]:
        count *= extent
    results = np.empty((*a.shape[:-2], *shape), dtype)
    listed = results.reshape((count, *shape))
    for at, matrix in enumerate(a if a.ndim == 3 else a.copy().reshape((count, *a.shape[-2:]))):
        listed[at] = function(matrix.copy())
    return results


def _eliminate(matrix: Array) -> tuple[Array, Array, int]:
    """The factors L and U in one matrix, the order of the rows, and the sign of that order.

    The sign is 0 if a column has no pivot.
    """
    n = len(matrix)
    rows, order, sign = matrix.astype(np.result_type(matrix, np.float64)), np.arange(n), 1
    for k in range(n):
        best = k + int(np.argmax(np.abs(rows[k:, k])))
        pivot = rows[best].copy()
        if pivot[k] == 0:
            sign = 0
        else:
            if best != k:
                rows[best] = rows[k]
                rows[k] = pivot
                order[k], order[best] = order[best], order[k]
                sign = -sign
            factors = rows[k + 1 :, k] / pivot[k]
            rows[k + 1 :, k] = factors
            rows[k + 1 :, k + 1 :] -= factors[:, None] * pivot[k + 1 :]
    return rows, order, sign


def _solved(matrix: Array, right: Array) -> Array:
    factors, order, sign = _eliminate(matrix)
    if sign == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    n = len(factors)
    x = right[order].astype(np.result_type(factors, right))
    if right.ndim == 1:
        for k in range(n):
            x[k] -= factors[k, :k] @ x[:k]
        for k in range(n - 1, -1, -1):
            x[k] = (x[k] - factors[k, k + 1 :] @ x[k + 1 :]) / factors[k, k]
        return x
    height = PANEL if n > SMALL_SYSTEM else LOW_PANEL
    for start in range(0, n, height):
        stop = min(start + height, n)
        if start > 0:
            x[start:stop] -= factors[start:stop, :start] @ x[:start]
        for k in range(start, stop):
            x[k] -= factors[k, start:k] @ x[start:k]
    for stop in range(n, 0, -height):
        start = max(stop - height, 0)
        if stop < n:
            x[start:stop] -= factors[start:stop, stop:] @ x[stop:]
        for k in range(stop - 1, start - 1, -1):
            x[k] = (x[k] - factors[k, k + 1 : stop] @ x[k + 1 : stop]) / factors[k, k]
    return x


def solve(a: Array, b: Array) -> Array:
    matrices, right = square(a), np.asarray(b)
    n, dtype = matrices.shape[-1], np.result_type(inexact(matrices), inexact(right))
    if right.shape[-2:][0] != n:
        raise ValueError("solve: the right side does not have as many rows as the matrix")
    if right.ndim <= 2:
        return each_matrix(lambda matrix: _solved(matrix, right), matrices, right.shape[-2:], dtype)
    stack = (np.empty(matrices.shape[:-2] + (1,)) + np.empty(right.shape[:-2] + (1,))).shape[:-1]
    both = np.empty((*stack, n, n + right.shape[-1]), dtype)
    both[..., :n] = matrices
    both[..., n:] = right
    return each_matrix(lambda m: _solved(m[:, :n], m[:, n:]), both, right.shape[-2:], dtype)


def inv(a: Array) -> Array:
    matrices = square(a)
    return solve(matrices, np.eye(matrices.shape[-1], dtype=np.float32))


def _phase_and_logarithm(matrix: Array) -> Array:
    """Of the determinant, so that only the result can overflow."""
    rows, _, sign = _eliminate(matrix)
    phase, logarithm = rows.dtype.type(sign), np.float64(0.0 if sign else -np.inf)
    for k in range(len(rows) if sign else 0):
        size = abs(rows[k, k])
        phase *= rows[k, k] / size if rows.dtype.kind == "c" else np.sign(rows[k, k])
        logarithm += np.log(size)
    return np.array([phase, logarithm])


def _determinants(matrices: Array) -> tuple[Array, Array]:
    dtype = np.result_type(matrices, np.float64)
    phase, logarithm = np.moveaxis(each_matrix(_phase_and_logarithm, matrices, (2,), dtype), -1, 0)
    return phase, logarithm.real


def det(a: Array) -> Array:
    matrices = square(a)
    phase, logarithm = _determinants(matrices)
    return (phase * np.exp(logarithm)).astype(inexact(matrices))


def slogdet(a: Array) -> tuple[Array, Array]:
    matrices = square(a)
    phase, logarithm = _determinants(matrices)
    return phase.astype(inexact(matrices)), logarithm.astype(inexact(matrices.real))


def matrix_power(a: Array, n: int) -> Array:
    base = square(a)
    if base.dtype.kind not in ("f", "c") and n < 0:
        raise NotImplementedError("a negative power of an integer matrix is not supported")
    if base.dtype.kind in ("f", "c") and n < 0:
        base = inv(base)
    base, result = base.copy(), np.empty(base.shape, base.dtype)
    result[...] = np.eye(base.shape[-1], dtype=base.dtype)
    rest, started = abs(n), False
    while rest > 0:
        if rest & 1:
            result, started = result @ base if started else base.copy(), True
        rest >>= 1
        if rest > 0:
            base = base @ base
    return result


def _cholesky(matrix: Array, upper: bool) -> Array:
    # The factor is built transposed, so that its columns are rows here.
    source = matrix if upper else matrix.T
    n = len(matrix)
    factor = np.zeros((n, n), np.result_type(matrix.dtype, np.float64))
    for start in range(0, n, PANEL):
        stop = min(start + PANEL, n)
        above = factor[:start, start:]
        panel = source[start:stop, start:] - conjugate(above[:, : stop - start]).T @ above
        for k in range(stop - start):
            entry = panel[k, k].real if factor.dtype.kind == "c" else panel[k, k]
            if entry <= 0:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
            root = np.sqrt(entry)
            row = panel[k, k + 1 :] / root
            factor[start + k, start + k] = root
            factor[start + k, start + k + 1 :] = row
            panel[k + 1 :, k + 1 :] -= conjugate(row[: stop - start - k - 1])[:, None] * row
    return factor if upper else factor.T.copy()


def cholesky(a: Array, *, upper: bool = False) -> Array:
    matrices = square(a)
    shape, dtype = matrices.shape[-2:], inexact(matrices)
    return each_matrix(lambda matrix: _cholesky(matrix, upper), matrices, shape, dtype)


FUNCTIONS = (solve, inv, det, slogdet, matrix_power, cholesky)
