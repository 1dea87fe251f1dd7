"""The nodes that an extractor may still choose, indexed in both directions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from clef.hypergraph.extract.problem import Problem

# For each class that the roots reach, its node. Children come before the classes that use them.
type Choices = dict[int, int]


@dataclass(frozen=True, eq=False)
class Candidates:
    roots: tuple[int, ...]  # no repeats
    # By node.
    owner: Sequence[int]
    children: Sequence[tuple[int, ...]]  # no repeats
    costs: Sequence[float]
    # By class. A class that the roots cannot reach has no members.
    members: Sequence[Sequence[int]]  # in the problem's order
    users: Sequence[Sequence[int]]  # the members of any class that have this one as a child
    nodes: Sequence[int]  # the members of all classes

    def cost(self, choices: Choices) -> float:
        return sum(map(self.costs.__getitem__, choices.values()), 0.0)

    def rewards(self) -> float:
        """The least that the negative costs in a term can add up to."""
        costs = self.costs
        return sum(min([0.0, *(costs[node] for node in listed)]) for listed in self.members)

    def keeping(self, nodes: Iterable[int]) -> "Candidates":
        """Only these nodes, less those that the roots then cannot reach."""
        count = len(self.members)
        return _indexed(self.roots, self.owner, self.children, self.costs, count, sorted(nodes))

    def required(self) -> set[int]:
        """Classes that every term contains: the roots, and what all nodes of such a class use."""
        members, children = self.members, self.children
        found = set(self.roots)
        pending = list(self.roots)
        for eclass in pending:
            listed = members[eclass]
            common: Iterable[int] = children[listed[0]]
            if len(listed) > 1:
                common = set(common).intersection(*[children[node] for node in listed[1:]])
            for child in common:
                if child not in found:
                    found.add(child)
                    pending.append(child)
        return found

    def reached(self, chosen: Sequence[int] | Mapping[int, int]) -> Choices | None:
        """The part of a choice that the roots use, or None if that part has a cycle."""
        children = self.children
        choices: Choices = {}
        entered = bytearray(len(self.members))
        pending = list(reversed(self.roots))
        while pending:
            eclass = pending.pop()
            if eclass < 0:
                choices[~eclass] = chosen[~eclass]
                entered[~eclass] = 2
            elif not entered[eclass]:
                entered[eclass] = 1
                pending.append(~eclass)
                pending += children[chosen[eclass]]
            elif entered[eclass] == 1:
                return None
        return choices


def candidates(problem: Problem) -> Candidates:
    """Leaves out what the roots cannot reach, and each node that is its own class's parent."""
    nodes = problem.nodes
    owner = [node.eclass for node in nodes]
    children = [
        listed if len(listed := node.children) < 2 else _without_repeats(listed) for node in nodes
    ]
    costs = [node.cost for node in nodes]
    usable = [node for node, eclass in enumerate(owner) if eclass not in children[node]]
    roots = _without_repeats(problem.roots)
    return _indexed(roots, owner, children, costs, problem.class_count, usable)


def _without_repeats(classes: tuple[int, ...]) -> tuple[int, ...]:
    return classes if len(set(classes)) == len(classes) else tuple(dict.fromkeys(classes))


def _indexed(
    roots: tuple[int, ...],
    owner: Sequence[int],
    children: Sequence[tuple[int, ...]],
    costs: Sequence[float],
    class_count: int,
    usable: Sequence[int],
) -> Candidates:
    offered: list[list[int]] = [[] for _ in range(class_count)]
    for node in usable:
        offered[owner[node]].append(node)
    seen = bytearray(class_count)
    pending = list(roots)
    for root in roots:
        seen[root] = True
    for eclass in pending:
        for node in offered[eclass]:
            for child in children[node]:
                if not seen[child]:
                    seen[child] = True
                    pending.append(child)
    nodes = [node for node in usable if seen[owner[node]]]
    users: list[list[int]] = [[] for _ in range(class_count)]
    for node in nodes:
        for child in children[node]:
            users[child].append(node)
    members = [listed if seen[eclass] else () for eclass, listed in enumerate(offered)]
    return Candidates(roots, owner, children, costs, members, users, nodes)
