"""Scaled dot-product attention in single precision: two products around a row-wise softmax."""

import math

import numpy as np


def kernel(queries, keys, values):
    scores = queries @ keys.T / math.sqrt(keys.shape[1])
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights @ values / weights.sum(axis=1, keepdims=True)


def inputs():
    queries, keys, values = np.random.default_rng(6).random((3, 512, 64), np.float32)
    return queries, keys, values
