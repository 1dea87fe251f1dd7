"""Extraction alone, from egraph-serialize files, with your own extractor or cost model."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from clef.hypergraph.errors import ClefError
from clef.hypergraph.extract import solving
from clef.hypergraph.extract.exact import exact
from clef.hypergraph.extract.greedy import greedy
from clef.hypergraph.extract.problem import (
    CostModel,
    ENode,
    Extractor,
    NoFiniteTermError,
    Problem,
    Solution,
    dag_cost,
)
from clef.hypergraph.extract.serialized import EGraphFile, dumps, load, loads
from clef.hypergraph.extract.solving import DEFAULT_SECONDS, PluginError, repriced
from clef.hypergraph.headroom import headroom

__all__ = [
    "CostModel",
    "EGraphFile",
    "ENode",
    "Extracted",
    "Extractor",
    "NoFiniteTermError",
    "PluginError",
    "Problem",
    "Solution",
    "dag_cost",
    "dumps",
    "exact",
    "extract",
    "greedy",
    "load",
    "loads",
    "solve",
]


class Extracted(NamedTuple):
    cost: float  # of each class that the roots reach, once
    optimal: bool
    choices: Mapping[str, str]  # in the file's names; each class follows its node's children


def solve(
    problem: Problem,
    extractor: str | Extractor = "greedy",
    cost_model: CostModel | None = None,
    seconds: float = DEFAULT_SECONDS,
) -> Solution:
    """The choices are those that the roots reach, each class after its node's children."""
    problem = repriced(problem, cost_model)
    problem.check()
    return solving.solve(problem, extractor, seconds=seconds)


def extract(
    egraph: EGraphFile | Path | str,
    extractor: str | Extractor = "greedy",
    cost_model: CostModel | None = None,
    seconds: float = DEFAULT_SECONDS,
) -> Extracted:
    """The extractor is "greedy", "exact" or a function. A cost model replaces the file's costs."""
    if not isinstance(egraph, EGraphFile):
        egraph = load(egraph)
    class_ids, node_ids = egraph.class_ids, egraph.node_ids
    problem = repriced(egraph.problem, cost_model)
    try:
        solution = solving.solve(problem, extractor, seconds=seconds)
    except NoFiniteTermError as error:
        message = f"the root {class_ids[error.eclass]!r} has no finite term"
        raise ClefError(message, egraph.location) from None
    cost = dag_cost(problem, solution)
    if not math.isfinite(cost):
        raise ClefError("the sum of the chosen costs is too large for a float", egraph.location)
    with headroom():
        choices = {class_ids[eclass]: node_ids[node] for eclass, node in solution.choices.items()}
    return Extracted(cost, solution.optimal, choices)
