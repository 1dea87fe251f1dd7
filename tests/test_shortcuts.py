"""A kernel that has been called often still treats every other kind of argument as it should."""

import numpy as np
import pytest

import clef
from clef import kernel as module
from tests.hypergraph.agreement import ramp

SCALE = 2


def shifted(a, b, k, x, is_on):
    a[1:] = b[:-1] * SCALE + x
    return (a[k] if is_on else x), a + b, a


@pytest.fixture(scope="module")
def hot():
    kernel = clef.jit(shifted)
    for _ in range(module.OFTEN + 1):
        kernel(ramp(6), ramp(6), 1, 0.5, True)
    return kernel


@pytest.mark.parametrize("size", [2, 9, 5000])
@pytest.mark.parametrize("is_on", [False, True])
def test_plain_arguments_are_not_analysed(hot, size, is_on, monkeypatch):
    monkeypatch.setattr(module, "arguments_of", None)
    ours, theirs = ((ramp(size), ramp(size, start=3), 1, -1.5, is_on) for _ in range(2))
    result = hot(*ours)
    np.testing.assert_equal((result, ours), (shifted(*theirs), theirs))
    assert result[2] is ours[0]


def read_only(array):
    array.flags.writeable = False
    return array


OTHERS = {
    "the same array": lambda a: (a, a, 1, 0.5, True),
    "an overlap of one element": lambda a: (a[:4], a[3:7], 1, 0.5, True),
    "a stride": lambda a: (a[::2], ramp(4), 1, 0.5, True),
    "another dtype": lambda a: (a, ramp(8, dtype=np.int64), 1, 0.5, True),
    "another rank": lambda a: (a, ramp(8, 1), 1, 0.5, True),
    "an extent of one": lambda a: (a, ramp(1), 1, 0.5, True),
    "no elements": lambda a: (a[:0], ramp(0), 1, 0.5, True),
    "no right to write": lambda a: (read_only(a), ramp(8), 1, 0.5, True),
    "a failed guard": lambda a: (a, ramp(8), 8, 0.5, True),
    "a huge int": lambda a: (a, ramp(8), 2**64 + 1, 0.5, True),
    "an int for a float": lambda a: (a, ramp(8), 1, 3, True),
    "too few": lambda a: (a, ramp(8), 1, 0.5),
}


@pytest.mark.parametrize("make", OTHERS.values(), ids=OTHERS)
def test_any_other_takes_the_general_way(hot, make):
    array = ramp(8)
    assert hot._shortcut(make(array)) is module.MISSED
    np.testing.assert_equal(array, ramp(8))


def test_a_changed_global_is_still_seen(hot, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert hot._shortcut((ramp(6), ramp(6), 1, 0.5, True)) is module.MISSED


def test_a_changed_number_of_threads_is_still_seen(hot, monkeypatch):
    monkeypatch.setenv("CLEF_THREADS", "1")
    assert hot._shortcut((ramp(6), ramp(6), 1, 0.5, True)) is module.MISSED


def test_a_failure_is_raised():
    kernel = clef.jit(lambda a, at: a[at[0]])
    for _ in range(module.OFTEN + 1):
        assert kernel(np.arange(3.0), np.array([2, 0])) == 2
    with pytest.raises(IndexError):
        kernel(np.arange(3.0), np.array([3, 0]))
