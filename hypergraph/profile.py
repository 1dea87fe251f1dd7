"""How many operations a run executes.

Each operation counts 1 when it runs, and a loop or a dense operation 1 for each iteration.
Constants are free. An allocation and a call of the prelude count 1, whatever they do inside.
Arithmetic that only one arm of a branch needs counts when that arm runs.
"""

import io
from collections.abc import Sequence
from functools import cache
from typing import Any

from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.headroom import headroom
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.operations import DENSE, LOOPS
from clef.hypergraph.sinking import sink


@headroom()
def executed_operations(graph: Hypergraph, words: Sequence[str] = ()) -> int:
    """Of a script that is not scheduled yet, with these arguments."""
    counter = _Counter(sink(graph, 0))
    counter.script(words)
    return counter.total


class _Counter(Interpreter):
    def __init__(self, graph: Hypergraph) -> None:
        super().__init__(graph, io.StringIO(), io.StringIO())
        self.total, graph = 0, self.graph
        self._unset = {op.output for op in graph.walk() if op.name == "undefined"}
        self._free = {each.body for each in graph.functions if each.attributes.get("prelude")}
        self._free.update(op.regions[0] for op in graph.walk() if self._is_allocation(op))
        self._bodies_of_loops = {r for op in graph.walk() if self._repeats(op) for r in op.regions}
        self._weight = cache(self._weigh)

    def _is_allocation(self, op: Op) -> bool:
        return op.name == "tabulate" and op.regions[0].results[0] in self._unset

    def _repeats(self, op: Op) -> bool:
        return op.name in LOOPS | DENSE and not self._is_allocation(op)

    def _weigh(self, region: Region) -> int:
        once = (op for op in region.ops if op.name not in ("constant", "undefined"))
        return sum(not self._repeats(op) for op in once) + (region in self._bodies_of_loops)

    def region(self, region: Region, arguments: Sequence[Any], frame: dict[Wire, Any]) -> list[Any]:
        before = self.total
        results = super().region(region, arguments, frame)
        self.total = before if region in self._free else self.total + self._weight(region)
        return results
