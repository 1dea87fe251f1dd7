"""Queries over ten million rows beside the same loops in C, and the memory of a loop that churns.

Times are of whole processes, which also fill the rows. It needs a C compiler, as `cc`. The exit
status is 1 if an answer differs from C's.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from executables import built, peak_kilobytes, race, run
from tables import heading, row

from clef.cli.values import positive_integer
from clef.corpora.discovery import BUNDLED
from clef.toolchain import host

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


def built_twins(folder: Path, score: Twins, ending: Twins) -> tuple[Path, Path]:
    source, peer = folder / "query.clef", folder / "loop"
    source.write_text(CLEF.format(score=score.clef, ending=ending.clef))
    command = ["cc", "-O3", "-march=native", "-x", "c", "-", "-o", str(peer), "-lm"]
    subprocess.run(command, input=C.format(score=score.c, ending=ending.c).encode(), check=True)
    return built(source), peer


def watched_kilobytes(executable: Path, rounds: int) -> int:
    """The high-water mark goes with the process, so it is read as that runs."""
    peak = 0
    with subprocess.Popen([executable, str(rounds)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_kilobytes(process.pid))
            time.sleep(0.005)
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive_integer, default=10_000_000)
    parser.add_argument(
        "--repeats", type=positive_integer, default=5, help="the best time is taken"
    )
    arguments, status = parser.parse_args(), 0
    print(host.description())
    times = ["C, s", "1 thread, s", "2 threads, s"]
    heading(["Score", "Query"], [*times, "Over C", "1 over 2 threads"])
    for name, kind in product(SCORES, ENDINGS):
        with tempfile.TemporaryDirectory() as folder:
            ours, peer = built_twins(Path(folder), SCORES[name], ENDINGS[kind])
            contestants = (peer, 1), (ours, 1), (ours, 2)
            runs, _ = race(
                [partial(run, *e, arguments.rows) for e in contestants], arguments.repeats
            )
        wanted, alone, shared = ([*map(float, each.answer.split())] for each in runs)
        pairs = zip(wanted, alone, strict=True)
        if alone != shared or not all(math.isclose(*pair, rel_tol=1e-6) for pair in pairs):
            print(f"{name}, {kind}: {alone} and {shared}, but C has {wanted}")
            status = 1
        c, one, two = (each.seconds for each in runs)
        row(name, f"`{kind}`", c, one, two, one / c, one / two)
    churn = built(BUNDLED / "clef" / "churn.clef")
    for count in (arguments.rows // 10, arguments.rows):
        print(f"churn.clef, {count:,} rounds: {watched_kilobytes(churn, count):,} kB at most")
    return status


if __name__ == "__main__":
    sys.exit(main())
