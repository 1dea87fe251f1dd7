"""NumPy's library routines against NumPy: values, dtypes, shapes and errors."""

import importlib.util
from itertools import count

import numpy as np
import pytest

import clef
from clef.hypergraph.errors import Refusal
from tests.hypergraph.agreement import assert_agrees, compiled, names, ramp

NAN, INF = np.nan, np.inf
VECTOR, MATRIX, CUBE = ramp(7), ramp(3, 4), ramp(2, 3, 4)
SQUARE = ramp(4, 4) + np.eye(4)[::-1] * 30
DEFINITE = SQUARE @ SQUARE.T
COMPLEX = SQUARE + 1j * ramp(4, 4, start=5)
HOLED = np.array([5, -9, NAN, 0, 2.5, -5, 5, INF])
SERIALS = count()

# An expression in `a` and `b`, and the values that they take. Only slow tests go past the first.
CASES = {
    "np.mgrid[0:a, 1:b:2], np.ogrid[:a, 0.5:b], np.mgrid[1:a]": [(3, 6), (0, 2), (-2, 3)],
    "np.mgrid[0:1:5j, :a], np.ogrid[1:b:3j]": [(np.int32(2), 2.5)],
    "np.linalg.inv(a), np.linalg.det(a), np.linalg.cholesky(b), np.linalg.norm(a, 1)": [
        (COMPLEX, COMPLEX @ COMPLEX.conj().T)
    ],
    "np.cov(a), np.pad(a, 1), np.gradient(a[0]), np.einsum('ij,ij->i', a, a), sum(x for x in b)": [
        (COMPLEX, COMPLEX[0])
    ],
    "np.indices((a, b)), np.indices((a, b), np.int8, sparse=True)": [(2, 3), (-1, 2)],
    "np.repeat(a, b, axis=1), a.repeat(b), np.repeat(b, 2)": [(CUBE, 2), (CUBE, 0), (CUBE, -1)],
    "np.repeat(a, b, 0)": [(MATRIX, np.array(b)) for b in ([2, 0, 1], [2], [1, 1], [1, -1, 1])],
    "np.linalg.solve(a, b)": [
        (SQUARE, VECTOR[:4]),
        (SQUARE.astype(np.float32), ramp(4, 2, dtype=np.float32)),
        (np.ones((4, 4)), VECTOR[:4]),
        (SQUARE, VECTOR),
    ],
    "np.linalg.inv(a)": [(SQUARE.astype(np.int8), 0), (MATRIX, 0), (np.zeros((0, 0)), 0)],
    "np.linalg.det(a)": [(SQUARE, 0), (np.ones((3, 3)), 0), (np.diag([1e200, -1e200, 1e-200]), 0)],
    "np.linalg.cholesky(a), np.linalg.cholesky(a, upper=True)": [
        (DEFINITE + np.triu(SQUARE, 1) / 9, 0),
        (-DEFINITE, 0),
    ],
    "np.histogram(a, b)": [
        (np.linspace(0.1, 0.8, 15), 7),
        (np.linspace(0.1, 0.8, 15, dtype=np.float32), 7),
        (CUBE.astype(np.int8), 3),
        (np.ones(3), 2),
        (VECTOR[:0], 3),
        (np.array([1, NAN]), 2),
        (VECTOR, 0),
    ],
    "np.histogram(a, 4, (-5, b), True, a * a)": [(HOLED, 5), (HOLED, -5), (HOLED, -6)],
    "np.histogram(a, b), np.histogram(a, b, weights=np.arange(len(a)))": [
        (HOLED, np.array(edges)) for edges in ([-9, 0, 5, 5], [1, 0, 2, 3], [0])
    ],
    "np.cov(a), np.cov(a, rowvar=False, bias=True), np.corrcoef(a, b)": [
        (MATRIX, VECTOR[:4]),
        (MATRIX[:, :1], VECTOR[:1]),
    ],
    "np.cov(a) + 0, np.cov(a, b, ddof=2), np.corrcoef(a)": [(VECTOR, VECTOR**2)],
    "np.einsum('ij,kj', a, b), np.einsum('ij,ij->i', a, b), np.einsum('ba', a)": [
        (MATRIX, MATRIX.astype(np.int8)),
        (MATRIX > 0, MATRIX[:, :1] > 0),
        (MATRIX, MATRIX.T),
    ],
    "np.einsum('ii', a), np.einsum('ii->i', a), np.einsum('...j,jk,k->...', b, a, a[0])": [
        (SQUARE, CUBE),
        (MATRIX.T, CUBE),
    ],
    "a.argmax(1, keepdims=True), a.argmin(keepdims=True), np.ptp(a, 0, keepdims=True)": [(CUBE, 0)],
    "np.count_nonzero(a, (0, 2), keepdims=True), np.logical_or.reduce(a)": [(CUBE, 0)],
    "np.median(a, 0, keepdims=True), np.median(b)": [(CUBE, HOLED), (CUBE[:0], VECTOR)],
    "a.cumsum(-1), np.cumprod(a, 1, np.int8), a.cumsum(), np.maximum.accumulate(b)": [
        (CUBE.astype(np.int8), HOLED),
        (CUBE[:, :0], VECTOR[:0]),
    ],
    "np.tile(a, (2, 1, b)), np.tile(a, b), np.roll(a, (1, b), (0, 1)), np.roll(a, -b)": [
        (MATRIX, 2),
        (MATRIX, 0),
    ],
    "np.diff(a, b), np.diff(a > 0, axis=0)": [(MATRIX, n) for n in (0, 1, 2, 5, -1)],
    "np.stack((a, b), -1), np.concatenate((a, b), None), np.moveaxis(a, 0, -1)": [(CUBE, CUBE)],
    "tuple([np.linalg.norm(a, p, 1, True) for p in (None, 0, 1, 3, np.inf)])": [
        (MATRIX, 0),
        (MATRIX[:, :0], 0),
    ],
    "tuple([np.linalg.norm(a, p, (2, 0)) for p in ('fro', 1, -1, np.inf, -np.inf)])": [(CUBE, 0)],
    "np.squeeze(a), b.squeeze(0)": [(CUBE[:1, :, :1], MATRIX[:1]), (MATRIX, MATRIX)],
    "np.searchsorted(a, b), a.searchsorted(5, side='right')": [
        (np.sort(HOLED), HOLED),
        (VECTOR[:0], MATRIX),
    ],
    "np.interp(a, [-5, 0, 5], b), np.interp(7, [0, 1, 2], b, right=-1)": [
        (HOLED, VECTOR[:3]),
        (HOLED, np.array([INF, 1, INF])),
        (HOLED, VECTOR),
    ],
    "np.interp(a, b, [1, 2, 4, 8]), np.interp(a, b, [1, 2, 4, 8], left=-2, right=-1)": [
        (np.array([0, 2.5, 3, 3.5, INF, NAN, -1]), np.array(knots))
        for knots in ([0, 1, 3, 3], [0, 3, 3, 3], [3, 3, 3, 3], [0, 0, 1, 3])
    ],
    "tuple([np.convolve(a, b, mode) for mode in ('full', 'same', 'valid')])": [
        (VECTOR, VECTOR[:4]),
        (VECTOR[:2], VECTOR),
        (VECTOR[:0], VECTOR),
    ],
    "np.cross(a, b)": [(MATRIX.T, VECTOR[:3]), (VECTOR[:3], VECTOR[3:6]), (VECTOR[:2], VECTOR[:2])],
    "np.gradient(a), np.gradient(a, b, axis=1, edge_order=2)": [
        (MATRIX.astype(np.int8), 0.5),
        (MATRIX[:, :2], 1.0),
    ],
    "np.pad(a, b), np.pad(a, ((0, 1), (b, 2)), constant_values=(7, 8))": [
        (MATRIX, 1),
        (MATRIX, -1),
    ],
    "np.pad(a, (b, 1), 'edge'), np.pad(a, b, mode='wrap')": [(MATRIX, 5), (MATRIX[:0], 1)],
    "sum(a * b for a in a if a > 0), sum([i * j for i in range(b) for j in range(i)], 1)": [
        (VECTOR, 4),
    ],
    "sum(0.1 for _ in range(b)) == 1, sum(row for row in a)": [(MATRIX, 10)],
    "min(x for x in a), max([i * x for i, x in enumerate(a) if i < b])": [(HOLED, 3), (HOLED, 0)],
    "any(a[i] > 0 for i in range(b)), all(x for x in a)": [(VECTOR, 99), (-abs(VECTOR), 99)],
    "any([a[i] > 0 for i in range(b)])": [(VECTOR, 99), (VECTOR, 3)],
    "np.array([i * i for i in range(b)]), np.array([x for x in a if x > -8], np.float32)": [
        (VECTOR, 3),
    ],
    "np.array([[i + j for j in range(b)] for i in range(a)])": [(6, 3)],
    "np.array([a[:i] for i in range(2, b)]), np.array([(x, 1) for x in a])": [
        (VECTOR, 3),
        (VECTOR, 4),
    ],
    "1 if b == 0 else sum(f(a, i) for i in range(b))": [(0, 4)],
    "1 + max(f(a, i) for i in range(b)) if b else 0": [(0, 4)],
}

