"""From a program's e-graph to a problem with additive costs, in which any choice is legal.

Where a node may stand, and so how often it runs, depends on its children. So classes are settled
from the leaves up, each where its cheapest node stands, and keep the nodes that can stand there.
"""

import heapq
import math
from collections import defaultdict

from clef.hypergraph.extract.pricing import Pricing
from clef.hypergraph.extract.problem import ENode, Problem, cheaper
from clef.hypergraph.terms import Node

type Origins = list[tuple[int, Node]]  # for each node of a problem, its class and its term


def legal_problem(pricing: Pricing) -> tuple[Problem, Origins] | None:
    """None if some root has no legal term."""
    settled, terms = _settle(pricing), pricing.terms
    loops = [control for control in terms.controls.values() if control.kind in ("for", "loop")]
    # A slot that only other slots read is no child of any node, so it counts as a root.
    shared = [term for loop in loops if len(loop.slots) > 1 for slot in loop.slots for term in slot]
    nodes_of = pricing.classes.values() if terms.clocks else ()
    delays = [node for nodes in nodes_of for node in nodes if node.head == "Delay"]
    shared += [child for node in delays for child in node.children]
    shared += [
        slot
        for loop in terms.clocks.keys() & terms.controls.keys()
        for pair in terms.controls[loop].slots
        for slot in pair
    ]
    owners = [*dict.fromkeys([*terms.roots(), *shared])]
    if not settled.issuperset(owners):
        return None
    roots, numbers = tuple(range(len(owners))), {owner: at for at, owner in enumerate(owners)}
    nodes: list[ENode] = []
    origins: Origins = []
    for owner in owners:  # grows
        for node in pricing.classes[owner]:
            children = terms.operands(node)
            cost = pricing.cost_in_place(owner, node) if settled.issuperset(children) else None
            if cost is None:
                continue
            for child in children:
                if numbers.setdefault(child, len(owners)) == len(owners):
                    owners.append(child)
            op = " ".join([node.head, *map(str, node.literals)])
            nodes.append(ENode(op, numbers[owner], tuple(numbers[c] for c in children), cost))
            origins.append((owner, node))
    return Problem(nodes, roots, len(owners)), origins


def _settle(pricing: Pricing) -> set[int]:
    """A node's price here has a share of each child's, which is split among the child's users."""
    classes, operands = pricing.classes, pricing.terms.operands
    users: dict[int, list[tuple[int, int]]] = defaultdict(list)
    missing: dict[tuple[int, int], int] = {}
    waiting = {owner: len(nodes) for owner, nodes in classes.items()}
    offered: dict[int, list[tuple[int, float]]] = defaultdict(list)
    # A class waits for all its nodes, unless a cycle means that nothing else can settle.
    queue: list[tuple[bool, int]] = []
    share: dict[int, float] = {}

    def offer(owner: int, at: int) -> None:
        node = classes[owner][at]
        waiting[owner] -= 1
        if (cost := pricing.price(owner, node)) is not None:
            offered[owner].append((at, math.fsum([cost, *(share[c] for c in set(operands(node)))])))
        if offered[owner]:
            heapq.heappush(queue, (waiting[owner] > 0, owner))

    for owner, nodes in classes.items():
        for at, node in enumerate(nodes):
            children = set(operands(node))
            missing[owner, at] = len(children)
            for child in children:
                users[child].append((owner, at))
            if not children:
                offer(owner, at)
    while queue:
        _, owner = heapq.heappop(queue)
        if owner in share:
            continue
        least = min(total for _, total in offered[owner])
        best = min(at for at, total in offered[owner] if not cheaper(least, total))
        pricing.settle(owner, classes[owner][best])
        share[owner] = least / max(pricing.sharing.get(owner, 1), 1)
        for user in users[owner]:
            missing[user] -= 1
            if not missing[user] and user[0] not in share:
                offer(*user)
    return set(share)
