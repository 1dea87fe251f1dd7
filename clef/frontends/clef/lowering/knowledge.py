"""What only the whole program shows. It is lowered again until one pass learns nothing new.

A pass starts from the best case: every array and cell stays in its function, and no function has
an effect. Where that proves false, it notes so and goes on, and its graph is thrown away.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from enum import Enum
from typing import NamedTuple

from clef.frontends.clef.lowering.layouts import spelled
from clef.frontends.clef.lowering.values import Code, Instance, Shape, Site
from clef.frontends.clef.types import ARRAY, Applied
from clef.hypergraph.types import CONSOLE, State


class Trait(Enum):
    FAILS = "it may fail"
    NEEDS_SUCCESS = "after a failure, its arguments could make it run long or read out of range"


class Reads(NamedTuple):
    state: State
    writes: bool = False


# A site stands for changing those of its cells that the function is given.
type Effect = Trait | Reads | Site


def _described(site: Site) -> str:
    kind = "array" if site.type.head == ARRAY else "variable"
    if site.variable is None:
        return f"{kind} of line {site.calls[0].line}"
    owner = "library's " * site.variable.location.is_in_prelude
    return f"{owner}{kind} {site.variable.name}"


class Knowledge:
    def __init__(self, *, has_actors: bool) -> None:
        self.has_actors = has_actors
        self.containing: set[Instance] = set()  # no failure goes further than these
        self.escaping: set[Site] = set()  # they are objects
        self.lost: set[Site] = set()  # and are mixed with others of their type
        self.written: set[Site] = set()
        self.mutable: set[Applied] = set()  # the types whose lost arrays or cells are written
        self._instances: dict[Hashable, Instance] = {}
        self._resources: dict[Site | Applied, State] = {}
        self._namesakes = Counter[str]()
        self._ages = {CONSOLE: -1}  # an order that no renaming changes
        self._sharing = self._sharing_now()
        self._forget_calls()

    def _forget_calls(self) -> None:
        self.direct: dict[Instance, set[Effect]] = defaultdict(set)
        self.callers: dict[Instance, set[Instance]] = defaultdict(set)
        self.tail_calls: dict[tuple[Instance, Instance], None] = {}
        self.effects: dict[Instance, frozenset[Effect]] = {}
        # The functions that can reach one another by tail calls, which become one loop.
        self.groups: dict[Instance, tuple[Instance, ...]] = {}

    def instance(self, code: Code | None, shapes: tuple[Shape, ...], type_: Applied) -> Instance:
        return self._instances.setdefault((code, shapes, type_), Instance(code, shapes, type_))

    def resource(self, site: Site | None, type_: Applied) -> State | None:
        """Of an object: None if it never changes."""
        if not (site in self.written if site else type_ in self.mutable):
            return None
        if self.has_actors:
            # A message may tell another thread to look at anything.
            return CONSOLE
        if (key := site or type_) not in self._resources:
            name = _described(site) if site else f"heap of {spelled(type_)}"
            self._namesakes[name] += 1
            state = State(name + f" ({self._namesakes[name]})" * (self._namesakes[name] > 1))
            self._resources[key], self._ages[state] = state, len(self._resources)
        return self._resources[key]

    def states(self, instance: Instance) -> tuple[list[State], list[State]]:
        """Those that it changes, and those that it only reads."""
        effects = [e for e in self.effects.get(instance, ()) if isinstance(e, Reads)]
        changed = {each.state for each in effects if each.writes}
        read = {each.state for each in effects} - changed
        return sorted(changed, key=self._ages.__getitem__), sorted(read, key=self._ages.__getitem__)

    def _sharing_now(self) -> tuple[int, ...]:
        shared = self.written & self.escaping
        return len(self.escaping), len(self.lost), len(self.mutable), len(shared)

    def learn(self) -> bool:
        """Whether the pass that has just ended assumed anything false."""
        self.mutable.update(site.type for site in self.lost & self.written)
        if (sharing := self._sharing_now()) != self._sharing:
            self._sharing = sharing
            self._forget_calls()
            return True
        before = self.effects, self.groups
        self.effects, self.groups = self._closed_effects(), self._tail_groups()
        return before != (self.effects, self.groups)

    def _closed_effects(self) -> dict[Instance, frozenset[Effect]]:
        effects: dict[Instance, frozenset[Effect]] = defaultdict(frozenset)
        pending = [(instance, frozenset(own)) for instance, own in self.direct.items()]
        while pending:
            instance, more = pending.pop()
            if instance.is_coroutine:
                # Others may write while it is paused, so its reads must stay between its pauses.
                more = frozenset(Reads(e.state, True) if isinstance(e, Reads) else e for e in more)
            more -= {Trait.FAILS} if instance in self.containing else set()
            if new := more - effects[instance]:
                effects[instance] |= new
                pending += [(caller, new) for caller in self.callers[instance]]
        return {instance: found for instance, found in effects.items() if found}

    def _tail_groups(self) -> dict[Instance, tuple[Instance, ...]]:
        callers = {caller for caller, _ in self.tail_calls}
        calls = [pair for pair in self.tail_calls if pair[1] in callers]
        groups: dict[Instance, tuple[Instance, ...]] = {a: (a,) for a, b in calls if a is b}
        if sum(a is not b for a, b in calls) > 1:
            import networkx as nx  # which takes longer than most lowerings

            age = {instance: at for at, instance in enumerate(self._instances.values())}
            for group in nx.strongly_connected_components(nx.DiGraph(calls)):
                members = tuple(sorted(group, key=age.__getitem__))
                groups.update(dict.fromkeys(members if len(members) > 1 else (), members))
        return groups
