"""Functions that call themselves more than once, where the calls do not wait for one another."""

from collections.abc import Iterator
from typing import NamedTuple

from clef.hypergraph.graph import Function, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.operations import DENSE
from clef.hypergraph.order import layers
from clef.hypergraph.types import Array, Reference, State
from clef.hypergraph.versions import Versions, updates_of


class Recursion(NamedTuple):
    forks: list[list[Op]]  # each is operations of one region, which all have a recursive call
    is_pure: bool  # no function that it recurses through changes a resource

    @property
    def shared(self) -> list[Wire]:
        """The objects and arrays that several calls of one fork are given."""
        found: dict[Wire, None] = {}
        for ops in self.forks:
            reads = [wire for op in ops for wire in dict.fromkeys(op.reads)]
            found |= {
                w: None
                for w in reads
                if isinstance(w.type, Array | Reference) and reads.count(w) > 1
            }
        return [*found]


def callees(region: Region) -> list[str]:
    return [op.attributes["callee"] for op in region.walk() if op.name == "call"]


def cycles(graph: Hypergraph) -> dict[str, frozenset[str]]:
    """For each recursive function, those that it recurses through."""
    calls = {each.name: callees(each.body) for each in graph.functions}
    remaining = {name for name, called in calls.items() if called}
    while leaves := {name for name in remaining if remaining.isdisjoint(calls[name])}:
        remaining -= leaves
        if len(leaves) * 8 < len(remaining):
            break
    if not remaining:
        return {}
    import networkx as nx  # which takes longer than most compilations

    edges = nx.DiGraph([(name, callee) for name in remaining for callee in calls[name]])
    groups = map(frozenset, nx.strongly_connected_components(edges))
    return {name: group for group in groups for name in group if not group.isdisjoint(calls[name])}


def recursions(graph: Hypergraph) -> dict[str, Recursion]:
    found, functions = {}, {each.name: each for each in graph.functions}
    if not any(len(callees(each.body)) > 1 for each in graph.functions if not _is_library(each)):
        return {}
    groups = cycles(graph)
    for function in graph.functions:
        if not (group := groups.get(function.name)) or _is_library(function):
            continue
        if forks := [*_forks(function.body, group, Versions(function.body, updates_of(graph)))]:
            results = (wire.type for name in group for wire in functions[name].body.results)
            found[function.name] = Recursion(forks, not any(isinstance(t, State) for t in results))
    return found


def _is_library(function: Function) -> bool:
    return bool(function.attributes.get("prelude"))


def _forks(region: Region, group: frozenset[str], versions: Versions) -> Iterator[list[Op]]:
    if region.kind is not Kind.ACYCLIC:
        return
    recurses = [not group.isdisjoint(callees(Region((), (op,), ()))) for op in region.ops]
    if sum(recurses) > 1:
        yield from (ops for heavy, ops in layers(region, recurses, versions) if heavy and ops[1:])
    for op in (op for op, is_so in zip(region.ops, recurses, strict=True) if is_so):
        for inner in op.regions if op.name not in DENSE else ():
            yield from _forks(inner, group, versions)
