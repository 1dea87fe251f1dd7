"""Following actors through a program, from where they start to where they are called.

The user's code is run over sets of *tokens*, until no set grows. A value is all the tokens that it
holds, however deep. Each call has a frame of its own, unless it is recursive or deep. A function of
the library may apply whatever it is given to whatever it is given. All mutable data is one pool.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clef.frontends.clef import core
from clef.frontends.clef.actors.kinds import (
    Role,
    Roles,
    is_runnable,
    is_shared,
    may_hold,
    takes_limit,
)
from clef.frontends.clef.types import Type
from clef.frontends.clef.walks import binders_in, children
from clef.hypergraph.errors import Location

_DEEPEST, _MOST_FRAMES, _MOST_STEPS = 12, 3000, 400_000


@dataclass(eq=False)
class _Actor:
    type: Type
    location: Location
    repeats: bool  # it stands for several


@dataclass(eq=False)
class _Frame:
    code: core.Expression
    caller: "_Frame | None"
    owner: _Actor | None
    depth: int = 0
    repeats: bool = False
    is_sure: bool = True  # its owner runs it, and waits for it
    outers: list["_Frame"] = field(default_factory=list)  # where the code was written


class _Site(NamedTuple):
    expression: core.Expression
    frame: _Frame
    location: Location
    loops: bool
    is_sure: bool
    owner: _Actor | None = None  # if what is run here is another actor's body


class _Code(NamedTuple):
    """A function or a coroutine, with the places of the arguments that it has."""

    code: core.Lambda | core.Coroutine | core.Use
    outer: _Frame | None
    given: tuple[Hashable, ...] = ()


class _Request(NamedTuple):
    """The `Async` of a call, or of a `Receive`."""

    actor: _Actor
    location: Location | None
    has_limit: bool = False
    may_have_limit: bool = False


# The last marks what has been through the library, and may not be what it seems.
type _Token = _Actor | _Code | _Request | None
type _Tokens = frozenset[_Token]

_NOTHING: _Tokens = frozenset()
_POOL = "pool"


class TooLongError(Exception):
    pass


class Trace:
    def __init__(self, library: core.Library, limited_calls: set[core.Use]) -> None:
        self._roles, self._limited_calls = Roles(library), limited_calls
        self._tokens: dict[Hashable, _Tokens] = defaultdict(frozenset)
        self._frames: dict[Hashable, _Frame] = {}
        self._ages: dict[_Token, int] = {None: 0}
        self.actors: dict[Hashable, _Actor] = {}
        self.stages: set[_Actor] = set()
        self.calls: dict[tuple[_Frame, Location], set[_Actor]] = defaultdict(set)
        self.unsure: set[tuple[_Frame, Location]] = set()
        self.limited: set[tuple[_Frame, Location]] = set()
        self._visited: set[_Frame] = set()
        self._has_grown, self._steps = True, 0

    def settle(self, body: core.Expression) -> None:
        main = _Frame(body, None, None)
        while self._has_grown:
            self._has_grown = False
            self._visited.clear()
            self._value(body, main, False)

    def _made(self, *tokens: _Token) -> _Tokens:
        for each in tokens:
            self._ages.setdefault(each, len(self._ages))
        return frozenset(tokens)

    def _in_order(self, tokens: _Tokens) -> list[_Token]:
        """A set's own order follows addresses, and would reach the program's hash."""
        return sorted(tokens, key=self._ages.__getitem__)

    def _add(self, place: Hashable, tokens: _Tokens) -> _Tokens:
        self._steps += 1 + len(tokens)
        if self._steps > _MOST_STEPS:
            raise TooLongError
        if place not in self._tokens or not tokens <= self._tokens[place]:
            self._tokens[place] |= tokens
            self._has_grown |= bool(tokens)
        return self._tokens[place]

    def _bind(self, binder: core.Binder, frame: _Frame, tokens: _Tokens) -> None:
        self._add((binder, frame), _fitting(tokens, binder.type))

    def _read(self, binder: core.Binder, frame: _Frame) -> _Tokens:
        if (binder, frame) in self._tokens:
            return self._tokens[binder, frame]
        return _NOTHING.union(*[self._read(binder, each) for each in frame.outers])

    def _value(self, expression: core.Expression, frame: _Frame, loops: bool) -> _Tokens:
        match expression:
            case core.Use(binder, type_):
                if binder.location.is_in_prelude:
                    return self._made(_Code(expression, None))
                return _fitting(self._read(binder, frame), type_)
            case core.Lambda() | core.Coroutine():
                return self._made(_Code(expression, frame))
            case core.Apply(function, arguments, location):
                callee, places = self._value(function, frame, loops), []
                for at, each in enumerate(arguments):
                    places.append((expression, frame, at))
                    self._add(places[-1], self._value(each, frame, loops))
                return self._apply(callee, places, _Site(expression, frame, location, loops, True))
            case core.Await(task, location):
                site = _Site(expression, frame, location, loops, True)
                return self._await(self._value(task, frame, loops), site)
            case core.Block(statements, result):
                for statement in statements:
                    for name, each in statement.definitions:
                        tokens = self._value(each, frame, loops)
                        if name:
                            self._bind(name, frame, tokens)
                return self._value(result, frame, loops)
            case core.Match(subject, clauses):
                tokens = self._value(subject, frame, loops)
                for binder in (b for clause in clauses for b in binders_in(clause.pattern)):
                    shared = self._tokens[_POOL] if _reads_cells(clauses) else _NOTHING
                    self._bind(binder, frame, tokens | shared)
                parts = children(expression)[1:]
            case core.ForEach(binder, source, body, location):
                site = _Site(expression, frame, location, True, False)
                tokens = self._value(source, frame, loops)
                self._bind(binder, frame, self._churned(tokens, tokens, site) | self._tokens[_POOL])
                parts, loops = [body], True
            case core.Suspend(yielded):
                self._add(frame, self._value(yielded, frame, loops))
                return _NOTHING
            case _:
                parts, loops = children(expression), loops or isinstance(expression, core.While)
        return _NOTHING.union(*[self._value(each, frame, loops) for each in parts])

    def _apply(self, callee: _Tokens, places: Sequence[Hashable], site: _Site) -> _Tokens:
        functions = [
            e for e in self._in_order(callee) if isinstance(e, _Code) and not _is_coroutine(e)
        ]
        site = site._replace(is_sure=site.is_sure and len(functions) == 1 and None not in callee)
        found: set[_Token] = set()
        if None in callee:
            given = callee.union(*[self._tokens[each] for each in places])
            return self._churned(given, given, site)
        for code, outer, earlier in functions:
            assert not isinstance(code, core.Coroutine)
            count = (
                len(code.parameters) if isinstance(code, core.Lambda) else self._roles.arity(code)
            )
            placed = (*earlier, *places)
            if len(placed) < count:
                found |= self._made(_Code(code, outer, placed))
                continue
            arguments = [self._tokens[each] for each in placed[:count]]
            if isinstance(code, core.Lambda):
                result = self._enter(code, outer, arguments, site)
            else:
                result = self._library(code, arguments, site)
            found |= self._apply(result, placed[count:], site) if placed[count:] else result
        return frozenset(found)

    def _enter(
        self,
        code: core.Lambda | core.Coroutine,
        outer: _Frame | None,
        arguments: Sequence[_Tokens],
        site: _Site,
    ) -> _Tokens:
        frame = self._frame(code, outer, site)
        for binder, tokens in zip(getattr(code, "parameters", ()), arguments, strict=True):
            self._bind(binder, frame, tokens)
        if frame not in self._visited:
            self._visited.add(frame)
            self._add(frame, self._value(code.body, frame, False))
        return self._tokens[frame]

    def _frame(self, code: core.Expression, outer: _Frame | None, site: _Site) -> _Frame:
        caller, owner = site.frame, site.owner or site.frame.owner
        active: _Frame | None = caller
        while active and (active.code, active.owner) != (code, owner):
            active = active.caller
        is_merged = caller.depth >= _DEEPEST or len(self._frames) > _MOST_FRAMES
        key: tuple[object, ...] = (code, owner, site.expression, caller)
        if is_merged and key not in self._frames:
            key = (code, owner, code)
        frame = active or self._frames.get(key) or _Frame(code, caller, owner, caller.depth + 1)
        self._frames.setdefault(key, frame)
        if outer and outer not in frame.outers:
            frame.outers.append(outer)
            self._has_grown = True
        is_other = active is not None or key[-1] is code
        repeats = frame.repeats or is_other or site.loops or caller.repeats
        is_sure = frame.is_sure and (bool(site.owner) or (site.is_sure and caller.is_sure))
        self._has_grown |= (repeats, is_sure) != (frame.repeats, frame.is_sure)
        frame.repeats, frame.is_sure = repeats, is_sure
        return frame

    def _await(self, task: _Tokens, site: _Site) -> _Tokens:
        tasks = [e for e in self._in_order(task) if isinstance(e, _Request) or _is_coroutine(e)]
        is_alone = len(tasks) == 1 or all(isinstance(each, _Request) for each in tasks)
        site = site._replace(is_sure=site.is_sure and is_alone and None not in task)
        found = set(task if None in task else ())
        for each in tasks:
            if isinstance(each, _Request):
                found |= self._wait(each, site)
            elif isinstance(each, _Code) and isinstance(each.code, core.Coroutine):
                found |= self._enter(each.code, each.outer, (), site)
        return self._churned(frozenset(found), task, site) if None in task else frozenset(found)

    def _wait(self, request: _Request, site: _Site) -> _Tokens:
        if request.location is None:
            return self._tokens[request.actor]
        frame = site.frame
        if site.owner:  # a call that is itself an actor's body
            frame = self._frame(site.expression, None, site)
        self.calls[call := (frame, request.location)].add(request.actor)
        self.unsure.update([call] * (not site.is_sure or request.may_have_limit))
        self.limited.update([call] * request.has_limit)
        return self._tokens[_POOL]

    def _churned(self, tokens: _Tokens, runnable: _Tokens, site: _Site) -> _Tokens:
        """All that unknown code could make of these, if it ran some of them."""
        place, site = (site.expression, site.frame), site._replace(loops=True, is_sure=False)
        results = (*place, "results")
        self._add(place, tokens)
        for each in self._in_order(runnable | self._tokens[results]):
            if isinstance(each, _Request) or _is_coroutine(each):
                made = self._await(frozenset([each]), site)
            elif isinstance(each, _Code):
                made = self._apply(frozenset([each]), [place], site)
            else:
                continue
            self._add(place, made)
            self._add(results, made - {None})
        return self._tokens[place] and self._tokens[place] | {None}

    def _actor(self, type_: Type, site: _Site) -> _Actor:
        # An actor that starts its like stands for those too.
        owner, frame = site.frame.owner, site.frame
        ancestor: _Frame | None = frame
        while ancestor and not (ancestor.owner and ancestor.owner.location == site.location):
            ancestor = ancestor.caller
        is_merged = len(self._frames) > _MOST_FRAMES and (site.expression, frame) not in self.actors
        key = site.expression if is_merged else (site.expression, frame)
        kin = ancestor.owner if ancestor and owner else None
        actor = kin or self.actors.setdefault(key, _Actor(type_, site.location, False))
        repeats = actor.repeats or bool(kin) or is_merged or site.loops or frame.repeats
        self._has_grown |= repeats != actor.repeats
        actor.repeats = repeats
        self._made(actor)  # which gives it its place in the order
        return actor

    def _library(self, use: core.Use, arguments: Sequence[_Tokens], site: _Site) -> _Tokens:
        role, parameters, result = self._roles.signature(use)
        arguments = [_fitting(*each) for each in zip(arguments, parameters, strict=True)]
        last, place = arguments[-1] if arguments else _NOTHING, (site.expression, site.frame, "own")
        actors = [
            e for each in arguments[:-1] for e in self._in_order(each) if isinstance(e, _Actor)
        ]
        match role:
            case Role.RESERVES | Role.STARTS | Role.LAUNCHES:
                actors = actors if role is Role.LAUNCHES else [self._actor(result, site)]
                for actor in actors if role is not Role.RESERVES else ():
                    self._add((*place, actor), frozenset([actor]))
                    own = site._replace(owner=actor, loops=actor.repeats)
                    self._await(self._apply(last, [(*place, actor)], own), own)
                return frozenset(actors)
            case Role.POSTS:
                for actor in actors:
                    self._add(actor, last)
                return _NOTHING
            case Role.RECEIVES:
                return self._made(*(_Request(actor, None) for actor in actors))
            case Role.CALLS | Role.ASKS:
                message = self._apply(last, [place], site)
                for actor in actors:
                    self._add(actor, message)
                limits = use in self._limited_calls, takes_limit(use)
                requests = self._made(*(_Request(each, use.location, *limits) for each in actors))
                return requests if role is Role.ASKS else self._await(requests, site)
            case Role.RUNS:
                return self._await(last, site)
            case Role.STAGES:
                self.stages.add(self._actor(result, site))
        return self._unknown(use, arguments, site)

    def _unknown(self, use: core.Use, arguments: Sequence[_Tokens], site: _Site) -> _Tokens:
        """All that a function of the library could do, by its type."""
        (_, parameters, result), declared = self._roles.signature(use), self._roles.parameters(use)
        tokens = _NOTHING.union(*arguments)
        types = zip(parameters, declared, strict=True)
        shared = [actual for actual, general in types if is_shared(actual) and is_shared(general)]
        for type_ in shared:
            tokens |= _fitting(self._add(_POOL, _fitting(tokens, type_) - {None}), type_)
        pairs = zip(arguments, declared, strict=True)
        runnable = _NOTHING.union(*(each for each, type_ in pairs if is_runnable(type_)))
        for type_ in filter(is_runnable, shared) if any(map(is_runnable, declared)) else ():
            runnable |= _fitting(self._tokens[_POOL], type_)
        if runnable:
            tokens = self._churned(tokens, runnable, site)
            for type_ in shared:
                self._add(_POOL, _fitting(tokens, type_) - {None})
        return _fitting(tokens and tokens | {None}, result)


def _is_coroutine(token: _Token) -> bool:
    return isinstance(token, _Code) and isinstance(token.code, core.Coroutine)


def _fitting(tokens: _Tokens, type_: Type) -> _Tokens:
    return frozenset(
        e for e in tokens if may_hold(type_, e.type if isinstance(e, _Actor) else None)
    )


def _reads_cells(clauses: Sequence[core.Clause]) -> bool:
    pending: list[core.Pattern] = [each.pattern for each in clauses]
    for pattern in pending:  # grows
        match pattern:
            case core.Contents() | core.Elements():
                return True
            case core.Named(_, inner):
                pending.append(inner)
            case core.Parts(_, parts) | core.Either(parts):
                pending += parts
    return False
