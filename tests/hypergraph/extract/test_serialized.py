"""egraph-serialize's JSON is read with its defaults, and each defect is named."""

import json

import pytest
from hypothesis import given

from clef.hypergraph.errors import ClefError
from clef.hypergraph.extract.greedy import greedy
from clef.hypergraph.extract.problem import ENode, NoFiniteTermError
from clef.hypergraph.extract.serialized import dumps, load, loads
from tests.hypergraph.egraphs import problem_of, problems

LEAF = {"op": "x", "eclass": "A"}


def document(roots=("A",), **nodes):
    return json.dumps({"nodes": nodes, "root_eclasses": roots}, indent=1)


def test_defaults_apply_and_a_child_stands_for_its_class():
    pair = {"op": "+", "eclass": "B", "children": ["a", "b"], "cost": -2}
    egraph = loads(document(("B", "A", "B"), p=pair, a=LEAF, b=LEAF))
    leaf = ENode("x", 1, (), 1.0)
    assert egraph.problem.nodes == (ENode("+", 0, (1, 1), -2.0), leaf, leaf)
    assert egraph.problem.roots == (0, 1)
    assert (egraph.class_ids, egraph.node_ids) == (["B", "A"], ["p", "a", "b"])


def test_a_subsumed_node_names_its_class_but_is_no_choice():
    user = {"op": "f", "eclass": "B", "children": ["old"]}
    egraph = loads(document(("B",), old={**LEAF, "subsumed": True}, new=LEAF, user=user))
    assert egraph.node_ids == ["new", "user"]
    assert egraph.problem.nodes[1].children == (0,)


def test_other_fields_a_byte_order_mark_and_line_endings_make_no_difference():
    extras = {"class_data": {"A": {"type": "i64"}}, "comment": ""}
    text = json.dumps(json.loads(document(a={**LEAF, "id": 3})) | extras, indent=1)
    windows = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert loads(windows).problem.nodes == loads(document(a=LEAF)).problem.nodes


@pytest.mark.parametrize(
    ("text", "defect"),
    [
        ("", "not JSON"),
        ('{"nodes": {\n"a"', "not JSON.*line 2"),
        (b'{"nodes": {"\xff": 1}}', "not JSON"),
        ("[]", "the top level should be an object"),
        ('{"functions": []}', "the field 'nodes' is missing"),
        ('{"nodes": []}', "the field 'nodes' should be an object"),
        (document(a=3), "node 'a' should be an object"),
        (document(a={"op": "x"}), "'eclass' of node 'a' is missing"),
        (document(a={**LEAF, "eclass": 1}), "'eclass' of node 'a' should be a valid string"),
        (document(a={**LEAF, "children": "a"}), "'children' of node 'a' should be"),
        (document(a={**LEAF, "children": ["A"]}), "the child 'A' of node 'a' names no node"),
        (document(a={**LEAF, "cost": "1"}), "'cost' of node 'a' should be a valid number"),
        (document(a={**LEAF, "cost": None}), "'cost' of node 'a' should be a valid number"),
        (document(a={**LEAF, "cost": float("nan")}), "'cost' of node 'a' should be a finite"),
        (document(a={**LEAF, "cost": float("inf")}), "'cost' of node 'a' should be a finite"),
        (document(a={**LEAF, "cost": 10**400}), "'cost' of node 'a' should be"),
        (document(("A", "a"), a=LEAF), "the root 'a' names no class"),
        (document("A", a=LEAF), "the field 'root_eclasses' should be"),
        (document((), a=LEAF), "no roots"),
        ('{"nodes": {}}', "no roots"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_defect_is_named_with_its_file(text, defect):
    with pytest.raises(ClefError, match=f"^given.json: .*{defect}"):
        loads(text, "given.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ClefError, match=r"absent\.json: cannot read the file: No such file"):
        load(tmp_path / "absent.json")


@given(problems)
def test_what_is_written_is_read_back(problem):
    egraph = loads(dumps(problem))
    number = [int(name) for name in egraph.class_ids]
    assert list(problem.nodes) == [
        ENode(op, number[eclass], tuple(number[child] for child in children), cost)
        for op, eclass, children, cost in egraph.problem.nodes
    ]
    assert {number[root] for root in egraph.problem.roots} == set(problem.roots)


def test_a_class_with_no_node_is_written_as_one_with_no_term():
    assert greedy(loads(dumps(problem_of((0, 1, 1), (0, 5)))).problem).choices == {0: 1}
    with pytest.raises(NoFiniteTermError):
        greedy(loads(dumps(problem_of((0, 1), roots=(1,)))).problem)
