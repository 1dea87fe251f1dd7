"""The canonical form keeps a graph's meaning, and nothing of its order."""

import io
from dataclasses import replace

import pytest
from hypothesis import given, settings

from clef.hypergraph import storage
from clef.hypergraph.canonical import canonical, digest
from clef.hypergraph.graph import Kind, Op, Region, Wire
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.printer import show
from clef.hypergraph.types import F64, I64
from clef.hypergraph.verifier import verify
from tests.hypergraph.generators import closed, constant, random_region, seeds, shuffled


def run(graph, *arguments):
    return Interpreter(graph, io.StringIO()).call("f", arguments)


def random_graph(random):
    return closed(random_region(random, [I64, F64], [F64, I64, I64], depth=2))


@settings(max_examples=100)
@given(seeds)
def test_it_keeps_the_meaning_and_is_idempotent(random):
    graph = random_graph(random)
    once = verify(canonical(graph))
    assert run(once, 7, 0.5) == run(graph, 7, 0.5)
    assert show(canonical(once)) == show(once)


@settings(max_examples=100)
@given(seeds)
def test_the_order_of_operations_and_slots_leaves_no_trace(random):
    graph = random_graph(random)
    other = verify(closed(shuffled(graph.functions[0].body, random)))
    assert show(canonical(other)) == show(canonical(graph))
    assert digest(other) == digest(graph)


def test_equal_terms_are_shared_and_dead_ones_dropped():
    x = Wire(I64)
    first, second, dead = (Op(name, (x, x), (Wire(I64),)) for name in ("muli", "muli", "addi"))
    graph = canonical(closed(Region((x,), (first, dead, second), first.outputs + second.outputs)))
    assert [op.name for op in graph.walk()] == ["muli"]


def test_a_slot_that_only_passes_through_inner_loops_is_its_initial_value():
    count, x = Wire(I64), Wire(I64)

    def passing(initial, depth):
        slot = Wire(I64)
        inner = (passing(slot, depth - 1),) if depth else ()
        body = Region((Wire(I64), slot), inner, inner[0].outputs if depth else (slot,))
        return Op("for", (count, initial), (Wire(I64),), {}, (body,))

    loop = passing(x, 3)
    assert [*canonical(closed(Region((count, x), (loop,), loop.outputs))).walk()] == []


def test_the_two_zeros_differ():
    zeros = [constant(value, F64) for value in (0.0, -0.0)]
    assert len({digest(closed(Region((), (op,), op.outputs))) for op in zeros}) == 2


def redundant(kind, captured):
    """Two equal operations and a dead one; in a graph region they form a latch."""
    q, p = Wire(I64), Wire(I64)
    ops = (
        Op("ori", (captured, p if kind is Kind.GRAPH else captured), (q,)),
        Op("ori", (q, q), (p,)),
        Op("ori", (q, q), (Wire(I64),)),
    )
    return Region((), ops, (p,), kind)


OTHER_KINDS = [Kind.GRAPH, Kind.CONVERGENT, Kind.UNKNOWN]


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_regions_of_other_kinds_are_left_alone(kind):
    x = Wire(I64)
    holder = Op("circuit.module", (), (Wire(I64),), {}, (redundant(kind, x),))
    graph = verify(closed(Region((x,), (holder,), holder.outputs)))
    assert show(verify(canonical(graph))) == show(graph)


@pytest.mark.parametrize("kind", OTHER_KINDS[1:])
def test_functions_of_other_kinds_are_left_alone(kind):
    x = Wire(I64)
    graph = verify(closed(replace(redundant(kind, x), parameters=(x,))))
    assert show(verify(canonical(graph))) == show(graph)


@pytest.mark.slow
def test_a_long_chain_is_ordinary_input():
    x, length = Wire(I64), 100_000
    ops = [Op("addi", (x, x), (Wire(I64),))]
    while len(ops) < length:
        ops.append(Op("addi", (ops[-1].output, x), (Wire(I64),)))
    graph = canonical(verify(closed(Region((x,), tuple(ops), ops[-1].outputs))))
    assert run(storage.loads(storage.dumps(graph)), 3) == [3 * (length + 1)]
