"""Eigenvalues, singular values, and the least squares that rest on them.

There are no eigenvectors or singular vectors, since their signs would not be LAPACK's.
"""

import numpy as np

from .linalg import conjugate, each_matrix, inexact, square
from .quicksort import arrange
from .refusal import refuse

type Array = np.ndarray

EPSILON = 2.0**-52
MOST_SWEEPS = 60


def _unit(a: Array) -> float:
    """A divisor after which no square of an element overflows."""
    largest = np.float64(np.abs(a).max() if a.size else 0)
    if not np.isfinite(largest):
        raise np.linalg.LinAlgError("the iteration did not converge")
    return np.exp2(np.floor(np.log2(largest))) if largest > 0 else np.float64(1)


def _mirror(x: Array) -> tuple[Array, float]:
    """The normal of the reflection that takes `x` to its first axis, and where `x` lands.

    The normal has length sqrt(2), or is zero if `x` is.
    """
    size, head = np.sqrt(np.sum(np.abs(x) ** 2)), abs(x[0])
    phase = x[0] / head if head > 0 else x.dtype.type(1)
    normal = x.copy()
    normal[0] += phase * size
    normal *= 1 / (np.sqrt(size) * np.sqrt(size + head)) if size > 0 else 0.0
    return normal, -phase * size


def _tridiagonal(matrix: Array) -> tuple[Array, Array]:
    """The diagonal and the one beside it, of a real matrix with the same eigenvalues."""
    n = len(matrix)
    beside = np.zeros(n)
    for k in range(n - 1):
        normal, landed = _mirror(conjugate(matrix[k, k + 1 :]))
        beside[k] = abs(landed)
        rest = matrix[k + 1 :, k + 1 :]
        image = rest @ normal
        image -= np.vdot(normal, image) / 2 * normal
        rest -= normal[:, None] * conjugate(image) + image[:, None] * conjugate(normal)
    return matrix.real[np.diag_indices(n)], beside


def _chase(diagonal: Array, beside: Array, low: int, high: int) -> None:
    """One implicit QL step, with Wilkinson's shift, on the rows from `low` to `high`."""
    slope = (diagonal[low + 1] - diagonal[low]) / (2 * beside[low])
    shift = diagonal[low] - beside[low] / (slope + np.copysign(np.hypot(slope, 1.0), slope))
    g, sine, cosine, moved = diagonal[high] - shift, np.float64(1), np.float64(1), np.float64(0)
    for at in range(high - 1, low - 1, -1):
        f, b = sine * beside[at], cosine * beside[at]
        radius = np.sqrt(f * f + g * g)
        beside[at + 1] = radius
        sine, cosine = (f / radius, g / radius) if radius > 0 else (radius, np.float64(1))
        g = diagonal[at + 1] - moved
        radius = (diagonal[at] - g) * sine + 2 * cosine * b
        moved = sine * radius
        diagonal[at + 1] = g + moved
        g = cosine * radius - b
    diagonal[low] -= moved
    beside[low], beside[high] = g, 0


def _eigenvalues(lower: Array) -> Array:
    below = np.tril(lower, -1).astype(np.result_type(lower, np.float64))
    matrix = below + conjugate(below).T
    matrix[np.diag_indices(len(lower))] = lower.real[np.diag_indices(len(lower))]
    unit = _unit(matrix)
    diagonal, beside = _tridiagonal(matrix / unit)
    low, steps, n = 0, 0, len(diagonal)
    while low < n - 1:
        high = low
        while high < n - 1 and abs(beside[high]) > EPSILON * max(
            abs(diagonal[high]) + abs(diagonal[high + 1]), EPSILON
        ):
            high += 1
        if high == low:
            low += 1
        else:
            steps += 1
            if steps > MOST_SWEEPS * n:
                raise np.linalg.LinAlgError("Eigenvalues did not converge")
            _chase(diagonal, beside, low, high)
    arrange(diagonal)
    return diagonal * unit


def eigvalsh(a: Array, UPLO: str = "L") -> Array:
    if UPLO not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    matrices = square(a)
    lower = matrices if UPLO in ("L", "l") else np.swapaxes(matrices, -1, -2)
    return each_matrix(_eigenvalues, lower, lower.shape[-1:], inexact(lower.real))


def _orthogonalise(rows: Array, width: int) -> None:
    """Jacobi's rotations of pairs of rows, until their first `width` columns are orthogonal."""
    negligible = np.sum(rows[:, :width] ** 2) * EPSILON**4
    for _ in range(MOST_SWEEPS):
        settled = True
        for i in range(len(rows)):
            for j in range(i):
                one, other = rows[i, :width], rows[j, :width]
                a, b, c = one @ one, other @ other, one @ other
                if min(a, b) > negligible and c * c > a * b * width * EPSILON**2:
                    settled = False
                    slope = (b - a) / (2 * c)
                    tangent = np.copysign(1.0, slope) / (abs(slope) + np.sqrt(1 + slope * slope))
                    cosine = 1 / np.sqrt(1 + tangent * tangent)
                    for k in range(rows.shape[1]):
                        x, y = rows[i, k], rows[j, k]
                        rows[i, k] = cosine * (x - tangent * y)
                        rows[j, k] = cosine * (y + tangent * x)
        if settled:
            break


