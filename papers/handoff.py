"""Checks the kernels of an NPBench checkout against NumPy, through a hand-off form.

A kernel counts if it matches and some site of it has that realization. With `linalg`, IREE also
runs some kernels, if it is installed. The exit status is 1 if any compiled kernel is wrong.
"""

import argparse
import importlib.util
import math
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import clef
from clef.cli.comparison import TOLERANCES, value_differences
from clef.corpora import npbench
from clef.corpora.case import KernelCase
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.toolchain.tools import find_tools

ON_IREE = ["gemm", "atax", "jacobi_2d"]
SMALL = 32


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path)
    add("realization", choices=["linalg", "affine", "tosa"])
    add("--kernels", nargs="*", metavar="NAME", help="by default, all")
    add("--iree", nargs="*", default=ON_IREE, metavar="NAME", help="the kernels that IREE runs")
    return parser.parse_args()


def small_case(file: Path) -> KernelCase:
    """The smallest preset, with its large sizes brought near `SMALL` and kept in order."""

    def shrunk(value: object) -> object:
        if isinstance(value, int) and value > SMALL:
            return SMALL + round(2 * math.log2(value / SMALL))
        return value

    benchmark, preset = npbench.read(file), npbench.DEFAULT_PRESET
    sizes = {k: shrunk(v) for k, v in benchmark.description.parameters[preset].items()}
    description = benchmark.description.model_copy(update={"parameters": {preset: sizes}})
    return replace(benchmark, description=description).case(preset)


def difference(case: KernelCase, run: Callable[..., Any]) -> str | None:
    ours, theirs = case.inputs(), case.inputs()
    is_single = any(getattr(each, "dtype", None) == "float32" for each in ours)
    tolerance = case.tolerance or (TOLERANCES[32] if is_single else None)
    actual, expected = (run(*ours), ours), (case.function(*theirs), theirs)
    return next(value_differences("(result, arguments)", actual, expected, tolerance), None)


def check(name: str, file: Path, realization: str) -> str:
    """Prints a line, and gives the verdict."""
    try:
        case = small_case(file)
        kernel = clef.jit(case.function, realize=realization)
        sites = [e for e in kernel.compilation(*case.inputs()).regions if e.shape == "dense"]
        problem = difference(case, kernel)
    except Refusal as refusal:
        print(f"{name}: refused: {refusal}", flush=True)
        return "refused"
    except ClefError as error:
        problem = str(error)
    if problem:
        print(f"{name}: WRONG: {problem}", flush=True)
        return "wrong"
    taken = sum(site.realization == realization for site in sites)
    print(f"{name}: matches; {taken} of {len(sites)} dense regions are {realization}", flush=True)
    return "counted" if taken else "plain"


def check_on_iree(name: str, file: Path) -> bool:
    import on_iree

    case, served = small_case(file), list[int]()

    def run(*values: Any) -> Any:
        result, calls = on_iree.run(case.function, *values)
        served.append(calls)
        return result

    problem = difference(case, run) or (None if served[0] else "it has no site in linalg")
    print(f"{name} on IREE: " + (f"WRONG: {problem}" if problem else f"matches; {served[0]} calls"))
    return not problem


def check_all(arguments: argparse.Namespace) -> bool:
    files = {file.stem: file for file in npbench.descriptions(arguments.checkout)}
    place, realization = Location(str(arguments.checkout)), arguments.realization
    if not files:
        raise ClefError("not a checkout of NPBench: there is no bench_info/*.json", place)
    names = [*files] if arguments.kernels is None else arguments.kernels
    for_iree = arguments.iree if realization == "linalg" else []
    if unknown := [name for name in (*names, *for_iree) if name not in files]:
        raise ClefError(f"no kernel named {', '.join(unknown)}", place)
    banner = subprocess.check_output([find_tools().mlir_opt, "--version"], text=True)
    print(next(line.strip() for line in banner.splitlines() if "version" in line))
    verdicts = [check(name, files[name], realization) for name in names]
    print(
        f"{verdicts.count('counted')} of {len(names)} kernels match through {realization}; "
        f"{verdicts.count('plain')} match with no such site, "
        f"{verdicts.count('refused')} are refused and {verdicts.count('wrong')} are wrong"
    )
    if for_iree and not importlib.util.find_spec("iree"):
        print("IREE was not run: install the extra `iree`")
        for_iree = []
    on_iree = [check_on_iree(name, files[name]) for name in for_iree]
    return all(on_iree) and "wrong" not in verdicts


def main() -> int:
    try:
        return int(not check_all(parse_arguments()))
    except (ClefError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
