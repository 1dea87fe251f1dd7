"""The value that a kernel returns: which wires carry it, and the plan for rebuilding it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from clef.frontends.python import rebuilding
from clef.frontends.python.context import Context
from clef.frontends.python.rebuilding import Rebuild
from clef.frontends.python.values import (
    RUNG,
    Base,
    Maybe,
    Number,
    OneOf,
    Unusable,
    Value,
    View,
    describe,
    parts_of,
)
from clef.hypergraph.graph import Wire


class Results:
    def __init__(self, context: Context, storages: Sequence[Base], value: Value) -> None:
        self._context, self._storages = context, storages
        self.wires: list[Wire] = []
        # All that `rebuild` knows and the wires do not say, so that the graph's hash can cover it.
        self.outline: list[str] = []
        self._fresh: dict[Base, int] = {}
        self._pairs: dict[int, int] = {}  # where the two parts of each fresh complex array are
        plan = self._plan(value)
        self.rebuild = partial(rebuilding.interleaving, self._pairs, plan) if self._pairs else plan

    def _send(self, wire: Wire) -> int:
        self.wires.append(wire)
        self.outline.append("%")
        return len(self.wires) - 1

    def _plan(self, value: Value) -> Rebuild:
        self.outline.append(_outlined(value))
        match value:
            case Number():
                return self._number(value)
            case View():
                return self._view(value)
            case tuple() | list():
                return partial(rebuilding.sequence, type(value), [*map(self._plan, value)])
            case Maybe():
                return partial(rebuilding.maybe, self._send(value.present), self._plan(value.value))
            case OneOf():
                return partial(rebuilding.one_of, self._send(value.selector), value.options)
            case None | str() | int() | np.dtype():
                return partial(rebuilding.constant, value)
            case Unusable(reason):
                self._context.refuse(f"the result cannot be returned: {reason}")
        self._context.refuse(f"returning {describe(value)} is not supported")

    def _number(self, number: Number) -> Rebuild:
        parts = [*map(self._send, parts_of(number.wire))]
        shown = self._send(number.shown) if number.shown else None
        kind, own = None if number.weak else number.dtype.type, RUNG[number.dtype.kind]
        modulus = 1 << 8 * number.dtype.itemsize if number.dtype.kind == "u" else None
        return partial(rebuilding.number, parts, shown, own, kind, modulus)

    def _base(self, base: Base) -> Rebuild:
        if base in self._storages:
            at = self._storages.index(base)
            self.outline.append(f"argument {at}")
            return partial(rebuilding.argument, at)
        aliases = self._context.state.aliases[base]
        if base not in self._fresh:
            self._fresh[base] = self._send(self._context.current(base))
        position = self._fresh[base]
        self.outline.append(f"result {position}")
        earlier = [*self._storages, *(each for each, at in self._fresh.items() if at < position)]
        choices = [
            (self._send(aliases[each]), self._base(each)) for each in earlier if each in aliases
        ]
        return partial(rebuilding.new_array, position, base.dtype.type, choices)

    def _complex_base(self, real: Base, imaginary: Base) -> Rebuild:
        parts = self._base(real), self._base(imaginary)
        if real in self._fresh:
            self._pairs[self._fresh[real]] = self._fresh[imaginary]
        return partial(rebuilding.complex_array, *parts)

    def _view(self, view: View) -> Rebuild:
        base = self._complex_base(*view.bases) if view.imaginary else self._base(view.base)
        if self._context.is_whole(view):
            return base
        offsets = [*map(self._send, view.offsets)]
        axes = [(a.along, self._send(a.step), self._send(a.extent)) for a in view.axes]
        return partial(rebuilding.view, base, offsets, axes)


def _outlined(value: Value) -> str:
    match value:
        case tuple() | list():
            return f"{type(value).__name__} of {len(value)}"
        case View():
            return f"{value.dtype} along {[axis.along for axis in value.axes]}"
        case OneOf():
            return repr(value.options)
        case None | str() | int() | np.dtype():
            return repr(value)
    return describe(value)
