"""Branches and loops, over whatever is translated inside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from clef.frontends.python.context import Context, Exit, OpenLoop, State
from clef.frontends.python.joins import LINK, Boundary, Carried, Key, bases_in
from clef.frontends.python.patterns import UNBOUND, join, pattern_of, varying
from clef.frontends.python.prover import NestGuard
from clef.frontends.python.values import Base, Frame, Resource, Value, serials
from clef.hypergraph.builder import Scope
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Region, Wire
from clef.hypergraph.types import I64

type Action = Callable[[], object]
type IsLive = Callable[[str], bool]

DEEPEST_NESTING = 200
RETURNED = "<return>"
_MOST_WIDENINGS = 40
_RUNNING = frozenset([Exit.RUNNING])


class Unfinished(Exception):  # noqa: N818
    """A path that cannot be typed yet: it calls the function whose type is being found, or reads
    a variable that only an earlier iteration can have assigned.

    The path is left out of this attempt, and an attempt that leaves any out is not kept.
    """

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal  # what to report if no later attempt does better


@dataclass
class _Path:
    scope: Scope
    names: dict[str, Value]
    state: State


class Flow(Context):
    frames: list[Frame]
    left_out: list[Unfinished]
    speculate = False
    _versioning = False

    @property
    def names(self) -> dict[str, Value]:
        return self.frames[-1].names

    def _install(self, names: dict[str, Value], state: State) -> None:
        self.frames[-1].names, self.state = names, state

    def _boundary(self, outer: dict[str, Value], crossing: Sequence[str]) -> Boundary:
        @cache
        def reachable() -> set[Base]:
            values = [value for name, value in outer.items() if name not in crossing]
            for frame in self.frames:
                enclosing: Frame | None = frame.parent if frame is self.frames[-1] else frame
                while enclosing:
                    values.extend(enclosing.names.values())
                    enclosing = enclosing.parent
            return set(bases_in(values))

        return Boundary(self, lambda base: base.visible or base in reachable())

    def _scope(self) -> Scope:
        if self.builder.scope.depth >= DEEPEST_NESTING:
            self.refuse(f"control flow is nested more than {DEEPEST_NESTING} deep")
        return Scope(self.builder.scope)

    def leave(self, how: Exit) -> None:
        self.state.exit, self.state.exits = self.builder.constant(how), frozenset([how])

    def resume(self, *handled: Exit) -> None:
        """Go on running on the paths that left in one of these ways."""
        state, builder = self.state, self.builder
        remaining = state.exits.difference(handled)
        if remaining <= _RUNNING:
            self.leave(Exit.RUNNING)
            return
        for how in sorted(state.exits.intersection(handled)):
            state.exit = builder.select(builder.compare("eq", state.exit, how), 0, state.exit)
            state.exits = remaining | _RUNNING

    def branch(self, condition: Wire, then: Action, otherwise: Action, live: IsLive) -> None:
        builder = self.builder
        if condition in builder.constants:
            (then if builder.constants[condition] else otherwise)()
            return
        names, state, location = self.names, self.state, (self.location, builder.location)
        crossing: list[str] = []
        boundary = self._boundary(names, crossing)
        paths = []
        for truth, action in ((True, then), (False, otherwise)):
            self._install(dict(names), state.fork())
            try:
                with (
                    builder.inside(self._scope()) as scope,
                    self.prover.assuming(condition, truth=truth),
                ):
                    action()
                paths.append(_Path(scope, self.names, self.state))
            except Unfinished as unfinished:
                self.left_out.append(unfinished)
        self.location, builder.location = location
        if not paths:
            raise self.left_out[-1]
        changed: dict[str, None] = {}
        for path in paths:
            if path.state.exits == {Exit.RETURN}:
                path.names = (
                    {**names, RETURNED: path.names[RETURNED]} if RETURNED in path.names else names
                )
            changed.update(
                {n: None for n, v in path.names.items() if names.get(n, UNBOUND) is not v}
            )
            if len(path.names) < len(names) + len(changed):
                changed.update(dict.fromkeys(sorted(names.keys() - path.names.keys())))
        crossing.extend(changed)
        for name in filter(live, changed):
            first, last = (
                pattern_of(self, p.names.get(name, UNBOUND)) for p in (paths[0], paths[-1])
            )
            pattern = join(self, first, last) if len(paths) == 2 else varying(first)
            boundary.patterns[name] = boundary.settled(pattern)
        carried = self._merge(condition, boundary, paths, state)
        self._install(
            {n: v for n, v in names.items() if n not in changed} if changed else names, state
        )
        self._arrive(boundary, carried)

    def _arrive(self, boundary: Boundary, carried: Carried) -> None:
        values = boundary.instantiate(carried)
        self.names.update({name: value for name, value in values.items() if value is not UNBOUND})

    def _merge(
        self, condition: Wire, boundary: Boundary, paths: list[_Path], state: State
    ) -> Carried:
        """Build the branch, and bring `state` up to date with it."""
        builder = self.builder
        written = {
            resource: None
            for path in paths
            for resource, wire in path.state.contents.items()
            if boundary.is_older(resource) and state.contents.get(resource) is not wire
        }
        sent = []
        for path in paths:
            self._install(path.names, path.state)
            with builder.inside(path.scope):
                wires = boundary.collect(path.names)
            wires.update({(resource,): self.current(resource) for resource in written})
            sent.append({**wires, ("<status>",): self.state.status, ("<exit>",): self.state.exit})
        false = self.number(False).wire
        pairs = {
            key: [each.get(key, false) for each in (sent[0], sent[-1])]
            for key in sent[0] | sent[-1]
        }
        outside = builder.scope.depth
        carried = {
            k: a for k, (a, b) in pairs.items() if a is b and builder.home[a].depth <= outside
        }
        keys = [key for key in pairs if key not in carried]
        arms = [paths[-side].scope.close([pairs[key][side] for key in keys]) for side in (0, 1)]
        types = [wire.type for wire in arms[0].results]
        carried.update(
            zip(keys, builder.add("branch", [condition], types, None, arms), strict=True)
        )
        state.contents.update({resource: carried.pop((resource,)) for resource in written})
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
            lambda: self._set(name, then()),
            lambda: self._set(name, otherwise()),
            lambda _: True,
        )
        return self.names.pop(name)

    def _set(self, name: str, value: Value) -> None:
        self.names[name] = value

    def versioned(self, nest: Action, live: IsLive) -> None:
        """Translate a loop nest; twice if one test before it can spare checks inside it."""
        if self._versioning or not self.speculate:
            nest()
            return
        names, state = self.names, self.state
        self._versioning, guard = True, NestGuard(self.builder.scope)
        try:
            self.prover.nest = guard
            self._install(dict(names), state.fork())
            nest()
            self.prover.nest = None
            if guard.conditions:
                self._install(names, state)

                def unchecked() -> None:
                    with self.prover.assuming(*guard.conditions):
                        nest()

                self.branch(self.builder.all_of(*guard.conditions), unchecked, nest, live)
        finally:
            self._versioning, self.prover.nest = False, None

    def loop(
        self,
        count: Wire | None,
        body: Callable[[Wire], object],
        assigned: Sequence[str],
        live: IsLive,
    ) -> None:
        """Run `body`, which takes the iteration's number, `count` times or until it leaves."""
        builder, names, state = self.builder, self.names, self.state
        location = self.location, builder.location
        assigned = [*assigned, RETURNED]
        boundary = self._boundary(names, assigned)
        for name in filter(live, assigned):
            boundary.patterns[name] = varying(pattern_of(self, names.get(name, UNBOUND)))
        outer = {name: value for name, value in names.items() if name not in assigned}
        links: dict[Key, Wire] = {}
        complete = len(self.left_out)
        for _ in range(_MOST_WIDENINGS):
            del self.left_out[complete:]
            self._install(names, state)
            initial = links | boundary.collect(names)
            opened = OpenLoop(self._scope())
            self.loops.append(opened)
            try:
                with builder.inside(opened.scope):
                    index = builder.parameter(I64)
                    head = {key: builder.parameter(wire.type) for key, wire in initial.items()}
                    self._install(dict(outer), State(self.zero, self.zero, aliases=state.aliases))
                    self._arrive(boundary, head)
                    returned_before = self.names.pop(RETURNED, UNBOUND)
                    body(index)
                    self.resume(Exit.CONTINUE)
                    self.location, builder.location = location
                    if returned_before is not UNBOUND:
                        self.names.setdefault(RETURNED, returned_before)
                    following = self._following(boundary)
            except Unfinished as unfinished:
                self.left_out.append(unfinished)
                self._install(names, state)
                return
            finally:
                self.loops.pop()
            if following is not None and following.keys() <= initial.keys():
                break
            links |= {key: self.number(False).wire for key in following or () if key[0] == LINK}
        else:
            self.refuse("the types of this loop's variables do not settle")
        end, self.state = self.state, state
        false = self.number(False).wire
        slots = {key: (head[key], wire, following.get(key, false)) for key, wire in initial.items()}
        written = [each for each in end.contents if boundary.is_older(each)]
        for resource in written:
            if resource not in opened.parameters:
                opened.parameters[resource] = Wire(resource.initial.type)
        for resource, parameter in opened.parameters.items():
            slots[resource,] = (
                parameter,
                self.current(resource),
                end.contents.get(resource, parameter),
            )
        carried = self._close(opened.scope, index, count, slots, end)
        self._finish(carried, written, end, endless=count is None)
        self._install(outer, state)
        self._arrive(boundary, {key: carried[key] for key in initial})

    def _following(self, boundary: Boundary) -> Carried | None:
        """What the next iteration receives, or None if the patterns had to be widened."""
        widened = {
            name: boundary.settled(
                join(self, pattern, pattern_of(self, self.names.get(name, UNBOUND)))
            )
            for name, pattern in boundary.patterns.items()
        }
        if widened == boundary.patterns:
            return boundary.collect(self.names)
        boundary.patterns = widened
        return None

    def _close(
        self,
        scope: Scope,
        index: Wire,
        count: Wire | None,
        slots: dict[Key, tuple[Wire, Wire, Wire]],
        end: State,
    ) -> Carried:
        """Build the operation. Each slot is a parameter, its initial value and its next."""
        builder, failed = self.builder, self.failed()
        counted = count is not None and end.status is self.zero and end.exits == _RUNNING
        if not counted:
            with builder.inside(scope):
                step = builder.plus(index, 1)
                more = [] if count is None else [builder.compare("slt", step, count)]
                again = builder.all_of(builder.compare("eq", end.exit, 0), *more)
                again = builder.select(self.failed(end.status), self.number(False).wire, again)
            slots["<index>",] = (index, self.zero, step)
            slots["<exit>",] = (Wire(I64), self.zero, end.exit)
            slots["<status>",] = (Wire(I64), self.zero, end.status)
        parameters, initial, following = (
            tuple(slot[k] for slot in slots.values()) for k in range(3)
        )
        types = [wire.type for wire in initial]
        if counted:
            assert count is not None
            body = Region((index, *parameters), tuple(scope.ops), following)
            inputs = [builder.select(failed, 0, count), *initial]
            return dict(zip(slots, builder.add("for", inputs, types, None, [body]), strict=True))
        body = Region(parameters, tuple(scope.ops), (again, *following))
        entered = self.number(True).wire if count is None else builder.compare("sgt", count, 0)

        def run() -> Sequence[Wire]:
            return builder.branch(
                entered, lambda: builder.add("loop", initial, types, None, [body]), lambda: initial
            )

        return dict(zip(slots, builder.branch(failed, lambda: initial, run), strict=True))

    def _finish(
        self, carried: Carried, written: list[Resource], end: State, *, endless: bool
    ) -> None:
        state = self.state
        state.contents.update({resource: carried[resource,] for resource in written})
        if end.status is not self.zero:
            self.absorb(carried["<status>",])
        exits = end.exits - _RUNNING if endless else end.exits | _RUNNING
        if len(exits) <= 1:
            # A loop that only a failure can end is as good as a `raise`.
            self.leave(next(iter(exits), Exit.RETURN))
        else:
            state.exit, state.exits = carried["<exit>",], exits
