"""Reports for people to read."""

import statistics
import sys
from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Column, Table

from clef.report.models import CorpusReport, ProgramReport

STATUS_STYLES = {"ok": None, "refused": "yellow", "failed": "red", "mismatch": "red"}
ESTIMATE_HEADERS = ("cost before", "cost after", "work /span")
COUNT_HEADERS = ("ops before", "ops after")
TIMING_HEADERS = ("native ms", "Python ms", "speed -up")
# Rows that go to a file or a pipe are never folded.
UNLIMITED_WIDTH = 10_000


def plain_console(stderr: bool = False) -> Console:
    """Names and messages come from users, so nothing in them is read as markup."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else UNLIMITED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def print_table(report: CorpusReport, console: Console) -> None:
    # Measured times take the place of the estimates, so that a row fits in 80 columns.
    timed = any(program.timing for program in report.programs)
    figures = ["nodes", "compile s", *(TIMING_HEADERS if timed else ESTIMATE_HEADERS)]
    if counted := any(program.operations for program in report.programs) and not timed:
        figures[2:4] = COUNT_HEADERS
    table = Table(
        Column("program", overflow="fold"),
        *(Column(header, no_wrap=True) for header in ("status", "stop")),
        *(Column(header.replace(" ", "\n"), no_wrap=True, justify="right") for header in figures),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    for program in report.programs:
        table.add_row(*_cells(program, timed, counted), style=STATUS_STYLES[program.status])
    console.print(table)
    console.print()
    for program in report.programs:
        if program.status != "ok":
            console.print(f"{program.name} {program.status}: {program.message}", soft_wrap=True)
    console.print(_summary(report), soft_wrap=True)


def statistics_lines(program: ProgramReport) -> list[str]:
    """What `--stats` says about one compilation."""
    stages = ", ".join(f"{stage} {seconds:.3f}" for stage, seconds in program.stage_seconds.items())
    matches = Counter(program.rule_matches).most_common()
    return [
        f"stop: {program.stop}, after {program.iterations} iterations and {program.nodes} nodes",
        f"cost: {_figure(program.cost_before)} before, {_figure(program.cost_after)} after",
        f"work: {_figure(program.work)}, span: {_figure(program.span)}",
        f"extraction: {'' if program.optimal else 'not '}proved optimal",
        f"seconds: {stages}",
        *(f"line {r.line}: {r.shape}, {r.realization} ({r.reason})" for r in program.regions),
        *(f"rule {name}: {count}" for name, count in matches if count),
    ]


def _cells(program: ProgramReport, timed: bool, counted: bool) -> list[str]:
    cells = [program.name, program.status]
    if program.stop is None:
        return cells
    cells += [program.stop, f"{program.nodes:,}", f"{program.seconds:.2f}"]
    if not timed:
        parallelism = program.work / program.span if program.work and program.span else None
        pair = (program.cost_before, program.cost_after)
        if counted:
            ops = program.operations
            pair = (ops.before, ops.after) if ops else (None, None)
        cells += map(_figure, (*pair, parallelism))
    if timing := program.timing:
        cells += [
            f"{timing.native_seconds * 1000:.3f}",
            f"{timing.reference_seconds * 1000:.3f}",
            f"{timing.speedup:.2f}",
        ]
    return cells


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3g}"


def _summary(report: CorpusReport) -> str:
    counts = Counter(program.status for program in report.programs)
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    if checked := sum(program.checked for program in report.programs):
        summary += f"; {checked} checked against the reference"
    if speedups := [program.timing.speedup for program in report.programs if program.timing]:
        summary += f"; geometric mean speed-up {statistics.geometric_mean(speedups):.2f}"
    if ratios := [program.operations.ratio for program in report.programs if program.operations]:
        mean = statistics.geometric_mean(ratios)
        summary += (
            f"; operations after over before: geometric mean {mean:.2f}, most {max(ratios):.2f}"
        )
    return summary
