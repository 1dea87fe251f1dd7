"""`clef.jit`: a Python function, compiled for each kind of arguments that it is called with.

The compiler and pydantic are imported where they are needed, since a stored version needs neither.
"""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PosixPath
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from clef import calling
from clef.frontends.python.arguments import (
    Arguments,
    arguments_of,
    parameter_values,
    plain_function,
)
from clef.frontends.python.outside import ABSENT, Reads, reader
from clef.frontends.python.rebuilding import Rebuild
from clef.hypergraph.graph import GUARD, Hypergraph
from clef.hypergraph.headroom import headroom
from clef.shelves import Compiled, Shelf
from clef.toolchain import native

if TYPE_CHECKING:
    from clef.hypergraph.extract.problem import CostModel, Extractor
    from clef.options import Limits, Options
    from clef.pipeline import Compilation
    from clef.view.page import Page

# Past this many guards for one signature, a version is compiled that assumes nothing.
MOST_VERSIONS = 8
# A version that has been called this often gets a shortcut, which takes a moment to build.
OFTEN = 100
MISSED = object()


@dataclass(eq=False)
class _Version:
    reads: Reads
    rebuild: Rebuild
    signature: object  # with the arrays from outside the function
    outside: list[object]
    code: calling.NativeCode
    calls: int = 0
    shortcut: Callable[[tuple[Any, ...]], Any] | None = None


