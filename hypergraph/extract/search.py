"""A node for each class, at a low DAG cost. It knows nothing of what the nodes mean.

Classes are settled from the leaves up, each on the node that is cheapest when a shared child's
cost is split among its users. Then each choice is revisited at its exact effect on the total.
Both steps are close to linear in the size of the e-graph.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

_ROUNDS = 3
_ROUNDING = 1e-12
# An alternative that would bring in more classes than this is not examined further.
_LARGEST_CHANGE = 200


class Problem[Node](Protocol):
    classes: Mapping[int, Sequence[Node]]  # of two nodes that cost the same, the first is taken
    sharing: Mapping[int, int]  # how many users a class is expected to have

    def children(self, node: Node) -> Sequence[int]: ...

    def price(self, owner: int, node: Node) -> float | None:
        """The node's own cost, or None if it may not be chosen. Its children are settled."""

    def settle(self, owner: int, node: Node, others: Sequence[Node]) -> Sequence[bool]:
        """Note a class's first choice, and say which of the others could stand in for it."""


class _Option[Node](NamedTuple):
    node: Node
    cost: float
    children: tuple[int, ...]


def search[Node](problem: Problem[Node], roots: Iterable[int]) -> dict[int, Node] | None:
    """The choices, which have no cycle; or None if some root has no legal term."""
    options = _settle(problem)
    roots = list(roots)
    if not all(root in options for root in roots):
        return None
    chosen = {owner: listed[0] for owner, listed in options.items()}
    _improve(options, chosen, roots)
    return {owner: option.node for owner, option in chosen.items()}


def _settle[Node](problem: Problem[Node]) -> dict[int, list[_Option[Node]]]:
    """For each class, the nodes whose children settled before it, with the first choice first."""
    users: dict[int, list[tuple[int, int]]] = defaultdict(list)
    missing: dict[tuple[int, int], int] = {}
    waiting = {owner: len(nodes) for owner, nodes in problem.classes.items()}
    offered: dict[int, list[tuple[int, _Option[Node]]]] = defaultdict(list)
    # A class waits for all its nodes, unless a cycle means that nothing else can settle.
    queue: list[tuple[bool, int]] = []
    settled: dict[int, list[_Option[Node]]] = {}
    share: dict[int, float] = {}

    def offer(owner: int, at: int) -> None:
        node = problem.classes[owner][at]
        waiting[owner] -= 1
        if (cost := problem.price(owner, node)) is not None:
            offered[owner].append(
                (at, _Option(node, cost, tuple(dict.fromkeys(problem.children(node)))))
            )
        if offered[owner]:
            heapq.heappush(queue, (waiting[owner] > 0, owner))

    for owner, nodes in problem.classes.items():
        for at, node in enumerate(nodes):
            children = set(problem.children(node))
            missing[owner, at] = len(children)
            for child in children:
                users[child].append((owner, at))
            if not children:
                offer(owner, at)
    while queue:
        _, owner = heapq.heappop(queue)
        if owner in settled:
            continue
        listed = [option for _, option in sorted(offered[owner], key=lambda pair: pair[0])]
        totals = [
            math.fsum([each.cost, *(share[child] for child in each.children)]) for each in listed
        ]
        least = min(totals)
        best = listed.pop(
            next(at for at, total in enumerate(totals) if total <= least + abs(least) * _ROUNDING)
        )
        allowed = problem.settle(owner, best.node, [each.node for each in listed])
        settled[owner] = [best, *(each for each, fits in zip(listed, allowed, strict=True) if fits)]
        share[owner] = least / max(problem.sharing.get(owner, 1), 1)
        for user in users[owner]:
            missing[user] -= 1
            if not missing[user] and user[0] not in settled:
                offer(*user)
    return settled


def _improve[Node](
    options: dict[int, list[_Option[Node]]], chosen: dict[int, _Option[Node]], roots: list[int]
) -> None:
    references: Counter[int] = Counter()

    def count(
        children: Iterable[int], step: int, log: list[tuple[int, int]], most: float
    ) -> float | None:
        """Add or drop references, and return the cost of the classes that come or go."""
        pending = list(children)
        costs: list[float] = []
        while pending:
            if len(costs) > most:
                return None
            child = pending.pop()
            references[child] += step
            log.append((child, step))
            if references[child] == (step > 0):
                costs.append(chosen[child].cost)
                pending.extend(chosen[child].children)
        return math.fsum(costs)

    count(roots, 1, [], math.inf)
    for _ in range(_ROUNDS):
        changed = False
        for owner, listed in reversed(options.items()):
            for option in listed if references[owner] else ():
                current = chosen[owner]
                if option is current:
                    continue
                log: list[tuple[int, int]] = []
                gained = count(option.children, 1, log, _LARGEST_CHANGE)
                lost = None if gained is None else count(current.children, -1, log, math.inf)
                if gained is not None and lost is not None:
                    before = current.cost + lost
                    if option.cost + gained < before - abs(before) * _ROUNDING:
                        chosen[owner], changed = option, True
                        continue
                for child, step in log:
                    references[child] -= step
        if not changed:
            return
