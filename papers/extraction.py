"""The extractors on a checkout of extraction-gym, and on generated e-graphs of growing size.

OPTIMA.json maps paths within the checkout to their least costs. Every choice is checked against
the file's JSON by code that shares nothing with the extractors. The exit status is 1 if a choice
is invalid, or if a cost that is claimed as optimal is not the known optimum.
"""

import argparse
import graphlib
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from egraph_shapes import SHAPES, generate
from tables import heading, row

from clef.cli import values
from clef.extraction import Extracted, dumps, extract, greedy
from clef.hypergraph.errors import ClefError
from clef.toolchain import host

TABLES = ("optima", "gym", "scaling")
# The optima are given to six decimals.
PRECISION = 1e-6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, metavar="CHECKOUT")
    add("optima", type=Path, metavar="OPTIMA.json")
    add("--table", choices=TABLES, action="append", help="only these (default: all)")
    add("--timeout", type=values.positive_number, default=20.0, help="for the exact extractor")
    add("--compare", action="store_true", help="run the exact extractor on the whole gym too")
    add("--nodes", type=values.positive_integer, default=1_000_000, help="the largest size")
    add("--repeats", type=values.positive_integer, default=1, help="the least time is taken")
    return parser.parse_args()


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def command(path: Path) -> None:
    words = [sys.executable, "-m", "clef", "extract", str(path), "--json"]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def check(path: Path, result: Extracted) -> None:
    document = json.loads(path.read_bytes())
    nodes = document["nodes"]
    below: dict[str, list[str]] = {}
    pending = list(document["root_eclasses"])
    while pending:
        if (eclass := pending.pop()) not in below:
            node = nodes[result.choices[eclass]]
            if node["eclass"] != eclass:
                sys.exit(f"{path}: class {eclass} was given a node of another class")
            below[eclass] = [nodes[child]["eclass"] for child in node.get("children", [])]
            pending += below[eclass]
    try:
        graphlib.TopologicalSorter(below).prepare()
    except graphlib.CycleError:
        sys.exit(f"{path}: the choice has a cycle")
    cost = math.fsum(nodes[result.choices[eclass]].get("cost", 1) for eclass in below)
    if not math.isclose(cost, result.cost):
        sys.exit(f"{path}: the choice costs {cost}, not {result.cost}")


def checked(path: Path, extractor: str, seconds: float = math.inf) -> tuple[Extracted, float]:
    """The time includes reading the file."""
    result, taken = timed(partial(extract, path, extractor, seconds=seconds))
    check(path, result)
    return result, taken


def ratio(cost: float, least: float) -> float:
    return 1 + (cost - least) / abs(least) if cost != least else 1.0


def optima_table(checkout: Path, optima: Mapping[str, float], timeout: float) -> None:
    print()
    heading(["File"], ["Optimum", "Greedy / optimum", "s", "Command, s", "Exact / optimum", "s"])
    figures = []
    for name, optimum in optima.items():
        path = checkout / name
        quick, quick_time = checked(path, "greedy")
        best, best_time = checked(path, "exact", timeout)
        if any(each.optimal and abs(each.cost - optimum) > PRECISION for each in (quick, best)):
            sys.exit(f"{path}: a cost other than {optimum} is claimed as optimal")
        ratios = ratio(quick.cost, optimum), ratio(best.cost, optimum)
        times = quick_time, timed(partial(command, path))[1], best_time
        figures.append((*ratios, *times))
        exact = f"{ratios[1]:.4f}, {'proved' if best.optimal else 'not proved'}"
        row(name, f"{optimum:g}", f"{ratios[0]:.4f}", *times[:2], exact, times[2])
    columns = list(zip(*figures, strict=True))
    means = [f"{statistics.geometric_mean(each):.4f}" for each in columns[:2]]
    medians = [*map(statistics.median, columns[2:])]
    row("Geometric mean; median time", "", means[0], *medians[:2], means[1], medians[2])


def gym_table(checkout: Path, timeout: float | None) -> None:
    compared = ["Exact proves", "Greedy / exact", "Worst"] if timeout else []
    print()
    heading(["Folder"], ["Files", "Valid", "Median, s", "Longest, s", *compared])
    defects: Counter[str] = Counter()
    for folder in sorted(each for each in (checkout / "data").iterdir() if each.is_dir()):
        paths = sorted(folder.rglob("*.json"))
        times, ratios, proved = [], [], 0
        for path in paths:
            try:
                quick, taken = checked(path, "greedy")
            except ClefError as error:
                defects[f"{folder.name}: {re.sub("'.*'", '...', error.message)}"] += 1
                continue
            times.append(taken)
            if timeout:
                best, _ = checked(path, "exact", timeout)
                ratios.append(ratio(quick.cost, best.cost))
                proved += best.optimal
        cells = [f"{statistics.median(times):.2f}", f"{max(times):.2f}"] if times else []
        if ratios:
            cells += [str(proved), f"{statistics.geometric_mean(ratios):.4f}", f"{max(ratios):.4f}"]
        row(folder.name, len(paths), len(times), *cells)
    print()
    for defect, count in defects.items():
        print(f"{count} refused in {defect}")


def scaling_table(largest: int, repeats: int) -> None:
    sizes = [max(largest // divisor, 10) for divisor in (100, 10, 1)]
    print()
    heading(["Shape", "Through"], [*(f"{size:,} nodes, s" for size in sizes), "Largest ratio"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "egraph.json")
        for shape in SHAPES:
            times: dict[str, list[float]] = {"function": [], "command": []}
            for size in sizes:
                problem = generate(shape, size)
                path.write_text(dumps(problem))
                ways: list[Callable[[], object]] = [
                    partial(greedy, problem),
                    partial(command, path),
                ]
                for listed, way in zip(times.values(), ways, strict=True):
                    listed.append(min(timed(way)[1] for _ in range(repeats)))
            for name, listed in times.items():
                growth = max(listed[1] / listed[0], listed[2] / listed[1])
                row(shape, name, *(f"{each:.3g}" for each in listed), f"{growth:.1f}")


def main() -> None:
    arguments = parse_arguments()
    tables = arguments.table or TABLES
    print(host.description())
    if "optima" in tables:
        optima = json.loads(arguments.optima.read_bytes())
        optima_table(arguments.checkout, optima, arguments.timeout)
    if "gym" in tables:
        gym_table(arguments.checkout, arguments.timeout if arguments.compare else None)
    if "scaling" in tables:
        scaling_table(arguments.nodes, arguments.repeats)


if __name__ == "__main__":
    main()
