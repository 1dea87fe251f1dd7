"""Queries over ten million rows beside the same loops in C, and the memory of a loop that churns.

Times are of whole processes, which also fill the rows. It needs a C compiler, as `cc`. The exit
status is 1 if an answer differs from C's.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from hardware import describe_hardware

from clef import Options, pipeline
from clef.corpora.discovery import BUNDLED

CLEF = """
type Row = {{ Key: int; Level: float }}
let valid row = row.Key % 8 <> 0
{score}

[<EntryPoint>]
let main argv =
    let rows = Array.init (int argv.[0]) (fun k -> {{ Key = k; Level = float (k % 1000) / 1000.0 }})
{ending}
    0
"""
C = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static double score(long key, double level) {{ {score} }}
int main(int argc, char **argv) {{
    long n = atol(argv[1]), *keys = malloc(8 * n);
    double *levels = malloc(8 * n);
    for (long k = 0; k < n; k++) keys[k] = k, levels[k] = (k % 1000) / 1000.0;
    {ending}
}}
"""


class Twins(NamedTuple):
    clef: str
    c: str


SCORES = {
    "functions": Twins(
        "let score row = exp (sin row.Level) * log (2.0 + float row.Key) + cos (3.0 * row.Level)",
        "return exp(sin(level)) * log(2.0 + key) + cos(3.0 * level);",
    ),
    "iteration": Twins(
        """let score row =
    let mutable x = row.Level
    for _ in 1 .. 40 do
        x <- 0.5 * (x + (2.0 + row.Level) / (x + 1.0))
    x""",
        """double x = level;
    for (int i = 0; i < 40; i++) x = 0.5 * (x + (2.0 + level) / (x + 1.0));
    return x;""",
    ),
    "recursion": Twins(
        """let rec gcd a b = if b = 0 then a else gcd b (a % b)
let score row = float (gcd (row.Key * 7919) (row.Key % 100003 + 514229))""",
        """long a = key * 7919, b = key % 100003 + 514229;
    while (b != 0) { long r = a % b; a = b; b = r; }
    return a;""",
    ),
}
ENDINGS = {
    "sumBy": Twins(
        """    printfn "%f" (query { for row in rows do where (valid row); sumBy (score row) })""",
        """double total = 0;
    for (long k = 0; k < n; k++) if (keys[k] % 8 != 0) total += score(keys[k], levels[k]);
    printf("%f\\n", total);""",
    ),
    "select": Twins(
        """    let scored = query { for row in rows do where (valid row); select (score row) }
    printfn "%d %f" scored.Length scored.[scored.Length / 3]""",
        """double *scored = malloc(8 * n);
    long kept = 0;
    for (long k = 0; k < n; k++) if (keys[k] % 8 != 0) scored[kept++] = score(keys[k], levels[k]);
    printf("%ld %f\\n", kept, scored[kept / 3]);""",
    ),
}


class Run(NamedTuple):
    seconds: float
    numbers: list[float]


def run(executable: Path, size: int, threads: int) -> Run:
    environment, start = {**os.environ, "CLEF_THREADS": str(threads)}, time.perf_counter()
    printed = subprocess.check_output([executable, str(size)], env=environment)
    return Run(time.perf_counter() - start, [*map(float, printed.split())])


def built(folder: Path, score: Twins, ending: Twins) -> tuple[Path, Path]:
    source, peer = folder / "query.clef", folder / "loop"
    source.write_text(CLEF.format(score=score.clef, ending=ending.clef))
    command = ["cc", "-O3", "-march=native", "-x", "c", "-", "-o", str(peer), "-lm"]
    subprocess.run(command, input=C.format(score=score.c, ending=ending.c).encode(), check=True)
    return pipeline.executable(pipeline.load(source), Options()), peer


def peak_kilobytes(executable: Path, rounds: int) -> int:
    """`ru_maxrss` would count this process too, so the high-water mark is read as it runs."""
    peak = 0
    with subprocess.Popen([executable, str(rounds)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(e.split()[1]) for e in lines if e.startswith("VmHWM"))])
            time.sleep(0.005)
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5, help="the best time is taken")
    arguments, status = parser.parse_args(), 0
    print(describe_hardware())
    print("| Score | Query | C, s | 1 thread, s | 2 threads, s | Over C | 1 over 2 threads |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, kind in ((name, kind) for name in SCORES for kind in ENDINGS):
        with tempfile.TemporaryDirectory() as folder:
            ours, peer = built(Path(folder), SCORES[name], ENDINGS[kind])
            rounds = [
                [run(each, arguments.rows, n) for each, n in ((peer, 1), (ours, 1), (ours, 2))]
                for _ in range(arguments.repeats)
            ]
        c, one, two = (min(each) for each in zip(*rounds, strict=True))
        pairs = zip(c.numbers, one.numbers, strict=True)
        if one.numbers != two.numbers or not all(math.isclose(*p, rel_tol=1e-6) for p in pairs):
            print(f"{name}, {kind}: {one.numbers} and {two.numbers}, but C has {c.numbers}")
            status = 1
        figures = (c[0], one[0], two[0], one[0] / c[0], one[0] / two[0])
        print(f"| {name} | `{kind}` |", *(f"{each:.2f} |" for each in figures), flush=True)
    churn = pipeline.executable(pipeline.load(BUNDLED / "clef" / "churn.clef"), Options())
    for count in (arguments.rows // 10, arguments.rows):
        print(f"churn.clef, {count:,} rounds: {peak_kilobytes(churn, count):,} kB at most")
    return status


if __name__ == "__main__":
    sys.exit(main())
