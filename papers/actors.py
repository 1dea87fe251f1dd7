"""Actors beside the same programs in Erlang, their scaling, and the memory of a million idle ones.

Erlang's time leaves out its start and its end, and ours is that of the whole process. It needs
`erl` and `erlc`. The exit status is 1 if an answer differs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from hardware import describe_hardware

from clef import Options, pipeline

FOLDER = Path(__file__).with_suffix("")
AGAINST_ERLANG = {"ping_pong": 3_000_000, "ring": 5_000_000, "counting": 5_000_000, "fork_join": 18}
HEAVY = {"heavy_turns": 500_000, "heavy_stages": 250_000}
IDLE_ACTORS = 1_000_000
COLUMNS = ("Erlang", ", s"), ("Clef", ", s"), ("Times faster", "")


class Run(NamedTuple):
    seconds: float
    answer: int


def built(name: str) -> Path:
    return pipeline.executable(pipeline.load(FOLDER / f"{name}.clef"), Options())


def ours(executable: Path, size: int, threads: int) -> Run:
    environment, start = {**os.environ, "CLEF_THREADS": str(threads)}, time.perf_counter()
    printed = subprocess.check_output([executable, str(size)], env=environment)
    return Run(time.perf_counter() - start, int(printed))


def erlang(folder: str, name: str, size: int, threads: int) -> Run:
    flags = ["+S", f"{threads}:{threads}", "+P", "4000000", "-noshell", "-pa", folder]
    printed = subprocess.check_output(["erl", *flags, "-run", "twins", "main", name, str(size)])
    answer, microseconds = map(int, printed.split())
    return Run(microseconds / 1e6, answer)


def best(name: str, contestants: list[partial[Run]], repeats: int) -> list[float]:
    rounds = [[run() for run in contestants] for _ in range(repeats)]
    if len(answers := {run.answer for runs in rounds for run in runs}) > 1:
        sys.exit(f"{name} has several answers: {sorted(answers)}")
    return [min(runs).seconds for runs in zip(*rounds, strict=True)]


def print_row(name: str, figures: list[float]) -> None:
    print(f"| {name} |", *(f"{each:.2f} |" for each in figures), flush=True)


def idle_megabytes() -> float:
    command = [str(built("idle")), str(IDLE_ACTORS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        process.communicate()
    return next(int(each.split()[1]) for each in lines if each.startswith("VmHWM")) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="the best time is taken")
    repeats, rows = parser.parse_args().repeats, []
    print(describe_hardware())
    headings = (f" {who} on {n}{unit} |" for n in (1, 2) for who, unit in COLUMNS)
    print("| Program |", *headings, "\n|---|", "--:|" * 6, sep="")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["erlc", "-o", folder, FOLDER / "twins.erl"], check=True)
        for name, size in AGAINST_ERLANG.items():
            both = partial(erlang, folder, name, size), partial(ours, built(name), size)
            times = best(name, [partial(each, n) for n in (1, 2) for each in both], repeats)
            pairs = zip(times[::2], times[1::2], strict=True)
            rows.append([figure for peer, own in pairs for figure in (peer, own, peer / own)])
            print_row(name, rows[-1])
    print_row("Geometric mean", [geometric_mean(each) for each in zip(*rows, strict=True)])
    print("\n| Program | 1 thread, s | 2 threads, s | 1 over 2 |\n|---|--:|--:|--:|")
    for name, size in HEAVY.items():
        one, two = best(name, [partial(ours, built(name), size, n) for n in (1, 2)], repeats)
        print_row(name, [one, two, one / two])
    print(f"\n{IDLE_ACTORS:,} idle actors: {idle_megabytes():.0f} MB at most")


if __name__ == "__main__":
    main()
