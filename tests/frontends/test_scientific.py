"""Sorting, statistics, transforms and matrix functions against NumPy, with their edge cases."""

import re

import numpy as np
import pytest
from programs.agreement import agrees, function_of

import clef
from clef.hypergraph.errors import Refusal
from tests.hypergraph.agreement import assert_agrees, names, ramp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAN, INF = np.nan, np.inf
RANDOM = np.random.default_rng(0)
VECTOR, MATRIX, CUBE, TIED = ramp(7), ramp(3, 4), ramp(2, 3, 4), ramp(60) // 3
HOLED = np.array([5, -9, NAN, 0, 2.5, -5, 5, INF, NAN, -INF])
NONE, PLACES = VECTOR[:0], np.array([2, 0, 2, -1])


def noise(*shape):
    return RANDOM.normal(size=shape)


def waves(*shape):
    return noise(*shape) + 1j * noise(*shape)


def single(a):
    return a.astype(np.float32)


# An expression in `a` and `b`, and the values that they take.
CASES = {
    "np.sort(a), np.argsort(a, kind='stable')": [
        (TIED, 0), (np.tile(HOLED, 4), 0), (NONE, 0), (TIED > 0, 0), (CUBE.astype(np.uint8), 0)
    ],
    "np.sort(a, 0), a.argsort(-2, stable=True), np.sort(a, None)": [(CUBE, 0), (CUBE[:, :0], 0)],
    "np.unique(a, True, True, True)": [(TIED.reshape(6, 10), 0), (HOLED, 0), (NONE, 0)],
    "np.unique(a, return_counts=True), np.isin(a, b), np.isin(5, b, invert=True)": [
        (HOLED, np.tile(HOLED[:5], 4)), (MATRIX.astype(np.int8), VECTOR), (VECTOR, NONE)
    ],
    "np.digitize(a, b), np.digitize(a, b, right=True), np.digitize(0, b)": [
        (HOLED, np.array(b)) for b in ([5.0, 0, 0, -5], [-5.0, 0, 5], [0.0, 2, 1], [], [5.0, 5])
    ],
    "np.quantile(a, b)": [
        (TIED, 0.3), (noise(50), np.array([0, 0.51, 1])), (single(TIED), 0.3), (HOLED, 0.5),
        (single(TIED), np.array([0.3])), (single(TIED), np.float64(0.3)), (PLACES, 0.5),
        (PLACES, 1), (TIED, 0), (VECTOR, 1.5), (VECTOR, NAN), (NONE, 0.5), (HOLED[3:8], 1.0),
        (HOLED[3:8], 0.75), (VECTOR[:1], 0.5), (PLACES, np.float32(0.3)),
    ],
    "np.percentile(a, [5, b], 1, keepdims=True), np.percentile(a, b, -1)": [(CUBE, 50)],
    "np.percentile(a, b, keepdims=True), np.median(a)": [
        (single(noise(5, 8)), 10), (MATRIX, [1, 9])
    ],
    "np.average(a, 1, b), np.average(a, weights=a * a), np.average(a, -1, keepdims=True)": [
        (CUBE, VECTOR[:3]), (CUBE.astype(np.int8), PLACES[:3]), (CUBE, np.zeros(3)), (CUBE, VECTOR)
    ],
    "np.nansum(a), np.nanmean(a, 0), np.nanstd(a, 1, ddof=1), np.nanmin(a, 0), np.nanmax(a)": [
        (np.array([[1, NAN, 3], [NAN, NAN, 4]]), 0), (single(HOLED.reshape(2, 5)), 0),
        (MATRIX.astype(np.int8), 0), (MATRIX[:0], 0),
    ],
    "np.nan_to_num(a), np.nan_to_num(a, nan=b, neginf=-1), np.heaviside(a, b), np.sinc(a / 7)": [
        (HOLED, 0.5), (single(HOLED), 2), (PLACES, 1), (NAN, 1.0)
    ],
    "np.logaddexp(a, b), np.select([a > 2, a > 0], [a, 7], b)": [
        (HOLED[:, None], HOLED), (single(VECTOR), 1000), (1.0, 2)
    ],
    "np.geomspace(a, b, 5), np.logspace(a, b, 3, False, 2), np.geomspace(a, b, 1)": [
        (1, 20), (-0.5, -8.0), (0, 1), (np.float32(1), np.float32(3))
    ],
    "np.polyval(a, b)": [(VECTOR, MATRIX), (PLACES, 2), (single(VECTOR), 0.5), (NONE, VECTOR)],
    "np.hanning(a), np.hamming(a), np.blackman(a) + 1, np.bartlett(a)": [
        (n, 0) for n in (6, 1, 0, -1, 5)
    ],
    "tuple([np.correlate(a, b, mode) for mode in ('full', 'same', 'valid')])": [
        (VECTOR[:4], VECTOR), (VECTOR, VECTOR[:4]), (waves(3), waves(6)), (NONE, VECTOR)
    ],
    "np.diff(a, prepend=b), np.diff(a, 2, 0, append=a[:1])": [(MATRIX, 0), (single(VECTOR), 1.5)],
    "np.trapezoid(a, b), np.trapezoid(a, dx=0.5, axis=0), np.unwrap(a, axis=0)": [
        (MATRIX, VECTOR[:4]), (single(VECTOR), single(VECTOR**2)), (NONE, NONE), (PLACES, PLACES)
    ],
    "np.pad(a, (b, 2), 'reflect'), np.pad(a, b, 'symmetric')": [
        (VECTOR[:3], 7), (MATRIX[:1], 3), (NONE, 1)
    ],
    "np.column_stack([a, b]), np.c_[a, b], np.r_[0, a, 1:3], np.r_[a, 2], np.append(b, b, 0)": [
        (VECTOR[:3], MATRIX), (single(VECTOR), single(VECTOR)), (VECTOR, MATRIX)
    ],
    "np.stack(a, -1), np.hstack(a), np.vstack(a), np.column_stack(a), np.concatenate(a, -1)": [
        (CUBE, 0), (MATRIX, 0), (MATRIX[:0], 0)
    ],
    "np.hstack([1, a]), np.stack([b, 2]), np.atleast_2d(b), a.clip(max=b)": [(VECTOR, 0.5)],
    "tuple(np.split(a, 2, -1)), tuple(np.split(a, [1, b]))": [(MATRIX, 9), (VECTOR, 2)],
    "np.expand_dims(a, (0, -1)), np.ascontiguousarray(a.T), a.mean(0, float), math.prod(a.shape)": [
        (single(MATRIX), 0)
    ],
    "np.kron(a, b), np.kron(b, a)": [(MATRIX, PLACES), (MATRIX.T, waves(2, 2))],
    "np.meshgrid(a, b, a[:2]), np.meshgrid(a, b, indexing='ij')": [(VECTOR, PLACES)],
    "np.triu_indices(a, b), np.tril_indices(a, b, 3), np.diag_indices(a)": [
        (4, 1), (4, -2), (0, 0), (2, 5)
    ],
    "np.argwhere(a > 0), np.unravel_index(b, a.shape), a[np.ix_([1, 0], a[0] > 0)]": [
        (MATRIX, 7), (MATRIX, PLACES[:3]), (MATRIX, 12)
    ],
    "np.take(a, b, 1), a.take(b[:, None], -1), np.take(a, 1, 2), np.take(a, b)": [
        (CUBE, PLACES), (CUBE, PLACES + 1)
    ],
    "np.take_along_axis(a, b, 1), np.take_along_axis(a, b[0], None)": [(MATRIX, PLACES[None])],
    "np.bincount(a, b, 5)": [(PLACES + 1, VECTOR[:4]), (PLACES, VECTOR[:4]), (PLACES + 1, VECTOR)],
    "np.add.at(c := a.copy(), b, c[0]), np.maximum.at(c, (b, b), 3), c": [
        (MATRIX, PLACES), (MATRIX.astype(np.int8), PLACES.reshape(2, 2)), (MATRIX, PLACES + 1)
    ],
    "np.add.at(c := a.copy(), b, 100), c": [
        (PLACES.astype(np.int8), PLACES), (CUBE, 1), (MATRIX, MATRIX > 0)
    ],
    "np.fill_diagonal(c := a.copy(), b), c": [(MATRIX, VECTOR[:2]), (MATRIX, NONE)],
    "a.diagonal(b), np.diag(a[0], b), np.diag(a[0, 0], b), np.trace(a, b, -1, 1)": [
        (CUBE, 1), (CUBE, -1), (CUBE, 9)
    ],
    "np.broadcast_to(a, (2, b, 4)), np.broadcast_to(1.5, b)": [(MATRIX, 3), (MATRIX, 2)],
    "sliding_window_view(a, (2, b)), sliding_window_view(a[::-1].T, b, 0)": [
        (MATRIX, 3), (MATRIX, 0), (MATRIX, 5), (MATRIX, -1)
    ],
    "np.tensordot(a, b), np.tensordot(b, a, (0, -2)), np.tensordot(b, b[0], 0)": [
        (CUBE, MATRIX), (CUBE, MATRIX[:1]), (CUBE, waves(3, 4))
    ],
    "np.einsum('ab,pq,qb->pa', a, b, b.T @ a, optimize=True)": [(MATRIX, MATRIX.astype(np.int8))],
    "np.fft.fft(a)": [(waves(n), 0) for n in (24, 1, 2, 67, 35, 0)] + [(single(noise(8)), 0)],
    "np.fft.ifft(a, b, 0, 'ortho')": [(waves(5, 2, 3), 4), (waves(5, 2), 7), (waves(3, 0), 3)],
    "np.fft.rfft(a, b), np.fft.irfft(a + 1j, b, norm='forward')": [
        (noise(2, 8), n) for n in (None, 5, 1, 2, 12, 0)
    ],
    "np.fft.fft2(a), np.fft.irfft2(np.fft.rfftn(a), a.shape)": [(noise(3, 4), 0)],
    "np.fft.fftshift(a), np.fft.ifftshift(a, 0), np.fft.fftfreq(b, 0.1), np.fft.rfftfreq(b)": [
        (MATRIX, 4), (VECTOR, 5), (VECTOR, 0)
    ],
    "np.linalg.solve(a, b)": [
        (noise(2, 3, 3), noise(3)), (noise(2, 1, 2, 2), noise(3, 2, 1)),
        (noise(2, 2), noise(3, 2, 2)),
    ],
    "np.linalg.inv(a), np.linalg.cholesky(a @ np.swapaxes(a, 1, 2))": [(noise(2, 3, 3), 0)],
    "tuple(np.linalg.slogdet(a)), np.linalg.det(a)": [
        (noise(2, 3, 3), 0), (np.ones((2, 2)), 0), (waves(3, 3), 0), (single(noise(2, 2)), 0)
    ],
    "np.linalg.matrix_power(a, b)": [(noise(2, 2), n) for n in (5, 0, -2)] + [(MATRIX, 2)],
    "np.linalg.eigvalsh(a)": [
        (noise(4, 4), 0), (waves(5, 5), 0), (np.diag(VECTOR), 0), (noise(2, 2, 2) * 1e200, 0),
        (np.zeros((0, 0)), 0), (single(noise(1, 1)), 0), (np.zeros((3, 3)), 0),
    ],
    "np.linalg.eigvalsh(a, 'U')": [(waves(3, 3), 0)],
    "np.linalg.lstsq(a, b)": [
        (noise(6, 3), noise(6)), (noise(2, 4), noise(2, 2)),
        (np.zeros((3, 2)), noise(3)), (noise(3, 2), noise(4)), (np.zeros((0, 2)), NONE),
        (noise(3, 2) * 1e-200, noise(3)), (single(noise(4, 2)), single(noise(4))),
    ],
    "np.linalg.lstsq(a, b)[:3], np.linalg.matrix_rank(a)": [(noise(6, 2) @ noise(2, 4), noise(6))],
    "np.linalg.pinv(a), np.linalg.svd(a, compute_uv=False)": [(noise(4, 2), 0), (MATRIX, 0)],
    "np.polyfit(a, b, 2)": [(VECTOR, noise(7)), (PLACES + np.arange(4), noise(4, 2))],
}  # fmt: skip
LONG = "linalg|polyfit|percentile|rfft|ifft"  # these take a second or more to translate

