"""What differs between two runs of the main job, and which changes of time are more than noise."""

import math
import statistics
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import PurePath
from typing import Literal, NamedTuple

from clef.report.models import Ablation, CorpusReport, ProgramReport, Record, Status, spread

# With fewer programs whose code is the same, the references' times show the drift too.
FEWEST_CONTROLS = 5
# The share of unchanged timings that the drift covers.
COVERED = 0.95

type Verdict = Literal["faster", "slower", "within noise", "same code"]


class Speedup(Record):
    ratio: float
    noise: float  # a share of the ratio
    verdict: Verdict

    def __str__(self) -> str:
        return f"{self.ratio:.2f} ± {self.noise:.0%}"


class Change(Record):
    """Each pair is of the base and the new run, with None for what one of them lacks."""

    name: str
    status: tuple[Status | None, Status | None]
    message: str = ""  # of the new run
    paths: tuple[str, str] | None = None  # if they differ
    same_code: bool | None = None
    nodes: tuple[int, int] | None = None
    compile_seconds: tuple[float, float] | None = None
    cost: tuple[float, float] | None = None
    operations: tuple[int, int] | None = None
    native_seconds: tuple[float, float] | None = None
    speedup: Speedup | None = None
    regions: tuple[str, ...] = ()

    @property
    def is_regression(self) -> bool:
        return self.status[0] == "ok" and self.status[1] not in ("ok", None)

    @property
    def is_quiet(self) -> bool:
        if None in self.status:
            return True
        same = self.same_code is not False and (not self.nodes or self.nodes[0] == self.nodes[1])
        is_moved = self.speedup and self.speedup.verdict in ("faster", "slower")
        return same and self.status[0] == self.status[1] and not is_moved


class RuleChange(Record):
    name: str
    matches: tuple[int, int]
    uses: tuple[int, int] | None


class Comparison(Record):
    version: Literal[1] = 1
    settings: dict[str, tuple[str, str]]  # those that differ
    programs: tuple[Change, ...]
    rules: tuple[RuleChange, ...]  # those that differ, over the programs that both runs compiled
    drift: float | None  # how far timings moved that had no reason to
    speedup: Speedup | None  # the geometric mean, over the programs that did not keep their code


class Contribution(NamedTuple):
    """What leaving out one topic or rule did. Ratios are over those with all the rules."""

    without: str
    matched: int
    changed: int
    broken: int
    nodes: float
    operations: float | None
    time: Speedup | None  # that the topic or rule gives, over all the timed programs
    most: str  # the program that it speeds up the most


def compare(base: CorpusReport, new: CorpusReport) -> Comparison:
    pairs = _paired(base.programs, new.programs)
    both = [(old, fresh) for old, fresh in pairs if old and fresh]
    controls = _controls(both)
    sizes = sorted(map(abs, controls))
    drift = math.expm1(sizes[math.ceil(COVERED * len(sizes)) - 1]) if sizes else None
    programs = [_change(*pair, drift) for pair in pairs]
    timed = [each.speedup for each in programs if each.speedup]
    moved = [each for each in timed if each.verdict != "same code"]
    bias = abs(statistics.fmean(controls or [0]))
    return Comparison(
        settings=_settings(base, new),
        programs=tuple(programs),
        rules=tuple(_rules([pair for pair in both if all(row.stop for row in pair)])),
        drift=drift,
        speedup=_mean(moved, len(moved), bias) if moved else None,
    )


def contribution(report: CorpusReport, ablation: Ablation) -> Contribution:
    """A program whose code stays the same counts as a ratio of 1."""
    full = {row.name: row for row in report.programs if row.status == "ok"}
    pairs = [(full[each.name], each) for each in ablation.programs if each.status == "ok"]
    counted = sum(bool(row.operations) for row in full.values())
    operations = [
        max(fewer.operations.after, 1) / max(row.operations.after, 1)
        for row, fewer in pairs
        if row.operations and fewer.operations
    ]
    speedups = {
        each.name: _speedup(1 / each.timing.speedup, each.timing.noise)
        for _, each in pairs
        if each.timing
    }
    timed = sum(bool(row.timing) for row in full.values())
    ratio, name = max(
        ((each.ratio, name) for name, each in speedups.items() if each.verdict == "faster"),
        default=(1, ""),
    )
    return Contribution(
        ablation.without,
        len(ablation.programs),
        sum(row.code != fewer.code for row, fewer in pairs),
        len(ablation.programs) - len(pairs),
        _geometric([max(fewer.nodes, 1) / max(row.nodes, 1) for row, fewer in pairs], len(full)),
        _geometric(operations, counted) if counted else None,
        _mean([*speedups.values()], timed) if timed else None,
        f"{name} {ratio:.2f}" if name else "",
    )


