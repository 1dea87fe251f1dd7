"""The packed matrix product, at sizes that fill no tile."""

import numpy as np
import pytest

from clef.hypergraph.operations import WORK
from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, names, ramp


def product(a, b):
    return a @ b


def case(m, k, n, dtype=np.float64):
    return lambda: (ramp(m, k, dtype=dtype), ramp(k, n, dtype=dtype, start=4))


@pytest.mark.parametrize("realize", [None, "scalar"])
def test_odd_and_empty_shapes(realize):
    shapes = [(5, 9, 11), (2, 2, 2), (9, 5, 3), (0, 3, 2), (3, 0, 2), (3, 2, 0)]
    assert_agrees(product, *(case(*shape) for shape in shapes), target=EAGER, realize=realize)


def test_tiny_products_and_the_first_that_are_not():
    def turned(a, b):
        return a @ b, b.T @ a.T

    assert_agrees(turned, case(4, 4, 4), case(2, 3, 4), case(4, 5, 3), case(1, 1, 1), stages=())


def test_axes_of_extent_one():
    assert_agrees(product, case(1, 5, 3), case(3, 1, 9), case(3, 5, 1), target=EAGER)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int8, np.bool_])
def test_element_types(dtype):
    assert_agrees(product, case(3, 6, 5, dtype), target=EAGER)


def test_sizes_past_one_block_of_the_real_target():
    assert_agrees(product, case(203, 517, 29), case(7, 3, 1001), case(3, 0, 2), stages=())


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("target", "dtype"), [("cpu", "f4"), ("cpu", "f8"), ("avx2", "f8")])
def test_operands_that_are_turned_in_registers(target, dtype):
    def turned(a, b):
        return a[1:, 2:] @ b[:, 2:].T

    def operands(m, k, n):
        return lambda: (ramp(m, k, dtype=dtype), ramp(n, k, dtype=dtype, start=4))

    assert "zip_lanes" in names(compiled(turned, *operands(20, 9, 9)(), target=target).scheduled)
    assert_agrees(turned, operands(43, 403, 101), operands(20, 9, 50), target=target, stages=())


def test_the_interpreter_turns_operands_too():
    def turned(a, b):
        return a @ b.T

    assert_agrees(turned, lambda: (ramp(17, 9), ramp(25, 9, start=4)), native=False)


def test_operands_that_are_views_or_maps():
    def mixed(a, b):
        a[:, :3] = (a.T[::-1] * 2).T @ (b[:, ::2] + 1)
        return a.T @ a, b.T @ b[::-1]

    assert_agrees(mixed, case(5, 7, 6), target=EAGER)


def test_padding_spreads_no_nan():
    def make():
        a, b = case(3, 5, 3)()
        a[2, 4], b[0, 2] = np.inf, np.nan
        return a, b

    assert_agrees(product, make, target=EAGER)


def test_a_symmetric_product_is_half_computed_and_mirrored():
    def gram(a, b):
        return (a + 1).T @ (a + 1)

    assert_agrees(gram, case(6, 19, 2), case(3, 5, 2), target=EAGER, native=False)
    assert_agrees(gram, case(300, 131, 2), stages=())


@pytest.mark.parametrize(
    ("subscripts", "left", "right", "is_product"),
    [
        ("bik,bkj->bij", (2, 5, 6), (2, 6, 9), True),
        ("abk,kcd->abcd", (2, 3, 5), (5, 3, 3), True),
        ("jk,ik->ij", (9, 5), (3, 5), True),
        ("ijk,ijk->ij", (2, 3, 5), (2, 3, 5), False),
    ],
)
def test_maps_that_are_products(subscripts, left, right, is_product):
    def contracted(a, b):
        return np.einsum(subscripts, a, b)

    def make():
        return ramp(*left), ramp(*right, start=4)

    graph = compiled(contracted, *make(), target=EAGER).scheduled
    assert ("prefetch" in names(graph)) == is_product
    assert_agrees(contracted, make, target=EAGER, native=False)


def test_products_that_only_read_share_their_code():
    def three(a, b):
        return a @ b, b @ a, a[1:] @ b[:, 1:]

    graph = compiled(three, *case(4, 4, 4)()).scheduled
    calls = [op for op in graph.function("program").body.walk() if WORK in op.attributes]
    assert (len(calls), len({op.attributes["callee"] for op in calls})) == (3, 1)
    assert_agrees(three, case(7, 6, 7), target=EAGER, native=False)
