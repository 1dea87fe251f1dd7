"""One part of a problem as an integer program for HiGHS.

Each node has a binary column, and each class a column for the sum of its nodes'. Cycles are
excluded lazily: a solution that has one adds rows against it, and the program is solved again.
"""

import itertools
import math
import random
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import highspy
import numpy as np

from clef.hypergraph.extract.candidates import Candidates, Choices
from clef.hypergraph.extract.combining import combine
from clef.hypergraph.extract.landmarks import landmarks
from clef.hypergraph.extract.problem import ROUNDING, cheaper
from clef.hypergraph.extract.pruning import (
    Part,
    cyclic_components,
    independent_parts,
    rewarding,
    unavoidable,
)
from clef.hypergraph.extract.settling import settle

# HiGHS's tolerances are absolute. Costs are scaled to make them a rounding error of the largest.
_COST_BITS = 24
_TOLERANCE = 1e-6
# If the result is this many times less than the largest cost, that error is too coarse.
_COARSE = 16
# Limits on the search for landmarks: passes, nodes visited, and a share of the time left.
_LANDMARK_PASSES = 8
_LANDMARK_WORK = 4_000_000
_LANDMARK_SHARE = 0.25
# Landmarks that account for less than this share of the best cost are weak.
_WEAK = 0.75
_OPTIONS: dict[str, bool | int | float] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
}
_HEURISTICS = ("rins", "rens", "root_reduced_cost", "feasibility_jump")

# Some nodes' columns less one class's, and the bounds on that sum.
type _Row = tuple[Sequence[int], int, float, float]


def optimise(
    graph: Candidates, start: Choices, end: float, tell: Callable[[Choices], None]
) -> bool:
    """Tell each improvement on `start`. Says whether together they are proved optimal."""
    # A fork inherits the record of its parent's solver threads, but not the threads.
    highspy.Highs.resetGlobalScheduler(False)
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
    program = _Program(part, tell)
    if 0 <= bound < _WEAK * cost:
        # Their rows would hide symmetries, such as commutativity's, that shorten a proof.
        now = time.monotonic()
        if program.solve(now + (end - now) / 2, heuristics=False):
            return program.best, True
    program.add_rows(rows)
    solved = program.solve(end, heuristics=True)
    return program.best, solved


def _bound(graph: Candidates, target: float, end: float) -> tuple[float, list[_Row]]:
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