class Kernel:
    def __init__(
        self,
        function: Callable[..., Any],
        options: "Options | Mapping[str, Any]",
        threads: int | None = None,
    ) -> None:
        """A mapping has fields of `Options`, which are validated only for compiling."""
        self._function = plain_function(function)
        functools.update_wrapper(self, self._function)
        self._choices = dict(options)
        self._threads = threads
        self._versions: dict[object, list[_Version]] = {}
        self._lock = threading.Lock()
        self._shortcut: Callable[[tuple[Any, ...]], Any] = lambda _: MISSED

    @property
    def _options(self) -> "Options":
        return _validated(self._choices)

    def __call__(self, *given: Any, **named: Any) -> Any:
        if not named and len(given) < self._function.__code__.co_argcount:
            given = _with_defaults(self._function, given)
        if not named and (result := self._shortcut(given)) is not MISSED:
            return result
        values = parameter_values(self._function, given, named)
        own = arguments_of(self._function, values)
        versions = self._versions.setdefault(own.signature, [])
        for version in tuple(versions):
            outside = version.reads.arrays
            is_there = all(name in space for space, name, _ in outside)
            if not is_there or _outside_state(version.reads) != version.outside:
                self._drop(version, versions)
                continue
            arguments = self._arguments(values, version.reads) if outside else own
            fits = arguments.signature == version.signature
            if fits and (outputs := version.code(arguments, self._threads)) is not None:
                version.calls += values is given and not outside
                if version.calls == OFTEN and values is given:
                    version.shortcut = _shortcut(version, given, own, self._threads)
                self._shortcut = version.shortcut or self._shortcut
                return version.rebuild(outputs, arguments)
        return self._call_new_version(values, versions)

    def _call_new_version(self, values: Sequence[Any], versions: list[_Version]) -> Any:
        """One from the disk whose guard takes these arguments, or else one compiled for them."""
        speculate = len(versions) < MOST_VERSIONS
        shelf = Shelf(self._function, values, self._choices, speculate=speculate)
        for compiled, reads in shelf.versions():
            arguments = self._arguments(values, reads)
            # It is added first, because a call that raises has passed the guard.
            versions.append(version := _loaded(compiled, reads, arguments))
            if (outputs := version.code(arguments, self._threads)) is not None:
                return version.rebuild(outputs, arguments)
            self._drop(version, versions)
        with self._lock:
            compiled, reads, ptx = self._compiled(values, speculate=speculate)
            arguments = self._arguments(values, reads)
            versions.append(version := _loaded(compiled, reads, arguments, ptx))
        place = None if ptx else shelf.place_for(reads, compiled)
        result = _rebuilt(version.rebuild, version.code(arguments, self._threads), arguments)
        # A version that was made for a failing call has checks that others should not pay for.
        if place:
            place.fill()
        return result

    @headroom()
    def _compiled(self, values: Sequence[Any], *, speculate: bool) -> tuple[Compiled, Reads, str]:
        """With the PTX of its kernels, if it has any."""
        from clef.saturate.preparation import head_start

        with head_start(usual_rules=not any(map(self._choices.get, ("rules", "without")))):
            from clef import pipeline, targets

            made = pipeline.specialise(self._function, values, speculate=speculate)
        graph, options = made.graph, self._options
        guard = sum(len(each.body.ops) for each in graph.functions if each.name == GUARD)
        library = pipeline.library(graph, options)
        ptx = pipeline.device_code(graph, options) if targets.resolve(options).gpu else ""
        return Compiled(library, calling.Convention.of(graph), made.rebuild, guard), made.reads, ptx

    def _drop(self, version: _Version, versions: list[_Version]) -> None:
        with self._lock:
            if version in versions:
                versions.remove(version)

    def _arguments(self, values: Sequence[Any], reads: Reads) -> Arguments:
        outside = (space[name] for space, name, _ in reads.arrays)
        return arguments_of(self._function, [*values, *outside])

    def graph(self, *given: Any, **named: Any) -> Hypergraph:
        """The source hypergraph for these arguments."""
        from clef import pipeline

        values = parameter_values(self._function, given, named)
        return pipeline.specialise(self._function, values).graph

    def compilation(self, *given: Any, **named: Any) -> "Compilation":
        """Every stage and figure of compiling for these arguments. It needs no MLIR tools."""
        from clef import pipeline

        return pipeline.compile_graph(self.graph(*given, **named), self._options)

    def mlir(self, *given: Any, **named: Any) -> str:
        return self.compilation(*given, **named).mlir

    def device_code(self, *given: Any, **named: Any) -> str:
        """The PTX or the AMD ISA of the kernels, for a target that has a GPU."""
        from clef import pipeline

        return pipeline.device_code(self.graph(*given, **named), self._options)

    def explain(self, *given: Any, **named: Any) -> str:
        """A line for each loop and dense operation: its shape, its realization, and why."""
        regions = self.compilation(*given, **named).regions
        return "".join(f"{region}\n" for region in regions)

    def view(self, *given: Any, **named: Any) -> "Page":
        """The page of `clef view` for these arguments, which Jupyter shows inline."""
        from clef.view.page import page_of

        return page_of(self.compilation(*given, **named), self._function.__code__.co_filename)

    def interpret(
        self, *given: Any, stage: Literal["source", "extracted", "scheduled"] = "source"
    ) -> Any:
        """Run one stage in the reference interpreter."""
        from clef import interpreting, pipeline

        values = parameter_values(self._function, given, {})
        made = pipeline.specialise(self._function, values)
        graph = made.graph
        if stage != "source":
            graph = getattr(pipeline.compile_graph(graph, self._options), stage)
        arguments = self._arguments(values, made.reads)
        outputs = interpreting.interpret(made.graph, graph, arguments)
        return _rebuilt(made.rebuild, outputs, arguments)


def _with_defaults(function: FunctionType, given: tuple[Any, ...]) -> tuple[Any, ...]:
    missing, defaults = function.__code__.co_argcount - len(given), function.__defaults__ or ()
    return given + defaults[-missing:] if missing <= len(defaults) else given


def _loaded(compiled: Compiled, reads: Reads, arguments: Arguments, ptx: str = "") -> _Version:
    library = native.load_library(compiled.library)
    code = calling.NativeCode(compiled.convention, library, arguments, ptx)
    # The arrays are looked up at each call, so the version need not keep them alive.
    reads = Reads(tuple(each._replace(value=None) for each in reads.arrays), reads.values)
    built_in = [_snapshot(each.value) for each in reads.values]
    return _Version(reads, compiled.rebuild, arguments.signature, built_in, code)


