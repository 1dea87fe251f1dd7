"""One part of a problem as an integer program for HiGHS.

Each node has a binary column, and each class a column for the sum of its nodes'. Cycles are
excluded lazily: a solution that has one adds rows against it, and the program is solved again.
If that goes on for long, each class that could be on a cycle gets a column for its height.
"""

import itertools
import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import highspy
import numpy as np

from clef.hypergraph.extract.candidates import Choices
from clef.hypergraph.extract.combining import combine
from clef.hypergraph.extract.problem import ROUNDING, cheaper
from clef.hypergraph.extract.pruning import (
    Part,
    cyclic_components,
    rewarding,
    unavoidable,
)
from clef.hypergraph.extract.settling import settle

# HiGHS's tolerances are absolute. Costs are scaled to make them a rounding error of the largest.
_COST_BITS = 24
_TOLERANCE = 1e-6
_LAZY_ROUNDS = 5
_OPTIONS: dict[str, bool | int | float] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
}
_HEURISTICS = ("rins", "rens", "root_reduced_cost", "feasibility_jump")

# Some nodes' columns less one class's, and the bounds on that sum.
type Row = tuple[Sequence[int], int, float, float]


def forget_threads() -> None:
    """A fork inherits the record of its parent's solver threads, but not the threads."""
    highspy.Highs.resetGlobalScheduler(False)


class IntegerProgram:
    def __init__(self, part: Part, tell: Callable[[Choices], None]) -> None:
        self.part, self.graph, self.tell = part, part.graph, tell
        graph = part.graph
        self.best = part.start
        self.below = unavoidable(graph)
        self.edges = edges = {
            (graph.owner[n], child) for n in graph.nodes for child in graph.children[n]
        }
        self.cycles: list[Collection[int]] = [
            (one, other) for one, other in sorted(edges) if one < other and (other, one) in edges
        ]
        self.excluded: set[frozenset[int]] = set()
        self.first_class = len(graph.owner)  # its column
        self.rounds = 0
        self.heights: list[dict[int, int]] = []  # for each cyclic component, its classes' columns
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
            self.rounds += 1
            if self.rounds == _LAZY_ROUNDS:
                self._add_heights()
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

    def _structure(self) -> Iterable[Row]:
        graph = self.graph
        roots = set(graph.roots)
        for eclass, listed in enumerate(graph.members):
            yield listed, eclass, 0, 0
            for child, nodes in self._by_child(eclass).items():
                if child not in roots:
                    yield nodes, child, -math.inf, 0
        # A negative cost counts only if something uses its class.
        for eclass in sorted(rewarding(graph)):
            yield graph.users[eclass], eclass, 0, math.inf

    def _by_child(self, eclass: int) -> dict[int, list[int]]:
        """At most one node of a class is chosen, so those that share a child can share a row."""
        sharing: dict[int, list[int]] = {}
        for node in self.graph.members[eclass]:
            for child in self.graph.children[node]:
                sharing.setdefault(child, []).append(node)
        return sharing

    def _add_heights(self) -> None:
        """A class is higher than its node's children. These rows are complete, but weak."""
        highs = self.highs
        for component in cyclic_components(sorted(self.edges)):
            size = len(component)
            columns = dict(zip(sorted(component), itertools.count(highs.getNumCol())))
            self.heights.append(columns)
            highs.addVars(size, np.zeros(size), np.full(size, size - 1.0))
            for eclass, column in columns.items():
                for child, nodes in self._by_child(eclass).items():
                    if child in columns:
                        row = np.array([column, columns[child], *nodes], dtype=np.int32)
                        values = np.array([1, -1, *[-size] * len(nodes)], dtype=float)
                        highs.addRow(1 - size, math.inf, len(row), row, values)

    def _against_cycles(self) -> Iterable[Row]:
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

    def add_rows(self, rows: Iterable[Row]) -> None:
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
        values = np.zeros(self.highs.getNumCol())
        position = {eclass: at for at, eclass in enumerate(self.best)}
        for columns in self.heights:
            used = sorted(position.keys() & columns, key=position.__getitem__)
            values[[columns[eclass] for eclass in used]] = np.arange(len(used))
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
