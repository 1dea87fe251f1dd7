"""`clef explain`: what blocks a loop, and the rules that led to the program."""

from pathlib import Path

import pytest

import clef
from clef import Options, pipeline
from clef.cli.commands import main
from clef.explanation import steps_and_regions
from tests.proofs.proving import bundled

CORPUS = Path(clef.__file__).parent / "corpus" / "python"
HEAD = "import numpy as np\ndef inputs(): return np.ones(9), np.arange(9), 5, 6\n"


@pytest.fixture
def explain(tmp_path, capfd):
    """The body's first line is line 4."""

    def call(*body, flags=()):
        lines = "".join(f"    {line}\n" for line in body)
        (tmp_path / "kernel.py").write_text(f"{HEAD}def kernel(a, at, n, m):\n{lines}")
        assert main(["explain", str(tmp_path / "kernel.py"), *flags]) == 0
        return capfd.readouterr().out.splitlines()

    return call


@pytest.mark.parametrize(
    ("body", "written", "read"),
    [
        (["for i in range(1, len(a)):", "    t = a[i - 1]", "    a[i] = t * 2"], 6, 5),
        (["for i in range(9):", "    t = n * 3", "    if i > 2:", "        n = t % 7"], 7, 5),
        (["for i in range(n):", "    print(i)", "    print(n)"], 6, 5),
        (["for i in range(n):", "    t = a * 2", "    a = t + 1"], 6, 5),
        (["for i in range(len(at)):", "    t = a[at[i]]", "    a[at[i]] = t + 1"], 6, 5),
        (["for i in range(9):", "    at[i] = n", "    n += i"], 6, 5),
        (["for i in range(9):", "    at[i] = n", "    n = m", "    m = i * i"], 7, 5),
        (["while n < 100:", "    t = n + 1", "    n = t * 2"], 6, 4),
        (["for i in range(9):", "    if n > 99:", "        break", "    n = n * n"], 7, 5),
    ],
)
def test_a_sequential_loop_shows_both_ends_of_its_dependence(explain, body, written, read):
    region, _, reason = explain(*body, "return a, n")[0].partition("scalar: ")
    assert region == "line 4: sequential, "
    assert f"line {written}" in reason and f"line {read}" in reason


def test_a_float_sum_names_the_flag_that_frees_it(explain):
    body = ["s = 0.0", "for i in range(len(a)):", "    s += a[i]", "return s"]
    assert "line 6: it combines floats in an order that only --fast-math" in explain(*body)[0]
    assert explain(*body, flags=["--fast-math"])[0].startswith("line 5: dense")


def test_the_chain_has_the_steps_that_matter_in_order(explain, tmp_path):
    (tmp_path / "mine.egg").write_text("""
        (rewrite (MulI t x (Int t 2)) (AddI t x x) :name "double")
        (rewrite (SubI t x y) (AddI t x (MulI t y (Int t -1))) :name "useless")""")
    body = ["b = at * 1", "return (2 * b - n) - b"]
    assert explain("return (2 * n) - n", flags=["--rules", str(tmp_path / "mine.egg")])[:5] == [
        "outside the regions:",
        "  1. commute-multiply at line 4",
        "  2. double at line 4",
        "  3. add-then-subtract at line 4",
        "",
    ]
    lines = explain(*body)
    assert lines[0].startswith("line 5: dense") and "multiply-by-one at line 4" in lines[1]
    assert any("fuse-same-index" in line for line in lines[2:4])
    assert "  multiply-by-one: (MulI t x (Int t 1)) => x" in lines


def test_a_dense_loop_shows_the_facts_that_made_it_so(explain):
    lines = explain("for i in range(len(a)):", "    a[i] = a[i] + i")
    steps = [line.split()[1] for line in lines[1 : lines.index("")]]
    assert steps.index("disjoint-is-independent") < steps.index("independent-loop-is-dense")


def test_rules_with_functions_wildcards_and_both_directions(explain, tmp_path):
    (tmp_path / "mine.egg").write_text("""
        (function most (Term) i64 :merge (min old new))
        ; means (most x n) (<= (value x) n)
        (rule ((= e (AndI t _ (Int t n))) (Width t w) (>= n 0)) ((set (most e) n)) :name "mask")
        (rewrite (MinSI t x (Int t n)) x :when ((Width t w) (<= (most x) n)) :name "within")
        (birewrite (MulI t x (Int t 4)) (MulI t (Int t 4) x) :name "both")""")
    lines = explain("return min(n & 7, 9) * 4", flags=["--rules", str(tmp_path / "mine.egg")])
    assert [line.split()[1] for line in lines[1:3]] == ["mask", "within"]


@pytest.mark.parametrize(
    "name", ["dense/conjugate_gradient", "dense/matrix_chain", "sequential/edit_distance"]
)
def test_the_rules_of_the_chain_are_enough(name):
    graph, options = pipeline.load(CORPUS / f"{name}.py"), Options(fast_math=True)
    used = {step.rule for steps in steps_and_regions(graph, options)[0].values() for step in steps}
    rest = [
        rule.name for rule in bundled().rules if rule.form != "action" and rule.name not in used
    ]
    whole, few = (
        pipeline.compile_graph(graph, Options(fast_math=True, without=w)) for w in ([], rest)
    )
    assert used and few.mlir == whole.mlir
    assert used < {name for name, count in whole.rule_matches.items() if count}
