"""NumPy's indexing, promotion and functions."""

import itertools

import numpy as np
import pytest
from programs.agreement import agrees, assert_agrees, function_of

TABLE = np.arange(12).reshape(3, 4) * 7 % 11 - 3
DTYPES = [np.dtype(code) for code in "?bBiLlfd"]


@agrees(*((np.arange(5), *key) for key in itertools.product((-9, -2, 3), (-6, 0, 7), (-2, 0, 1))))
def test_slices_with_any_bounds(a, start, stop, step):
    a[start::step] += 10
    return a[start:stop:step], a[:stop:step], a[start:stop][::step]


@agrees(
    *((np.ones((m, 3)), np.arange(n * 2.0).reshape(n, 2), 2) for m in (1, 2, 3) for n in (1, 3))
)
def test_broadcasting_decided_at_run_time(a, b, n):
    for k in range(1, n + 1):
        a[:, :2] += b[:, : int(b[0, 1]) * k]
    return a


@pytest.mark.parametrize("one", DTYPES, ids=str)
def test_promotion(one):
    def mixed(a, b):
        return a + b, a * b[1], a < b, a / 2, a * 3, a + 0.5, np.where(a > 1, a, b), a.sum(), a @ b

    assert_agrees(mixed, *((np.array([0, 1, 100], one), TABLE[0, :3].astype(o)) for o in DTYPES))


@pytest.mark.parametrize("key", ["0", ":1", "...", "[0]", "a == 0", "np.array([0]), "])
def test_a_scalar_that_does_not_fit(tmp_path, key):
    text = f"import numpy as np\ndef kernel(a, x):\n    a[{key}] = x\n"
    values = (300, -1, 2.5, np.int64(300), np.int64(-1), np.float64(100.5), float("nan"))
    cases = [(np.zeros(2, dtype), x) for dtype in (np.int8, np.uint8) for x in values]
    assert_agrees(function_of(tmp_path / "store.py", text), *cases)


@agrees((TABLE, TABLE[0] > 0), (TABLE[:0], TABLE[0] > 99), (TABLE, TABLE[0, :3] > 0))
def test_masks(a, columns):
    a[a < 0] *= -2
    a[a > 5] = (a + 1)[a > 5]
    return a[a % 2 == 0], a[:, columns], a[..., columns].sum(), np.where(a > 2), a[a[:, 0] > 4, 1]


EXPRESSIONS = [
    "np.cumsum(a), a.cumsum(axis=1), np.cumprod(a[0]), np.diff(a), np.diff(a, axis=0)",
    "np.roll(a, 5), np.roll(a, -1, axis=1), np.roll(a[0], 2)",
    "np.concatenate((a, a[:1] * 0.5)), np.concatenate([a, a], axis=-1), np.hstack((a[0], [1]))",
    "np.stack((a, a), axis=1), np.vstack([a, a[0]]), np.hstack((a, a))",
    "np.concatenate((a, a.T))",
    "np.tril(a), np.triu(a, 1), np.diag(a), np.diag(a[0]), np.meshgrid(a[0], a[:, 0] * 1.5)",
    "np.sort(a), np.sort(a[:, 1]), np.sort(np.where(a[0] > 3, np.nan, a[0]))",
    "np.allclose(a, a + 1e-9), np.isclose(a, 4), np.array_equal(a, a.T), np.array_equal(a, a)",
    "np.bincount(np.abs(a[0]).astype(int), minlength=3), np.flatnonzero(a), a.nonzero()",
    "np.round(a / 7, 2), a[:2].var(axis=0, ddof=1), a.argmax(axis=0), np.clip(a, 0, 999)",
    "a[[0, -1], 1:], a[[[0], [2]], [1, 3]], a[None, :, [1, 1]], a[1, a[0].astype(int) % 4]",
    "a.swapaxes(0, 1), np.expand_dims(a, -1), np.full((2, 2), [1, 2]), np.array(range(len(a)))",
    "np.median(a), np.median(a[0, :3]), np.append(a, 1), np.repeat(a[0], 2), np.tile(a, 2)",
    "np.take(a, [1, -2]), np.inner(a, a), np.tril(a[0]), np.linalg.norm(a[0], 1)",
    "np.linalg.norm(a, np.inf, 1), np.clip(a, 1, 4, out=a), np.dot(a, a[0], out=a[:, 0].copy())",
    "a[::-1].sort(), np.fill_diagonal(a, 9), np.copyto(a[1], a[2]), np.copyto(a[0, :1], 5)",
    "np.take(a, a[0] > 1), np.allclose([1, 2], [1, 2.1]), np.isclose(a[0], [-3, 4, 1, 7])",
    "a[[3]]",
    "a[:0].max()",
    "a.reshape(5, -1)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_functions(tmp_path, expression):
    text = f"import numpy as np\ndef kernel(a):\n    return {expression}\n"
    cases = [(TABLE,), (TABLE.astype(np.uint8),), (np.asfortranarray(TABLE, np.float32),)]
    assert_agrees(function_of(tmp_path / "functions.py", text), *cases)


@agrees((0, 300), (2, 3), (-1, 3))
def test_a_write_to_an_empty_array_only_fails(m, n):
    a = np.zeros((m, n))
    a[0] = 1
    a[1, 2] = a[0].sum()
    return a


@agrees((TABLE,))
def test_the_reduce_of_a_ufunc(m):
    return np.add.reduce(m), np.maximum.reduce(m, axis=None), np.multiply.reduce(m, 1)
