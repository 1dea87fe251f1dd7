"""What our own emitter writes is read back, rewritten again, and runs as it did."""

import pytest

from clef import Options, pipeline
from clef.cli.comparison import differences
from clef.cli.execution import run_executable, run_function
from clef.cli.program import load_program
from clef.corpora import discover
from clef.kernel import Kernel
from clef.toolchain import native

QUICK = {"irreducible", "diffusion"}
CORPUS = [
    pytest.param(entry, id=entry.name, marks=[pytest.mark.slow] * (entry.name not in QUICK))
    for entry in discover([])
    if not entry.is_mlir
]


@pytest.mark.parametrize("entry", CORPUS)
def test_the_result_is_the_same(entry, tmp_path, monkeypatch):
    options = Options()
    program = load_program(entry, options)
    (path := tmp_path / "own.mlir").write_text(pipeline.compile_graph(program.graph, options).mlir)
    again = pipeline.load(path)
    if not (case := program.case):
        first, second = (
            run_executable(pipeline.executable(graph, options), 2)
            for graph in (program.graph, again)
        )
        assert first.printed
    else:
        first = run_function(Kernel(case.function, options), case.inputs())
        library = tmp_path / "again.so"
        native.compile_library(pipeline.compile_graph(again, options).mlir, library)
        monkeypatch.setattr(pipeline, "library", lambda *_: library)
        second = run_function(Kernel(case.function, options), case.inputs())
    assert not [*differences(second, first, 0.0)]


def test_outputs_are_a_corpus_only_on_their_own(tmp_path):
    (out := tmp_path / "out").mkdir()
    for path in (tmp_path / "a.py", tmp_path / "b.mlir", out / "c.mlir", out / "c.hypergraph.json"):
        path.write_text("")
    assert [[entry.name for entry in discover([each])] for each in (tmp_path, out)] == [
        ["a", "b"],
        ["c"],
    ]
