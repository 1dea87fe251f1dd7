"""The exact extractor agrees with brute force, and keeps its promises when it cannot finish."""

import itertools
import math
import os
import signal

import pytest
from hypothesis import assume, given, settings

from clef.hypergraph.extract import exact as exact_module
from clef.hypergraph.extract import integer_program, optimising
from clef.hypergraph.extract.candidates import candidates
from clef.hypergraph.extract.exact import exact
from clef.hypergraph.extract.greedy import greedy
from clef.hypergraph.extract.landmarks import landmarks
from clef.hypergraph.extract.problem import NoFiniteTermError, Solution
from clef.hypergraph.extract.settling import earliest, finite
from tests.hypergraph.egraphs import checked_cost, least_cost, problem_of, problems, term

SECONDS = 60
# Any two of three sets cover the three items. The first nodes use all three.
TRIANGLE = problem_of(
    *[(item, 0, 3 + (item + step) % 3) for item in range(3) for step in (0, 1)],
    *[(name, 1) for name in (3, 4, 5)],
    roots=(0, 1, 2),
)


def first_nodes(graph, deadline):
    settled = earliest(graph)
    graph = finite(graph, settled)
    return graph, Solution(graph.reached(settled.chosen))


def unaided(problem, seconds=SECONDS):
    """From a poor start, since the greedy one would seldom leave anything to find."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact_module, "greedy_among", first_nodes)
        return exact(problem, seconds)


def proved_cost(problem, extractor=unaided):
    solution = extractor(problem, SECONDS)
    assert solution.optimal
    return checked_cost(problem, solution)


@settings(max_examples=120)
@given(problems)
def test_it_proves_the_least_cost(problem):
    least = least_cost(problem)
    assume(least is not None)
    assert proved_cost(problem) == pytest.approx(least, rel=1e-11)


@settings(max_examples=60)
@given(problems)
def test_it_keeps_the_greedy_choice_unless_it_gains(problem):
    least = least_cost(problem)
    assume(least is not None)
    start, solution = greedy(problem), exact(problem, SECONDS)
    assert checked_cost(problem, solution) == pytest.approx(least, rel=1e-11)
    if checked_cost(problem, start) == least:
        assert solution == (start.choices, True)


@settings(max_examples=60)
@given(problems)
def test_every_term_has_a_node_of_every_landmark(problem):
    assume(least_cost(problem) is not None)
    graph, _ = first_nodes(candidates(problem), math.inf)
    found = list(landmarks(graph, range(problem.class_count)))
    for choices in itertools.product(*(listed or [None] for listed in graph.members)):
        if (reached := term(problem, choices)) is not None:
            nodes = {choices[eclass] for eclass in reached}
            assert all(nodes.intersection(landmark.nodes) for landmark in found)
            paid = math.fsum(max(problem.nodes[node].cost, 0) for node in nodes)
            assert sum(landmark.price for landmark in found) <= paid * (1 + 1e-12)


def test_a_long_cheap_cycle_must_be_left_once():
    ring = [(eclass, -1, (eclass + 1) % 6) for eclass in range(6)]
    exits = [(eclass, 10) for eclass in range(6)]
    assert proved_cost(problem_of(*exits, *ring, roots=(0, 3))) == 5


def test_heights_and_lazy_rows_agree_where_cycles_pay(monkeypatch):
    cycles = [
        (eclass, -1 - (eclass * step) % 4, (eclass + step) % 7)
        for eclass in range(7)
        for step in (2, 3)
    ]
    problem = problem_of(*[(eclass, 1) for eclass in range(7)], *cycles)
    least = least_cost(problem)
    for rounds in (1, math.inf):
        monkeypatch.setattr(integer_program, "_LAZY_ROUNDS", rounds)
        assert proved_cost(problem) == least


def test_a_negative_cost_counts_only_if_the_roots_reach_it():
    assert proved_cost(problem_of((0, 4, 1), (0, 0), (1, -1, 2), (2, -2, 1), (2, -2))) == 0


def test_a_node_with_more_children_is_kept_for_their_negative_cost():
    assert proved_cost(problem_of((0, 0), (0, 1, 1), (1, 0, 2), (2, -5))) == -4


def test_a_gain_of_one_is_found_after_a_gain_of_many_orders():
    sets = (3, 1), (4, 2), (5, 2)
    covers = [(item, 0, 3 + (item + step) % 3) for item in range(3) for step in (1, 0)]
    assert proved_cost(problem_of((0, 1e15), (1, 1e15), *covers, *sets, roots=(0, 1, 2))) == 3


def test_every_grouping_of_a_sum_costs_the_same():
    subsets = range(1, 32)
    leaves = [(whole, 1) for whole in subsets if whole.bit_count() == 1]
    sums = [(w, 1, part, w ^ part) for w in subsets for part in range(1, w) if part & w == part]
    assert proved_cost(problem_of(*leaves, *sums, roots=(31,)), exact) == 9


def test_a_root_with_no_finite_term_is_an_error():
    with pytest.raises(NoFiniteTermError):
        exact(problem_of((0, 1, 1), (1, 1, 0)), SECONDS)


@pytest.mark.parametrize(("seconds", "optimal"), [(0, False), (math.inf, True)])
def test_only_a_proof_makes_it_optimal(seconds, optimal):
    solution = unaided(TRIANGLE, seconds)
    assert (checked_cost(TRIANGLE, solution), solution.optimal) == (2 if optimal else 3, optimal)


@pytest.mark.parametrize(("ending", "seconds"), [(signal.pause, 1), (lambda: os._exit(1), SECONDS)])
def test_a_solver_that_hangs_or_dies_leaves_what_it_had_found(monkeypatch, ending, seconds):
    def optimise(graph, start, end, tell):
        tell({0: 1})
        ending()

    monkeypatch.setattr(optimising, "optimise", optimise)
    solution = unaided(TRIANGLE, seconds)
    assert (checked_cost(TRIANGLE, solution), solution.optimal) == (2, False)


def test_a_bug_in_the_solver_is_not_taken_for_a_time_limit(monkeypatch):
    monkeypatch.setattr(optimising, "optimise", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        unaided(TRIANGLE)
