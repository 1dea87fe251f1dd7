"""Runs a script or a kernel once, and records all that can be observed of the run."""

import contextlib
import ctypes
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO, TextIO

from clef import modules, pipeline
from clef.cli.exits import describe_ending
from clef.frontends.bril.evaluation import evaluate
from clef.frontends.bril.program import command_line_of
from clef.frontends.bril.reading import read
from clef.hypergraph.errors import ClefError
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.headroom import headroom
from clef.hypergraph.interpreter import Interpreter

STANDARD_OUTPUT = 1


@dataclass(frozen=True)
class Outcome:
    ending: str  # the exit status, or the type of the exception
    printed: str
    seconds: float = 0.0
    detail: str = ""  # the error's text, which is shown but not compared
    result: object = None
    arguments: tuple[object, ...] = ()


def native_environment(threads: int | None) -> dict[str, str]:
    return {**os.environ, **({"CLEF_THREADS": str(threads)} if threads else {})}


def run_executable(executable: Path, threads: int | None) -> Outcome:
    return _run_process("native code", [executable], native_environment(threads))


def run_python(script: Path) -> Outcome:
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    return _run_process("Python", [sys.executable, "-B", script.absolute()], environment)


def run_bril(path: Path) -> Outcome:
    """By direct evaluation, which ignores leaks as native code does. A .out file overrules it."""
    program, printed, start = read(path), io.StringIO(), time.perf_counter()
    ending = evaluate(program, command_line_of(program).values(()), printed, report_leaks=False)
    seconds = time.perf_counter() - start
    text, published = printed.getvalue(), path.with_suffix(".out")
    if published.is_file():
        expected = published.read_text(encoding="utf-8-sig", errors="surrogateescape")
        # Reading has changed the line ends, and a program may print its own.
        text = text if expected == io.StringIO(text, newline=None).read() else expected
    return Outcome(describe_ending(ending.status), text, seconds, ending.error)


def evaluate_clef(path: Path, words: Sequence[str], *streams: BinaryIO) -> int:
    """By direct evaluation, with these as standard input, output and error."""
    from clef.frontends.clef import checking, evaluation

    return evaluation.evaluate(checking.read(path), words, *streams)


def run_clef(path: Path) -> Outcome:
    printed, complaint, start = io.BytesIO(), io.BytesIO(), time.perf_counter()
    status = evaluate_clef(path, (), io.BytesIO(), printed, complaint)
    seconds, texts = time.perf_counter() - start, (printed.getvalue(), complaint.getvalue())
    return Outcome(describe_ending(status), _decode(texts[0]), seconds, _decode(texts[1]).strip())


def reduce_net(path: Path, out: TextIO, err: TextIO, *, statistics: bool = False) -> int:
    """By the reference reducer."""
    from clef.frontends.nets import reducer

    with headroom():
        status, interactions = reducer.run(pipeline.runnable_net(path)[0], out, err)
    if statistics:
        print(f"interactions: {interactions}", file=err)
    return status


def run_net(path: Path) -> Outcome:
    printed, complaint, start = io.StringIO(), io.StringIO(), time.perf_counter()
    ending = describe_ending(reduce_net(path, printed, complaint))
    return Outcome(
        ending, printed.getvalue(), time.perf_counter() - start, complaint.getvalue().strip()
    )


def interpret_circuit(
    graph: Hypergraph, words: Sequence[str], given: BinaryIO, out: TextIO, err: TextIO
) -> int:
    if not (script := modules.simulation(graph)):
        raise ClefError("of MLIR only a circuit can be interpreted", modules.place_of(graph))
    reads = any(op.name == "read_input" for op in script.walk())
    return Interpreter(script, out, err, given.read() if reads else b"").script(words)


def run_module(graph: Hypergraph) -> Outcome:
    """A circuit in the interpreter, or the `main` of the source as it stands."""
    if not modules.simulation(graph):
        return run_executable(modules.source_executable(graph), None)
    printed, start = io.StringIO(), time.perf_counter()
    status = interpret_circuit(graph, (), io.BytesIO(), printed, printed)
    return Outcome(describe_ending(status), printed.getvalue(), time.perf_counter() - start)


def run_function(function: Callable[..., object], arguments: tuple[object, ...]) -> Outcome:
    result, ending, detail = None, "returned", ""
    with tempfile.TemporaryFile() as output:
        with _output_to(output), warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            try:
                result = function(*arguments)
            except ClefError:
                raise
            except Exception as error:
                ending, detail = f"raised {type(error).__name__}", str(error)
            seconds = time.perf_counter() - start
        output.seek(0)
        return Outcome(ending, _decode(output.read()), seconds, detail, result, arguments)


def _run_process(what: str, command: list[str | Path], environment: dict[str, str]) -> Outcome:
    start = time.perf_counter()
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    seconds = time.perf_counter() - start
    ending = describe_ending(run.returncode)
    if run.returncode < 0:
        raise ClefError(f"{what} {ending}")
    last_line = _decode(run.stderr).strip().rpartition("\n")[2]
    return Outcome(ending, _decode(run.stdout), seconds, last_line)


def _decode(output: bytes) -> str:
    return output.decode(errors="surrogateescape")


@contextlib.contextmanager
def _output_to(file: IO[bytes]) -> Iterator[None]:
    """Native code prints through libc, so the descriptor itself is redirected."""

    def switch(descriptor: int) -> None:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(descriptor, STANDARD_OUTPUT)

    original = os.dup(STANDARD_OUTPUT)
    switch(file.fileno())
    try:
        yield
    finally:
        switch(original)
        os.close(original)
