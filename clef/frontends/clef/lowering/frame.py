"""The state of the lowering of one function, and the branches and loops that carry it.

A failed check does not jump. It sets the status, after which effects are skipped and loops end,
and all else runs on harmlessly with blank values.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from clef.frontends.clef.lowering.knowledge import Effect, Reads, Trait
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Attributes, Failure, Wire
from clef.hypergraph.objects import blank
from clef.hypergraph.types import I1, I64, Scalar, State, Type
from clef.hypergraph.variables import Key, Level, Variables

# Arithmetic stands outside the arms that ask for it. This much of it needs no branch to sink into.
_FEW_OPERATIONS = 4


STATUS = Key("status", 0, I64)


def key_of(state: State) -> Key:
    return Key("state", 0, state)


class Frame(Variables):
    def __init__(self, failures: dict[Failure, int], effects: set[Effect]) -> None:
        super().__init__()
        self.zero = self.builder.constant(0)
        self.effects = effects
        self[STATUS] = self.zero
        self._failures = failures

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
        location = self.builder.location
        yield self.enter(is_loop=is_loop)
        self.leave()
        self.builder.location = location

    def arms[T](self, *builds: Callable[[], T]) -> tuple[list[tuple[Level, T]], bool]:
        """What each gives in a region of its own, and whether all did only a little arithmetic."""
        arms, before = [], len(self.builder.definition) - len(self.builder.constants)
        for build in builds:
            with self._inside() as level:
                arms.append((level, build()))
        added = len(self.builder.definition) - len(self.builder.constants) - before
        return arms, added <= _FEW_OPERATIONS

    def join(
        self, condition: Wire, arms: Sequence[tuple[Level, Wires]], is_slight: bool = False
    ) -> Wires:
        pairs = [*zip(arms[0][1], arms[1][1], strict=True)]
        types = [one.type for one, other in pairs if one is not other]
        is_choice = all(type(each) is Scalar and (is_slight or each is I1) for each in types)
        # A variable keeps its branch, through which the dependence test can see a sum.
        if not is_choice or any(arm.changed or arm.scope.ops for arm, _ in arms):
            return super().join(condition, arms)
        return [a if a is b else self._selected(condition, a, b) for a, b in pairs]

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
                del self.level.values[STATUS]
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
        if level.values[STATUS] is self.zero:
            del level.values[STATUS]
        keys, wires, following = self.slots(level)
        initial = [self.zero if k is STATUS else w for k, w in zip(keys, wires, strict=True)]
        return keys, initial, following

    def repeat(self, body: Callable[[], Wire], attributes: Attributes | None = None) -> list[Key]:
        """A loop that runs while `body` gives true, from a clean status. Gives what it changes."""
        builder = self.builder
        self.effects.add(Trait.NEEDS_SUCCESS)
        with self._inside(is_loop=True) as level:
            self[STATUS] = self.zero
            again = builder.all_of(body(), builder.negate(self.failed()))
        keys, initial, following = self._close(level)
        region = level.scope.close([again, *following])
        self.after(
            level, keys, builder.add("loop", initial, [k.type for k in keys], attributes, [region])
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
            self.after(
                level, keys, builder.add("for", [count, *initial], types, attributes, [region])
            )
            return level.changed

        def run() -> Wires:
            region, inputs = level.scope.close([again, after, *following]), [self.zero, *initial]
            self.after(
                level, keys, builder.add("loop", inputs, [I64, *types], attributes, [region])[1:]
            )
            return ()

        self.branch(builder.compare("sgt", count, 0), run)
        return level.changed
