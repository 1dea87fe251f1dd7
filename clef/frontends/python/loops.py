"""Loops. A body is translated again until the types of its variables have settled."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from clef.frontends.python.context import Exit, OpenLoop, State
from clef.frontends.python.flow import RETURNED, RUNNING, Action, Flow, IsLive, UnfinishedError
from clef.frontends.python.joins import LINK, Boundary, Carried, Key
from clef.frontends.python.ledger import Ledger
from clef.frontends.python.lists import LISTED
from clef.frontends.python.patterns import (
    AnyView,
    Pattern,
    holds_list,
    is_lossy,
    join,
    keep_parts,
    map_views,
    pattern_of,
    varying,
    views_in,
)
from clef.frontends.python.prover import NestGuard
from clef.frontends.python.values import UNBOUND, Base, Resource, Variable
from clef.hypergraph.builder import Scope
from clef.hypergraph.graph import Region, Wire
from clef.hypergraph.types import I64

_MOST_WIDENINGS = 40
# From this depth a loop starts from what it learnt when the loops around it were last tried.
# That forgets some equalities between extents, and without it time doubles with each level.
_REMEMBERING_DEPTH = 3

# A slot's parameter, its initial value and its next.
type _Slots = dict[Key, tuple[Wire, Wire, Wire]]


class TypeChangeError(Exception):
    """A variable starts as one kind of thing and goes on as another, as in `total = 0` before a
    sum of arrays. The loop may do better without its first iteration."""


@dataclass
class _Lesson:
    """What had to be added to the types that a loop's variables have when it starts."""

    patterns: dict[Variable, Pattern] = field(default_factory=dict)
    links: dict[Key, None] = field(default_factory=dict)


@dataclass
class _Attempt:
    opened: OpenLoop
    index: Wire
    slots: _Slots
    end: State


