"""The base facts about rule systems: a net's, and that of a function whose calls are its pairs."""

from collections.abc import Iterator, Mapping, Sequence

from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.recursion import recursions
from clef.saturate.messages import Row

SIGNATURES = {
    "RuleSystem": "ii", "Copies": "iis", "Affine": "is", "Certified": "i", "Recurses": "i",
    "Pure": "i",
}  # fmt: skip
CONCLUSIONS = ("FireTogether", "MayCopy")


def rows(graph: Hypergraph, numbers: Mapping[str, int]) -> Iterator[tuple[str, Row]]:
    for function in graph.functions:
        if "certified" in (known := function.attributes):
            yield from _system(numbers[function.name], known["copies"], known["affine"])
            yield from [("Certified", (numbers[function.name],))] * known["certified"]
    for name, recursion in recursions(graph).items():
        # A value never changes, so each call may have its own reference to it.
        shared = [*dict.fromkeys(str(wire.type) for wire in recursion.shared)]
        yield from _system(numbers[name], shared, shared)
        yield "Recurses", (numbers[name],)
        yield from [("Pure", (numbers[name],))] * recursion.is_pure


def _system(net: int, copies: Sequence[str], affine: Sequence[str]) -> Iterator[tuple[str, Row]]:
    yield "RuleSystem", (net, len(copies))
    yield from (("Copies", (net, at, agent)) for at, agent in enumerate(copies))
    yield from (("Affine", (net, agent)) for agent in affine)
