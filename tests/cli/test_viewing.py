"""The outputs of `clef view`, and what it refuses."""

from xml.etree import ElementTree

import pytest

from clef.cli import commands
from clef.hypergraph.drawing import layout

SOURCE = "def kernel(x):\n    return x * 8\ndef inputs():\n    return (3,)\n"


@pytest.fixture
def view(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.py").write_text(SOURCE)
    return lambda *words: commands.main(["view", "k.py", *words])


def test_each_stage_is_exported_with_the_given_rules(view, tmp_path):
    rule = '(rewrite (MulI t x (Int t 8)) (XOrI t x (Int t 77)) :name "marker" :subsume)'
    (tmp_path / "mine.egg").write_text(rule)
    assert view("-o", "before.svg", "--stage", "source") == 0
    assert view("-o", "after.svg", "--rules", "mine.egg", "--unchecked") == 0
    before, after = (
        {*ElementTree.parse(tmp_path / name).getroot().itertext()}
        for name in ("before.svg", "after.svg")
    )
    assert "muli" in before - after and {"xori", "77"} <= after - before


@pytest.mark.parametrize("suffix", ["html", "svg", "dot"])
def test_the_same_program_gives_the_same_bytes(view, tmp_path, suffix):
    assert view("-o", f"one.{suffix}") == view("-o", f"two.{suffix}") == 0
    assert (tmp_path / f"one.{suffix}").read_bytes() == (tmp_path / f"two.{suffix}").read_bytes()


def test_only_dot_text_needs_no_graphviz(view, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(layout.shutil, "which", lambda *_, **__: None)
    assert view("-o", "k.dot", "--stage", "source") == 0
    assert (tmp_path / "k.dot").read_text().startswith("digraph")
    assert view("-o", "k.html") == 2
    assert "graphviz" in capsys.readouterr().err and not (tmp_path / "k.html").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "k.py"], "would replace the source"),
        (["-o", "link.html"], "would replace the source"),
        (["-o", "k.png"], "must end in"),
        (["-o", "k.html", "--stage", "source"], "a page has every stage"),
        (["-o", "missing/k.html"], "missing/k.html: No such file"),
    ],
)
def test_a_bad_output_is_refused_and_nothing_is_lost(view, tmp_path, capsys, words, cause):
    (tmp_path / "link.html").symlink_to("k.py")
    assert view(*words) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / "k.py").read_text() == SOURCE
    assert {each.name for each in tmp_path.iterdir()} <= {"k.py", "link.html", "__pycache__"}
