"""From a saturated e-graph to one hypergraph, with the joint facts that the rules derived."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from clef.hypergraph.canonical import called_only
from clef.hypergraph.cycles import closed
from clef.hypergraph.elaborate import Elaborator
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.estimate import FIRE_TOGETHER, INDEPENDENT, MAY_COPY
from clef.hypergraph.extract.delays import carried
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.extract.legality import legal_problem
from clef.hypergraph.extract.pricing import Pricing
from clef.hypergraph.extract.problem import CostModel, Extractor, Problem
from clef.hypergraph.extract.recompute import choose_recomputation
from clef.hypergraph.extract.solving import repriced, solve
from clef.hypergraph.graph import Hypergraph, JointFact, Wire
from clef.hypergraph.recursion import recursions
from clef.hypergraph.terms import Terms
from clef.hypergraph.waits import has_actors


class Extraction(NamedTuple):
    graph: Hypergraph
    problem: Problem  # as the extractor saw it, with its costs
    choices: Terms | None = None  # None if they broke a scope, and the source's terms were taken
    optimal: bool = False


def extract(
    egraph: EGraph, extractor: str | Extractor, cost_model: CostModel | None, seconds: float
) -> Extraction:
    pricing = Pricing(egraph)
    if not (posed := legal_problem(pricing)):
        return Extraction(_program(egraph, egraph.source), Problem((), (), 0))
    problem, origins = repriced(posed[0], cost_model), posed[1]
    solution = solve(problem, extractor, None, seconds)
    terms = replace(pricing.terms, nodes=dict(origins[at] for at in solution.choices.values()))
    try:
        choose_recomputation(egraph, pricing, terms)
        return Extraction(_program(egraph, terms), problem, terms, solution.optimal)
    except MalformedGraphError:
        return Extraction(_program(egraph, egraph.source), problem)


def _program(egraph: EGraph, terms: Terms) -> Hypergraph:
    like, terms = carried(egraph.graph, terms)
    elaborator = Elaborator(terms)
    graph = called_only(elaborator.graph(like))
    for function in graph.functions:
        given, wanted = (
            [wire.type for wire in each.body.results]
            for each in (function, egraph.graph.function(function.name))
        )
        if given[: len(wanted)] != wanted:
            raise TypeError(f"the results of {function.name} have changed their types")
    defined = {wire for op in graph.walk() if op.name == "for" for wire in op.outputs}
    facts = [
        JointFact(
            INDEPENDENT,
            tuple(outputs.values()),
            tuple(egraph.carried[loop][slot].combine or "" for slot in outputs),
        )
        for loop in sorted(egraph.dense & egraph.carried.keys())
        for outputs in elaborator.outputs.get(loop, ())
        if defined.issuperset(outputs.values())
    ]
    return replace(closed(graph), facts=(*facts, *_irregular(egraph, graph)))


def _irregular(egraph: EGraph, graph: Hypergraph) -> Iterator[JointFact]:
    """Whatever a user's rules say, nothing fires together without its certificate."""
    numbers = egraph.source.functions
    if not egraph.systems or has_actors(graph):
        return
    members: list[tuple[str, tuple[Wire, ...]]] = [
        (name, tuple(op.outputs[0] for op in ops))
        for name, recursion in recursions(graph).items()
        for ops in recursion.forks
        if recursion.is_pure
    ]
    members += [
        (op.attributes["callee"], op.outputs)
        for op in graph.walk()
        if op.name == "workers" and graph.function(op.attributes["callee"]).attributes["certified"]
    ]
    for name, wires in members:
        if (copied := egraph.systems.get(numbers[name])) is not None:
            yield JointFact(FIRE_TOGETHER, wires)
            yield from [JointFact(MAY_COPY, wires, tuple(copied))] * bool(copied)
