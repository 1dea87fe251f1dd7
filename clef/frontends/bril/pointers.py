"""Which pointers may share an allocation.

Pointers that flow together fall into one class. A call takes a copy of the callee's summary, so
two calls of one procedure do not join their arguments, nor the allocations that they return.
"""

from collections import defaultdict
from collections.abc import Mapping
from enum import Flag, auto
from typing import NamedTuple

import networkx as nx
from networkx.utils import UnionFind

from clef.frontends.bril.control import RESULT
from clef.frontends.bril.syntax import BrilType, Instruction
from clef.frontends.bril.variables import Routine, liveness_among


class Target(NamedTuple):
    """What a variable points to (level 0), what the pointers in there point to (1), and so on."""

    variable: str
    level: int = 0


class Use(Flag):
    WRITTEN = auto()
    FREED = auto()
    ALLOCATED = auto()
    MANY = auto()  # pointers of the class may lead to different allocations at one time


# For each target of a procedure's parameters and result: the first in its class, and its use.
type Summary = tuple[tuple[int, Use], ...]

_USES = {"store": Use.WRITTEN, "free": Use.FREED, "alloc": Use.ALLOCATED}


def targets(routine: Routine, variables: tuple[str | None, ...]) -> list[Target]:
    named = (each for each in variables if each is not None and each in routine.types)
    return [Target(each, level) for each in named for level in range(routine.types[each].depth)]


def interface(routine: Routine) -> list[Target]:
    return targets(routine, (*routine.parameters, RESULT))


def passed(routine: Routine, call: Instruction) -> list[Target]:
    """What the caller has for each target of the callee's interface."""
    return targets(routine, (*call.args, call.dest))


def held_type(routine: Routine, target: Target) -> BrilType:
    base, depth = routine.types[target.variable]
    return BrilType(base, depth - 1 - target.level)


class Classes:
    """One procedure's classes. With `coarse`, all pointers of a type are in one."""

    def __init__(self, routine: Routine, summaries: Mapping[str, Summary], *, coarse: bool) -> None:
        self._routine = routine
        self._sets: UnionFind[Target] = UnionFind()
        everything = targets(routine, tuple(routine.types))
        used: list[tuple[Target, Use]] = [(t, Use.MANY) for t in everything if coarse or t.level]
        firsts: dict[BrilType, Target] = {}
        for target in everything if coarse else ():
            self._sets.union(target, firsts.setdefault(held_type(routine, target), target))
        origins: dict[Instruction, Target] = {}
        for each in routine.instructions if everything else ():
            self._flow(each)
            own: list[tuple[Target, Use]] = []
            if each.op in _USES:
                own = [(Target(each.dest or each.args[0]), _USES[each.op])]
            elif each.op == "call":
                given = passed(routine, each)
                for target, (first, use) in zip(given, summaries[each.funcs[0]], strict=False):
                    self._sets.union(target, given[first])
                    own.append((target, use))
            used += own
            if any(Use.ALLOCATED in use and t.variable == each.dest for t, use in own):
                origins[each] = Target(str(each.dest))
        leaders: dict[Target, Target] = {}
        self.of = {each: leaders.setdefault(self._sets[each], each) for each in everything}
        self.uses: dict[Target, Use] = defaultdict(lambda: Use(0))
        for target, use in used:
            self.uses[self.of[target]] |= use
        for target in targets(routine, routine.parameters):
            if Use.ALLOCATED in self.uses[self.of[target]]:
                self.uses[self.of[target]] |= Use.MANY
        if origins:
            self._find_overlapping_lives(origins)

    def _flow(self, each: Instruction) -> None:
        if each.op in ("id", "ptradd", "load", "store"):
            value = each.args[1] if each.op == "store" else each.dest
            deeper = each.op in ("load", "store")
            for target in targets(self._routine, (value,)):
                self._sets.union(target, Target(each.args[0], target.level + deeper))

    def _find_overlapping_lives(self, origins: Mapping[Instruction, Target]) -> None:
        """A class has one allocation at a time if none of it is live where a new one is made."""
        pointers = {each.variable for each in self.of}
        liveness = liveness_among(self._routine.blocks, pointers)
        for block in self._routine.blocks:
            if origins.keys().isdisjoint(block.instructions):
                continue
            live: dict[Target, set[str]] = defaultdict(set)
            for name in liveness.keys(liveness.at(block.successors)):
                live[self.of[Target(name)]].add(name)
            for each in reversed(block.instructions):
                if each.dest in pointers:
                    live[self.of[Target(each.dest)]].discard(each.dest)
                for name in pointers.intersection(each.args):
                    live[self.of[Target(name)]].add(name)
                if each in origins and live[leader := self.of[origins[each]]]:
                    self.uses[leader] |= Use.MANY

    def summary(self) -> Summary:
        leaders = [self.of[each] for each in interface(self._routine)]
        return tuple((leaders.index(each), self.uses[each]) for each in leaders)


def classify(
    routines: Mapping[str, Routine], calls: "nx.DiGraph[str]", *, coarse: bool
) -> dict[str, Classes]:
    """Summaries only grow, so those of recursive procedures settle."""
    summaries: dict[str, Summary] = dict.fromkeys(routines, ())
    found: dict[str, Classes] = {}
    pending = dict.fromkeys(reversed([*nx.dfs_postorder_nodes(calls)]))
    while pending:
        name, _ = pending.popitem()
        found[name] = Classes(routines[name], summaries, coarse=coarse)
        if (summary := found[name].summary()) != summaries[name]:
            summaries[name] = summary
            pending.update(dict.fromkeys(calls.predecessors(name)))
    return found
