"""What is extracted stands where its operands are bound, and where its reads are in range."""

import numpy as np
import pytest

import clef
from clef.extraction import Solution
from tests.hypergraph.agreement import assert_agrees, compiled, names, ramp

STAGES = ("extracted", "scheduled")


def test_an_equal_term_inside_a_loop_is_not_used_outside():
    def cancelling(a, b, n):
        total = 0
        for i in range(n):
            total = total * 3 + ((a * b * b + i) - i) + ((total ^ b) ^ total)
        return total, a * b * b, b

    assert_agrees(cancelling, lambda: (3, 5, 4), lambda: (3, 5, 0), stages=STAGES, native=False)


def test_a_read_whose_index_cancels_stays_guarded():
    def guarded(a, k, n):
        total = 0
        for i in range(n):
            if 0 <= k < len(a):
                total += int(a[(k + i) - i])
        return total

    cases = [lambda k=k: (ramp(4), k, 3) for k in (2, 900)]
    assert_agrees(guarded, *cases, stages=STAGES, native=False)


def test_substitution_does_not_turn_a_row_sum_into_a_trace():
    def nested(m):
        shifted = m.T + 1
        sums = shifted.sum(axis=1)
        return (shifted * sums).sum(axis=0), (sums[:, None] - sums).sum()

    assert_agrees(nested, lambda: (ramp(4, 4),), stages=STAGES, native=False)


def test_a_costly_map_is_stored_and_a_cheap_one_recomputed():
    def costly(a):
        t = np.exp(a)
        return t[2:] + t[1:-1] + t[:-2]

    def cheap(a):
        t = a + 1
        return t[2:] + t[1:-1] + t[:-2]

    assert names(compiled(costly, ramp(99)).extracted).count("exp") == 1
    assert names(compiled(cheap, ramp(99)).extracted).count("tabulate") == 1


def test_a_map_is_not_recomputed_in_a_loop_that_reads_it_often():
    def repeated(a, out):
        t = np.sqrt(a)
        for _ in range(50):
            out += t

    body = compiled(repeated, ramp(99), ramp(99)).extracted.functions[0].body
    (loop,) = (op for op in body.walk() if op.name == "for")
    assert "sqrt" not in names(loop.regions[0])


def squared(x):
    return x**2


def test_a_cost_model_changes_the_native_code():
    def costly_products(node):
        return node.cost * 1000 if node.op.startswith("MulI") else node.cost

    assert "ipowi" not in names(compiled(squared, 7).extracted)
    assert "ipowi" in names(compiled(squared, 7, cost_model=costly_products).extracted)
    assert clef.jit(squared, cost_model=costly_products)(7) == 49


def test_an_extractor_of_ones_own_is_used_and_checked():
    def source_terms(problem, seconds):
        return Solution({node.eclass: at for at, node in reversed([*enumerate(problem.nodes)])})

    assert "ipowi" in names(compiled(squared, 7, extractor=source_terms).extracted)
    assert clef.jit(squared, extractor=source_terms)(7) == 49
    with pytest.raises(clef.ClefError, match="chose no node"):
        compiled(squared, 7, extractor=lambda problem, seconds: Solution({}))


def test_the_exact_extractor_proves_its_choice():
    def blurred(a):
        t = a * 2 + 1
        return (t[1:] - t[:-1]).sum()

    assert compiled(blurred, ramp(99), extractor="exact").optimal
    assert_agrees(blurred, lambda: (ramp(99),), stages=STAGES, extractor="exact")
