"""The main job: every program of a corpus goes through the compiler, and a report comes out."""

import argparse
import hashlib
import os
from collections.abc import Callable, Generator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from clef import targets
from clef.cli import ablation, exits, flags, values
from clef.cli.examination import Finding, Job, Task, examine
from clef.cli.outputs import write_report
from clef.cli.saved import SavedRows
from clef.cli.sweep import Sweep
from clef.cli.workers import Ending, run_tasks
from clef.corpora import discover
from clef.hypergraph.errors import ClefError
from clef.report.models import CorpusReport
from clef.report.table import plain_console, print_table
from clef.saturate.files import rule_files
from clef.toolchain import host
from clef.toolchain.tools import find_tools

DEFAULT_TIMEOUT_SECONDS = 300


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    return exits.guarded(lambda: _run(arguments))


def _run(arguments: argparse.Namespace) -> int:
    # Whatever would fail every program is found before the first one starts.
    job = _job(arguments)
    topics = ablation.rules_by_topic(job.options) if arguments.ablate or arguments.report else {}
    paths, left_out = _paths_and_ablations(arguments, topics)
    tasks = [Task(job, entry) for entry in discover(paths)]
    run = _runner(arguments)
    for folder in filter(None, (arguments.out, arguments.report)):
        folder.mkdir(parents=True, exist_ok=True)

    saved = SavedRows(job, paths, resume=arguments.resume)
    sweep, settings = Sweep(run, saved, arguments.out, arguments.resume), _settings(job)
    rows = sweep.rows(tasks)
    done = [*zip(tasks, rows, strict=True)]
    ablations = ablation.ablate(sweep.rows, done, left_out) if left_out else ()
    report = CorpusReport(
        programs=tuple(rows), settings=settings, topics=topics, ablations=ablations
    )
    if arguments.json:
        print(report.model_dump_json(indent=2))
    else:
        print_table(report, plain_console())
    if arguments.report:
        from clef.report.pages import run_files  # which imports a plotting library

        write_report(arguments.report, run_files(report))
    return exits.NEGATIVE_FINDING if report.faults else exits.SUCCESS


def _job(arguments: argparse.Namespace) -> Job:
    return Job(
        flags.compile_options(arguments),
        check=arguments.check,
        time=arguments.time,
        count=arguments.count,
        uses=arguments.report is not None,
        files=arguments.out is not None,
        tolerance=arguments.tolerance,
        threads=arguments.threads,
    )


def _paths_and_ablations(
    arguments: argparse.Namespace, topics: ablation.Groups
) -> tuple[list[Path], ablation.Groups]:
    if arguments.ablate is None:
        return arguments.paths, {}
    try:
        return arguments.paths, ablation.groups(topics, arguments.ablate)
    except ClefError:
        if not os.path.exists(arguments.ablate):
            raise
        # A bare --ablate has taken the path after it for its value.
        return [Path(arguments.ablate), *arguments.paths], topics


def _runner(
    arguments: argparse.Namespace,
) -> Callable[[Sequence[Task]], Generator[Ending[Finding]]]:
    if arguments.cluster is not None:
        if not find_spec("distributed"):
            raise ClefError("--cluster needs Dask: install Clef with the extra `cluster`")
        from clef.cli.cluster.dispatch import run_on_cluster

        jobs = arguments.jobs or 1
        return partial(run_on_cluster, arguments.cluster, jobs=jobs, timeout=arguments.timeout)
    if arguments.check or arguments.time:
        find_tools()
        if not arguments.threads:
            host.default_threads()  # which refuses a bad CLEF_THREADS
    jobs = arguments.jobs or (1 if arguments.time else host.usable_cores())
    return partial(run_tasks, examine, jobs=jobs, timeout=arguments.timeout)


def _settings(job: Job) -> dict[str, str]:
    """What `clef compare` names if it differs. A digest stands for the contents of files."""

    def digest(*parts: object) -> str:
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]

    options, files = job.options, rule_files(job.options.rules)
    shown = options.model_dump(exclude={"limits", "cost_model", "unchecked"})
    shown |= {f"max_{name}": value for name, value in options.limits}
    shown |= {
        "rules": ", ".join(f"{f.name} ({digest(f.text)})" for f in files if not f.is_bundled),
        "without": ", ".join(options.without),
        "target": f"{options.target} ({digest(targets.resolve(options))})",
        "bundled rules": digest(*(file.text for file in files if file.is_bundled)),
    }
    return {
        name.replace("_", "-"): "" if value is None else str(value) for name, value in shown.items()
    }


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
    add("--report", type=Path, metavar="DIR", help="write an HTML report, its plots, CSV and JSON")
    add(
        "--ablate",
        nargs="?",
        const="topics",
        metavar="WHAT",
        help="leave out in turn each of the `topics` (the default), the `rules`, or NAME,NAME...",
    )
    add(
        "--jobs",
        type=values.positive_integer,
        metavar="N",
        help="programs at a time (default: one for each core, or 1 with --time; "
        "on a cluster, 1 for each worker)",
    )
    add("--cluster", metavar="ADDRESS", help="run the jobs on the workers of this Dask scheduler")
    add("--resume", action="store_true", help="keep the rows that this command saved before")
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
