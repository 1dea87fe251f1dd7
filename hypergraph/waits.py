"""A program's actors, and the calls in which one may wait for another."""

from typing import NamedTuple

from clef.hypergraph.graph import PROGRAM, Attributes, Hypergraph

# The attribute of `workers` that says that they dispatch turns.
DISPATCH = "dispatch"


class Start(NamedTuple):
    line: int
    repeats: bool  # it may stand for several actors
    is_stage: bool


class Wait(NamedTuple):
    caller: int | None  # a position among the starts, or the main program
    callees: tuple[int, ...]  # it goes to one of these
    line: int
    is_sure: bool  # the caller is known to be the one that waits, in its own loop
    has_limit: bool  # of time


class Waits(NamedTuple):
    starts: tuple[Start, ...] = ()
    waits: tuple[Wait, ...] = ()

    @property
    def attributes(self) -> Attributes:
        """For the function `PROGRAM`."""
        return {"starts": (*map(tuple, self.starts),), "waits": (*map(tuple, self.waits),)}

    @staticmethod
    def of(graph: Hypergraph) -> "Waits":
        known = graph.function(PROGRAM).attributes
        starts, waits = (known.get(name, ()) for name in ("starts", "waits"))
        return Waits(tuple(Start(*each) for each in starts), tuple(Wait(*each) for each in waits))


def has_actors(graph: Hypergraph) -> bool:
    return any("starts" in each.attributes for each in graph.functions)