REFUSED = {
    "np.linalg.svd(a)": "compute_uv",
    "np.linalg.eigh(a)": "eigh",
    "np.linalg.lstsq(a + 1j, a)": "complex",
    "np.fft.rfft(a + 1j)": "complex",
    "np.quantile(a, 0.5, method='nearest')": "linear",
    "np.unique(a, axis=0)": "axis",
    "np.add.at(a, (0, 0.5), 1)": "integers",
    "np.bincount(a[0])": "integers",
    "np.r_['0,2', a]": "string",
    "sliding_window_view(a, 2, 0).fill(0)": "view",
    "(w := np.broadcast_to(a, (2, 3, 4))), a.fill(0)": "view",
}


@pytest.fixture
def returning(tmp_path):
    header = "import math, numpy as np\nfrom numpy.lib.stride_tricks import sliding_window_view\n"
    return lambda text: function_of(tmp_path / "f.py", f"{header}def kernel(a, b): return {text}")


def check(function, cases, **how):
    for case in cases:
        is_single = any(getattr(each, "dtype", None) == np.float32 for each in case)
        assert_agrees(function, lambda case=case: case, rtol=1e-5 if is_single else 1e-10, **how)


@pytest.mark.parametrize("expression", [each for each in CASES if not re.search(LONG, each)])
def test_the_first_case_in_the_interpreter(returning, expression):
    check(returning(expression), CASES[expression][:1], stages=("source",), native=False)


