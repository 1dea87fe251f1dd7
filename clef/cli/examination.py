"""What the main job does with one program, inside a worker process."""

import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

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
from clef.explanation import rule_uses
from clef.hypergraph.builder import Builder
from clef.hypergraph.errors import ClefError, Refusal
from clef.hypergraph.extract import serialized
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.profile import executed_operations
from clef.hypergraph.storage import dumps
from clef.kernel import Kernel
from clef.options import Options
from clef.report.models import Operations, ProgramReport, Timing
from clef.saturate.blame import culprits
from clef.toolchain import host

# A side is timed the most times, unless its seconds are over first; and always the fewest.
MOST_RUNS, FEWEST_RUNS, TIMING_SECONDS = 10, 3, 1.0
SUFFIXES = (".mlir", ".hypergraph.json", ".egraph.json")

type Runner = Callable[[], Outcome]


@dataclass(frozen=True)
class Job:
    """What is to be done with each program."""

    options: Options
    check: bool = False
    time: bool = False
    count: bool = False
    uses: bool = False  # find the rules that the extracted program rests on
    files: bool = False  # send back the MLIR, the hypergraph and the e-graph
    tolerance: float | None = None
    threads: int | None = None


@dataclass(frozen=True)
class Task:
    job: Job
    entry: Entry
    # In an ablation: what is left out, and the digest of the code that all the rules gave.
    without: str | None = None
    full_code: str = ""


@dataclass(frozen=True)
class Finding:
    row: ProgramReport
    files: dict[str, str]  # by their suffixes


def unfinished(entry: Entry) -> ProgramReport:
    return ProgramReport(name=entry.name, path=str(entry.path), status="failed")


def examine(task: Task) -> Iterator[Finding]:
    """Yield the program's row last, and before each step the row that stands if the step dies."""
    row, files = unfinished(task.entry), dict[str, str]()
    try:
        for row in _steps(task, files):
            yield Finding(row, files)
        return
    except Refusal as refusal:
        row = row.replace(status="refused", message=str(refusal))
    except (ClefError, OSError) as error:
        row = row.replace(message=f"{row.message}: {error}")
    except MemoryError:
        row = row.replace(message=f"{row.message}: ran out of memory")
    # A panic in a Rust extension is not an `Exception`.
    except BaseException as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"internal {type(error).__name__} at {frame.filename}:{frame.lineno}: {error}"
        row = row.replace(message=f"{row.message}: {cause}")
    yield Finding(row, files)


def _during(row: ProgramReport, step: str) -> ProgramReport:
    return row.replace(status="failed", message=f"{row.path}: while {step}")


def _steps(task: Task, files: dict[str, str]) -> Iterator[ProgramReport]:
    job, entry = task.job, task.entry
    if task.without is not None:
        fewer = job.options.model_copy(update={"without": (*job.options.without, task.without)})
        job = replace(job, options=fewer)

    yield _during(unfinished(entry), "compiling")
    start = time.perf_counter()
    program = load_program(entry, job.options)
    loading = time.perf_counter() - start
    _load_rules(job.options)
    compilation = pipeline.compile_graph(program.graph, job.options)
    stages = {"load": loading, **compilation.seconds}
    row = figures(entry, compilation, job.options)
    row = row.replace(seconds=sum(stages.values()), stage_seconds=stages)
    if job.files:
        graphs = dumps(compilation.scheduled), serialized.dumps(compilation.problem)
        files.update(zip(SUFFIXES, (compilation.mlir, *graphs), strict=True))
    if row.code == task.full_code:
        yield row
        return

    if job.uses:
        yield _during(row, "finding the uses of rules")
        row = row.replace(rule_uses=rule_uses(program.graph, job.options))
    if job.count and program.case is None and not entry.is_mlir:
        yield _during(row, "counting its operations")
        before, after = map(executed_operations, (compilation.source, compilation.extracted))
        row = row.replace(operations=Operations(before=before, after=after))
    if (job.check or job.time) and (not entry.is_mlir or modules.can_run(program.graph)):
        yield from _native_steps(program, job, row, None if task.without is None else task.job)
    else:
        yield row


def _load_rules(options: Options) -> None:
    """Otherwise whichever program came first would be charged for it."""
    nothing = Function(PROGRAM, Builder().root.close([]), {"public": True})
    pipeline.saturate(Hypergraph((nothing,)), options)


def _native_steps(
    program: Program, job: Job, row: ProgramReport, full: Job | None
) -> Iterator[ProgramReport]:
    """Native code is timed against the reference, or in an ablation against the `full` job's."""
    reference_runs: tuple[float, ...] = ()
    if job.check or not full:
        # The reference goes first: OpenMP's threads spin for a while after native code returns.
        yield _during(row, "running the reference")
        reference = _reference_runner(program)
        expected = reference()
        if job.time and not full:
            (reference_runs,) = _timed(reference, fewest=1)

    yield _during(row, "building and running native code")
    native = _native_runner(program, job)
    actual = native()
    if job.check:
        row, tolerance = row.replace(checked=True), _tolerance(program, job)
        if difference := next(differences(actual, expected, tolerance), None):
            yield (row := row.replace(status="mismatch", message=f"{row.path}: {difference}"))
            cause = _culprits(program, job, expected, tolerance)
            row = row.replace(message=f"{row.message}; {cause}")
    if job.time and row.status == "ok":
        if full:
            (with_all := _native_runner(program, full))()
            runs, reference_runs = _timed(native, with_all)
        else:
            (runs,) = _timed(native)
        timing = Timing(
            native_seconds=min(runs),
            reference_seconds=min(reference_runs),
            native_runs=runs,
            reference_runs=reference_runs,
            threads=job.threads or host.default_threads(),
            machine=host.description(),
        )
        row = row.replace(timing=timing)
    yield row


def _tolerance(program: Program, job: Job) -> float | None:
    if job.tolerance is not None:
        return job.tolerance
    if program.entry.is_bril and not job.options.fast_math:
        return 0.0
    return program.case.tolerance if program.case else None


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


def _timed(*sides: Runner, fewest: int = FEWEST_RUNS) -> list[tuple[float, ...]]:
    """Each side's times. The sides take turns, so that a busy spell slows them alike."""
    deadline = time.monotonic() + TIMING_SECONDS * len(sides)
    turns: list[list[float]] = []
    while len(turns) < (MOST_RUNS if time.monotonic() < deadline else fewest):
        turns.append([run().seconds for run in sides])
    return [*zip(*turns, strict=True)]
