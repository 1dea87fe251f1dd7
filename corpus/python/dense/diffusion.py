"""Explicit steps of the heat equation on a plate with one hot edge: a five-point stencil."""

import numpy as np


def kernel(plate, rate, steps):
    for _ in range(steps):
        centre = plate[1:-1, 1:-1]
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        centre += rate * (around - 4.0 * centre)


def inputs():
    plate = np.zeros((300, 400))
    plate[0, :] = 100.0
    return plate, 0.2, 40
