"""What the main job does with one program, inside a worker process."""

import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clef import modules, pipeline
from clef.cli.comparison import differences
from clef.cli.execution import (
    Outcome,
    run_bril,
    run_clef,
    run_executable,
    run_function,
    run_module,
    run_net,
    run_python,
)
from clef.cli.program import Program, figures, load_program
from clef.corpora import Entry
from clef.hypergraph.errors import ClefError, Refusal
from clef.hypergraph.extract import serialized
from clef.hypergraph.profile import executed_operations
from clef.hypergraph.storage import dumps
from clef.kernel import Kernel
from clef.options import Options
from clef.report.models import Operations, ProgramReport, Timing
from clef.saturate.blame import culprits

# A timing is the best of this many runs, or of as many as start within this time.
TIMING_RUNS = 10
TIMING_SECONDS = 1.0

type Runner = Callable[[], Outcome]


@dataclass(frozen=True)
class Job:
    options: Options
    out: Path | None
    check: bool
    time: bool
    tolerance: float | None
    threads: int | None
    count: bool


def unfinished(entry: Entry) -> ProgramReport:
    return ProgramReport(name=entry.name, path=str(entry.path), status="failed")


def examine(job: Job, entry: Entry) -> Iterator[ProgramReport]:
    """Yield the program's row last, and before each step the row that stands if the step dies."""
    row = unfinished(entry)
    try:
        for row in _steps(job, entry):
            yield row
    except Refusal as refusal:
        yield row.replace(status="refused", message=str(refusal))
    except (ClefError, OSError) as error:
        yield row.replace(message=f"{row.message}: {error}")
    # A panic in a Rust extension is not an `Exception`.
    except BaseException as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"internal {type(error).__name__} at {frame.filename}:{frame.lineno}: {error}"
        yield row.replace(message=f"{row.message}: {cause}")


def _steps(job: Job, entry: Entry) -> Iterator[ProgramReport]:
    def during(row: ProgramReport, step: str) -> ProgramReport:
        return row.replace(status="failed", message=f"{entry.path}: while {step}")

    yield during(unfinished(entry), "compiling")
    start = time.perf_counter()
    program = load_program(entry, job.options)
    compilation = pipeline.compile_graph(program.graph, job.options)
    row = figures(entry, compilation).replace(seconds=time.perf_counter() - start)
    if job.out is not None:
        (job.out / f"{entry.name}.mlir").write_text(compilation.mlir, encoding="utf-8")
        stored = dumps(compilation.scheduled)
        (job.out / f"{entry.name}.hypergraph.json").write_text(stored, encoding="utf-8")
        egraph = serialized.dumps(compilation.problem)
        (job.out / f"{entry.name}.egraph.json").write_text(egraph, encoding="utf-8")

    if job.count and program.case is None and not entry.is_mlir:
        yield during(row, "counting its operations")
        before, after = map(executed_operations, (compilation.source, compilation.extracted))
        row = row.replace(operations=Operations(before=before, after=after))

    if (job.check or job.time) and (not entry.is_mlir or modules.can_run(program.graph)):
        # The reference goes first: OpenMP's threads spin for a while after native code returns.
        yield during(row, "running the reference")
        reference = _reference_runner(program)
        expected = reference()
        reference_seconds = _best_seconds(reference) if job.time else 0.0

        yield during(row, "building and running native code")
        native = _native_runner(program, job)
        actual = native()
        if job.check:
            row = row.replace(checked=True)
            stated = program.case.tolerance if program.case else None
            if entry.is_bril and not job.options.fast_math:
                stated = 0.0
            tolerance = stated if job.tolerance is None else job.tolerance
            if difference := next(differences(actual, expected, tolerance), None):
                yield (row := row.replace(status="mismatch", message=f"{entry.path}: {difference}"))
                cause = _culprits(program, job, expected, tolerance)
                row = row.replace(message=f"{row.message}; {cause}")
        if job.time and row.status == "ok":
            best = _best_seconds(native)
            row = row.replace(
                timing=Timing(native_seconds=best, reference_seconds=reference_seconds)
            )
    yield row


def _culprits(program: Program, job: Job, expected: Outcome, tolerance: float | None) -> str:
    known: dict[str, bool] = {}  # by the emitted text, which most rules do not change

    def differs(options: Options) -> bool:
        try:
            text = pipeline.compile_graph(program.graph, options).mlir
            if text not in known:
                actual = _native_runner(program, replace(job, options=options))()
                known[text] = any(differences(actual, expected, tolerance))
        except ClefError:
            return True
        return known[text]

    return culprits(job.options, differs)


def _reference_runner(program: Program) -> Runner:
    case = program.case
    if program.entry.is_bril:
        return partial(run_bril, program.entry.path)
    if program.entry.is_mlir:
        return partial(run_module, program.graph)
    if program.entry.is_net:
        return partial(run_net, program.entry.path)
    if program.entry.is_clef:
        return partial(run_clef, program.entry.path)
    if case is None:
        return partial(run_python, program.entry.path)
    return lambda: run_function(case.function, case.inputs())


def _native_runner(program: Program, job: Job) -> Runner:
    case = program.case
    if case is None:
        return partial(run_executable, pipeline.executable(program.graph, job.options), job.threads)
    kernel = Kernel(case.function, job.options, job.threads)
    return lambda: run_function(kernel, case.inputs())


def _best_seconds(run: Runner) -> float:
    deadline = time.monotonic() + TIMING_SECONDS
    times = [run().seconds]
    while len(times) < TIMING_RUNS and time.monotonic() < deadline:
        times.append(run().seconds)
    return min(times)
