"""Complex numbers, against CPython and NumPy."""

import itertools

import numpy as np
import pytest
from programs.agreement import agrees, assert_script_agrees, function_of
from programs.agreement import assert_agrees as assert_exact

import clef
from clef.hypergraph.errors import Refusal
from tests.hypergraph.agreement import assert_agrees, compiled, names, ramp

INF, NAN = float("inf"), float("nan")
FINITE = [0.5 + 0.25j, -3 + 2j, 1e-3 - 4j, -2 + 0j, complex(-2, -0.0), 1 + 1e-9j, 7j, -0.3 - 0.1j]
UNIT = 1j
TWIDDLES = np.array([1, -1j, -1, 1j], np.complex64)


def waves(*shape, dtype=np.complex128, start=0):
    """Small whole parts, so that sums and products are exact."""
    return (ramp(*shape, start=start) + 1j * ramp(*shape, start=start + 5)).astype(dtype)


def kernel_of(tmp_path, body, parameters="z"):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    text = f"import cmath, math\nimport numpy as np\ndef kernel({parameters}):\n{lines}"
    return function_of(tmp_path / "kernel.py", text)


def assert_close(function, *cases, rtol=1e-13):
    makers = [lambda case=case: tuple(map(_copied, case)) for case in cases]
    assert_agrees(function, *makers, stages=("source",), native=False, rtol=rtol)


def _copied(value):
    return value.copy() if isinstance(value, np.ndarray) else value


@agrees(*itertools.product((3 - 4j, 0j, 2, True), (1 + 2j, 0j, 2 + 0j)))
def test_pythons_operators(a, b):
    parts = a.real, a.imag, a.conjugate(), complex(a, b), complex(imag=a), complex("1-2j")
    return a + b, a - b, a * b, -b, abs(b * 0 + a), a == b, a != b, bool(b), parts, a / b


def test_pythons_powers():
    def power(a, b):
        return a**b

    exponents = (0, 1, 2, 7, -3, 0.5, 150.0, 1j, -1 + 2j)
    assert_close(
        power, *itertools.product((0j, 1.25 - 0.5j), exponents), (1e200 + 1j, 2.0), (2, 1j)
    )


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_elementwise_functions(tmp_path, dtype):
    listed = """exp log log2 log10 sqrt sin cos tan sinh cosh tanh square reciprocal abs angle conj
        sign rint negative isnan real imag logical_not
        arcsin arccos arctan arcsinh arccosh arctanh"""
    calls = ", ".join(f"np.{name}(z)" for name in listed.split())
    powers = "z ** 2, z ** 0.5, z ** -1, z ** 5, z ** z, 2 ** z, z ** np.arange(-3, 5, 1, np.int8)"
    rest = "z / z[::-1], z * z[::-1], 1 / z, np.angle(z, deg=True), np.sqrt(z[3]), abs(z[1])"
    function = kernel_of(tmp_path, f"return {calls}, {powers}, {rest}")
    assert_close(function, (np.array(FINITE, dtype),), rtol=50 * np.finfo(dtype).eps)


def test_extreme_values():
    def edges(z, w):
        return abs(z), np.sqrt(z), np.isnan(z), np.isinf(z), np.isfinite(z), z == z, w / w, w**0

    parts = (0.0, -0.0, 5e-324, -1e308, INF, -INF, NAN)
    z = np.array([complex(x, y) for x in parts for y in parts if (x, y) != (-INF, NAN)])
    assert_close(edges, (z, np.array([1e300 + 1e300j, 1e-300j, 0])))


def test_a_zero_part_stays_zero():
    def overflowing(z):
        return np.exp(z), np.cosh(z), np.log(z * 0), np.sqrt(-z), 1 / (z * 0)

    assert_close(overflowing, (np.array([1000 + 0j]),))


def test_cmath(tmp_path):
    listed = """exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh
        phase polar isnan isinf isfinite"""
    calls = ", ".join(f"cmath.{name}(z)" for name in listed.split())
    rest = "cmath.log(z, 3), cmath.rect(2, z.real) * cmath.pi, cmath.isclose(z, 7j + 1e-12)"
    values = (*FINITE, -4, 0.0, 1.0, 1j, 1000 + 1j, complex(0, INF))
    assert_close(kernel_of(tmp_path, f"return {calls}, {rest}"), *((z,) for z in values))


