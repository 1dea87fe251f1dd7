"""What `--check` accepts, and what it must not."""

import numpy as np
import pytest

from clef.cli.comparison import differences, text_differences, value_differences
from clef.cli.execution import Outcome

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        ("x = 0.30000000000000004, 7\n", "x = 0.3, 7\n", True),
        ("[1.00000001e-20 2.]\n", "[1e-20 2.]\n", True),
        ("nan inf\n", "nan inf\n", True),
        ("0.31\n", "0.3\n", False),
        ("10000000001\n", "10000000000\n", False),
        ("3.0\n", "3\n", False),
        ("0.50\n", "0.5\n", False),
        ("-0.0\n", "0.0\n", False),
        ("y = 0.3\n", "x = 0.3\n", False),
        ("nan\n", "0.3\n", False),
        ("a", "a\n", False),
        ("a\n", "a\nb\n", False),
    ],
)
def test_text(actual, expected, same):
    assert (not list(text_differences(actual, expected, None))) == same


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        (np.array([1e3, 1e-8, NAN, INF]), np.array([1e3, 0, NAN, INF]), True),
        (np.float32(1.00001), np.float32(1), True),
        ((1, (2.0, None)), (np.int64(1), (np.float64(2), None)), True),
        (np.zeros((0, 3)), np.zeros((0, 3)), True),
        (1.00001, 1.0, False),
        (np.array([2.0, INF]), np.array([1.0, INF]), False),
        (np.array([1.0, NAN]), np.array([1.0, 1.0]), False),
        (np.array([1.0, 1.0]), np.array([1.0, NAN]), False),
        (INF, -INF, False),
        (2**62 + 1, 2**62, False),
        (0, 2**64, False),
        (True, 1, False),
        (np.zeros(3, np.float32), np.zeros(3), False),
        (np.zeros((1, 3)), np.zeros(3), False),
        ((1, 2), (1, 2, 3), False),
        (None, np.zeros(3), False),
    ],
)
def test_values(actual, expected, same):
    assert (not list(value_differences("it", actual, expected, None))) == same


def test_a_tolerance_applies_to_floats_alone():
    assert not list(value_differences("it", 1.05, 1.0, 0.1))
    assert not list(text_differences("1.05", "1.0", 0.1))
    assert list(value_differences("it", 105, 100, 0.1))
    assert list(value_differences("it", 1 + 2**-52, 1.0, 0))


def test_the_ending_and_the_arguments_are_compared_but_not_an_error_s_text():
    reference = Outcome("raised IndexError", "", detail="one", arguments=(3, np.eye(2)))
    same = Outcome("raised IndexError", "", detail="other", arguments=(3, np.eye(2)))
    other = Outcome("returned", "", arguments=(3, np.diag([1.0, 5.0])))
    assert not list(differences(same, reference, None))
    assert list(differences(other, reference, None)) == [
        "native code returned, but the reference raised IndexError (one)",
        "argument 2 at [1, 1] is 5.0, expected 1.0 (1 of 4 differ)",
    ]
