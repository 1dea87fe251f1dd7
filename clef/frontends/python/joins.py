"""Carrying variables across the boundary of a region, as wires.

A variable whose array differs between paths gets a new base. Whether that base is some other
array as well is carried beside it as a boolean, so that a write through either reaches both.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from clef.frontends.python import lists, numbers, views
from clef.frontends.python.context import Context
from clef.frontends.python.patterns import (
    COPIED,
    AnyList,
    AnyNumber,
    AnySequence,
    AnyString,
    AnyView,
    Part,
    Pattern,
    Perhaps,
    Same,
    keep_parts,
    map_views,
    views_in,
)
from clef.frontends.python.values import (
    UNBOUND,
    Axis,
    Base,
    Frame,
    Maybe,
    Number,
    OneOf,
    Resource,
    Value,
    View,
    from_parts,
    part_dtype,
    parts_of,
    scalar_of,
    serials,
)
from clef.hypergraph.graph import Wire

type Key = tuple[Hashable, ...]
type Carried = dict[Key, Wire]
type _Sources = dict[Key, tuple[Base, AnyView]]  # what one path sends for each new base

LINK = "<same array>"


def _part_keys(key: Key, dtype: np.dtype) -> list[Key]:
    return [key, (*key, "imaginary")] if dtype.kind == "c" else [key]


@dataclass
class Boundary:
    """The edge of a region. Make it before anything inside the region is translated."""

    context: Context
    # Whether anything but the variables that cross can still reach a base.
    is_reachable: Callable[[Base], bool]
    patterns: dict[Hashable, Pattern] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._serial = next(serials)
        self._depth = self.context.builder.scope.depth

    def is_older(self, thing: Resource | Frame) -> bool:
        return thing.serial < self._serial

    def settled(self, pattern: Pattern) -> Pattern:
        """The pattern without what exists only inside the region."""
        home = self.context.builder.home

        def settle(view: AnyView) -> AnyView:
            view = keep_parts(view, lambda wire: home[wire].depth <= self._depth)
            return view if view.base and self.is_older(view.base) else replace(view, base=None)

        return map_views(pattern, settle)

    def collect(self, value_of: Callable[[Any], Value]) -> Carried:
        """The wires that the current path sends. A link that is left out is false.

        It may change `patterns`.
        """
        context = self.context
        carried: Carried = {}
        sources: _Sources = {}
        for name, pattern in self.patterns.items():
            carried.update(self._wires((name,), pattern, value_of(name), sources))
        self._keep_frozen(sources)
        crossing = [view for pattern in self.patterns.values() for view in views_in(pattern)]
        kept = {base for view in crossing if view.base for base in (view.base, view.imaginary)}
        earlier: dict[Base, list[Key]] = {}
        for key, (source, _) in sources.items():
            for base, same in {source: context.true, **context.state.aliases[source]}.items():
                carried.update({(LINK, other, key): same for other in earlier.get(base, ())})
                if self.is_older(base) and (base in kept or self.is_reachable(base)):
                    carried[LINK, key, base] = same
            earlier.setdefault(source, []).append(key)
        return carried

    def _keep_frozen(self, sources: _Sources) -> None:
        """Sending one variable may have copied, and so frozen, the array of another."""
        reasons = {id(view): base.frozen for base, view in sources.values() if base.frozen}

        def frozen(view: AnyView) -> AnyView:
            return replace(view, frozen=view.frozen or reasons.get(id(view), ""))

        if reasons:
            self.patterns |= {name: map_views(each, frozen) for name, each in self.patterns.items()}

    def _wires(
        self, key: Key, pattern: Pattern, value: Value, sources: _Sources
    ) -> Iterator[tuple[Key, Wire]]:
        context, builder = self.context, self.context.builder
        match pattern:
            case AnyNumber(dtype, _, mixed):
                number = context.number(False) if value is UNBOUND else value
                parts = parts_of(numbers.converted(context, number, dtype))
                yield from zip(_part_keys(key, dtype), parts, strict=True)
                if mixed:
                    yield (*key, "shown"), numbers.rung(context, number)
            case AnyString(options):
                known = value.options if isinstance(value, OneOf) else (value,)
                selector = builder.constant(0 if value is UNBOUND else options.index(known[0]))
                for number, option in enumerate(known[1:], 1):
                    chosen = builder.compare("eq", value.selector, number)
                    selector = builder.select(chosen, options.index(option), selector)
                yield key, selector
            case AnySequence(_, items):
                for at, item in enumerate(items):
                    member = UNBOUND if value is UNBOUND else value[at]
                    yield from self._wires((*key, at), item, member, sources)
            case Perhaps(inner, otherwise_none):
                absent = value is UNBOUND or (otherwise_none and value is None)
                present, value = context.number(not absent).wire, UNBOUND if absent else value
                if isinstance(value, Maybe) and value.otherwise_none == otherwise_none:
                    present, value = value.present, value.value
                yield (*key, "present"), present
                yield from self._wires((*key, "value"), inner, value, sources)
            case AnyList(item):
                wires = lists.wires_of(context, [] if value is UNBOUND else value, item)
                yield from (((*key, "list", at), wire) for at, wire in enumerate(wires))
            case AnyView():
                yield from self._view_wires(key, pattern, value, sources)

    def _view_wires(
        self, key: Key, pattern: AnyView, view: Value, sources: _Sources
    ) -> Iterator[tuple[Key, Wire]]:
        context = self.context
        if view is not UNBOUND and pattern.copied and not context.is_whole(view):
            for base in view.bases:
                context.freeze(base, COPIED)
            view = views.copy(context, view)
        if pattern.base is None:
            keys = _part_keys(key, pattern.dtype)
            if view is UNBOUND:
                empty = [context.zero] * len(pattern.base_shape)
                bases = views.uninitialised(context, empty, pattern.dtype).bases
                yield from zip(keys, (base.initial for base in bases), strict=True)
            else:
                sources |= {k: (base, pattern) for k, base in zip(keys, view.bases, strict=True)}
                yield from zip(keys, map(context.current, view.bases), strict=True)
        for group, parts in _groups(pattern).items():
            for at, part in enumerate(parts):
                if part is None:
                    yield (
                        (*key, group, at),
                        context.zero if view is UNBOUND else _part(view, group, at),
                    )

    def instantiate(
        self, carried: Carried, bases: Mapping[Base, Base] | None = None
    ) -> dict[Hashable, Value]:
        """The variables on the far side. `bases` renames the older bases that patterns name."""
        made: dict[Hashable, Base] = {}
        made.update((bases or {}).items())
        values = {
            name: self._value((name,), pattern, carried, made)
            for name, pattern in self.patterns.items()
        }
        links: dict[Base, dict[Base, Wire]] = {}
        passed: list[tuple[Base, Base, Wire]] = []
        for (kind, *ends), same in carried.items():
            if kind == LINK:
                one, other = (made.get(end, end) for end in ends)
                # An end is missing if its variable turned out to have no one type.
                if isinstance(one, Base) and isinstance(other, Base):
                    links.setdefault(one, {})[other] = same
                    if bases and ends[1] in bases:
                        passed.append((one, other, same))
        for new, base, same in passed:
            self._inherit(links, new, base, same)
        self._link(links)
        return values

    def _inherit(
        self, links: dict[Base, dict[Base, Wire]], new: Base, passed: Base, same: Wire
    ) -> None:
        """A callee knows nothing of the other names that the caller has for an array."""
        builder = self.context.builder
        for base, also in self.context.state.aliases[passed].items():
            known = links[new].get(base, self.context.false)
            links[new][base] = builder.any_of(known, builder.all_of(same, also))

    def _link(self, links: Mapping[Base, Mapping[Base, Wire]]) -> None:
        aliases = self.context.state.aliases
        for one, others in links.items():
            aliases[one] = {**aliases[one], **others}
            for other, same in others.items():
                aliases[other] = {**aliases[other], one: same}

    def _value(
        self, key: Key, pattern: Pattern, carried: Carried, made: dict[Hashable, Base]
    ) -> Value:
        match pattern:
            case Same(value):
                return value
            case AnyNumber(dtype, weak, _):
                assert carried[key].type is scalar_of(part_dtype(dtype))
                wire = from_parts(carried[each] for each in _part_keys(key, dtype))
                return Number(wire, dtype, weak, carried.get((*key, "shown")))
            case AnyString(options):
                return OneOf(carried[key], options)
            case AnySequence(kind, items):
                return kind(self._value((*key, at), p, carried, made) for at, p in enumerate(items))
            case Perhaps(inner, otherwise_none):
                value = self._value((*key, "value"), inner, carried, made)
                return Maybe(value, carried[*key, "present"], otherwise_none)
            case AnyList(item):
                wires = (carried[*key, "list", at] for at in count())
                return lists.from_wires(self.context, wires, item)
            case AnyView():
                return self._view(key, pattern, carried, made)
        return pattern

    def _view(
        self, key: Key, pattern: AnyView, carried: Carried, made: dict[Hashable, Base]
    ) -> View:
        context = self.context

        def wires(group: str) -> tuple[Wire, ...]:
            parts = enumerate(_groups(pattern)[group])
            found = [carried[*key, group, at] if part is None else part for at, part in parts]
            return tuple(map(context.builder.wire, found))

        extents = wires("extents")
        shape = extents if pattern.whole or pattern.base else wires("base_shape")
        for group in ("extents", "base_shape"):
            for at, part in enumerate(_groups(pattern).get(group, ())):
                # A wire that both paths send as it is may be an extent only on these paths.
                if part is None and _is_made_here(context, carried[*key, group, at]):
                    context.extent(carried[*key, group, at])
        if pattern.base:
            base = made.get(pattern.base, pattern.base)
            imaginary = pattern.imaginary and made.get(pattern.imaginary, pattern.imaginary)
        else:
            depth, dtype = len(context.loops), part_dtype(pattern.dtype)
            for each in (keys := _part_keys(key, pattern.dtype)):
                made[each] = Base(carried[each], depth, dtype, shape, frozen=pattern.frozen)
            base, imaginary = made[key], made[keys[1]] if keys[1:] else None
        axes = tuple(map(Axis, pattern.along, wires("steps"), extents))
        return View(base, wires("offsets"), axes, pattern.checked, pattern.row_major, imaginary)


def _groups(pattern: AnyView) -> dict[str, tuple[Part, ...]]:
    groups = {"offsets": pattern.offsets, "steps": pattern.steps, "extents": pattern.extents}
    return groups if pattern.whole or pattern.base else {**groups, "base_shape": pattern.base_shape}


def _part(view: View, group: str, at: int) -> Wire:
    if group == "steps":
        return view.axes[at].step
    groups = {"offsets": view.offsets, "extents": view.shape, "base_shape": view.base.shape}
    return groups[group][at]


def _is_made_here(context: Context, wire: Wire) -> bool:
    op = context.builder.definition.get(wire)
    return op.name in ("branch", "for", "loop", "call") if op else bool(context.loops)
