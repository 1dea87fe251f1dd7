"""A report's plots, as SVG. Each gives None if the run has nothing to plot."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from clef.report import sheets
from clef.report.changes import Comparison, Speedup, contribution
from clef.report.models import CorpusReport

# Past this a plot keeps its two extremes, and says so.
MOST_BARS = 60
MOST_RULES = 25
NAMED_CURVES = 6
LONGEST_LABEL = 36
BETTER, WORSE, NEUTRAL = "#2166ac", "#c0392b", "#a8adb3"
PALETTE = (BETTER, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "clef",
    "text.parse_math": False,  # names are the users'
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e6e9",
}


class _Bar(NamedTuple):
    name: str
    ratio: float
    noise: float = 0.0
    is_noise: bool = False


def speedup(report: CorpusReport) -> str | None:
    """The best measure that the run has: times, then counts, then the cost model's estimates."""
    rows = report.programs
    if timed := [_Bar(r.name, r.timing.speedup, r.timing.noise) for r in rows if r.timing]:
        return _ratios(timed, "speed-up over the reference")
    if counted := [_Bar(r.name, 1 / r.operations.ratio) for r in rows if r.operations]:
        return _ratios(counted, "operations executed, before over after")
    costs = ((r.name, r.cost_before, r.cost_after) for r in rows)
    estimated = [_Bar(name, before / after) for name, before, after in costs if before and after]
    return _ratios(estimated, "estimated cost, before over after (nothing was timed)")


def changes(comparison: Comparison) -> str | None:
    programs = comparison.programs
    if timed := [_measured(each.name, each.speedup) for each in programs if each.speedup]:
        return _ratios(timed, "speed-up of the new run over the base")
    costs = [_Bar(each.name, each.cost[0] / each.cost[1]) for each in programs if each.cost]
    return _ratios(costs, "estimated cost, base over new (nothing was timed in both)")


def ablations(report: CorpusReport) -> str | None:
    found = [contribution(report, each) for each in report.ablations if each.programs]
    if timed := [_measured(each.without, each.time) for each in found if each.time]:
        return _ratios(timed, "time without it, over time with it (geometric mean)")
    if counted := [_Bar(each.without, each.operations) for each in found if each.operations]:
        return _ratios(counted, "operations without it, over those with it (geometric mean)")
    nodes = [_Bar(each.without, each.nodes) for each in found]
    return _ratios(nodes, "nodes without it, over nodes with it (geometric mean)")


def growth(report: CorpusReport) -> str | None:
    curves = [(row.name, [*chain(*row.growth)]) for row in report.programs if row.growth]
    if not curves:
        return None
    curves.sort(key=lambda curve: -max(curve[1]) / max(curve[1][0], 1))
    with _drawing(4) as figure:
        axes = figure.subplots()
        for _, sizes in curves[NAMED_CURVES:]:
            axes.plot(sizes, color=NEUTRAL, linewidth=0.6, alpha=0.7)
        named = [*zip(curves, PALETTE, strict=False)]
        lines = [axes.plot(sizes, color=colour)[0] for (_, sizes), colour in named]
        # Given to the lines, a name that starts with an underscore would hide them.
        legend = axes.legend(
            lines, ["x"] * len(lines), title="grew most", frameon=False, bbox_to_anchor=(1, 1)
        )
        for text, ((name, _), _) in zip(legend.get_texts(), named, strict=True):
            text.set_text(_label(name))
        axes.set(xlabel="iteration, one round after another", ylabel="nodes", yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set(minor_formatter=NullFormatter())
        axes.grid(axis="y")
        return _svg(figure)


def stages(report: CorpusReport) -> str | None:
    compiled = sorted((row for row in report.programs if row.stop), key=lambda row: -row.seconds)
    if not (rows := compiled[:MOST_BARS]):
        return None
    with _drawing(_height(rows)) as figure:
        axes, ends = figure.subplots(), [0.0] * len(rows)
        for stage, colour in zip(sheets.STAGES, PALETTE, strict=False):
            seconds = [row.stage_seconds.get(stage, 0) for row in rows]
            axes.barh(range(len(rows)), seconds, left=ends, label=stage, color=colour)
            ends = [end + own for end, own in zip(ends, seconds, strict=True)]
        figure.legend(loc="outside upper right", ncols=len(sheets.STAGES), frameon=False)
        _name_bars(axes, [row.name for row in rows], "seconds" + _share(rows, compiled, "slowest"))
        return _svg(figure)


def rules(report: CorpusReport) -> str | None:
    matched = [row for row in sheets.rules(report).rows if row[2]]
    if not (rows := matched[:MOST_RULES]):
        return None
    names, _, matches, milliseconds, uses, _ = zip(*rows, strict=True)
    with _drawing(_height(rows)) as figure:
        panels = {"uses in the extracted program": uses, "matches": matches, "ms": milliseconds}
        for axes, title, colour in zip(figure.subplots(1, 3, sharey=True), panels, PALETTE):  # noqa: B905
            axes.barh(range(len(rows)), panels[title], color=colour)
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=title != "ms"))
            _name_bars(axes, names, title)
        figure.suptitle(f"rules that matched{_share(rows, matched, 'most used')}", fontsize=9)
        return _svg(figure)


