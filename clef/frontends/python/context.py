"""The state of the translation of one function: what each array holds, and whether it failed.

A failed check does not jump. It sets the status, after which every visible effect is skipped
and every loop ends, and all else runs on harmlessly because it is total.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np

from clef.frontends.python.ledger import Ledger
from clef.frontends.python.prover import Prover
from clef.frontends.python.ranges import LARGEST_EXTENT
from clef.frontends.python.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    UNBOUND,
    Axis,
    Base,
    Number,
    Pair,
    Resource,
    Value,
    Variable,
    View,
    bases_in,
    describe,
    part_dtype,
    parts_of,
    scalar_of,
)
from clef.hypergraph.builder import Builder, Scope
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import Failure, Wire
from clef.hypergraph.types import CONSOLE, I1, I64


class Exit(IntEnum):
    """How control left the statements so far."""

    RUNNING = 0
    CONTINUE = 1
    BREAK = 2
    RETURN = 3


@dataclass
class State:
    """All that differs from one path to another."""

    status: Wire
    exit: Wire
    variables: Ledger[Variable, Value]
    contents: Ledger[Resource, Wire | None]  # what was written since the innermost loop began
    # Bases that are one array on the paths where the wire is true. A write goes to both.
    aliases: Ledger[Base, Mapping[Base, Wire]]
    exits: frozenset[Exit] = frozenset([Exit.RUNNING])  # the values that `exit` can have

    def fork(self) -> "State":
        ledgers = self.variables.fork(), self.contents.fork(), self.aliases.fork()
        return State(self.status, self.exit, *ledgers, self.exits)

    def adopt(self, fork: "State") -> None:
        self.status, self.exit, self.exits = fork.status, fork.exit, fork.exits
        self.variables.changes.update(fork.variables.changes)
        self.contents.changes.update(fork.contents.changes)
        self.aliases.changes.update(fork.aliases.changes)


@dataclass
class OpenLoop:
    scope: Scope
    parameters: dict[Resource, Wire] = field(default_factory=dict)


class Context:
    def __init__(self, failures: dict[Failure, int], *, trusted: bool = False) -> None:
        """The checks of `trusted` code, which is our own prelude, are left out."""
        self.builder = builder = Builder()
        self.prover = Prover(builder)
        self.failures = failures
        self.trusted = trusted
        self.zero, self.one = builder.constant(0), builder.constant(1)
        self.false, self.true = builder.constant(0, I1), builder.constant(1, I1)
        self.state = State(self.zero, self.zero, Ledger(UNBOUND), Ledger(None), Ledger({}))
        self.loops: list[OpenLoop] = []
        self.frozen: list[Base] = []
        # For each time that a base was frozen, the copy whose use is the reason, if there is one.
        self._copies: list[Base | None] = []
        self.console = Resource(builder.parameter(CONSOLE), 0)
        # Where in the user's source we are, even while `builder.location` is in the prelude.
        self.location = Location("")

    def refuse(self, cause: str) -> NoReturn:
        raise Refusal(cause, self.location)

    def call_prelude(self, function: Callable[..., object], *given: Value, **named: Value) -> Value:
        raise NotImplementedError

    def outside_value(self, namespace: Mapping[str, Any], name: str) -> Value:
        raise NotImplementedError

    def consult(self, namespace: Mapping[str, Any], name: str, *, watched: bool = False) -> Any:
        """A name's value, or `ABSENT`. Stored kernels are keyed by it; calls test it if watched."""
        raise NotImplementedError

    def number(self, value: complex | np.generic) -> Number:
        if isinstance(value, complex | np.complexfloating):
            own = value.dtype if isinstance(value, np.generic) else COMPLEX
            type_ = scalar_of(part_dtype(own))
            parts = (self.builder.constant(each, type_) for each in (value.real, value.imag))
            return Number(Pair(*parts), own, weak=not isinstance(value, np.generic))
        if isinstance(value, np.generic):
            return Number(self.builder.constant(value.item(), scalar_of(value.dtype)), value.dtype)
        dtype = BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT
        return Number(self.builder.constant(value, scalar_of(dtype)), dtype, weak=True)

    def known(self, value: Value, what: str) -> int:
        """An integer or a bool that has to be known when compiling."""
        if isinstance(value, Number) and value.dtype.kind in "biu":
            if value.wire in self.builder.constants:
                return int(self.builder.constants[value.wire])
            self.refuse(f"{what} must be a constant")
        self.refuse(f"{what} must be an integer, not {describe(value)}")

    def is_one(self, wire: Wire) -> bool:
        return wire is self.one

    def equal(self, left: Wire, right: Wire) -> bool:
        return left is right or self.prover.holds(self.builder.compare("eq", left, right))

    def extent(self, wire: Wire) -> Wire:
        """Note that a wire is the extent of an array."""
        self.prover.ranges.declare(wire, (0, LARGEST_EXTENT))
        return wire

    def freeze(self, base: Base, reason: str, copy: Base | None = None) -> None:
        """Refuse every later write to a base."""
        self._copies.append(copy)
        if not base.frozen:
            base.frozen = reason
            self.frozen.append(base)

    def freeze_with_copy(self, source: View, copy: View, reason: str) -> None:
        """A copy stands for what may be a view, which is right as long as neither is written."""
        for base, other in zip(source.bases, copy.bases, strict=True):
            self.freeze(base, reason, other)
            self.freeze(other, reason, other)

    def thawing(self, evaluate: Callable[[], Value]) -> Value:
        """An expression's value. Copies that were used up inside it leave nothing frozen."""
        frozen, copied = len(self.frozen), len(self._copies)
        value = evaluate()
        copies = self._copies[copied:]
        gone = (
            c and not (c.holders or self.state.aliases[c] or c in bases_in(value)) for c in copies
        )
        if copies and all(gone):
            del self._copies[copied:]
            self.thaw(frozen)
        return value

    def thaw(self, kept: int) -> None:
        """Allow writes again to all but the first `kept` bases that were frozen."""
        while len(self.frozen) > kept:
            self.frozen.pop().frozen = ""

    def require(self, condition: Wire, exception: type[Exception] | str, message: str) -> bool:
        """Fail unless the condition holds. Returns whether it is known to."""
        if self.prover.holds(condition, any_form=bool(self.loops)):
            return True
        if not self.trusted:
            name = exception if isinstance(exception, str) else exception.__name__
            code = self.failures.setdefault(
                Failure(name, message, self.location), len(self.failures) + 1
            )
            inputs = [self.state.status, condition]
            (self.state.status,) = self.builder.add("check", inputs, [I64], {"code": code})
        return False

    def failed(self, status: Wire | None = None) -> Wire:
        status = status or self.state.status
        if status is self.zero:
            return self.false
        return self.builder.add("failed", [status], [I1])[0]

    def absorb(self, status: Wire) -> None:
        """Take on the status of something that ran just now."""
        # Even after no other check: in the hash a status must not outlive what only reports it.
        inputs = [self.state.status, status]
        (self.state.status,) = self.builder.add("first_failure", inputs, [I64])

    def current(self, resource: Resource) -> Wire:
        if written := self.state.contents[resource]:
            return written
        if resource.loop_depth >= len(self.loops):
            return resource.initial
        loop = self.loops[-1]
        if resource not in loop.parameters:
            loop.parameters[resource] = self.builder.parameter(resource.initial.type, loop.scope)
        return loop.parameters[resource]

    def changed(self, resource: Resource, effect: Callable[[Wire], Wire]) -> Wire:
        """A resource's next value. Nothing happens after a failure, if that could be seen."""
        old = self.current(resource)
        if isinstance(resource, Base) and not resource.visible:
            return effect(old)
        return self.builder.branch(self.failed(), lambda: [old], lambda: [effect(old)])[0]

    def new_array(
        self, wire: Wire, dtype: np.dtype, shape: Sequence[Wire], *, row_major: bool = True
    ) -> View:
        depth, own = len(self.loops), part_dtype(dtype)
        view = self.whole(*(Base(part, depth, own, tuple(shape)) for part in parts_of(wire)))
        return view if row_major else replace(view, row_major=False)

    def whole(self, base: Base, imaginary: Base | None = None) -> View:
        axes = tuple(Axis(axis, self.one, extent) for axis, extent in enumerate(base.shape))
        return View(base, (self.zero,) * len(axes), axes, imaginary=imaginary)

    def is_whole(self, view: View) -> bool:
        whole = self.whole(view.base)
        return (view.offsets, view.axes) == (whole.offsets, whole.axes)
