"""`clef prove`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clef.cli import exits
from clef.proofs.soundness.verdicts import Verdict
from clef.report.models import ProofReport
from clef.saturate import assurance
from clef.saturate.files import files_to_prove


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="RULES.egg", help="default: the bundled rules")
    add("--json", action="store_true", help="print JSON")


def prove(arguments: argparse.Namespace) -> int:
    """Give each rule a verdict: proved, tested, refuted with a counterexample, or unknown."""
    files, wanted = files_to_prove(arguments.files)
    verdicts = []
    for verdict in assurance.verdicts(files, (), wanted):
        verdicts.append(verdict)
        if not arguments.json:
            print(*_lines(verdict), sep="\n", flush=True)
    if arguments.json:
        print(ProofReport.model_validate({"rules": verdicts}).model_dump_json(indent=2))
    else:
        counts = Counter(each.verdict for each in verdicts)
        print(", ".join(f"{count} {word}" for word, count in counts.most_common()) or "no rules")
    # A constant out of range makes a rule idle, and can do no harm.
    lints = [lint for each in verdicts for lint in each.lints if lint.kind != "literal"]
    refuted = any(each.counterexample for each in verdicts)
    return exits.NEGATIVE_FINDING if refuted or lints else exits.SUCCESS


def _lines(verdict: Verdict) -> Iterator[str]:
    found = verdict.counterexample
    notes = ["floats under reassociation"] * (verdict.reassociation and not found)
    notes.append(str(verdict.location) if found else verdict.detail)
    remark = "; ".join(filter(None, notes))
    yield f"{verdict.verdict:8}{verdict.name}" + f"  ({remark})" * bool(remark)
    evidence = [*found.lines(), verdict.detail] if found else []
    lints = [f"{verdict.location}: warning: {lint.message}" for lint in verdict.lints]
    yield from (f"{'':10}{line}" for line in [*evidence, *lints] if line)
