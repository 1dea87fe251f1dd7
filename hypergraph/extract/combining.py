"""The best parts of two terms."""

from clef.hypergraph.extract.candidates import Candidates, Choices
from clef.hypergraph.extract.problem import cheaper


def combine(graph: Candidates, kept: Choices, rival: Choices) -> Choices:
    """Take from the rival each independent difference that is cheaper, and nothing else."""
    children, costs = graph.children, graph.costs
    differing = [eclass for eclass, node in rival.items() if kept.get(eclass) != node]
    if not differing:
        return kept
    # A class that only one side has must come and go together with its users on that side.
    links: dict[int, list[int]] = {}
    for side, other in ((kept, rival), (rival, kept)):
        for eclass, node in side.items():
            for child in children[node]:
                if child not in other:
                    links.setdefault(eclass, []).append(child)
                    links.setdefault(child, []).append(eclass)
    mixed = rival | kept
    seen: set[int] = set()
    for start in differing:
        if start in seen:
            continue
        seen.add(start)
        part = [start]
        for eclass in part:
            for linked in links.get(eclass, ()):
                if linked not in seen:
                    seen.add(linked)
                    part.append(linked)
        before = sum(costs[kept[eclass]] for eclass in part if eclass in kept)
        after = sum(costs[rival[eclass]] for eclass in part if eclass in rival)
        if cheaper(after, before):
            mixed.update((eclass, rival[eclass]) for eclass in part if eclass in rival)
    # The parts may still close a cycle together, or between them drop a class of negative cost.
    whole = rival if cheaper(graph.cost(rival), graph.cost(kept)) else kept
    choices = graph.reached(mixed)
    return whole if choices is None or cheaper(graph.cost(whole), graph.cost(choices)) else choices
