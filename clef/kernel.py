"""`clef.jit`: a Python function, compiled for each kind of arguments that it is called with."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt, TypeAdapter

from clef import calling, pipeline, targets
from clef.frontends.python.arguments import Arguments
from clef.frontends.python.program import Specialisation, arguments_of
from clef.hypergraph.extract.problem import CostModel, Extractor
from clef.hypergraph.graph import Hypergraph
from clef.options import Limits, Options
from clef.toolchain import native

# Past this many guards for one signature, a version is compiled that assumes nothing.
MOST_VERSIONS = 8
# A version that has been called this often gets a shortcut, which takes a moment to build.
OFTEN = 100
MISSED = object()


@dataclass
class _Version:
    specialisation: Specialisation
    signature: object  # with the arrays from outside the function
    outside: list[object]
    code: calling.NativeCode
    calls: int = 0
    shortcut: Callable[[tuple[Any, ...]], Any] | None = None


class Kernel:
    def __init__(
        self, function: Callable[..., Any], options: Options, threads: int | None = None
    ) -> None:
        self._function = pipeline.plain_function(function)
        functools.update_wrapper(self, self._function)
        self._options = options
        self._threads = threads
        self._versions: dict[object, list[_Version]] = {}
        self._lock = threading.Lock()
        self._shortcut: Callable[[tuple[Any, ...]], Any] = lambda _: MISSED

    def __call__(self, *given: Any, **named: Any) -> Any:
        if not named and (result := self._shortcut(given)) is not MISSED:
            return result
        values = pipeline.parameter_values(self._function, given, named)
        own = arguments_of(self._function, values)
        versions = self._versions.setdefault(own.signature, [])
        for version in tuple(versions):
            if _outside_state(version.specialisation) != version.outside:
                with self._lock:
                    versions[:] = [each for each in versions if each is not version]
                continue
            outside = version.specialisation.outside_arrays
            arguments = self._arguments(values, version.specialisation) if outside else own
            fits = arguments.signature == version.signature
            if fits and (outputs := version.code(arguments, self._threads)) is not None:
                version.calls += values is given and not outside
                if version.calls == OFTEN and values is given:
                    version.shortcut = _shortcut(version, given, own, self._threads)
                self._shortcut = version.shortcut or self._shortcut
                return version.specialisation.rebuild(outputs, arguments)
        with self._lock:
            made = pipeline.specialise(
                self._function, values, speculate=len(versions) < MOST_VERSIONS
            )
            arguments = self._arguments(values, made)
            library = native.load_library(pipeline.library(made.graph, self._options))
            has_gpu = targets.resolve(self._options).gpu
            ptx = pipeline.device_code(made.graph, self._options) if has_gpu else ""
            code = calling.NativeCode(made.graph, library, arguments, ptx)
            versions.append(_Version(made, arguments.signature, _outside_state(made), code))
        return _rebuilt(made, code(arguments, self._threads), arguments)

    def _arguments(self, values: Sequence[Any], made: Specialisation) -> Arguments:
        return arguments_of(
            self._function, [*values, *(space[name] for space, name in made.outside_arrays)]
        )

    def graph(self, *given: Any, **named: Any) -> Hypergraph:
        """The source hypergraph for these arguments."""
        return pipeline.specialise(
            self._function, pipeline.parameter_values(self._function, given, named)
        ).graph

    def compilation(self, *given: Any, **named: Any) -> pipeline.Compilation:
        """Every stage and figure of compiling for these arguments. It needs no MLIR tools."""
        return pipeline.compile_graph(self.graph(*given, **named), self._options)

    def mlir(self, *given: Any, **named: Any) -> str:
        return self.compilation(*given, **named).mlir

    def device_code(self, *given: Any, **named: Any) -> str:
        """The PTX or the AMD ISA of the kernels, for a target that has a GPU."""
        return pipeline.device_code(self.graph(*given, **named), self._options)

    def explain(self, *given: Any, **named: Any) -> str:
        """A line for each loop and dense operation: its shape, its realization, and why."""
        regions = self.compilation(*given, **named).regions
        return "".join(f"{region}\n" for region in regions)

    def interpret(
        self, *given: Any, stage: Literal["source", "extracted", "scheduled"] = "source"
    ) -> Any:
        """Run one stage in the reference interpreter."""
        values = pipeline.parameter_values(self._function, given, {})
        made = pipeline.specialise(self._function, values)
        graph = made.graph
        if stage != "source":
            graph = getattr(pipeline.compile_graph(graph, self._options), stage)
        arguments = self._arguments(values, made)
        return _rebuilt(made, calling.interpret(made.graph, graph, arguments), arguments)


def _shortcut(
    version: _Version, values: Sequence[Any], arguments: Arguments, threads: int | None
) -> Callable[[tuple[Any, ...]], Any] | None:
    made, signature = version.specialisation, arguments.signature
    if not (code := version.code.shortcut(values, arguments, threads)):
        return None
    places = [at for at, value in enumerate(values) if isinstance(value, np.ndarray)]
    outside = [
        (
            space,
            name,
            space.get(name),
            not isinstance(space.get(name), tuple | list | FunctionType),
            old,
        )
        for (space, name, _), old in zip(made.outside_values, version.outside, strict=True)
    ]

    def call(given: tuple[Any, ...]) -> Any:
        for space, name, value, is_fixed, old in outside:
            if not (is_fixed and space.get(name) is value) and _snapshot(space.get(name)) != old:
                return MISSED
        if (outputs := code(given)) is None:
            return MISSED
        arrays = [given[at] for at in places]
        return made.rebuild(outputs, Arguments(signature, [], arrays, arrays))

    return call


def _rebuilt(made: Specialisation, outputs: calling.Outputs, arguments: Arguments) -> Any:
    if outputs is None:
        raise RuntimeError(
            "a guard refused the arguments that it was made for; a rule may be unsound"
        )
    return made.rebuild(outputs, arguments)


def _outside_state(made: Specialisation) -> list[object]:
    """The globals that are built into the code, as they are now."""
    return [_snapshot(space.get(name)) for space, name, _ in made.outside_values]


def _snapshot(value: object) -> object:
    if isinstance(value, tuple | list):
        return type(value), [*map(_snapshot, value)]
    if isinstance(value, FunctionType):
        named = [*(value.__kwdefaults__ or {}).values()]
        return value, value.__code__, _snapshot((value.__defaults__, named))
    # Text tells 1 from 1.0, and 0.0 from -0.0. The specialisation keeps each old object alive.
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
    extractor: str | Extractor = "greedy",
    cost_model: CostModel | None = None,
    extraction_seconds: float = Options().extraction_seconds,
    fast_math: bool = False,
    limits: Limits | None = None,
    unchecked: bool = False,
) -> Any:
    """Compile a function when it is first called. It also works as a decorator with options."""
    options = Options.model_validate(
        {
            "rules": rules,
            "without": without,
            "target": os.fspath(target),
            "realize": realize,
            "extractor": extractor,
            "cost_model": cost_model,
            "extraction_seconds": extraction_seconds,
            "fast_math": fast_math,
            "unchecked": unchecked,
            "limits": limits or Limits(),
        }
    )
    count = None if threads is None else TypeAdapter(PositiveInt).validate_python(threads)
    make = functools.partial(Kernel, options=options, threads=count)
    return make if function is None else make(function)
