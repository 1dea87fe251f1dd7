"""The main job: every program of a corpus goes through the compiler, and a report comes out."""

import argparse
import contextlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from clef.cli import exits, flags, values
from clef.cli.examination import Job, examine, unfinished
from clef.cli.workers import run_tasks
from clef.corpora import Entry, discover
from clef.report.models import CorpusReport, ProgramReport
from clef.report.table import plain_console, print_table
from clef.toolchain import host
from clef.toolchain.tools import find_tools

DEFAULT_TIMEOUT_SECONDS = 300


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    return exits.guarded(lambda: _run(arguments))


def _run(arguments: argparse.Namespace) -> int:
    # Whatever would fail every program is found before the first one starts.
    options = flags.compile_options(arguments)
    entries = discover(arguments.paths)
    threads = arguments.threads
    if arguments.check or arguments.time:
        find_tools()
        threads = threads or host.default_threads()
    if arguments.out is not None:
        arguments.out.mkdir(parents=True, exist_ok=True)

    job = Job(
        options,
        arguments.out,
        arguments.check,
        arguments.time,
        arguments.tolerance,
        threads,
        arguments.count,
    )
    jobs = arguments.jobs or (1 if arguments.time else host.usable_cores())
    report = _examine_all(job, entries, jobs, arguments.timeout)
    if arguments.json:
        print(report.model_dump_json(indent=2))
    else:
        print_table(report, plain_console())
    all_ok = all(program.status == "ok" for program in report.programs)
    return exits.SUCCESS if all_ok else exits.NEGATIVE_FINDING


def _examine_all(job: Job, entries: list[Entry], jobs: int, timeout: float) -> CorpusReport:
    rows: dict[int, ProgramReport] = {}
    console = plain_console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        contextlib.closing(run_tasks(partial(examine, job), entries, jobs, timeout)) as endings,
    ):
        progress = bar.add_task("", total=len(entries))
        for ending in endings:
            row = ending.last or unfinished(entries[ending.index])
            if ending.failure is not None and row.status == "mismatch":
                message = f"{row.message}; the search for the rules that cause it {ending.failure}"
                row = row.replace(message=message)
            elif ending.failure is not None:
                message = f"{row.message or row.path}: {ending.failure}"
                row = row.replace(status="failed", message=message)
            rows[ending.index] = row
            bar.advance(progress)
            if not console.is_terminal:
                console.print(f"[{len(rows)}/{len(entries)}] {row.name} {row.status}")
    return CorpusReport(programs=tuple(rows[index] for index in range(len(entries))))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m clef.saturate",
        description="Take programs through saturation, extraction, scheduling and emission.",
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="default: the bundled corpus")
    add("--out", type=Path, metavar="DIR", help="keep each program's MLIR, hypergraph and e-graph")
    add("--check", action="store_true", help="compare native code with the reference")
    add(
        "--tolerance",
        type=values.non_negative_number,
        metavar="T",
        help="the relative error that --check allows in floats "
        "(default: 1e-9 for float64, 1e-4 for float32, 1e-6 in text)",
    )
    add("--time", action="store_true", help="time native code and the reference")
    add("--count", action="store_true", help="count the operations that each script executes")
    add("--json", action="store_true", help="print JSON in place of the table")
    add(
        "--jobs",
        type=values.positive_integer,
        metavar="N",
        help="programs at a time (default: one for each core, or 1 with --time)",
    )
    add(
        "--timeout",
        type=values.positive_number,
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="S",
        help="seconds after which a program has failed (default: %(default)s)",
    )
    flags.add_threads(parser)
    flags.add_compile_options(parser)
    return parser
