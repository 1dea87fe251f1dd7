"""A delay in extraction is a leaf, whose operands are roots. Afterwards it is a carried value.

So a cycle through a delay is no cycle to an extractor, and none chooses any other.
"""

from dataclasses import replace

from clef.hypergraph.cycles import KNOTS
from clef.hypergraph.graph import Hypergraph, Op, Wire
from clef.hypergraph.operations import DELAY
from clef.hypergraph.terms import Node, Terms


def carried(graph: Hypergraph, terms: Terms) -> tuple[Hypergraph, Terms]:
    """A loop gains a slot for each delay that was chosen, and an open function a knot."""
    live = terms.reachable()[0] if terms.clocks else []
    if not (delays := [term for term in live if terms.nodes[term].head == "Delay"]):
        return graph, terms
    controls = {
        k: replace(c, types=[*c.types], slots=[*c.slots]) for k, c in terms.controls.items()
    }
    terms, knots = replace(terms, nodes=dict(terms.nodes), controls=controls), dict[int, list[Op]]()
    for term in delays:
        _, (type_, clock), children = terms.nodes[term]
        region, driver = terms.clocks[clock]
        control = controls[region]
        terms.nodes[term] = Node("Param", (region, len(control.types)))
        control.types.append(type_)
        if driver is None:
            control.slots.append(children)
            continue
        control.slots += [(each,) for each in (driver, *children)]
        place, wire = terms.locations.get(term, control.location), Wire(type_)
        knots.setdefault(region, []).append(Op(DELAY, (wire,) * 3, (wire,), {}, (), place))
    functions = (
        replace(each, attributes={**each.attributes, KNOTS: (*each.attributes[KNOTS], *more)})
        if (more := knots.get(terms.functions.get(each.name, 0)))
        else each
        for each in graph.functions
    )
    return replace(graph, functions=tuple(functions)), terms