def _measured(name: str, speedup: Speedup) -> _Bar:
    return _Bar(name, speedup.ratio, speedup.noise, speedup.verdict not in ("faster", "slower"))


def _ratios(given: Sequence[_Bar], title: str) -> str | None:
    """Bars that start from 1, on a scale on which a half and a double are equally long."""
    bars = sorted((bar for bar in given if 1e-30 < bar.ratio < 1e30), key=lambda bar: -bar.ratio)
    if not bars:
        return None
    if len(bars) > MOST_BARS:
        bars = bars[: MOST_BARS // 2] + bars[-MOST_BARS // 2 :]
    with _drawing(_height(bars)) as figure:
        axes, places = figure.subplots(), range(len(bars))
        ratios = [bar.ratio for bar in bars]
        colours = [NEUTRAL if b.is_noise else BETTER if b.ratio >= 1 else WORSE for b in bars]
        axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
        lows = [bar.ratio / (1 + bar.noise) for bar in bars]
        highs = [bar.ratio * (1 + bar.noise) for bar in bars]
        axes.hlines(places, lows, highs, color="black", linewidth=0.7)
        for at, ratio, high in zip(places, ratios, highs, strict=True):
            text = f"{ratio:.2f}" if ratio < 100 else f"{ratio:,.0f}"
            axes.annotate(text, (max(high, 1), at), (3, 0), textcoords="offset points", va="center")
        axes.axvline(1, color="black", linewidth=0.7)
        least, most = min(*lows, 1), max(*highs, 1)
        margin = max((most / least) ** 0.08, 1.02)
        axes.set(xscale="log", xlim=(least / margin**0.3, most * margin))
        steps = LogLocator(subs=(1, 2, 5) if most / least < 1000 else (1,))
        axes.xaxis.set(major_locator=steps if most / least > 5 else MaxNLocator(6))
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        _name_bars(axes, [bar.name for bar in bars], title + _share(bars, given, "most extreme"))
        return _svg(figure)


def _name_bars(axes: Axes, names: Sequence[str], title: str) -> None:
    axes.set_yticks(range(len(names)), [*map(_label, names)])
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=title)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _share(shown: Sequence[object], whole: Sequence[object], which: str) -> str:
    return f": the {len(shown)} {which} of {len(whole)}" if len(shown) < len(whole) else ""


def _label(name: str) -> str:
    """XML has no way to write most control characters."""
    text = "".join(each if each.isprintable() else "?" for each in name)
    return text if len(text) <= LONGEST_LABEL else f"…{text[1 - LONGEST_LABEL :]}"


def _height(bars: Sequence[object]) -> float:
    return 1.0 + 0.18 * len(bars)


@contextmanager
def _drawing(inches_high: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text, and the reader's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((8, inches_high), layout="constrained")


def _svg(figure: Figure) -> str:
    figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None})
    return text.getvalue()
