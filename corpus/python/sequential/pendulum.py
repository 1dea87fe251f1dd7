"""The period of a pendulum at several amplitudes, by leapfrog steps until it passes the bottom."""

import math

STEP = 1e-5


def period(angle, length=1.0, gravity=9.81):
    speed = 0.0
    steps = 0
    while angle > 0.0:
        angle += 0.5 * STEP * speed
        speed -= STEP * gravity / length * math.sin(angle)
        angle += 0.5 * STEP * speed
        steps += 1
    return 4.0 * steps * STEP


for degrees in range(10, 180, 40):
    print(f"{degrees} degrees: {period(degrees * math.pi / 180.0, length=2.0):.3f} s")
