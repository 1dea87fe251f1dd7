"""Variables that are assigned, as wires: the branches and loops around them carry what changes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clef.hypergraph.builder import Builder, Scope, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import Type


class Key(NamedTuple):
    """One wire's worth of something that changes."""

    owner: Hashable
    position: int
    type: Type


@dataclass(eq=False)
class Level:
    """A region, with the keys that it has set."""

    scope: Scope
    parent: "Level | None" = None
    values: dict[Key, Wire] = field(default_factory=dict)
    own: set[Key] = field(default_factory=set)  # they end with it
    parameters: dict[Key, Wire] | None = None  # of a loop, made when they are first read

    @property
    def changed(self) -> list[Key]:
        return [key for key in self.values if key not in self.own]


class Variables:
    """A state that is read before it is set starts there."""

    def __init__(self, builder: Builder | None = None) -> None:
        self.builder = builder or Builder()
        self.level = Level(self.builder.scope)

    def __getitem__(self, key: Key) -> Wire:
        level = self.level
        while key not in level.values and level.parameters is None and level.parent:
            level = level.parent
        return level.values.get(key) or self._from_outside(level, key)

    def _from_outside(self, level: Level, key: Key) -> Wire:
        if level.parameters is None:
            (level.values[key],) = self.builder.add("origin", (), [key.type], scope=level.scope)
            return level.values[key]
        if key not in level.parameters:
            level.parameters[key] = self.builder.parameter(key.type, level.scope)
        return level.parameters[key]

    def __setitem__(self, key: Key, wire: Wire) -> None:
        self.level.values[key] = wire

    def read(self, keys: Sequence[Key]) -> list[Wire]:
        return [self[key] for key in keys]

    def assign(self, keys: Sequence[Key], wires: Wires) -> None:
        self.level.values.update(zip(keys, wires, strict=True))

    def declare(self, owner: Hashable, wires: Wires) -> list[Key]:
        keys = [Key(owner, at, wire.type) for at, wire in enumerate(wires)]
        self.level.own.update(keys)
        self.assign(keys, wires)
        return keys

    def enter(self, *, is_loop: bool = False) -> Level:
        self.level = Level(Scope(self.level.scope), self.level, parameters={} if is_loop else None)
        self.builder.scope = self.level.scope
        return self.level

    def leave(self) -> Level:
        inner = self.level
        assert inner.parent
        self.level, self.builder.scope = inner.parent, inner.parent.scope
        return inner

    def join(self, condition: Wire, arms: Sequence[tuple[Level, Wires]]) -> Wires:
        """The branch of two levels that have been left, each with what it gives."""
        keys = [*dict.fromkeys(key for arm, _ in arms for key in arm.changed)]
        results = [[*(arm.values.get(k) or self[k] for k in keys), *wires] for arm, wires in arms]
        pairs = [*zip(*results, strict=True)]
        differing = [(one, other) for one, other in dict.fromkeys(pairs) if one is not other]
        regions = [arms[at][0].scope.close([pair[at] for pair in differing]) for at in (0, 1)]
        types = [one.type for one, _ in differing]
        outputs = self.builder.add("branch", [condition], types, None, regions)
        joined = dict(zip(differing, outputs, strict=True))
        wires = [joined.get(pair, pair[0]) for pair in pairs]
        self.assign(keys, wires[: len(keys)])
        return wires[len(keys) :]

    def slots(self, loop: Level) -> tuple[list[Key], list[Wire], list[Wire]]:
        """The keys of a loop that has been left, with their initial and next values."""
        assert loop.parameters is not None
        for key in loop.changed:
            self._from_outside(loop, key)
        keys = [*loop.parameters]
        return keys, self.read(keys), [loop.values.get(k) or loop.parameters[k] for k in keys]

    def after(self, loop: Level, keys: Sequence[Key], outputs: Wires) -> None:
        for key, wire in zip(keys, outputs, strict=True):
            if key in loop.values:
                self[key] = wire
