"""Extractors and cost models plug in, and what they return is checked."""

import math

import numpy as np
import pytest

from clef.hypergraph.errors import ClefError
from clef.hypergraph.extract.problem import NoFiniteTermError, Solution
from clef.hypergraph.extract.solving import PluginError, solve
from tests.hypergraph.egraphs import problem_of

PROBLEM = problem_of((0, 1, 1), (0, 5), (1, 1), (1, 0, 0))


@pytest.mark.parametrize("extractor", ["greedy", "exact"])
def test_a_cost_model_replaces_the_costs(extractor):
    assert solve(PROBLEM, extractor).choices == {0: 0, 1: 2}
    assert solve(PROBLEM, extractor, lambda node: 1).choices == {0: 1}


def test_an_extractor_gets_the_models_costs_and_the_time():
    seen = []

    def mine(problem, seconds):
        seen.append(({node.cost for node in problem.nodes}, seconds))
        return Solution({0: np.int64(1), 1: 3})

    assert solve(PROBLEM, mine, lambda node: np.float32(2), 7) == ({0: 1}, False)
    assert seen == [({2.0}, 7)]


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        ({0: 1}, "must return a Solution"),
        (Solution([1]), "must return a Solution"),
        (Solution({0: 0}), "no node for class 1"),
        (Solution({0: 2}), "node 2 for class 0, but its class is 1"),
        (Solution({0: -3}), "not a position"),
        (Solution({0: 4}), "not a position"),
        (Solution({0: PROBLEM.nodes[1]}), "not a position"),
        (Solution({0: 0, 1: 3}), "a cycle through class 0"),
    ],
)
def test_a_result_that_is_no_term_is_refused(result, fault):
    def mine(problem, seconds):
        return result

    with pytest.raises(PluginError, match=f"the extractor 'mine' .*{fault}"):
        solve(PROBLEM, mine)


@pytest.mark.parametrize(
    "cost", [math.nan, math.inf, None, "1", 10**400, 1j], ids=lambda c: repr(c)[:5]
)
def test_a_cost_that_is_no_finite_number_is_refused(cost):
    with pytest.raises(PluginError, match=r"node 0 \(op0\)"):
        solve(PROBLEM, cost_model=lambda node: cost)


def test_an_extractor_is_not_blamed_for_a_root_with_no_term():
    with pytest.raises(NoFiniteTermError):
        solve(problem_of((0, 1, 0)), lambda problem, seconds: Solution({0: 0}))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ClefError, match="greedy, exact"):
        solve(PROBLEM, "best")


@pytest.mark.parametrize("seconds", [-1, math.nan])
def test_a_time_limit_must_be_a_time(seconds):
    with pytest.raises(ClefError, match="time limit"):
        solve(PROBLEM, seconds=seconds)
