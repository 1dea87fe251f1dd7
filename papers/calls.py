"""What a call of a kernel costs beyond its work, and how long a new process takes to its first."""

import statistics
import subprocess
import sys
import time
import timeit
from functools import partial
from typing import Any

from clef.toolchain import host

CALLS, REPEATS = 10_000, 9


def added(a: Any, b: Any) -> Any:
    return a + b


def added_in_place(a: Any, b: Any) -> None:
    a += b


def load() -> None:
    """Print the seconds to import NumPy, and then to import Clef and make a first call."""
    start = time.perf_counter()
    import numpy as np

    middle = time.perf_counter()
    import clef

    clef.jit(added)(np.ones(8), np.zeros(8))
    print(middle - start, time.perf_counter() - middle)


def loads() -> list[float]:
    return [*map(float, subprocess.check_output([sys.executable, __file__, "load"]).split())]


def main() -> None:
    import numpy as np

    import clef

    print(host.description())
    a, b = np.ones(8), np.zeros(8)
    for function in (added, added_in_place):
        calls = (partial(each, a, b) for each in (clef.jit(function), function))
        ours, theirs = (min(timeit.repeat(e, number=CALLS, repeat=REPEATS)) / CALLS for e in calls)
        print(f"{function.__name__}: {ours * 1e6:.1f} microseconds; NumPy takes {theirs * 1e6:.1f}")
    times = [loads() for _ in range(REPEATS)]
    own, whole = statistics.median(t for _, t in times), statistics.median(map(sum, times))
    print(f"Importing Clef and calling a cached kernel: {own:.3f} s")
    print(f"With the import of NumPy: {whole:.3f} s")


if __name__ == "__main__":
    load() if sys.argv[1:] == ["load"] else main()