@pytest.mark.parametrize("code", "?bLfdFD")
def test_promotion(code):
    def mixed(a, z):
        weak = a * 1j, a[1] + 2j, 2j * a[1] * z, z * 2.5, z[0] - 1, np.where(a != 0, z, 1j)
        return a + z, z * a[1], a == z, a @ z, a.astype(z.dtype), a.real, a.imag, a.conj(), weak

    a = np.array([0, 1, 3]).astype(code)
    assert_exact(mixed, (a, waves(3)), (a, waves(3, dtype=np.complex64)))


@agrees((np.complex64(1 + 2j), np.complex128(3j), (2j, 1.5)))
def test_scalars_and_globals(a, b, pair):
    made = np.complex64(pair[1]), np.array([a, pair[0], 1]), np.full(2, b), np.eye(2, dtype=complex)
    kinds = isinstance(a, complex), isinstance(b, complex), np.iscomplexobj(a)
    return a * UNIT, a + b, b.item(), TWIDDLES * a, sum(pair), 2j in pair, made, kinds


def _overlapping():
    z = waves(4, 4)
    return z[1:], z[:-1]


def _twice():
    return (z := waves(3, 4)), z


@agrees(
    (waves(3, 4), waves(3, 4, start=7)),
    lambda: (waves(4, 3).T, waves(6, 4, dtype=np.complex64)[::-2]),
    _overlapping,
    _twice,
)
def test_writes(z, w):
    z *= w
    z.real, z.imag = z.imag.copy(), w.real
    z.imag += 1
    z[0].real[1:] = 4
    z[1, 2], z[2] = z[2, 1] * 1j, 3
    z[w.real > 0] = 2j
    z[[0, 2], [1, 1]] += w[[1, 1], 0]
    z[abs(w) > 6] = w[abs(w) > 6].conj()
    np.multiply(z, z, z)
    return z[::-1, 1], w.imag


def test_results_share_memory_as_numpys_do():
    def views(z):
        fresh = z * 2
        return z, z[1:].T, fresh.imag, fresh, fresh.reshape(-1)[1:]

    z = waves(3, 2)
    same, part, imaginary, fresh, flat = clef.jit(views).interpret(z)
    assert same is z and np.shares_memory(part, z) and np.array_equal(part, z[1:].T)
    flat[0] = 5j
    assert fresh[0, 1] == 5j and imaginary[0, 1] == 5 and fresh.flags.c_contiguous


@agrees((waves(2, 3), waves(3, 2, dtype=np.complex64)), (waves(2, 0), waves(0, 2)))
def test_reductions_and_products(z, w):
    sums = z.sum(), z.sum(0), w.prod(), z.prod(axis=1), np.cumsum(w), z.cumprod(1), np.trace(z)
    vectors = z[0] @ w, z @ w[:, 0], np.dot(z[0], z[1]), np.vdot(z, w), np.outer(z[0], w)
    return sums, vectors, z @ w, z.real @ w, z @ w.imag, z[None] @ w, z.any(), np.count_nonzero(z)


@agrees((waves(2, 4),))
def test_rearranging(z):
    z.reshape(4, 2)[1] = 1j
    joined = np.concatenate((z, z.real)), np.stack((z[0], z[1])), np.repeat(z, 2, axis=0)
    spaced = np.linspace(z[0, 0], 4j, 5)
    return (
        joined,
        spaced,
        z.mean(1),
        np.roll(z, 1),
        np.diag(z[0]),
        np.tril(z),
        np.diff(z),
        z.T.flatten(),
    )


@agrees(*((waves(3), n) for n in (0, 1, 3)))
def test_joins(z, n):
    total, other, last = 0, z.copy(), None
    for k in range(n):
        total += z[k]
        z, other = other, z
        z[k] *= 1j
        last = z * k
    chosen = z if n > 1 else other
    chosen.imag[0] = 9
    return total, total / 2, total.imag, z, other, last, 1.5 if n else 2j


def _transform(z):
    if len(z) == 1:
        return z.copy()
    even, odd = _transform(z[::2]), _transform(z[1::2])
    odd *= np.exp(-2j * np.pi * np.arange(len(odd)) / len(z))
    return np.concatenate((even + odd, even - odd))


def _fill(z, value, n):
    z[n] = value
    return value if n == 0 else _fill(z, value * 1j, n - 1)


def test_recursion():
    def both(z):
        return _transform(z), _fill(z, 2 + 1j, 3)

    assert_close(both, (waves(8),))


