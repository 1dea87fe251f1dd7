"""Clef beside NumPy and every Numba variant on the kernels of an NPBench checkout.

The best peer of a kernel is the fastest one that validates. The exit status is 1 if Clef fails on
any kernel.
"""

import argparse
import importlib.metadata
import statistics
import sys
import tempfile
from pathlib import Path

from contestant import Measurement, Task, measure_in_new_process
from hardware import describe_hardware
from pydantic import BaseModel, ValidationError
from rich.console import Console
from rich.table import Column, Table

from clef.corpora import npbench
from clef.hypergraph.errors import ClefError, Location


class Run(BaseModel):
    version: int = 1
    hardware: str
    libraries: str
    preset: str
    threads: int
    caveat: str | None = None  # why this is not one run of Clef and all of its peers
    kernels: dict[str, dict[str, Measurement]] = {}  # by kernel, then by contestant


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path)
    add("--preset", default=npbench.DEFAULT_PRESET)
    add("--kernels", nargs="+", metavar="NAME", help="by default, all")
    add("--threads", type=int, default=2, help="for every contestant")
    add("--json", type=Path, metavar="FILE", help="keep the measurements; written as they come")
    add("--budget", type=float, default=0.5, help="seconds of repeats for each contestant")
    add("--timeout", type=float, default=600.0, help="seconds for each contestant in all")
    add("--numba-cache", type=Path, default=Path(__file__).parent.parent / "build" / "numba")
    add("--only", choices=["clef", "peers"], help="NumPy runs in either case")
    add("--peers", type=Path, metavar="FILE", help="time only Clef, against an earlier --json")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.peers and arguments.only == "peers":
        parser.error("--peers and --only peers leave nothing to time")
    return arguments


def read_peers(path: Path, run: Run, kernels: list[str]) -> Run:
    try:
        earlier = Run.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise ClefError(f"cannot read the peers: {error}", Location(str(path))) from error
    if (earlier.preset, earlier.threads) != (run.preset, run.threads):
        message = f"measured at preset {earlier.preset} on {earlier.threads} threads"
        raise ClefError(message, Location(str(path)))
    if missing := [name for name in kernels if name not in earlier.kernels]:
        raise ClefError(f"no peers for {', '.join(missing)}", Location(str(path)))
    return earlier


def measure_kernel(
    benchmark: npbench.Benchmark, arguments: argparse.Namespace
) -> dict[str, Measurement]:
    contestants = ["numpy"]  # first, because the others are validated against it
    if arguments.only != "peers":
        contestants.append("clef")
    if arguments.only != "clef" and not arguments.peers:
        contestants.extend(benchmark.numba_variants())
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for contestant in contestants:
            task = Task(
                description=benchmark.file,
                contestant=contestant,
                preset=arguments.preset,
                threads=arguments.threads,
                budget=0.0 if arguments.peers and contestant == "numpy" else arguments.budget,
                reference=Path(folder, "reference.pickle"),
            )
            result = measure_in_new_process(task, arguments.numba_cache, arguments.timeout)
            outcome = result.error or f"{milliseconds(result.median)} ms"
            print(f"{benchmark.file.stem} {contestant}: {outcome}", file=sys.stderr)
            results[contestant] = result
    return results


def measure_all(arguments: argparse.Namespace) -> Run:
    files = {file.stem: file for file in npbench.descriptions(arguments.checkout)}
    place = Location(str(arguments.checkout))
    if not files:
        raise ClefError("not a checkout of NPBench: there is no bench_info/*.json", place)
    arguments.kernels = arguments.kernels or [*files]
    if unknown := [name for name in arguments.kernels if name not in files]:
        raise ClefError(f"no kernel named {', '.join(unknown)}", place)
    benchmarks = {name: npbench.read(files[name]) for name in arguments.kernels}
    for benchmark in benchmarks.values():
        benchmark.case(arguments.preset)  # An unknown preset is refused before anything runs.

    run = Run(
        hardware=describe_hardware(),
        libraries=", ".join(map(describe_library, ["numpy", "numba"])),
        preset=arguments.preset,
        threads=arguments.threads,
    )
    earlier = read_peers(arguments.peers, run, arguments.kernels) if arguments.peers else None
    if earlier:
        run.caveat = f"the peers' times are from {arguments.peers.name} ({earlier.hardware})"
    elif arguments.only:
        run.caveat = f"{'Numba' if arguments.only == 'clef' else 'Clef'} was not timed"
    for name, benchmark in benchmarks.items():
        results = measure_kernel(benchmark, arguments)
        if earlier:
            results = earlier.kernels[name] | {"clef": results["clef"]}
        run.kernels[name] = results
        if arguments.json:
            arguments.json.write_text(run.model_dump_json(indent=1))
    return run


def describe_library(name: str) -> str:
    try:
        return f"{name} {importlib.metadata.version(name)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {name}"


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{1000 * seconds:.3f}"


def fastest(results: dict[str, Measurement], *prefixes: str) -> tuple[float | None, str]:
    times = [(m.median, n) for n, m in results.items() if m.median and n.startswith(prefixes)]
    return min(times) if times else (None, "-")


def report(run: Run) -> None:
    numbers = ["Clef ms", "NumPy ms", "Numba ms", "Speed-up", "Compile s"]
    table = Table("Kernel", *(Column(title, justify="right") for title in numbers), "Best peer")
    speed_ups, compiles, imports = [], [], []
    for name, results in run.kernels.items():
        clef = results.get("clef", Measurement())
        peer_time, peer = fastest(results, "numpy", "numba")
        speed_up = cold = "-"
        if clef.median and peer_time:
            speed_ups.append(peer_time / clef.median)
            speed_up = f"{speed_ups[-1]:.2f}"
        if clef.cold_compile is not None and clef.import_time is not None:
            compiles.append(clef.cold_compile)
            imports.append(clef.import_time)
            cold = f"{clef.cold_compile:.2f}"
        times = [clef.median, fastest(results, "numpy")[0], fastest(results, "numba")[0]]
        table.add_row(name, *map(milliseconds, times), speed_up, cold, peer)
    Console(width=100).print(table)

    for name, results in run.kernels.items():
        for contestant, result in results.items():
            if result.error:
                print(f"Left out: {name} {contestant}: {result.error}")
    if speed_ups:
        mean = statistics.geometric_mean(speed_ups)
        covered = f"{len(speed_ups)} of {len(run.kernels)} kernels"
        print(f"Geometric mean of the speed-ups over the best peer: {mean:.2f} ({covered})")
    if compiles:
        print(f"Median cold compile: {statistics.median(compiles):.2f} s", end=", ")
        print(f"after {statistics.median(imports):.2f} s to import clef")
    print(f"Preset {run.preset}, {run.threads} threads; {run.hardware}, {run.libraries}")
    if run.caveat:
        print(f"NOT ONE RUN: {run.caveat}")


def main() -> int:
    try:
        run = measure_all(parse_arguments())
    except (ClefError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    report(run)
    return int(any("clef" in results and results["clef"].error for results in run.kernels.values()))


if __name__ == "__main__":
    sys.exit(main())
