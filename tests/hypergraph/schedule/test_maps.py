"""Reductions along one axis, at lengths that do not fill their groups of rows."""

import numpy as np
import pytest

from tests.hypergraph.agreement import EAGER, assert_agrees, ramp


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
