"""From a saturated e-graph to one hypergraph, with the joint facts that the rules derived."""

from dataclasses import replace

from clef.hypergraph.canonical import called_only
from clef.hypergraph.elaborate import Elaborator
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.estimate import INDEPENDENT
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.extract.pricing import Pricing
from clef.hypergraph.extract.recompute import choose_recomputation
from clef.hypergraph.extract.search import search
from clef.hypergraph.graph import Hypergraph, JointFact
from clef.hypergraph.terms import Terms


def extract(egraph: EGraph) -> tuple[Hypergraph, Terms | None]:
    """The cheapest program that is found, and its node for each class.

    If the choices break a scope, it is the source's own program, with no choices.
    """
    pricing = Pricing(egraph)
    controls = pricing.terms.controls.values()
    loops = [control for control in controls if control.kind in ("for", "loop")]
    # A slot that only other slots read is no child of any node, so it counts as a root.
    shared = [term for loop in loops if len(loop.slots) > 1 for slot in loop.slots for term in slot]
    if choices := search(pricing, [*pricing.terms.roots(), *shared]):
        terms = replace(pricing.terms, nodes=choices)
        try:
            choose_recomputation(egraph, pricing, terms)
            return _program(egraph, terms), terms
        except MalformedGraphError:
            pass
    return _program(egraph, egraph.source), None


def _program(egraph: EGraph, terms: Terms) -> Hypergraph:
    elaborator = Elaborator(terms)
    graph = called_only(elaborator.graph(egraph.graph))
    for function in graph.functions:
        given, wanted = (
            [wire.type for wire in each.body.results]
            for each in (function, egraph.graph.function(function.name))
        )
        if given != wanted:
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
    return replace(graph, facts=tuple(facts))
