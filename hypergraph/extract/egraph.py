"""A saturated e-graph, as extraction sees it."""

from dataclasses import dataclass, field

from clef.hypergraph.dependence import Carried
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.terms import Node, Term, Terms


@dataclass(frozen=True, eq=False)
class EGraph:
    graph: Hypergraph
    source: Terms
    class_of: dict[Term, int]
    classes: dict[int, list[Node]]  # the children of these nodes are classes
    dense: frozenset[int]  # the loops whose iterations the rules found independent
    carried: dict[int, list[Carried]]
    # The rule systems whose pairs fire together, each with the agents that it may copy.
    systems: dict[int, list[str]] = field(default_factory=dict)

    @staticmethod
    def unsaturated(
        graph: Hypergraph, source: Terms, carried: dict[int, list[Carried]]
    ) -> "EGraph":
        classes = {term: [node] for term, node in source.nodes.items()}
        return EGraph(
            graph, source, {term: term for term in classes}, classes, frozenset(), carried
        )
