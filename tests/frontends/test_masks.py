"""Reading and assigning under a mask, without a list of the elements that it picks."""

import numpy as np
import pytest
from programs.agreement import agrees, function_of

import clef
from clef.hypergraph.errors import Refusal
from tests.hypergraph.agreement import assert_agrees, names, ramp


def _overlapping():
    a = ramp(4, 3)
    return a[1:], a[:-1], ramp(3, 3) > 0


@agrees(
    (ramp(2, 3), ramp(3, 2, start=4).T, ramp(2, 3) > 0),
    (ramp(5) * 1j, ramp(5, dtype=np.int8), ramp(5) > 99),
    (ramp(0), ramp(0), ramp(0) > 0),
    (ramp(3), ramp(4), ramp(3) > 0),
    (ramp(3), ramp(1), ramp(3) > 0),
    (ramp(3), ramp(3), ramp(4) > 0),
    (ramp(2, 3), ramp(2, 3, start=1), np.array([False, True])),
    _overlapping,
)
def test_elementwise_assignments(a, b, m):
    scale = 3
    a[m] = a[m] ** 2 - np.maximum(abs(b[m]), 2) * scale
    a[m] += -b[m]
    a[m] *= 2
    a[m] += a[m] / 10**20 * -(2**70)
    return a[m], b[m]


@agrees((np.array([2, 3, 4]), np.array([2, -1, 0])))
def test_what_is_not_picked_cannot_fail(a, b):
    m = b >= 0
    a[m] = a[m] ** b[m]
    a[m] = np.power(a[m], b[m])
    m[m] = ~m[m]
    return m


@agrees((ramp(6), ramp(6, start=2)))
def test_other_assignments(a, b):
    m = a > 0
    a[m] = b[m] - b[m].sum()
    picked = b[m]
    a[m] += picked
    b[m] = np.cumsum(a[m])


@agrees((ramp(2, 3), ramp(2, 3, start=2)), (ramp(3), ramp(4)), (ramp(2, 3), ramp(2)))
def test_a_comparison_as_the_mask(a, b):
    least = 1
    a[a > 0] = a[a > 0] ** -2.0
    a[b >= least] += 2
    a[a < 0] = -a[a < -0.0]


def test_no_list_is_made():
    def step(a, b):
        m = b > 0
        a[m] = a[m] * b[m] + 1
        a[a > 0] = a[a > 0] ** -1.5

    assert not {"for", "scatter", "compress"} & {*names(clef.jit(step).graph(ramp(4), ramp(4)))}


def test_an_update_does_not_change_the_kind(tmp_path):
    kernel = function_of(tmp_path / "kernel.py", "def kernel(a, m):\n    a[m] += 0.5\n")
    with pytest.raises(Refusal, match="does not cast a float64"):
        clef.jit(kernel).graph(np.arange(3), np.ones(3, bool))


@pytest.mark.slow
def test_native_filters():
    def sieve(a, z, rows, sums):
        for k in range(3):
            keep = a > k
            a, z = a[keep], z[keep]
        for k in range(len(rows)):
            sums[k] = rows[k][rows[k] > 0].sum()
        return a, z, keep[keep], rows[rows < 0]

    def arguments():
        return ramp(9000)[::-2], ramp(4500) * 1j, ramp(70, 9), np.zeros(70)

    assert_agrees(sieve, arguments)
