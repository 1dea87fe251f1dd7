"""What each topic file in rules/ contributes, on the kernels of an NPBench checkout.

A kernel is compiled without each topic that matched in it. The builds whose MLIR differs then take
turns with the full build, in one process; the others count as a slow-down of 1. The exit status is
1 if a build fails or is wrong.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import isolation
from pydantic import BaseModel
from selection import select
from tables import heading, row
from timing import LEAST_REPEATS, timed_call
from validation import Outputs, fault, outputs_of

from clef import jit, pipeline
from clef.corpora import npbench
from clef.hypergraph.errors import ClefError
from clef.kernel import OFTEN
from clef.options import Options
from clef.saturate import assurance
from clef.saturate.files import bundled_files
from clef.toolchain import host
from clef.toolchain.host import usable_cores

# No build is called often enough to spend time on making a shortcut.
MOST_ROUNDS = OFTEN // 2


class Effect(BaseModel):
    """Of leaving out any one of some topics, which all give the same code."""

    topics: list[str]
    slow_down: float | None = None
    error: str | None = None


class Findings(BaseModel):
    effects: list[Effect] = []
    error: str | None = None  # nothing is known of this kernel


class Task(BaseModel):
    description: Path
    preset: str
    threads: int
    budget: float
    rules: dict[str, list[str]]  # by topic
    to_time: list[Effect] | None = None  # without them, the task is to find them


def rules_by_topic() -> dict[str, list[str]]:
    files = bundled_files()
    listed = [each for each in assurance.listings(files, ()) if each.is_optional]
    return {
        file.topic: [each.name for each in listed if each.location.file == file.name]
        for file in files
        if file.topic
    }


def find_changes(task: Task) -> list[Effect]:
    """It also leaves each build in the cache."""
    case = npbench.read(task.description).case(task.preset)
    graph = jit(case.function).graph(*case.inputs())
    full = pipeline.compile_graph(graph)
    pipeline.library(graph, Options())
    by_code: dict[str, Effect] = {}
    failures = []
    for topic, rules in task.rules.items():
        if not any(map(full.rule_matches.get, rules)):
            continue
        options = Options(without=(topic,))
        try:
            if (code := pipeline.compile_graph(graph, options).mlir) == full.mlir:
                continue
            if code not in by_code:
                pipeline.library(graph, options)
            by_code.setdefault(code, Effect(topics=[])).topics.append(topic)
        except Exception as error:
            failures.append(Effect(topics=[topic], error=isolation.describe_error(error)))
    return [*by_code.values(), *failures]


def time_changes(task: Task, effects: list[Effect]) -> list[Effect]:
    benchmark = npbench.read(task.description)
    case, built = benchmark.case(task.preset), [each for each in effects if not each.error]
    kernels = [
        jit(case.function, without=without, threads=task.threads)
        for without in ([], *(each.topics[:1] for each in built))
    ]
    original = case.inputs()

    def outputs(function: Callable[..., Any]) -> Outputs:
        arguments = case.inputs()
        return outputs_of(function(*arguments), original, arguments)

    results = [*map(outputs, kernels)]
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + task.budget * len(kernels)
    while len(rounds) < (MOST_ROUNDS if time.perf_counter() < deadline else LEAST_REPEATS):
        rounds.append([timed_call(kernel, case.inputs())[0] for kernel in kernels])
    full, *medians = map(statistics.median, zip(*rounds, strict=True))

    # NumPy comes last, because it wakes the threads of OpenBLAS.
    expected, rule = outputs(case.function), benchmark.description
    wrong, *faults = (fault("clef", expected, each, original, rule) for each in results)
    if wrong:
        raise ClefError(f"with every rule, {wrong}")
    timed = [
        Effect(topics=effect.topics, slow_down=None if error else median / full, error=error)
        for effect, median, error in zip(built, medians, faults, strict=True)
    ]
    return [*timed, *(each for each in effects if each.error)]


def work(task: Task) -> Findings:
    try:
        if task.to_time is None:
            return Findings(effects=find_changes(task))
        return Findings(effects=time_changes(task, task.to_time))
    except Exception as error:
        return Findings(error=isolation.describe_error(error))


def study(tasks: dict[str, Task], timeout: float) -> dict[str, Findings]:
    with tempfile.TemporaryDirectory() as cache:

        def ask(task: Task) -> Findings:
            try:
                text = isolation.ask(__file__, task, task.threads, {"CLEF_CACHE": cache}, timeout)
            except isolation.NoAnswerError as error:
                return Findings(error=str(error))
            return Findings.model_validate_json(text)

        # Compiling uses every core. Timing starts when it is over, and has the machine to itself.
        with ThreadPoolExecutor(usable_cores()) as pool:
            found = dict(zip(tasks, pool.map(ask, tasks.values()), strict=True))
        for name, task in tasks.items():
            if not all(each.error for each in found[name].effects):
                found[name] = ask(task.model_copy(update={"to_time": found[name].effects}))
            figures = [
                f"{' or '.join(each.topics)} {each.error or f'{each.slow_down:.2f}'}"
                for each in found[name].effects
            ]
            outcome = found[name].error or ", ".join(figures) or "no change"
            print(f"{name}: {outcome}", file=sys.stderr)
    return found


def report(topics: list[str], found: dict[str, Findings]) -> bool:
    """It prints a table, and gives whether every build was right."""
    failures = [f"{name}: {each.error}" for name, each in found.items() if each.error]
    known = {name: each.effects for name, each in found.items() if not each.error}
    figures = [f"Kernels changed, of {len(known)}", "Mean slow-down", "Worst"]
    heading(["Without"], figures, ["Its kernel"])
    for topic in topics:
        changed = {name: each for name in known for each in known[name] if topic in each.topics}
        failures += [f"{n} without {topic}: {e.error}" for n, e in changed.items() if e.error]
        timed = [(each.slow_down, name) for name, each in changed.items() if each.slow_down]
        ratios = [ratio for ratio, _ in timed] + [1.0] * (len(known) - len(changed))
        mean = statistics.geometric_mean(ratios) if ratios else "-"
        row(f"`{topic}`", len(changed), mean, *(max(timed) if timed else ("-", "-")))
    print("", *(f"Left out: {each}" for each in failures), sep="\n")
    return not failures


def main() -> int:
    topics = [file.topic for file in bundled_files() if file.topic]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path)
    add("--preset", default=npbench.DEFAULT_PRESET)
    add("--kernels", nargs="+", metavar="NAME", help="by default, all")
    add("--topics", nargs="+", choices=topics, default=topics, metavar="NAME")
    add("--threads", type=int, default=2)
    add("--budget", type=float, default=0.1, help="seconds of repeats for each build")
    add("--timeout", type=float, default=600.0, help="seconds to compile a kernel, and to time it")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    try:
        benchmarks = select(arguments.checkout, arguments.kernels, arguments.preset)
        rules = {t: names for t, names in rules_by_topic().items() if t in arguments.topics}
    except (ClefError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    settings = {name: getattr(arguments, name) for name in ("preset", "threads", "budget")}
    tasks = {n: Task(description=b.file, rules=rules, **settings) for n, b in benchmarks.items()}
    is_right = report([*rules], study(tasks, arguments.timeout))
    print(f"Means are geometric. Preset {arguments.preset}, {arguments.threads} threads;", end=" ")
    print(host.description())
    return int(not is_right)


if __name__ == "__main__":
    if isolation.is_asked():
        isolation.answer(Task, work)
    else:
        sys.exit(main())
