"""Simpson's rule for pi and for the Gaussian integral: maps that feed strided sums."""

import math

import numpy as np

INTERVALS = 1_000_000


def simpson(y, width):
    inner = 4.0 * y[1:-1:2].sum() + 2.0 * y[2:-1:2].sum()
    return (y[0] + inner + y[-1]) * width / (3.0 * INTERVALS)


x = np.linspace(0.0, 1.0, INTERVALS + 1)
print(f"pi is {simpson(4.0 / (1.0 + x * x), width=1.0):.9f}")
t = 12.0 * x - 6.0
print(f"its root is {simpson(np.exp(-t * t), width=12.0):.9f}, or {math.sqrt(math.pi):.9f}")
