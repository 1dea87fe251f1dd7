"""Levenshtein distance between two byte strings, in two rows that swap roles."""

import numpy as np


def kernel(first, second):
    previous = np.arange(len(second) + 1)
    current = np.zeros(len(second) + 1, np.int64)
    for i in range(len(first)):
        current[0] = i + 1
        for j in range(len(second)):
            change = 0 if first[i] == second[j] else 1
            current[j + 1] = min(previous[j] + change, previous[j + 1] + 1, current[j] + 1)
        previous, current = current, previous
    return previous[-1]


def inputs():
    random = np.random.default_rng(7)
    return random.integers(0, 4, 400, np.uint8), random.integers(0, 4, 450, np.uint8)
