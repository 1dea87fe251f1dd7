"""NPBench's kernels at small sizes, and how a run of one differs from NumPy's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clef.cli.comparison import differences
from clef.cli.execution import run_function
from clef.corpora.case import KernelCase
from clef.corpora.npbench import DEFAULT_PRESET, Benchmark


def miniature(benchmark: Benchmark, limit: int) -> KernelCase:
    """Sizes past the limit come down to just past it. They stay different, and in their order."""
    given = benchmark.description.parameters[DEFAULT_PRESET]
    sizes = sorted({each for each in given.values() if type(each) is int})
    small = {
        name: min(each, limit + sizes.index(each)) if type(each) is int else each
        for name, each in given.items()
    }
    description = benchmark.description.model_copy(update={"parameters": {DEFAULT_PRESET: small}})
    return replace(benchmark, description=description).case()


def difference(case: KernelCase, run: Callable[..., Any]) -> str | None:
    ours, reference = (run_function(each, case.inputs()) for each in (run, case.function))
    if reference.ending != "returned":
        return f"NumPy {reference.ending} at these sizes, so nothing is compared"
    return next(differences(ours, reference, case.tolerance), None)
