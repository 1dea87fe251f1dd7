"""Regenerates the tables and figures of design.md, from two runs of the bundled corpus.

The exit status is 1, and nothing is written, if any program is not `ok`.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from clef.cli.outputs import write_whole
from clef.report import changes, plots, sheets
from clef.report.models import CorpusReport, ProgramReport

PAPERS = Path(__file__).parent
ROOT = PAPERS.parent
# Nets are left out of the ablation, since each takes LLVM several seconds to build.
ABLATED = ("corpus/python", "corpus/bril", "corpus/clef")
PARTS = {
    "Front ends": "clef/frontends/**/*.py",
    "Rule files": "rules/*.egg",
    "Checks of rules and schedules": "proofs/**/*.py",
    "Extraction": "hypergraph/extract/**/*.py",
    "Scheduling": "hypergraph/schedule/**/*.py",
    "Emitter": "emit/*.py",
}
_OPERATION = re.compile(r"^\s*(?:%[^=\n]*= )?\"?([a-z]+)\.[a-z_]", re.MULTILINE)


def measured(*words: str) -> CorpusReport:
    command = [sys.executable, "-m", "clef.saturate", "--time", "--threads", "2", "--json", *words]
    printed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE).stdout
    report = CorpusReport.model_validate_json(printed) if printed else None
    if report is None or report.faults:
        sys.exit("\n".join(report.faults) if report else 1)
    return report


def markdown(formats: dict[str, str], rows: Iterable[tuple[object, ...]]) -> str:
    sheet = sheets.Sheet(formats, [*rows])
    rule = "|" + "".join("--:|" if spec else "---|" for spec in formats.values())
    header, *lines = (f"| {' | '.join(row)} |" for row in (formats, *map(sheet.texts, sheet.rows)))
    return "\n".join([header, rule, *lines])


def corpus_table(report: CorpusReport) -> str:
    groups: dict[str, list[ProgramReport]] = defaultdict(list)
    for row in report.programs:
        groups[Path(row.path).parts[1]].append(row)
    formats = {"Front end": "", "Programs": "d", "Checked": "d", "Saturated": "d"}
    formats |= {
        "Median nodes": ",.0f",
        "Median seconds to MLIR": ".2f",
        "Of that, saturation": ".0%",
    }
    return markdown(
        formats,
        (
            (
                f"`{name}`",
                len(rows),
                sum(row.checked for row in rows),
                sum(row.stop == "saturated" for row in rows),
                statistics.median(row.nodes for row in rows),
                statistics.median(row.seconds for row in rows),
                sum(row.stage_seconds["saturate"] for row in rows) / sum(r.seconds for r in rows),
            )
            for name, rows in groups.items()
        ),
    )


def regions_table(report: CorpusReport) -> str:
    found = Counter((r.shape, r.realization) for row in report.programs for r in row.regions)
    rows = ((shape, f"`{how}`", count) for (shape, how), count in sorted(found.items()))
    return markdown({"Shape": "", "Realization": "", "Regions": "d"}, rows)


def ablation_table(report: CorpusReport) -> str:
    found = (changes.contribution(report, each) for each in report.ablations)
    rows = (
        (f"`{each.without}`", each.matched, each.changed, each.nodes, each.time, each.most)
        for each in found
        if each.changed
    )
    formats = {"Without": "", f"Matched, of {len(report.programs)}": "d", "Code changed": "d"}
    return markdown(formats | {"Nodes": ".2f", "Time": "", "Slowed most": ""}, rows)


def rules_sentence(report: CorpusReport) -> str:
    _, _, matches, _, uses, _ = zip(*sheets.rules(report).rows, strict=True)
    return (
        f"Of the {len(matches)} rules, {sum(map(bool, matches))} match in the corpus and "
        f"{sum(map(bool, uses))} are used. Of {sum(matches):,} matches, the extracted programs "
        f"rest on {sum(uses):,}."
    )


def noise_sentence(first: CorpusReport, second: CorpusReport) -> str:
    comparison = changes.compare(first, second)
    both = [each for each in comparison.programs if each.speedup]
    moves = [max(e.speedup.ratio, 1 / e.speedup.ratio) - 1 for e in both if e.speedup]
    return (
        f"{sum(each.same_code is True for each in both)} of the {len(both)} programs that both "
        f"runs timed had the same code. Their best times still moved by a median of "
        f"{statistics.median(moves):.0%}, and the drift was {comparison.drift:.0%}."
    )


def dialects_sentence(texts: Iterable[str]) -> str:
    names = sorted({name for text in texts for name in _OPERATION.findall(text)})
    return f"The dialects in the output are {', '.join(f'`{name}`' for name in names)}."


def sizes_table() -> str:
    def lines(pattern: str) -> int:
        return sum(len(path.read_bytes().splitlines()) for path in ROOT.glob(pattern))

    return markdown({"Part": "", "Lines": ","}, ((name, lines(at)) for name, at in PARTS.items()))


def filled(paper: str, parts: Mapping[str, str]) -> str:
    """Each part goes between `<!-- NAME -->` and the next `<!-- end -->`."""
    for name, text in parts.items():
        before, opening, rest = paper.partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition("<!-- end -->")
        if not closing:
            raise ValueError(f"the paper has no place for {name}")
        paper = f"{before}{opening}{text}\n{closing}{after}"
    return paper


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        whole = measured("corpus", "--check", "--report", folder, "--out", folder)
        # A module that was read keeps its own dialects.
        emitted = (row for row in whole.programs if not row.path.endswith(".mlir"))
        dialects = dialects_sentence(Path(folder, f"{r.name}.mlir").read_text() for r in emitted)
    ablated = measured(*ABLATED, "--ablate")
    parts = {
        "hardware": f"Measured on {whole.all_settings['machine']}.",
        "corpus": corpus_table(whole),
        "regions": regions_table(whole),
        "ablation": ablation_table(ablated),
        "rules": rules_sentence(whole),
        "noise": noise_sentence(whole, ablated),
        "dialects": dialects,
        "sizes": sizes_table(),
    }
    (PAPERS / "figures").mkdir(exist_ok=True)
    for name, svg in {"growth": plots.growth(whole), "rules": plots.rules(whole)}.items():
        assert svg
        write_whole(PAPERS / "figures" / f"{name}.svg", svg)
    paper = PAPERS / "design.md"
    write_whole(paper, filled(paper.read_text(encoding="utf-8"), parts))


if __name__ == "__main__":
    main()
