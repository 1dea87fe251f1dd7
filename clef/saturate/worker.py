"""The process that runs egglog, which can be neither interrupted nor denied memory gently."""

import os
import resource
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from egglog import bindings

from clef.saturate import rulebook
from clef.saturate.messages import Answer, Finished, Progress, Request, Rows, Started, Stop

TYPES = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")
_SORTS = {"T": "i64", "t": "String", "i": "i64", "f": "f64", "s": "String"}
_WRAPPERS = {"T": "(clef-term {})", "t": "(clef-type {})"}


def _load(egraph: bindings.EGraph, request: Request, folder: Path) -> None:
    """Tables go in through files: it is the one way that is linear at any depth."""
    lines = [
        "(ruleset clef-load)",
        "(constructor clef-term (i64) Term) (constructor clef-type (String) Type)",
        *(f'(union (clef-type "{name}") ({name.upper()}))' for name in TYPES),
    ]
    for is_term, tables in ((True, request.terms), (False, request.relations)):
        for name, (signature, rows) in tables.items():
            columns = "T" * is_term + signature
            if not rows or not columns:
                lines.extend([f"({name})"] * len(rows))
                continue
            (folder / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
            names = [f"clef-{at}" for at in range(len(columns))]
            values = [_WRAPPERS.get(k, "{}").format(v) for k, v in zip(columns, names, strict=True)]
            made = f"({name} {' '.join(values[is_term:])})"
            lines += [
                f"(relation clef-{name} ({' '.join(_SORTS[kind] for kind in columns)}))",
                f'(input clef-{name} "{name}")',
                f"(rule ((clef-{name} {' '.join(names)}))",
                f" ({f'(union {values[0]} {made})' if is_term else made}) :ruleset clef-load)",
            ]
    egraph.parse_and_run_program("\n".join([*lines, "(run clef-load 1)"]))


def _size(egraph: bindings.EGraph) -> int:
    (output,) = egraph.parse_and_run_program("(print-size)")
    assert isinstance(output, bindings.PrintAllFunctionsSize)
    return sum(size for name, size in output.sizes if not name.startswith("clef-"))


def _export(egraph: bindings.EGraph, request: Request) -> tuple[dict[int, int], dict[str, Rows]]:
    functions = egraph.freeze().functions
    classes: dict[Any, int] = defaultdict(count().__next__)
    types = {
        row.output: egraph.value_to_string(row.inputs[0]) for row in functions["clef-type"].rows
    }
    read: dict[str, Callable[[Any], Any]] = {
        "T": classes.__getitem__,
        "t": types.get,
        "i": egraph.value_to_i64,
        "f": egraph.value_to_f64,
        "s": egraph.value_to_string,
    }
    loaded = sorted(
        (egraph.value_to_i64(row.inputs[0]), row.output) for row in functions["clef-term"].rows
    )
    class_of = {term: classes[value] for term, value in loaded}
    tables = {}
    for name, signature in request.wanted.items():
        readers, is_term = [read[kind] for kind in signature], functions[name].output_sort == "Term"
        tables[name] = [
            (
                *[f(v) for f, v in zip(readers, row.inputs, strict=True)],
                classes[row.output] if is_term else -1,
            )
            for row in functions[name].rows
            if not row.subsumed
        ]
    return class_of, tables


def _limit_memory(megabytes: int | None) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = hard
    if megabytes:
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        soft = min(
            used + (megabytes << 20), sys.maxsize if hard == resource.RLIM_INFINITY else hard
        )
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _saturate(request: Request, connection: Connection, folder: Path) -> Answer:
    egraph = bindings.EGraph(fact_directory=folder)
    rulesets = rulebook.load(egraph, request.files, request.without)
    connection.send(Started())
    _limit_memory(request.megabytes)
    _load(egraph, request, folder)
    others = "".join(f"(run {name})" for name in rulesets if name != "facts")
    matches: Counter[str] = Counter()
    stop: Stop = "iterations"
    iterations, nodes = 0, _size(egraph)
    while iterations < request.iterations:
        if nodes > request.nodes:
            stop = "nodes"
            break
        (output,) = egraph.parse_and_run_program(
            f"(run-schedule (seq (saturate (run facts)) (run) {others}))"
        )
        assert isinstance(output, bindings.RunScheduleOutput)
        matches.update(output.report.num_matches_per_rule)
        iterations, nodes = iterations + 1, _size(egraph)
        if not output.report.updated:
            stop = "saturated"
            break
        connection.send(Progress(iterations))
    connection.send(Finished())
    return Answer(stop, iterations, nodes, dict(sorted(matches.items())), *_export(egraph, request))


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def serve(connection: Connection) -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    while True:
        request, folder = connection.recv()
        reply: object
        try:
            reply = _saturate(request, connection, folder)
        except rulebook.RejectedError as error:
            reply = error.rejected
        except MemoryError:
            os.abort()
        except BaseException as error:
            # A panic in Rust arrives as a BaseException.
            if isinstance(error, OSError | KeyboardInterrupt):
                raise
            reply = rulebook.explain(error)
        _limit_memory(None)
        connection.send(reply)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    serve(Connection(int(sys.argv[1])))
