"""Time one implementation of one NPBench kernel; `npbench.py` starts this once for each."""

import pickle
import statistics
import tempfile
import time
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import isolation
import numpy as np
from frameworks import FRAMEWORKS, Loaded, Variant
from pydantic import BaseModel
from timing import Measurement, repeated, timed_call
from validation import fault, outputs_of

from clef.corpora import npbench
from clef.corpora.case import fresh_copy

# The files that the contestants of one kernel share. NumPy writes the second.
INPUTS = "inputs.pickle"
REFERENCE = "reference.pickle"


class Task(BaseModel):
    description: Path
    contestant: str  # "clef", "numpy", or a variant such as "numba_np" or "jax_lib"
    preset: str
    threads: int
    budget: float | None  # without one, only the compilation is timed
    shared: Path
    cache: Path | None = None  # compiled code; without it, the compilation is cold and is timed


def share_inputs(benchmark: npbench.Benchmark, preset: str, shared: Path) -> None:
    """Reading large inputs is quicker than making them. A view would not survive pickling."""
    arguments = benchmark.arguments(preset)
    if all(each.base is None for each in arguments if isinstance(each, np.ndarray)):
        with (shared / INPUTS).open("wb") as file:
            # Under the next protocol, the arrays would come back as views.
            pickle.dump(arguments, file, protocol=4)


def measure_in_new_process(task: Task, variables: Mapping[str, str], timeout: float) -> Measurement:
    with tempfile.TemporaryDirectory() as empty:
        caches = {"CLEF_CACHE": empty, "NUMBA_CACHE_DIR": str(task.cache or empty)}
        try:
            text = isolation.ask(__file__, task, task.threads, {**caches, **variables}, timeout)
        except isolation.NoAnswerError as error:
            return Measurement(error=str(error))
    return Measurement.model_validate_json(text)


def load(task: Task, benchmark: npbench.Benchmark) -> Loaded:
    framework = npbench.framework_of(task.contestant)
    if framework == "clef":
        return Loaded(import_module("clef").jit(benchmark.function(), threads=task.threads))
    if framework in FRAMEWORKS and task.cache:
        variant = Variant(benchmark, task.contestant, task.preset)
        return FRAMEWORKS[framework].load(variant, task.cache)
    function = benchmark.function(task.contestant)
    if task.cache and hasattr(function, "enable_caching"):
        function.enable_caching()  # Later runs load the same machine code instead of compiling.
    return Loaded(function)


def measure(task: Task) -> Measurement:
    benchmark, framework = npbench.read(task.description), npbench.framework_of(task.contestant)
    is_cold = framework in ("clef", "numba") and not task.cache
    if is_cold:
        # As `from ... import jit`, which is timed apart.
        assert import_module(framework).jit
    if (task.shared / INPUTS).exists():
        with (task.shared / INPUTS).open("rb") as file:
            original = pickle.load(file)
    else:
        original = benchmark.arguments(task.preset)

    # Loading counts, because Numba compiles a function with a signature where it is defined.
    start = time.perf_counter()
    loaded = load(task, benchmark)
    loading = time.perf_counter() - start

    def inputs() -> tuple[Any, ...]:
        return (loaded.place or fresh_copy)(original)

    arguments = inputs()
    first, result = timed_call(loaded.function, arguments)
    warm = timed_call(loaded.function, inputs())[0]
    cold_compile = loading + first - warm if is_cold else None
    if task.budget is None:
        return Measurement(cold_compile=cold_compile)
    times = repeated(loaded.function, inputs, task.budget)

    # Validation comes last, because taking a norm wakes the threads of OpenBLAS.
    outputs = outputs_of(result, original, arguments)
    if framework == "numpy":
        (task.shared / REFERENCE).write_bytes(pickle.dumps(outputs))
    else:
        reference = pickle.loads((task.shared / REFERENCE).read_bytes())
        if error := fault(framework, reference, outputs, original, benchmark.description):
            return Measurement(error=error)
    median = statistics.median(times)
    return Measurement(median=median, repeats=len(times), cold_compile=cold_compile)


def measure_or_fail(task: Task) -> Measurement:
    try:
        return measure(task)
    except Exception as error:
        return Measurement(error=isolation.describe_error(error))


if __name__ == "__main__":
    isolation.answer(Task, measure_or_fail)
