"""Each way of breaking a graph is refused, with its own cause."""

from dataclasses import replace

import pytest

from clef.hypergraph.errors import Location, MalformedGraphError
from clef.hypergraph.graph import JointFact, Kind, Op, Region, Wire
from clef.hypergraph.types import CONSOLE, F32, F64, I1, I8, I64, Array, Buffer
from clef.hypergraph.verifier import verify
from tests.hypergraph.generators import closed, constant

PARAMETERS = n, x, c, a, console = tuple(map(Wire, [I64, F64, I1, Array(F64, 1), CONSOLE]))
PLACE = Location("broken.py", 3, 4)


def op(name, inputs, types, *regions, **attributes):
    return Op(name, tuple(inputs), tuple(map(Wire, types)), attributes, regions, PLACE)


def region(types, *ops, results=()):
    return Region(tuple(map(Wire, types)), ops, tuple(results))


def graph(*ops, **fields):
    return closed(Region(PARAMETERS, ops, ()), **fields)


def write():
    return op("write", [console], [CONSOLE], format="")


inner = constant(1)
BROKEN = [
    ("no such operation", [op("frobnicate", [], [])]),
    ("not defined", [op("negf", [Wire(F64)], [F64])]),
    ("not defined", [op("addi", [inner.output, n], [I64]), inner]),
    ("not defined", [op("for", [n], [], region([I64], inner)), op("failed", inner.outputs, [I1])]),
    ("defined twice", [inner, inner]),
    ("two consumers", [write(), write()]),
    ("two consumers", [op("branch", [c], [], region([], write()), region([])), write()]),
    ("consumes an outer state", [op("for", [n], [], region([I64], write()))]),
    ("share a state", [op("concurrent", [], [], region([], write()), region([], write()))]),
    ("wrong ports", [op("addi", [n], [I64])]),
    ("wrong ports", [op("branch", [n], [], region([]), region([]))]),
    ("number of regions", [op("branch", [c], [], region([]))]),
    ("'axis' is missing", [op("extent", [a], [I64])]),
    ("this stage", [op("allocate", [n], [Buffer(F64)])]),
    ("not scalar", [op("negf", [a], [a.type])]),
    ("do not agree", [op("addi", [x, x], [F64])]),
    ("do not agree", [op("addf", [x, x], [F32])]),
    ("do not agree", [op("extsi", [n], [I8])]),
    ("do not agree", [op("select", [n, x, x], [F64])]),
    ("do not agree", [op("cmpi", [n, n], [I1], predicate="olt")]),
    ("do not agree", [op("index", [a, n, n], [F64])]),
    ("do not agree", [op("for", [n, x], [F64], region([I64, F64], results=[n]))]),
    ("do not agree", [op("loop", [x], [F64], region([F64], results=[x]))]),
    ("do not agree", [op("branch", [c], [F64], region([], results=[x]), region([], results=[n]))]),
    ("do not agree", [op("tabulate", [n], [a.type], region([I64], results=[n]))]),
    ("do not agree", [op("reduce", [x, n], [F64], region([I64], results=[x]), combine="subf")]),
    ("do not agree", [op("update", [a, n], [a.type], region([I64], results=[x]))]),
    ("do not agree", [op("call", [], [], callee="absent")]),
    ("do not agree", [op("check", [n, c], [I64], code=1)]),
    ("extent", [op("extent", [a], [I64], axis=1)]),
    ("constant", [op("constant", [], [I8], value=300)]),
    ("constant", [op("constant", [], [I64], value="0 : i64")]),
    ("reduce", [op("reduce", [x, n], [F64], region([I64], results=[x]), combine="addi")]),
    ("concurrent", [op("concurrent", [], [], region([I64]))]),
]


@pytest.mark.parametrize(("cause", "ops"), BROKEN)
def test_broken_operations(cause, ops):
    with pytest.raises(MalformedGraphError, match=cause) as raised:
        verify(graph(*ops))
    assert raised.value.location == ops[-1].location or cause == "not defined"


def test_a_scheduled_graph_has_no_operation_on_values():
    with pytest.raises(MalformedGraphError, match="this stage"):
        verify(graph(op("index", [a, n], [F64]), scheduled=True))


def test_a_fact_names_only_wires_of_the_graph():
    assert verify(graph(facts=(JointFact("together", (n, x)),)))
    with pytest.raises(MalformedGraphError, match="unknown wire"):
        verify(graph(facts=(JointFact("together", (n, Wire(I64))),)))


def test_both_arms_may_consume_one_state():
    assert verify(graph(op("branch", [c], [], region([], write()), region([], write()))))


def test_a_cycle_stands_only_in_a_graph_region():
    wire = Wire(I64)
    cycle = Region((), (Op("addi", (wire, wire), (wire,)),), (wire,))
    assert verify(closed(replace(cycle, kind=Kind.GRAPH)))
    for kind in (Kind.ACYCLIC, Kind.CONVERGENT):
        with pytest.raises(MalformedGraphError, match="not defined"):
            verify(closed(replace(cycle, kind=kind)))
