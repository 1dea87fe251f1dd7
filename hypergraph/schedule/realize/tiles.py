"""Dense operations as `tiles`."""

from collections.abc import Mapping

from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.target import Target


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    return "it has no lowering"


def lower(nests: Nests, op: Op, destination: Stored | None) -> Wire | None:
    raise NotImplementedError
