"""`clef compare`."""

import argparse
from pathlib import Path

from pydantic import ValidationError

from clef.cli import exits
from clef.cli.outputs import write_report
from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.inputs import read_text
from clef.hypergraph.limits import REPORT_BYTES
from clef.report import changes
from clef.report.models import RUN_FILE, CorpusReport
from clef.report.table import plain_console, print_comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", type=Path, metavar="BASE", help="what --json printed, or a folder of --report")
    add("new", type=Path, metavar="NEW")
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--report", type=Path, metavar="DIR", help="write an HTML page, its plot and CSV")


def compare(arguments: argparse.Namespace) -> int:
    """Print what changed between two runs of the main job."""
    comparison = changes.compare(_read(arguments.base), _read(arguments.new))
    if arguments.json:
        print(comparison.model_dump_json(indent=2))
    else:
        print_comparison(comparison, plain_console())
    if arguments.report:
        from clef.report.pages import comparison_files  # which imports a plotting library

        arguments.report.mkdir(parents=True, exist_ok=True)
        write_report(arguments.report, comparison_files(comparison))
    is_worse = any(change.is_regression for change in comparison.programs)
    return exits.NEGATIVE_FINDING if is_worse else exits.SUCCESS


def _read(path: Path) -> CorpusReport:
    path = path / RUN_FILE if path.is_dir() else path
    try:
        return CorpusReport.model_validate_json(read_text(path, REPORT_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
    raise ClefError(f"not a report of the main job: {cause}", Location(str(path)))
