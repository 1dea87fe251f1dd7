"""`numpy.linalg`'s factorisations, for real and complex matrices.

Like NumPy, they work in double precision whatever they return. Inner loops run along rows.
"""

import numpy as np

from .refusal import refuse

type Array = np.ndarray

PANEL = 32  # the rows of a Cholesky factor that one product updates


def conjugate(x: Array) -> Array:
    return np.conj(x) if x.dtype.kind == "c" else x


def _inexact(a: Array) -> np.dtype:
    return a.dtype if a.dtype.kind in ("f", "c") else np.dtype(np.float64)


def _square(a: Array) -> Array:
    matrix = np.asarray(a)
    if matrix.ndim != 2:
        refuse("this function of numpy.linalg is supported for one matrix, of two dimensions")
    if matrix.shape[0] != matrix.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return matrix


def _eliminate(rows: Array) -> int:
    """Make the leading square upper triangular, but for what is left below its diagonal.

    Returns the sign of the permutation, or 0 if a column has no pivot.
    """
    sign = 1
    for k in range(len(rows)):
        best = k + int(np.argmax(np.abs(rows[k:, k])))
        pivot = rows[best, k:].copy()
        if pivot[0] == 0:
            sign = 0
        else:
            if best != k:
                rows[best, k:] = rows[k, k:]
                rows[k, k:] = pivot
                sign = -sign
            factors = rows[k + 1 :, k] / pivot[0]
            rows[k + 1 :, k + 1 :] -= factors[:, None] * pivot[1:]
    return sign


def solve(a: Array, b: Array) -> Array:
    matrix, right = _square(a), np.asarray(b)
    if right.ndim > 2:
        refuse("solve is supported for a right side of one or two dimensions")
    n = len(matrix)
    if len(right) != n:
        raise ValueError("solve: the right side does not have as many rows as the matrix")
    dtype = np.result_type(_inexact(matrix), _inexact(right))
    columns = right[:, None] if right.ndim == 1 else right
    rows = np.empty((n, n + columns.shape[1]), np.result_type(dtype, np.float64))
    rows[:, :n] = matrix
    rows[:, n:] = columns
    if _eliminate(rows) == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    x = (rows[:, n] if right.ndim == 1 else rows[:, n:]).copy()
    for k in range(n - 1, -1, -1):
        if right.ndim == 1:
            x[k] = (x[k] - rows[k, k + 1 : n] @ x[k + 1 :]) / rows[k, k]
        else:
            solved = x[k] / rows[k, k]
            x[k] = solved
            x[:k] -= rows[:k, k, None] * solved
    return np.asarray(x, dtype)


def inv(a: Array) -> Array:
    matrix = _square(a)
    return solve(matrix, np.eye(len(matrix), dtype=np.float32))


def det(a: Array) -> float:
    matrix = _square(a)
    rows = matrix.astype(np.result_type(matrix.dtype, np.float64))
    sign = _eliminate(rows)
    # The product is kept as a logarithm, so that only the result can overflow.
    phase, logarithm = rows.dtype.type(sign), np.float64(0.0)
    for k in range(len(rows) if sign else 0):
        size = abs(rows[k, k])
        phase *= rows[k, k] / size if rows.dtype.kind == "c" else np.sign(rows[k, k])
        logarithm += np.log(size)
    return _inexact(matrix).type(phase * np.exp(logarithm))


def cholesky(a: Array, *, upper: bool = False) -> Array:
    matrix = _square(a)
    # The factor is built transposed, so that its columns are rows here.
    source = matrix if upper else matrix.T
    n = len(matrix)
    factor = np.zeros((n, n), np.result_type(matrix.dtype, np.float64))
    for start in range(0, n, PANEL):
        stop = min(start + PANEL, n)
        above = factor[:start, start:]
        panel = source[start:stop, start:] - conjugate(above[:, : stop - start]).T @ above
        for k in range(stop - start):
            square = panel[k, k].real if factor.dtype.kind == "c" else panel[k, k]
            if square <= 0:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
            root = np.sqrt(square)
            row = panel[k, k + 1 :] / root
            factor[start + k, start + k] = root
            factor[start + k, start + k + 1 :] = row
            panel[k + 1 :, k + 1 :] -= conjugate(row[: stop - start - k - 1])[:, None] * row
    return np.asarray(factor if upper else factor.T.copy(), _inexact(matrix))


FUNCTIONS = (solve, inv, det, cholesky)
