"""The cache of what JAX, Pythran and DaCe compile, and of what they fail to."""

import hashlib
import importlib.metadata
import math
import os
import resource
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import isolation
from frameworks import FRAMEWORKS, Variant
from pydantic import BaseModel, ValidationError

from clef.corpora import npbench
from clef.hypergraph.errors import ClefError, Location
from clef.toolchain import host

# Where the C++ compiler, the linker, the loader and CMake look for OpenBLAS.
SEARCH_PATHS = {
    "CPATH": "include",
    "LIBRARY_PATH": "lib",
    "LD_LIBRARY_PATH": "lib",
    "CMAKE_PREFIX_PATH": "",
}


class Task(BaseModel):
    description: Path
    variant: str
    preset: str
    folder: Path
    limit: int


class Outcome(BaseModel):
    error: str | None = None
    exceeded: int | None = None  # the limit that stopped it; a higher one tries again
    seconds: float = 0.0  # of processor time


@dataclass(frozen=True)
class Builds:
    root: Path
    threads: int
    limit: int  # seconds of processor time for each process of a build
    timeout: float
    openblas: Path

    def require_toolchain(self) -> None:
        if not shutil.which(compiler := os.environ.get("CXX", "c++")):
            raise ClefError(f"Pythran and DaCe need a C++ compiler, and there is no {compiler}")
        # Without OpenBLAS, DaCe would quietly multiply matrices in plain loops.
        if not any(self.openblas.glob("include/**/cblas.h")):
            message = "Pythran and DaCe need OpenBLAS's headers; give its prefix with --openblas"
            raise ClefError(message, Location(str(self.openblas)))

    def folder(self, variant: Variant) -> Path:
        framework = npbench.framework_of(variant.name)
        is_ahead_of_time = FRAMEWORKS[framework].is_ahead_of_time
        key = [
            variant.path.read_bytes(),
            *map(importlib.metadata.version, (framework, "numpy")),
            sys.implementation.cache_tag,
            host.identity(),
            self.openblas if is_ahead_of_time else (variant.preset, self.threads),
        ]
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
        return self.root / f"{variant.benchmark.file.stem}-{variant.name}-{digest}"

    def variables(self, variant: Variant) -> dict[str, str]:
        if not FRAMEWORKS[npbench.framework_of(variant.name)].is_ahead_of_time:
            return {}
        return {
            name: os.pathsep.join(filter(None, [str(self.openblas / part), os.environ.get(name)]))
            for name, part in SEARCH_PATHS.items()
        }

    def ensure(self, variant: Variant) -> Outcome:
        folder = self.folder(variant)
        record = folder / "outcome.json"
        try:
            kept = Outcome.model_validate_json(record.read_bytes())
            if kept.exceeded is None or kept.exceeded >= self.limit:
                return kept
        except (FileNotFoundError, ValidationError):
            pass  # It was never built, or the build was interrupted.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            outcome = self._build(variant, folder)
        except isolation.TooLateError as error:
            return Outcome(error=f"not built: {error}")
        record.write_text(outcome.model_dump_json())
        return outcome

    def _build(self, variant: Variant, folder: Path) -> Outcome:
        task = Task(
            description=variant.benchmark.file,
            variant=variant.name,
            preset=variant.preset,
            folder=folder,
            limit=self.limit,
        )
        start = _seconds_of_children()
        try:
            text = isolation.ask(
                __file__, task, self.threads, self.variables(variant), self.timeout
            )
            error = Outcome.model_validate_json(text).error
        except isolation.TooLateError:
            raise
        except isolation.NoAnswerError as failure:
            error = str(failure)
        seconds = _seconds_of_children() - start
        if error and math.ceil(seconds) >= self.limit:
            error = f"not built in {self.limit} s of processor time"
            return Outcome(error=error, exceeded=self.limit, seconds=seconds)
        return Outcome(error=error and f"not built: {error}", seconds=seconds)


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(task: Task) -> Outcome:
    resource.setrlimit(resource.RLIMIT_CPU, (task.limit, task.limit))
    variant = Variant(npbench.read(task.description), task.variant, task.preset)
    os.chdir(task.folder)  # DaCe leaves files where it runs.
    try:
        FRAMEWORKS[npbench.framework_of(task.variant)].build(variant, task.folder)
    except Exception as error:
        return Outcome(error=isolation.describe_error(error))
    return Outcome()


if __name__ == "__main__":
    isolation.answer(Task, build)
