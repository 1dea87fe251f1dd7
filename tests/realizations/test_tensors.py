"""`linalg` and `tosa` give NumPy's results, natively and in the interpreter, or say why not."""

import ctypes
import importlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import clef
from clef.corpora.case import fresh_copy
from clef.emit.mlir import emit
from clef.hypergraph import storage
from clef.hypergraph.errors import Refusal
from clef.hypergraph.schedule.realize import tosa
from clef.toolchain.lowering import has_tensors


def random(*shape: int, dtype: Any = np.float64) -> np.ndarray:
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape).astype(dtype)


def check(kernel: Any, *arguments: Any, native: bool = True, interpreted: bool = True) -> None:
    runs: list[Callable[..., Any]] = [kernel] * native
    runs += [lambda *given: kernel.interpret(*given, stage="scheduled")] * interpreted
    with np.errstate(all="ignore"):
        expected = kernel.__wrapped__(*(theirs := fresh_copy(arguments)))
    for run in runs:
        actual = run(*(ours := fresh_copy(arguments)))
        for got, wanted in zip((*actual, *ours), (*expected, *theirs), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=1e-7, strict=True)


def operations(text: str, dialect: str) -> set[str]:
    return set(re.findall(rf"\b{dialect}\.(\w+)", text))


def products(a, b, v, w):
    c = np.empty((a.shape[1], a.shape[0]))
    c[:] = a.T
    return (2 * a) @ b, a @ v, w @ a, v @ v, c, np.ones(a.shape[0]), a.sum(axis=0)


def overlaps(a, v):
    v[1:] = v[:-1] + v[1:]
    v[:] = v[::-1]
    a[1:, :] -= a[0, :]
    a[:, :] = a.T + 1
    a[0, :] = a @ a[0]
    a[::2, 1] *= 3
    return (v[0],)


def irregular(v, at, a):
    counted = (np.arange(at[0] + 3) ** 2).sum()
    return v[at] * 2, counted, (a > 0.5).any(axis=1), at // 3, np.hypot(v, 2.0), (a < 0) & (a > -1)


def mlp(x, w1, b1, w2, b2):
    return (np.maximum(x @ w1 + b1, 0) @ w2 + b2,)


def softmax(x):
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return (e / np.sum(e, axis=-1, keepdims=True),)


def edges(x, y, s):
    x[1:] = x[:-1] * s
    return x / y, y * 0.0, np.where(x < y, -x, np.sqrt(y)), y.max(axis=1), y.sum(), x / 1.0


def layers(rows: int = 3, depth: int = 4) -> list[np.ndarray]:
    shapes = (rows, depth), (depth, 5), (5,), (5, 2), (2,)
    return [random(*shape, dtype=np.float32) for shape in shapes]


def test_linalg_uses_named_operations() -> None:
    kernel = clef.jit(products, realize="linalg")
    arguments = random(3, 4), random(4, 5), random(4), random(3)
    check(kernel, *arguments)
    named = {"matmul", "matvec", "vecmat", "dot", "fill", "transpose", "generic"}
    assert named <= operations(kernel.mlir(*arguments), "linalg")
    check(kernel, random(3, 0), random(0, 5), random(0), random(3), interpreted=False)


def test_an_update_reads_the_old_array() -> None:
    check(clef.jit(overlaps, realize="linalg"), random(4, 4), random(6))


def test_arguments_may_have_any_strides() -> None:
    check(clef.jit(overlaps, realize="linalg"), random(8, 4)[::-2, ::-1], random(12)[::-2])


def test_other_reads_are_extracted() -> None:
    kernel = clef.jit(irregular, realize="linalg")
    arguments = random(5), np.array([4, -1, 0, 2]), random(3, 4)
    check(kernel, *arguments)
    assert "tensor.extract" in kernel.mlir(*arguments)
    with pytest.raises(IndexError):
        kernel(random(5), np.array([4, 5, 0, 2]), random(3, 4))


def test_an_mlp_in_tosa() -> None:
    kernel = clef.jit(mlp, realize="tosa")
    check(kernel, *layers())
    check(kernel, *layers(rows=1), interpreted=False)
    check(kernel, *layers(depth=0), interpreted=False)
    assert {region.realization for region in kernel.compilation(*layers()).regions} == {"tosa"}


@pytest.mark.slow
def test_a_softmax_in_tosa() -> None:
    kernel, x = clef.jit(softmax, realize="tosa"), random(2, 3, 4, dtype=np.float32)
    check(kernel, x)
    assert {region.realization for region in kernel.compilation(x).regions} == {"tosa"}


