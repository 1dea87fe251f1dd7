"""Programs on which a plausible optimisation gives a wrong answer.

CPython with NumPy decides the result, the arguments afterwards, and the type of any exception.
"""

import numpy as np
import pytest
from programs import assert_same_outcome, outcome

import clef

LONG = 300_000  # enough work for threads to be used
TRAPS = []


def trap(*makers, raises=None, rtol=0.0):
    """Register a function, with a maker of arguments for each way in which it is called."""

    def register(function):
        for number, make in enumerate(makers):
            name = function.__name__ + (f"-{number}" if number else "")
            TRAPS.append(pytest.param(function, make, raises, rtol, id=name))
        return function

    return register


def ramp(size=LONG, dtype=np.float64):
    """Small whole numbers, so that sums are exact, and with no short period."""
    return (np.arange(size) * 37 % 1009).astype(dtype)


def overlapping(first, second):
    whole = ramp()
    return whole[first], whole[second]


def same_twice():
    return (ramp(),) * 2


def with_nan_at(position):
    values = ramp()
    values[position] = np.nan
    return (values,)


# Dependences


@trap(lambda: (ramp(),))
def the_right_side_is_read_before_any_write(x):
    x[2:] = 3.0 * x[:-2]
    x[1:] -= x[:-1]
    x += x[::-1]


@trap(lambda: (ramp(), 0.25))
def an_iteration_needs_the_one_before(signal, weight):
    for t in range(1, len(signal)):
        signal[t] += weight * (signal[t - 1] - signal[t])


@trap(lambda: (ramp(),))
def an_iteration_reads_what_the_next_overwrites(x):
    for i in range(len(x) - 1):
        x[i] = x[i + 1] + 1.0


@trap(lambda: (ramp(dtype=np.int64) % 5, ramp(), np.zeros(5), np.zeros(5, np.int64)))
def indirect_writes_collide(bins, weights, totals, latest):
    for i in range(len(bins)):
        totals[bins[i]] += weights[i]
        latest[bins[i]] = i


@trap(
    same_twice,
    lambda: overlapping(slice(2, None), slice(None, -2)),
    lambda: overlapping(slice(None), slice(None, None, -1)),
    lambda: (ramp(), ramp()),
)
def arguments_share_memory(out, x):
    for i in range(1, len(out)):
        out[i] = x[i - 1] - 2.0


@trap(lambda: (LONG,))
def a_second_loop_reads_neighbours_from_the_first(n):
    heights = np.zeros(n)
    curvature = np.zeros(n)
    for i in range(n):
        heights[i] = i * i % 101
    for i in range(1, n - 1):
        curvature[i] = heights[i - 1] - 2.0 * heights[i] + heights[i + 1]
    return curvature


# Views and names


@trap(lambda: (ramp(12).reshape(3, 4),))
def a_view_sees_later_writes(table):
    column = table[:, 1]
    earlier = column.sum()
    table[2] = -50.0
    return earlier, column.sum()


@trap(lambda: (ramp(20),))
def only_augmented_assignment_mutates(x):
    original = x
    x = x * 2.0
    original -= 5.0
    x += 1.0
    return x


# Arithmetic


@trap(lambda: (np.arange(-40, 41), 5), lambda: (np.arange(-40, 41, dtype=np.int8), -7))
def division_rounds_down(x, divisor):
    return x // 8, x % 8, x // -2, x // divisor, x % divisor


@trap(lambda: (np.array([np.iinfo(np.int64).min, 9, -9]), np.array([-1, 0, 0])))
def array_division_never_traps(x, y):
    return x // y, x % y


@trap(lambda: (ramp(dtype=np.uint8),), lambda: (ramp(dtype=np.int8),))
def narrow_elements_wrap_but_their_sum_widens(x):
    tripled = x * 3
    return tripled, tripled // 3, tripled.sum()


@trap(lambda: with_nan_at(0), lambda: with_nan_at(LONG // 2 + 1), lambda: with_nan_at(-1))
def nan_wins_in_extremes(x):
    return x.max(), np.min(x), np.maximum(500.0, x), np.minimum(x, 500.0)


# Fusion


@trap(lambda: (np.linspace(0.0, 2.0, 40),), rtol=1e-14)
def a_long_map_is_not_read_from_a_short_one(x):
    few = np.exp(x[:3])
    many = np.exp(x[:30])
    return few + 1.0, few, many


@trap(lambda: (ramp(49).reshape(7, 7),))
def an_inner_sum_keeps_its_own_index(square):
    shifted = square - 1.0
    across = shifted.sum(axis=1)
    return (shifted * across).sum(axis=1), (across + shifted).sum(axis=0)


# Errors


@trap(lambda: (ramp(), 1), lambda: (ramp(), -LONG - 1), raises=IndexError)
def a_read_out_of_range_fails(x, offset):
    total = 0.0
    for i in range(len(x)):
        total += x[i + offset]
    return total


@trap(lambda: (ramp(8), ramp(9)), lambda: (ramp(9), ramp(8)), raises=ValueError)
def shapes_must_match(x, y):
    x[0] = -1.0
    return x * y


@trap(lambda: (11, 0), lambda: (1.5, 0.0), raises=ZeroDivisionError)
def a_division_fails_though_its_value_is_not_needed(a, b):
    return 0 * (a % b) + 0 * (a // b)


@trap(lambda: (ramp(), ramp(LONG // 3)), raises=IndexError)
def writes_stop_exactly_at_the_error(long, short):
    for i in range(len(long)):
        long[i] = -1.0
        short[i] = i


@trap(lambda: (ramp(4), 0), raises=IndexError)
def the_first_error_in_source_order_wins(x, zero):
    element = x[len(x)]
    x[0] = 7.0
    return 1 // zero + element


@pytest.mark.sampled(2)
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("function", "make", "raises", "rtol"), TRAPS)
def test_native_code_agrees_with_numpy(function, make, raises, rtol, threads):
    expected = outcome(function, make())
    assert expected.error is raises
    assert_same_outcome(outcome(clef.jit(function, threads=threads), make()), expected, rtol=rtol)
