"""Executables: their output, their memory, and what they link."""

import os
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from clef import Options, pipeline
from clef.cli.execution import run_clef
from clef.corpora.discovery import BUNDLED
from clef.hypergraph import storage
from tests.frontends.clef.agreement import Outcome, interpreted, loaded, natively

CORPUS = sorted(Path(BUNDLED, "clef").glob("*.clef"))
LIBRARY = sorted(Path(__file__).with_name("library").glob("*.clef"))
DIALECTS = {"func", "arith", "math", "scf", "memref", "vector", "llvm", "builtin"}
VALGRIND = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=99"]
HAS_VALGRIND = shutil.which("valgrind") and "avx2" in Path("/proc/cpuinfo").read_text().split()


# The direct evaluation runs them all, in `test_library.py`.
QUICK = {"console", "queries", "calculator", "pipeline", "trees"}


def quick_or_slow(paths):
    return [
        pytest.param(e, marks=[pytest.mark.slow] * (e.stem not in QUICK), id=e.stem) for e in paths
    ]


@pytest.mark.parametrize("path", quick_or_slow(LIBRARY))
def test_the_library_natively(path):
    typed = path.with_suffix(".in")
    given = typed.read_bytes() if typed.exists() else b""
    expected = Outcome(0, path.with_suffix(".out").read_text(encoding="utf-8"))
    assert natively(pipeline.load(path), given=given) == expected


@pytest.mark.parametrize("path", quick_or_slow(CORPUS))
def test_the_corpus_is_right_and_frees_everything(path):
    options, printed = Options(target="avx2" if HAS_VALGRIND else "cpu"), run_clef(path).printed
    compilation = pipeline.compile_graph(graph := pipeline.load(path), options)
    executable = pipeline.executable(graph, options)
    if HAS_VALGRIND:
        run = subprocess.run([*VALGRIND, executable], capture_output=True, encoding="utf-8")
        assert (run.returncode, run.stdout, run.stderr) == (0, printed, "")
    else:
        assert interpreted(compilation.scheduled) == Outcome(0, printed)
    assert pipeline.emit(storage.loads(storage.dumps(compilation.scheduled))) == compilation.mlir
    used = re.findall(r"^ *(?:%[^=]*= )?(\w+)\.\w", compilation.mlir, re.MULTILINE)
    assert {"func", "scf"} <= set(used) <= DIALECTS
    linked = subprocess.run(["ldd", executable], capture_output=True, text=True).stdout
    libraries = set(re.findall(r"^\s*lib(\w+)\.so", linked, re.MULTILINE))
    assert {"c"} <= libraries <= {"c", "m", "mvec", "omp", "pthread", "dl", "rt", "gcc_s"}


@pytest.mark.slow
def test_lists_and_closures_are_dropped_in_constant_memory():
    executable = pipeline.executable(pipeline.load(Path(BUNDLED, "clef", "churn.clef")), Options())
    limited = ["sh", "-c", 'ulimit -d 16000; exec "$0" 10000000', executable]
    run = subprocess.run(limited, capture_output=True, text=True, env={"CLEF_THREADS": "1"})
    assert (run.returncode, run.stdout) == (0, "4950000000\n")


def test_a_deep_structure_is_freed_without_recursion():
    text = """
        type Chain = End | Link of Chain[] * (unit -> int)
        let mutable chain = End
        for k in 1 .. 1_000_000 do
            let before = chain
            chain <- Link ([| before |], fun () -> match before with End -> 0 | _ -> k)
        match chain with
        | Link (_, f) -> printfn "%d" (f ())
        | End -> ()
    """
    assert natively(loaded(text)) == Outcome(0, "1000000\n")


def test_sleepers_go_on_while_a_task_waits_for_input():
    text = """
        async {
            let! line = Async.StartChild (Console.readlnAsync ())
            do! Async.Sleep 5
            printfn "slept"
            let! text = line
            printfn "%s" text }
        |> Async.RunSynchronously
    """
    command = [pipeline.executable(loaded(text), Options())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        has_printed = select.select([process.stdout], [], [], 30)[0]
        first = os.read(process.stdout.fileno(), 100) if has_printed else b""
        assert (first, process.communicate(b"typed\n")[0]) == (b"slept\n", b"typed\n")
