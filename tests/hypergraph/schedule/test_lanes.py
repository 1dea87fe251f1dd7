"""Vector loops, at lengths on each side of a whole number of vectors."""

import numpy as np
import pytest

from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, names, ramp


def directions(a, b, out):
    out[::-1] = a + b[::-1]
    half = len(a) // 2
    out[: 2 * half : 2] -= a[1::2] * b[::-2][:half]
    for i in range(len(a)):
        b[len(a) - 1 - i] = a[i] if a[i] > 2 else out[i]


def reductions(a, b, out):
    odd = np.where(a % 2 == 0, -1, 1)
    return a.sum(), (a + 20).min(), (b - 20).max(), odd.prod(), (a > -20).all(), (a > 90).any()


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint16])
@pytest.mark.parametrize("function", [directions, reductions])
def test_tails_and_directions(function, dtype):
    def case(n):
        return lambda: tuple(ramp(n, dtype=np.int64, start=k).astype(dtype) for k in (0, 3, 8))

    assert_agrees(function, case(3), case(64), case(71), realize="simd")


def test_strided_and_empty_arguments():
    def blend(a, b):
        a += b * 2
        return a.sum(axis=0), (a - b).sum(axis=1)

    assert_agrees(
        blend,
        lambda: (ramp(5, 19)[::-1, ::-2], ramp(10, 5).T),
        lambda: (ramp(6, 19)[::2, 1:], np.broadcast_to(ramp(18), (3, 18))),
        lambda: (ramp(5, 4)[:, :0], ramp(4, 10)[:0, ::2].T),
        lambda: (ramp(5, 4)[:0, ::-1], ramp(0, 4)),
        realize="simd",
        target=EAGER,
    )


def test_a_masked_tail_neither_gathers_nor_divides_out_of_turn():
    def look_up(table, keys, divisors):
        total, mixed = 0, 0
        for i in range(len(keys)):
            total -= keys[i] * i
            mixed ^= divisors[i] + i
        return table[keys] // divisors, total, mixed

    def case(n):
        return lambda: tuple(ramp(size, dtype=np.int64) for size in (15, n, n))

    assert_agrees(look_up, case(2), case(131), realize="simd", target=EAGER)


def test_an_arm_touches_memory_only_in_the_lanes_that_take_it():
    def padded(a, k):
        out, count = np.ones(len(a) + 9), 0
        for i in range(len(out)):
            if i < len(a):
                if a[len(a) - 1 - i] > 0:
                    out[i] = a[i]
                    count += i
            elif 0 <= k < len(a):
                out[i] = a[k]
        return out, count

    assert_agrees(padded, lambda: (ramp(11), 2), lambda: (ramp(11), 999), realize="simd")


def test_only_independent_loops_have_lanes():
    def scale(a):
        for i in range(len(a)):
            a[i] = a[i] * 3

    def prefix(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1]

    assert "first_lanes" in names(compiled(scale, ramp(99)).scheduled)
    assert "vector" not in compiled(prefix, ramp(99), realize="simd").mlir
    assert "vector" not in compiled(scale, ramp(99), realize="scalar").mlir


def test_branches_run_under_masks():
    def kernel(a, b, empty):
        for i in range(len(a)):
            if i < len(b):
                a[i] = b[i] * 2 if b[i] > 0 else -a[i]
            elif i < len(empty):
                a[i] += empty[0]

    def arguments():
        return np.arange(37.0), np.arange(21.0) - 9, np.zeros(0)

    assert "vector.maskedstore" in compiled(kernel, *arguments()).mlir
    assert_agrees(kernel, arguments)


def test_an_axis_that_may_be_broadcast_is_read_in_whole_vectors():
    def added(a, mask, b):
        return a[mask] + b[: int(b[0])]

    def case(count):
        return lambda: (ramp(11), np.arange(11) < 9, np.full(9, float(count)))

    graph = compiled(added, *case(9)()).scheduled
    arms = [op.regions for op in graph.walk() if op.name == "branch"]
    assert any("load" in names(one) and "load_lanes" in names(other) for one, other in arms)
    assert_agrees(added, case(9), case(1))