def test_tosa_keeps_infinities_and_subnormals() -> None:
    x = np.array([[1e-310, 1, -2], [1e-310, 0, 3], [0, 0, 0]])
    y = np.array([[1e-310, 0, np.nan], [1e-312, np.inf, 4], [-np.inf] * 3])
    check(kernel := clef.jit(edges, realize="tosa"), x, y, 2.0)
    assert {"reciprocal", "rsqrt", "reduce_max"} <= operations(kernel.mlir(x, y, 2.0), "tosa")


def test_a_function_that_mlir_folds_to_its_argument_does_not_free_it(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    def same(x):
        return (np.log(np.exp(x)),)

    monkeypatch.setattr(tosa._Expression, "obstacles", lambda *_: iter(()))
    kernel = clef.jit(same, realize="tosa")
    assert "tosa.log" in kernel.mlir(random(5))
    check(kernel, random(5), interpreted=False)


@pytest.mark.parametrize("kind", ["linalg", "affine"])
def test_a_long_sum_of_singles_keeps_its_digits(kind: str) -> None:
    def totals(v):
        return v.sum(), v @ v, v.max()

    kernel = clef.jit(totals, realize=kind)
    check(kernel, random(5, dtype=np.float32))
    total, squares, _ = kernel(np.full(10**6, 0.1, np.float32))
    np.testing.assert_allclose([total, squares], [1e5, 1e4], rtol=1e-6)


class _Heap(ctypes.Structure):
    _fields_ = [(f"field{at}", ctypes.c_size_t) for at in range(10)]


@pytest.mark.parametrize(
    ("function", "kind", "arguments"),
    [
        (mlp, "tosa", layers(rows=1)),
        (softmax, "tosa", [random(2, 3, 4, dtype=np.float32)]),
        (overlaps, "linalg", [random(4, 4), random(6)]),
    ],
)
def test_nothing_leaks(function: Any, kind: str, arguments: list[np.ndarray]) -> None:
    kernel, heap, calls = clef.jit(function, realize=kind), ctypes.CDLL(None).mallinfo2, 1000
    heap.restype = _Heap
    kernel(*arguments)
    before = heap().field7
    for _ in range(calls):
        kernel(*arguments)
    assert heap().field7 - before < 16 * calls


def scattered(v, at):
    v[at] = 1.0  # clef: realize linalg


def sine(v, at):
    return np.sin(v)


def doubled(v, at):
    return at * 2


def undone(v, at):
    return np.exp(np.log(v))


def overflowing(v, at):
    return np.log(np.exp(v))


def binned(v, at):
    return np.floor(v / v[0])


def binned_later(v, at):
    root = np.sqrt(v)
    for _ in range(at[1]):
        print(root[0])
        root = root[::-1] * 2
    return root, root.astype(np.int64)


@pytest.mark.parametrize(
    ("function", "kind", "cause"),
    [
        (sine, "tosa", "not tosa: it needs `sin`"),
        (doubled, "tosa", "not tosa: its elements are not floats"),
        (undone, "tosa", "not tosa: MLIR 19 folds"),
        (overflowing, "tosa", "not tosa: MLIR 19 folds"),
        (binned, "tosa", "not tosa: a quotient or a root of it is rounded"),
        (binned_later, "tosa", "not tosa: a quotient or a root of it is rounded"),
    ],
)
def test_a_declined_site_has_its_cause(function: Any, kind: str, cause: str) -> None:
    assert cause in clef.jit(function, realize=kind).explain(random(3), np.arange(3))


def test_a_marked_scatter_is_refused() -> None:
    with pytest.raises(Refusal, match="its writes may collide"):
        clef.jit(scattered).mlir(random(3), np.arange(3))


@pytest.mark.parametrize(("version", "spelling"), [("0.80", "{shift = 0"), ("1.0", "<{values =")])
def test_the_target_may_choose_the_version(version: str, spelling: str, tmp_path: Path) -> None:
    (target := tmp_path / "target.toml").write_text(f'base = "cpu"\ntosa = "{version}"\n')
    assert spelling in clef.jit(softmax, realize="tosa", target=target).mlir(random(2, 3))


@pytest.mark.parametrize("kind", ["linalg", "tosa"])
def test_a_stored_schedule_gives_the_same_text(kind: str) -> None:
    compilation = clef.jit(softmax, realize=kind).compilation(random(2, 3))
    assert emit(storage.loads(storage.dumps(compilation.scheduled))) == compilation.mlir


def test_only_a_type_counts_as_a_tensor() -> None:
    assert has_tensors("func.func private @f(tensor<?xf32>)")
    assert not has_tensors('llvm.mlir.global constant @text("tensor<") // tensor<')


@pytest.mark.slow
def test_iree_takes_the_functions_as_they_are(monkeypatch: pytest.MonkeyPatch) -> None:
    pytest.importorskip("iree.compiler")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "papers")
    (actual,), calls = importlib.import_module("on_iree").run(mlp, *layers())
    np.testing.assert_allclose(actual, mlp(*layers())[0], rtol=2e-5)
    assert calls
