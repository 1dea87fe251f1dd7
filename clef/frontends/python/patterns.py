"""What a variable can be where paths meet: the join of its types, shapes and bases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from clef.frontends.python import dense, lists
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    INT,
    RUNG,
    UNBOUND,
    Base,
    Grown,
    Maybe,
    Number,
    OneOf,
    Unusable,
    Value,
    View,
    describe,
)
from clef.hypergraph.graph import Wire

type Part = Wire | int | None  # the same wire or constant on every path, or None if it varies


@dataclass(frozen=True, eq=False)
class Same:
    value: Value
    constants: tuple[int, ...] = ()  # the value, if it is a Python int that is known

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Same) or type(self.value) is not type(other.value):
            return False
        plain = isinstance(self.value, str | int | Number | np.dtype)
        return self.value is other.value or (plain and bool(self.value == other.value))

    def __hash__(self) -> int:
        return hash(type(self.value))


@dataclass(frozen=True)
class AnyNumber:
    dtype: np.dtype
    weak: bool
    mixed: bool
    constants: tuple[int, ...] = field(default=(), compare=False)  # the extreme ones that it may be


@dataclass(frozen=True)
class AnyString:
    options: tuple[str, ...]


@dataclass(frozen=True)
class AnySequence:
    kind: type
    items: tuple["Pattern", ...]


@dataclass(frozen=True)
class AnyView:
    base: Base | None  # None if the paths bring different ones, for which a new one then stands
    dtype: np.dtype
    along: tuple[int | None, ...]
    offsets: tuple[Part, ...]
    steps: tuple[Part, ...]
    extents: tuple[Part, ...]
    base_shape: tuple[Part, ...]
    whole: bool
    checked: bool
    row_major: bool
    frozen: str
    copied: bool = False  # the paths' views have no common form, so they are copied to have one
    imaginary: Base | None = field(default=None, compare=False)  # it means something with `base`


@dataclass(frozen=True)
class AnyList:
    """A list whose length differs from path to path."""

    item: lists.Item


@dataclass(frozen=True)
class Perhaps:
    inner: "Pattern"
    otherwise_none: bool


type Pattern = Same | AnyNumber | AnyString | AnySequence | AnyView | AnyList | Perhaps | Unusable

COPIED = "where paths meet, it is one of several views that differ in how they map to their arrays"


def pattern_of(context: Context, value: Value) -> Pattern:
    def parts(wires: tuple[Wire, ...]) -> tuple[Part, ...]:
        return tuple(context.builder.constants.get(wire, wire) for wire in wires)

    match value:
        case tuple() | list():
            return AnySequence(type(value), tuple(pattern_of(context, each) for each in value))
        case View(base=base, axes=axes):
            return AnyView(
                base,
                value.dtype,
                tuple(axis.along for axis in axes),
                parts(value.offsets),
                parts(tuple(axis.step for axis in axes)),
                parts(value.shape),
                parts(base.shape),
                context.is_whole(value),
                value.checked,
                value.row_major,
                base.frozen or value.bases[-1].frozen,
                imaginary=value.imaginary,
            )
        case Grown():
            return AnyList(lists.item_of(value))
        case Maybe():
            return Perhaps(absent_somewhere(pattern_of(context, value.value)), value.otherwise_none)
        case OneOf():
            return AnyString(value.options)
        case Unusable():
            return value
        case Number(wire, weak=True) if value.dtype == INT and wire in context.builder.constants:
            return Same(value, (context.builder.constants[wire],))
    return Same(value)


def varying(pattern: Pattern) -> Pattern:
    """The pattern with its numbers free to change."""
    match pattern:
        case Same(Number() as number, constants):
            return AnyNumber(number.dtype, number.weak, number.shown is not None, constants)
        case AnySequence(kind, items):
            return AnySequence(kind, tuple(map(varying, items)))
    return pattern


def map_views(pattern: Pattern, change: Callable[[AnyView], AnyView]) -> Pattern:
    match pattern:
        case AnyView():
            return change(pattern)
        case AnySequence(kind, items):
            return AnySequence(kind, tuple(map_views(item, change) for item in items))
        case Perhaps(inner, otherwise_none):
            return Perhaps(map_views(inner, change), otherwise_none)
    return pattern


def views_in(pattern: Pattern) -> Iterator[AnyView]:
    match pattern:
        case AnyView():
            yield pattern
        case AnySequence(_, items):
            for item in items:
                yield from views_in(item)
        case Perhaps(inner):
            yield from views_in(inner)


def holds_list(pattern: Pattern) -> bool:
    match pattern:
        case AnySequence(_, items):
            return any(map(holds_list, items))
        case Perhaps(inner):
            return holds_list(inner)
    return isinstance(pattern, AnyList)


def is_lossy(pattern: Pattern) -> bool:
    """Whether a value of this pattern cannot be read, or cannot be written."""
    match pattern:
        case AnySequence(_, items):
            return any(map(is_lossy, items))
        case Perhaps(inner):
            return is_lossy(inner)
    return isinstance(pattern, Unusable) or (isinstance(pattern, AnyView) and pattern.copied)


def keep_parts(view: AnyView, keep: Callable[[Wire], bool]) -> AnyView:
    def kept(parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(None if isinstance(p, Wire) and not keep(p) else p for p in parts)

    return replace(
        view,
        offsets=kept(view.offsets),
        steps=kept(view.steps),
        extents=kept(view.extents),
        base_shape=kept(view.base_shape),
    )


def absent_somewhere(pattern: Pattern) -> Pattern:
    """The pattern, widened so that a stand-in fits it: zero, or an empty array."""
    match pattern := varying(pattern):
        case AnySequence(kind, items):
            return AnySequence(kind, tuple(map(absent_somewhere, items)))
        case AnyView():
            extents, shape = (None,) * len(pattern.extents), (None,) * len(pattern.base_shape)
            whole = pattern.whole and pattern.base is None
            return replace(pattern, extents=extents, base_shape=shape, whole=whole)
        case Same(value) if type(value).__module__ == Number.__module__ or isinstance(value, slice):
            return Unusable(f"it is {describe(value)} on only some paths")
    return pattern


def join(context: Context, one: Pattern, other: Pattern) -> Pattern:
    if one == other:
        return one
    for each in (one, other):
        if isinstance(each, Unusable):
            return each
    for absent, otherwise_none in ((UNBOUND, False), (None, True)):
        present = [
            _unwrapped(each, otherwise_none) for each in (one, other) if each != Same(absent)
        ]
        if present != [one, other]:
            inner = present[0] if len(present) == 1 else join(context, *present)
            return Perhaps(absent_somewhere(inner), otherwise_none)
    left, right = varying(one), varying(other)
    if isinstance(left, AnyNumber) and isinstance(right, AnyNumber):
        return _join_numbers(context, left, right)
    if _is_list(one) and _is_list(other) and _described(one) != _described(other):
        return _join_lists(left, right)
    if isinstance(one, AnyList) and isinstance(other, AnyList):
        return _join_lists(one, other)
    if _described(one) == _described(other):
        if isinstance(one, AnyView) and isinstance(other, AnyView):
            return _join_views(context, one, other)
        if isinstance(one, AnySequence) and isinstance(other, AnySequence):
            pairs = zip(one.items, other.items, strict=True)
            return AnySequence(one.kind, tuple(join(context, a, b) for a, b in pairs))
    if _options(one) and _options(other):
        return AnyString(tuple(dict.fromkeys(_options(one) + _options(other))))
    if _described(one) == _described(other):
        return Unusable(f"it is {_described(one)} that differs from path to path")
    return Unusable(f"it is {_described(one)} on one path and {_described(other)} on another")


def _is_list(pattern: Pattern) -> bool:
    return isinstance(pattern, AnyList) or (
        isinstance(pattern, AnySequence) and pattern.kind is list
    )


def _join_lists(*patterns: Pattern) -> Pattern:
    items = []
    for pattern in patterns:
        for each in pattern.items if isinstance(pattern, AnySequence) else [pattern]:
            match each:
                case AnyList(item) if each is pattern:
                    items.append(item)
                case AnyNumber(dtype, weak):
                    items.append(lists.Item(dtype, 0, weak))
                case AnyView():
                    items.append(lists.Item(each.dtype, len(each.along), False))
                case _:
                    return Unusable(lists.UNLIKE)
    common = lists.common_item(items)
    return AnyList(common) if common else Unusable(lists.UNLIKE)


def _unwrapped(pattern: Pattern, otherwise_none: bool) -> Pattern:
    if isinstance(pattern, Perhaps) and pattern.otherwise_none == otherwise_none:
        return pattern.inner
    return pattern


def _options(pattern: Pattern) -> tuple[str, ...]:
    if isinstance(pattern, Same) and isinstance(pattern.value, str):
        return (pattern.value,)
    return pattern.options if isinstance(pattern, AnyString) else ()


def _described(pattern: Pattern) -> str:
    match pattern:
        case Same(value):
            return describe(value)
        case AnyView():
            return f"a {len(pattern.along)}-dimensional {pattern.dtype} array"
        case AnySequence(kind, items):
            return f"a {kind.__name__} of {len(items)}"
        case AnyList():
            return "a list"
    return "a number" if isinstance(pattern, AnyNumber) else "a string"


def _join_numbers(context: Context, one: AnyNumber, other: AnyNumber) -> AnyNumber:
    dtype = dense.promoted([Number(context.zero, each.dtype, each.weak) for each in (one, other)])
    known = sorted(one.constants + other.constants)
    constants = (*known[:1], *known[-1:])
    if dtype.kind in "iu":
        # A sentinel such as -1 or 10**9 is only compared with the elements, and need not fit them.
        ends = np.iinfo(dtype)
        dtype = dtype if all(ends.min <= each <= ends.max for each in constants) else INT
    rungs = {RUNG[each.kind] for each in (one.dtype, other.dtype, dtype)}
    mixed = one.mixed or other.mixed or len(rungs) > 1
    return AnyNumber(dtype, one.weak and other.weak, mixed, constants if dtype == INT else ())


def _join_views(context: Context, one: AnyView, other: AnyView) -> AnyView:
    def parts(
        lefts: tuple[Part, ...], rights: tuple[Part, ...], *, guess: bool
    ) -> tuple[Part, ...]:
        return tuple(part(a, b, guess=guess) for a, b in zip(lefts, rights, strict=True))

    def part(left: Part, right: Part, *, guess: bool) -> Part:
        if left is None or right is None or left == right:
            return left if left == right else None
        builder = context.builder
        homes = [builder.home[each] for each in (left, right) if isinstance(each, Wire)]
        if sum(home.depth > builder.scope.depth for home in homes) == 2:
            return None  # each is inside its own arm, and no operation can take both
        same = builder.compare("eq", left, right)
        return left if (context.prover.holds if guess else context.prover.proves)(same) else None

    extents, rank = parts(one.extents, other.extents, guess=True), len(one.along)
    row_major = one.row_major and other.row_major
    alike = (
        len({(each.along, len(each.offsets), len(each.base_shape)) for each in (one, other)}) == 1
    )
    if one.copied or other.copied or not alike:
        whole = (tuple(range(rank)), (0,) * rank, (1,) * rank, extents, extents)
        return AnyView(None, one.dtype, *whole, True, False, False, COPIED, copied=True)
    whole_base = one.whole and other.whole
    return AnyView(
        one.base if one.base is other.base else None,
        one.dtype,
        one.along,
        parts(one.offsets, other.offsets, guess=False),
        parts(one.steps, other.steps, guess=False),
        extents,
        extents if whole_base else parts(one.base_shape, other.base_shape, guess=False),
        whole_base,
        one.checked or other.checked,
        row_major,
        one.frozen or other.frozen,
        imaginary=one.imaginary,
    )
