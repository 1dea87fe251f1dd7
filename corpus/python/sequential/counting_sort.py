"""The stable order of 8-bit keys: a colliding histogram, a running sum and a scatter."""

import numpy as np


def kernel(keys):
    slots = np.zeros(256, np.int32)
    for i in range(len(keys)):
        slots[keys[i]] += 1
    for key in range(1, 256):
        slots[key] += slots[key - 1]
    order = np.zeros(len(keys), np.int32)
    for i in range(len(keys) - 1, -1, -1):
        slots[keys[i]] -= 1
        order[slots[keys[i]]] = i
    return order


def inputs():
    return (np.random.default_rng(8).integers(0, 256, 100_000, np.uint8),)
