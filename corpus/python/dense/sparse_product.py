"""A matrix in compressed rows times a vector: independent rows that read indirectly."""

import numpy as np


def kernel(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        for k in range(starts[row], starts[row + 1]):
            y[row] += values[k] * x[columns[k]]
    return y


def inputs():
    random = np.random.default_rng(3)
    starts = np.zeros(10_001, np.int64)
    starts[1:] = np.cumsum(random.integers(0, 20, 10_000))
    columns = random.integers(0, 10_000, starts[-1], np.int32)
    return starts, columns, random.random(starts[-1]), random.random(10_000)
