"""Passing values to a function of its own: their types as a signature, and their wires."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from clef.frontends.python.context import Context
from clef.frontends.python.joins import Key
from clef.frontends.python.patterns import Pattern
from clef.frontends.python.values import (
    Axis,
    Base,
    Formatted,
    Grown,
    Maybe,
    Method,
    Number,
    OneOf,
    Pair,
    Range,
    Text,
    Unusable,
    Value,
    View,
    Zipped,
    serials,
)
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import Type

type _Maker = Callable[[Context, Iterator[Wire], Sequence[Base]], Value]


@dataclass
class Summary:
    """What a caller needs to know of a function. It grows until the function's body agrees."""

    name: str
    bases: list[Base]  # stand for the caller's arrays, in order
    result: Pattern | None = None
    carried: dict[Key, Type] = field(default_factory=dict)
    written: frozenset[int] = frozenset()  # positions among the console and the bases


def stand_in(base: Base) -> Base:
    return replace(base, loop_depth=0, visible=True, holders={}, serial=next(serials))


class Inputs:
    """The arguments of a call, and the outer values that the callee reads.

    Constants among the outer values are part of the signature; every argument is a wire.
    """

    def __init__(self, context: Context, arguments: Value, outer: Value) -> None:
        self._context = context
        self.wires: list[Wire] = []
        self.bases: list[Base] = []
        self._signature: list[object] = []
        self._makers = [self._take(arguments, fixed=False), self._take(outer, fixed=True)]
        for base in self.bases:
            self._signature.append((base.dtype, len(base.shape), base.frozen, base.read_only))
            self.wires.extend(base.shape)
        self.signature = tuple(self._signature)

    def receive(self, callee: Context, bases: Sequence[Base]) -> list[Value]:
        """The same values inside the callee, whose parameters this adds."""
        parameters = [callee.builder.parameter(wire.type) for wire in self.wires]
        shapes = iter(parameters[len(parameters) - sum(len(base.shape) for base in bases) :])
        for base in bases:
            base.initial = callee.builder.parameter(base.initial.type)
            base.shape = tuple(callee.extent(next(shapes)) for _ in base.shape)
        remaining = iter(parameters)
        return [make(callee, remaining, bases) for make in self._makers]

    def _wire(self, wire: Wire, *, fixed: bool) -> Callable[[Context, Iterator[Wire]], Wire]:
        constants = self._context.builder.constants
        if isinstance(wire, Pair):
            real, imag = (self._wire(part, fixed=fixed) for part in (wire.real, wire.imag))
            return lambda *where: Pair(real(*where), imag(*where))
        if fixed and wire in constants:
            self._signature.append(repr(constants[wire]))
            return lambda callee, _: callee.builder.constant(constants[wire], wire.type)
        self._signature.append(wire.type)
        self.wires.append(wire)
        return lambda _, wires: next(wires)

    def _take(self, value: Value, *, fixed: bool) -> _Maker:
        self._signature.append(type(value))
        match value:
            case tuple() | list():
                self._signature.append(len(value))
                items = [self._take(each, fixed=fixed) for each in value]
                return lambda *where: type(value)(make(*where) for make in items)
            case Number():
                self._signature.append((value.dtype, value.weak, value.shown is None))
                wire = self._wire(value.wire, fixed=fixed)
                shown = value.shown and self._wire(value.shown, fixed=False)
                return lambda c, w, _: replace(value, wire=wire(c, w), shown=shown and shown(c, w))
            case View():
                return self._view(value)
            case Maybe():
                self._signature.append(value.otherwise_none)
                present, inner = (
                    self._wire(value.present, fixed=False),
                    self._take(value.value, fixed=False),
                )
                return lambda c, w, b: replace(value, present=present(c, w), value=inner(c, w, b))
            case OneOf():
                self._signature.append(value.options)
                selector = self._wire(value.selector, fixed=False)
                return lambda c, w, _: replace(value, selector=selector(c, w))
            case Range() | Text() | Formatted() | Method() | Zipped() | Grown() | slice():
                return lambda *_: Unusable("it cannot be passed to a recursive function")
        self._signature.append(value if isinstance(value, Hashable) else id(value))
        return lambda *_: value

    def _view(self, view: View) -> _Maker:
        self.bases.extend(base for base in view.bases if base not in self.bases)
        at, whole = tuple(map(self.bases.index, view.bases)), self._context.is_whole(view)
        along = tuple(axis.along for axis in view.axes)
        self._signature.append((at, whole, along, len(view.offsets), view.checked, view.row_major))

        def entire(callee: Context, _: Iterator[Wire], bases: Sequence[Base]) -> View:
            bases[at[-1]].shape = bases[at[0]].shape
            own = callee.whole(*(bases[each] for each in at))
            return replace(own, row_major=view.row_major)

        if whole:
            return entire
        self.wires.extend([*view.offsets, *(wire for axis in view.axes for wire in axis[1:])])

        def make(callee: Context, wires: Iterator[Wire], bases: Sequence[Base]) -> View:
            offsets = tuple(next(wires) for _ in view.offsets)
            axes = tuple(Axis(a.along, next(wires), callee.extent(next(wires))) for a in view.axes)
            return replace(
                entire(callee, wires, bases), offsets=offsets, axes=axes, checked=view.checked
            )

        return make
