"""What the parts of the lowering share: one pass over the program, and one function in it."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.derived import Resolver
from clef.frontends.clef.lowering.captures import Captures
from clef.frontends.clef.lowering.frame import Frame
from clef.frontends.clef.lowering.knowledge import Effect, Knowledge
from clef.frontends.clef.lowering.values import Instance, Shape, Value
from clef.frontends.clef.types import Applied, Bindings, Type, concrete, function_type
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import Failure, Function, Wire
from clef.hypergraph.variables import Key

MOST_INSTANCES = 20_000


class Environment(NamedTuple):
    values: dict[core.Binder, Value]
    bindings: Bindings

    def type(self, type_: Type) -> Applied:
        return concrete(type_, self.bindings)


class Unit(ABC):
    """One pass."""

    def __init__(
        self, library: core.Library, captures: Captures, resolver: Resolver, knowledge: Knowledge
    ) -> None:
        self.library, self.captures, self.resolver = library, captures, resolver
        self.knowledge = knowledge
        self.failures: dict[Failure, int] = {}
        self.functions: dict[Instance, Function] = {}
        self.results: dict[Instance, Shape] = {}
        self.pending: dict[Instance, None] = {}
        # For each type, the tags of the closures that have been made into objects.
        self.closures: dict[Applied, dict[Shape, int]] = defaultdict(dict)
        self.protocols: dict[Instance, Instance] = {}
        self.nested: set[Instance] = set()
        self._names: dict[Instance, str] = {}

    def name(self, instance: Instance) -> str:
        if instance not in self._names:
            target = instance.code and instance.code.target
            if len(self._names) >= MOST_INSTANCES:
                message = f"specialising the program takes more than {MOST_INSTANCES:,} functions"
                raise Refusal(message, target.location if target else None)
            named = (
                None if isinstance(target, core.Binder | None) else self.captures.named.get(target)
            )
            kind = "coroutine" if instance.is_coroutine else "fun" if target else "apply"
            self._names[instance] = f"{named[0].name if named else kind}.{len(self._names)}"
        return self._names[instance]

    def want(self, instance: Instance) -> str:
        """Its name. It is lowered later."""
        if instance not in self.functions:
            self.pending[instance] = None
        return self.name(instance)

    @abstractmethod
    def result_of(self, instance: Instance) -> Shape:
        """Lower a function that is not recursive, and give the shape of its result."""


class Context(ABC):
    """One function."""

    def __init__(self, unit: Unit, instance: Instance) -> None:
        self.unit, self.knowledge, self.instance = unit, unit.knowledge, instance
        self.frame = Frame(unit.failures, self.knowledge.direct[instance])
        self.builder = self.frame.builder
        self.calls: tuple[Location, ...] = ()
        self.variable: core.Binder | None = None
        self.expansions = Counter[core.Lambda]()
        self.has_users_code = False
        # The pieces of each string that is known to be literals, integers and other strings.
        self.pieces: dict[Wire, tuple[str | Wire, ...]] = {}
        self.pauses = 0
        self.stop: Key | None = None
        # In a loop of tail calls: whether to go round again, and then the next call.
        self.next_call: list[Key] = []

    @abstractmethod
    def evaluate(
        self, expression: core.Expression, where: Environment, *, tail: bool = False
    ) -> Value: ...

    @abstractmethod
    def use(self, binder: core.Binder, type_: Applied, where: Environment) -> Value: ...

    @abstractmethod
    def apply(
        self, function: Value, arguments: Sequence[Value], *, tail: bool = False
    ) -> Value: ...

    def library(self, name: str, result: Applied, *arguments: Value) -> Value:
        """Call a function of the prelude."""
        type_ = concrete(function_type(*(each.type for each in arguments), result), {})
        function = self.use(self.unit.library.values[name], type_, Environment({}, {}))
        return self.apply(function, arguments)

    def depend_on(self, callee: Instance) -> frozenset[Effect]:
        """The effects that it is known to have."""
        self.knowledge.callers[callee].add(self.instance)
        return self.knowledge.effects.get(callee, frozenset())

    @contextmanager
    def at(self, location: Location) -> Iterator[None]:
        """The prelude's code stands where the user's called it."""
        outer = self.builder.location
        if not location.is_in_prelude or outer.is_in_prelude or not outer.file:
            self.builder.location = location
        self.has_users_code |= not location.is_in_prelude
        yield
        self.builder.location = outer
