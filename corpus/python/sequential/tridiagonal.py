"""The Thomas algorithm for a tridiagonal system: one recurrence forwards and one backwards."""

import numpy as np


def kernel(lower, diagonal, upper, right):
    n = len(diagonal)
    for i in range(1, n):
        factor = lower[i - 1] / diagonal[i - 1]
        diagonal[i] -= factor * upper[i - 1]
        right[i] -= factor * right[i - 1]
    right[-1] /= diagonal[-1]
    for i in range(n - 2, -1, -1):
        right[i] = (right[i] - upper[i] * right[i + 1]) / diagonal[i]


def inputs():
    n = 100_000
    return np.full(n - 1, -1.0), np.full(n, 2.5), np.full(n - 1, -1.0), np.linspace(0.0, 1.0, n)
