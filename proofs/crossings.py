"""The ordering obligations between crossings, and the check of a schedule against them.

It reads the IR and nothing else: the obligations come from the source's state wires, and the order
from the scheduled operations that carry the crossings' numbers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.types import TURN, State

_MARK = "crossing"


class Obligation(NamedTuple):
    """Both touch the resource, one at least changes it, and no crossing on it comes between."""

    earlier: int
    later: int
    resource: str


class ObligationError(ClefError):
    """A schedule that loses, repeats or misplaces a crossing."""


def obligations(source: Hypergraph) -> list[Obligation]:
    found: set[Obligation] = set()
    for function in source.functions:
        if any(_MARK in op.attributes for op in function.body.walk()):
            found.update(_Spine(function.body).obligations)
    return sorted(found)


def counts(graph: Hypergraph) -> Counter[int]:
    """The abelian part of the record, which no reordering changes."""
    return Counter(op.attributes[_MARK] for op in graph.walk() if _MARK in op.attributes)


def check(source: Hypergraph, scheduled: Hypergraph) -> list[Obligation]:
    """The obligations, if the schedule meets them all."""
    # A coroutine that nothing resumes has no code. The calls of any other function are marked.
    kept = {function.name for function in scheduled.functions}
    source = replace(source, functions=tuple(f for f in source.functions if f.name in kept))
    places: dict[int, Location] = {
        op.attributes[_MARK]: op.location for op in source.walk() if _MARK in op.attributes
    }
    if not places:
        return []
    wanted, found = counts(source), counts(scheduled)
    for number in (wanted - found) + (found - wanted):
        message = f"the schedule has this crossing {found[number]} times"
        raise ObligationError(message, places.get(number))
    owed, order = obligations(source), _Order(source, scheduled)
    for earlier, later, resource in owed:
        if not order.precedes(earlier, later):
            raise ObligationError(
                f"the schedule does not keep this crossing after the one at line "
                f"{places[earlier].line}, though both touch the {resource}",
                places[later],
            )
    return owed


def _states(wires: tuple[Wire, ...]) -> dict[str, Wire]:
    return {w.type.resource: w for w in wires if isinstance(w.type, State) and w.type != TURN}


def _readers_in(op: Op, state: Wire) -> Iterator[int]:
    """The crossings at or inside an operation that read this version, and leave it as it is."""
    if state in op.reads and _MARK in op.attributes:
        yield from [op.attributes[_MARK]] * all(wire.type != state.type for wire in op.outputs)
    elif state in op.reads:
        yield from (n for region in op.regions for e in region.ops for n in _readers_in(e, state))


class _Spine:
    """For each version of a resource, the last crossings that changed it."""

    def __init__(self, body: Region) -> None:
        self.obligations: set[Obligation] = set()
        self._last: dict[Wire, frozenset[int]] = defaultdict(frozenset)
        self._follow(body, {})

    def _follow(self, region: Region, outer: dict[Wire, set[int]]) -> dict[Wire, set[int]]:
        """Gives the crossings that read each version. `outer` has those from outside the region."""
        readers = defaultdict(set, {wire: set(numbers) for wire, numbers in outer.items()})
        for op in region.ops:
            for wire in _states(op.reads).values():
                readers[wire].update(_readers_in(op, wire))
        for op in region.ops:
            others = {w: readers[w] - {*_readers_in(op, w)} for w in _states(op.reads).values()}
            if op.regions and _MARK not in op.attributes:
                self._enter(op, others)
                continue
            number, given = op.attributes.get(_MARK), _states(op.outputs)
            for resource, wire in _states(op.reads).items():
                earlier = self._last[wire].union(others[wire] if resource in given else ())
                if number is not None and resource in op.attributes.get("resources", [resource]):
                    self.obligations.update(Obligation(n, number, resource) for n in earlier)
                    earlier = frozenset([number])
                if resource in given:
                    self._last[given[resource]] = earlier
        return readers

    def _enter(self, op: Op, outer: dict[Wire, set[int]]) -> None:
        """A loop's iterations are not compared with one another: they run the same operations."""
        taken, given = _states(op.inputs), _states(op.outputs)
        for region in op.regions:
            for resource, wire in _states(region.parameters).items():
                self._last[wire] = self._last[taken[resource]] | outer[taken[resource]]
            readers = self._follow(region, outer)
            for resource, wire in _states(region.results).items():
                self._last[given[resource]] |= self._last[wire] | readers[wire]


class _Order:
    """Where each crossing stands, with the functions that scheduling made put back in place."""

    def __init__(self, source: Hypergraph, scheduled: Hypergraph) -> None:
        own = {function.name for function in source.functions}
        self._pieces = {f.name: f.body for f in scheduled.functions if f.name not in own}
        self._places: dict[int, list[tuple[str, int, bool]]] = defaultdict(list)
        for function in scheduled.functions:
            if function.name in own:
                for at, (number, is_threaded) in enumerate(self._marks(function.body, False)):
                    self._places[number].append((function.name, at, is_threaded))

    def _marks(
        self, region: Region, is_threaded: bool, within: frozenset[str] = frozenset()
    ) -> Iterator[tuple[int, bool]]:
        for op in region.ops:
            if _MARK in op.attributes:
                yield op.attributes[_MARK], is_threaded
            callee = op.attributes["callee"] if op.name == "call" else ""
            if callee in self._pieces and callee not in within:
                yield from self._marks(self._pieces[callee], is_threaded, within | {callee})
            for inner in op.regions:
                yield from self._marks(inner, is_threaded or op.name == "parallel", within)

    def precedes(self, earlier: int, later: int) -> bool:
        pairs = [(one, other) for one in self._places[earlier] for other in self._places[later]]
        return bool(pairs) and all(
            function == home and at < there and not (is_threaded and is_also)
            for (function, at, is_threaded), (home, there, is_also) in pairs
        )
