"""`clef extract`, and the public module behind it."""

import json
import math

import pytest

from clef import ClefError, extraction
from clef.cli.commands import main

NODES = {
    "times": {"op": "*", "eclass": "result", "children": ["x", "two"], "cost": 4},
    "plus": {"op": "+", "eclass": "result", "children": ["x", "x"]},
    "x": {"op": "x", "eclass": "input", "cost": 10},
    "two": {"op": "2", "eclass": "constant"},
    "loop": {"op": "f", "eclass": "endless", "children": ["loop"]},
}


@pytest.fixture
def write(tmp_path):
    def written(roots=("result",), nodes=NODES):
        path = tmp_path / "egraph.json"
        path.write_text(json.dumps({"nodes": nodes, "root_eclasses": roots}))
        return str(path)

    return written


@pytest.mark.parametrize("extractor", ["greedy", "exact"])
def test_json_has_the_dag_cost_and_the_files_own_names(write, capsys, extractor):
    assert main(["extract", write(("result", "result")), "--extractor", extractor, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "version": 1,
        "cost": 11,
        "optimal": True,
        "choices": {"result": "plus", "input": "x"},
    }


def test_text_has_the_cost_and_then_each_class_after_its_children(write, capsys):
    assert main(["extract", write()]) == 0
    assert capsys.readouterr() == ("cost 11 (optimal)\ninput\tx\nresult\tplus\n", "")


def test_a_run_that_the_timeout_stopped_says_so(write, capsys):
    assert main(["extract", write(), "--extractor", "exact", "--timeout", "1e-9"]) == 0
    out, err = capsys.readouterr()
    assert "not proved optimal" in out
    assert "--timeout" in err


@pytest.mark.parametrize(
    ("roots", "nodes", "defect"),
    [
        (["endless"], NODES, "the root 'endless' has no finite term"),
        (["absent"], NODES, "the root 'absent' names no class"),
        (["a", "b"], {n: {"op": n, "eclass": n, "cost": 1e308} for n in "ab"}, "too large"),
    ],
)
def test_bad_input_is_named_with_its_file(write, capsys, roots, nodes, defect):
    path = write(roots, nodes)
    assert main(["extract", path, "--json"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert err.startswith(f"clef: error: {path}: ")
    assert defect in err


def test_a_cost_model_decides_the_choice_and_the_reported_cost(write):
    result = extraction.extract(write(), cost_model=lambda node: 9 if node.op == "+" else 1)
    assert result.cost == 3
    assert result.choices["result"] == "times"


def test_an_extractor_of_ones_own_is_reported_in_the_files_names(write):
    def first_nodes(problem, seconds):
        numbered = reversed(list(enumerate(problem.nodes)))
        return extraction.Solution({node.eclass: at for at, node in numbered})

    result = extraction.extract(extraction.load(write()), first_nodes)
    assert result == (15, False, {"result": "times", "input": "x", "constant": "two"})


@pytest.mark.parametrize(
    ("children", "cost", "root", "defect"),
    [
        ((), math.nan, 0, "finite"),
        ((-1,), 1, 0, "outside"),
        ((1,), 1, 0, "outside"),
        ((), 1, 1, "root"),
    ],
)
def test_a_problem_of_ones_own_is_checked(children, cost, root, defect):
    problem = extraction.Problem([extraction.ENode("a", 0, children, cost)], (root,), 1)
    with pytest.raises(ClefError, match=defect):
        extraction.solve(problem)


def test_an_extractor_cannot_reorder_the_nodes():
    problem = extraction.Problem([extraction.ENode("a", 0, (), cost) for cost in (2, 1)], (0,), 1)
    with pytest.raises(AttributeError):
        extraction.solve(problem, lambda given, _: given.nodes.sort())
