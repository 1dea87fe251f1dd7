"""The value that a kernel returns: which wires carry it, and how Python's objects are made."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from clef.frontends.python.arguments import Arguments
from clef.frontends.python.context import Context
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

# Of the program's own results, and the call's arguments.
type Rebuild = Callable[[Sequence[Any], Arguments], Any]


class Results:
    def __init__(self, context: Context, storages: Sequence[Base], value: Value) -> None:
        self._context, self._storages = context, storages
        self.wires: list[Wire] = []
        # All that `rebuild` knows and the wires do not say, so that the graph's hash can cover it.
        self.outline: list[str] = []
        self._fresh: dict[Base, int] = {}
        self._pairs: dict[int, int] = {}  # where the two parts of each fresh complex array are
        plan = self._plan(value)
        self.rebuild = _after_interleaving(plan, self._pairs) if self._pairs else plan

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
                items = [*map(self._plan, value)]
                return lambda *call: type(value)(item(*call) for item in items)
            case Maybe():
                present, inner = self._send(value.present), self._plan(value.value)
                return lambda outputs, given: inner(outputs, given) if outputs[present] else None
            case OneOf():
                selector = self._send(value.selector)
                return lambda outputs, _: value.options[outputs[selector]]
            case None | str() | int() | np.dtype():
                return lambda *_: value
            case Unusable(reason):
                self._context.refuse(f"the result cannot be returned: {reason}")
        self._context.refuse(f"returning {describe(value)} is not supported")

    def _number(self, number: Number) -> Rebuild:
        at, *imaginary = map(self._send, parts_of(number.wire))
        shown = self._send(number.shown) if number.shown else None
        own, modulus = RUNG[number.dtype.kind], 1 << 8 * number.dtype.itemsize

        def rebuild(outputs: Sequence[Any], _: Arguments) -> Any:
            rung = own if shown is None else outputs[shown]
            if rung == RUNG["c"]:
                value = complex(outputs[at], outputs[imaginary[0]])
                return value if number.weak else number.dtype.type(value)
            if number.weak or rung != own:
                return (bool, int, float)[rung](outputs[at])
            unsigned = number.dtype.kind == "u"
            return number.dtype.type(outputs[at] % modulus if unsigned else outputs[at])

        return rebuild

    def _base(self, base: Base) -> Rebuild:
        if base in self._storages:
            at = self._storages.index(base)
            self.outline.append(f"argument {at}")
            return lambda _, given: given.arrays[at]
        aliases = self._context.state.aliases[base]
        if base not in self._fresh:
            self._fresh[base] = self._send(self._context.current(base))
        position = self._fresh[base]
        self.outline.append(f"result {position}")
        earlier = [*self._storages, *(each for each, at in self._fresh.items() if at < position)]
        choices = [
            (self._send(aliases[each]), self._base(each)) for each in earlier if each in aliases
        ]

        def rebuild(outputs: Sequence[Any], given: Arguments) -> Any:
            for same, other in choices:
                if outputs[same]:
                    return other(outputs, given)
            array = outputs[position]
            return array if array.dtype == base.dtype else array.view(base.dtype)

        return rebuild

    def _complex_base(self, real: Base, imaginary: Base) -> Rebuild:
        parts = self._base(real), self._base(imaginary)
        if real in self._fresh:
            self._pairs[self._fresh[real]] = self._fresh[imaginary]

        def rebuild(outputs: Sequence[Any], given: Arguments) -> Any:
            return _original(_joined(*(part(outputs, given) for part in parts)), given)

        return rebuild

    def _view(self, view: View) -> Rebuild:
        base = self._complex_base(*view.bases) if view.imaginary else self._base(view.base)
        if self._context.is_whole(view):
            return base
        offsets = [*map(self._send, view.offsets)]
        axes = [(a.along, self._send(a.step), self._send(a.extent)) for a in view.axes]

        def rebuild(outputs: Sequence[Any], given: Arguments) -> Any:
            array = base(outputs, given)
            array = array if len(offsets) == array.ndim else array.reshape(-1)
            shape = [outputs[extent] for _, _, extent in axes]
            if 0 in shape:
                return np.empty(shape, array.dtype)
            strides = [
                0 if along is None else array.strides[along] * outputs[step]
                for along, step, _ in axes
            ]
            start = array[tuple(slice(outputs[at], None) for at in offsets)]
            return _original(as_strided(start, shape, strides), given)

        return rebuild


def _original(array: np.ndarray, given: Arguments) -> np.ndarray:
    """The caller's own object, if it has one for just these elements."""
    interface = array.__array_interface__
    return next((each for each in given.originals if each.__array_interface__ == interface), array)


def _joined(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    """The complex array with these parts: their own memory, if they lie side by side in it."""
    dtype = np.dtype(real.dtype.char.upper())
    adjacent = imaginary.ctypes.data - real.ctypes.data == real.itemsize
    if adjacent and real.strides == imaginary.strides and real.size:
        changed = {"typestr": dtype.str, "descr": dtype.descr, "strides": real.strides}
        owner = SimpleNamespace(__array_interface__=real.__array_interface__ | changed, part=real)
        return np.asarray(owner)
    return _interleaved(real, imaginary)


def _interleaved(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    array = np.empty(real.shape, real.dtype.char.upper())
    array.real, array.imag = real, imaginary
    return array


def _after_interleaving(plan: Rebuild, pairs: dict[int, int]) -> Rebuild:
    """Each complex array is laid out once and first, so that all its views share its memory."""

    def rebuild(outputs: Sequence[Any], given: Arguments) -> Any:
        outputs = list(outputs)
        for real, imaginary in pairs.items():
            array = _interleaved(outputs[real], outputs[imaginary])
            outputs[real], outputs[imaginary] = array.real, array.imag
        return plan(outputs, given)

    return rebuild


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