REFUSED = {
    "np.linalg.norm(a, 2)": "matrix norm",
    "np.histogram(a, 'auto')": "bins",
    "np.pad(a, 1, 'median')": "modes",
    "np.gradient(a[0], a[1])": "spacing",
    "np.einsum('ij->k', a)": "output",
    "np.einsum('ijk', a)": "dimensions",
    "(x for x in a)": "generator",
    "np.array(x for x in a)": "generator",
    "max((x for x in a[0]), default=0)": "arguments",
    "sum((y := x) for x in a)": ":=",
    "np.linalg.pinv(a[None])": "one matrix",
    "np.mgrid[0:2, 1]": "slices",
    "np.fft.fft(a, b / 2)": "must be an integer",
    "np.fft.fftfreq(b * 2.0)": "must be an integer",
    "np.sort(a, kind='merge')": "kind of a sort",
    "np.median(a, (0, 1))": "one axis",
    "np.fill_diagonal(a[None], 1)": "a matrix",
    "np.repeat(a, 2, axis=2)": "out of bounds",
}


@pytest.fixture
def function_of(tmp_path):
    def load(expression):
        path = tmp_path / f"routine{next(SERIALS)}.py"
        path.write_text(f"import numpy as np\ndef f(a, b):\n    return {expression}\n")
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.f

    return load


