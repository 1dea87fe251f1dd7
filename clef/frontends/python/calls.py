"""Calls. A helper is translated where it is called; a recursive one becomes a function."""

import ast
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

import numpy as np

from clef.frontends.python import library
from clef.frontends.python.context import Exit
from clef.frontends.python.flow import RETURNED, Unfinished
from clef.frontends.python.joins import LINK, Boundary, Key
from clef.frontends.python.liveness import free_names, liveness_of, parameter_names
from clef.frontends.python.outlines import Inputs, stand_in
from clef.frontends.python.patterns import (
    UNBOUND,
    Pattern,
    join,
    keep_parts,
    map_views,
    pattern_of,
    varying,
)
from clef.frontends.python.prelude import routines
from clef.frontends.python.source import read_function
from clef.frontends.python.statements import Statements
from clef.frontends.python.values import Base, Closure, Frame, Maybe, Resource, Value, describe
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Failure, Function, Wire
from clef.hypergraph.types import I64, Type

DEEPEST_RECURSION = 10_000
MOST_OPERATIONS = 2_000_000
_MOST_SIGNATURES = 12
_MOST_ATTEMPTS = 40

type Definition = ast.FunctionDef | ast.Lambda


class Restart(Exception):  # noqa: N818
    """Something was learnt that changes what was already translated."""


@dataclass
class Summary:
    """What a caller needs to know of a function. It grows until the function's body agrees."""

    name: str
    bases: list[Base]  # stand for the caller's arrays, in order
    result: Pattern | None = None
    carried: dict[Key, Type] = field(default_factory=dict)
    written: frozenset[int] = frozenset()  # positions among the console and the bases


@dataclass
class Unit:
    """What the functions of one program share."""

    speculate: bool
    recursive: set[Definition] = field(default_factory=set)
    # The arrays that a kernel reads from outside, which become further arguments.
    outside_arrays: dict[tuple[int, str], tuple[Mapping[str, Any], str]] = field(
        default_factory=dict
    )
    # Every other outside value that was read, which the compiled code has built in.
    outside_values: dict[tuple[int, str], tuple[Mapping[str, Any], str, Any]] = field(
        default_factory=dict
    )
    failures: dict[Failure, int] = field(default_factory=dict)
    summaries: dict[Hashable, Summary] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    live_closures: dict[FunctionType, Closure] = field(default_factory=dict)
    open_functions: int = 0

    def start_again(self) -> None:
        self.failures, self.summaries, self.functions, self.open_functions = {}, {}, {}, 0


