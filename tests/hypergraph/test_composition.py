"""The laws of a symmetric monoidal category, up to canonical form and by the interpreter."""

import io
from dataclasses import replace

import pytest
from hypothesis import given

from clef.hypergraph.canonical import canonical
from clef.hypergraph.composition import identity, parallel, sequential, symmetry
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Kind
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.printer import show
from clef.hypergraph.types import F64, I64
from clef.hypergraph.verifier import verify
from tests.hypergraph.generators import arrows, closed, interfaces, paths


def domain(arrow):
    return [wire.type for wire in arrow.parameters]


def codomain(arrow):
    return [wire.type for wire in arrow.results]


def sample(arrow):
    return [3 + at if type_ is I64 else at - 0.75 for at, type_ in enumerate(domain(arrow))]


def run(arrow, arguments):
    return Interpreter(verify(closed(arrow)), io.StringIO()).call("f", arguments)


def assert_equal(left, right):
    assert show(canonical(closed(left))) == show(canonical(closed(right)))
    assert run(left, sample(left)) == run(right, sample(right))


@given(paths(2), arrows)
def test_composition_means_one_after_or_beside_another(path, other):
    (f, g), x, y = path, sample(path[0]), sample(other)
    assert run(sequential(f, g), x) == run(g, run(f, x))
    assert run(parallel(f, other), x + y) == run(f, x) + run(other, y)
    assert run(parallel(f, f), x + x) == run(f, x) * 2


@given(paths(3))
def test_associativity(path):
    f, g, h = path
    for compose in (sequential, parallel):
        assert_equal(compose(compose(f, g), h), compose(f, compose(g, h)))


@given(arrows)
def test_units(f):
    assert_equal(sequential(identity(domain(f)), f), f)
    assert_equal(sequential(f, identity(codomain(f))), f)
    assert_equal(parallel(identity([]), parallel(f, identity([]))), f)


@given(paths(2), paths(2))
def test_interchange(upper, lower):
    (f, g), (h, k) = upper, lower
    assert_equal(
        sequential(parallel(f, h), parallel(g, k)), parallel(sequential(f, g), sequential(h, k))
    )


@given(arrows, arrows)
def test_symmetry_is_natural(f, g):
    assert_equal(
        sequential(parallel(f, g), symmetry(codomain(f), codomain(g))),
        sequential(symmetry(domain(f), domain(g)), parallel(g, f)),
    )


@given(interfaces, interfaces)
def test_symmetry_is_an_involution(a, b):
    assert_equal(sequential(symmetry(a, b), symmetry(b, a)), identity(a + b))


def test_a_crossing_is_not_the_identity():
    crossed, straight = symmetry([I64], [I64]), identity([I64, I64])
    assert show(canonical(closed(crossed))) != show(canonical(closed(straight)))


@pytest.mark.parametrize(
    "second", [identity([F64]), identity([]), replace(identity([I64]), kind=Kind.GRAPH)]
)
def test_other_types_and_kinds_do_not_compose(second):
    with pytest.raises(MalformedGraphError, match="cannot compose"):
        sequential(identity([I64]), second)
