"""Loops with checks run in parallel, and still fail exactly as the source does."""

import math

import numpy as np
import pytest

import clef
from clef.hypergraph.hoisting import FIRST_BLOCK
from tests.hypergraph.agreement import EAGER, assert_agrees, compiled


def into_argument(a, at, out):
    for i in range(len(a)):
        out[i] = math.sqrt(a[i]) + a[at[i]]


def into_local(a, at, out):
    result = np.zeros(len(a))
    for i in range(len(a)):
        result[i] = math.sqrt(a[i]) + a[at[i]]
    out[0] = 7
    return result


def in_place(a, at, out):
    for i in range(len(a)):
        a[i] = math.sqrt(a[i])
        out[i] = 10 // int(at[i] - 99)


def nested(a, at, out):
    for i in range(len(a)):
        for j in range(i % 4):
            out[i] += math.sqrt(a[i]) + a[at[i] - j]


def counted(a, at, out):
    total = 0
    for i in range(len(a)):
        total += int(math.sqrt(a[i])) + int(a[at[i]])
    return total


def checks_what_it_wrote(a, at, out):
    for i in range(len(a)):
        out[i] = a[i] - 1
        a[i] = math.sqrt(out[i])


def may_not_end(a, at, out):
    for i in range(len(a)):
        x = math.sqrt(a[i])
        while at[i] > 50 and x >= 0:  # endless in an iteration that the source never reaches
            x = x * x
        out[i] = x


def sized_by_data(a, at, out):
    for i in range(len(a)):
        x = math.sqrt(a[i])
        for _ in range(at[i] // 99 * 10**15):  # long only where the source never gets to
            x = x * x + 1
        out[i] = x


def sparse_rows(a, at, out):
    for i in range(len(a)):
        for j in range(at[i] // 2, at[i]):
            out[i] += a[j]


def arguments(negative, outside):
    def make():
        a, at = np.arange(1.0, 24.0), np.arange(23)[::-1].copy()
        a[negative], at[outside] = -1, 99
        return a, at, np.zeros(23)

    return make


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "function", [into_argument, into_local, in_place, nested, counted, sparse_rows]
)
def test_the_loop_is_dense_and_the_first_failure_wins(function):
    regions = compiled(function, *arguments([], [])()).regions
    assert any("threads" in each.realization and each.reason != "a map" for each in regions)
    for failures in (([], []), ([5], [17]), ([17], [5, 22]), ([22], []), ([0], [0])):
        assert_agrees(function, arguments(*failures), target=EAGER)


@pytest.mark.parametrize("function", [checks_what_it_wrote, may_not_end, sized_by_data])
def test_other_loops_keep_their_checks_in_order(function):
    assert {r.shape for r in compiled(function, *arguments([], [])()).regions} == {"sequential"}
    assert_agrees(function, arguments([5], [17]), target=EAGER)


def test_a_loop_that_is_meant_to_end_by_failing_does():
    def kernel(n):
        total = 0
        for i in range(n):
            total += 100 // (7 - i * i % 9)
        return total

    with pytest.raises(ZeroDivisionError):
        clef.jit(kernel)(10**18)


@pytest.mark.parametrize("function", [into_argument, into_local])
def test_failures_at_the_edges_of_blocks(function):
    def making(negative, outside):
        def make():
            a, at = np.arange(4.0 * FIRST_BLOCK), np.zeros(4 * FIRST_BLOCK, int)
            a[negative], at[outside] = -1, 10**9
            return a, at, np.zeros(len(a))

        return make

    edge = 3 * FIRST_BLOCK
    failures = (([], []), ([edge], [edge - 1]), ([FIRST_BLOCK], [edge]), ([], [-1]))
    assert_agrees(function, *(making(*each) for each in failures), stages=())
