"""What a report says of actors: their regions, and where their replies cross to a caller."""

from collections import defaultdict
from collections.abc import Iterator

from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.waits import Waits, has_actors
from clef.proofs import deadlock
from clef.spine import CrossingReport


def _file(graph: Hypergraph) -> str:
    files = (op.location.file for op in graph.walk() if not op.location.is_in_prelude)
    return next(filter(None, files), "")


def verdict(graph: Hypergraph) -> deadlock.Verdict:
    """It raises `ObligationError` for a definite cycle."""
    if not has_actors(graph):
        return deadlock.Verdict({})
    return deadlock.check(Waits.of(graph), _file(graph))


def regions(graph: Hypergraph) -> Iterator[tuple[Location, str]]:
    """Each line that starts actors, with the reason to give for it."""
    if not has_actors(graph):
        return
    unresolved, doubts = verdict(graph).unresolved, defaultdict[int, set[int]](set)
    starts = Waits.of(graph).starts
    for number, start in enumerate(starts):
        doubts[start.line].update(unresolved.get(number, ()))
    stages = {each.line for each in starts if each.is_stage}
    for line, calls in doubts.items():
        reason = "its turns are state machines; deadlock freedom of its calls is certified"
        if line in stages:
            reason = "its stages run as actors; a wait on a channel is watched at run time"
        if calls:
            listed = ", ".join(map(str, sorted(calls)))
            reason = (
                "its turns are state machines; deadlock freedom is unresolved for the calls of "
                f"line {listed}, which are watched at run time"
            )
        yield Location(_file(graph), line), reason


def replies(graph: Hypergraph) -> Iterator[CrossingReport]:
    program = Waits.of(graph) if has_actors(graph) else Waits()
    callees: dict[int, set[int]] = defaultdict(set)
    for wait in program.waits:
        callees[wait.line].update(program.starts[each].line for each in wait.callees)
    for line, lines in sorted(callees.items()):
        strands = tuple(f"mailbox of line {each}" for each in sorted(lines))
        yield CrossingReport(line, tuple(sorted(lines)), strands, ())
