"""Runs a Clef program by direct evaluation, in the interpreter at each stage, and natively."""

import io
import subprocess
from textwrap import dedent
from typing import NamedTuple

from clef import Options, pipeline
from clef.frontends.clef.checking import check
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.evaluation import evaluate
from clef.frontends.clef.lowering.program import translate
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.verifier import verify


class Outcome(NamedTuple):
    status: int
    out: str
    err: str = ""


def checked(text):
    return check(Source("test.clef", dedent(text).lstrip("\n")))


def loaded(text):
    return verify(translate(checked(text)))


def compiled(text, **options):
    return pipeline.compile_graph(loaded(text), Options(**options))


def evaluated(text, words=(), given=b""):
    out, err = io.BytesIO(), io.BytesIO()
    status = evaluate(checked(text), words, io.BytesIO(given), out, err)
    return Outcome(status % 256, out.getvalue().decode(), err.getvalue().decode())


def interpreted(graph, words=(), given=b""):
    """A scheduled graph must also free all that it allocates, unless it calls `exit`."""
    out, err = io.StringIO(), io.StringIO()
    interpreter = Interpreter(graph, out, err, given)
    status = interpreter.script(words)
    if not any(op.attributes.get("callee") == "exit" for op in graph.walk()):
        assert len(interpreter.machine.allocated) == 0
    texts = (each.getvalue().encode(errors="surrogateescape").decode() for each in (out, err))
    return Outcome(status, *texts)


def natively(graph, words=(), given=b"", threads=2, **options):
    command = [pipeline.executable(graph, Options(**options)), *words]
    environment = {"CLEF_THREADS": str(threads)}
    run = subprocess.run(command, input=given, capture_output=True, timeout=60, env=environment)
    return Outcome(run.returncode, run.stdout.decode(), run.stderr.decode())


def assert_agrees(text, out=None, *, words=(), given=b"", native=False, **options):
    expected, compilation = evaluated(text, words, given), compiled(text, **options)
    assert out is None or expected.out == out
    for graph in (compilation.source, compilation.extracted, compilation.scheduled):
        assert interpreted(graph, words, given)[:2] == expected[:2]
    if native:
        assert natively(compilation.source, words, given, **options) == expected
    return compilation


def names(graph):
    return [op.name for op in graph.walk()]


def shapes(compilation):
    return [(region.line, region.shape) for region in compilation.regions]