@pytest.mark.slow
@pytest.mark.parametrize("expression", CASES)
def test_every_case_in_the_interpreter(returning, expression):
    check(returning(expression), CASES[expression], stages=("source",), native=False)


@pytest.mark.slow
@pytest.mark.parametrize("expression", CASES)
def test_the_first_case_as_native_code(returning, expression):
    check(returning(expression), CASES[expression][:1], stages=())


@pytest.mark.parametrize("expression", REFUSED)
def test_refusals_give_place_and_cause(returning, expression):
    with pytest.raises(Refusal, match=rf"f\.py:3:.*{REFUSED[expression]}"):
        clef.jit(returning(expression)).graph(MATRIX, 2)


@pytest.mark.parametrize(("optimize", "products"), [(True, 2), (False, 0)])
def test_einsum_takes_its_operands_in_pairs_if_asked(returning, optimize, products):
    function = returning(f"np.einsum('ij,jk,kl->il', a, b, a, optimize={optimize})")
    assert names(clef.jit(function).graph(MATRIX, MATRIX.T)).count("contract") == products


@agrees((HOLED, 3), (HOLED, 0))
def test_errstate_changes_nothing(a, n):
    total = a
    for k in range(n):
        with np.errstate(divide="ignore", invalid="ignore"):
            if k == 1:
                continue
            part = 1 / a
        total = total + part
    return total


def test_errstate_cannot_raise():
    def strict(a):
        with np.errstate(divide="raise"):
            return 1 / a

    with pytest.raises(Refusal, match="errstate"):
        clef.jit(strict).graph(HOLED)
