"""What a report says of the sequential side: the crossing record, and the state machines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clef.hypergraph.crossings import Crossing
from clef.hypergraph.errors import Location
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.operations import CROSSING
from clef.proofs.crossings import Obligation


class Precedence(NamedTuple):
    line: int  # of the earlier crossing, or of the call that leads to it
    resource: str


@dataclass(frozen=True)
class CrossingReport:
    line: int
    regions: tuple[int, ...]  # the lines of those whose results cross here
    strands: tuple[str, ...]
    after: tuple[Precedence, ...]

    def __str__(self) -> str:
        regions, strands = ", ".join(map(str, self.regions)), ", ".join(self.strands) or "nothing"
        after = "".join(f"; after line {line}, for the {name}" for line, name in self.after)
        return f"line {self.line}: crossing from line {regions}, which touches {strands}{after}"


class PointReport(NamedTuple):
    number: int
    line: int
    slots: int  # the values that live across it; for a bind, the awaited coroutine is one


@dataclass(frozen=True)
class MachineReport:
    line: int
    points: tuple[PointReport, ...]

    def __str__(self) -> str:
        points = (f"\n  {n}. line {line}, slots: {slots}" for n, line, slots in self.points)
        heading = f"line {self.line}: state machine, suspension points: {len(self.points)}"
        return heading + "".join(points)


def describe_crossings(
    marked: Hypergraph, record: Sequence[Crossing], owed: Sequence[Obligation]
) -> tuple[CrossingReport, ...]:
    """In the order of the spine. The copies and parts of one statement are one crossing."""
    places = {op.attributes.get(CROSSING): op.location for op in marked.walk()}
    after: dict[Location, set[Precedence]] = defaultdict(set)
    for earlier, later, resource in owed:
        if places[earlier] != places[later]:
            after[places[later]].add(Precedence(places[earlier].line, resource))
    together: dict[Location, list[Crossing]] = defaultdict(list)
    for crossing in record:
        together[crossing.location].append(crossing)
    return tuple(
        CrossingReport(
            place.line,
            tuple(sorted({region.line for each in parts for region in each.regions})),
            tuple(sorted({strand for each in parts for strand in each.strands})),
            tuple(sorted(after[place])),
        )
        for place, parts in together.items()
        if not place.is_in_prelude
    )


def strands(crossings: Sequence[CrossingReport]) -> dict[str, int]:
    """The abelian part of the record: how many crossings each resource has."""
    return dict(sorted(Counter(name for each in crossings for name in each.strands).items()))


def spine_lines(
    machines: Sequence[MachineReport], crossings: Sequence[CrossingReport]
) -> list[str]:
    counts = ", ".join(f"{count} on the {name}" for name, count in strands(crossings).items())
    summary = [f"crossings: {len(crossings)}" + f" ({counts})" * bool(counts)] * bool(crossings)
    return [*map(str, machines), *summary, *map(str, crossings)]


def describe_machines(extracted: Hypergraph, scheduled: Hypergraph) -> tuple[MachineReport, ...]:
    """One for each of the user's blocks, however often it was specialised."""
    starts = {op.attributes["callee"]: op.location for op in extracted.walk() if op.name == "start"}

    def found() -> Iterator[tuple[Location, MachineReport]]:
        for function in scheduled.functions:
            if "points" in function.attributes and not function.attributes.get("prelude"):
                points = [*enumerate(function.attributes["points"], 1)]
                # The library's own block, into which a function of the user's was inlined.
                if points and all(Location(*place).is_in_prelude for _, (place, _) in points):
                    continue
                listed = tuple(PointReport(n, place[1], slots) for n, (place, slots) in points)
                yield starts[function.name], MachineReport(starts[function.name].line, listed)

    machines = {place: machine for place, machine in found() if not place.is_in_prelude}
    return tuple(machines[place] for place in sorted(machines))
