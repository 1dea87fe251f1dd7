"""Bril's benchmarks: their output under each extractor, compile times, and operations executed.

The exit status is 1 if a program does not print its .out file.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clef import Options, pipeline
from clef.hypergraph.profile import executed_operations
from clef.report.models import Operations
from clef.toolchain import host

# The interpreter would take minutes over longer runs.
MOST_INSTRUCTIONS = 1_000_000


def wrong_extractors(path: Path) -> list[str]:
    graph, wrong = pipeline.load(path), []
    for options in (Options(extractor="greedy"), Options(extractor="exact")):
        run = subprocess.run([pipeline.executable(graph, options)], capture_output=True, timeout=60)
        if (run.returncode, run.stdout) != (0, path.with_suffix(".out").read_bytes()):
            wrong.append(f"{path} is wrong with the extractor {options.extractor}")
    return wrong


def build_seconds(path: Path) -> float:
    """Of the whole command, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "clef", "build", str(path), "-o", f"{folder}/program"]
        start = time.perf_counter()
        subprocess.run(command, check=True, env={**os.environ, "CLEF_CACHE": f"{folder}/cache"})
        return time.perf_counter() - start


def instructions(path: Path) -> int:
    return int(path.with_suffix(".prof").read_text().split()[-1])


def operations(options: Options, path: Path) -> Operations:
    compilation = pipeline.compile_graph(pipeline.load(path), options)
    before, after = map(executed_operations, (compilation.source, compilation.extracted))
    return Operations(before=before, after=after)


def print_counts(paths: list[Path], counts: list[Operations], label: str) -> None:
    ratios = sorted((count.ratio, path.stem) for count, path in zip(counts, paths, strict=True))
    published = [max(c.before, 1) / instructions(p) for c, p in zip(counts, paths, strict=True)]
    # A program that prints nothing may lose nearly all its work, which would flatter the mean.
    printing = [
        c.ratio for c, p in zip(counts, paths, strict=True) if p.with_suffix(".out").stat().st_size
    ]
    print(
        f"{label}: before over .prof {statistics.geometric_mean(published):.3f};",
        f"after over before {statistics.geometric_mean(ratio for ratio, _ in ratios):.3f},",
        f"{statistics.geometric_mean(printing):.3f} on the {len(printing)} that print,",
        f"at most {ratios[-1][0]:.3f} ({ratios[-1][1]})",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="it has .bril files with .out and .prof beside them")
    add("--time", action="store_true", help="time `clef build` on each")
    add("--count", action="store_true", help="count operations before and after saturation")
    add("--without", action="append", default=[], metavar="NAME", help="count without it as well")
    arguments = parser.parse_args()
    paths = sorted(p for p in arguments.folder.rglob("*.bril") if p.with_suffix(".out").exists())
    if not paths:
        parser.error("no .bril file here has a .out file")
    print(host.description())
    with ProcessPoolExecutor() as pool:
        wrong = [line for lines in pool.map(wrong_extractors, paths) for line in lines]
        print(*wrong, f"{len(paths)} programs, two extractors, {len(wrong)} wrong", sep="\n")
        brief = [p for p in paths if arguments.count and instructions(p) <= MOST_INSTRUCTIONS]
        for without in [(), *zip(arguments.without)] if brief else ():
            counts = [*pool.map(partial(operations, Options(without=without)), brief)]
            label = f"without {without[0]}" if without else f"{len(brief)} programs"
            print_counts(brief, counts, label)
    if arguments.time:
        times = sorted((build_seconds(path), path.stem) for path in paths)
        median, (longest, name) = times[len(times) // 2][0], times[-1]
        print(f"clef build: median {median:.1f} s, longest {longest:.1f} s ({name})")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
