"""The base facts that the monad laws read, and what they decide."""

from collections.abc import Iterator, Mapping

from clef.hypergraph.errors import Location
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Hypergraph, Op, Wire
from clef.hypergraph.reshape import binding
from clef.hypergraph.reshape.specialising import Findings
from clef.hypergraph.suspensions import is_coroutine
from clef.saturate.messages import Row, Rows

SIGNATURES = {
    "Awaits": "iT", "Receives": "iT", "Returns": "iT", "Starts": "Ti", "Immediate": "i",
    "Nested": "i",
}  # fmt: skip


class Awaits:
    """The sites, numbered. A decision that their facts do not allow is not carried out."""

    def __init__(self, graph: Hypergraph, flat: Flattener) -> None:
        self._flat = flat
        self._sites: list[Op] = []
        self._starts: dict[Op, Op] = {}
        self._endings: dict[Op, list[Wire]] = {}
        self.rows: list[tuple[str, Row]] = []
        for function in filter(is_coroutine, graph.functions):
            body, number = function.body, flat.terms.functions[function.name]
            self.rows += [("Immediate", (number,))] * binding.is_immediate(function)
            self.rows += [("Nested", (number,))] * ("nested" in function.attributes)
            definition = body.definitions()
            self._endings.update(binding.endings(body, body.results))
            for op in (each for each in body.walk() if each.name == "await"):
                self._sites.append(op)
                start = definition.get(op.inputs[-1])
                if start and start.name == "start" and start.attributes["callee"] != function.name:
                    self._starts[op] = start
                self.rows += self._facts(len(self._sites) - 1, op)

    def _listed(self, wires: list[Wire]) -> int:
        return self._flat.listed([self._flat.term_of[wire] for wire in wires])

    def _facts(self, site: int, op: Op) -> Iterator[tuple[str, Row]]:
        awaited = self._flat.term_of[op.inputs[-1]]
        yield "Awaits", (site, awaited)
        yield "Receives", (site, self._listed(binding.received(op)))
        if start := self._starts.get(op):
            yield "Starts", (awaited, self._flat.terms.functions[start.attributes["callee"]])
        if op in self._endings and "transfer" not in op.attributes:
            yield "Returns", (site, self._listed(self._endings[op]))

    def decide(
        self, decided: Mapping[str, Rows], findings: Findings, class_of: Mapping[int, int]
    ) -> Iterator[tuple[Row, Location]]:
        def returns_what_it_gets(op: Op) -> bool:
            one, other = (
                [class_of[self._flat.term_of[wire]] for wire in wires]
                for wires in (self._endings[op], binding.received(op))
            )
            return one == other and "transfer" not in op.attributes

        splices, transfers = set(decided["Splice"]), set(decided["Transfer"])
        for site, op in enumerate(self._sites):
            if (site,) in splices and op in self._starts:
                findings.splices[op] = self._starts[op]
                yield ("Splice", site), op.location
            elif (site,) in transfers and op in self._endings and returns_what_it_gets(op):
                findings.transfers.add(op)
                yield ("Transfer", site), op.location
