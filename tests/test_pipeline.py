"""Each stage can be called alone, and changes nothing that it is given."""

import gc
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clef import Options, Refusal, pipeline
from clef.hypergraph import storage
from clef.hypergraph.interpreter import run_script

SCRIPT = """\
import numpy as np
a = np.arange(20) * 3
for i in range(20):
    a[i] += i
x = int(a.sum())
while x % 7:
    x += 1
print(x)
"""


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "script.py").write_text(text)
        return tmp_path / "script.py"

    return write


def test_the_stages_compose_to_the_whole(save):
    source = pipeline.load(save(SCRIPT))
    before = storage.dumps(source)
    saturated = pipeline.saturate(source)
    extracted = pipeline.extract(saturated)
    scheduled = pipeline.schedule(storage.loads(storage.dumps(extracted)))
    assert pipeline.emit(scheduled) == pipeline.compile_graph(source).mlir
    assert storage.dumps(pipeline.extract(saturated)) == storage.dumps(extracted)
    assert storage.dumps(source) == before
    for graph in (source, extracted, scheduled):
        out = io.StringIO()
        assert (run_script(graph, out, out), out.getvalue()) == (0, "763\n")


def test_a_compilation_reports_each_region(save):
    compilation = pipeline.compile_graph(pipeline.load(save(SCRIPT)))
    shapes = {region.line: region.shape for region in compilation.regions}
    assert (shapes[3], shapes[5], shapes[6]) == ("dense", "dense", "sequential")
    assert compilation.span < compilation.work <= compilation.cost_before


def test_functions_may_have_the_names_of_ours_and_of_c(save):
    taken = ["main", "program", "guard", "entry", "printf", "malloc", "advise_huge_pages"]
    text = "import numpy as np\n" + "".join(
        f"def {name}(n):\n    return int(np.ones(n + 1).sum()) + {name}(n - 1) if n else {at}\n"
        f"print({name}(2))\n"
        for at, name in enumerate(taken)
    )
    executable = pipeline.executable(pipeline.load(save(text)), Options())
    run = subprocess.run([executable], capture_output=True, text=True)
    assert run.stdout.split() == [str(5 + at) for at in range(len(taken))]


def test_overlapping_stages_restore_the_interpreter_settings(monkeypatch):
    first_in, second_in, first_out = (threading.Event() for _ in range(3))
    limit = sys.getrecursionlimit()

    def stage(events):
        events[0].set()
        assert events[1].wait(30)
        return sys.getrecursionlimit()

    monkeypatch.setattr(pipeline.mlir, "emit", stage)
    monkeypatch.setattr(pipeline, "is_module", lambda _: False)
    try:
        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(pipeline.emit, (first_in, second_in))
            assert first_in.wait(30)
            second = pool.submit(pipeline.emit, (second_in, first_out))
            raised = first.result()
            first_out.set()
        assert second.result() == raised
        assert sys.getrecursionlimit() == limit and gc.isenabled()
    finally:
        sys.setrecursionlimit(limit)


def test_a_file_of_no_known_kind_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"notes\.txt: no front end"):
        pipeline.load(tmp_path / "notes.txt")


def test_the_digest_ignores_the_order_in_which_a_recursion_reads_globals(tmp_path):
    def digest(reads, result):
        path = tmp_path / "program.py"
        path.write_text(
            "import numpy as np\na = np.ones(3)\nb = np.zeros(4)\n"
            f"def f(k):\n    {reads}\n    return f(k - 1) + {result} if k else 0.0\nprint(f(2))\n"
        )
        return pipeline.digest(path)

    first = digest("x = a[k]; y = b[k]", "x - y")
    assert first == digest("y = b[k]; x = a[k]", "x - y")
    assert first != digest("y = b[k]; x = a[k]", "y - x")


def test_the_digest_covers_what_a_kernel_returns(tmp_path):
    results = ["a", "b", "a.astype('i1')", "a.astype('u1')", "'a'", "'b'", "n", "np.int64(n)"]
    results += ["(n, n)", "((n,), n)", "a.T", "None"]
    digests = set()
    for number, result in enumerate(results):
        path = tmp_path / f"kernel{number}.py"
        path.write_text(
            f"import numpy as np\ndef kernel(a, b, n): return {result}\n"
            "def inputs(): return np.eye(3), np.eye(3), 3\n"
        )
        digests.add(pipeline.digest(path))
    assert len(digests) == len(results)
