"""The files of `--report`. None stands for one that this report does not have."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clef.report import plots, sheets
from clef.report.changes import Comparison
from clef.report.models import RUN_FILE, CorpusReport
from clef.report.table import comparison_summary, summary

_COMPARISON_FILES = ("changes.html", "changes.csv", "rule_changes.csv", "changes.svg")


def run_files(report: CorpusReport) -> dict[str, str | None]:
    drawn = {
        "speedup.svg": plots.speedup(report),
        "growth.svg": plots.growth(report),
        "stages.svg": plots.stages(report),
        "rules.svg": plots.rules(report),
        "ablation.svg": plots.ablations(report),
    }
    return {
        "index.html": _page("run.html", drawn, report=report, summary=summary(report)),
        RUN_FILE: report.model_dump_json(indent=2) + "\n",
        "programs.csv": sheets.programs(report).csv(),
        "rules.csv": sheets.rules(report).csv(),
        "rules_by_program.csv": sheets.rules_by_program(report.programs).csv(),
        "growth.csv": sheets.growth(report).csv(),
        "ablation.csv": sheets.ablations(report).csv() if report.ablations else None,
        **drawn,
        **dict.fromkeys(_COMPARISON_FILES),  # they would speak of the run that is replaced
    }


def comparison_files(comparison: Comparison) -> dict[str, str | None]:
    """Their names differ from a run's, so the two may share a folder."""
    page, programs, rules, plot = _COMPARISON_FILES
    drawn = {plot: plots.changes(comparison)}
    lines = comparison_summary(comparison)
    return {
        page: _page("changes.html", drawn, comparison=comparison, summary=lines),
        programs: sheets.changes(comparison.programs).csv(),
        rules: sheets.rule_changes(comparison).csv(),
        **drawn,
    }


def _page(template: str, drawn: dict[str, str | None], **values: object) -> str:
    """It holds its plots, so it can be sent alone."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    images = {name: base64.b64encode(svg.encode()).decode() for name, svg in drawn.items() if svg}
    environment.globals.update(images=images, sheets=sheets)
    return environment.get_template(template).render(values)
