"""Reading a checkout of NPBench as it stands."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from clef.corpora.case import KernelCase
from clef.corpora.loading import import_function, refusing
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text, read_text, require_shallow
from clef.hypergraph.limits import DESCRIPTION_BYTES

DEFAULT_PRESET = "S"


class Initializer(BaseModel):
    func_name: str = ""  # empty when the parameters are the only arguments
    input_args: list[str] = []
    output_args: list[str] = []


class Description(BaseModel):
    relative_path: str
    module_name: str
    func_name: str
    parameters: dict[str, dict[str, Any]]
    init: Initializer = Initializer()
    input_args: list[str]
    # NPBench's tolerances, which a few ill-conditioned kernels loosen.
    rtol: float = 1e-5
    atol: float = 1e-8
    norm_error: float = 1e-5


class _DescriptionFile(BaseModel):
    benchmark: Description


@dataclass(frozen=True)
class Benchmark:
    file: Path
    description: Description

    @property
    def path(self) -> Path:
        """The NumPy version of the kernel."""
        return self._module("_numpy")

    def variants(self, framework: str) -> dict[str, Path]:
        """A framework's versions, under names such as `numba_npr`, `jax` and `jax_lib`."""
        prefix = f"{self.description.module_name}_"
        paths = sorted(self.path.parent.glob(f"{prefix}*.py"))
        named = {path.stem.removeprefix(prefix): path for path in paths}
        return {name: path for name, path in named.items() if framework_of(name) == framework}

    def function(self, variant: str = "numpy") -> Callable[..., Any]:
        return import_function(self._module(f"_{variant}"), self.description.func_name)

    def case(self, preset: str = DEFAULT_PRESET, variant: str = "numpy") -> KernelCase:
        presets = self.description.parameters
        if preset not in presets:
            message = f"no preset {preset}; there are {', '.join(presets)}"
            raise Refusal(message, Location(str(self.file)))
        stated = self.description.model_fields_set & {"rtol", "norm_error"}
        tolerance = min((getattr(self.description, name) for name in stated), default=None)
        return KernelCase(self.function(variant), lambda: self.arguments(preset), tolerance)

    def arguments(self, preset: str) -> tuple[Any, ...]:
        values = dict(self.description.parameters[preset])
        init = self.description.init
        if init.func_name:
            initialize = import_function(self._module(""), init.func_name)
            arguments = self._select(values, init.input_args)
            # Some initialisers draw from the global generator; every process must draw the same.
            state = np.random.get_state()
            np.random.seed(0)
            try:
                with refusing(f"{init.func_name}()", self._module("")):
                    made = initialize(*arguments)
                    made = made if len(init.output_args) > 1 else (made,)
                    values.update(zip(init.output_args, made, strict=True))
            finally:
                np.random.set_state(state)
        return self._select(values, self.description.input_args)

    def _module(self, suffix: str) -> Path:
        folder = self.file.parent.parent / "npbench" / "benchmarks" / self.description.relative_path
        return folder / f"{self.description.module_name}{suffix}.py"

    def _select(self, values: dict[str, Any], names: list[str]) -> tuple[Any, ...]:
        if missing := [name for name in names if name not in values]:
            raise Refusal(f"no value for {', '.join(missing)}", Location(str(self.file)))
        return tuple(values[name] for name in names)


def framework_of(variant: str) -> str:
    return variant.partition("_")[0]


def descriptions(checkout: Path) -> list[Path]:
    """The JSON file of each kernel; none if the folder is not a checkout."""
    return sorted(checkout.glob("bench_info/*.json"))


def enclosing_checkout(path: Path) -> Path | None:
    absolute = path.resolve()
    return next((folder for folder in (absolute, *absolute.parents) if descriptions(folder)), None)


def read(file: Path) -> Benchmark:
    text = read_text(file, DESCRIPTION_BYTES)
    require_shallow(Text(str(file), text))
    try:
        return Benchmark(file, _DescriptionFile.model_validate_json(text).benchmark)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise Refusal(f"not an NPBench description: {cause}", Location(str(file))) from error