@pytest.mark.slow
def test_linear_algebra():
    def solved(a, b):
        square = a @ a.conj().T
        return np.linalg.solve(a, b), np.linalg.inv(a), np.linalg.cholesky(square), np.cov(a)

    assert_close(solved, (waves(3, 3), waves(3, 2)), rtol=1e-11)


@agrees((waves(2, 3),))
def test_setting_a_shape(z):
    rows, columns = np.mgrid[0:2, 0:3]
    made = z[rows, columns] * 2
    row = made[0]
    rows.shape = columns.shape = made.shape = 6
    made[1] = 1j
    return rows, columns, made, row


@agrees((waves(2, 3),))
def test_a_write_after_a_reshaped_copy_is_used_up(z):
    z[:] = (z.T.reshape(6) * 2).reshape(2, 3)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("z.real[0] = z[1]", "would lose its imaginary part"),
        ("x = z.real.copy(); x += z", "does not cast a complex128"),
        ("return z.astype(float)", "would lose its imaginary part"),
        ("return z.sum(dtype=float)", "would lose its imaginary part"),
        ("return float(z[0, 0])", "float is not supported for a complex128 scalar"),
        ("return math.sqrt(1j)", "sqrt is not supported for a complex number"),
        ("return math.isclose(1j, 1)", "isclose is not supported"),
        ("return z[1j]", "expected an integer"),
        ("return z < 1", "less is not supported for complex"),
        ("return 1j // 2", "Python has no operator floor_divide"),
        ("return z.max()", "max is not supported"),
        ("return np.maximum.reduce(z)", "have no maximum"),
        ("return np.sort(z)", "sort is not supported"),
        ("return np.log1p(z)", "log1p is not supported"),
        ("return np.mgrid[0:1j]", "complex"),
        ("print(f'{z[0, 0]:.2f}')", "the format '.2f' is not supported"),
        ("z.real.imag = 1", "cannot be assigned to"),
        ("z.shape = 4", "may have another name"),
        ("a = b = z + 1; a.shape = 4; return b", "may have another name"),
        ("a = (z + 1).T; a.shape = 4", "may not be contiguous"),
        ("z.real.ravel()[0] = 1", "cannot be written to"),
        ("a = z.T.reshape(4); z.imag[0] = 1; return a", "cannot be written to"),
        ("a = z.T.reshape(4) + (b := z.T.reshape(4)); z[0] = 1; return b", "cannot be written to"),
    ],
)
def test_refusals(tmp_path, body, cause):
    with pytest.raises(Refusal, match=f"kernel.py:4:.*{cause}"):
        clef.jit(kernel_of(tmp_path, body)).graph(waves(2, 2))


def test_printing(tmp_path):
    text = """import cmath
import numpy as np
total = 0
for z in np.array([1 + 2j, 0.5j, -1j, 1e20 - 1e-7j, complex(100, -0.0), complex("nan-infj")]):
    print(z, (z, complex(z)), np.complex64(z), f"{total}")
    total += z
print(cmath.sqrt(-4), 0j, np.array([[1.5 + 2j, -10 - 0.25j], [1j, complex("inf+nanj")]]))
"""
    assert_script_agrees(tmp_path / "script.py", text)


def _strided_work(a, b, out):
    out += a @ b
    out[abs(out) > 200] = 1j
    return out.sum(), (a * a.conj())[:, :4].prod(axis=1), out[1]


def test_native_code():
    def arguments():
        return waves(9, 22)[:, ::2], waves(10, 11, dtype=np.complex64).T, waves(9, 10)[::-1]

    assert_agrees(_strided_work, arguments)


def test_a_product_of_matrices_is_contracted():
    def product(a, b):
        return a @ b

    assert names(clef.jit(product).graph(waves(3, 4), waves(4, 2))).count("contract") == 4


@pytest.mark.slow
def test_elementwise_work_is_fused_and_in_lanes():
    def polynomial(z):
        return abs(z * z * 2j + z - 1)

    compilation = compiled(polynomial, waves(100))
    assert names(compilation.extracted).count("tabulate") == 1
    assert "vector<" in compilation.mlir


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_native_functions(dtype):
    def functions(z, s):
        return np.exp(z), np.log(z), np.sqrt(z), np.sin(z), np.tanh(z), z**s, z / s, abs(z), s * s

    def arguments():
        return np.array(FINITE * 5, dtype), dtype(1.5 - 1j)

    assert_agrees(functions, arguments, rtol=50 * np.finfo(dtype).eps)
