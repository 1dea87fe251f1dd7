"""The emitter is thin, and writes only what standing dialects can read."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from clef import Options, pipeline
from clef.emit.mlir import emit
from clef.hypergraph import storage
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Region
from tests.hypergraph.agreement import compiled, ramp
from tests.hypergraph.generators import closed

STANDING = {"arith", "func", "llvm", "math", "memref", "scf", "vector"}
FRESH_PROCESS = """
import sys
from clef.emit.mlir import emit
from clef.hypergraph.storage import loads
print(emit(loads(sys.stdin.read())), end="")
heavy = ("egglog", "networkx", "islpy", "clef.saturate", "clef.hypergraph.extract",
         "clef.hypergraph.schedule")
sys.exit(", ".join(name for name in sys.modules if name.startswith(heavy)) or 0)
"""


def varied(a, keys, n):
    while n > 1:
        n //= 3
    print("n is", n)
    for i in range(len(a)):
        a[i, ::-1] += np.exp(a[i]) * 2
    return (a @ a.T).sum(), a[0][keys]


@pytest.fixture(scope="module")
def compilation():
    return compiled(varied, ramp(9, 9), np.arange(4), 5, realize="simd")


def python(code, *arguments, **keywords):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **keywords)


def test_a_stored_graph_without_facts_gives_the_same_text(compilation):
    run = python(FRESH_PROCESS, input=storage.dumps(replace(compilation.scheduled, facts=())))
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout == compilation.mlir


def test_only_a_scheduled_graph_is_emitted(compilation):
    with pytest.raises(MalformedGraphError, match="only a scheduled"):
        emit(compilation.extracted)
    with pytest.raises(MalformedGraphError, match="was not scheduled"):
        emit(replace(compilation.extracted, scheduled=True))


@pytest.mark.parametrize(
    "attribute", ["value", "predicate", "callee", "combine", "text", "pointers", "fixed"]
)
def test_a_missing_annotation_is_an_error(compilation, attribute):
    ops = compilation.scheduled.walk()
    op = next(op for op in ops if attribute in op.attributes and not op.regions)
    op = replace(op, attributes={k: v for k, v in op.attributes.items() if k != attribute})
    with pytest.raises(MalformedGraphError, match=f"'{attribute}' is missing"):
        emit(closed(Region(op.inputs, (op,), ()), scheduled=True))


def test_a_function_must_say_whether_it_is_public(compilation):
    function = replace(compilation.scheduled.functions[0], attributes={})
    with pytest.raises(MalformedGraphError, match="'public' is missing"):
        emit(replace(compilation.scheduled, functions=(function,)))


def test_only_standing_dialects_are_used(compilation):
    code = re.sub(r'"[^"]*"', "", compilation.mlir)
    assert set(re.findall(r"(?<![@\w.])([a-z]\w*)\.[a-z]", code)) == STANDING


def test_locations_reach_the_text(compilation):
    first = varied.__code__.co_firstlineno
    for operation, line in (("arith.divsi", 2), ("printf", 3), ("vector.reduction", 6)):
        place = rf'test_mlir\.py":{first + line}:\d+\)'
        assert re.search(rf"{operation}.* loc\(.*{place}", compilation.mlir), operation


@pytest.mark.parametrize("name", ['a") } %s \\22 {\né:.py', "not utf-8 \udcff.py"])
def test_hostile_text_stays_text(tmp_path, name):
    text = '") scf.parallel %n%s \\00 \\" {\n}} // é @text.0(:'
    path = tmp_path / name
    path.write_text(f"print({text!r})\nk = 0\nfor i in range(3):\n    k += 6 // (2 - i)\n", "utf-8")
    run = subprocess.run([pipeline.executable(pipeline.load(path), Options())], capture_output=True)
    assert (run.returncode, run.stdout.decode()) == (1, text + "\n")
    assert name.encode(errors="backslashreplace") + b":4:" in run.stderr


@pytest.mark.slow
def test_the_text_does_not_depend_on_the_hash_seed(compilation):
    code = (
        "import runpy, sys, clef, numpy as np; varied = runpy.run_path(sys.argv[1])['varied']\n"
        "print(clef.jit(varied, realize='simd').mlir(np.ones((9, 9)), np.arange(4), 5), end='')"
    )
    for seed in ("1", "2"):
        settings = {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        run = python(code, __file__, env=os.environ | settings)
        assert (run.stderr, run.stdout) == ("", compilation.mlir)
