"""The benchmarks' verdicts and arithmetic. No test here depends on how long anything takes."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clef.corpora import npbench
from clef.corpora.case import KernelCase

PAPERS = Path(__file__).parents[2] / "papers"
KERNEL = "def run(x):\n    x[:] = 2 * x * x + x\n"


@pytest.fixture
def paper(monkeypatch):
    monkeypatch.syspath_prepend(PAPERS)
    return importlib.import_module


@pytest.fixture
def checkout(tmp_path):
    description = {
        "relative_path": "square",
        "module_name": "square",
        "func_name": "run",
        "parameters": {"S": {"N": 100}},
        "init": {"func_name": "make", "input_args": ["N"], "output_args": ["x"]},
        "input_args": ["x"],
    }
    files = {
        "bench_info/square.json": json.dumps({"benchmark": description}),
        "npbench/benchmarks/square/square.py": "from numpy import ones as make\n",
        "npbench/benchmarks/square/square_numpy.py": KERNEL,
        "npbench/benchmarks/square/square_numba_n.py": KERNEL,
        "npbench/benchmarks/square/square_numba_np.py": KERNEL.replace("2", "3"),
        "npbench/benchmarks/square/square_jax.py": KERNEL,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def script(name, *arguments):
    command = [sys.executable, PAPERS / f"{name}.py", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


OLD, NEW = np.zeros(3), np.ones(3)


@pytest.mark.parametrize(
    ("framework", "numpy_returns", "result", "argument", "is_valid"),
    [
        ("clef", NEW, NEW, NEW, True),
        ("clef", NEW, None, NEW, False),
        ("clef", NEW, NEW, OLD, False),
        ("numba", NEW, None, NEW, True),
        ("numba", NEW, OLD, NEW, False),
        ("numba", None, None, OLD, False),
        ("jax", None, (OLD, NEW), OLD, True),
        ("jax", None, (OLD, OLD), OLD, False),
        ("jax", 1.0, 2.0, OLD, False),
        ("dace", 1.0, NEW[:1], NEW, True),
        ("clef", 1.0, NEW[:1], NEW, False),
    ],
)
def test_validation(paper, checkout, framework, numpy_returns, result, argument, is_valid):
    validation = paper("validation")
    rule = npbench.read(checkout / "bench_info/square.json").description
    expected = validation.outputs_of(numpy_returns, (OLD,), (NEW,))
    actual = validation.outputs_of(result, (OLD,), (argument,))
    assert (validation.fault(framework, expected, actual, (OLD,), rule) is None) == is_valid


def test_a_report_from_a_file(paper, tmp_path, capsys):
    kernels = {
        "quick": {
            "clef": {"median": 1, "cold_compile": 1, "import_time": 0.5},
            "numpy": {"median": 16},
            "numba_n": {"median": 8, "cold_compile": 4},
            "jax_lib": {"median": 0.8},
        },
        "slow": {
            "clef": {"median": 2, "cold_compile": 3},
            "numpy": {"median": 1},
            "jax": {"error": "wrong"},
        },
    }
    file = tmp_path / "run.json"
    settings = {"hardware": "", "libraries": "", "preset": "S", "threads": 2}
    file.write_text(json.dumps({**settings, "kernels": kernels}))
    standings = paper("standings")
    standings.report(standings.read_run(file), markdown=True)
    printed = capsys.readouterr().out
    assert "| slow | 2000.000 | 1000.000 | - | - | 0.50 | 3.00 | - | numpy |" in printed
    assert "best peer: 2.00 (2 of 2 kernels); worst 0.50 (slow); 1 under 0.7, 1 under 1" in printed
    assert "JAX: 0.80 (1 of 2 kernels); worst 0.80 (quick); 0 under 0.7, 1 under 1" in printed
    assert "have both: Clef 1.00 s, Numba 4.00 s, Clef over Numba 0.25" in printed


def test_a_build_that_ran_out_is_kept_until_the_limit_rises(paper, checkout, monkeypatch):
    builds, limits = paper("builds"), []

    def build(self, variant, folder):
        limits.append(self.limit)
        if self.timeout < 1:
            raise builds.isolation.TooLateError
        return builds.Outcome(error="too long", exceeded=self.limit)

    monkeypatch.setattr(builds.Builds, "_build", build)
    monkeypatch.setattr(builds.importlib.metadata, "version", str)
    variant = builds.Variant(npbench.read(checkout / "bench_info/square.json"), "jax", "S")
    for limit, timeout in [(9, 0), (9, 1), (9, 1), (5, 1), (10, 1)]:
        assert builds.Builds(checkout / "cache", 2, limit, timeout, checkout).ensure(variant).error
    assert limits == [9, 9, 10]


def test_a_product_that_misses_a_term_is_wrong(paper):
    product = paper("products").Product("a.T @ b", 5, 2000, 3, "float32")
    a, b = product.operands()
    assert product.is_right(a.T @ b)
    assert not product.is_right(a[1:].T @ b[1:])


def test_the_mean_of_an_ablation_counts_unchanged_kernels(paper, capsys):
    ablation = paper("ablation")
    changed = ablation.Findings(effects=[ablation.Effect(topics=["fusion"], slow_down=4)])
    assert ablation.report(["fusion", "nets"], {"one": changed, "other": ablation.Findings()})
    printed = capsys.readouterr().out
    assert "| `fusion` | 1 | 2.00 | 4.00 | one |\n| `nets` | 0 | 1.00 | - | - |" in printed


def test_a_miniature_is_small_and_is_compared_with_numpy(paper, checkout):
    miniatures = paper("miniatures")
    case = miniatures.miniature(npbench.read(checkout / "bench_info/square.json"), 6)
    assert case.inputs()[0].shape == (6,)
    assert miniatures.difference(case, case.function) is None
    assert "argument 1" in miniatures.difference(case, lambda x: None)


def test_a_miniature_on_which_numpy_raises_is_no_match(paper):
    case = KernelCase(lambda x: x[9], lambda: (OLD,), None)
    assert "IndexError" in paper("miniatures").difference(case, case.function)


def test_a_race_keeps_the_answers_of_slower_runs(paper):
    executables = paper("executables")
    runs = iter([executables.Run(*each) for each in [(4, "a"), (1, "a"), (3, "a"), (2, "b")]])
    best, answers = executables.race([runs.__next__] * 2, 2)
    assert (executables.with_ratios(best), answers) == ([3, 1, 3], ["a", "b"])


@pytest.mark.slow
def test_a_whole_run(checkout):
    file = checkout / "run.json"
    flags = [checkout, "--budget", "0", "--no-numba-compile", "--numba-cache", checkout / "cache"]
    printed = script("npbench", *flags, "--json", file)
    assert "Left out: square numba_np: x differs from NumPy's\n" in printed
    assert script("npbench", "--report", file) == printed
    again = script("npbench", *flags, "--only", "peers", "--known-failures", file)
    assert "x differs from NumPy's (in an earlier run)" in again


@pytest.mark.slow
def test_a_whole_ablation(checkout):
    printed = script("ablation", checkout, "--topics", "fusion", "nets", "--budget", "0")
    assert "| `fusion` | 1 |" in printed
    assert "| `nets` | 0 |" in printed
