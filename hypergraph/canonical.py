"""The canonical form, in which names and the order of independent operations leave no trace."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.cycles import closed, opened
from clef.hypergraph.elaborate import Elaborator
from clef.hypergraph.flatten import Flattener
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Kind, Op, Region
from clef.hypergraph.labelling import in_canonical_order
from clef.hypergraph.modules import is_module
from clef.hypergraph.operations import DELAY, LOOPS, PINNED
from clef.hypergraph.order import reordered
from clef.hypergraph.printer import show
from clef.hypergraph.rewriter import with_bodies
from clef.hypergraph.terms import Node
from clef.hypergraph.types import State

_OF_THE_FILE = ("flags", "source", "file", "generic")
_PLACE = re.compile(r'loc\("[^"]*":\d+:\d+\)')


def canonical(graph: Hypergraph, *, assume_success: bool = False) -> Hypergraph:
    """Share equal terms, drop dead ones, and order the rest by demand from the results."""
    if any(each.body.kind is Kind.GRAPH for each in graph.functions):
        stepped = canonical(opened(_in_order(graph)), assume_success=assume_success)
        return _in_order(closed(stepped))
    while True:
        terms = Flattener(graph, assume_success=assume_success).terms
        graph = called_only(Elaborator(terms).graph(graph))
        # A slot that only now turns out never to change goes in another round.
        if not any(
            terms.nodes[following] == Node("Param", (region, slot))
            for region, control in terms.controls.items()
            if control.kind in LOOPS
            for slot, (_, following) in enumerate(control.slots)
        ):
            return graph


def _in_order(graph: Hypergraph) -> Hypergraph:
    meanings = _Meanings(graph)
    return with_bodies(graph, lambda each: meanings.ordered(each.name))


class _Meanings:
    """Hashes of a module's blocks, which leave out our names for them, and all places."""

    def __init__(self, graph: Hypergraph) -> None:
        self._functions = {each.name: each for each in graph.functions}
        self._symbols = {f.name: f.attributes.get("symbol", "") for f in graph.functions}
        self.ordered, self.digest = cache(self._ordered), cache(self._digest)

    def _ordered(self, name: str) -> Region:
        body = self._functions[name].body
        return in_canonical_order(body, self._label) if body.kind is Kind.GRAPH else body

    def _label(self, op: Op) -> str:
        types = [str(wire.type) for wire in op.outputs]
        return repr((op.name, sorted(self._bare(op).attributes.items()), types))

    def _bare(self, op: Op) -> Op:
        is_bare = op.name == DELAY and PINNED not in op.attributes
        attributes = {} if is_bare else dict(op.attributes)
        if "bodies" in attributes:
            attributes["bodies"] = [(self.digest(name), at) for name, at in attributes["bodies"]]
            attributes["text"] = _PLACE.sub("", attributes["text"])
        return replace(op, attributes=attributes)

    def _digest(self, name: str) -> str:
        attributes = {
            k: v for k, v in self._functions[name].attributes.items() if k not in _OF_THE_FILE
        }
        body = self.ordered(name)
        bare = reordered(replace(body, kind=Kind.ACYCLIC), lambda r: [*map(self._bare, r.ops)])
        text = show(Hypergraph((Function("", bare, attributes),)), self._symbols)
        return hashlib.sha256(text.encode()).hexdigest()


def called_only(graph: Hypergraph) -> Hypergraph:
    """Keep the public functions and those that they reach, in the order of the first call."""
    by_name = {function.name: function for function in graph.functions}
    kept = [function for function in graph.functions if function.attributes.get("public")]
    seen = {function.name for function in kept}
    for function in kept:  # grows
        for op in function.body.walk():
            if (
                (op.name in ("call", "start", "workers") or "." in op.name)
                and "callee" in op.attributes
                and (callee := op.attributes["callee"]) not in seen
            ):
                seen.add(callee)
                kept.append(by_name[callee])
    return replace(graph, functions=tuple(kept))


def _parameters_by_use(graph: Hypergraph) -> Hypergraph:
    """Put each private function's parameters in the order of their first use."""
    orders, workers = {}, {op.attributes["callee"] for op in graph.walk() if op.name == "workers"}
    for function in graph.functions:
        body = function.body
        is_fixed = function.name in workers or "yields" in function.attributes
        if not function.attributes.get("public") and not is_fixed:
            used = [wire for op in body.walk() if op.name != "call" for wire in op.inputs]
            position = {wire: at for at, wire in enumerate(body.parameters)}
            listed = dict.fromkeys([*used, *body.parameters])
            orders[function.name] = [position[wire] for wire in listed if wire in position]

    def calls(region: Region) -> Iterator[Op]:
        for op in region.ops:
            order = orders.get(op.attributes["callee"]) if op.name == "call" else None
            yield replace(op, inputs=tuple(op.inputs[at] for at in order)) if order else op

    def permuted(function: Function) -> Function:
        body = reordered(function.body, lambda region: [*calls(region)])
        order = orders.get(function.name, range(len(body.parameters)))
        parameters = tuple(body.parameters[at] for at in order)
        updates = tuple(
            (result, order.index(at)) for result, at in function.attributes.get("updates", ())
        )
        return Function(
            function.name,
            replace(body, parameters=parameters),
            {**function.attributes, "updates": updates},
        )

    return replace(graph, functions=tuple(map(permuted, graph.functions)))


def digest(graph: Hypergraph) -> str:
    """A hash of what the program does on the runs in which no check fails."""
    if is_module(graph):
        # The blocks of a graph region's operations tell them apart, so those come first.
        return _Meanings(canonical(canonical(graph))).digest(PROGRAM)
    graph = canonical(_parameters_by_use(canonical(graph, assume_success=True)))
    numbers = {function.name: str(number) for number, function in enumerate(graph.functions)}
    functions = []
    for each in graph.functions:
        attributes = dict(each.attributes)
        if "protocol" in attributes:
            attributes["protocol"] = numbers.setdefault(attributes["protocol"], str(len(numbers)))
        if "command_line" in attributes:
            attributes["command_line"] = [kind for _, kind in CommandLine.of(graph).parameters]
        functions.append(Function(numbers[each.name], each.body, attributes))
    text = show(Hypergraph(tuple(functions)), numbers)
    # Resources are named after variables.
    types = (wire.type for op in graph.walk() for wire in op.outputs if op.name == "origin")
    names = {each.resource: at for at, each in enumerate(types) if isinstance(each, State)}
    if names:
        spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        text = re.sub(f"(?<=state<)({spellings})(?=>)", lambda found: str(names[found[0]]), text)
    return hashlib.sha256(text.encode()).hexdigest()
