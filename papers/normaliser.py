"""What running confluent, terminating rulesets as normalisers saves.

    python papers/normaliser.py [PATH...] [--rules FILE]

Each program is saturated with and without them. The paths are as for `python -m clef.saturate`.
Then sums of growing length are saturated under a ruleset that associates them to the right.
"""

import argparse
import statistics
import tempfile
from itertools import product
from pathlib import Path

from rich.table import Table

from clef import Options, Refusal, pipeline
from clef.cli.program import load_program
from clef.corpora import discover
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.types import I64
from clef.report.table import plain_console

ASSOCIATION = """(ruleset flatten)
(rewrite (AddI t (AddI t a b) c) (AddI t a (AddI t b c)) :ruleset flatten :name "associate-add")
"""
LENGTHS = (8, 16, 32, 64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--rules", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    on_corpus(arguments.paths, arguments.rules)
    with tempfile.TemporaryDirectory() as folder:
        (rules := Path(folder) / "flatten.egg").write_text(ASSOCIATION)
        on_sums(rules)


def on_corpus(paths: list[Path], rules: list[Path]) -> None:
    table = Table("program", "nodes without", "with", "matches without", "with", "cost ratio")
    runs = []
    for entry in discover(paths):
        try:
            graph = load_program(entry, Options()).graph
        except Refusal:
            continue
        pair = [
            pipeline.compile_graph(graph, Options(rules=tuple(rules), normalise=normalise))
            for normalise in (False, True)
        ]
        figures = [each.nodes for each in pair] + [sum(each.rule_matches.values()) for each in pair]
        ratio = pair[1].cost_after / pair[0].cost_after
        table.add_row(entry.name, *map(str, figures), f"{ratio:.3f}")
        runs.append((*figures, *(each.stop == "saturated" for each in pair), ratio))
    console = plain_console()
    console.print(table)
    totals = [sum(column) for column in zip(*runs, strict=True)]
    for at, what in enumerate(["nodes", "matches", "programs that saturate"]):
        console.print(f"{what}: {totals[2 * at]} without, {totals[2 * at + 1]} with")
    nodes = statistics.geometric_mean(run[1] / run[0] for run in runs)
    costs = [run[-1] for run in runs]
    console.print(f"{len(runs)} programs; nodes with over without, geometric mean: {nodes:.3f}")
    console.print(f"extracted cost with over without: {min(costs):.3f} to {max(costs):.3f}")


def on_sums(rules: Path) -> None:
    table = Table("terms", "commute-add", "nodes without", "with")
    for without, length in [
        *product([("commute-add",)], LENGTHS),
        ((), LENGTHS[0]),
        ((), LENGTHS[1]),
    ]:
        builder = Builder()
        total = builder.plus(*(builder.parameter(I64) for _ in range(length)))
        graph = Hypergraph((Function(PROGRAM, builder.root.close([total]), {"public": True}),))
        pair = [
            pipeline.saturate(graph, Options(rules=(rules,), without=without, normalise=normalise))
            for normalise in (False, True)
        ]
        nodes = [f"{each.nodes} ({each.stop})" for each in pair]
        table.add_row(str(length), "left out" if without else "kept", *nodes)
    plain_console().print(table)


if __name__ == "__main__":
    main()
