"""Matrix products under `clef.jit`, beside NumPy's OpenBLAS.

The two sides take turns, each in a process of its own. A side's time is the least, over the rounds,
of the median of its warm calls. The exit status is 1 if a product fails or is wrong.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import isolation
import numpy as np
from pydantic import BaseModel
from tables import heading, row
from timing import Measurement, repeated

import clef
from clef.toolchain import host

SIDES = ("clef", "numpy")
TYPES = ("float32", "float64")


def plain(a: Any, b: Any) -> Any:
    return a @ b


def left_transposed(a: Any, b: Any) -> Any:
    return a.T @ b


def right_transposed(a: Any, b: Any) -> Any:
    return a @ b.T


def both_transposed(a: Any, b: Any) -> Any:
    return a.T @ b.T


FORMS = {
    "a @ b": plain,
    "a.T @ b": left_transposed,
    "a @ b.T": right_transposed,
    "a.T @ b.T": both_transposed,
}
# The result's rows, the length of the sum, and the result's columns.
SHAPES = (
    ("a @ b", 256, 256, 256),
    ("a @ b", 1024, 1024, 1024),
    ("a @ b", 2000, 2000, 2000),
    ("a @ b", 1001, 999, 1003),
    ("a @ b", 127, 255, 509),
    ("a @ b", 20000, 64, 48),
    ("a @ b", 32, 512, 8000),
    ("a.T @ b", 900, 1100, 700),
    ("a @ b.T", 900, 1100, 700),
    ("a.T @ b.T", 900, 1100, 700),
)


class Product(NamedTuple):
    form: str
    rows: int
    depth: int
    columns: int
    dtype: str

    def operands(self) -> tuple[np.ndarray, ...]:
        shapes = (self.rows, self.depth), (self.depth, self.columns)
        random = np.random.default_rng(0)
        return tuple(
            random.uniform(-1, 1, shape[::-1] if name.endswith(".T") else shape).astype(self.dtype)
            for name, shape in zip(self.form.split(" @ "), shapes, strict=True)
        )

    def is_right(self, result: np.ndarray) -> bool:
        expected = FORMS[self.form](*(each.astype(np.float64) for each in self.operands()))
        if (result.shape, result.dtype.name) != (expected.shape, self.dtype):
            return False
        # Well over what any order of summing loses, and far under a term that is left out.
        return np.allclose(result, expected, rtol=0, atol=4 * self.depth * np.finfo(self.dtype).eps)


class Task(BaseModel):
    side: str
    products: list[Product]
    threads: int
    budget: float


class Round(BaseModel):
    measurements: list[Measurement]


def measure(task: Task) -> Round:
    measurements, results = [], {}
    for position, product in enumerate(task.products):
        function: Callable[..., Any] = FORMS[product.form]
        if task.side == "clef":
            function = clef.jit(function, threads=task.threads)
        operands = product.operands()
        try:
            results[position] = function(*operands)
            times = repeated(function, partial(tuple, operands), task.budget)
            measurements.append(Measurement(median=statistics.median(times), repeats=len(times)))
        except Exception as error:
            measurements.append(Measurement(error=isolation.describe_error(error)))
    # Validation comes last, because it wakes the threads of OpenBLAS.
    for position, result in results.items():
        if not task.products[position].is_right(result):
            measurements[position] = Measurement(error="the result is wrong")
    return Round(measurements=measurements)


def measure_rounds(
    products: list[Product], arguments: argparse.Namespace
) -> dict[str, list[Round]]:
    rounds: dict[str, list[Round]] = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as cache:
        for side in SIDES * arguments.rounds:
            threads = arguments.threads
            task = Task(side=side, products=products, threads=threads, budget=arguments.budget)
            text = isolation.ask(__file__, task, threads, {"CLEF_CACHE": cache}, arguments.timeout)
            rounds[side].append(Round.model_validate_json(text))
    return rounds


def report(products: list[Product], rounds: dict[str, list[Round]]) -> bool:
    """It prints a table, and gives whether every product was right."""
    heading(["Product", "Type"], ["Clef, GFLOP/s", "OpenBLAS, GFLOP/s", "Ratio"])
    ratios, failures = [], []
    for position, product in enumerate(products):
        name = f"`{product.form}`, {product.rows} x {product.depth} x {product.columns}"
        found = {side: [each.measurements[position] for each in rounds[side]] for side in SIDES}
        if errors := [f"{side}: {m.error}" for side in SIDES for m in found[side] if m.error]:
            failures.append(f"Left out: {name}, {product.dtype}, {errors[0]}")
            continue
        operations = 2e-9 * product.rows * product.depth * product.columns
        ours, theirs = (operations / min(m.median for m in found[s] if m.median) for s in SIDES)
        ratios.append((ours / theirs, f"{name}, {product.dtype}"))
        row(name, product.dtype, f"{ours:.1f}", f"{theirs:.1f}", ours / theirs)
    print("", *failures, sep="\n")
    if ratios:
        mean, (worst, name) = statistics.geometric_mean(r for r, _ in ratios), min(ratios)
        print(f"Geometric mean of the ratios: {mean:.2f}; worst: {worst:.2f} ({name})")
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--threads", type=int, default=2, help="for both sides")
    add("--types", nargs="+", choices=TYPES, default=TYPES)
    add("--rounds", type=int, default=3)
    add("--budget", type=float, default=0.1, help="seconds of repeats for a product in a round")
    add("--timeout", type=float, default=600.0, help="seconds for a side's round")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    products = [Product(*shape, dtype) for dtype in arguments.types for shape in SHAPES]
    try:
        is_right = report(products, measure_rounds(products, arguments))
    except isolation.NoAnswerError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{arguments.threads} threads; {host.description()}, numpy {np.__version__}")
    return int(not is_right)


if __name__ == "__main__":
    if isolation.is_asked():
        isolation.answer(Task, measure)
    else:
        sys.exit(main())
