"""`clef confluence` and the functions for a pytest file, as a user calls them."""

import os
import signal
import subprocess
import sys
import time

import pytest

from clef.cli.commands import main
from clef.hypergraph.errors import ClefError
from clef.proofs import confluence
from clef.proofs.confluence import assert_confluent, assert_no_divergence, check, portfolio
from clef.proofs.confluence.verdicts import DISAGREEMENT, Proof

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
    ("name", "message"), [("absent.egg", "cannot read the file"), ("n.txt", "this kind of file")]
)
def test_bad_input_exits_with_2(name, message, write, capfd):
    assert main(["confluence", name, "--timeout", "1e-9"]) == 2
    assert f"clef: error: {name}: {message}" in capfd.readouterr().err


def test_a_checker_that_never_returns_is_ended(write, monkeypatch, capfd):
    monkeypatch.setattr(confluence, "check", lambda *_, **__: time.sleep(1e6))
    assert main(["confluence", write("n.egg", NUMBERS), "--timeout", "0.1"]) == 0
    assert capfd.readouterr().out == "MAYBE\nstopped at the time limit\n"


def test_sigterm_leaves_no_worker_and_no_folder(write, tmp_path):
    script = """
import os, sys, time
from clef.cli.commands import main
from clef.proofs import confluence

def check(*_, **__):
    print(os.getpid(), flush=True)
    time.sleep(60)

confluence.check = check
sys.exit(main(["confluence", "n.egg", "--timeout", "600"]))
"""
    write("n.egg", NUMBERS)
    command, environment = [sys.executable, "-c", script], {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        worker = int(process.stdout.readline())
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert os.listdir() == ["n.egg"]


@pytest.mark.parametrize(
    ("name", "text", "ruleset", "line"),
    [
        (
            "d.ari",
            "(format TRS)(fun D 2)(fun E 0)(rule (D x x) E)",
            None,
            "left-linear but for repeated variables inside which nothing can be rewritten",
        ),
        ("n.egg", NUMBERS, None, "the rules are left-linear, and"),
        (
            "g.egg",
            "(datatype T (A) (B) (N i64))"
            "(rewrite (N n) (A) :when ((> n 0))) (rewrite (N n) (B) :when ((<= n 0)))",
            None,
            "critical pairs whose guards contradict each other: 2\n  (B) <-",
        ),
        ("n.egg", NUMBERS + "(ruleset none)", "none", "rules of other rulesets (2)"),
    ],
    ids=["repeated", "linear", "contradiction", "ruleset"],
)
def test_the_evidence_says_what_was_set_aside(name, text, ruleset, line, write):
    assert line in str(check(write(name, text), timeout=600, ruleset=ruleset))


def test_a_proof_that_a_divergence_contradicts_is_no_verdict(write, monkeypatch):
    monkeypatch.setattr(portfolio, "_attempts", lambda *_: iter([Proof("a mistake")]))
    verdict = check(write("n.egg", BROKEN), timeout=600)
    assert (verdict.answer, verdict.evidence[0]) == ("MAYBE", DISAGREEMENT)


@pytest.mark.parametrize("assertion", [assert_confluent, assert_no_divergence])
def test_an_assertion_that_would_check_nothing_fails(assertion, write):
    with pytest.raises(AssertionError, match="has no rewrite rules, so"):
        assertion(write("empty.egg", "(datatype T (A))"))
    with pytest.raises(AssertionError, match="has no rewrite rules in the ruleset none"):
        assertion(write("n.egg", NUMBERS + "(ruleset none)"), ruleset="none")


def test_at_least_one_example_is_drawn(write):
    with pytest.raises(ClefError, match="examples must be at least 1"):
        assert_no_divergence(write("n.egg", NUMBERS), examples=0)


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
