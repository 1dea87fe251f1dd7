"""Checks the kernels of an NPBench checkout against NumPy, through a hand-off form.

A kernel counts if it matches and some site of it has that realization. With `linalg`, IREE also
runs some kernels, if it is installed. The exit status is 1 if any compiled kernel is wrong.
"""

import argparse
import importlib.util
import subprocess
import sys
from pathlib import Path
from typing import Any

from miniatures import difference, miniature
from selection import select

import clef
from clef.corpora import npbench
from clef.hypergraph.errors import ClefError, Refusal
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


def check(name: str, benchmark: npbench.Benchmark, realization: str) -> str:
    """Prints a line, and gives the verdict."""
    try:
        case = miniature(benchmark, SMALL)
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


def check_on_iree(name: str, benchmark: npbench.Benchmark) -> bool:
    import on_iree

    case, served = miniature(benchmark, SMALL), list[int]()

    def run(*values: Any) -> Any:
        result, calls = on_iree.run(case.function, *values)
        served.append(calls)
        return result

    problem = difference(case, run) or (None if served[0] else "it has no site in linalg")
    print(f"{name} on IREE: " + (f"WRONG: {problem}" if problem else f"matches; {served[0]} calls"))
    return not problem


def check_all(arguments: argparse.Namespace) -> bool:
    realization = arguments.realization
    kernels, for_iree = (
        {} if names == [] else select(arguments.checkout, names, npbench.DEFAULT_PRESET)
        for names in (arguments.kernels, arguments.iree if realization == "linalg" else [])
    )
    banner = subprocess.check_output([find_tools().mlir_opt, "--version"], text=True)
    print(next(line.strip() for line in banner.splitlines() if "version" in line))
    verdicts = [check(name, benchmark, realization) for name, benchmark in kernels.items()]
    print(
        f"{verdicts.count('counted')} of {len(kernels)} kernels match through {realization}; "
        f"{verdicts.count('plain')} match with no such site, "
        f"{verdicts.count('refused')} are refused and {verdicts.count('wrong')} are wrong"
    )
    if for_iree and not importlib.util.find_spec("iree"):
        print("IREE was not run: install the extra `iree`")
        for_iree = {}
    on_iree = [check_on_iree(name, benchmark) for name, benchmark in for_iree.items()]
    return all(on_iree) and "wrong" not in verdicts


def main() -> int:
    try:
        return int(not check_all(parse_arguments()))
    except (ClefError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
