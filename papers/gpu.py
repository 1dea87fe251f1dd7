"""NPBench's kernels with their dense sites on a GPU.

Anywhere, at small sizes: `ptxas` on the PTX, `llvm-mc` on AMD's ISA, and the interpreter against
NumPy. With an NVIDIA GPU, at a preset too: the launched kernels against NumPy, and their time
beside CuPy's. Both times include copying the arguments to the device and the results back. The
exit status is 1 if anything fails.
"""

import argparse
import importlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hardware import describe_hardware
from npbench import KERNELS

import clef
from clef import launching
from clef.cli.comparison import differences
from clef.cli.execution import run_function
from clef.corpora import npbench
from clef.corpora.case import KernelCase
from clef.toolchain.tools import find_tools

# Blocks of a few threads, which the interpreter runs quickly and small arrays still overflow.
SMALL_GPU = 'version = 1\nbase = "nvvm"\n[gpu]\nwarp_size = 4\nblock_warps = 2\nmost_blocks = 2\n'
REPEATS = 10


def shrunk(benchmark: npbench.Benchmark) -> KernelCase:
    """Sizes that differ stay different, and in their order."""
    given = benchmark.description.parameters["S"]
    sizes = sorted({each for each in given.values() if type(each) is int})
    small = {
        name: min(each, 6 + sizes.index(each)) if type(each) is int else each
        for name, each in given.items()
    }
    description = benchmark.description.model_copy(update={"parameters": {"S": small}})
    return replace(benchmark, description=description).case("S")


def agrees(case: KernelCase, run: Callable[..., Any]) -> bool:
    ours, reference = (run_function(each, case.inputs()) for each in (run, case.function))
    return not any(differences(ours, reference, case.tolerance))


def assembles(case: KernelCase, target: str, folder: Path) -> bool:
    code = clef.jit(case.function, target=target, realize="gpu").device_code(*case.inputs())
    (source := folder / "kernels.ptx").write_text(code)
    amd = "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"
    llvm = find_tools().llc
    assembler = llvm.with_name(llvm.name.replace("llc", "llvm-mc"))
    command = ["ptxas", "-arch=sm_90"] if target == "nvvm" else [str(assembler), *amd]
    return not subprocess.run([*command, source, "-o", folder / "kernels.o"]).returncode


def best_milliseconds(case: KernelCase, run: Callable[..., Any]) -> float:
    times = []
    for _ in range(REPEATS + 1):
        arguments, start = case.inputs(), time.perf_counter()
        run(*arguments)
        times.append(time.perf_counter() - start)
    return 1000 * min(times[1:])


def through_cupy(function: Callable[..., Any], written: set[int], *arguments: Any) -> None:
    cupy = importlib.import_module("cupy")
    moved = [cupy.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
    result = function(*moved)
    for each in (
        *(result if isinstance(result, tuple) else [result]),
        *(moved[k] for k in written),
    ):
        if isinstance(each, cupy.ndarray):
            each.get()


def timed(benchmark: npbench.Benchmark, preset: str) -> tuple[bool, list[str]]:
    case = benchmark.case(preset)
    kernel = clef.jit(case.function, target="nvvm", realize="gpu")
    pairs = enumerate(
        zip(run_function(case.function, case.inputs()).arguments, case.inputs(), strict=True)
    )
    written = {at for at, (after, before) in pairs if not np.array_equal(np.asarray(after), before)}
    peer = partial(through_cupy, benchmark.function("cupy"), written)
    ours, theirs = (best_milliseconds(case, each) for each in (kernel, peer))
    return agrees(case, kernel), [f"{each:.2f}" for each in (ours, theirs, theirs / ours)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--kernels", nargs="+", default=KERNELS, metavar="NAME")
    parser.add_argument("--preset", default="M", help="for the launches (default: %(default)s)")
    arguments, headings = parser.parse_args(), ["Kernels", "PTX", "AMD ISA", "Interpreted"]
    if not shutil.which("ptxas"):
        parser.error("CUDA's ptxas is not on PATH")
    print(describe_hardware())
    try:
        has_gpu = bool(launching.driver())
        headings += ["Launched", "Clef, ms", "CuPy, ms", "Times faster"]
    except launching.DeviceError:
        has_gpu = False
        print("There is no NVIDIA GPU here, so nothing is launched or timed.")
    print("| Program |", *(f"{each} |" for each in headings), "\n|---|" + "--:|" * len(headings))
    passed = failed = 0
    for name in arguments.kernels:
        benchmark = npbench.read(arguments.checkout / "bench_info" / f"{name}.json")
        with tempfile.TemporaryDirectory() as folder:
            (target := Path(folder, "small.toml")).write_text(SMALL_GPU)
            case = shrunk(benchmark)
            kernel = clef.jit(case.function, target=target, realize="gpu")
            if not (count := kernel.mlir(*case.inputs()).count("gpu.func ")):
                print(f"| {name} | 0 |", flush=True)
                continue
            checks = [assembles(case, each, Path(folder)) for each in ("nvvm", "amdgpu")]
            checks.append(agrees(case, partial(kernel.interpret, stage="scheduled")))
        figures: list[str] = []
        if has_gpu:
            is_right, figures = timed(benchmark, arguments.preset)
            checks.append(is_right)
        cells = (count, *("ok" if each else "FAILED" for each in checks), *figures)
        print(f"| {name} |", *(f"{each} |" for each in cells), flush=True)
        passed, failed = passed + all(checks), failed + (not all(checks))
    print(f"{passed} programs have kernels and pass every check; {failed} fail")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
