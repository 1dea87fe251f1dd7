"""Whole processes: their time, what they print, and their memory."""

import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from clef import Options, pipeline
from clef.cli.execution import native_environment

LONGEST_RUN_SECONDS = 600


class Run(NamedTuple):
    seconds: float
    answer: str


def built(source: Path, *without: str) -> Path:
    return pipeline.executable(pipeline.load(source), Options(without=without))


def run(executable: Path, threads: int, *words: object, given: str = "") -> Run:
    environment, start = native_environment(threads), time.perf_counter()
    printed = subprocess.check_output(
        [executable, *map(str, words)],
        input=given,
        env=environment,
        text=True,
        timeout=LONGEST_RUN_SECONDS,
    )
    return Run(time.perf_counter() - start, printed.strip())


def race(contestants: Sequence[Callable[[], Run]], repeats: int) -> tuple[list[Run], list[str]]:
    """They take turns. It gives the quickest run of each, and the different answers of all."""
    rounds = [[contestant() for contestant in contestants] for _ in range(repeats)]
    answers = sorted({each.answer for runs in rounds for each in runs})
    return [min(runs) for runs in zip(*rounds, strict=True)], answers


def with_ratios(runs: Sequence[Run]) -> list[float]:
    """Of a peer's runs and ours in turn: each pair's times, and how many times faster ours is."""
    pairs = zip(runs[::2], runs[1::2], strict=True)
    return [figure for (peer, _), (ours, _) in pairs for figure in (peer, ours, peer / ours)]


def peak_kilobytes(process: int) -> int:
    """So far; 0 once it has ended. `ru_maxrss` would count the process that started it too."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)
