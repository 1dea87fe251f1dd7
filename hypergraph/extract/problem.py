"""An e-graph with additive costs: all that an extractor sees."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clef.hypergraph.errors import ClefError

# Sums that differ by less than this share of themselves are equal but for rounding.
ROUNDING = 1e-12


class ENode(NamedTuple):
    op: str
    eclass: int
    children: tuple[int, ...]  # classes
    cost: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Classes are numbered from 0, and a node is known by its position in `nodes`."""

    nodes: Sequence[ENode]
    roots: tuple[int, ...]
    class_count: int

    def __post_init__(self) -> None:
        # An extractor that sorted a list in place would change what its answer means.
        object.__setattr__(self, "nodes", tuple(self.nodes))

    def check(self) -> None:
        """Of one that a user built."""
        classes = range(self.class_count)
        for at, (op, eclass, children, cost) in enumerate(self.nodes):
            if not math.isfinite(cost):
                raise ClefError(f"node {at} ({op}) costs {cost}; a cost must be a finite number")
            if eclass not in classes or not all(child in classes for child in children):
                raise ClefError(f"node {at} ({op}) names a class outside 0 to {len(classes) - 1}")
        if not all(root in classes for root in self.roots):
            raise ClefError(f"a root names a class outside 0 to {len(classes) - 1}")


class Solution(NamedTuple):
    choices: Mapping[int, int]  # for each class that the roots reach, its node
    optimal: bool = False  # whether no choice is cheaper, by proof


type CostModel = Callable[[ENode], float]
# It is given the seconds that it may take.
type Extractor = Callable[[Problem, float], Solution]


class NoFiniteTermError(ClefError):
    """A root whose every term is infinite, or which has no node."""

    def __init__(self, eclass: int) -> None:
        super().__init__(f"the root class {eclass} has no finite term")
        self.eclass = eclass

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self.eclass,)


def cheaper(cost: float, other: float) -> bool:
    return cost < other and not math.isclose(cost, other, rel_tol=ROUNDING)


def dag_cost(problem: Problem, solution: Solution) -> float:
    """Each class that has a choice counts once. Those of `solve` are just what the roots reach."""
    nodes = problem.nodes
    return sum((nodes[node].cost for node in solution.choices.values()), 0.0)
