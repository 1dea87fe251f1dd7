"""The file format loses nothing, and refuses what it cannot read."""

import io
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clef.hypergraph.errors import Location, MalformedGraphError
from clef.hypergraph.graph import Failure, Region
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.printer import show
from clef.hypergraph.storage import dumps, loads
from clef.hypergraph.types import F64
from tests.hypergraph.agreement import compiled, ramp
from tests.hypergraph.generators import closed, constant

# Written by the first release of the format. It is never regenerated.
STORED = Path(__file__).with_name("squares.v1.json").read_text(encoding="utf-8")


def assert_round_trip(graph):
    restored = loads(dumps(graph))
    assert show(restored) == show(graph) and dumps(restored) == dumps(graph)
    assert [op.location for op in restored.walk()] == [op.location for op in graph.walk()]
    assert repr(restored.hints) == repr(graph.hints)
    assert (restored.script, restored.scheduled) == (graph.script, graph.scheduled)


def test_every_stage_round_trips():
    def busy(a, k, scale):
        for i in range(len(a)):
            for j in range(1, len(a)):
                a[i, j] -= a[i, j - 1]
        print('100% "naïve"\t\\', k)
        return np.where(a > k, np.nan, -0.0) @ np.minimum(a, -np.inf), a[k, 0] * scale

    compilation = compiled(busy, ramp(5, 5), 2, math.inf)
    assert compilation.extracted.facts
    for graph in (compilation.source, compilation.extracted, compilation.scheduled):
        assert_round_trip(graph)


@pytest.mark.parametrize("value", [math.nan, -0.0, math.inf, -math.inf, 5e-324, 0.1])
def test_floats_are_exact(value):
    op = constant(value, F64)
    (restored,) = loads(dumps(closed(Region((), (op,), op.outputs)))).walk()
    assert repr(restored.attributes["value"]) == repr(value)


@pytest.mark.parametrize("text", ['"\\\0\r\n', "\u2028 \U0001f3bc", "not utf-8 \udcff.py"])
def test_odd_text_is_kept(text):
    op = replace(constant(1), location=Location(text, 1, 2))
    failure = Failure("ValueError", text, op.location)
    assert_round_trip(closed(Region((), (op,), op.outputs), failures=(failure,)))


@pytest.mark.parametrize("text", [STORED, "\ufeff" + STORED.replace("\n", "\r\n")], ids=["", "bom"])
def test_a_file_of_version_one_opens_and_runs(text):
    out, err = io.StringIO(), io.StringIO()
    assert run_script(loads(text), out, err) == 1
    assert out.getvalue() == "total 40\n"
    assert err.getvalue().startswith("squares.py:7:") and "IndexError" in err.getvalue()


@pytest.mark.parametrize("text", ["", "[]", "{}", "\0", "[" * 100_000, STORED[:-20]], ids=len)
def test_garbage_is_refused(text):
    with pytest.raises(MalformedGraphError):
        loads(text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version":1', '"version":2'),
        ("clef-hypergraph", "another"),
        ('"i64"', '"i65"'),
        ('"i64"', '"f64"'),
        ('"acyclic"', '"spiral"'),
        ('"muli"', '"mule"'),
        ('"wires":[', '"wires":[],"more":['),
        ('"code":1', '"code":"one"'),
        ('"hints":[]', '"hints":[{"float":"0x1p99999"}]'),
    ],
)
def test_a_damaged_file_is_refused(old, new):
    assert old in STORED
    with pytest.raises(MalformedGraphError):
        loads(STORED.replace(old, new, 1))
