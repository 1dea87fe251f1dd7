"""Calls. A helper is translated where it is called, unless it is recursive."""

import ast
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from clef.frontends.python import library
from clef.frontends.python.context import Exit
from clef.frontends.python.flow import RETURNED
from clef.frontends.python.liveness import liveness_of, parameter_names
from clef.frontends.python.outlines import Summary
from clef.frontends.python.outside import (
    ABSENT,
    Attributes,
    Cells,
    Defaults,
    Namespace,
    has_array,
    snapshot,
)
from clef.frontends.python.prelude import arrays, butterflies, elements, floats, quicksort
from clef.frontends.python.source import read_function
from clef.frontends.python.statements import Statements
from clef.frontends.python.values import Closure, Frame, Value, assigned_value, describe
from clef.hypergraph.graph import Failure, Function

type Definition = ast.FunctionDef | ast.Lambda

_PRELUDE = floats.__name__.rpartition(".")[0]
# Calls of this code are many and its loops are long, so it is not inlined. It cannot fail.
_TRUSTED = [each.__file__ for each in (arrays, floats, elements, butterflies, quicksort)]


class RestartError(Exception):
    """Something was learnt that changes what was already translated."""


@dataclass
class Unit:
    """What the functions of one program share."""

    speculate: bool
    recursive: set[Definition] = field(default_factory=set)
    # The arrays that a kernel reads from outside, which become further arguments.
    outside_arrays: dict[tuple[int, str], tuple[Namespace, str]] = field(default_factory=dict)
    # Every other outside value that was read, which the compiled code has built in.
    outside_values: dict[tuple[int, str], tuple[Namespace, str, Any]] = field(default_factory=dict)
    consulted: dict[tuple[int, str], tuple[Namespace, str, Any]] = field(default_factory=dict)
    failures: dict[Failure, int] = field(default_factory=dict)
    summaries: dict[Hashable, Summary] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    live_closures: dict[FunctionType, Closure] = field(default_factory=dict)
    open_functions: int = 0

    def start_again(self) -> None:
        self.failures, self.summaries, self.functions, self.open_functions = {}, {}, {}, 0


class Calls(Statements):
    def __init__(self, unit: Unit, *, trusted: bool = False) -> None:
        super().__init__(unit.failures, trusted=trusted)
        self.unit = unit
        self.frames, self.left_out, self.temporaries, self.lessons = [], [], [], {}
        self.translated = set()
        self.speculate = unit.speculate and not trusted
        self.outside: dict[tuple[int, str], Value] = {}
        self._active: list[Definition] = []

    def outlined(self, closure: Closure, arguments: dict[str, Value], *, trusted: bool) -> Value:
        raise NotImplementedError

    def outside_value(self, namespace: Namespace, name: str) -> Value:
        key, thing = (id(namespace), name), namespace[name]
        if key in self.outside:
            return self.outside[key]
        if has_array(thing):
            self.unit.outside_arrays[key] = (namespace, name)
            raise RestartError
        self.unit.outside_values[key] = (namespace, name, snapshot(thing))
        return library.imported(self, thing)

    def consult(self, namespace: Namespace, name: str, *, watched: bool = False) -> Any:
        thing = namespace.get(name, ABSENT)
        reads = self.unit.outside_values if watched else self.unit.consulted
        reads[id(namespace), name] = (namespace, name, snapshot(thing))
        return thing

    def call_prelude(self, function: Callable[..., object], *given: Value, **named: Value) -> Value:
        return self.call(function, given, named)

    def _closure(self, callee: Value) -> Closure:
        if isinstance(callee, Closure):
            return callee
        if type(callee).__module__ == "clef.kernel":
            callee = callee.__wrapped__
        module = getattr(callee, "__module__", None) or ""
        if not isinstance(callee, FunctionType) or module.partition(".")[0] == "numpy":
            name = getattr(callee, "__name__", None)
            self.refuse(f"calling {name or describe(callee)} is not supported")
        if callee not in self.unit.live_closures:
            source, node = read_function(callee)
            namespaces = (Cells(callee), callee.__globals__)
            frame = Frame(source, namespaces=namespaces, borrowed=module.startswith(_PRELUDE))
            defaults = Frame(source, namespaces=(given := Defaults(callee),))
            self.unit.live_closures[callee] = Closure(node, frame, defaults, tuple(given))
            # Reloading a module in a notebook changes its functions in place.
            parts = Attributes(callee)
            for name in () if frame.borrowed else parts:
                self.unit.outside_values[id(parts), name] = (parts, name, parts[name])
        return self.unit.live_closures[callee]

    def _arguments(
        self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]
    ) -> dict[str, Value]:
        arguments, kind = closure.node.args, inspect.Parameter
        groups = [
            (arguments.posonlyargs, kind.POSITIONAL_ONLY),
            (arguments.args, kind.POSITIONAL_OR_KEYWORD),
            ([arguments.vararg] if arguments.vararg else [], kind.VAR_POSITIONAL),
            (arguments.kwonlyargs, kind.KEYWORD_ONLY),
        ]
        parameters = [
            kind(each.arg, how, default=None if each.arg in closure.optional else kind.empty)
            for listed, how in groups
            for each in listed
        ]
        try:
            bound = inspect.Signature(parameters).bind(*given, **named)
        except TypeError as error:
            self.refuse(f"wrong call of {getattr(closure.node, 'name', 'a lambda')}: {error}")
        left_out = [name for name in closure.optional if name not in bound.arguments]
        bound.apply_defaults()
        return bound.arguments | {name: self.lookup(closure.defaults, name) for name in left_out}

    def _callable(self, callee: Value) -> Closure:
        closure = self._closure(callee)
        if closure.node.args.kwarg:
            self.refuse("a ** parameter is not supported")
        return closure

    def call(self, callee: Value, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        closure = self._callable(callee)
        return self._enter(closure, self._arguments(closure, given, named))

    def call_with(self, function: FunctionType, values: Sequence[Value]) -> Value:
        """Call a function with one value for each of its parameters, in order."""
        closure = self._callable(function)
        self.frames.append(Frame(closure.frame.source))
        return self._enter(closure, dict(zip(parameter_names(closure.node), values, strict=True)))

    def _enter(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        is_private = getattr(closure.node, "name", "").startswith("_")
        trusted = closure.frame.source.name in _TRUSTED and not is_private
        if trusted or closure.node in self.unit.recursive:
            return self.outlined(closure, arguments, trusted=trusted)
        if closure.node in self._active:
            self.unit.recursive.add(closure.node)
            raise RestartError
        return self.inline(closure, arguments)

    def inline(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        liveness, home = liveness_of(closure.node), closure.frame
        outer = getattr(self, "liveness", liveness), self.jumps
        frame = Frame(home.source, home, liveness.local, liveness.globals, borrowed=home.borrowed)
        self.frames.append(frame)
        self._active.append(closure.node)
        self.liveness, self.jumps = liveness, 0
        try:
            for name, value in arguments.items():
                self.bind(name, value)
            self.block(liveness.body)
            self.if_running(lambda: self.bind(RETURNED, None), self.live(0))
            result = self.take(RETURNED)
        finally:
            frame.is_open = liveness.has_closures
            self.frames.pop()
            self._active.pop()
            self.liveness, self.jumps = outer
        self.leave(Exit.RUNNING)
        return assigned_value(result)
