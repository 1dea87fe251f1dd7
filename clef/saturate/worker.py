"""The process that runs egglog, which can be neither interrupted nor denied memory gently."""

import os
import resource
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import lru_cache
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from egglog import bindings

from clef.hypergraph.errors import ClefError
from clef.proofs import reading
from clef.saturate import examiner, rulebook
from clef.saturate.journal import CLOCK, Journal
from clef.saturate.messages import (
    ANALYSES,
    Answer,
    Errand,
    Finished,
    Match,
    Progress,
    Rejected,
    Request,
    Result,
    Rows,
    RuleFile,
    Started,
    Stop,
)

TYPES = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")
_SORTS = {"T": "i64", "t": "String", "i": "i64", "f": "f64", "s": "String"}
# On an e-graph even a terminating ruleset need not saturate, so each iteration bounds its steps.
NORMALISING_STEPS = 16
# egglog keeps the reports of a copy's runs, so each copy of the rules costs more than the last.
_MOST_COPIES = 16
# Rules may take each `Int` to be in its type's range, so a user's are wrapped as they are made.
_WRAPPING = """(ruleset clef-wrap)
(rule ((= clef-e (Int clef-t clef-n)) (Width clef-t clef-w) (!= clef-n (wrap clef-n clef-w)))
      ((union clef-e (Int clef-t (wrap clef-n clef-w))) (subsume (Int clef-t clef-n)))
      :ruleset clef-wrap :name "clef-wrap-integer")
(rule ((= clef-e (Int (I1) clef-n)) (!= clef-n (& clef-n 1)))
      ((union clef-e (Int (I1) (& clef-n 1))) (subsume (Int (I1) clef-n)))
      :ruleset clef-wrap :name "clef-wrap-boolean")"""
# Once two integers are one, folding makes them all one, without end.
_WATCHING = """(ruleset clef-watch) (relation clef-merged ())
(rule ((= (Int clef-t clef-m) (Int clef-t clef-n)) (!= clef-m clef-n)) ((clef-merged))
      :ruleset clef-watch :name "clef-watch")"""
_WRAPPERS = {"T": "(clef-term {})", "t": "(clef-type {})"}


