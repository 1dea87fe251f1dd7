"""The canonical form, in which names and the order of independent operations leave no trace."""

import hashlib
from dataclasses import replace

from clef.hypergraph.elaborate import Elaborator
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Function, Hypergraph
from clef.hypergraph.operations import LOOPS
from clef.hypergraph.printer import show
from clef.hypergraph.terms import Node


def canonical(graph: Hypergraph, *, assume_success: bool = False) -> Hypergraph:
    """Share equal terms, drop dead ones, and order the rest by demand from the results."""
    while True:
        terms = Flattener(graph, assume_success=assume_success).terms
        graph = called_only(Elaborator(terms).graph(graph))
        # A slot that only now turns out never to change goes in another round.
        if not any(
            terms.nodes[following] == Node("Param", (region, slot))
            for region, control in terms.controls.items()
            if control.kind in LOOPS
            for slot, (_, following) in enumerate(control.slots)
        ):
            return graph


def called_only(graph: Hypergraph) -> Hypergraph:
    """Keep the public functions and those that they reach, in the order of the first call."""
    by_name = {function.name: function for function in graph.functions}
    kept = [function for function in graph.functions if function.attributes.get("public")]
    seen = {function.name for function in kept}
    for function in kept:  # grows
        for op in function.body.walk():
            if op.name == "call" and (callee := op.attributes["callee"]) not in seen:
                seen.add(callee)
                kept.append(by_name[callee])
    return replace(graph, functions=tuple(kept))


def digest(graph: Hypergraph) -> str:
    """A hash of what the program does on the runs in which no check fails."""
    graph = canonical(canonical(graph, assume_success=True))
    numbers = {function.name: str(number) for number, function in enumerate(graph.functions)}
    functions = [
        Function(numbers[each.name], each.body, each.attributes) for each in graph.functions
    ]
    text = show(Hypergraph(tuple(functions)), numbers)
    return hashlib.sha256(text.encode()).hexdigest()
