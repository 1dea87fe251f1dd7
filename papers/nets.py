"""Interaction nets beside compiled HVM2 and beside Inpla, on one and two threads.

A peer's time is the one that it reports for its reduction, and ours is that of the whole process.
Compile time is left out of both, and has columns of its own. HVM2 needs a C compiler, as `cc`. The
exit status is 1 if a result differs from the peer's.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from executables import LONGEST_RUN_SECONDS, Run, built, race, run, with_ratios
from tables import heading, row

from clef.toolchain import host

THREADS = 1, 2
BOOKS = "sum_rec", "sum_tree", "sort_bitonic", "sort_radix", "stress"
SCRIPTS = "fib-38", "ack-stream_3-11", "isort-20000", "qsort-260000", "msort-260000"
# HVM2's heap is large and sparsely used. Without huge pages it would be unfairly slow.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class Contestant(NamedTuple):
    run: Callable[[int], Run]  # on so many threads
    compile_seconds: float | None


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.check_output(
        command,
        stdin=subprocess.DEVNULL,
        env=os.environ | environment,
        text=True,
        timeout=LONGEST_RUN_SECONDS,
    )


def clef_on(path: Path) -> Contestant:
    start = time.perf_counter()
    executable = built(path)
    return Contestant(partial(run, executable), time.perf_counter() - start)


def hvm_on(hvm: Path, folder: Path, path: Path) -> Contestant:
    """Its number of threads is fixed when it is compiled. The time is that of one compile."""
    source, seconds = folder / "book.c", []
    for threads in THREADS:
        start = time.perf_counter()
        source.write_text(output_of(hvm, "gen-c", path))
        flags = "-O3", "-march=native", "-w", f"-DTPC_L2={threads.bit_length() - 1}"
        output_of("cc", *flags, source, "-o", folder / f"book{threads}", "-lm", "-lpthread", "-ldl")
        seconds.append(time.perf_counter() - start)

    def reported(threads: int) -> Run:
        result, *lines = output_of(folder / f"book{threads}", **HUGE_PAGES).splitlines()
        figures = dict(line.removeprefix("- ").split(": ") for line in lines)
        # The rate has more digits than the time.
        return Run(int(figures["ITRS"]) / float(figures["MIPS"]) / 1e6, result)

    return Contestant(reported, min(seconds))


def inpla_on(sequential: Path, threaded: Path, folder: Path, path: Path) -> Contestant:
    (script := folder / "script.in").write_bytes(path.read_bytes() + b"\nexit;\n")
    report = re.compile(r"^\(\d+ interactions.*, ([\d.]+) sec\)\n", re.MULTILINE)

    def reported(threads: int) -> Run:
        command = [str(sequential)] if threads == 1 else [str(threaded), "-t", str(threads)]
        printed = output_of(*command, "-foptimise-tail-calls", "-f", script)
        _, _, after_banner = printed.partition("\n")
        return Run(sum(map(float, report.findall(printed))), report.sub("", after_banner).strip())

    return Contestant(reported, None)


def compare(
    peer_name: str, peer_on: Callable[[Path], Contestant], paths: dict[str, Path], repeats: int
) -> bool:
    """It prints a table, and gives whether all the results agree."""
    columns = f"{peer_name} on {{}}, s", "Clef on {}, s", "Times faster on {}"
    figures = [column.format(n) for n in THREADS for column in columns]
    heading(["Program"], [*figures, f"{peer_name} compiles, s", "Clef compiles, s"])
    rows, complaints = [], []
    for name, path in paths.items():
        both = peer_on(path), clef_on(path)
        best, results = race([partial(each.run, n) for n in THREADS for each in both], repeats)
        if len(results) > 1:
            complaints.append(f"{name} has several results: {results}")
        rows.append(with_ratios(best))
        compiling = [f"{each.compile_seconds:.1f}" if each.compile_seconds else "" for each in both]
        row(name, *map(shown, rows[-1]), *compiling)
    means = (geometric_mean(column) for column in zip(*rows, strict=True))
    row("Geometric mean", *map(shown, means), "", "")
    print("", *complaints, sep="\n")
    return not complaints


def shown(figure: float) -> str:
    return f"{figure:.3f}" if figure < 1 else f"{figure:.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--hvm", type=Path, nargs=2, metavar=("EXECUTABLE", "CHECKOUT"))
    add("--inpla", type=Path, nargs=3, metavar=("EXECUTABLE", "THREADED_EXECUTABLE", "CHECKOUT"))
    add("--repeats", type=int, default=5, help="the best time is taken")
    add("--only", nargs="+", choices=BOOKS + SCRIPTS, default=BOOKS + SCRIPTS, metavar="PROGRAM")
    arguments, agreements = parser.parse_args(), []
    if not (arguments.hvm or arguments.inpla) or arguments.repeats < 1:
        parser.error("give --hvm, --inpla or both, and at least one repeat")
    for path in (arguments.hvm or []) + (arguments.inpla or []):
        if not path.exists():
            parser.error(f"{path} does not exist")
    books, scripts = ([n for n in names if n in arguments.only] for names in (BOOKS, SCRIPTS))
    print(host.description(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["CLEF_CACHE"] = str(folder / "cache")  # or a second run would compile nothing
        if arguments.hvm and books:
            hvm, checkout = map(Path.resolve, arguments.hvm)
            paths = {book: checkout / "examples" / book / "main.hvm" for book in books}
            peer = partial(hvm_on, hvm, folder)
            agreements.append(compare("HVM2", peer, paths, arguments.repeats))
        if arguments.inpla and scripts:
            sequential, threaded, checkout = map(Path.resolve, arguments.inpla)
            paths = {each: checkout / "comparison/Inpla/src" / f"{each}.in" for each in scripts}
            peer = partial(inpla_on, sequential, threaded, folder)
            agreements.append(compare("Inpla", peer, paths, arguments.repeats))
    return int(not all(agreements))


if __name__ == "__main__":
    sys.exit(main())
