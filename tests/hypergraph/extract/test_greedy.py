"""The default extractor gives a term, a good one, and the first of equals."""

import gc
import pickle

import pytest
from hypothesis import given, settings

from clef.hypergraph.extract.greedy import greedy
from clef.hypergraph.extract.problem import NoFiniteTermError
from tests.hypergraph.egraphs import checked_cost, least_cost, problem_of, problems, random_problem


def cost_of(*nodes, roots=(0,)):
    problem = problem_of(*nodes, roots=roots)
    return checked_cost(problem, greedy(problem))


@settings(max_examples=200)
@given(problems)
def test_it_gives_a_term_if_there_is_one_and_claims_no_false_optimum(problem):
    least = least_cost(problem)
    if least is None:
        with pytest.raises(NoFiniteTermError):
            greedy(problem)
        return
    solution = greedy(problem)
    cost = checked_cost(problem, solution)
    assert not solution.optimal or cost == pytest.approx(least, rel=1e-11)


def test_larger_problems_with_cycles_get_the_same_term_every_time():
    solved = 0
    for seed in range(40):
        problem = random_problem(seed, classes=120)
        try:
            solution = greedy(problem)
        except NoFiniteTermError:
            continue
        checked_cost(problem, solution)
        assert greedy(problem) == solution
        solved += 1
    assert solved > 20


def test_a_shared_class_is_paid_for_once():
    assert cost_of((0, 1, 1, 2), (1, 3), (1, 0, 3), (2, 1, 3), (3, 10)) == 12


def test_two_classes_move_together_to_share_a_child():
    assert cost_of((0, 4), (0, 0, 2), (1, 4), (1, 0, 2), (2, 6), roots=(0, 1)) == 6


def test_a_set_cover_takes_the_two_sets_that_suffice():
    sets = {6: (0, 1, 2), 7: (3, 4, 5), 8: (0, 1, 3, 4), 9: (2,), 10: (5,)}
    covers = [(item, 0, name) for name, items in reversed(sets.items()) for item in items]
    assert cost_of(*covers, *((name, 1) for name in sets), roots=range(6)) == 2


def test_a_negative_cost_is_sought_but_counted_once():
    nodes = (0, 0, 2), (0, 0, 3), (1, 0, 2), (1, 1), (2, -5), (3, -2)
    assert cost_of(*nodes, roots=(0, 1)) == -7


def test_a_cheap_cycle_is_not_a_term():
    assert cost_of((0, 0, 1), (0, 9), (1, -1, 0), (1, 5), (0, -3, 0)) == 5


@pytest.mark.parametrize(
    ("first", "second"), [((0.1, 0.2), (0.3, 0)), ((0.3, 0), (0.1, 0.2)), ((0, 0), (0, 0))]
)
def test_of_sums_that_differ_by_rounding_the_first_is_taken(first, second):
    problem = problem_of((0, first[0], 1), (0, second[0], 2), (1, first[1]), (2, second[1]))
    assert greedy(problem).choices == {0: 0, 1: 2}


def test_a_gain_in_one_place_changes_nothing_in_another():
    # Class 0's nodes are equally cheap, by a chain too long for one local step to weigh.
    chain = [(eclass, 1, eclass + 1) for eclass in range(3, 503)]
    nodes = (0, 0, 2, 3), (0, 500, 2), (1, 9), (1, 0, 2), (2, 7), (503, 0), *chain
    choices = greedy(problem_of(*nodes, roots=(0, 1))).choices
    assert (choices[0], choices[1]) == (0, 3)


def test_a_small_gain_is_taken_beside_a_huge_cost():
    problem = problem_of((0, 1e15, 1), (1, 2), (1, 1))
    assert greedy(problem) == ({0: 0, 1: 2}, True)


def test_a_ladder_whose_tree_overflows_a_float_is_extracted_without_recursion():
    rungs = 3000
    nodes = [
        (2 * rung + side, cost, 2 * rung + 2, 2 * rung + 3)
        for rung in range(rungs)
        for side in (0, 1)
        for cost in (2, 1)
    ]
    assert cost_of((0, 1e6), *nodes, (2 * rungs, 1), (2 * rungs + 1, 1)) == 2 * rungs + 1


def test_with_no_time_it_still_gives_a_term():
    problem = problem_of((0, 0, 1), (0, 9), (1, 0, 0), (1, 5))
    assert checked_cost(problem, greedy(problem, 0)) in (5, 9)
    assert gc.isenabled()


def test_no_roots_need_no_choices():
    assert greedy(problem_of((0, 1), (1, 1), roots=())) == ({}, True)


@pytest.mark.parametrize("nodes", [[(1, 1, 1)], [(1, 1, 2), (2, 1, 1)], [(1, 1, 2)], []])
def test_a_root_with_no_finite_term_is_named(nodes):
    with pytest.raises(NoFiniteTermError) as caught:
        greedy(problem_of((0, 1), *nodes, roots=(0, 1)))
    assert pickle.loads(pickle.dumps(caught.value)).eclass == 1