def _decomposed(a: Array, b: Array) -> tuple[Array, Array, float]:
    """For `a = U S V.T`: the rows `[S V.T, U.T b]`, with `S` in the unit that is given last;
    and the squared length of what lies outside the span of `U`, for each column of `b`."""
    (m, n), unit = a.shape, _unit(a)
    # The columns are rows here, so that the long loops run along memory.
    columns = np.empty((n + b.shape[1], m))
    columns[:n] = a.T / unit
    columns[n:] = b.T
    for k in range(min(m, n)):
        normal, landed = _mirror(columns[k, k:])
        rest = columns[k + 1 :, k:]
        rest -= (rest @ normal)[:, None] * normal
        columns[k, k : min(m, n)] = 0
        columns[k, k] = landed
    rows = columns[:, : min(m, n)].T.copy()
    _orthogonalise(rows, n)
    return rows, np.sum(columns[n:, min(m, n) :] ** 2, 1), unit


def _matrix(a: Array) -> Array:
    matrix = np.asarray(a)
    if matrix.ndim != 2:
        refuse("this function of numpy.linalg is supported for one matrix, of two dimensions")
    return matrix


def svdvals(x: Array) -> Array:
    matrix = _matrix(x)
    rows, _, unit = _decomposed(matrix, np.empty((len(matrix), 0)))
    return (np.sort(np.sqrt(np.sum(rows**2, 1)))[::-1] * unit).astype(inexact(matrix))


def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Array:
    if compute_uv:
        refuse("svd is supported only with compute_uv=False")
    return svdvals(a)


def matrix_rank(A: Array, tol: float | None = None) -> int:
    values = svdvals(A)
    largest = values[0] if len(values) else values.dtype.type(0)
    least = largest * max(np.shape(A)) * np.finfo(values.dtype).eps if tol is None else tol
    return np.count_nonzero(values > least)


def _least_squares(a: Array, b: Array, cutoff: float) -> tuple[Array, Array, int, Array]:
    n = a.shape[1]
    rows, residuals, unit = _decomposed(a, b)
    squares = np.sum(rows[:, :n] ** 2, 1)
    values = np.sqrt(squares)
    kept = values > cutoff * (values.max() if len(values) else 0)
    weights = np.where(kept[:, None], rows[:, n:] / squares[:, None], 0)
    return rows[:, :n].T @ weights / unit, residuals, np.count_nonzero(kept), values * unit


def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, int, Array]:
    matrix, right = _matrix(a), np.asarray(b)
    columns = _matrix(right[:, None] if right.ndim == 1 else right)
    (m, n), dtype = matrix.shape, np.result_type(inexact(matrix), inexact(right))
    if len(right) != m:
        raise np.linalg.LinAlgError("Incompatible dimensions")
    cutoff = np.float64(np.finfo(np.float64).eps * max(m, n) if rcond is None else rcond)
    # LAPACK takes any cutoff outside this range for the precision of the machine.
    cutoff = cutoff if 0 < cutoff < 1 else np.float64(EPSILON / 2)
    x, residuals, rank, values = _least_squares(matrix, columns, cutoff)
    return (
        (x[:, 0] if right.ndim == 1 else x).astype(dtype),
        residuals[: len(residuals) if rank == n and m > n else 0].astype(dtype),
        np.int32(rank),
        np.sort(values)[::-1].astype(dtype),
    )


def pinv(a: Array, rcond: float | None = None) -> Array:
    matrix = _matrix(a)
    m, n = matrix.shape
    # The identity is of the shorter side.
    wide = matrix.copy() if m <= n else matrix.T.copy()
    x = _least_squares(wide, np.eye(len(wide)), 1e-15 if rcond is None else rcond)[0]
    return (x if m <= n else x.T.copy()).astype(inexact(matrix))


def polyfit(x: Array, y: Array, deg: int) -> Array:
    places, values = np.asarray(x) + 0.0, np.asarray(y) + 0.0
    if places.ndim != 1 or values.ndim > 2:
        refuse("polyfit takes a vector, and a vector or a matrix")
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if len(places) == 0 or len(places) != len(values):
        raise TypeError("expected x and y to have the same length, which is not 0")
    powers = np.ones((int(deg) + 1, len(places)))
    for row in range(len(powers) - 2, -1, -1):
        powers[row] = powers[row + 1] * places
    scale = np.sqrt(np.sum(powers * powers, 1))
    columns = values[:, None] if values.ndim == 1 else values
    cutoff = len(places) * np.finfo(places.dtype).eps
    fit = _least_squares((powers / scale[:, None]).T, columns, cutoff)[0] / scale[:, None]
    return fit[:, 0].copy() if values.ndim == 1 else fit


FUNCTIONS = (eigvalsh, svdvals, svd, matrix_rank, lstsq, pinv)
