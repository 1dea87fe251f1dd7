"""The changes to regions that rules may choose, and the making of those that they do."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clef.hypergraph.errors import Location
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.recursion import callees
from clef.hypergraph.reshape import chains, counting
from clef.hypergraph.reshape.specialising import Findings, specialise
from clef.hypergraph.scalars import Number
from clef.hypergraph.terms import Term, constant_value
from clef.hypergraph.types import I1, I64
from clef.saturate import laws
from clef.saturate.messages import Row, Rows

SIGNATURES = {
    "Asks": "sTT",
    "Callee": "iii",
    "ProgramSize": "i",
    "Countable": "ii",
    "LongChain": "it",
} | laws.SIGNATURES
DECISIONS = ("Settled", "Inline", "Count", "Splice", "Transfer", "Reorder")
# A premise has at most this many of the conditions around it, and at least the nearest half.
_LONGEST_PREMISE = 8
# A check is compared with this many before it.
_EARLIER_CHECKS = 16
# A public function stays when it is inlined, so a chain of calls would grow as its square.
_LARGEST_PUBLIC_CALLEE = 60
_HUGE = 1 << 30

type Used = list[tuple[Row, Location]]


class _Question(NamedTuple):
    op: Op
    premise: Term
    condition: Term
    arm: int = 0  # of a branch
    clamp: Op | None = None  # of a read or a write

    @property
    def kind(self) -> str:
        return "branch" if self.op.name == "branch" else "check"


class Offers:
    """Asking adds terms for the premises, which no result needs. The prelude is left as it is."""

    def __init__(self, graph: Hypergraph, flat: Flattener) -> None:
        self._graph, self._flat = graph, flat
        self._functions = [
            each
            for each in graph.functions
            if each.name in flat.terms.functions and not each.attributes.get("prelude")
        ]
        self._questions: list[_Question] = []
        self._loops: dict[Op, int] = {}
        self._orders = [o for each in self._functions for o in chains.better_orders(graph, each)]
        self._awaits = laws.Awaits(graph, flat)
        for function in self._functions:
            self._definition = function.body.definitions()
            self._questions += self._ask(function.body, ())
            if any(op.name == "loop" for op in function.body.walk()):
                offered = counting.offers(function.body).items()
                self._loops.update((op, size) for op, size in offered if op in flat.region_of)

    def rows(self) -> Iterator[tuple[str, Row]]:
        yield from (("Asks", (q.kind, q.premise, q.condition)) for q in self._questions)
        yield from (("Countable", (self._flat.region_of[op], n)) for op, n in self._loops.items())
        for at, order in enumerate(self._orders):
            yield "LongChain", (at, order.chain.factors[0].results[0].type)
        yield from self._callees()
        yield from self._awaits.rows

    def _callees(self) -> Iterator[tuple[str, Row]]:
        if len(self._functions) < 2:
            return
        sizes = {each.name: counting.size_of(each.body) for each in self._functions}
        yield "ProgramSize", (sum(sizes.values()),)
        edges = [
            (f.name, to) for f in self._graph.functions for to in callees(f.body) if to in sizes
        ]
        if not edges:
            return
        import networkx as nx  # which takes longer than most compilations

        calls: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        calls.add_nodes_from(sizes)
        calls.add_edges_from(edges)
        groups, whole = nx.condensation(calls), Counter[str]()
        for group in reversed([*nx.topological_sort(groups)]):
            name, *others = groups.nodes[group]["members"]
            if (
                name in sizes
                and not (others or calls.has_edge(name, name))
                and calls.in_degree(name)
            ):
                whole[name] = min(
                    sizes[name] + sum(whole[to] for _, to in calls.edges(name)), _HUGE
                )
                attributes = self._graph.function(name).attributes
                is_small = attributes.get("inlinable") and whole[name] <= _LARGEST_PUBLIC_CALLEE
                if is_small or not attributes.get("public"):
                    number = self._flat.terms.functions[name]
                    yield "Callee", (number, whole[name], calls.in_degree(name))

    def _ask(self, region: Region, around: tuple[Term, ...]) -> Iterator[_Question]:
        flat = self._flat
        around = around if len(around) <= _LONGEST_PREMISE else around[-_LONGEST_PREMISE // 2 :]
        for op in region.ops:
            if op.name == "check":
                condition = flat.term_of[op.inputs[1]]
                premise = condition if self._is_repeated(op) else self._premise(around)
                yield _Question(op, premise, condition)
            elif clamp := self._clamp(op):
                yield _Question(op, self._premise(around), flat.term_of[clamp.inputs[0]], 0, clamp)
            elif op in flat.region_of:
                for arm, inner in enumerate(op.regions):
                    known = self._known_in(op, arm)
                    if known and op.name == "branch":
                        yield _Question(op, self._premise(around), known[0], arm)
                    yield from self._ask(inner, around + known)

    def _known_in(self, op: Op, arm: int) -> tuple[Term, ...]:
        flat, source = self._flat, self._definition.get(op.inputs[0]) if op.inputs else None
        if op.name == "loop" or (source and source.name == "failed"):
            return ()
        first = flat.term_of[op.inputs[0]]
        if op.name == "for":
            index = flat.term_of[op.regions[0].parameters[0]]
            is_asked = any(each.name in ("branch", "check") for each in op.regions[0].walk())
            return (flat.term("CmpI", (I64, "slt"), index, first),) if is_asked else ()
        return (flat.term("XOrI", (I1,), first, flat.term("Int", (I1, 1))) if arm else first,)

    def _premise(self, conditions: tuple[Term, ...]) -> Term:
        premise, *others = conditions or [self._flat.term("Int", (I1, 1))]
        for condition in others:
            premise = self._flat.term("AndI", (I1,), premise, condition)
        return premise

    def _is_repeated(self, check: Op) -> bool:
        """A check matters only if those before it passed."""
        earlier: Op | None = check
        for _ in range(_EARLIER_CHECKS):
            earlier = earlier and self._definition.get(earlier.inputs[0])
            if not earlier or earlier.name != "check":
                break
            if earlier.inputs[1] is check.inputs[1]:
                return True
        return False

    def _clamp(self, op: Op) -> Op | None:
        at = op.inputs[1:] if op.name in READS else ()
        if op.name == "update" and len(op.inputs) == 1 and not op.regions[0].ops:
            at = op.regions[0].results[:-1]
        source = self._definition.get(at[0]) if len(at) == 1 else None
        return source if source and source.name == "select" else None

    def specialised(
        self, egraph: EGraph, decided: Mapping[str, Rows]
    ) -> tuple[Hypergraph, Used] | None:
        findings, used, class_of = Findings(), list[tuple[Row, Location]](), egraph.class_of
        settled = set(decided["Settled"])
        for question in self._questions:
            op, row = question.op, (question.kind, *map(class_of.get, question[1:3]))
            if row in settled:
                used.append((("Settled", *row), op.location))
                if question.clamp:
                    findings.clamps[op] = question.clamp
                elif op.name == "check":
                    findings.passing.add(op)
                else:
                    findings.arms[op] = question.arm
        used += self._awaits.decide(decided, findings, class_of)
        numbers, chosen = self._flat.terms.functions, set(decided["Inline"])
        offered = {row[:1] for name, row in self._callees() if name == "Callee"} & chosen
        findings.inlined.update(name for name, number in numbers.items() if (number,) in offered)
        for op in self._graph.walk() if offered else ():
            if op.name == "call" and (callee := op.attributes["callee"]) in findings.inlined:
                used.append((("Inline", numbers[callee]), op.location))
        return (
            (specialise(self._graph, findings, self._constants(egraph)), used) if findings else None
        )

    def _constants(self, egraph: EGraph) -> dict[Wire, Number]:
        """The next round's analyses read the graph, so it gains the integers that were found."""
        values = {
            owner: constant_value(node)
            for owner, nodes in egraph.classes.items()
            for node in nodes
            if node.head == "Int"
        }
        owners = ((wire, egraph.class_of[term]) for wire, term in self._flat.term_of.items())
        return {wire: values[owner] for wire, owner in owners if owner in values}

    def reordered(self, decided: Mapping[str, Rows]) -> tuple[Hypergraph, Used] | None:
        chosen = {at: each for at, each in enumerate(self._orders) if (at,) in decided["Reorder"]}
        used: Used = [(("Reorder", at), o.chain.products[-1].location) for at, o in chosen.items()]
        return (chains.reorder(self._graph, [*chosen.values()]), used) if chosen else None

    def counted(self, decided: Mapping[str, Rows]) -> tuple[Hypergraph, Used] | None:
        numbers, wanted = self._flat.region_of, set(decided["Count"])
        chosen = {op: ("Count", numbers[op]) for op in self._loops if (numbers[op],) in wanted}
        used: Used = [(row, op.location) for op, row in chosen.items()]
        return (counting.count_loops(self._graph, chosen), used) if chosen else None
