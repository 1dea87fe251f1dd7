"""An e-graph with additive costs: all that an extractor sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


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


class Solution(NamedTuple):
    choices: Mapping[int, int]  # for each class that the roots reach, its node
    optimal: bool = False  # whether no choice is cheaper, by proof


type CostModel = Callable[[ENode], float]
# It is given the seconds that it may take.
type Extractor = Callable[[Problem, float], Solution]