class Loops(Flow):
    speculate = False
    lessons: dict[Hashable, _Lesson]
    unrolling: tuple[int, ...] = ()  # which item each loop over a tuple has reached
    _versioning = False

    def versioned(self, nest: Action, live: IsLive) -> None:
        """Translate a loop nest; twice if one test before it can spare checks inside it."""
        if self._versioning or not self.speculate:
            nest()
            return
        state, guard = self.state, NestGuard(self.builder.scope)

        def unchecked() -> None:
            with self.prover.assuming(*guard.conditions):
                nest()

        self._versioning, self.prover.nest, self.state = True, guard, state.fork()
        try:
            nest()
            trial, self.state, self.prover.nest = self.state, state, None
            if guard.conditions:
                self.branch(self.builder.all_of(*guard.conditions), unchecked, nest, live)
            else:
                state.adopt(trial)
        finally:
            self._versioning, self.prover.nest, self.state = False, None, state

    def loop(
        self,
        count: Wire | None,
        body: Callable[[Wire], object],
        assigned: Sequence[str],
        live: IsLive,
        *,
        can_peel: Callable[[], bool] = bool,
    ) -> None:
        """Run `body`, which takes the iteration's number, `count` times or until it leaves.

        If `can_peel` says so, a change of type is raised for the caller to deal with.
        """
        state, complete, thawed = self.state, len(self.left_out), len(self.frozen)
        crossing = dict.fromkeys(map(self.variable, [*assigned, RETURNED]))
        boundary = self.boundary(crossing, live)
        lesson = self._recall(boundary)
        crossing.update(dict.fromkeys(lesson.patterns))
        for _ in range(_MOST_WIDENINGS):
            del self.left_out[complete:]
            for variable in crossing:
                if variable not in boundary.patterns and self.is_live(variable, live):
                    pattern = varying(pattern_of(self, state.variables[variable]))
                    boundary.patterns[variable] = join(
                        self, pattern, lesson.patterns.get(variable, pattern)
                    )
            lossy = sum(map(is_lossy, boundary.patterns.values()))
            try:
                attempt = self._attempt(body, boundary, crossing, lesson)
            except UnfinishedError as unfinished:
                self.left_out.append(unfinished)
                return
            if attempt:
                break
            if sum(map(is_lossy, boundary.patterns.values())) > lossy and can_peel():
                del self.left_out[complete:]
                lesson.patterns.clear()
                self.thaw(thawed)
                raise TypeChangeError
        else:
            self.refuse("the types of this loop's variables do not settle")
        carried = self._commit(attempt, boundary, count, self.frozen[thawed:])
        state.variables.changes.update(dict.fromkeys(crossing, UNBOUND))
        self.arrive(boundary, carried)

    def _commit(
        self, attempt: _Attempt, boundary: Boundary, count: Wire | None, frozen: Sequence[Base]
    ) -> Carried:
        """Make the attempt the loop, and give the wires of its variables. It froze `frozen`."""
        keys, written = [*attempt.slots], self._add_resources(attempt, boundary)
        self._check_copies(boundary, [base for base in frozen if base in written])
        overwritten = self._overwritten(attempt, boundary, count)
        for key in overwritten:
            parameter, _, following = attempt.slots[key]
            attempt.slots[key] = (parameter, self.builder.constant(0, parameter.type), following)
        carried = self._close(attempt, count)
        last = {key: attempt.slots[key][2] for key in overwritten}
        carried |= {key: wire for key, wire in last.items() if wire in self.builder.constants}
        for resource in written:
            self.state.contents[resource] = carried[resource,]
        self._finish(carried, attempt.end, endless=count is None)
        return {key: carried[key] for key in keys}

    def _overwritten(self, attempt: _Attempt, boundary: Boundary, count: Wire | None) -> list[Key]:
        """The slots whose values before the loop cannot be seen, as with its own variable.

        Were they passed in, a loop around this one would seem to carry them.
        """
        following = tuple(slot[2] for slot in attempt.slots.values())
        ends = (attempt.end.exit, attempt.end.status)
        read = {*Region((), tuple(attempt.opened.scope.ops), following + ends).captures}
        patterns = boundary.patterns.items()
        plain = {name for name, each in patterns if not ([*views_in(each)] or holds_list(each))}
        unread = [k for k, slot in attempt.slots.items() if k[0] in plain and slot[0] not in read]
        constants = self.builder.constants
        if count is None or all(attempt.slots[key][1] in constants for key in unread):
            return []
        return unread if self.prover.holds(self.builder.compare("sgt", count, 0)) else []

    def _check_copies(self, boundary: Boundary, bases: Sequence[Base]) -> None:
        """These were written and then copied for a view. A copy that goes round would be stale."""
        carried = {view.frozen for each in boundary.patterns.values() for view in views_in(each)}
        if any(map(holds_list, boundary.patterns.values())):
            carried.add(LISTED)
        for base in bases:
            if base.frozen in carried:
                self.refuse(f"this loop writes to an array that cannot be: {base.frozen}")

    def _recall(self, boundary: Boundary) -> _Lesson:
        """This loop's lesson, without what belonged to an attempt that was thrown away."""
        if len(self.loops) < _REMEMBERING_DEPTH:
            return _Lesson()
        site = self.frames[-1], self.location, self.unrolling
        lesson = self.lessons.setdefault(site, _Lesson())
        around: set[Scope] = set()
        scope: Scope | None = self.builder.scope
        while scope:
            around.add(scope)
            scope = scope.parent

        def exists(thing: object) -> bool:
            return not isinstance(thing, Base) or boundary.is_reachable(thing)

        def current(view: AnyView) -> AnyView:
            view = keep_parts(view, lambda wire: self.builder.home[wire] in around)
            return view if exists(view.base) else replace(view, base=None)

        lesson.patterns = {key: map_views(each, current) for key, each in lesson.patterns.items()}
        lesson.links = {key: None for key in lesson.links if all(map(exists, key))}
        return lesson

    def _attempt(
        self,
        body: Callable[[Wire], object],
        boundary: Boundary,
        crossing: dict[Variable, None],
        lesson: _Lesson,
    ) -> _Attempt | None:
        """Translate the body. The result is None if that showed more to be carried."""
        builder, state = self.builder, self.state
        location, held = (self.location, builder.location), len(self.temporaries)
        initial = dict.fromkeys(lesson.links, self.false)
        initial |= boundary.collect(state.variables.__getitem__)
        opened = OpenLoop(self.new_scope())
        self.loops.append(opened)
        self.state = State(
            self.zero, self.zero, state.variables.fork(), Ledger(None), state.aliases.fork()
        )
        try:
            with builder.inside(opened.scope):
                index = builder.parameter(I64)
                head = {key: builder.parameter(wire.type) for key, wire in initial.items()}
                self.state.variables.changes.update(dict.fromkeys(crossing, UNBOUND))
                self.arrive(boundary, head)
                # No iteration starts after a `return`.
                self.take(RETURNED)
                body(index)
                self.resume(Exit.CONTINUE)
                if self._widen(boundary, crossing, state, lesson):
                    return None
                assumed = dict(boundary.patterns)
                following = boundary.collect(self.state.variables.__getitem__)
            if boundary.patterns != assumed:
                lesson.patterns |= {v: boundary.patterns[v] for v in crossing if v in assumed}
                return None
            if not following.keys() <= initial.keys():
                lesson.links.update({key: None for key in following if key[0] == LINK})
                return None
            slots = {
                k: (head[k], wire, following.get(k, self.false)) for k, wire in initial.items()
            }
            return _Attempt(opened, index, slots, self.state)
        finally:
            self.loops.pop()
            del self.temporaries[held:]
            self.state, (self.location, builder.location) = state, location

    def _widen(
        self, boundary: Boundary, crossing: dict[Variable, None], outer: State, lesson: _Lesson
    ) -> bool:
        """Fit the patterns to the values that an iteration ends with. Says if any changed."""
        variables, grown = self.state.variables, False
        for variable, value in variables.changes.items():
            # A call has assigned it, through `global` or `nonlocal`.
            unforeseen = variable not in crossing and boundary.is_older(variable.frame)
            if unforeseen and value is not outer.variables[variable]:
                crossing[variable], grown = None, True
                lesson.patterns[variable] = varying(pattern_of(self, outer.variables[variable]))
        for variable in crossing:
            if pattern := boundary.patterns.get(variable):
                wider = boundary.settled(join(self, pattern, pattern_of(self, variables[variable])))
                if wider != pattern:
                    boundary.patterns[variable] = lesson.patterns[variable] = wider
                    grown = True
        return grown

    def _add_resources(self, attempt: _Attempt, boundary: Boundary) -> list[Resource]:
        """Give a slot to each outer resource that the body uses. Returns those that it writes."""
        contents, parameters = attempt.end.contents, attempt.opened.parameters
        written = [*filter(boundary.is_older, contents.changes)]
        for resource in written:
            parameters.setdefault(resource, Wire(resource.initial.type))
        for resource, parameter in parameters.items():
            following = contents[resource] or parameter
            attempt.slots[resource,] = (parameter, self.current(resource), following)
        return written

    def _close(self, attempt: _Attempt, count: Wire | None) -> Carried:
        """Build the operation."""
        builder, failed = self.builder, self.failed()
        scope, index, slots, end = attempt.opened.scope, attempt.index, attempt.slots, attempt.end
        if count is not None and end.status is self.zero and end.exits == RUNNING:
            parameters, initial, following = _columns(slots)
            body = Region((index, *parameters), tuple(scope.ops), following)
            inputs, types = [builder.select(failed, 0, count), *initial], [w.type for w in initial]
            return dict(zip(slots, builder.add("for", inputs, types, None, [body]), strict=True))
        with builder.inside(scope):
            step = builder.plus(index, 1)
            more = [] if count is None else [builder.compare("slt", step, count)]
            again = builder.all_of(builder.compare("eq", end.exit, 0), *more)
            again = builder.select(self.failed(end.status), self.false, again)
        slots["<index>",] = (index, self.zero, step)
        slots["<exit>",] = (Wire(I64), self.zero, end.exit)
        slots["<status>",] = (Wire(I64), self.zero, end.status)
        parameters, initial, following = _columns(slots)
        body = Region(parameters, tuple(scope.ops), (again, *following))
        entered = self.true if count is None else builder.compare("sgt", count, 0)

        def run() -> Sequence[Wire]:
            return builder.add("loop", initial, [wire.type for wire in initial], None, [body])

        outputs = builder.branch(
            failed, lambda: initial, lambda: builder.branch(entered, run, lambda: initial)
        )
        return dict(zip(slots, outputs, strict=True))

    def _finish(self, carried: Carried, end: State, *, endless: bool) -> None:
        if end.status is not self.zero:
            self.absorb(carried["<status>",])
        exits = end.exits - RUNNING if endless else end.exits | RUNNING
        if len(exits) <= 1:
            # A loop that only a failure can end is as good as a `raise`.
            self.leave(next(iter(exits), Exit.RETURN))
        else:
            self.state.exit, self.state.exits = carried["<exit>",], exits


def _columns(slots: _Slots) -> list[tuple[Wire, ...]]:
    return [tuple(slot[column] for slot in slots.values()) for column in range(3)]
