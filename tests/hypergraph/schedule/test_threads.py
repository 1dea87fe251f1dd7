"""What runs on threads, what must not, and that their number changes no result."""

import numpy as np
import pytest

import clef
from clef import pipeline
from tests.hypergraph.agreement import EAGER, assert_agrees, compiled, names, ramp


def rows(m):
    for i in range(len(m)):
        for j in range(1, len(m)):
            m[i, j] += m[i, j - 1]


def evens_from_odds(m):
    for i in range(len(m) // 2):
        m[2 * i, 0] = m[2 * i + 1, 0]


def integer_sum(m):
    total = 0
    for i in range(len(m)):
        if m[i, 0] > 0:
            total += i
    return total


def wavefront(m):
    for i in range(1, len(m)):
        for j in range(1, len(m)):
            m[i, j] = m[i - 1, j] - m[i, j - 1]


def reads_ahead(m):
    for i in range(len(m) - 1):
        m[i, 0] = m[i + 1, 0]


def one_cell(m):
    for i in range(len(m)):
        m[0, 0] = m[i, 1]


def float_sum(m):
    total = 0.0
    for i in range(len(m)):
        total += m[i, 0] / 3
    return total


@pytest.mark.parametrize("function", [rows, evens_from_odds, integer_sum])
def test_independent_loops_are_threaded(function):
    assert "scf.parallel" in compiled(function, ramp(9, 9)).mlir
    assert_agrees(function, lambda: (ramp(9, 9),), target=EAGER, native=False)


@pytest.mark.parametrize("function", [wavefront, reads_ahead, one_cell, float_sum])
def test_dependent_loops_are_not(function):
    compilation = compiled(function, ramp(9, 9), target=EAGER)
    assert "scf.parallel" not in compilation.mlir
    assert {region.shape for region in compilation.regions} == {"sequential"}


def test_fast_math_opens_the_order_of_a_float_sum():
    assert "scf.parallel" in compiled(float_sum, ramp(9, 9), fast_math=True).mlir


def apart(x, y):
    while x % 1000 != 1:
        x = (x * 7 + 3) % 10007
    while y < 5000:
        y += y % 7 + 1
    return x, y


def chained(x, y):
    while x % 1000 != 1:
        x = (x * 7 + 3) % 10007
    while y < 5000:
        y += x % 7 + 1
    return x, y


@pytest.mark.parametrize(("function", "together"), [(apart, True), (chained, False)])
def test_while_loops_run_together_only_if_independent(function, together):
    assert ("parallel" in names(compiled(function, 5, 6).scheduled)) is together
    assert_agrees(function, lambda: (5, 6))


def test_float_sums_do_not_depend_on_the_number_of_threads():
    def sums(m):
        return m.sum(), m.sum(axis=0), m[0] @ m[1], m[:, :300] @ m[:, :300].T

    m = np.random.default_rng(0).standard_normal((23, 40_001)) * 1e6
    results = [clef.jit(sums, threads=count)(m) for count in (1, 2, 3)]
    assert len({b"".join(np.asarray(x).tobytes() for x in each) for each in results}) == 1
    for actual, expected in zip(results[0], sums(m), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-7)


def test_chunks_cover_each_iteration_once():
    def count(a):
        total = 0
        for i in range(len(a)):
            for j in range(i % 5):
                total += i ^ j
        a += 1
        return total, a.sum()

    sizes = (0, 2, 64, 65, 193, 257)
    assert_agrees(count, *(lambda n=n: (ramp(n),) for n in sizes), target=EAGER)


def product(a, b):
    return a @ b


def plane(a, b):
    b[1:-1, 1:-1] = a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]


def volume(a, b):
    for _ in range(3):
        b[1:-1, 1:-1, 1:-1] = a[2:, 1:-1, 1:-1] - a[1:-1, :-2, 1:-1] + a[1:-1, 1:-1, 2:]
        a[1:-1, 1:-1, 1:-1] = b[:-2, 1:-1, 1:-1] - b[1:-1, 2:, 1:-1] + b[1:-1, 1:-1, :-2]


@pytest.mark.parametrize(("function", "rank"), [(product, 2), (plane, 2), (volume, 3)])
def test_dense_kernels_have_threads_and_lanes(function, rank):
    def make():
        return ramp(*[45] * rank), ramp(*[45] * rank, start=1)

    text = compiled(function, *make()).mlir
    assert "scf.parallel" in text and "vector.load" in text
    assert_agrees(function, make, stages=())


@pytest.mark.parametrize(("size", "linked"), [(8, False), (1_000_000, True)])
def test_only_a_large_script_links_openmp(tmp_path, size, linked):
    path = tmp_path / "script.py"
    path.write_text(f"import numpy as np\nprint((np.arange({size}) % 7).sum())\n")
    executable = pipeline.executable(pipeline.load(path), clef.Options())
    assert (b"libomp" in executable.read_bytes()) is linked
