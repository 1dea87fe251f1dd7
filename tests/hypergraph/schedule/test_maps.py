"""Reductions along one axis, at lengths that do not fill their groups of rows."""

import numpy as np
import pytest

from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, names, ramp


def along_each_axis(m):
    flat = m[0]
    return m.sum(axis=0), m.sum(axis=1), m.max(axis=2), (m > 0).any(axis=1), flat @ flat[0]


@pytest.mark.parametrize("shape", [(2, 2, 2), (5, 3, 19), (4, 9, 35)])
def test_rows_and_columns(shape):
    assert_agrees(along_each_axis, lambda: (ramp(*shape),), target=EAGER)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
def test_empty(shape):
    def sums(m):
        return m.sum(axis=0), m.sum(axis=1)

    assert_agrees(sums, lambda: (np.ones(shape),), target=EAGER)


def test_reductions_over_several_axes():
    def windows(image, weights):
        return (image[:, :, :, None] * weights).sum(axis=(1, 2)), weights.max(axis=(0, 1))

    assert_agrees(windows, lambda: (ramp(5, 2, 3), ramp(2, 3, 11)), target=EAGER)


def test_a_long_sum_in_several_chains():
    def total(a):
        return a.sum()

    assert_agrees(total, lambda: (ramp(3 * 64 + 27),), target=EAGER, native=False)


def test_a_reshaped_array_is_read_without_dividing():
    def flat(a):
        return (a * 2).reshape(-1) + 1

    graph = compiled(flat, ramp(2, 3, 5), realize="scalar").scheduled
    loops = [op for op in graph.walk() if op.name == "for"]
    assert not any("remui" in names(op.regions[0]) for op in loops)
    assert_agrees(flat, lambda: (ramp(2, 3, 5),), target=EAGER, native=False)


def test_a_reduction_that_feeds_another_is_not_redone_for_each_term():
    def spreads(a, out):
        for i in range(len(a)):
            out[i] = ((a[i] - a[i].max()) ** 2).sum()

    def depth(region):
        inner = ((op.name == "for") + depth(each) for op in region.ops for each in op.regions)
        return max(inner, default=0)

    graph = compiled(spreads, ramp(3, 4), ramp(3), realize="scalar").scheduled
    assert max(depth(function.body) for function in graph.functions) == 2
