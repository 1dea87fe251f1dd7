"""The record of a run of `npbench.py`, and the report that is made from it."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from frameworks import FRAMEWORKS
from pydantic import BaseModel, ValidationError
from rich.table import Column, Table
from tables import heading, row
from timing import Measurement

from clef.corpora.npbench import framework_of
from clef.hypergraph.errors import ClefError, Location
from clef.report.table import plain_console

# The best peer is the fastest valid variant of these. Those of FRAMEWORKS are only compared with.
PEERS = ("numpy", "numba")
TITLES = {"clef": "Clef", "numpy": "NumPy", "numba": "Numba"}
TITLES |= {name: framework.title for name, framework in FRAMEWORKS.items()}
THRESHOLDS = (0.7, 1.0)

type Results = dict[str, Measurement]  # by contestant


class Run(BaseModel):
    version: int = 1
    hardware: str
    libraries: str
    preset: str
    threads: int
    caveat: str | None = None  # why this is not one run of Clef and all of its peers
    imports: dict[str, float] = {}  # seconds to import each compiler's `jit`
    kernels: dict[str, Results] = {}


def read_run(path: Path) -> Run:
    try:
        return Run.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise ClefError(f"cannot read the run: {error}", Location(str(path))) from error


def fastest(results: Results, *frameworks: str) -> tuple[float | None, str]:
    times = [(m.median, n) for n, m in results.items() if m.median]
    return min((each for each in times if framework_of(each[1]) in frameworks), default=(None, "-"))


def compile_time(results: Results, framework: str) -> float | None:
    return results.get(fastest(results, framework)[1], Measurement()).cold_compile


def speed_ups(run: Run, *frameworks: str) -> dict[str, float]:
    """Clef's over the fastest of the frameworks, on the kernels where both are valid."""
    return {
        name: theirs / ours
        for name, results in run.kernels.items()
        if (ours := fastest(results, "clef")[0]) and (theirs := fastest(results, *frameworks)[0])
    }


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{1000 * seconds:.3f}"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _further(run: Run) -> list[str]:
    entered = {framework_of(name) for results in run.kernels.values() for name in results}
    return [name for name in FRAMEWORKS if name in entered]


def print_table(run: Run, markdown: bool) -> None:
    timed, ratios = ["clef", *PEERS, *_further(run)], speed_ups(run, *PEERS)
    compilers = ["clef"]
    if any(compile_time(results, "numba") for results in run.kernels.values()):
        compilers.append("numba")
    numbers = [f"{TITLES[each]}, ms" for each in timed]
    numbers += ["Speed-up", *(f"{TITLES[each]} compiles, s" for each in compilers)]
    rows = [
        [
            name,
            *(milliseconds(fastest(results, each)[0]) for each in timed),
            _figure(ratios.get(name)),
            *(_figure(compile_time(results, each)) for each in compilers),
            fastest(results, *PEERS)[1],
        ]
        for name, results in run.kernels.items()
    ]
    if markdown:
        heading(["Kernel"], numbers, ["Best peer"])
        for cells in rows:
            row(*cells)
        print()
        return
    columns = (Column(title.replace(" ", "\n", 1), justify="right") for title in numbers)
    table = Table("Kernel", *columns, "Best peer")
    for cells in rows:
        table.add_row(*cells)
    plain_console().print(table)


def speed_lines(run: Run) -> Iterator[str]:
    rivals = {"the best peer": PEERS} | {TITLES[name]: (name,) for name in _further(run)}
    for title, frameworks in rivals.items():
        if not (ratios := speed_ups(run, *frameworks)):
            continue
        mean = statistics.geometric_mean(ratios.values())
        worst = min(ratios, key=ratios.__getitem__)
        under = (f"{sum(r < each for r in ratios.values())} under {each:g}" for each in THRESHOLDS)
        yield (
            f"Geometric mean of the speed-ups over {title}: {mean:.2f} "
            f"({len(ratios)} of {len(run.kernels)} kernels); "
            f"worst {ratios[worst]:.2f} ({worst}); {', '.join(under)}"
        )


def compile_lines(run: Run) -> Iterator[str]:
    pairs = [(compile_time(r, "clef"), compile_time(r, "numba")) for r in run.kernels.values()]
    if own := [ours for ours, _ in pairs if ours is not None]:
        yield f"Median cold compile: {statistics.median(own):.2f} s ({len(own)} kernels)"
    if run.imports:
        imports = (f"{TITLES[name]} {seconds:.2f} s" for name, seconds in run.imports.items())
        yield f"Importing `jit`, which that leaves out: {', '.join(imports)}"
    if not (both := [(a, b) for a, b in pairs if a is not None and b is not None]):
        return

    def compared(ours: float, theirs: float) -> str:
        return f"Clef {ours:.2f} s, Numba {theirs:.2f} s, Clef over Numba {ours / theirs:.2f}"

    ours, theirs = map(statistics.median, zip(*both, strict=True))
    yield f"Median cold compile on the {len(both)} kernels that have both: {compared(ours, theirs)}"
    if {"clef", "numba"} <= run.imports.keys():
        totals = ours + run.imports["clef"], theirs + run.imports["numba"]
        yield f"The same with the imports: {compared(*totals)}"


def report(run: Run, markdown: bool = False) -> None:
    print_table(run, markdown)
    lines = [
        f"Left out: {name} {contestant}: {result.error}"
        for name, results in run.kernels.items()
        for contestant, result in results.items()
        if result.error
    ]
    lines += [*speed_lines(run), *compile_lines(run)]
    lines.append(f"Preset {run.preset}, {run.threads} threads; {run.hardware}, {run.libraries}")
    if run.caveat:
        lines.append(f"NOT ONE RUN: {run.caveat}")
    for line in lines:
        print(f"- {line}" if markdown else line)