class Translator(Statements):
    """Translates one function of the hypergraph."""

    def __init__(self, unit: Unit, *, trusted: bool = False) -> None:
        super().__init__(unit.failures, trusted=trusted)
        self.unit = unit
        self.frames, self.left_out = [], []
        self.speculate = unit.speculate and not trusted
        self.depth = self.zero
        self.outside: dict[tuple[int, str], Value] = {}
        self._active: list[Definition] = []

    def outside_value(self, namespace: Mapping[str, Any], name: str) -> Value:
        key, thing = (id(namespace), name), namespace[name]
        if key in self.outside:
            return self.outside[key]
        if isinstance(thing, np.ndarray):
            self.unit.outside_arrays[key] = (namespace, name)
            raise Restart
        self.unit.outside_values[key] = (namespace, name, thing)
        return library.imported(self, thing)

    def call_prelude(self, function: Callable[..., object], *arguments: Value) -> Value:
        return self.call(function, arguments, {})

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
            namespaces = (_Cells(callee), callee.__globals__)
            frame = Frame(source, {}, namespaces=namespaces, borrowed=module.startswith(_PRELUDE))
            listed = inspect.signature(callee, follow_wrapped=False).parameters.values()
            defaults = {
                each.name: each.default for each in listed if each.default is not each.empty
            }
            self.unit.live_closures[callee] = Closure(node, frame, defaults)
        return self.unit.live_closures[callee]

    def _bind(
        self, closure: Closure, given: Sequence[Value], named: Mapping[str, Value]
    ) -> dict[str, Value]:
        arguments, kind = closure.node.args, inspect.Parameter
        if arguments.kwarg:
            self.refuse("a ** parameter is not supported")
        groups = [
            (arguments.posonlyargs, kind.POSITIONAL_ONLY),
            (arguments.args, kind.POSITIONAL_OR_KEYWORD),
            ([arguments.vararg] if arguments.vararg else [], kind.VAR_POSITIONAL),
            (arguments.kwonlyargs, kind.KEYWORD_ONLY),
        ]
        defaults = {name: library.imported(self, value) for name, value in closure.defaults.items()}
        signature = inspect.Signature(
            [
                kind(p.arg, how, default=defaults.get(p.arg, kind.empty))
                for listed, how in groups
                for p in listed
            ]
        )
        try:
            bound = signature.bind(*given, **named)
        except TypeError as error:
            self.refuse(f"wrong call of {getattr(closure.node, 'name', 'a lambda')}: {error}")
        bound.apply_defaults()
        return dict(bound.arguments)

    def call(self, callee: Value, given: Sequence[Value], named: Mapping[str, Value]) -> Value:
        closure = self._closure(callee)
        return self._enter(closure, self._bind(closure, given, named))

    def call_with(self, function: FunctionType, values: Sequence[Value]) -> Value:
        """Call a function with one value for each of its parameters, in order."""
        closure = self._closure(function)
        self.frames.append(Frame(closure.frame.source, {}))
        if closure.node.args.kwarg:
            self.refuse("a ** parameter is not supported")
        return self._enter(closure, dict(zip(parameter_names(closure.node), values, strict=True)))

    def _enter(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        printing = closure.frame.borrowed and closure.frame.source.name != routines.__file__
        if printing or closure.node in self.unit.recursive:
            return self._outlined(closure, arguments, trusted=printing)
        if closure.node in self._active:
            self.unit.recursive.add(closure.node)
            raise Restart
        return self.inline(closure, arguments)

    def inline(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        if len(self.builder.home) > MOST_OPERATIONS:
            self.refuse(
                f"with its calls expanded, the program has over {MOST_OPERATIONS} operations"
            )
        liveness = liveness_of(closure.node)
        outer = getattr(self, "liveness", liveness), self.jumps
        frame = Frame(
            closure.frame.source,
            arguments,
            closure.frame,
            liveness.local,
            (),
            closure.frame.borrowed,
        )
        self.frames.append(frame)
        self._active.append(closure.node)
        self.liveness, self.jumps = liveness, 0
        try:
            self.block(liveness.body)
            self.if_running(
                lambda: self.names.update({RETURNED: None}), lambda name: name == RETURNED
            )
            result = self.names.get(RETURNED)
        finally:
            self.frames.pop()
            self._active.pop()
            self.liveness, self.jumps = outer
        self.leave(Exit.RUNNING)
        # A path with no value has raised, and what stands in for it is never seen.
        return result.value if isinstance(result, Maybe) and not result.otherwise_none else result

    def _captured(self, closures: list[Closure]) -> Iterator[tuple[Frame, str]]:
        """The variables outside that the functions read, or that those which they call read."""
        seen: set[tuple[Frame, str]] = set()
        for closure in closures:  # grows
            for name in free_names(closure.node):
                frame: Frame | None = closure.frame
                while frame and name not in frame.names and name not in frame.local:
                    frame = frame.parent
                if frame and name in frame.names and (frame, name) not in seen:
                    seen.add((frame, name))
                    yield frame, name
                    if isinstance(frame.names[name], Closure):
                        closures.append(frame.names[name])

    def _outlined(self, closure: Closure, arguments: dict[str, Value], *, trusted: bool) -> Value:
        unit, builder = self.unit, self.builder
        functions = [closure, *(each for each in arguments.values() if isinstance(each, Closure))]
        captured = [*self._captured(functions)]
        values = [frame.names[name] for frame, name in captured]
        defaults = [each.defaults for each in functions[1:] if not each.frame.namespaces]
        outside = {} if trusted else self.outside
        inputs = Inputs(
            self,
            tuple(arguments.values()),
            (values, [[*d.values()] for d in defaults], [*outside.values()]),
        )
        key = (closure.node, inputs.signature)
        if key not in unit.summaries:
            if unit.open_functions >= _MOST_SIGNATURES:
                self.refuse("this recursion keeps calling itself with new types")
            name = f"{getattr(closure.node, 'name', 'lambda')}.{len(unit.summaries)}"
            unit.summaries[key] = summary = Summary(name, [stand_in(base) for base in inputs.bases])

            def body(callee: Translator) -> Value:
                given, (inner, inner_defaults, arrays) = inputs.receive(callee, summary.bases)
                callee.outside = dict(zip(outside, arrays, strict=True))
                with _rebound(captured, inner, defaults, inner_defaults):
                    return callee.run(closure, dict(zip(arguments, given, strict=True)))

            self._define(summary, body, trusted=trusted)
        summary = unit.summaries[key]
        if summary.result is None:
            raise Unfinished(Refusal("this function calls itself on every path", self.location))
        resources: list[Resource] = [self.console, *inputs.bases]
        written = [resources[at] for at in sorted(summary.written)]
        if any(isinstance(each, Base) and self.state.aliases.get(each) for each in written):
            self.refuse(
                "a recursive function writes to an array that has other names on some paths"
            )
        for own, inner in zip(inputs.bases, summary.bases, strict=True):
            own.frozen = own.frozen or inner.frozen
        failed, old = self.failed(), [self.current(each) for each in written]
        depth = builder.select(failed, DEEPEST_RECURSION, builder.plus(self.depth, 1))
        sent = [
            *old[: 0 in summary.written],
            *inputs.wires,
            *map(self.current, inputs.bases),
            *[depth] * (not trusted),
        ]
        types = [*(wire.type for wire in old), *summary.carried.values(), *[I64] * (not trusted)]

        def invoke() -> Sequence[Wire]:
            return builder.add("call", sent, types, {"callee": summary.name})

        def skip() -> Sequence[Wire]:
            return [*old, *(builder.constant(0, type_) for type_ in summary.carried.values())]

        outputs = [*(builder.branch(failed, skip, invoke) if trusted else invoke())]
        if not trusted:
            self.absorb(outputs.pop())
        self.state.contents.update(zip(written, outputs, strict=False))
        boundary = Boundary(self, lambda _: True, {RETURNED: summary.result})
        carried = dict(zip(summary.carried, outputs[len(written) :], strict=True))
        result = boundary.instantiate(carried, dict(zip(summary.bases, inputs.bases, strict=True)))[
            RETURNED
        ]
        result = result.value if isinstance(result, Maybe) and not result.otherwise_none else result
        return None if result is UNBOUND else result

    def run(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        """The body of a function of its own, which does nothing once the calls are too deep."""
        self.frames.append(Frame(closure.frame.source, {}, borrowed=closure.frame.borrowed))
        self.location = self.builder.location = closure.frame.source.locate(closure.node)
        if self.trusted:
            return self.inline(closure, arguments)
        self.depth = self.builder.parameter(I64)
        shallow = self.builder.compare("slt", self.depth, DEEPEST_RECURSION)

        def body() -> None:
            result = self.inline(closure, arguments)
            self.names[RETURNED] = result

        def too_deep() -> None:
            self.require(
                self.number(False).wire, RecursionError, "maximum recursion depth exceeded"
            )

        self.branch(shallow, body, too_deep, lambda _: True)
        return self.names.get(RETURNED, UNBOUND)

    def _define(
        self, summary: Summary, body: Callable[["Translator"], Value], *, trusted: bool
    ) -> None:
        unit, known = self.unit, dict(self.unit.summaries)
        unit.open_functions += 1
        for _ in range(_MOST_ATTEMPTS):
            unit.summaries = dict(known)
            callee = Translator(unit, trusted=trusted)
            function = callee._function(summary, body)
            if function:
                break
        else:
            self.refuse("the result of this recursive function has no one type")
        unit.open_functions -= 1
        self.left_out.extend(callee.left_out)
        unit.functions[summary.name] = function

    def _function(self, summary: Summary, body: Callable[["Translator"], Value]) -> Function | None:
        """The function, or None if its summary had to grow."""
        boundary = Boundary(self, lambda _: True)
        result = body(self)
        pattern = varying(pattern_of(self, result))
        pattern = boundary.settled(
            map_views(pattern, lambda view: keep_parts(view, lambda _: False))
        )
        pattern = join(self, summary.result, pattern) if summary.result else pattern
        boundary.patterns[RETURNED] = pattern
        carried = boundary.collect({RETURNED: result})
        resources: list[Resource] = [self.console, *summary.bases]
        written = {at for at, each in enumerate(resources) if each in self.state.contents}
        before = replace(summary)
        summary.result, summary.written = pattern, summary.written | written
        links = {key: type_ for key, type_ in summary.carried.items() if key[0] == LINK}
        summary.carried = {
            key: wire.type for key, wire in carried.items() if key[0] != LINK
        } | links
        summary.carried |= {key: wire.type for key, wire in carried.items()}
        if summary != before and not self.trusted:
            return None
        root, changed = self.builder.root, [resources[at] for at in sorted(summary.written)]
        if 0 not in summary.written:
            root.parameters.remove(self.console.initial)
        results = [
            *map(self.current, changed),
            *(carried.get(key, self.number(False).wire) for key in summary.carried),
            *[self.state.status] * (not self.trusted),
        ]
        updates = tuple(
            (at, root.parameters.index(each.initial))
            for at, each in enumerate(changed)
            if isinstance(each, Base)
        )
        attributes = {"updates": updates} | ({"prelude": True} if self.trusted else {})
        return Function(summary.name, root.close(results), attributes)


_PRELUDE = routines.__name__.rpartition(".")[0]


class _Cells(Mapping[str, Any]):
    """The variables that a live function has from the functions around it."""

    def __init__(self, function: FunctionType) -> None:
        self._cells = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )

    def __getitem__(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


@contextmanager
def _rebound(
    variables: Sequence[tuple[Frame, str]],
    values: Sequence[Value],
    defaults: Sequence[dict[str, Value]],
    default_values: Sequence[Sequence[Value]],
) -> Iterator[None]:
    """Let outer variables and default arguments be another function's wires for a while."""
    places = [(frame.names, name) for frame, name in variables]
    places += [(each, name) for each in defaults for name in each]
    saved = [names[name] for names, name in places]
    for (names, name), value in zip(
        places, [*values, *(v for each in default_values for v in each)], strict=True
    ):
        names[name] = value
    try:
        yield
    finally:
        for (names, name), value in zip(places, saved, strict=True):
            names[name] = value
