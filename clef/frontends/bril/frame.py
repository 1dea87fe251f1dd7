"""The state of the translation of one function: the wire that each variable holds.

A failed check does not jump. It sets the status, after which nothing is printed, loops end and
lengthy calls are skipped, and all else runs on harmlessly because it is total.
"""

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from clef.frontends.bril.syntax import BrilType
from clef.hypergraph import arrays, types
from clef.hypergraph.builder import Builder, Scope, Wires
from clef.hypergraph.graph import Failure, Wire
from clef.hypergraph.types import F64, I1, I64, Array, Scalar, Type


class Key(NamedTuple):
    """One wire's worth of a variable, or of memory."""

    owner: Hashable
    part: str
    type: Type


STATUS, CONSOLE = Key(None, "status", I64), Key(None, "console", types.CONSOLE)


def scalar_of(type_: BrilType) -> Scalar:
    """A char is its code point, and a pointer its offset."""
    return I64 if type_.depth else {"bool": I1, "float": F64}.get(type_.base, I64)


class Frame:
    def __init__(self, failures: dict[Failure, int]) -> None:
        self.builder = Builder()
        self.zero = self.builder.constant(0)
        self.values: ChainMap[Key, Wire] = ChainMap()
        self._failures = failures

    def __getitem__(self, key: Key) -> Wire:
        return self.values.get(key) or self.blank(key.type)

    def __setitem__(self, key: Key, wire: Wire) -> None:
        self.values[key] = wire

    def read(self, keys: Sequence[Key]) -> list[Wire]:
        return [self[key] for key in keys]

    def assign(self, keys: Sequence[Key], wires: Wires) -> None:
        self.values.update(zip(keys, wires, strict=True))

    def blank(self, type_: Type) -> Wire:
        """What a variable holds on a path that has not assigned it."""
        if isinstance(type_, Array):
            return self.uninitialised(type_, self.builder.constant(1))
        return self.builder.constant(0, type_)

    def uninitialised(self, type_: Type, size: Wire) -> Wire:
        element = self.builder.pure("undefined", (), types.element_of(type_))
        return arrays.tabulated(self.builder, [size], lambda _: element)

    def require(self, condition: Wire, message: str) -> None:
        failure = Failure("error", message, self.builder.location)
        code = self._failures.setdefault(failure, len(self._failures) + 1)
        (self[STATUS],) = self.builder.add(
            "check", [self[STATUS], condition], [I64], {"code": code}
        )

    def follow(self, earlier: Wire) -> None:
        """The status was reached from a clean start, and a failure before that comes first."""
        if earlier is not self.zero:
            (self[STATUS],) = self.builder.add("first_failure", [earlier, self[STATUS]], [I64])

    def failed(self) -> Wire | None:
        """None if nothing has been checked."""
        status = self[STATUS]
        return None if status is self.zero else self.builder.add("failed", [status], [I1])[0]

    def apart[T](self, scope: Scope, build: Callable[[], T]) -> tuple[T, ChainMap[Key, Wire]]:
        """What `build` gives in an inner region, and the variables as it left them."""
        outer = self.values
        self.values = inner = outer.new_child()
        with self.builder.inside(scope):
            result = build()
        self.values = outer
        return result, inner

    def unless_failed(self, keys: Sequence[Key], effect: Callable[[], Wires]) -> None:
        """Assign what `effect` gives. It starts from a clean status."""
        if (failed := self.failed()) is None:
            self.assign(keys, effect())
        else:
            self.assign(keys, self.builder.branch(failed, lambda: self.read(keys), effect))
