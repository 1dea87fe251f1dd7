"""The obligation that no actors wait for one another in a cycle.

Each call without a time limit is an edge from its caller to each actor that it may go to. With no
cycle, the actors have a rank that falls along every call, so some actor in any chain can go on.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.waits import Wait, Waits
from clef.proofs.crossings import ObligationError


class Verdict(NamedTuple):
    """For each actor that may be on a cycle, the lines of the calls that could close it."""

    unresolved: dict[int, tuple[int, ...]]

    @property
    def is_certified(self) -> bool:
        return not self.unresolved


def check(program: Waits, file: str) -> Verdict:
    """A cycle is definite if each of its calls has one caller and one callee, which start once."""
    waits = [each for each in program.waits if each.caller is not None and not each.has_limit]
    if not waits:
        return Verdict({})
    import networkx as nx  # which takes longer than most compilations

    def is_definite(wait: Wait) -> bool:
        ends = (program.starts[each] for each in (wait.caller or 0, *wait.callees))
        return wait.is_sure and len(wait.callees) == 1 and not any(end.repeats for end in ends)

    definite = {
        (each.caller, each.callees[0]): each for each in reversed(waits) if is_definite(each)
    }
    if not nx.is_directed_acyclic_graph(known := nx.DiGraph(sorted(definite))):
        cycle = [definite[edge[:2]] for edge in nx.find_cycle(known)]
        raise ObligationError(_described(program, cycle), Location(file, cycle[0].line))
    possible = nx.DiGraph([(each.caller or 0, callee) for each in waits for callee in each.callees])
    unresolved: dict[int, tuple[int, ...]] = {}
    for group in nx.strongly_connected_components(possible):
        inside = (each for each in waits if each.caller in group and group & {*each.callees})
        if lines := tuple(sorted({each.line for each in inside})):
            unresolved |= dict.fromkeys(group, lines)
    return Verdict(unresolved)


def _described(program: Waits, cycle: Sequence[Wait]) -> str:
    steps = (
        f"  line {each.line}: the actor of line {program.starts[each.caller or 0].line} "
        f"waits for the actor of line {program.starts[each.callees[0]].line}"
        for each in cycle
    )
    advice = "Make one of these calls a `Post`, or give it a time limit."
    return "\n".join(["deadlock: these calls wait for one another in a cycle", *steps, advice])
