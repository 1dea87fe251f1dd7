"""The design paper cites real tests, and its script fills the places that it has."""

import importlib
import re
from pathlib import Path

import pytest

from clef.report.models import CorpusReport, ProgramReport

ROOT = Path(__file__).parents[2]
PAPER = (ROOT / "papers" / "design.md").read_text(encoding="utf-8")


@pytest.fixture
def design(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "papers")
    return importlib.import_module("design")


def test_each_cited_test_exists():
    cited = re.findall(r"`([\w/]+\.py)::(\w+)`", PAPER)
    texts = {file: (ROOT / "tests" / file).read_text() for file, _ in cited}
    assert cited and [name for file, name in cited if f"def {name}(" not in texts[file]] == []


def test_filling_replaces_a_part_and_nothing_else(design):
    text = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\nkept\n<!-- end -->\n"
    assert design.filled(text, {"x": r"new \1"}) == text.replace("old", r"new \1")
    with pytest.raises(ValueError, match="no place for z"):
        design.filled(text, {"z": ""})


def test_the_corpus_is_summed_by_front_end(design):
    def row(path, nodes, saturating, stop="saturated"):
        times = {"seconds": 2, "stage_seconds": {"saturate": saturating}}
        return ProgramReport(name=path, path=path, status="ok", stop=stop, nodes=nodes, **times)

    rows = row("corpus/bril/a", 1000, 1), row("corpus/bril/b", 3000, 2, "nodes")
    table = design.corpus_table(CorpusReport(programs=rows))
    assert table.splitlines()[2:] == ["| `bril` | 2 | 0 | 1 | 2,000 | 2.00 | 75% |"]


def test_dialects_are_read_from_operations_and_not_from_strings(design):
    text = '  %v1, %v2 = scf.for %i\n  memref.store %v1 loc("a.py":1:1)\n%c = arith.x "\\n b.c"\n'
    assert design.dialects_sentence([text]).endswith("are `arith`, `memref`, `scf`.")
