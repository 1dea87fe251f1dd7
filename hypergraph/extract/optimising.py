"""Each independent part in turn: a lower bound, and an integer program if that leaves a gap."""

import itertools
import math
import random
import time
from collections.abc import Callable

from clef.hypergraph.extract.candidates import Candidates, Choices
from clef.hypergraph.extract.integer_program import IntegerProgram, Row, forget_threads
from clef.hypergraph.extract.landmarks import landmarks
from clef.hypergraph.extract.problem import cheaper
from clef.hypergraph.extract.pruning import Part, independent_parts

# The solver's precision is relative to the largest cost. A result this many times smaller is
# solved again, without the nodes that it shows to be too costly.
_COARSE = 16
# Limits on the search for landmarks: passes, nodes visited, and a share of the time left.
_LANDMARK_PASSES = 8
_LANDMARK_WORK = 4_000_000
_LANDMARK_SHARE = 0.25
# Landmarks that account for less than this share of the best cost are weak.
_WEAK = 0.75


def optimise(
    graph: Candidates, start: Choices, end: float, tell: Callable[[Choices], None]
) -> bool:
    """Tell each improvement on `start`. Says whether together they are proved optimal."""
    forget_threads()
    proved = True
    parts = independent_parts(Part.whole(graph, start))
    for at, part in enumerate(parts):
        now = time.monotonic()
        if now >= end:
            return False
        # A hard part must leave time for the others. It gets another turn after them.
        turn = end if at == len(parts) - 1 else (now + end) / 2
        best, solved = _solve_part(part, turn, tell)
        if solved:
            largest = max(abs(part.graph.costs[node]) for node in part.graph.nodes)
            again = best != part.start and largest > _COARSE * abs(part.graph.cost(best))
        else:
            again = time.monotonic() >= turn
            proved &= again
        if again:
            parts += independent_parts(Part(part.graph, best, part.origins))
    return proved


def _solve_part(part: Part, end: float, tell: Callable[[Choices], None]) -> tuple[Choices, bool]:
    now = time.monotonic()
    cost = part.graph.cost(part.start)
    bound, rows = _bound(part.graph, cost, now + (end - now) * _LANDMARK_SHARE)
    if not cheaper(bound, cost):
        return part.start, True
    program = IntegerProgram(part, tell)
    if 0 <= bound < _WEAK * cost:
        # Their rows would hide symmetries, such as commutativity's, that shorten a proof.
        now = time.monotonic()
        if program.solve(now + (end - now) / 2, heuristics=False):
            return program.best, True
    program.add_rows(rows)
    solved = program.solve(end, heuristics=True)
    return program.best, solved


def _bound(graph: Candidates, target: float, end: float) -> tuple[float, list[Row]]:
    """A cost that no term is below, and a row for each landmark that was found on the way."""
    ranks = list(range(len(graph.members)))
    shuffler = random.Random(0)
    left = _LANDMARK_WORK // len(graph.nodes)
    roots: dict[tuple[int, ...], int] = {}
    bound = rewards = graph.rewards()
    for _ in range(_LANDMARK_PASSES):
        prices = [rewards]
        for root, nodes, price in itertools.islice(landmarks(graph, ranks), left):
            roots[nodes] = root
            prices.append(price)
            left -= 1
            if time.monotonic() > end:
                left = 0
                break
        bound = max(bound, sum(prices))
        if not cheaper(bound, target):
            break
        shuffler.shuffle(ranks)
    return bound, [(nodes, root, 0, math.inf) for nodes, root in roots.items()]
