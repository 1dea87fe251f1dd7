"""Small e-graphs for the extractors' tests, and answers found by brute force."""

import graphlib
import itertools
import math
import random

from hypothesis import strategies as st

from clef.hypergraph.extract.problem import ENode, Problem

PALETTES = (
    (1.0,),
    (0.0, 0.0, 1.0, 2.0, 5.0),
    (0.1, 0.2, 0.3, 0.0007),
    (-4.0, -1.0, 0.0, 1.0, 3.0),
    (0.0, 1.0, 3.0, 1e4, 1e9, 1e15),
)


def problem_of(*nodes, roots=(0,)):
    """Each node is its class, its cost and then its children."""
    listed = [
        ENode(f"op{at}", eclass, tuple(children), float(cost))
        for at, (eclass, cost, *children) in enumerate(nodes)
    ]
    count = 1 + max(*roots, *(each for node in listed for each in (node.eclass, *node.children)))
    return Problem(listed, tuple(roots), count)


def random_problem(seed, classes=7):
    """Most edges lead down, so that terms are deep and most roots have one."""
    draw = random.Random(seed)
    costs = draw.choice(PALETTES)
    backward = draw.choice((0, 0.2, 0.5))
    nodes = []
    for eclass in range(classes):
        for _ in range(draw.choice((1, 2, 2, 3))):
            pool = range(0 if draw.random() < backward else eclass + 1, classes)
            children = draw.choices(pool, k=draw.choice((0, 1, 1, 2, 2, 3))) if pool else []
            nodes.append((eclass, draw.choice(costs), *children))
    draw.shuffle(nodes)
    return problem_of(*nodes, roots=(0, *draw.choices(range(classes), k=draw.randrange(3))))


problems = st.integers(0, 2**32).map(random_problem)


def term(problem, choices):
    """The children of each class that the roots reach; None if there is a cycle."""
    reached = {}
    pending = list(problem.roots)
    while pending:
        if (eclass := pending.pop()) not in reached:
            node = problem.nodes[choices[eclass]]
            assert node.eclass == eclass
            reached[eclass] = node.children
            pending += node.children
    try:
        graphlib.TopologicalSorter(reached).prepare()
    except graphlib.CycleError:
        return None
    return reached


def checked_cost(problem, solution):
    reached = term(problem, solution.choices)
    assert reached is not None
    assert set(reached) == set(solution.choices)
    return math.fsum(problem.nodes[node].cost for node in solution.choices.values())


def least_cost(problem):
    """None if some root has no finite term."""
    members = [
        [at for at, node in enumerate(problem.nodes) if node.eclass == eclass]
        for eclass in range(problem.class_count)
    ]
    costs = [
        math.fsum(problem.nodes[choices[eclass]].cost for eclass in reached)
        for choices in itertools.product(*members)
        if (reached := term(problem, choices)) is not None
    ]
    return min(costs, default=None)