def check(function, cases, **how):
    for case in cases:
        single = any(getattr(each, "dtype", None) == np.float32 for each in case)
        with np.errstate(all="ignore"):
            assert_agrees(function, lambda case=case: case, rtol=1e-5 if single else 1e-11, **how)


@pytest.mark.sampled(2)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", [each for each in CASES if CASES[each][0][0] is not COMPLEX])
def test_routines_mean_what_numpys_do(function_of, expression):
    check(function_of(expression), CASES[expression][:1], stages=("source",), native=False)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", CASES)
def test_routines_compile(function_of, expression):
    check(function_of(expression), CASES[expression])


@pytest.mark.slow
def test_factorisations_of_several_panels(function_of):
    matrix = np.random.default_rng(0).random((75, 75))
    function = function_of("np.linalg.cholesky(a) + 1, np.linalg.solve(a, b) + 1")
    check(function, [(matrix @ matrix.T + 75 * np.eye(75), matrix)], stages=())


@pytest.mark.parametrize("expression", REFUSED)
def test_refusals_give_place_and_cause(function_of, expression):
    with pytest.raises(Refusal, match=rf"routine\d+\.py:3:.*{REFUSED[expression]}"):
        clef.jit(function_of(expression)).interpret(MATRIX, 2, stage="source")


@pytest.mark.slow
def test_a_product_in_einsum_is_a_contraction(function_of):
    function = function_of("np.einsum('ki,jk->ji', a, b)")
    assert "contract" in names(compiled(function, MATRIX, MATRIX.T).source)


def test_a_comprehension_has_its_own_variables():
    def scoped(a):
        i, total = 7, 0.0
        for k in range(3):
            total += sum(a[i] * k for i in range(len(a)))
        return i, total

    check(scoped, [(VECTOR,)], stages=("source",), native=False)


def test_a_singular_matrix_raises_numpys_error(function_of):
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        clef.jit(function_of("np.linalg.inv(a)")).interpret(np.ones((2, 2)), 0, stage="source")