def _load(egraph: bindings.EGraph, request: Request, folder: Path) -> None:
    """Tables go in through files: it is the one way that is linear at any depth."""
    lines = [
        _WRAPPING,
        _WATCHING,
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
    with chdir(folder):
        egraph.parse_and_run_program("\n".join([*lines, "(run clef-load 1)"]))


def _size(egraph: bindings.EGraph) -> int:
    (output,) = egraph.parse_and_run_program("(print-size)")
    assert isinstance(output, bindings.PrintAllFunctionsSize)
    return sum(size for name, size in output.sizes if _is_counted(name))


def _is_counted(table: str) -> bool:
    return not table.startswith("clef-") and table not in ANALYSES


def _export(
    egraph: bindings.EGraph, request: Request, retired: set[str], journal: Journal | None
) -> tuple[dict[int, int], dict[str, Rows], list[Match]]:
    """What a normaliser subsumes is kept: in a cycle it may be a class's only finite term."""
    functions = egraph.freeze().functions
    classes: dict[Any, int] = defaultdict(count().__next__)
    types = {
        row.output: egraph.value_to_string(row.inputs[0]) for row in functions["clef-type"].rows
    }
    read: dict[str, Callable[[Any], Any]] = {
        "Term": classes.__getitem__,
        "Type": types.get,
        "i64": egraph.value_to_i64,
        "f64": egraph.value_to_f64,
        "String": egraph.value_to_string,
    }
    loaded = sorted(
        (egraph.value_to_i64(row.inputs[0]), row.output) for row in functions["clef-term"].rows
    )
    class_of = {term: classes[value] for term, value in loaded}
    tables = {}
    for name in request.wanted:
        table = functions[name]
        readers, is_term = [read[sort] for sort in table.input_sorts], table.output_sort == "Term"
        tables[name] = [
            (
                *[f(v) for f, v in zip(readers, row.inputs, strict=True)],
                classes[row.output] if is_term else -1,
            )
            for row in table.rows
            if not (row.subsumed and name in retired)
        ]
    if journal is None:
        return class_of, tables, []
    others: dict[Any, int] = defaultdict(count().__next__)
    reader = defaultdict(lambda: others.__getitem__, read)
    matches = journal.matches(functions, lambda sort, value: reader[sort](value))
    return class_of, tables, matches


def _limit_memory(megabytes: int | None) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = hard
    if megabytes:
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        soft = min(
            used + (megabytes << 20), sys.maxsize if hard == resource.RLIM_INFINITY else hard
        )
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


class _Run:
    def __init__(self, egraph: bindings.EGraph, request: Request, loaded: rulebook.Loaded) -> None:
        self.egraph, self.limit, self.halves = egraph, request.nodes, loaded.halves
        self.matches: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        self.nodes, self.steps = _size(egraph), 0
        is_trusted = all(file.is_bundled for file in request.files)
        wrap = "" if is_trusted else "(run clef-wrap) (run clef-watch)"
        others = (name for name in loaded.rulesets if name not in ("facts", *request.normalisers))
        self.normalising = wrap + "".join(f"(run {name}){wrap}" for name in request.normalisers)
        self.main = f"(saturate (run facts){wrap})" + "".join(
            f"(run {n}){wrap}" for n in ("", *others)
        )
        self.is_timed = request.journal

    def iterate(self) -> bool:
        """Whether anything changed."""
        changed = False
        for _ in range(NORMALISING_STEPS if self.normalising else 0):
            if not self._step(self.normalising):
                break
            changed = True
            if self.nodes > self.limit or self.matches["clef-watch"]:
                return True
        return self._step(self.main) or changed

    def _step(self, schedule: str) -> bool:
        self.steps += 1
        tick = f"(set (clef-now) {self.steps})" * self.is_timed
        (output,) = self.egraph.parse_and_run_program(f"{tick}(run-schedule (seq {schedule}))")
        assert isinstance(output, bindings.RunScheduleOutput)
        for name, matches in output.report.num_matches_per_rule.items():
            self.matches[self.halves.get(name, name)] += matches
        for name, taken in output.report.search_and_apply_time_per_rule.items():
            self.seconds[self.halves.get(name, name)] += taken.total_seconds()
        self.nodes = _size(self.egraph)
        return output.report.updated


class _Rules(NamedTuple):
    egraph: bindings.EGraph
    loaded: rulebook.Loaded
    journal: Journal | None
    uses: Iterator[int]


@lru_cache(maxsize=1)
def _rules(
    files: tuple[RuleFile, ...], without: tuple[str, ...], normalisers: tuple[str, ...], timed: bool
) -> _Rules:
    egraph = bindings.EGraph()
    journal = Journal(examiner.text_of(files, ())) if timed else None
    egraph.parse_and_run_program(CLOCK)
    request = Request(files, without, normalisers=normalisers)
    return _Rules(egraph, rulebook.load(egraph, request, journal), journal, count(1))


def _answer(request: Request, connection: Connection, folder: Path) -> Answer:
    """Loading the rules takes longer than most saturations, so each works on a copy of them."""
    rules = _rules(request.files, request.without, request.normalisers, request.journal)
    try:
        rules.egraph.parse_and_run_program("(push)")
        answer = _saturate(rules, request, connection, folder)
        rules.egraph.parse_and_run_program("(pop)")
    except BaseException:
        _rules.cache_clear()
        raise
    if next(rules.uses) == _MOST_COPIES:
        _rules.cache_clear()
    return answer


def _saturate(rules: _Rules, request: Request, connection: Connection, folder: Path) -> Answer:
    egraph, loaded, journal, _ = rules
    connection.send(Started())
    _limit_memory(request.megabytes)
    _load(egraph, request, folder)
    run, iterations = _Run(egraph, request, loaded), 0
    stop: Stop = "iterations"
    growth = [run.nodes]
    while iterations < request.iterations:
        if run.matches["clef-watch"]:
            break
        if run.nodes > request.nodes:
            stop = "nodes"
            break
        iterations += 1
        changed = run.iterate()
        growth.append(run.nodes)
        if not changed:
            stop = "saturated"
            break
        connection.send(Progress(iterations))
    connection.send(Finished())
    counts = {name: n for name, n in sorted(run.matches.items()) if not name.startswith("clef-")}
    exported = _export(egraph, request, loaded.retired | {"Int"}, journal)
    seconds = {name: run.seconds[name] for name in counts}
    return Answer(stop, iterations, run.nodes, counts, seconds, tuple(growth), *exported)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def serve(connection: Connection) -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    while True:
        message = connection.recv()
        reply: object
        try:
            if isinstance(message, Errand):
                reply = Result(getattr(examiner, message.function)(*message.arguments))
            else:
                reply = _answer(message[0], connection, message[1])
        except ClefError as error:
            reply = Rejected(error.message, error.location)
        except MemoryError:
            os.abort()
        except BaseException as error:
            # A panic in Rust arrives as a BaseException.
            if isinstance(error, OSError | KeyboardInterrupt):
                raise
            reply = Rejected(*reading.explain(error))
        _limit_memory(None)
        connection.send(reply)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Walks over a rule take several frames for each level of it.
    sys.setrecursionlimit(100 * reading.DEEPEST_NESTING)
    serve(Connection(int(sys.argv[1])))
