"""The commands, on Bril programs."""

import json
from pathlib import Path

import pytest

from clef.cli import commands, corpus
from tests.frontends.bril.agreement import counting, source

SUM = "# ARGS: 4 2\n" + source(
    "s = id $0;" + counting("i", "$0", "a", "q = div i b; s = add s q;") + "print s;"
)
JSON = {"functions": [{"name": "main", "instrs": [{"op": "print", "args": []}]}]}


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("sum.bril").write_text(SUM)
    return lambda line, main=commands.main: (main(line.split()), *capfd.readouterr())


@pytest.mark.parametrize("how", ["", "--interpret", "--extractor exact"])
def test_run(run, how):
    assert run(f"run sum.bril {how}") == (0, "2\n", "")
    assert run(f"run sum.bril {how} -- 5 -1") == (0, "-10\n", "")
    status, out, err = run(f"run sum.bril {how} -- 5 0")
    assert (status, out) == (2, "") and err.startswith("sum.bril:5:") and "by zero" in err
    status, out, err = run(f"run sum.bril {how} -- 5")
    assert (status, out) == (2, "") and "(a: int, b: int)" in err


@pytest.mark.parametrize(
    ("body", "word"), [("print a;", "freed"), ("x = load p; free p;", "uninitialised")]
)
def test_the_interpreter_alone_reports_leaks_and_unset_memory(run, body, word):
    Path("odd.bril").write_text(source(f"p: ptr<int> = alloc a; {body}", "a: int"))
    assert run("run odd.bril -- 1")[0] == 0
    status, _, err = run("run odd.bril --interpret -- 1")
    assert status == 2 and word in err


def test_the_main_job_checks_counts_and_writes_egraphs(run):
    Path("empty.json").write_text(json.dumps(JSON))
    Path("settings.json").write_text("{}")
    status, out, _ = run(". --check --count --json --jobs 1 --out out", corpus.main)
    rows = {row["name"]: row for row in json.loads(out)["programs"]}
    assert status == 0 and rows.keys() == {"empty", "sum"} and rows["sum"]["checked"]
    assert 0 < rows["sum"]["operations"]["after"] < rows["sum"]["operations"]["before"]
    status, out, _ = run("extract out/sum.egraph.json --extractor exact --json")
    assert status == 0 and json.loads(out)["optimal"] and json.loads(out)["cost"] > 0
    status, out, _ = run(". --count --jobs 1", corpus.main)
    assert "2 ok; operations after over before" in out


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("published", "status"), [(b"2\r\n", "ok"), (b"3\n", "mismatch")])
def test_a_published_output_is_the_reference(run, published, status):
    Path("sum.out").write_bytes(published)
    out = run("sum.bril --check --json --jobs 1", corpus.main)[1]
    assert json.loads(out)["programs"][0]["status"] == status


def test_explain_names_the_rules_of_earlier_rounds(run):
    out = run("explain sum.bril")[1]
    assert "dense" in out and "count-loop at line 4" in out


def test_an_unsupported_extension_is_refused_by_name(run):
    Path("ssa.bril").write_text(source("x: int = undef;"))
    status, _, err = run("run ssa.bril")
    assert status == 2 and "ssa.bril:2:" in err and "SSA" in err
