"""NPBench's kernels with their dense sites on a GPU.

Anywhere, at small sizes: `ptxas` on the PTX, `llvm-mc` on AMD's ISA, and the interpreter against
NumPy. With an NVIDIA GPU, at a preset too: the launched kernels against NumPy, and their time
beside CuPy's. A whole call includes copying the arguments to the device and the results back;
its work is the rest. The exit status is 1 if anything fails.
"""

import argparse
import copy
import importlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from miniatures import difference, miniature
from selection import select
from tables import heading, row

import clef
from clef import launching
from clef.cli.comparison import differences
from clef.cli.execution import run_function
from clef.corpora import npbench
from clef.corpora.case import KernelCase
from clef.hypergraph.errors import ClefError
from clef.toolchain import host
from clef.toolchain.tools import find_tools

# Blocks of a few threads, which the interpreter runs quickly and small arrays still overflow.
SMALL_GPU = 'version = 1\nbase = "nvvm"\n[gpu]\nwarp_size = 4\nblock_warps = 2\nmost_blocks = 2\n'
LOOPS_AND_SLICES = """jacobi_1d jacobi_2d heat_3d fdtd_2d seidel_2d syrk syr2k adi deriche vadv
    hdiff go_fast arc_distance compute cavity_flow"""
PRODUCTS = """gemm k2mm k3mm atax bicg mvt gesummv gemver symm trmm trisolv lu ludcmp cholesky
    gramschmidt durbin floyd_warshall"""
KERNELS = LOOPS_AND_SLICES.split() + PRODUCTS.split()
REPEATS, SECONDS = 10, 1.0

# To sizes that the interpreter gets through.
shrunk = partial(miniature, limit=6)


def assembles(case: KernelCase, target: str, folder: Path) -> bool:
    code = clef.jit(case.function, target=target, realize="gpu").device_code(*case.inputs())
    (source := folder / "kernels.ptx").write_text(code)
    amd = "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"
    llvm = find_tools().llc
    assembler = llvm.with_name(llvm.name.replace("llc", "llvm-mc"))
    command = ["ptxas", "-arch=sm_90"] if target == "nvvm" else [str(assembler), *amd]
    return not subprocess.run([*command, source, "-o", folder / "kernels.o"]).returncode


def best(given: tuple[Any, ...], run: Callable[..., float]) -> tuple[float, float]:
    """In milliseconds, with the copies and without. `run` gives the seconds that it copied for."""
    times: list[tuple[float, float]] = []
    while len(times) < 2 or (len(times) <= REPEATS and sum(t for t, _ in times[1:]) < SECONDS):
        arguments, start = copy.deepcopy(given), time.perf_counter()
        copying = run(*arguments)
        whole = time.perf_counter() - start
        times.append((whole, whole - copying))
    return 1000 * min(t for t, _ in times[1:]), 1000 * min(t for _, t in times[1:])


def through_clef(kernel: Callable[..., Any], *arguments: Any) -> float:
    driver, copies = launching.driver(), [0.0]
    call = driver.call

    def watched(name: str, *given: object) -> None:
        if not name.startswith("cuMemcpy"):
            return call(name, *given)
        call("cuCtxSynchronize")
        start = time.perf_counter()
        call(name, *given)
        call("cuCtxSynchronize")
        return copies.append(time.perf_counter() - start)

    driver.call = watched  # type: ignore[method-assign]
    try:
        kernel(*arguments)
    finally:
        del driver.call
    return sum(copies)


def through_cupy(function: Callable[..., Any], written: set[int], *arguments: Any) -> float:
    cupy, start = importlib.import_module("cupy"), time.perf_counter()
    moved = [cupy.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
    cupy.cuda.Device().synchronize()
    begun = time.perf_counter()
    result = function(*moved)
    cupy.cuda.Device().synchronize()
    ended = time.perf_counter()
    for each in result if isinstance(result, tuple) else [result]:
        if isinstance(each, cupy.ndarray):
            each.get()
    for at in written:
        moved[at].get(out=arguments[at])
    return begun - start + time.perf_counter() - ended


def timed(benchmark: npbench.Benchmark, preset: str) -> tuple[bool, list[str]]:
    case = benchmark.case(preset)
    given, kernel = case.inputs(), clef.jit(case.function, target="nvvm", realize="gpu")
    launched, reference = (run_function(f, copy.deepcopy(given)) for f in (kernel, case.function))
    pairs = enumerate(zip(reference.arguments, given, strict=True))
    written = {at for at, (after, before) in pairs if not np.array_equal(np.asarray(after), before)}
    ours = best(given, partial(through_clef, kernel))
    theirs = best(given, partial(through_cupy, benchmark.function("cupy"), written))
    figures = (each for a, b in zip(ours, theirs, strict=True) for each in (a, b, b / a))
    return not any(differences(launched, reference, case.tolerance)), [f"{f:.2f}" for f in figures]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--kernels", nargs="+", default=KERNELS, metavar="NAME")
    parser.add_argument("--preset", default="M", help="for the launches (default: %(default)s)")
    arguments, headings = parser.parse_args(), ["Kernels", "PTX", "AMD ISA", "Interpreted"]
    if not shutil.which("ptxas"):
        parser.error("CUDA's ptxas is not on PATH")
    try:
        benchmarks = select(arguments.checkout, arguments.kernels, npbench.DEFAULT_PRESET)
    except ClefError as error:
        parser.error(str(error))
    print(host.description())
    try:
        has_gpu = bool(launching.driver())
        headings += ["Launched", "Call, ms", "CuPy", "Ratio", "Work, ms", "CuPy", "Ratio"]
    except launching.DeviceError:
        has_gpu = False
        print("There is no NVIDIA GPU here, so nothing is launched or timed.")
    heading(["Program"], headings)
    passed = failed = 0
    for name, benchmark in benchmarks.items():
        with tempfile.TemporaryDirectory() as folder:
            (target := Path(folder, "small.toml")).write_text(SMALL_GPU)
            case = shrunk(benchmark)
            kernel = clef.jit(case.function, target=target, realize="gpu")
            if not (count := kernel.mlir(*case.inputs()).count("gpu.func ")):
                row(name, 0)
                continue
            checks = [assembles(case, each, Path(folder)) for each in ("nvvm", "amdgpu")]
            checks.append(not difference(case, partial(kernel.interpret, stage="scheduled")))
        figures: list[str] = []
        if has_gpu:
            is_right, figures = timed(benchmark, arguments.preset)
            checks.append(is_right)
        row(name, count, *("ok" if each else "FAILED" for each in checks), *figures)
        passed, failed = passed + all(checks), failed + (not all(checks))
    print(f"{passed} programs have kernels and pass every check; {failed} fail")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
