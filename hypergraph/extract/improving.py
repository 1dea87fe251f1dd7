"""Local search: change a few classes' nodes at a time, at the exact effect on the DAG cost."""

import itertools
import time
from collections.abc import Collection
from dataclasses import dataclass

from clef.hypergraph.extract.candidates import Candidates, Choices
from clef.hypergraph.extract.problem import ROUNDING, cheaper
from clef.hypergraph.extract.settling import Settled

# Limits on the classes that one step looks at.
_LARGEST_ESTIMATE = 60
_LARGEST_REORDERING = 500
_MOST_FOLLOWERS = 100
# A shared class is worth giving up only if few users are left to move away from it.
_FEW_USERS = 4


@dataclass
class Budget:
    """Work is counted in classes and nodes visited, so the result does not depend on the clock."""

    work: int
    deadline: float

    def spent(self) -> bool:
        return self.work <= 0 or time.monotonic() > self.deadline


class Search:
    """Every class has a node, used or not, and no cycle runs through them."""

    def __init__(
        self,
        graph: Candidates,
        required: Collection[int],
        settled: Settled,
        signed: bool,
        budget: Budget,
    ) -> None:
        self.graph = graph
        self.signed = signed  # whether some cost is negative
        self.budget = budget
        self.chosen = settled.chosen
        self.open = [eclass for eclass in settled.order if len(graph.members[eclass]) > 1]
        # A class is higher than the children of its node.
        self.height = [0.0] * len(self.chosen)
        # A class is in the term if it has any. Required classes have one to spare.
        self.references = references = [0] * len(self.chosen)
        for eclass in required:
            references[eclass] = 1
        for depth, eclass in enumerate(reversed(settled.order)):
            self.height[eclass] = -depth
            if references[eclass]:
                for child in graph.children[self.chosen[eclass]]:
                    references[child] += 1
        # What the step in progress has done.
        self.old_nodes: list[int] = []
        self.old_heights: list[tuple[int, float]] = []
        self.entered: list[int] = []
        self.loosened: list[int] = []
        self.paid = self.saved = 0.0

    def choices(self) -> Choices:
        choices = self.graph.reached(self.chosen)
        assert choices is not None
        return choices

    def descend(self) -> None:
        """Change one class at a time, until no change pays or leads to an earlier node."""
        changed = True
        while changed:
            changed = False
            for eclass in self.open:
                if self.references[eclass]:
                    if self.budget.spent():
                        return
                    self._begin()
                    changed |= self._improve(eclass, following=False)

    def explore(self) -> bool:
        """Try changes that pay only if other classes follow. Says whether any did."""
        members, found = self.graph.members, False
        for eclass in self.open:
            for node in members[eclass]:
                if self.references[eclass] and node != self.chosen[eclass]:
                    if self.budget.spent():
                        return found
                    found |= self._lead(eclass, node)
        return found

    def _begin(self) -> None:
        self.old_nodes, self.old_heights, self.entered, self.loosened = [], [], [], []
        self.paid = self.saved = 0.0

    def _lead(self, leader: int, node: int) -> bool:
        self._begin()
        if not self._make_room(leader, node):
            return False
        self._switch(leader, node)
        tried = {leader}
        while len(tried) < _MOST_FOLLOWERS and (followers := self._followers(tried)):
            for eclass in followers:
                tried.add(eclass)
                if self.references[eclass]:
                    self._improve(eclass, following=True)
        if cheaper(self.paid, self.saved):
            return True
        self._undo(0, 0)
        return False

    def _followers(self, tried: set[int]) -> list[int]:
        """Classes that could use what has just entered the term, or drop what has fewer users.

        A class of negative cost reverses both, so with such costs every user is a follower.
        """
        graph, references, chosen = self.graph, self.references, self.chosen
        owner, members = graph.owner, graph.members
        found = {eclass: None for eclass in self.entered if len(members[eclass]) > 1}
        touched = [(eclass, False) for eclass in self.entered if references[eclass]]
        touched += [
            (eclass, True)
            for eclass in self.loosened
            if self.signed or 0 < references[eclass] <= _FEW_USERS
        ]
        self.entered, self.loosened = [], []
        for eclass, leaving in touched:
            if len(found) > _MOST_FOLLOWERS or self.budget.work <= 0:
                break
            self.budget.work -= 1 + len(graph.users[eclass]) // 4
            for node in graph.users[eclass]:
                user = owner[node]
                if references[user]:
                    if (chosen[user] == node) != leaving and not self.signed:
                        continue
                    if len(members[user]) > 1:
                        found[user] = None
                    elif leaving and references[user] == 1:
                        touched.append((user, True))
                        self.budget.work -= 1
                elif not leaving and len(touched) < _LARGEST_ESTIMATE:
                    touched.append((user, False))
        return [eclass for eclass in found if eclass not in tried][:_MOST_FOLLOWERS]

    def _improve(self, eclass: int, following: bool) -> bool:
        """A follower moves even for no gain, since only the last to leave a class saves it."""
        ties_below = len(self.graph.owner) if following else self.chosen[eclass]
        for node in self._promising(eclass, ties_below):
            if self.budget.work <= 0:
                break
            marks = len(self.old_nodes), len(self.old_heights)
            before = self.paid, self.saved, len(self.entered), len(self.loosened)
            if not self._make_room(eclass, node):
                continue
            paid, saved = self._switch(eclass, node)
            if cheaper(paid, saved) or (node < ties_below and not cheaper(saved, paid)):
                return True
            self._undo(*marks)
            self.paid, self.saved = before[:2]
            del self.entered[before[2] :], self.loosened[before[3] :]
        return False

    def _promising(self, eclass: int, ties_below: int) -> list[int]:
        """The nodes that look better than the current one, best first. Changes nothing."""
        children, costs = self.graph.children, self.graph.costs
        chosen, references, signed = self.chosen, self.references, self.signed
        current = chosen[eclass]
        released = list(children[current])
        saved, freed = costs[current], 0
        for child in released:
            references[child] -= 1
            if not references[child] and freed < _LARGEST_ESTIMATE:
                freed += 1
                saved += costs[chosen[child]]
                released += children[chosen[child]]
        work = 3 + len(released)
        limit = saved + 2 * ROUNDING * abs(saved)
        found = []
        for node in self.graph.members[eclass]:
            paid = costs[node]
            work += 1
            if node == current or (paid > limit and not signed):
                continue
            needed = list(children[node])
            seen = set()
            for child in needed:
                if not references[child] and child not in seen:
                    seen.add(child)
                    paid += costs[chosen[child]]
                    if (paid > limit and not signed) or len(seen) > 2 * _LARGEST_ESTIMATE:
                        break
                    needed += children[chosen[child]]
            else:
                if cheaper(paid, saved):
                    found.append((paid, node))
                elif node < ties_below and not cheaper(saved, paid):
                    found.append((saved, node))
            work += len(needed)
            if work > self.budget.work:
                break
        for child in released:
            references[child] += 1
        self.budget.work -= work
        return [node for _, node in sorted(found)]

    def _make_room(self, eclass: int, node: int) -> bool:
        """Lower the node's descendants beneath the class. Fails if the class is among them."""
        children, chosen, height = self.graph.children, self.chosen, self.height
        ceiling = height[eclass]
        floor = ceiling - 1
        above: set[int] = set()
        pending = list(children[node])
        for child in pending:
            if height[child] < ceiling:
                floor = max(floor, height[child])
            elif child == eclass or len(above) > _LARGEST_REORDERING:
                self.budget.work -= len(pending)
                return False
            elif child not in above:
                above.add(child)
                pending += children[chosen[child]]
        self.budget.work -= len(pending)
        if not above:
            return True
        step = (ceiling - floor) / (len(above) + 1)
        heights = [floor + step * (at + 1) for at in range(len(above))]
        if any(low >= high for low, high in itertools.pairwise([floor, *heights, ceiling])):
            return False  # the gap has no floats left
        for child, lowered in zip(sorted(above, key=height.__getitem__), heights, strict=True):
            self.old_heights.append((child, height[child]))
            height[child] = lowered
        return True

    def _switch(self, eclass: int, node: int) -> tuple[float, float]:
        """The cost of the nodes that enter the term, and of those that leave it."""
        children, costs = self.graph.children, self.graph.costs
        chosen, references = self.chosen, self.references
        old, chosen[eclass] = chosen[eclass], node
        self.old_nodes.append(old)
        paid, saved = costs[node], costs[old]
        needed = list(children[node])
        for child in needed:
            references[child] += 1
            if references[child] == 1:
                self.entered.append(child)
                paid += costs[chosen[child]]
                needed += children[chosen[child]]
        released = list(children[old])
        for child in released:
            references[child] -= 1
            if not references[child]:
                saved += costs[chosen[child]]
                released += children[chosen[child]]
        kept = set(needed)
        self.loosened += [child for child in released if child not in kept]
        self.budget.work -= 5 + len(needed) + len(released)
        self.paid += paid
        self.saved += saved
        return paid, saved

    def _undo(self, nodes_kept: int, heights_kept: int) -> None:
        for node in reversed(self.old_nodes[nodes_kept:]):
            self._switch(self.graph.owner[node], node)
        for eclass, height in reversed(self.old_heights[heights_kept:]):
            self.height[eclass] = height
        del self.old_nodes[nodes_kept:], self.old_heights[heights_kept:]
