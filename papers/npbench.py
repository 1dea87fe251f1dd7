"""Clef beside NumPy and every Numba variant on the kernels of an NPBench checkout.

The best peer of a kernel is the fastest of those that validates; JAX, Pythran and DaCe are reported
apart. The exit status is 1 if Clef fails on any kernel.
"""

import argparse
import importlib.metadata
import importlib.util
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from builds import Builds
from contestant import Task, measure_in_new_process, share_inputs
from frameworks import FRAMEWORKS, Variant
from isolation import TOO_LATE
from selection import select
from standings import TITLES, Results, Run, fastest, milliseconds, read_run, report
from timing import Measurement

from clef.corpora import npbench
from clef.hypergraph.errors import ClefError, Location
from clef.toolchain import host

BUILD = Path(__file__).parent.parent / "build"
EARLIER = " (in an earlier run)"
IMPORT_REPEATS = 3
# A process of its own, because the harness has already imported some of what Clef needs.
TIME_IMPORT = """
import numpy, time
start = time.perf_counter()
from {} import jit
print(time.perf_counter() - start)
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, nargs="?")
    add("--preset", default=npbench.DEFAULT_PRESET)
    add("--kernels", nargs="+", metavar="NAME", help="by default, all")
    add("--threads", type=int, default=2, help="for every contestant")
    add("--json", type=Path, metavar="FILE", help="keep the measurements; written as they come")
    add("--budget", type=float, default=0.5, help="seconds of repeats for each contestant")
    add("--timeout", type=float, default=600.0, help="seconds for each contestant in all")
    add("--numba-cache", type=Path, default=BUILD / "numba")
    add("--no-numba-compile", action="store_true", help="do not time Numba's cold compilation")
    add("--known-failures", type=Path, metavar="FILE", help="skip Numba's in an earlier --json")
    add("--only", choices=["clef", "peers"], help="NumPy and --also run in either case")
    add("--peers", type=Path, metavar="FILE", help="time only Clef, against an earlier --json")
    add("--markdown", action="store_true", help="print the report as Markdown")
    add("--report", type=Path, metavar="FILE", help="run nothing; report on an earlier --json")
    add = parser.add_argument_group("further contestants").add_argument
    add("--also", nargs="+", choices=FRAMEWORKS, default=[])
    add("--peer-cache", type=Path, default=BUILD / "peers", help="their builds, and their failures")
    add("--build-limit", type=int, default=45, help="processor seconds for a process of a build")
    add("--build-only", action="store_true", help="fill --peer-cache, and time nothing")
    add("--openblas", type=Path, default=Path(sys.prefix), help="its prefix, for Pythran and DaCe")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.build_limit) < 1:
        parser.error("--threads and --build-limit must be at least 1")
    if arguments.peers and arguments.only == "peers":
        parser.error("--peers and --only peers leave nothing to time")
    if bool(arguments.checkout) == bool(arguments.report):
        parser.error("give either a checkout or --report")
    if arguments.build_only and not arguments.also:
        parser.error("--build-only builds what --also names")
    return arguments


def builds_for(arguments: argparse.Namespace) -> Builds:
    """What would fail every build is refused here, or the cache would keep it as their failure."""
    for name in arguments.also:
        if not importlib.util.find_spec(name):
            raise ClefError(f"{name} is not installed; the extra `peers` has it")
    builds = Builds(
        arguments.peer_cache.absolute(),
        arguments.threads,
        arguments.build_limit,
        arguments.timeout,
        arguments.openblas.resolve(),
    )
    if any(FRAMEWORKS[name].is_ahead_of_time for name in arguments.also):
        builds.require_toolchain()
    return builds


def read_earlier(path: Path, run: Run, kernels: list[str]) -> Run:
    earlier = read_run(path)
    if (earlier.preset, earlier.threads) != (run.preset, run.threads):
        message = f"measured at preset {earlier.preset} on {earlier.threads} threads"
        raise ClefError(message, Location(str(path)))
    if missing := [name for name in kernels if name not in earlier.kernels]:
        raise ClefError(f"no peers for {', '.join(missing)}", Location(str(path)))
    return earlier


def known_failures(path: Path, run: Run) -> dict[str, Results]:
    """Numba's own cache keeps no failure. A variant that only ran out of time is tried again."""
    return {
        kernel: {
            name: Measurement(error=f"{error.removesuffix(EARLIER)}{EARLIER}")
            for name, result in results.items()
            if npbench.framework_of(name) == "numba"
            and (error := result.error)
            and not error.startswith(TOO_LATE)
        }
        for kernel, results in read_earlier(path, run, []).kernels.items()
    }


def frameworks_of(arguments: argparse.Namespace) -> list[str]:
    """Those that this run times, besides NumPy."""
    ours = [] if arguments.only == "peers" else ["clef"]
    numba = [] if arguments.only == "clef" or arguments.peers else ["numba"]
    return [*ours, *numba, *dict.fromkeys(arguments.also)]


