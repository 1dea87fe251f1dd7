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
SERIALS = count()

# An expression in `a` and `b`, and the values that they take.
CASES = {
    "np.mgrid[0:a, 1:b:2], np.ogrid[:a, 0.5:b], np.mgrid[1:a]": [(3, 6), (0, 2), (-2, 3)],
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
}

REFUSED = {
    "np.linalg.inv(a[None])": "one matrix",
    "np.mgrid[0:2, 1]": "slices",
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


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", CASES)
def test_routines_mean_what_numpys_do(function_of, expression):
    check(function_of(expression), CASES[expression], stages=("source",), native=False)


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
