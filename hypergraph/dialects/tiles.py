"""The operations of `tiles`."""

from typing import Any

from clef.hypergraph.dialects.running import Frame, Runner
from clef.hypergraph.graph import Op

PREFIXES: tuple[str, ...] = ()


def run(runner: Runner, op: Op, values: list[Any], frame: Frame) -> list[Any]:
    raise NotImplementedError
