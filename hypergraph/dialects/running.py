"""What a dialect may ask of the interpreter."""

from collections.abc import Sequence
from typing import Any, Protocol

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.machine import Machine

type Frame = dict[Wire, Any]


class Runner(Protocol):
    machine: Machine
    graph: Hypergraph

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]: ...
    def region(self, region: Region, arguments: Sequence[Any], frame: Frame) -> list[Any]: ...
    def step(self, op: Op, frame: Frame) -> None: ...
