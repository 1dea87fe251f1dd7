"""`clef extract`."""

import argparse
import sys
import time
from pathlib import Path

from clef.cli import exits, values
from clef.extraction import extract, load
from clef.hypergraph.extract.solving import DEFAULT_SECONDS, EXTRACTORS
from clef.hypergraph.headroom import headroom
from clef.report.models import ExtractionReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="EGRAPH.json", help="a file in egraph-serialize's format")
    add("--extractor", choices=list(EXTRACTORS), default="greedy", help="default: %(default)s")
    add(
        "--timeout",
        type=values.positive_number,
        default=DEFAULT_SECONDS,
        metavar="S",
        help="seconds after which the best choice so far is given (default: %(default)g)",
    )
    add("--json", action="store_true", help="print JSON")


def extract_file(arguments: argparse.Namespace) -> int:
    """Choose a node for each class of a serialized e-graph, at a low DAG cost."""
    deadline = time.monotonic() + arguments.timeout
    with headroom():
        egraph = load(arguments.file)
        seconds = max(deadline - time.monotonic(), 0.0)
        cost, optimal, choices = extract(egraph, arguments.extractor, seconds=seconds)
        del egraph  # or the collector's first act would be to scan it
    if not optimal and time.monotonic() >= deadline:
        print("clef: extraction stopped at the limit on time (--timeout)", file=sys.stderr)
    if arguments.json:
        report = ExtractionReport(cost=cost, optimal=optimal, choices=choices)
        print(report.model_dump_json(indent=2))
    else:
        print(f"cost {cost:.15g} ({'optimal' if optimal else 'not proved optimal'})")
        print("\n".join(f"{eclass}\t{node}" for eclass, node in choices.items()))
    return exits.SUCCESS
