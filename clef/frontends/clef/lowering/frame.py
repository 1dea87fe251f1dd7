"""The state of the lowering of one function, and the branches and loops that carry it.

A failed check does not jump. It sets the status, after which effects are skipped and loops end,
and all else runs on harmlessly with blank values.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from clef.frontends.clef.lowering.knowledge import Effect, Reads, Trait
from clef.hypergraph.builder import Builder, Scope, Wires
from clef.hypergraph.graph import Attributes, Failure, Wire
from clef.hypergraph.objects import blank
from clef.hypergraph.types import I1, I64, Scalar, State, Type

# Arithmetic stands outside the arms that ask for it. This much of it needs no branch to sink into.
_FEW_OPERATIONS = 4


class Key(NamedTuple):
    """One wire's worth of something that changes."""

    owner: Hashable
    position: int
    type: Type


STATUS = Key("status", 0, I64)


def key_of(state: State) -> Key:
    return Key("state", 0, state)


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


class Frame:
    def __init__(self, failures: dict[Failure, int], effects: set[Effect]) -> None:
        self.builder = Builder()
        self.zero = self.builder.constant(0)
        self.effects = effects
        self._level = Level(self.builder.root, values={STATUS: self.zero})
        self._failures = failures

    def __getitem__(self, key: Key) -> Wire:
        level = self._level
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
        self._level.values[key] = wire

    def read(self, keys: Sequence[Key]) -> list[Wire]:
        return [self[key] for key in keys]

    def assign(self, keys: Sequence[Key], wires: Wires) -> None:
        self._level.values.update(zip(keys, wires, strict=True))

    def declare(self, owner: Hashable, wires: Wires) -> list[Key]:
        keys = [Key(owner, at, wire.type) for at, wire in enumerate(wires)]
        self._level.own.update(keys)
        self.assign(keys, wires)
        return keys

    def effect(
        self,
        name: str,
        state: State,
        inputs: Wires = (),
        types: Sequence[Type] = (),
        attributes: Attributes | None = None,
    ) -> Wires:
        """An operation that consumes a state."""
        self.effects.add(Reads(state, writes=True))
        inputs = [self[key_of(state)], *inputs]
        self[key_of(state)], *outputs = self.builder.add(name, inputs, [state, *types], attributes)
        return outputs

    def require(self, condition: Wire, exception: str, message: str) -> None:
        if not self.builder.constants.get(condition):
            self.effects.add(Trait.FAILS)
            failure = Failure(exception, message, self.builder.location)
            code = {"code": self._failures.setdefault(failure, len(self._failures) + 1)}
            (self[STATUS],) = self.builder.add("check", [self[STATUS], condition], [I64], code)

    def follow(self, status: Wire) -> None:
        """Take on a status that was reached from a clean start."""
        if (earlier := self[STATUS]) is not self.zero:
            (status,) = self.builder.add("first_failure", [earlier, status], [I64])
        self[STATUS] = status

    def failed(self) -> Wire:
        if (status := self[STATUS]) is self.zero:
            return self.builder.constant(0, I1)
        return self.builder.pure("failed", [status], I1)

    def or_zero(self, number: Wire) -> Wire:
        """0 after a failure."""
        return self.builder.select(self.failed(), 0, number)

    @contextmanager
    def _inside(self, *, is_loop: bool = False) -> Iterator[Level]:
        outer, location = self._level, self.builder.location
        self._level = Level(Scope(outer.scope), outer, parameters={} if is_loop else None)
        with self.builder.inside(self._level.scope):
            yield self._level
        self._level, self.builder.location = outer, location

    def arms[T](self, *builds: Callable[[], T]) -> tuple[list[tuple[Level, T]], bool]:
        """What each gives in a region of its own, and whether all did only a little arithmetic."""
        arms, before = [], len(self.builder.definition) - len(self.builder.constants)
        for build in builds:
            with self._inside() as level:
                arms.append((level, build()))
        added = len(self.builder.definition) - len(self.builder.constants) - before
        return arms, added <= _FEW_OPERATIONS

    def join(self, condition: Wire, arms: Sequence[tuple[Level, Wires]], is_slight: bool) -> Wires:
        builder, keys = self.builder, [*dict.fromkeys(k for arm, _ in arms for k in arm.changed)]
        results = [[*(arm.values.get(k) or self[k] for k in keys), *wires] for arm, wires in arms]
        pairs = [*zip(*results, strict=True)]
        differing = [(one, other) for one, other in dict.fromkeys(pairs) if one is not other]
        types = [one.type for one, _ in differing]
        is_choice = all(type(each) is Scalar and (is_slight or each is I1) for each in types)
        # A variable keeps its branch, through which the dependence test can see a sum.
        if is_choice and not keys and not any(arm.scope.ops for arm, _ in arms):
            outputs: Wires = [self._selected(condition, *pair) for pair in differing]
        else:
            regions = [arms[at][0].scope.close([pair[at] for pair in differing]) for at in (0, 1)]
            outputs = builder.add("branch", [condition], types, None, regions)
        joined = dict(zip(differing, outputs, strict=True))
        wires = [joined.get(pair, pair[0]) for pair in pairs]
        self.assign(keys, wires[: len(keys)])
        return wires[len(keys) :]

    def _selected(self, condition: Wire, then: Wire, otherwise: Wire) -> Wire:
        builder, known = self.builder, self.builder.constants
        if then.type is I1 and known.get(otherwise) == 0:
            return builder.all_of(condition, then)
        if then.type is I1 and known.get(then) == 1:
            return builder.any_of(condition, otherwise)
        if then.type is I1 and known.get(then) == 0:
            return builder.all_of(builder.negate(condition), otherwise)
        return builder.select(condition, then, otherwise)

    def branch(
        self, condition: Wire, then: Callable[[], Wires], otherwise: Callable[[], Wires] = tuple
    ) -> Wires:
        if condition in self.builder.constants:
            return then() if self.builder.constants[condition] else otherwise()
        return self.join(condition, *self.arms(then, otherwise))

    def unless_failed(self, build: Callable[[], Wires], condition: Wire | None = None) -> Wires:
        """What `build` gives, from a clean status; or blanks. A condition must hold as well."""
        builder, earlier, failed = self.builder, self[STATUS], self.failed()
        if earlier is self.zero and condition is None:
            return build()

        def clean() -> Wires:
            self[STATUS] = self.zero
            wires = build()
            if self[STATUS] is self.zero:
                del self._level.values[STATUS]
            return wires

        if condition is not None:
            condition = builder.all_of(builder.negate(failed), condition)
            if builder.constants.get(condition) == 0:
                return ()
        (ran,), _ = self.arms(clean)
        (skipped,), _ = self.arms(lambda: [blank(builder, wire.type) for wire in ran[1]])
        if condition is None:
            return self.join(failed, [skipped, ran], False)
        return self.join(condition, [ran, skipped], False)

    def _close(self, level: Level) -> tuple[list[Key], list[Wire], list[Wire]]:
        """A loop's keys, with their initial and next values."""
        assert level.parameters is not None
        if level.values[STATUS] is self.zero:
            del level.values[STATUS]
        for key in level.changed:
            self._from_outside(level, key)
        keys = [*level.parameters]
        initial = [self.zero if key is STATUS else self[key] for key in keys]
        return keys, initial, [level.values.get(key) or level.parameters[key] for key in keys]

    def _finish(self, level: Level, keys: Sequence[Key], outputs: Wires) -> None:
        for key, wire in zip(keys, outputs, strict=True):
            if key in level.values:
                self[key] = wire

    def repeat(self, body: Callable[[], Wire]) -> list[Key]:
        """A loop that runs while `body` gives true, from a clean status. Gives what it changes."""
        builder = self.builder
        self.effects.add(Trait.NEEDS_SUCCESS)
        with self._inside(is_loop=True) as level:
            self[STATUS] = self.zero
            again = builder.all_of(body(), builder.negate(self.failed()))
        keys, initial, following = self._close(level)
        region = level.scope.close([again, *following])
        self._finish(
            level, keys, builder.add("loop", initial, [k.type for k in keys], None, [region])
        )
        return level.changed

    def counted(
        self, count: Wire, body: Callable[[Wire], object], attributes: Attributes, *, is_map: bool
    ) -> list[Key]:
        """`count` is 0 after a failure. Gives what the loop changes.

        One that may fail ends at its first failure. A map's has the test that `hoisting.py` looks
        for, and any other's that of `reshape/counting.py`, which suits checks of the index.
        """
        builder = self.builder
        self.effects.add(Trait.NEEDS_SUCCESS)
        with self._inside(is_loop=True) as level:
            self[STATUS], index = self.zero, builder.parameter(I64)
            body(index)
            failed, after = self.failed(), builder.scalar("addi", index, 1)
            more = builder.compare("slt", after, count)
            again = (
                builder.select(failed, builder.constant(0, I1), more)
                if is_map
                else builder.all_of(more, builder.negate(failed))
            )
        keys, initial, following = self._close(level)
        types = [key.type for key in keys]
        if STATUS not in keys:
            region = level.scope.close(following)
            self._finish(
                level, keys, builder.add("for", [count, *initial], types, attributes, [region])
            )
            return level.changed

        def run() -> Wires:
            region, inputs = level.scope.close([again, after, *following]), [self.zero, *initial]
            self._finish(
                level, keys, builder.add("loop", inputs, [I64, *types], attributes, [region])[1:]
            )
            return ()

        self.branch(builder.compare("sgt", count, 0), run)
        return level.changed