class _Program:
    def __init__(self, part: Part, tell: Callable[[Choices], None]) -> None:
        self.part, self.graph, self.tell = part, part.graph, tell
        graph = part.graph
        self.best = part.start
        self.below = unavoidable(graph)
        edges = {(graph.owner[n], child) for n in graph.nodes for child in graph.children[n]}
        self.cycles: list[Collection[int]] = [
            (one, other) for one, other in sorted(edges) if one < other and (other, one) in edges
        ]
        self.excluded: set[frozenset[int]] = set()
        self.first_class = len(graph.owner)  # its column
        self.highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self.highs.setOptionValue(name, value)
        self._add_columns()
        self.add_rows(self._structure())
        self.highs.cbMipImprovingSolution += self._found

    def solve(self, end: float, heuristics: bool) -> bool:
        """Says whether `best` is now proved optimal."""
        highs = self.highs
        for name in _HEURISTICS:
            highs.setOptionValue(f"mip_heuristic_run_{name}", heuristics)
        self.add_rows(self._against_cycles())
        while (left := end - time.monotonic()) > 0:
            highs.setOptionValue("time_limit", left)
            self._start_from_best()
            highs.run()
            if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                return False
            self._examine(highs.getSolution().col_value)
            bound = highs.getInfo().mip_dual_bound
            slack = 2 * _TOLERANCE + abs(bound) * ROUNDING
            if self.graph.cost(self.best) * self.scale <= bound + slack:
                return True
            rows = list(self._against_cycles())
            if not rows:
                return False
            self.add_rows(rows)
        return False

    def _add_columns(self) -> None:
        graph = self.graph
        count = self.first_class + len(graph.members)
        costs, lower, upper = np.zeros(count), np.zeros(count), np.zeros(count)
        nodes = np.array(graph.nodes, dtype=np.int32)
        costs[nodes] = np.array(graph.costs)[nodes]
        self.scale = math.ldexp(1.0, min(_COST_BITS - math.frexp(np.abs(costs).max())[1], 1000))
        if self.scale > 1 and (costs == np.round(costs)).all():
            self.scale = 1.0
        upper[nodes] = upper[self.first_class :] = 1
        lower[self.first_class + np.array(graph.roots)] = 1
        columns = np.arange(count, dtype=np.int32)
        self.highs.addVars(count, lower, upper)
        self.highs.changeColsCost(count, columns, costs * self.scale)
        self.highs.changeColsIntegrality(count, columns, np.ones(count, dtype=np.uint8))

    def _structure(self) -> Iterable[_Row]:
        graph = self.graph
        roots = set(graph.roots)
        for eclass, listed in enumerate(graph.members):
            yield listed, eclass, 0, 0
            # At most one node of a class is chosen, so those that share a child share a row.
            sharing: dict[int, list[int]] = {}
            for node in listed:
                for child in graph.children[node]:
                    sharing.setdefault(child, []).append(node)
            for child, nodes in sharing.items():
                if child not in roots:
                    yield nodes, child, -math.inf, 0
        # A negative cost counts only if something uses its class.
        for eclass in sorted(rewarding(graph)):
            yield graph.users[eclass], eclass, 0, math.inf

    def _against_cycles(self) -> Iterable[_Row]:
        """If a term has any of a set of classes, then the lowest of them leads to none."""
        graph = self.graph
        for cycle in self.cycles:
            classes = frozenset(cycle)
            if classes in self.excluded:
                continue
            self.excluded.add(classes)
            bits = sum(1 << eclass for eclass in classes)
            exits = [
                node
                for eclass in sorted(classes)
                for node in graph.members[eclass]
                if classes.isdisjoint(graph.children[node]) and not self.below[node] & bits
            ]
            for eclass in sorted(classes):
                yield exits, eclass, 0, math.inf
        self.cycles = []

    def add_rows(self, rows: Iterable[_Row]) -> None:
        starts, lowers, uppers = [], [], []
        columns: list[int] = []
        for nodes, eclass, lower, upper in rows:
            starts.append(len(columns))
            columns += [self.first_class + eclass, *nodes]
            lowers.append(lower)
            uppers.append(upper)
        values = np.ones(len(columns))
        values[starts] = -1
        self.highs.addRows(
            len(starts),
            np.array(lowers, dtype=float),
            np.array(uppers, dtype=float),
            len(columns),
            np.array(starts, dtype=np.int32),
            np.array(columns, dtype=np.int32),
            values,
        )

    def _start_from_best(self) -> None:
        values = np.zeros(self.first_class + len(self.graph.members))
        for eclass, node in self.best.items():
            values[node] = values[self.first_class + eclass] = 1
        self.highs.setSolution(len(values), np.arange(len(values), dtype=np.int32), values)

    def _found(self, event: Any) -> None:
        self._examine(event.data_out.mip_solution)

    def _examine(self, values: Sequence[float]) -> None:
        """Note the solution's cycles, and keep the nearest term to it if that is an improvement."""
        graph = self.graph
        taken = np.asarray(values)[: self.first_class] > 0.5
        nodes = np.flatnonzero(taken).tolist()
        self.cycles += cyclic_components(
            (graph.owner[node], child) for node in nodes for child in graph.children[node]
        )
        choices = graph.reached({graph.owner[node]: node for node in nodes})
        if choices is None:
            costs = np.where(taken, 0.0, np.abs(graph.costs)).tolist()
            choices = graph.reached(settle(graph, costs, [1.0] * len(graph.members)).chosen)
        if choices is not None and cheaper(graph.cost(choices), graph.cost(self.best)):
            self.best = combine(graph, self.best, choices)
            self.tell(self.part.in_whole(self.best))
