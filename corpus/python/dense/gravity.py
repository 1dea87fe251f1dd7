"""The pull of every body on every other, by broadcasting: large temporaries that fuse away."""

import numpy as np


def kernel(x, y, mass, softening):
    dx = x[None, :] - x[:, None]
    dy = y[None, :] - y[:, None]
    squared = dx * dx + dy * dy + softening
    weight = mass / (squared * np.sqrt(squared))
    return (weight * dx).sum(axis=1), (weight * dy).sum(axis=1)


def inputs():
    x, y, mass = np.random.default_rng(5).random((3, 900))
    return x, y, mass, 1e-3
