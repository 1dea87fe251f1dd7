"""Filters that need no list, and the blocks of those that do."""

import numpy as np
import pytest

from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, names, ramp


def copies_survivors(function):
    graph = compiled(function, ramp(9), ramp(9), realize="scalar").scheduled
    return "loop" in names(graph)


def counted_and_summed(a, b):
    picked = a[b > 0]
    a[:] = 0
    return len(picked), picked.sum(), (picked * picked).sum()


def needs_its_own_mean(a, b):
    picked = a[b > 0]
    return np.abs(picked - picked.sum()).sum()


def weighted_by_position(a, b):
    picked = a[b > 0]
    return (picked * np.arange(len(picked))).sum()


def with_nans_left_out():
    a, b = ramp(70), ramp(70, start=3)
    a[b <= 0] = np.nan
    return a, b


@pytest.mark.parametrize(
    ("function", "lists"),
    [(counted_and_summed, False), (needs_its_own_mean, True), (weighted_by_position, True)],
)
def test_reductions_of_a_filter(function, lists):
    assert copies_survivors(function) == lists
    assert_agrees(function, with_nans_left_out, target=EAGER, native=False)


def test_empty_full_and_mixed_blocks():
    def pick(a, mask):
        return a[mask]

    mask = np.repeat([False, True, True, False, True], [64, 64, 30, 50, 60])
    assert_agrees(pick, lambda: (ramp(len(mask)), mask), target=EAGER)


def test_a_list_that_is_only_counted_is_not_computed():
    def counted(a):
        return a.sum(axis=1), a.max(axis=1), np.exp(a.sum(axis=0))[a[0] > 0].size

    assert "exp" not in names(compiled(counted, ramp(20, 3), realize="scalar").scheduled)
    assert_agrees(counted, lambda: (ramp(20, 3),), target=EAGER, native=False)
