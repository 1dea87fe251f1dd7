"""Variables, and branches over whatever is translated inside them."""

from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from clef.frontends.python.context import Context, Exit, State
from clef.frontends.python.joins import Boundary, Carried, Key
from clef.frontends.python.patterns import Pattern, absent_somewhere, join, pattern_of, varying
from clef.frontends.python.values import (
    UNBOUND,
    Base,
    Frame,
    Maybe,
    Number,
    Unusable,
    Value,
    Variable,
    bases_in,
    serials,
)
from clef.hypergraph.builder import Scope
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Wire

type Action = Callable[[], object]
type IsLive = Callable[[str], bool]

DEEPEST_NESTING = 200
RETURNED = "<return>"
RUNNING = frozenset([Exit.RUNNING])


class UnfinishedError(Exception):
    """A path that cannot be typed yet: it calls the function whose type is being found, or reads
    a variable that only an earlier iteration can have assigned.

    The path is left out of this attempt, and an attempt that leaves any out is not kept.
    """

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal  # what to report if no later attempt does better


@dataclass
class _Path:
    scope: Scope
    state: State


class Flow(Context):
    frames: list[Frame]
    left_out: list[UnfinishedError]
    # The arrays of the expressions that have been evaluated and are yet to be used.
    temporaries: list[Base]

    def variable(self, name: str) -> Variable:
        """What an assignment to the name changes."""
        variable = self.frames[-1].resolve(name)
        if variable is None:
            self.refuse(f"compiled code cannot assign to {name!r}, which is outside the kernel")
        return variable

    def value_of(self, name: str) -> Value:
        return self.state.variables[self.variable(name)]

    def bind(self, name: str, value: Value) -> None:
        self.store(self.variable(name), value)

    def store(self, variable: Variable, value: Value) -> None:
        self.state.variables[variable] = value
        for base in bases_in(value):
            base.holders[variable] = None

    def take(self, name: str) -> Value:
        """Unbind a name, and give the value that it had."""
        value = self.value_of(name)
        self.bind(name, UNBOUND)
        return value

    def usable(self, value: Value, what: str) -> Value:
        if isinstance(value, Unusable):
            self.refuse(f"{what} cannot be used: {value.reason}")
        if isinstance(value, Maybe):
            self.usable(value.value, what)
        return value

    @contextmanager
    def discarding(self) -> Iterator[None]:
        """The values of the expressions inside are not used afterwards, except by name."""
        held = len(self.temporaries)
        yield
        del self.temporaries[held:]

    def is_live(self, variable: Variable, live: IsLive) -> bool:
        if variable.frame is self.frames[-1]:
            return live(variable.name)
        return variable.frame.is_open

    def boundary(self, crossing: Container[Hashable], live: IsLive) -> Boundary:
        variables = self.state.variables

        def holds(variable: Variable, base: Base) -> bool:
            stays = variable not in crossing and self.is_live(variable, live)
            return stays and base in bases_in(variables[variable])

        def is_reachable(base: Base) -> bool:
            if base.visible or base in self.temporaries:
                return True
            return any(holds(variable, base) for variable in base.holders)

        return Boundary(self, is_reachable)

    def arrive(self, boundary: Boundary, carried: Carried) -> None:
        for variable, value in boundary.instantiate(carried).items():
            assert isinstance(variable, Variable)
            self.store(variable, value)

    def new_scope(self) -> Scope:
        if self.builder.scope.depth >= DEEPEST_NESTING:
            self.refuse(f"control flow is nested more than {DEEPEST_NESTING} deep")
        return Scope(self.builder.scope)

    def leave(self, how: Exit) -> None:
        self.state.exit, self.state.exits = self.builder.constant(how), frozenset([how])

    def resume(self, *handled: Exit) -> None:
        """Go on running on the paths that left in one of these ways."""
        state, builder = self.state, self.builder
        remaining = state.exits.difference(handled)
        if remaining <= RUNNING:
            self.leave(Exit.RUNNING)
            return
        for how in sorted(state.exits.intersection(handled)):
            state.exit = builder.select(builder.compare("eq", state.exit, how), 0, state.exit)
            state.exits = remaining | RUNNING

    def branch(self, condition: Wire, then: Action, otherwise: Action, live: IsLive) -> None:
        if condition in self.builder.constants:
            (then if self.builder.constants[condition] else otherwise)()
            return
        state = self.state
        changed: dict[Variable, None] = {}
        boundary = self.boundary(changed, live)
        paths = self._paths(condition, then, otherwise)
        for path in paths:
            for variable, value in path.state.variables.changes.items():
                if boundary.is_older(variable.frame) and state.variables[variable] is not value:
                    changed[variable] = None
        for variable in changed:
            if self.is_live(variable, live):
                boundary.patterns[variable] = boundary.settled(self._met(variable, paths))
        carried = self._merge(condition, boundary, paths, state)
        self.state = state
        state.variables.changes.update(dict.fromkeys(changed, UNBOUND))
        self.arrive(boundary, carried)

    def _paths(self, condition: Wire, then: Action, otherwise: Action) -> list[_Path]:
        builder, state, paths = self.builder, self.state, []
        location, held = (self.location, builder.location), len(self.temporaries)
        for truth, action in ((True, then), (False, otherwise)):
            self.state = state.fork()
            try:
                with (
                    builder.inside(self.new_scope()) as scope,
                    self.prover.assuming(condition, truth=truth),
                ):
                    action()
                paths.append(_Path(scope, self.state))
            except UnfinishedError as unfinished:
                self.left_out.append(unfinished)
            del self.temporaries[held:]
            self.location, builder.location = location
        self.state = state
        if not paths:
            raise self.left_out[-1]
        return paths

    def _met(self, variable: Variable, paths: list[_Path]) -> Pattern:
        """The pattern of a variable where the paths meet."""
        own = variable.frame is self.frames[-1] and variable.name != RETURNED
        gone = [path for path in paths if own and path.state.exits == {Exit.RETURN}]
        for path in gone:
            path.state.variables[variable] = self.state.variables[variable]
        found = [pattern_of(self, path.state.variables[variable]) for path in paths]
        pattern = join(self, *found) if len(paths) == 2 else varying(found[0])
        if len(paths) == 2 and len(gone) == 1:
            # What a variable holds on a path that has returned must not widen its type.
            old = self.state.variables[variable]
            if old is UNBOUND or isinstance(old, Number) or isinstance(pattern, Unusable):
                gone[0].state.variables[variable] = UNBOUND
                return absent_somewhere(found[gone[0] is paths[0]])
        return pattern

    def _merge(
        self, condition: Wire, boundary: Boundary, paths: list[_Path], state: State
    ) -> Carried:
        """Build the branch, and bring `state` up to date with it."""
        builder = self.builder
        written = {
            resource: None
            for path in paths
            for resource, wire in path.state.contents.changes.items()
            if boundary.is_older(resource) and state.contents[resource] is not wire
        }
        sent: list[Carried] = []
        for path in paths:
            self.state = path.state
            with builder.inside(path.scope):
                wires = boundary.collect(path.state.variables.__getitem__)
            wires.update({(resource,): self.current(resource) for resource in written})
            sent.append({**wires, ("<status>",): self.state.status, ("<exit>",): self.state.exit})
        pairs: dict[Key, list[Wire]] = {
            key: [each.get(key, self.false) for each in (sent[0], sent[-1])]
            for key in sent[0] | sent[-1]
        }
        outside = builder.scope.depth
        carried = {
            k: a for k, (a, b) in pairs.items() if a is b and builder.home[a].depth <= outside
        }
        keys = [key for key in pairs if key not in carried]
        arms = [paths[-side].scope.close([pairs[key][side] for key in keys]) for side in (0, 1)]
        types = [wire.type for wire in arms[0].results]
        outputs = builder.add("branch", [condition], types, None, arms)
        carried.update(zip(keys, outputs, strict=True))
        for resource in written:
            state.contents[resource] = carried.pop((resource,))
        state.status, state.exit = carried.pop(("<status>",)), carried.pop(("<exit>",))
        state.exits = paths[0].state.exits | paths[-1].state.exits
        return carried

    def choose(
        self, condition: Wire, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """The value of one of two expressions, of which only the chosen one is evaluated."""
        name = f"<choice {next(serials)}>"
        self.branch(
            condition,
            lambda: self.bind(name, then()),
            lambda: self.bind(name, otherwise()),
            lambda _: True,
        )
        return self.take(name)

    def if_running(self, action: Action, live: IsLive) -> None:
        def running() -> None:
            self.leave(Exit.RUNNING)
            action()

        def gone() -> None:
            self.state.exits -= RUNNING

        if Exit.RUNNING in self.state.exits:
            self.branch(self.builder.compare("eq", self.state.exit, 0), running, gone, live)