def measure_contestant(
    benchmark: npbench.Benchmark, task: Task, builds: Builds, arguments: argparse.Namespace
) -> Measurement:
    framework, variables = npbench.framework_of(task.contestant), {}
    if framework == "numpy" and arguments.peers:
        task = task.model_copy(update={"budget": 0.0})
    elif framework == "numba":
        task = task.model_copy(update={"cache": arguments.numba_cache})
    elif framework in FRAMEWORKS:
        variant = Variant(benchmark, task.contestant, task.preset)
        if error := builds.ensure(variant).error:
            return Measurement(error=error)
        task = task.model_copy(update={"cache": builds.folder(variant)})
        variables = builds.variables(variant)
    return measure_in_new_process(task, variables, arguments.timeout)


def measure_kernel(
    benchmark: npbench.Benchmark, failed: Results, builds: Builds, arguments: argparse.Namespace
) -> Results:
    contestants = ["numpy"]  # first, because the others are validated against it
    for framework in frameworks_of(arguments):
        contestants += ["clef"] if framework == "clef" else benchmark.variants(framework)
    results: Results = {}
    with tempfile.TemporaryDirectory() as folder:
        share_inputs(benchmark, arguments.preset, Path(folder))
        task = Task(
            description=benchmark.file,
            contestant="numpy",
            preset=arguments.preset,
            threads=arguments.threads,
            budget=arguments.budget,
            shared=Path(folder),
        )
        for name in contestants:
            own = task.model_copy(update={"contestant": name})
            results[name] = failed.get(name) or measure_contestant(
                benchmark, own, builds, arguments
            )
            outcome = results[name].error or f"{milliseconds(results[name].median)} ms"
            print(f"{benchmark.file.stem} {name}: {outcome}", file=sys.stderr)
        seconds, name = fastest(results, "numba")
        if seconds and not arguments.no_numba_compile:
            own = task.model_copy(update={"contestant": name, "budget": None})
            cold = measure_in_new_process(own, {}, arguments.timeout)
            results[name].cold_compile = cold.cold_compile
            outcome = cold.error or f"{cold.cold_compile:.2f} s"
            print(f"{benchmark.file.stem} {name} compiles: {outcome}", file=sys.stderr)
    return results


def time_import(package: str) -> float:
    command = [sys.executable, "-P", "-c", TIME_IMPORT.format(package)]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(IMPORT_REPEATS))


def describe_library(name: str) -> str:
    try:
        return f"{name} {importlib.metadata.version(name)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {name}"


def measure_all(arguments: argparse.Namespace) -> Run:
    benchmarks = select(arguments.checkout, arguments.kernels, arguments.preset)
    builds, timed = builds_for(arguments), frameworks_of(arguments)
    run = Run(
        hardware=host.description(),
        libraries=", ".join(map(describe_library, ["numpy", "numba", *arguments.also])),
        preset=arguments.preset,
        threads=arguments.threads,
    )
    earlier = read_earlier(arguments.peers, run, [*benchmarks]) if arguments.peers else None
    failed = known_failures(arguments.known_failures, run) if arguments.known_failures else {}
    if earlier:
        fresh = ", ".join(TITLES[name] for name in timed)
        run.caveat = f"but for {fresh}, times are from {arguments.peers.name} ({earlier.hardware})"
    elif arguments.only:
        run.caveat = f"{'Numba' if arguments.only == 'clef' else 'Clef'} was not timed"
    for name in ("clef", "numba"):
        if name in timed and importlib.util.find_spec(name):
            run.imports[name] = time_import(name)
    for name, benchmark in benchmarks.items():
        results = measure_kernel(benchmark, failed.get(name, {}), builds, arguments)
        if earlier:
            del results["numpy"]
            results = earlier.kernels[name] | results
        run.kernels[name] = results
        if arguments.json:
            arguments.json.write_text(run.model_dump_json(indent=1))
    return run


def build_all(arguments: argparse.Namespace) -> None:
    benchmarks = select(arguments.checkout, arguments.kernels, arguments.preset)
    builds = builds_for(arguments)
    for framework in arguments.also:
        for name, benchmark in benchmarks.items():
            for variant in benchmark.variants(framework):
                outcome = builds.ensure(Variant(benchmark, variant, arguments.preset))
                built = f"built in {outcome.seconds:.1f} s"
                print(f"{name} {variant}: {outcome.error or built}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.build_only:
            build_all(arguments)
            return 0
        run = read_run(arguments.report) if arguments.report else measure_all(arguments)
    except (ClefError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    report(run, arguments.markdown)
    return int(any("clef" in results and results["clef"].error for results in run.kernels.values()))


if __name__ == "__main__":
    sys.exit(main())