def _shortcut(
    version: _Version, values: Sequence[Any], arguments: Arguments, threads: int | None
) -> Callable[[tuple[Any, ...]], Any] | None:
    rebuild, signature = version.rebuild, arguments.signature
    if not (code := version.code.shortcut(values, arguments, threads)):
        return None
    places = [at for at, value in enumerate(values) if isinstance(value, np.ndarray)]
    outside = [
        (look := reader(space, name), look(), _is_fixed(look()), old)
        for (space, name, _), old in zip(version.reads.values, version.outside, strict=True)
    ]

    def call(given: tuple[Any, ...]) -> Any:
        for look, value, is_fixed, old in outside:
            if not (is_fixed and look() is value) and _snapshot(look()) != old:
                return MISSED
        if (outputs := code(given)) is None:
            return MISSED
        arrays = [given[at] for at in places]
        return rebuild(outputs, Arguments(signature, [], arrays, arrays))

    return call


def _rebuilt(rebuild: Rebuild, outputs: calling.Outputs, arguments: Arguments) -> Any:
    if outputs is None:
        raise RuntimeError(
            "a guard refused the arguments that it was made for; a rule may be unsound"
        )
    return rebuild(outputs, arguments)


def _outside_state(reads: Reads) -> list[object]:
    """The globals that are built into the code, as they are now."""
    return [_snapshot(space.get(name, ABSENT)) for space, name, _ in reads.values]


def _is_fixed(value: object) -> bool:
    """Whether its snapshot stays the same."""
    if isinstance(value, tuple):
        return all(map(_is_fixed, value))
    return not isinstance(value, list | FunctionType)


def _snapshot(value: object) -> object:
    if isinstance(value, tuple | list):
        return type(value), [*map(_snapshot, value)]
    if isinstance(value, FunctionType):
        named = [*(value.__kwdefaults__ or {}).values()]
        return value, value.__code__, _snapshot((value.__defaults__, named))
    # Text tells 1 from 1.0, and 0.0 from -0.0. The version keeps each old object alive.
    return repr(value) if isinstance(value, int | float | complex | str | np.generic) else id(value)


def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    rules: Iterable[str | os.PathLike[str]] = (),
    without: Iterable[str] = (),
    target: str | os.PathLike[str] = "cpu",
    threads: int | None = None,
    realize: str | None = None,
    extractor: "str | Extractor" = "greedy",
    cost_model: "CostModel | None" = None,
    extraction_seconds: float = 10.0,
    fast_math: bool = False,
    limits: "Limits | None" = None,
    unchecked: bool = False,
) -> Any:
    """Compile a function when it is first called. It also works as a decorator with options."""
    choices = {
        "rules": rules,
        "without": without,
        "target": os.fspath(target),
        "realize": realize,
        "extractor": extractor,
        "cost_model": cost_model,
        "extraction_seconds": extraction_seconds,
        "fast_math": fast_math,
        "unchecked": unchecked,
    } | ({"limits": limits} if limits else {})
    if all(name in _PLAINLY_VALID and _PLAINLY_VALID[name](v) for name, v in choices.items()):
        choices |= {"rules": tuple(rules), "without": tuple(without)}
    else:
        choices = dict(_validated(choices))
    if not (threads is None or (type(threads) is int and threads > 0)):
        from pydantic import PositiveInt, TypeAdapter

        threads = TypeAdapter(PositiveInt).validate_python(threads)
    make = functools.partial(Kernel, options=choices, threads=threads)
    return make if function is None else make(function)


def _validated(choices: Mapping[str, Any]) -> "Options":
    from clef.options import Options

    return Options.model_validate(choices)


def _all_are(items: object, *kinds: type) -> bool:
    return isinstance(items, tuple | list) and all(type(each) in kinds for each in items)


# Values that `Options` is sure to take, so that it need not be asked. Any other goes to it.
_PLAINLY_VALID: dict[str, Callable[[Any], bool]] = {
    "rules": lambda value: _all_are(value, str, PosixPath),
    "without": lambda value: _all_are(value, str),
    "target": lambda value: type(value) is str,
    "realize": lambda value: value is None,
    "extractor": lambda value: type(value) is str and value in ("greedy", "exact"),
    "cost_model": lambda value: value is None,
    "extraction_seconds": lambda value: type(value) in (int, float) and 0 < value < math.inf,
    "fast_math": lambda value: type(value) is bool,
    "unchecked": lambda value: type(value) is bool,
}
