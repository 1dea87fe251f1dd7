"""How compile time grows with the length of a function whose inputs are unknown.

The exit status is 1 if a result is wrong or saturation stops at a limit.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

import clef
from clef.corpora.case import fresh_copy
from clef.corpora.loading import import_function
from clef.toolchain import host

WARM_UP_STATEMENTS = 20


@dataclass(frozen=True)
class Kind:
    """A template updates `{a}` from its old value, so no statement is dead.

    `{b}` and `{c}` are other variables, and `{k}` is a small constant. Values stay bounded, since
    CPython's integers do not wrap and infinities would hide a wrong result.
    """

    arguments: tuple[Any, ...]
    templates: tuple[str, ...]


INTEGERS = (12345, 67890, 13579, 24680)
KINDS = {
    "integers": Kind(
        INTEGERS,
        (
            "{a} = ({a} * {k} + {b}) & 0xFFFFFF",
            "{a} = {a} ^ ({b} >> 3)",
            "{a} = ({a} - {b} + {k}) & 0xFFFFFF",
        ),
    ),
    "floats": Kind(
        tuple(n / 7 for n in range(64)),
        ("{a} = 0.5 * {a} + 0.25 * ({b} - {c}) + {k}.0", "{a} = {k}.0 - 0.75 * {a} + 0.125 * {b}"),
    ),
    "branches": Kind(
        INTEGERS,
        (
            "{a} = ({a} * {k} + {b}) & 0xFFFFFF",
            "if {b} > {c}:\n    {a} = {a} ^ {b}",
            "if {b} & 1:\n    {a} = {a} + {k}\nelse:\n    {a} = ({a} + {c}) >> 1",
        ),
    ),
    "divisions": Kind(
        INTEGERS,
        ("{a} = ({a} * {k} + {b}) % 1000003", "{a} = {a} + {b} // ({c} % 1000 + {k})"),
    ),
    "arrays": Kind(
        tuple(np.linspace(0.0, n, 100) for n in range(1, 5)),
        (
            "{a} = 0.5 * {a} + 0.25 * {b} + {k}.0",
            "{a} = np.minimum({a}, {b}) - 0.125 * {c}",
            "{a}[1:] -= 0.125 * {b}[:-1]",
        ),
    ),
}


def generate(kind: Kind, statements: int) -> str:
    """A function of at least that many statements, counting those inside an `if`."""
    choices = random.Random(statements)
    names = [f"v{n}" for n in range(len(kind.arguments))]
    lines: list[str] = []
    count = 0
    while count < statements:
        a, b, c = choices.sample(names, 3)
        text = choices.choice(kind.templates).format(a=a, b=b, c=c, k=choices.randrange(3, 100))
        lines += text.splitlines()
        count += sum(line != "else:" for line in text.splitlines())
    body = "".join(f"    {line}\n" for line in [*lines, f"return {', '.join(names)}"])
    return f"import numpy as np\n\ndef kernel({', '.join(names)}):\n{body}"


def load(name: str, statements: int, folder: Path) -> Callable[..., Any]:
    path = folder / f"{name}_{statements}.py"
    path.write_text(generate(KINDS[name], statements))
    return import_function(path, "kernel")


def measure(name: str, statements: int, folder: Path) -> tuple[float, str, bool]:
    """The seconds of the first call, why saturation stopped, and whether CPython agrees."""
    function = load(name, statements, folder)
    original = KINDS[name].arguments
    ours, theirs = fresh_copy(original), fresh_copy(original)
    start = time.perf_counter()
    kernel = clef.jit(function)
    result = kernel(*ours)
    seconds = time.perf_counter() - start
    correct = np.array_equal([*result, *ours], [*function(*theirs), *theirs])
    return seconds, str(kernel.compilation(*fresh_copy(original)).stop), correct


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--sizes", nargs=2, type=int, default=[1_000, 10_000], metavar="N")
    arguments = parser.parse_args()
    small, large = arguments.sizes
    if not WARM_UP_STATEMENTS < small < large:
        parser.error(f"the sizes must increase, and exceed {WARM_UP_STATEMENTS}")

    table = Table("Kind", f"{small:,} (s)", f"{large:,} (s)", "Ratio", "Stop", "Result")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CLEF_CACHE"] = f"{folder}/cache"
        for name in dict.fromkeys(arguments.kinds):
            # Costs paid once in a process would otherwise flatter the ratio.
            measure(name, WARM_UP_STATEMENTS, Path(folder))
            rows = []
            for size in (small, large):
                rows.append(measure(name, size, Path(folder)))
                print(f"{name} {size}: {rows[-1][0]:.2f} s, {rows[-1][1]}", file=sys.stderr)
            times, stops, verdicts = zip(*rows, strict=True)
            numbers = [f"{number:.2f}" for number in (*times, times[1] / times[0])]
            table.add_row(name, *numbers, ", ".join(stops), "ok" if all(verdicts) else "WRONG")
            failed |= not all(verdicts) or set(stops) != {"saturated"}
    Console(width=100).print(table)
    print(host.description())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
