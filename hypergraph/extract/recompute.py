"""For each map: store it, or compute its elements where they are read?

The rules offer the second as an `Apply` beside each read. Its cost is not a sum over nodes,
because a body is paid for again at each place that it is put, so it is settled here: readers
first, which tells each map how often it would run.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from clef.hypergraph import estimate
from clef.hypergraph.extract.egraph import EGraph
from clef.hypergraph.extract.pricing import Pricing
from clef.hypergraph.terms import Node, Terms
from clef.hypergraph.types import Array

# A body is put in at most this many places, which bounds the size of the code.
MOST_COPIES = 16
# How much faster a map runs by itself than inside a loop that has no lanes or threads.
_WITH_LANES = 8


class _Site(NamedTuple):
    weight: float  # how many times over the term runs there, against once per point of its space
    position: int  # where in the source's order


type _Sites = dict[Hashable, _Site]


def choose_recomputation(egraph: EGraph, pricing: Pricing, terms: Terms) -> None:
    """Replace, in `terms`, the reads of the maps that are not worth storing."""
    order, _ = terms.reachable()
    users: dict[int, list[int]] = defaultdict(list)
    for term in order:
        for child in terms.nodes[term].children:
            users[child].append(term)
    held = {term for control in terms.controls.values() for slot in control.slots for term in slot}
    overwritten = _overwritten(pricing, terms, order)
    sites: dict[int, _Sites] = {}
    for term in reversed(order):
        node = terms.nodes[term]
        own = sites.get(term) if pricing.reach[term].indices else None
        sites[term] = passed = own or {term: _Site(1.0, pricing.position.get(term, 0))}
        if node.head == "Tabulate" and term not in held:
            applied = {
                user: _application(egraph, user, terms.nodes[user], node) for user in users[term]
            }
            if all(applied.values()) and not any(_is_reshaped(terms, each) for each in applied):
                copies = _copies(
                    pricing, terms, node, term, {user: sites[user] for user in applied}
                )
                in_order = all(_is_in_order(egraph, pricing, user) for user in applied)
                if _is_worth_it(pricing, terms, term, copies, overwritten, in_order=in_order):
                    terms.nodes.update({user: new for user, new in applied.items() if new})
                    passed = copies
        for child in node.children:
            if pricing.reach[child].indices:
                sites[child] = _joined(sites.get(child), passed)


def _joined(known: _Sites | None, passed: _Sites) -> _Sites:
    if not known:
        return passed
    return known if known is passed or len(known) > MOST_COPIES else known | passed


def _application(egraph: EGraph, owner: int, read: Node, tabulate: Node) -> Node | None:
    if read.head != "Index":
        return None
    wanted = Node("Apply", (), (*tabulate.children, read.children[1]))
    return wanted if wanted in egraph.classes[owner] else None


def _is_reshaped(terms: Terms, read: int) -> bool:
    """Its divisions vanish if it reads memory, and keep a fused body off the lanes."""
    at = [*terms.items(terms.nodes[read].children[1])]
    return len(at) > 1 and terms.nodes[at[-1]].head == "RemUI"


def _is_in_order(egraph: EGraph, pricing: Pricing, read: int) -> bool:
    region, indices = pricing.reach[read]
    control = pricing.terms.controls.get(region) if region is not None and not indices else None
    return bool(control and control.kind in ("for", "loop") and region not in egraph.dense)


def _copies(
    pricing: Pricing, terms: Terms, node: Node, term: int, readers: dict[int, _Sites]
) -> _Sites:
    space = node.children[0]
    once = pricing.frequency(pricing.reach[term]) * pricing.size(terms.items(space))
    copies: _Sites = {}
    for reader, sites in readers.items():
        at, ratio = terms.nodes[reader].children[1], pricing.frequency(pricing.reach[reader]) / once
        coordinates = [terms.nodes[each][:2] for each in terms.items(at)]
        unmoved = coordinates == [terms.nodes[each][:2] for each in terms.items(space)]
        for key, (weight, position) in sites.items():
            copies[key if unmoved else hash((key, at))] = _Site(weight * ratio, position)
    return copies


def _body(pricing: Pricing, terms: Terms, term: int) -> Iterator[Node]:
    """The nodes of a map that run once for each element."""
    space, body = terms.nodes[term].children
    binders, pending, seen = terms.binders(space), [body], {body}
    while pending:
        each = pending.pop()
        if pricing.reach[each].indices or pricing.reach[each].region in binders:
            yield (node := terms.nodes[each])
            pending.extend(child for child in node.children if child not in seen)
            seen.update(node.children)


def _is_worth_it(
    pricing: Pricing,
    terms: Terms,
    term: int,
    copies: _Sites,
    overwritten: dict[int, int],
    *,
    in_order: bool,
) -> bool:
    if len(copies) > MOST_COPIES:
        return False
    last, element = max(site.position for site in copies.values()), 0.0
    for node in _body(pricing, terms, term):
        # Reading an array after it has been overwritten would force a copy of all of it.
        stale = (
            node.head in ("Index", "Gather") and overwritten.get(node.children[0], math.inf) < last
        )
        if stale or node.head == "Reduce":
            return False
        element += pricing.unit_cost(node)
    node = terms.nodes[term]
    storing = pricing.unit_cost(node) / pricing.size(terms.items(node.children[0]))
    reads = sum(site.weight for site in copies.values())
    if in_order:  # the maps that this one reads would follow it into the loop
        element = _with_sources(pricing, terms, term)
        reads = max(reads, 1.0)  # a loop that may fail has no count, but mostly reads all
    alone = element / _WITH_LANES if in_order else element
    return reads * element <= alone + storing + reads * estimate.LOAD


def _with_sources(pricing: Pricing, terms: Terms, term: int) -> float:
    """The cost of an element, if the nearest maps that it comes from are fused into it."""
    maps, cost = [term], 0.0
    for each in islice(maps, MOST_COPIES):  # grows
        for node in _body(pricing, terms, each):
            source = node.children[0] if node.head == "Index" else None
            if source is None or terms.nodes[source].head != "Tabulate":
                cost += pricing.unit_cost(node)
            elif source not in maps:
                maps.append(source)
    return cost


def _overwritten(pricing: Pricing, terms: Terms, order: list[int]) -> dict[int, int]:
    """For each array that is written to, the first position in the source at which it is."""
    first: dict[int, int] = {}
    for term in order:
        node, taken = terms.nodes[term], []
        if node.head in ("Update", "Scatter"):
            taken = [node.children[0]]
        elif node.head == "Opaque":
            taken = [*terms.items(terms.nodes[node.children[0]].children[0])]
        elif node.head in ("Param", "Out"):
            control, slot = terms.controls[node.literals[0]], node.literals[1]
            if control.kind != "function" and isinstance(control.types[slot], Array):
                taken = [*control.slots[slot][: 1 if node.head == "Param" else 2]]
        for array in taken:
            first[array] = min(first.get(array, 1 << 62), pricing.position.get(term, 0))
    return first
