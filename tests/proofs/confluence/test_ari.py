"""Reading the competition's format."""

import pytest

from clef.hypergraph.errors import ClefError
from clef.proofs.confluence import check

CLEAN = "; a comment\n(format TRS)\n(fun f 1)\n(fun |0| 0)\n(rule (f (f x)) 0)\n"


def test_layout_does_not_matter(write):
    untidy = "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").replace(" ", "\t")
    verdict = check(write("clean.ari", CLEAN), timeout=600)
    assert verdict.answer == "NO"
    assert check(write("untidy.ari", untidy), timeout=600) == verdict


def test_sorts_are_read_and_mean_nothing_by_their_names(write):
    text = """(format MSTRS) (sort bool) (sort N) (fun o N) (fun true (-> N bool))
        (fun p (-> bool N)) (rule (p x) o) (rule (p x) (p (true o)))"""
    assert check(write("sorted.ari", text), timeout=600).answer == "YES"


def test_a_variable_left_side_is_left_undecided(write):
    verdict = check(write("any.ari", "(format TRS) (fun a 0) (fun b 0) (rule x a) (rule x b)"))
    assert verdict.answer == "MAYBE"
    assert "left side of rule 1 is a variable" in verdict.evidence[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bad.ari: an ARI file starts with"),
        ("(format CTRS oriented)", "bad.ari:1:1: the format CTRS oriented is not supported"),
        ("(format TRS :number 2)", "the format TRS :number 2 is not supported"),
        ("(format TRS)\n(fun f 1)\n(rule (f x x) x)", "bad.ari:3:7: f has arity 1, not 2"),
        ("(format TRS)\n(rule (f x) x)", "bad.ari:2:8: the function f is not declared"),
        ("(format TRS)\n(fun f 2 :theory AC)", "bad.ari:2:1: expected \\(fun NAME ARITY\\)"),
        ("(format TRS)\n(fun a 0)(rule a a (= a a))", "expected \\(rule LEFT RIGHT\\)"),
        ("(format TRS)\n(fun f 1)\n(fun f 2)", "bad.ari:3:6: f is declared twice"),
        ("(format TRS)\n(fun f -1)", "an arity is a whole number"),
        ("(format TRS)\n(rule () x)", "expected a name"),
        ("(format TRS)\n(fun f 1", "bad.ari:2:1: this `\\(` is never closed"),
        ("(format TRS))", "bad.ari:1:13: this `\\)` has no partner"),
        ("(format TRS)(fun f 1)(rule " + "(f " * 5000, "nested more than 1,000 deep"),
        ("(format MSTRS)(sort A)(sort B)(fun a A)(fun b B)(rule a b)", "b has sort B, not A"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_refused_at_its_place(text, message, write):
    with pytest.raises(ClefError, match=message):
        check(write("bad.ari", text))