def _paired(
    olds: Sequence[ProgramReport], news: Sequence[ProgramReport]
) -> list[tuple[ProgramReport | None, ProgramReport | None]]:
    """By path, and then by name. A name depends on what else is in the corpus."""

    def kind(row: ProgramReport) -> tuple[str, str]:
        return row.name, PurePath(row.path).suffix

    left, partners = {row.name: row for row in news}, dict[str, ProgramReport]()
    for key in (attrgetter("path", "name"), attrgetter("path"), kind):
        names = {key(row): name for name, row in left.items()}
        for old in olds:
            if old.name not in partners and key(old) in names:
                partners[old.name] = left.pop(names.pop(key(old)))
    return [*((old, partners.get(old.name)) for old in olds), *((None, n) for n in left.values())]


def _geometric(ratios: Sequence[float], count: int) -> float:
    """The mean of these and of enough ones to make up the count."""
    return math.exp(sum(map(math.log, ratios)) / max(count, 1))


def _mean(speedups: Sequence[Speedup], count: int, bias: float = 0.0) -> Speedup:
    """Each program's noise is its own and averages out, but a bias that all share does not."""
    if not speedups:
        return Speedup(ratio=1, noise=0, verdict="same code")
    noise = math.hypot(*(math.log1p(each.noise) for each in speedups)) / count + bias
    return _speedup(_geometric([each.ratio for each in speedups], count), math.expm1(noise))


def _speedup(ratio: float, noise: float, *, is_control: bool = False) -> Speedup:
    verdict: Verdict = "faster" if ratio > 1 else "slower"
    if max(ratio, 1 / ratio) <= 1 + noise:
        verdict = "within noise"
    return Speedup(ratio=ratio, noise=noise, verdict="same code" if is_control else verdict)


def _is_control(old: ProgramReport, new: ProgramReport) -> bool:
    """Whether the same code was timed in the same way."""
    if not (old.timing and new.timing and old.code and old.code == new.code):
        return False
    return (old.timing.threads, old.timing.machine) == (new.timing.threads, new.timing.machine)


def _controls(pairs: Sequence[tuple[ProgramReport, ProgramReport]]) -> list[float]:
    """The logarithms of ratios that would be 1 on a quiet machine."""
    natives, references = [], []
    for old, new in pairs:
        if old.timing and new.timing:
            # A program that only shares its name may be another program.
            if old.path == new.path or old.code == new.code:
                references.append(old.timing.reference_seconds / new.timing.reference_seconds)
            if _is_control(old, new):
                natives.append(old.timing.native_seconds / new.timing.native_seconds)
    return [*map(math.log, natives if len(natives) >= FEWEST_CONTROLS else natives + references)]


def _change(old: ProgramReport | None, new: ProgramReport | None, drift: float | None) -> Change:
    name = next(row.name for row in (new, old) if row)
    status = (old.status if old else None, new.status if new else None)
    change = Change(name=name, status=status, message=new.message if new else "")
    if old and new and old.path != new.path:
        change = change.model_copy(update={"paths": (old.path, new.path)})
    if not (old and new and old.stop and new.stop):
        return change
    found: dict[str, object] = {
        "same_code": old.code == new.code if old.code and new.code else None,
        "nodes": (old.nodes, new.nodes),
        "compile_seconds": (old.seconds, new.seconds),
        "regions": tuple(_regions(old, new)),
    }
    if old.cost_after and new.cost_after:
        found["cost"] = (old.cost_after, new.cost_after)
    if old.operations and new.operations:
        found["operations"] = (old.operations.after, new.operations.after)
    if old.timing and new.timing:
        before, after = old.timing.native_seconds, new.timing.native_seconds
        noise = max(spread(old.timing.native_runs), spread(new.timing.native_runs), drift or 0)
        found["native_seconds"] = (before, after)
        found["speedup"] = _speedup(before / after, noise, is_control=_is_control(old, new))
    return change.model_copy(update=found)


def _regions(old: ProgramReport, new: ProgramReport) -> Iterator[str]:
    def on(row: ProgramReport) -> dict[int, list[str]]:
        lines: dict[int, list[str]] = {}
        for region in row.regions:
            lines.setdefault(region.line, []).append(f"{region.shape} ({region.realization})")
        return lines

    olds, news = on(old), on(new)
    for line in sorted(olds | news):
        before, after = (", ".join(sorted(each.get(line, ["no region"]))) for each in (olds, news))
        if before != after:
            yield f"line {line}: {before} → {after}"


def _rules(pairs: Sequence[tuple[ProgramReport, ProgramReport]]) -> Iterator[RuleChange]:
    has_uses = all(row.rule_uses is not None for pair in pairs for row in pair)
    sides = [*zip(*pairs, strict=True)]
    for name in sorted({name for pair in pairs for row in pair for name in row.rule_matches}):
        before, after = (sum(row.rule_matches.get(name, 0) for row in side) for side in sides)
        was, now = (sum((row.rule_uses or {}).get(name, 0) for row in side) for side in sides)
        if before != after or (has_uses and was != now):
            yield RuleChange(
                name=name, matches=(before, after), uses=(was, now) if has_uses else None
            )


def _settings(base: CorpusReport, new: CorpusReport) -> dict[str, tuple[str, str]]:
    olds, news = base.all_settings, new.all_settings
    pairs = {name: (olds[name], news[name]) for name in olds if name in news}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
