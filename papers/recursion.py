"""Recursion in Clef on a worklist, beside the sequential code of the same program.

The sequential code is what is compiled without `rules/nets.egg`. Times are of whole processes. The
exit status is 1 if an answer differs.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from executables import built, race, run
from tables import heading, row

from clef.cli.values import positive_integer
from clef.toolchain import host

FIBONACCI = "let rec fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)\n"
# Each has its size as `size`.
PROGRAMS = {
    "a tree that splits at random, about 9 to 1": (
        """
let rec leaves seed n =
    let mixed = seed * 6364136223846793005 + 1442695040888963407
    if n < 2 then (mixed >>> 40) &&& 7
    else
        let few = 1 + (((mixed >>> 33) &&& 0xffffff) * (n / 5) >>> 24)
        leaves mixed few + leaves (mixed + 1) (n - few)
printfn "%d" (leaves 1 size)""",
        60_000_000,
    ),
    "a lopsided tree of unions, built once and walked ten times": (
        """
type Tree = Leaf of int | Node of Tree * Tree
let rec grow low high =
    if high - low < 2 then Leaf low
    else
        let middle = low + 1 + (high - low - 2) / 8
        Node (grow low middle, grow middle high)
let rec steps n = if n < 2 then 0 else 1 + steps (n / 2)
let rec weigh k tree =
    match tree with
    | Leaf n -> steps (n * k)
    | Node (left, right) -> weigh k left + weigh k right
let tree = grow 0 size
for k in 1 .. 10 do printfn "%d" (weigh k tree)""",
        3_000_000,
    ),
    "Fibonacci": (FIBONACCI + 'printfn "%d" (fib size)', 42),
    "a million calls that are too small to share": (
        FIBONACCI + "let mutable h = 0\n"
        'for k in 1 .. size do h <- (h * 31 + fib (h % 4 + 8)) % 1000003\nprintfn "%d" h',
        1_000_000,
    ),
}
READ_SIZE = "let size = int (Console.readln ())\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=positive_integer, default=5, help="the best time is taken"
    )
    repeats, status = parser.parse_args().repeats, 0
    print(host.description())
    times = ["Sequential, s", "1 thread, s", "2 threads, s"]
    heading(["Recursion"], [*times, "Sequential over 2 threads"])
    for name, (text, size) in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            (source := Path(folder, "recursion.clef")).write_text(READ_SIZE + text)
            plain, ours = built(source, "nets"), built(source)
        contestants = (plain, 1), (ours, 1), (ours, 2)
        runs, answers = race([partial(run, *e, given=f"{size}\n") for e in contestants], repeats)
        if len(answers) > 1:
            print(f"{name} has several answers: {answers}")
            status = 1
        sequential, one, two = (each.seconds for each in runs)
        row(name, sequential, one, two, sequential / two)
    return status


if __name__ == "__main__":
    sys.exit(main())
