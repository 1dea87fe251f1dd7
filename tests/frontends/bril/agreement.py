"""Checks that a compiled Bril program does what its direct evaluation does."""

import io
import re
import subprocess
import tempfile
from pathlib import Path

from clef import Options, pipeline
from clef.frontends.bril.evaluation import evaluate
from clef.frontends.bril.program import command_line_of, translate
from clef.frontends.bril.reading import read
from clef.hypergraph.interpreter import run_script

STAGES = ("source", "extracted", "scheduled")
MOST, LEAST = 2**63 - 1, -(2**63)


def source(body, parameters="a: int, b: int", functions=""):
    """In each function, `$5` stands for a variable that holds the constant 5."""

    def with_constants(match):
        numbers = sorted(set(re.findall(r"\$(-?\d+)", match[0])))
        declared = "".join(f" ${n}: int = const {n};" for n in numbers)
        return "{" + declared + match[0][1:]

    text = re.sub(r"\{[^}]*\}", with_constants, f"@main({parameters}) {{\n{body}\n}}\n{functions}")
    return text.replace("$-", "minus").replace("$", "plus")


def counting(name, start, bound, body, test="lt", step="$1"):
    return f"""{name}: int = id {start};
.{name}: go = {test} {name} {bound}; br go .{name}_body .{name}_end;
.{name}_body: {body}
{name} = add {name} {step}; jmp .{name};
.{name}_end:"""


def parsed(text, suffix=".bril"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"program{suffix}")
        path.write_text(text, encoding="utf-8")
        return read(path)


def compiled(text, **options):
    return pipeline.compile_graph(translate(parsed(text)), Options(**options))


def assert_agrees(text, *runs, stages=STAGES, native=False, **options):
    """The status, the output and the place of any error. Returns the compilation."""
    program = parsed(text)
    graph = translate(program)
    compilation = pipeline.compile_graph(graph, Options(**options))
    for run in runs:
        words, out = [*map(str, run)], io.StringIO()
        ending = evaluate(program, command_line_of(program).values(words), out, report_leaks=False)
        expected = ending.status, out.getvalue(), ending.error.partition(": ")[0]
        for stage in stages:
            out, err = io.StringIO(), io.StringIO()
            status = run_script(getattr(compilation, stage), out, err, words)
            actual = status, out.getvalue(), err.getvalue().partition(": ")[0]
            assert actual == expected, f"{stage}, with {words}:\n{text}"
        if native:
            command = [pipeline.executable(graph, Options(**options)), *words]
            done = subprocess.run(command, capture_output=True, timeout=60)
            actual = done.returncode, done.stdout.decode(), done.stderr.decode().partition(": ")[0]
            assert actual == expected, f"native, with {words}:\n{text}"
    return compilation


def names(graph):
    return [op.name for op in graph.walk()]
