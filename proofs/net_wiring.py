"""A net's shape: what is left of it without the names of its inner wires and the order of its text.

Ports are ordered, so a walk from a given agent numbers all that it reaches in just one way.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from clef.hypergraph.nets import Agent, Connection, Number, Term

# An agent's position and one of its ports, 0 being the principal; or a wire's name and an end.
type _Port = tuple[int, int]
type _End = _Port | tuple[str, int]
type _Walk = tuple[tuple[int, tuple[_Port, ...]], ...]


class Shape(NamedTuple):
    form: tuple[_Walk, ...]  # if two are equal, their nets are isomorphic, and conversely
    numbers: list[Number]  # in the order of the form
    is_normal: bool


def shape_of(
    connections: Iterable[Connection], free: Sequence[str], label: Callable[[Agent | Number], int]
) -> Shape:
    """Each free wire is named once, and any other twice. Agents with one label are alike."""
    nodes, mates = _graph(connections, free)
    labels = [-1 if isinstance(node, str) else label(node) for node in nodes]

    def walk(starts: Iterable[int]) -> tuple[_Walk, list[int]]:
        order, steps = [*starts], []
        numbering = {node: at for at, node in enumerate(order)}
        for node in order:
            for other, _ in mates[node]:
                if other not in numbering:
                    numbering[other] = len(order)
                    order.append(other)
            steps.append((labels[node], tuple((numbering[n], port) for n, port in mates[node])))
        return (*steps,), order

    first, islands = walk(range(len(free))), []
    seen = set(first[1])
    for node in range(len(nodes)):
        if node not in seen:
            seen.update(island := walk([node])[1])
            least = min(labels[each] for each in island)
            islands.append(min(walk([each]) for each in island if labels[each] == least))
    walks = [first, *sorted(islands)]
    in_order = (nodes[node] for _, order in walks for node in order)
    return Shape(
        tuple(steps for steps, _ in walks),
        [node for node in in_order if isinstance(node, Number)],
        not any(other >= len(free) and port == 0 for (other, port), *_ in mates[len(free) :]),
    )


def _graph(
    connections: Iterable[Connection], free: Sequence[str]
) -> tuple[list[Term], list[list[_Port]]]:
    """The free ends and then the agents, and what each of their ports is joined to."""
    nodes: list[Term] = [*free]
    links: dict[_End, _End] = {}
    named: set[str] = set()
    pending: list[tuple[_End, Term]] = [((at, 0), name) for at, name in enumerate(free)]

    def end_of(term: Term) -> _End:
        if isinstance(term, str):
            end = term, int(term in named)
            named.add(term)
            return end
        if isinstance(term, Agent):
            pending.extend(((len(nodes), at), port) for at, port in enumerate(term.ports, 1))
        nodes.append(term)
        return len(nodes) - 1, 0

    for left, right in connections:
        pending.append((end_of(left), right))
    while pending:
        one, term = pending.pop()
        other = end_of(term)
        links[one], links[other] = other, one

    def mate(port: _Port) -> _Port:
        owner, at = links[port]
        while isinstance(owner, str):
            owner, at = links[owner, 1 - at]
        return owner, at

    counts = (len(node.ports) + 1 if isinstance(node, Agent) else 1 for node in nodes)
    return nodes, [[mate((node, at)) for at in range(count)] for node, count in enumerate(counts)]
