"""Time one implementation of one NPBench kernel; `npbench.py` starts this once for each.

Every contestant has a process to itself, because the idle threads of OpenBLAS, Numba and OpenMP
spin, and would take cores from one another.
"""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

LEAST_REPEATS = 5
MOST_REPEATS = 1000
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
# These override OpenBLAS's detection of the processor, and can make the peers unfairly slow.
UNSET_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Task(BaseModel):
    description: Path
    contestant: str  # "clef", "numpy", or a variant such as "numba_np"
    preset: str
    threads: int
    budget: float
    reference: Path  # NumPy's outputs: it writes them, and the others read them


class Measurement(BaseModel):
    """Seconds throughout. A contestant that failed or did not validate has only `error`."""

    median: float | None = None
    repeats: int = 0
    cold_compile: float | None = None
    import_time: float | None = None
    error: str | None = None


def measure_in_new_process(task: Task, numba_cache: Path, timeout: float) -> Measurement:
    environment = {k: v for k, v in os.environ.items() if k not in UNSET_VARIABLES}
    environment |= {f"{pool}_NUM_THREADS": str(task.threads) for pool in THREAD_VARIABLES}
    with tempfile.TemporaryDirectory() as folder:
        environment |= {"CLEF_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": str(numba_cache)}
        result = Path(folder, "result.json")
        command = [sys.executable, __file__, task.model_dump_json(), str(result)]
        try:
            process = subprocess.run(
                command, env=environment, capture_output=True, text=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            return Measurement(error=f"no result in {timeout:g} s")
        if process.returncode != 0:
            last_line = process.stderr.strip().rpartition("\n")[2]
            return Measurement(error=f"exit status {process.returncode}: {last_line}")
        return Measurement.model_validate_json(result.read_bytes())


def timed_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, list[Any]]:
    """The seconds taken, and the outputs: what is returned, then the array arguments."""
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    returned = result if isinstance(result, tuple | list) else () if result is None else (result,)
    return seconds, [*returned, *(a for a in arguments if isinstance(a, np.ndarray))]


def agrees(expected: Any, actual: Any, rtol: float, atol: float, norm_error: float) -> bool:
    """NPBench's rule: close element by element, or close in norm."""
    if np.shape(expected) != np.shape(actual):
        return False
    if np.allclose(expected, actual, rtol=rtol, atol=atol, equal_nan=True):
        return True
    # Multiplying makes integers floats, so that an unsigned difference cannot wrap.
    difference = np.linalg.norm(expected * 1.0 - actual * 1.0)
    return bool(difference < norm_error * np.linalg.norm(expected))


def measure(task: Task) -> Measurement:
    # Clef is imported here, not at the top, so that the import can be timed apart.
    start = time.perf_counter()
    clef = importlib.import_module("clef")
    jit = clef.jit if task.contestant == "clef" else None
    import_time = time.perf_counter() - start
    from clef.corpora import npbench

    benchmark = npbench.read(task.description)
    case = benchmark.case(task.preset, "numpy" if jit else task.contestant)
    function = case.function
    start = time.perf_counter()
    if jit:
        function = jit(function, threads=task.threads)
    elif hasattr(function, "enable_caching"):
        function.enable_caching()  # Later runs load the same machine code instead of compiling.
    wrapping = time.perf_counter() - start

    first, outputs = timed_call(function, case.inputs())
    warm = timed_call(function, case.inputs())[0]
    times: list[float] = []
    deadline = time.perf_counter() + task.budget
    while len(times) < (MOST_REPEATS if time.perf_counter() < deadline else LEAST_REPEATS):
        times.append(timed_call(function, case.inputs())[0])

    # Validation comes last, because taking a norm wakes the threads of OpenBLAS.
    if task.contestant == "numpy":
        task.reference.write_bytes(pickle.dumps(outputs))
    reference = pickle.loads(task.reference.read_bytes())
    arrays = sum(isinstance(each, np.ndarray) for each in case.inputs())
    if not jit and len(outputs) == arrays:
        # Some Numba variants leave their result in an argument, and do not also return it.
        reference = reference[len(reference) - arrays :]
    if len(outputs) != len(reference):
        return Measurement(error=f"{len(outputs)} outputs where NumPy has {len(reference)}")
    rule = benchmark.description
    for position, (expected, actual) in enumerate(zip(reference, outputs, strict=True)):
        if not agrees(expected, actual, rule.rtol, rule.atol, rule.norm_error):
            return Measurement(error=f"output {position} differs from NumPy's")
    return Measurement(
        median=statistics.median(times),
        repeats=len(times),
        cold_compile=wrapping + first - warm if jit else None,
        import_time=import_time if jit else None,
    )


def main() -> None:
    try:
        measurement = measure(Task.model_validate_json(sys.argv[1]))
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        measurement = Measurement(error=f"{type(error).__name__}: {first_line}")
    Path(sys.argv[2]).write_text(measurement.model_dump_json())


if __name__ == "__main__":
    main()
