"""The area of the Mandelbrot set: independent pixels, each with a loop of unknown length."""

import numpy as np

LIMIT = 100


def escape_time(real, imaginary):
    x, y = 0.0, 0.0
    for step in range(LIMIT):
        if x * x + y * y > 4.0:
            return step
        x, y = x * x - y * y + real, 2.0 * x * y + imaginary
    return LIMIT


times = np.zeros((120, 240), np.int32)
for row in range(120):
    for column in range(240):
        times[row, column] = escape_time(column / 96 - 2.0, (row + 0.5) / 96)
inside = (times == LIMIT).sum()
print(f"{inside} pixels inside, an area of about {2 * inside / 96**2:.3f}")
print(times[::20, ::30])
