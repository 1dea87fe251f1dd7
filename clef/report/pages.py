"""The files of `--report`. None stands for one that this report does not have."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clef.report import plots, sheets
from clef.report.changes import Comparison
from clef.report.models import RUN_FILE, CorpusReport
from clef.report.table import comparison_summary, summary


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
    }


def comparison_files(comparison: Comparison) -> dict[str, str | None]:
    """Their names differ from a run's, so the two may share a folder."""
    drawn = {"changes.svg": plots.changes(comparison)}
    lines = comparison_summary(comparison)
    return {
        "changes.html": _page("changes.html", drawn, comparison=comparison, summary=lines),
        "changes.csv": sheets.changes(comparison.programs).csv(),
        "rule_changes.csv": sheets.rule_changes(comparison).csv(),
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
