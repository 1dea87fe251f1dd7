"""Places the sites that are realized as tiles."""

from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.schedule.target import Target
from clef.options import Options


def place(graph: Hypergraph, options: Options, target: Target) -> Hypergraph:
    return graph
