"""A lazy random walk between two walls, by repeated squaring of its transition matrix."""

import numpy as np

STATES = 6

transition = 0.5 * np.eye(STATES)
for state in range(STATES):
    transition[state, max(state - 1, 0)] += 0.125
    transition[state, min(state + 1, STATES - 1)] += 0.375
print(transition)
for _ in range(3):
    transition = transition @ transition
print("after eight steps from the left wall:", transition[0])
print("expected positions:", transition @ np.arange(STATES))
