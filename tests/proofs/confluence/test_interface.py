"""`clef confluence` and the functions for a pytest file, as a user calls them."""

import os
import subprocess
import sys
import time

import pytest

from clef.cli.commands import main
from clef.proofs import confluence
from clef.proofs.confluence import assert_confluent, assert_no_divergence

NUMBERS = """(datatype N (Zero) (Next N) (Add N N))
(rewrite (Add (Zero) y) y :name "base")
(rewrite (Add (Next x) y) (Next (Add x y)) :name "step")
"""
BROKEN = NUMBERS + '(rewrite (Add x (Next (Zero))) x :name "slip")'


def test_the_command_shows_a_witness_and_leaves_nothing_behind(write):
    command = [sys.executable, "-m", "clef", "confluence", write("n.egg", BROKEN), "--timeout=600"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(
        "NO\ncriterion: distinct normal forms\nterm: (Add (Zero) (Next (Zero)))\n"
    )
    assert "-[slip]-> (Zero)\n" in result.stdout
    assert "property check: a divergence" in result.stdout
    assert os.listdir() == ["n.egg"]


def test_yes_names_its_criterion(write, capfd):
    assert main(["confluence", write("n.egg", NUMBERS), "--timeout", "600"]) == 0
    assert capfd.readouterr().out.startswith("YES\ncriterion: orthogonality\n")


@pytest.mark.parametrize(
    ("name", "message"), [("absent.egg", "cannot read it"), ("n.txt", "this kind of file")]
)
def test_bad_input_exits_with_2(name, message, write, capfd):
    assert main(["confluence", name]) == 2
    assert f"clef: error: {name}: {message}" in capfd.readouterr().err


def test_a_checker_that_never_returns_is_ended(write, monkeypatch, capfd):
    monkeypatch.setattr(confluence, "check", lambda *_, **__: time.sleep(1e6))
    assert main(["confluence", write("n.egg", NUMBERS), "--timeout", "0.1"]) == 0
    assert capfd.readouterr().out == "MAYBE\nstopped at the time limit\n"


def test_the_assertions_pass_on_a_confluent_file(write):
    assert assert_confluent(write("n.egg", NUMBERS), timeout=600) is None
    assert assert_no_divergence("n.egg", examples=50) is None


def test_a_divergence_is_shrunk_and_is_the_same_each_time(write):
    messages = []
    for _ in range(2):
        with pytest.raises(
            AssertionError, match=r"term: \(Add \(Zero\) \(Next \(Zero\)\)\)\n"
        ) as caught:
            assert_no_divergence(write("n.egg", BROKEN))
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_only_yes_passes_for_confluent(write):
    unknown = NUMBERS + "(rule ((= (Next x) (Next y))) ((union x y)))"
    with pytest.raises(AssertionError, match="not shown to be confluent: MAYBE"):
        assert_confluent(write("n.egg", unknown))
