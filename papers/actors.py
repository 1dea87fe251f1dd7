"""Actors beside the same programs in Erlang, their scaling, and the memory of a million idle ones.

Erlang's time leaves out its start and its end, and ours is that of the whole process. It needs
`erl` and `erlc`. The exit status is 1 if an answer differs.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from executables import Run, built, peak_kilobytes, race, run, with_ratios
from tables import heading, row

from clef.cli.values import positive_integer
from clef.toolchain import host

FOLDER = Path(__file__).with_suffix("")
AGAINST_ERLANG = {"ping_pong": 3_000_000, "ring": 5_000_000, "counting": 5_000_000, "fork_join": 18}
HEAVY = {"heavy_turns": 500_000, "heavy_stages": 250_000}
IDLE_ACTORS = 1_000_000
COLUMNS = ("Erlang", ", s"), ("Clef", ", s"), ("Times faster", "")


def erlang(folder: str, name: str, size: int, threads: int) -> Run:
    flags = ["+S", f"{threads}:{threads}", "+P", "4000000", "-noshell", "-pa", folder]
    command = ["erl", *flags, "-run", "twins", "main", name, str(size)]
    answer, microseconds = subprocess.check_output(command, text=True).split()
    return Run(int(microseconds) / 1e6, answer)


def ours(name: str, size: int, threads: int) -> Callable[[], Run]:
    return partial(run, built(FOLDER / f"{name}.clef"), threads, size)


def best(name: str, contestants: list[Callable[[], Run]], repeats: int) -> list[Run]:
    runs, answers = race(contestants, repeats)
    if len(answers) > 1:
        sys.exit(f"{name} has several answers: {answers}")
    return runs


def idle_megabytes() -> float:
    command = [str(built(FOLDER / "idle.clef")), str(IDLE_ACTORS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        peak = peak_kilobytes(process.pid)
        process.communicate()
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=positive_integer, default=5, help="the best time is taken"
    )
    repeats, rows = parser.parse_args().repeats, []
    print(host.description())
    heading(["Program"], [f"{who} on {n}{unit}" for n in (1, 2) for who, unit in COLUMNS])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["erlc", "-o", folder, FOLDER / "twins.erl"], check=True)
        for name, size in AGAINST_ERLANG.items():
            pairs = [(partial(erlang, folder, name, size, n), ours(name, size, n)) for n in (1, 2)]
            rows.append(with_ratios(best(name, [*pairs[0], *pairs[1]], repeats)))
            row(name, *rows[-1])
    row("Geometric mean", *map(geometric_mean, zip(*rows, strict=True)))
    print()
    heading(["Program"], ["1 thread, s", "2 threads, s", "1 over 2"])
    for name, size in HEAVY.items():
        (one, _), (two, _) = best(name, [ours(name, size, n) for n in (1, 2)], repeats)
        row(name, one, two, one / two)
    print(f"\n{IDLE_ACTORS:,} idle actors: {idle_megabytes():.0f} MB at most")


if __name__ == "__main__":
    main()
