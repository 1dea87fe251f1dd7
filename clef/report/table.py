"""Reports for people to read."""

import statistics
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Column, Table

from clef.report import sheets
from clef.report.changes import Change, Comparison
from clef.report.models import CorpusReport, ProgramReport

STATUS_STYLES = {"ok": None, "refused": "yellow", "failed": "red", "mismatch": "red"}
ESTIMATE_HEADERS = ("cost before", "cost after", "work /span")
COUNT_HEADERS = ("ops before", "ops after")
TIMING_HEADERS = ("native ms", "Python ms", "speed -up")
# Rows that go to a file or a pipe are never folded.
UNLIMITED_WIDTH = 10_000
MOST_LINES = 12  # of the rules, and of the regions, that changed
MOST_NAMES = 20  # in one line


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
    table = _table(
        dict.fromkeys(["program", "status", "stop"], False) | dict.fromkeys(figures, True)
    )
    for program in report.programs:
        table.add_row(*_cells(program, timed, counted), style=STATUS_STYLES[program.status])
    console.print(table)
    console.print()
    matched = tuple(each for each in report.ablations if each.programs)
    _print_sheet(
        sheets.ablations(report.model_copy(update={"ablations": matched})).shown(), console
    )
    if idle := [each.without for each in report.ablations if not each.programs]:
        console.print(f"matched nowhere: {_some(idle)}", soft_wrap=True)
    for line in (*report.faults, summary(report)):
        console.print(line, soft_wrap=True)


def print_comparison(comparison: Comparison, console: Console) -> None:
    """Programs that did not change are only counted."""
    changed = [change for change in comparison.programs if not change.is_quiet]
    shown = sheets.changes(changed).shown("compile time", "base ms", "new ms")
    _print_sheet(shown, console)
    rules = sheets.rule_changes(comparison).shown()
    _print_sheet(replace(rules, rows=rules.rows[:MOST_LINES]), console)
    regions = [f"{change.name} {line}" for change in changed for line in change.regions]
    lines = regions[:MOST_LINES]
    for what, count in (("rules", len(rules.rows)), ("regions", len(regions))):
        if count > MOST_LINES:
            lines.append(f"{count - MOST_LINES} more {what} changed; --report lists them")
    faults = (each for each in changed if each.message and each.status[0] != each.status[1])
    lines += [f"{each.name} {each.status[1]}: {each.message}" for each in faults]
    for line in (*lines, *comparison_summary(comparison)):
        console.print(line, soft_wrap=True)


def comparison_summary(comparison: Comparison) -> list[str]:
    programs = comparison.programs
    lines = [
        f"{name}: {before or 'none'} → {after or 'none'}"
        for name, (before, after) in comparison.settings.items()
    ]
    lines.append(_tally(programs))
    for what, names in {
        "in the base only": [each.name for each in programs if each.status[1] is None],
        "in the new run only": [each.name for each in programs if each.status[0] is None],
        "paired by name": [" and ".join(each.paths) for each in programs if each.paths],
    }.items():
        lines += [f"{what}: {_some(names)}"] * bool(names)
    if mean := comparison.speedup:
        lines.append(f"geometric mean speed-up of what changed: {mean}, {mean.verdict}")
    if comparison.drift is not None:
        lines.append(f"timings with no reason to change moved by up to {comparison.drift:.0%}")
    elif all(None in each.status for each in programs):
        lines.append("the runs have no program in common")
    elif not mean:
        lines.append("no program was timed in both runs; --time does that")
    return lines


def _tally(programs: Sequence[Change]) -> str:
    def listed(counts: Mapping[str, int]) -> str:
        return ", ".join(f"{count} {what}" for what, count in counts.items() if count)

    verdicts = Counter(each.speedup.verdict for each in programs if each.speedup)
    speeds = listed({each: verdicts[each] for each in ("faster", "slower", "within noise")})
    statuses = [each.status for each in programs if None not in each.status]
    parts = {
        "with new code": sum(each.same_code is False for each in programs),
        "with the same code": sum(each.same_code is True for each in programs),
        "with another status": sum(before != after for before, after in statuses),
        "in one run only": len(programs) - len(statuses),
    }
    total = f"{len(programs)} program{'s' * (len(programs) != 1)}"
    return ": ".join(filter(None, [total, listed(parts)])) + f"; of these, {speeds}" * bool(speeds)


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + f" and {more} more" * (more > 0)


def _table(is_figure: dict[str, bool]) -> Table:
    """Only the first column, of names, is folded."""
    first, *others = is_figure
    return Table(
        Column(first, overflow="fold"),
        *(
            Column(
                name.replace(" ", "\n"),
                no_wrap=True,
                justify="right" if is_figure[name] else "left",
            )
            for name in others
        ),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )


def _print_sheet(sheet: sheets.Sheet, console: Console) -> None:
    if sheet.rows:
        table = _table({name: bool(spec) for name, spec in sheet.formats.items()})
        for row in sheet.rows:
            table.add_row(*sheet.texts(row))
        console.print(table)
        console.print()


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


def summary(report: CorpusReport) -> str:
    counts = Counter(program.status for program in report.programs)
    text = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    if checked := sum(program.checked for program in report.programs):
        text += f"; {checked} checked against the reference"
    if speedups := [program.timing.speedup for program in report.programs if program.timing]:
        text += f"; geometric mean speed-up {statistics.geometric_mean(speedups):.2f}"
    if ratios := [program.operations.ratio for program in report.programs if program.operations]:
        mean = statistics.geometric_mean(ratios)
        text += f"; operations after over before: geometric mean {mean:.2f}, most {max(ratios):.2f}"
    return text
