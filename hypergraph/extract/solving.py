"""Extraction with any extractor and any cost model, neither of which is trusted."""

import math
from collections.abc import Mapping
from numbers import Integral, Real

from clef.hypergraph.errors import ClefError
from clef.hypergraph.extract.candidates import candidates
from clef.hypergraph.extract.exact import exact
from clef.hypergraph.extract.greedy import greedy
from clef.hypergraph.extract.problem import CostModel, Extractor, Problem, Solution
from clef.hypergraph.extract.settling import earliest, finite
from clef.hypergraph.headroom import headroom

EXTRACTORS: Mapping[str, Extractor] = {"greedy": greedy, "exact": exact}
DEFAULT_SECONDS = 60.0


class PluginError(ClefError):
    """An extractor or a cost model that returned what it may not."""


def solve(
    problem: Problem,
    extractor: str | Extractor = "greedy",
    cost_model: CostModel | None = None,
    seconds: float = DEFAULT_SECONDS,
) -> Solution:
    """The choices are those that the roots reach, each class after its node's children."""
    if isinstance(extractor, str) and extractor not in EXTRACTORS:
        raise ClefError(f"no extractor is named {extractor!r}; there are {', '.join(EXTRACTORS)}")
    if not seconds >= 0:
        raise ClefError(f"the time limit must be 0 seconds or more, not {seconds!r}")
    problem = repriced(problem, cost_model)
    if isinstance(extractor, str):
        return EXTRACTORS[extractor](problem, seconds)
    with headroom():
        # A root with no term is the problem's fault, and is not left for the extractor to find.
        graph = candidates(problem)
        finite(graph, earliest(graph))
    return validated(problem, extractor(problem, seconds), f"the extractor {_name(extractor)}")


def repriced(problem: Problem, cost_model: CostModel | None) -> Problem:
    """The same problem, with the model's costs in place of its own."""
    if cost_model is None:
        return problem
    nodes = []
    for at, node in enumerate(problem.nodes):
        cost: object = cost_model(node)
        try:
            value = float(cost) if isinstance(cost, float | Real) else math.nan
        except OverflowError:
            value = math.inf
        if not math.isfinite(value):
            raise PluginError(
                f"the cost model {_name(cost_model)} gave {cost!r} for node {at} ({node.op}); "
                "a cost must be a finite number"
            )
        nodes.append(node._replace(cost=value))
    return Problem(nodes, problem.roots, problem.class_count)


def validated(problem: Problem, solution: object, author: str = "the extractor") -> Solution:
    """The part of a solution that the roots reach, if it is a term."""
    if not isinstance(solution, Solution) or not isinstance(solution.choices, Mapping):
        raise PluginError(
            f"{author} must return a Solution whose choices map classes to nodes, "
            f"but it returned {solution!r:.60}"
        )
    choices: dict[int, int] = {}
    entered: dict[int, int] = {}
    pending = list(reversed(problem.roots))
    while pending:
        eclass = pending.pop()
        if eclass < 0:
            choices[~eclass] = entered[~eclass]
        elif eclass not in entered:
            node = entered[eclass] = _node_for(problem, solution, eclass, author)
            pending += [~eclass, *problem.nodes[node].children]
        elif eclass not in choices:
            op = problem.nodes[entered[eclass]].op
            raise PluginError(f"{author} chose a cycle through class {eclass} ({op})")
    return Solution(choices, bool(solution.optimal))


def _node_for(problem: Problem, solution: Solution, eclass: int, author: str) -> int:
    given: object = solution.choices.get(eclass)
    if given is None:
        raise PluginError(f"{author} chose no node for class {eclass}, which the roots reach")
    if not isinstance(given, int | Integral) or not 0 <= (node := int(given)) < len(problem.nodes):
        raise PluginError(
            f"{author} chose {given!r:.60} for class {eclass}, which is not a position in `nodes`"
        )
    if (home := problem.nodes[node].eclass) != eclass:
        raise PluginError(f"{author} chose node {node} for class {eclass}, but its class is {home}")
    return node


def _name(plugin: object) -> str:
    return repr(getattr(plugin, "__name__", type(plugin).__name__))
