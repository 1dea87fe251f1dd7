"""Carrying variables across the boundary of a region, as wires.

A variable whose array differs between paths gets a new base. Whether that base is some other
array as well is carried beside it as a boolean, so that a write through either reaches both.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

from clef.frontends.python import numbers, views
from clef.frontends.python.context import Context
from clef.frontends.python.patterns import (
    COPIED,
    UNBOUND,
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
)
from clef.frontends.python.values import (
    Axis,
    Base,
    Maybe,
    Number,
    OneOf,
    Resource,
    Value,
    View,
    scalar_of,
    serials,
)
from clef.hypergraph.graph import Wire

type Key = tuple[Hashable, ...]
type Carried = dict[Key, Wire]

LINK = "<same array>"


@dataclass
class Boundary:
    """The edge of a region. Make it before anything inside the region is translated."""

    context: Context
    # Whether anything but the variables that cross can still reach a base.
    is_reachable: Callable[[Base], bool]
    patterns: dict[str, Pattern] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._serial = next(serials)
        self._depth = self.context.builder.scope.depth

    def is_older(self, resource: Resource) -> bool:
        return resource.serial < self._serial

    def settled(self, pattern: Pattern) -> Pattern:
        """The pattern without what exists only inside the region."""
        home = self.context.builder.home

        def settle(view: AnyView) -> AnyView:
            view = keep_parts(view, lambda wire: home[wire].depth <= self._depth)
            return view if view.base and self.is_older(view.base) else replace(view, base=None)

        return map_views(pattern, settle)

    def collect(self, names: Mapping[str, Value]) -> Carried:
        """The wires that the current path sends. A link that is left out is false."""
        context = self.context
        carried: Carried = {}
        sources: dict[Key, Base] = {}
        for name, pattern in self.patterns.items():
            carried.update(self._wires((name,), pattern, names.get(name, UNBOUND), sources))
        true = context.number(True).wire

        def aliases(base: Base) -> dict[Base, Wire]:
            return {base: true, **context.state.aliases.get(base, {})}

        for (one, first), (other, second) in combinations(sources.items(), 2):
            if second in aliases(first):
                carried[LINK, one, other] = aliases(first)[second]
        kept: list[Base | None] = []
        for pattern in self.patterns.values() if sources else ():
            map_views(pattern, lambda view: kept.append(view.base) or view)  # type: ignore[func-returns-value]
        for key, source in sources.items():
            for base, same in aliases(source).items():
                if self.is_older(base) and (base in kept or self.is_reachable(base)):
                    carried[LINK, key, base] = same
        return carried

    def _wires(
        self, key: Key, pattern: Pattern, value: Value, sources: dict[Key, Base]
    ) -> Iterator[tuple[Key, Wire]]:
        context, builder = self.context, self.context.builder
        match pattern:
            case AnyNumber(dtype, _, mixed):
                number = context.number(False) if value is UNBOUND else value
                yield key, numbers.converted(context, number, dtype)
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
            case AnyView():
                yield from self._view_wires(key, pattern, value, sources)

    def _view_wires(
        self, key: Key, pattern: AnyView, view: Value, sources: dict[Key, Base]
    ) -> Iterator[tuple[Key, Wire]]:
        context = self.context
        if view is not UNBOUND and pattern.copied and not context.is_whole(view):
            view.base.frozen = COPIED
            view = views.copy(context, view)
        if pattern.base is None:
            if view is UNBOUND:
                empty = [context.zero] * len(pattern.base_shape)
                yield key, views.uninitialised(context, empty, pattern.dtype).base.initial
            else:
                sources[key] = view.base
                yield key, context.current(view.base)
        for group, parts in _groups(pattern).items():
            for at, part in enumerate(parts):
                if part is None:
                    yield (
                        (*key, group, at),
                        context.zero if view is UNBOUND else _part(view, group, at),
                    )

    def instantiate(
        self, carried: Carried, bases: Mapping[Base, Base] | None = None
    ) -> dict[str, Value]:
        """The variables on the far side. `bases` renames the older bases that patterns name."""
        made: dict[Hashable, Base] = {old: new for old, new in (bases or {}).items()}
        names = {
            name: self._value((name,), pattern, carried, made)
            for name, pattern in self.patterns.items()
        }
        if links := [(key[1:], same) for key, same in carried.items() if key[0] == LINK]:
            aliases = {base: dict(known) for base, known in self.context.state.aliases.items()}
            for ends, same in links:
                one, other = (
                    end if isinstance(end, Base) and end not in made else made[end] for end in ends
                )
                aliases.setdefault(one, {})[other] = aliases.setdefault(other, {})[one] = same
            self.context.state.aliases = aliases
        return names

    def _value(
        self, key: Key, pattern: Pattern, carried: Carried, made: dict[Hashable, Base]
    ) -> Value:
        match pattern:
            case Same(value):
                return value
            case AnyNumber(dtype, weak, _):
                assert carried[key].type is scalar_of(dtype)
                return Number(carried[key], dtype, weak, carried.get((*key, "shown")))
            case AnyString(options):
                return OneOf(carried[key], options)
            case AnySequence(kind, items):
                return kind(self._value((*key, at), p, carried, made) for at, p in enumerate(items))
            case Perhaps(inner, otherwise_none):
                value = self._value((*key, "value"), inner, carried, made)
                return Maybe(value, carried[*key, "present"], otherwise_none)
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
        for extent in (*extents, *shape):
            if extent in carried.values():
                context.extent(extent)
        if pattern.base:
            base = made.get(pattern.base, pattern.base)
        else:
            depth = len(context.loops)
            base = made[key] = Base(
                carried[key], depth, pattern.dtype, shape, frozen=pattern.frozen
            )
        axes = tuple(map(Axis, pattern.along, wires("steps"), extents))
        return View(base, wires("offsets"), axes, pattern.checked, pattern.row_major)


def _groups(pattern: AnyView) -> dict[str, tuple[Part, ...]]:
    groups = {"offsets": pattern.offsets, "steps": pattern.steps, "extents": pattern.extents}
    return groups if pattern.whole or pattern.base else {**groups, "base_shape": pattern.base_shape}


def _part(view: View, group: str, at: int) -> Wire:
    if group == "steps":
        return view.axes[at].step
    return {"offsets": view.offsets, "extents": view.shape, "base_shape": view.base.shape}[group][
        at
    ]


def bases_in(value: Value) -> Iterator[Base]:
    if isinstance(value, View):
        yield value.base
    elif isinstance(value, tuple | list):
        for each in value:
            yield from bases_in(each)
    elif isinstance(value, Maybe):
        yield from bases_in(value.value)
