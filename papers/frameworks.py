"""JAX, Pythran and DaCe, built and called as NPBench's own infrastructure does.

`build` leaves machine code in a folder, where `load` finds it in another process.
"""

import copy
import importlib.util
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from clef.corpora.npbench import Benchmark, framework_of

PYTHRAN_FLAGS = ("-DUSE_XSIMD", "-fopenmp", "-march=native", "-ffast-math")


@dataclass(frozen=True)
class Variant:
    benchmark: Benchmark
    name: str
    preset: str

    @property
    def path(self) -> Path:
        return self.benchmark.variants(framework_of(self.name))[self.name]


@dataclass(frozen=True)
class Loaded:
    function: Callable[..., Any]
    # From NumPy's arguments to fresh ones of the function's own, if it has arrays of its own.
    place: Callable[[tuple[Any, ...]], tuple[Any, ...]] | None = None


class Framework(Protocol):
    title: str
    is_ahead_of_time: bool  # so it links a BLAS, and one build serves every preset

    def build(self, variant: Variant, folder: Path) -> None: ...

    def load(self, variant: Variant, folder: Path) -> Loaded: ...


class Jax:
    title = "JAX"
    is_ahead_of_time = False

    def build(self, variant: Variant, folder: Path) -> None:
        loaded = self.load(variant, folder)
        loaded.function(*self._place(variant.benchmark.arguments(variant.preset)))

    def load(self, variant: Variant, folder: Path) -> Loaded:
        jax = import_module("jax")
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        function = variant.benchmark.function(variant.name)
        return Loaded(lambda *arguments: jax.block_until_ready(function(*arguments)), self._place)

    @staticmethod
    def _place(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        jax = import_module("jax")
        placed = [jax.numpy.array(a) if isinstance(a, np.ndarray) else a for a in arguments]
        return tuple(jax.block_until_ready(placed))


class Pythran:
    title = "Pythran"
    is_ahead_of_time = True

    def build(self, variant: Variant, folder: Path) -> None:
        command = [sys.executable, "-m", "pythran.run", *PYTHRAN_FLAGS, str(variant.path)]
        command += ["--config", "compiler.blas=openblas", "-o", str(self._library(variant, folder))]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if process.returncode != 0:
            lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
            cause = next((line for line in lines if "error:" in line), lines[-1])
            raise RuntimeError(cause.rpartition("error:")[2])

    def load(self, variant: Variant, folder: Path) -> Loaded:
        library = self._library(variant, folder)
        specification = importlib.util.spec_from_file_location(variant.path.stem, library)
        assert specification and specification.loader
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        return Loaded(getattr(module, variant.benchmark.description.func_name))

    @staticmethod
    def _library(variant: Variant, folder: Path) -> Path:
        return folder / f"{variant.path.stem}{sysconfig.get_config_var('EXT_SUFFIX')}"


class Dace:
    title = "DaCe"
    is_ahead_of_time = True

    def build(self, variant: Variant, folder: Path) -> None:
        dace = import_module("dace")
        program: Any = variant.benchmark.function(variant.name)
        graph = program.to_sdfg(simplify=False)
        graph.simplify()
        optimiser = import_module("dace.transformation.auto.auto_optimize")
        optimiser.auto_optimize(graph, dace.DeviceType.CPU)
        graph.build_folder = str(folder)
        graph.compile()

    def load(self, variant: Variant, folder: Path) -> Loaded:
        compiled = import_module("dace.codegen.compiler").load_precompiled_sdfg(folder)
        description = variant.benchmark.description
        # All go by name, with the preset's sizes for the symbols in the arrays' shapes.
        sizes, names = description.parameters[variant.preset], description.input_args
        return Loaded(
            lambda *given: compiled(**sizes | dict(zip(names, given, strict=True))),
            copy.deepcopy,  # DaCe refuses an array that is a view.
        )


FRAMEWORKS: dict[str, Framework] = {"jax": Jax(), "pythran": Pythran(), "dace": Dace()}
