"""The kernels of an NPBench checkout that a command line names."""

from pathlib import Path

from clef.corpora import npbench
from clef.hypergraph.errors import ClefError, Location


def select(checkout: Path, names: list[str] | None, preset: str) -> dict[str, npbench.Benchmark]:
    """All of them, if there are no names."""
    files = {file.stem: file for file in npbench.descriptions(checkout)}
    place = Location(str(checkout))
    if not files:
        raise ClefError("not a checkout of NPBench: there is no bench_info/*.json", place)
    if unknown := [name for name in names or () if name not in files]:
        raise ClefError(f"no kernel named {', '.join(unknown)}", place)
    benchmarks = {name: npbench.read(files[name].absolute()) for name in names or files}
    for benchmark in benchmarks.values():
        benchmark.case(preset)  # An unknown preset is refused before anything runs.
    return benchmarks
