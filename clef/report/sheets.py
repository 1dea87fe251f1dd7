"""Reports as tables of plain values, which become CSV, HTML or text."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from clef.report.changes import Change, Comparison, contribution
from clef.report.models import CorpusReport, ProgramReport

STAGES = ("load", "saturate", "extract", "schedule", "emit")
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Sheet:
    formats: dict[str, str]  # by column; an empty one is text
    rows: list[tuple[Any, ...]]  # None is a blank

    def csv(self) -> str:
        def cell(value: object) -> object:
            if isinstance(value, float):
                return f"{value:.6g}"
            is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA)
            return f"'{value}" if is_formula else value

        writer = csv.writer(text := io.StringIO())
        writer.writerow(name.replace(" ", "_").replace("-", "") for name in self.formats)
        writer.writerows(map(cell, row) for row in self.rows)
        return text.getvalue()

    def shown(self, *hidden: str) -> "Sheet":
        """For a reader: without these columns, and without any that is blank throughout."""
        kept = {
            at: name
            for at, name in enumerate(self.formats)
            if name not in hidden and any(row[at] not in (None, "") for row in self.rows)
        }
        formats = {name: self.formats[name] for name in kept.values()}
        return Sheet(formats, [tuple(row[at] for at in kept) for row in self.rows])

    def texts(self, row: Sequence[Any]) -> list[str]:
        cells = zip(row, self.formats.values(), strict=True)
        return ["" if value is None else format(value, spec) for value, spec in cells]


def _sheet(formats: dict[str, str], rows: Iterable[dict[str, Any]]) -> Sheet:
    return Sheet(formats, [tuple(map(row.get, formats)) for row in rows])


def programs(report: CorpusReport) -> Sheet:
    formats = {"program": "", "status": "", "stop": "", "iterations": ",", "nodes": ","}
    formats |= {f"{stage} seconds": ".2f" for stage in ("compile", *STAGES)}
    formats |= dict.fromkeys(["cost before", "cost after", "work", "span"], ".3g")
    formats |= dict.fromkeys(["operations before", "operations after"], ",")
    formats |= {"native ms": ".3f", "reference ms": ".3f", "speed-up": ".2f", "noise": ".0%"}
    return _sheet(formats | {"path": "", "message": ""}, map(_program, report.programs))


def _program(row: ProgramReport) -> dict[str, Any]:
    cells: dict[str, Any] = {"program": row.name, "status": row.status, "stop": row.stop}
    cells |= {"path": row.path, "message": row.message, "work": row.work, "span": row.span}
    cells |= {"cost before": row.cost_before, "cost after": row.cost_after}
    cells |= {f"{stage} seconds": seconds for stage, seconds in row.stage_seconds.items()}
    if row.stop:
        cells |= {"iterations": row.iterations, "nodes": row.nodes, "compile seconds": row.seconds}
    if counts := row.operations:
        cells |= {"operations before": counts.before, "operations after": counts.after}
    if timing := row.timing:
        cells["native ms"] = 1000 * timing.native_seconds
        cells["reference ms"] = 1000 * timing.reference_seconds
        cells |= {"speed-up": timing.speedup, "noise": timing.noise}
    return cells


def rules(report: CorpusReport) -> Sheet:
    """Over all the programs, with the most used rule first."""
    topics = {rule: topic for topic, own in report.topics.items() for rule in own}
    matches, uses, users = Counter(dict.fromkeys(topics, 0)), Counter[str](), Counter[str]()
    seconds: dict[str, float] = defaultdict(float)
    for row in report.programs:
        matches.update(row.rule_matches)
        uses.update(row.rule_uses)
        users.update([*(row.rule_uses or ())])
        for name, taken in row.rule_seconds.items():
            seconds[name] += taken
    names = sorted(matches, key=lambda name: (-uses[name], -matches[name], name))
    return Sheet(
        {"rule": "", "topic": "", "matches": ",", "ms": ",.1f", "uses": ",", "programs": ","},
        [(n, topics.get(n), matches[n], 1000 * seconds[n], uses[n], users[n]) for n in names],
    )


def rules_by_program(programs: Iterable[ProgramReport]) -> Sheet:
    """Only the rules that matched."""
    rows = [
        (row.name, name, count, 1000 * row.rule_seconds.get(name, 0), uses.get(name, 0))
        for row in programs
        for uses in [row.rule_uses or {}]
        for name, count in sorted(row.rule_matches.items(), key=lambda n: -uses.get(n[0], 0))
        if count
    ]
    return Sheet({"program": "", "rule": "", "matches": ",", "ms": ",.1f", "uses": ","}, rows)


def regions(row: ProgramReport) -> Sheet:
    formats = {"line": "d", "shape": "", "realization": "", "reason": ""}
    return _sheet(formats, map(dict, row.regions))


def growth(report: CorpusReport) -> Sheet:
    rows = [
        (row.name, number, iteration, nodes)
        for row in report.programs
        for number, sizes in enumerate(row.growth, 1)
        for iteration, nodes in enumerate(sizes)
    ]
    return Sheet({"program": "", "round": "d", "iteration": "d", "nodes": ","}, rows)


def ablations(report: CorpusReport) -> Sheet:
    formats = {"without": "", "matched": ",", "code changed": ",", "broken": ",", "nodes": ".2f"}
    formats |= {"operations": ".2f", "time": ".2f", "noise": ".0%", "slowed most": ""}
    rows = []
    for each in (contribution(report, ablation) for ablation in report.ablations):
        counts = each.without, each.matched, each.changed, each.broken or None
        time = (each.time.ratio, each.time.noise) if each.time else (None, None)
        rows.append((*counts, each.nodes, each.operations, *time, each.most))
    return Sheet(formats, rows)


def changes(programs: Iterable[Change]) -> Sheet:
    """Each figure as the new run's over the base's, but for the speed-up."""
    formats = {"program": "", "status": "", "code": ""}
    formats |= dict.fromkeys(["nodes", "compile time", "cost", "operations"], ".2f")
    formats |= {"base ms": ".3f", "new ms": ".3f", "speed-up": ".2f", "noise": ".0%", "verdict": ""}
    return _sheet(formats, map(_change, programs))


def _change(change: Change) -> dict[str, Any]:
    before, after = (each or "absent" for each in change.status)
    cells: dict[str, Any] = {
        "program": change.name,
        "status": after if before == after else f"{before} → {after}",
        "code": {True: "same", False: "changed", None: None}[change.same_code],
    }
    pairs = {"nodes": change.nodes, "compile time": change.compile_seconds}
    pairs |= {"cost": change.cost, "operations": change.operations}
    cells |= {name: pair[1] / pair[0] for name, pair in pairs.items() if pair and pair[0]}
    if (times := change.native_seconds) and (speedup := change.speedup):
        cells |= {"base ms": 1000 * times[0], "new ms": 1000 * times[1]}
        cells |= {"speed-up": speedup.ratio, "noise": speedup.noise, "verdict": speedup.verdict}
    return cells


def rule_changes(comparison: Comparison) -> Sheet:
    """A rule that starts or ceases to match comes first, since it is likely the cause."""

    def rank(counts: tuple[int, int]) -> tuple[bool, float]:
        return min(counts) > 0, min(counts) / max(*counts, 1)

    names = ["base matches", "new matches", "base uses", "new uses"]
    ranked = sorted(comparison.rules, key=lambda rule: rank(rule.matches))
    rows = [(rule.name, *rule.matches, *(rule.uses or (None, None))) for rule in ranked]
    return Sheet({"rule": "", **dict.fromkeys(names, ",")}, rows)
