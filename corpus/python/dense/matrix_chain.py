"""Walks of length three in a graph: exact integer products, far cheaper from the right."""

import numpy as np


def kernel(adjacency, targets):
    return adjacency @ adjacency @ adjacency @ targets


def inputs():
    random = np.random.default_rng(1)
    return random.integers(0, 2, (240, 240)), random.integers(0, 2, 240)
