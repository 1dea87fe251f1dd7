"""Runs of operations that are done a strip at a time, and those that must not be."""

import numpy as np
import pytest

import clef
from clef.hypergraph.machine import Machine
from clef.hypergraph.operations import STRIPS
from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, ramp


def normalised_rows(a, b):
    shifted = a - a.max(axis=1, keepdims=True)
    return shifted * shifted.sum(axis=1, keepdims=True)


def both_products(a, b):
    return (a @ b[0]) @ a, b[:, 0] @ a, a.sum()


def sweep_along_rows(a, b):
    for j in range(1, a.shape[1]):
        a[1:, j] += a[1:, j - 1] - b[:-1, j]
        b[:-1, j] = a[1:, j] * 2


def sweep_down_columns(a, b):
    scratch = np.empty_like(a)
    scratch[0] = a[0]
    for i in range(1, len(a)):
        scratch[i] = scratch[i - 1] + a[i]
        b[i] = scratch[i] - b[i - 1]


def uneven_heights(a, b):
    sums = a.sum(axis=1)
    b[:3] = sums[:3, None]
    a[:] = a + sums[:, None]
    return sums


def needs_the_row_above(a, b):
    for j in range(1, a.shape[1]):
        a[1:, j] += a[:-1, j - 1]


def needs_one_row_for_all(a, b):
    for k in range(a.shape[1]):
        a[:] = np.minimum(a, a[:, k, None] + a[k])


def needs_the_total(a, b):
    return a - a.sum(axis=0)


def needs_the_rows_reversed(a, b):
    return a.sum(axis=1)[::-1, None] + b


def has_strips(function):
    graph = compiled(function, ramp(9, 5), ramp(9, 5), target=EAGER).scheduled
    return any(STRIPS in op.attributes for op in graph.walk())


def cases(*shapes):
    return [lambda shape=shape: (ramp(*shape), ramp(*shape, start=5)) for shape in shapes]


@pytest.mark.parametrize(
    "function",
    [normalised_rows, both_products, sweep_along_rows, sweep_down_columns, uneven_heights],
)
def test_strips_give_what_whole_arrays_do(function):
    assert has_strips(function)
    shapes = cases((70, 3), (4, 35))
    assert_agrees(function, *shapes, target=EAGER, native=function is both_products)


@pytest.mark.parametrize(
    "function",
    [needs_the_row_above, needs_one_row_for_all, needs_the_total, needs_the_rows_reversed],
)
def test_rows_that_need_other_rows_stay_whole(function):
    assert not has_strips(function)


def test_no_rows():
    def sums(a, x):
        return (a @ x) @ a, a.sum()

    assert_agrees(sums, lambda: (np.ones((0, 3)), np.ones(3)), target=EAGER, native=False)


def test_a_loop_over_time_ends_up_inside_the_threads():
    graph = compiled(sweep_along_rows, ramp(9, 5), ramp(9, 5)).scheduled
    loops = [op for op in graph.walk() if op.name == "for"]
    assert "parallel" in [op.name for op in graph.walk()]
    assert not any(inner.name == "parallel" for op in loops for inner in op.regions[0].walk())


def test_a_few_long_rows_are_still_shared_out(tmp_path, monkeypatch):
    target = tmp_path / "two.toml"
    target.write_text(EAGER.read_text().replace("chunks", "cores = 2\nchunks", 1))
    kernel, sizes = clef.jit(normalised_rows, target=target), []
    allocate = Machine.allocate
    monkeypatch.setattr(
        Machine, "allocate", lambda self, n, type_: sizes.append(n) or allocate(self, n, type_)
    )
    kernel.interpret(ramp(4, 50), ramp(1), stage="scheduled")
    assert sizes.count(2) == 4  # each of two strips has its maxima and its sums
