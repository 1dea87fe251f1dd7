"""What a call of a kernel costs beyond its work, and how long a new process takes to its first."""

import subprocess
import sys
import time
import timeit
from functools import partial
from typing import Any

import numpy as np
from hardware import describe_hardware

CALLS, REPEATS = 10_000, 9


def added(a: Any, b: Any) -> Any:
    return a + b


def added_in_place(a: Any, b: Any) -> None:
    a += b


def main() -> None:
    start = time.perf_counter()
    import clef

    a, b = np.ones(8), np.zeros(8)
    clef.jit(added)(a, b)
    if sys.argv[1:] == ["load"]:
        print(time.perf_counter() - start)
        return
    print(describe_hardware())
    for function in (added, added_in_place):
        calls = (partial(each, a, b) for each in (clef.jit(function), function))
        ours, theirs = (min(timeit.repeat(e, number=CALLS, repeat=REPEATS)) / CALLS for e in calls)
        print(f"{function.__name__}: {ours * 1e6:.1f} microseconds; NumPy takes {theirs * 1e6:.1f}")
    loads = (subprocess.check_output([sys.executable, __file__, "load"]) for _ in range(REPEATS))
    print(f"Importing Clef and calling a cached kernel: {min(map(float, loads)):.2f} s")


if __name__ == "__main__":
    main()
