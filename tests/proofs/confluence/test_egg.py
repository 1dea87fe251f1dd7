"""How egglog files are read, and what guards and primitives do to a verdict."""

from pathlib import Path

import pytest

from clef.hypergraph.errors import ClefError
from clef.proofs.confluence import portfolio
from clef.proofs.confluence.files import read_systems

MATH = """(datatype M (A) (B) (C) (F M) (G M M) (Num i64) (Real f64))
(relation Small (i64)) (relation Nice (M)) (function size (M) i64 :merge (min old new))
"""
TWO_READINGS = """(function t () i64 :merge new) (function u () M :merge new)
(set (t) 1) (set (u) (A)) (let $a (t)) (let $u (u))
(set (t) 2) (set (u) (B)) (let $b (t)) (let $v (u))
"""
LOW = "(function low (i64) i64 :merge (max old new))"
FOLD = "(rewrite (G (Num a) (Num b)) (Num (+ a b)))"


@pytest.fixture
def answer(write, monkeypatch):
    """After one round, and without the property check."""
    monkeypatch.setattr(portfolio, "EFFORTS", (1,))
    monkeypatch.setattr(portfolio, "PROPERTY_CHECK_SECONDS", float("inf"))

    def answer(text, ruleset=None):
        return portfolio.decide_all(
            read_systems(Path(write("rules.egg", text)), ruleset), 600
        ).answer

    return answer


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("(let $t (F (A))) (run 3) (check (= $t $t)) (extract $t)", "YES"),
        ("(rewrite (A) (B)) (rewrite (A) (C))", "NO"),
        ("(birewrite (A) (B)) (birewrite (A) (C))", "YES"),
        ("(rule ((= e (F x))) ((Nice e) (set (size e) 1)))", "YES"),
        # A rule rewrites the side of its union that it matched.
        ("(rule ((= e (A))) ((union (B) e))) (rule ((A)) ((let c (C)) (union (A) c)))", "NO"),
        ("(rule ((= e (F x))) ((union x e)))", "YES"),
        ("(rule ((= (F x) (F y))) ((union x y)))", "MAYBE"),
        # A global is its definition, but only to the rules after it.
        ("(let a (A)) (rewrite (F a) (B)) (rewrite (F (C)) (C))", "YES"),
        ("(rewrite (F a) (B)) (rewrite (F (C)) (C)) (let a (A))", "NO"),
        # Guards that are not known.
        ("(rewrite (Num n) (A) :when ((Small n)))", "YES"),
        ("(rewrite (Num n) (A) :when ((Small n))) (rewrite (Num n) (B))", "MAYBE"),
        (
            "(rewrite (F (Num n)) (A)) (rewrite (F (Num n)) (Num n)) "
            "(rewrite (Num n) (A) :when ((Small n))) (rewrite (F (A)) (A))",
            "MAYBE",
        ),
        ("(rewrite (G x y) (A) :when ((!= x y))) (rewrite (B) (C))", "MAYBE"),
        ("(rewrite (F x) (Num n) :when ((= n (size x))))", "MAYBE"),
        ("(rewrite (A) (Num n) :when ((Small n)))", "MAYBE"),
        # Guards that are.
        ("(rewrite (Num n) (A) :when ((> n 0))) (rewrite (Num n) (B) :when ((<= n 0)))", "YES"),
        ("(rewrite (Num n) (A) :when ((> n 7))) (rewrite (Num n) (B) :when ((< n 9)))", "NO"),
        ("(rewrite (Num n) (A) :when ((> n 0))) (rewrite (Num 0) (B))", "YES"),
        # Computations.
        (FOLD + "(rewrite (G x (Num 0)) x)", "YES"),
        (FOLD + "(rewrite (G x (Num 1)) x)", "NO"),
        (FOLD + "(rewrite (G (Num a) (Num b)) (Num (+ b a)))", "MAYBE"),
        ("(rewrite (F (Num n)) (F (Num (- n 1)))) (rewrite (F (Num 0)) (A))", "MAYBE"),
        ("(rewrite (Num (+ 1 1)) (A)) (rewrite (Num 2) (B))", "NO"),
        ("(rewrite (Real 0.0) (A)) (rewrite (Real -0.0) (B))", "NO"),
        ("(sort V (Vec M)) (constructor L (V) M) (rewrite (F x) (L (vec-of (F x))))", "MAYBE"),
        (
            "(constructor U (Unit) M) (rewrite (Num n) (U (< n 0))) (rewrite (Num n) (U ()))",
            "MAYBE",
        ),
        # The laws of integers are not those of floats.
        ("(rewrite (Num n) (A) :when ((!= (* n 0) 0))) (rewrite (Num n) (B))", "YES"),
        ("(rewrite (Real x) (A) :when ((!= (* x 0.0) 0.0))) (rewrite (Real x) (B))", "MAYBE"),
        ("(rewrite (Real x) (A) :when ((= (* -0.0 x) 0.0))) (rewrite (Real inf) (B))", "MAYBE"),
        ("(rewrite (F (Real x)) (Real (* x 0.0)))", "YES"),
        ("(rewrite (Real x) (A) :when ((= x NaN))) (rewrite (Real NaN) (B))", "NO"),
        # A global keeps what a table held.
        (TWO_READINGS + "(rewrite (C) (A) :when ((< $a $b))) (rewrite (C) (B))", "MAYBE"),
        (TWO_READINGS + "(rewrite (C) (A) :when ((< $a $a))) (rewrite (C) (B))", "YES"),
        (TWO_READINGS + "(rewrite (C) (Num $a)) (rewrite (C) (Num $b))", "MAYBE"),
        (
            TWO_READINGS
            + "(rewrite (C) (A) :when ((= $u $v))) (rewrite (C) (B) :when ((!= $u $v)))",
            "MAYBE",
        ),
        # What holds of a table, or of a term that can be rewritten, may cease to.
        (
            LOW + "(rewrite (Num n) (A) :when ((< (low n) 0)))"
            "(rewrite (Num n) (B) :when ((>= (low n) 0)))",
            "MAYBE",
        ),
        (
            LOW + "(rewrite (Num n) (A) :when ((< n 0) (< (low n) 0)))"
            "(rewrite (Num n) (B) :when ((>= n 0)))",
            "YES",
        ),
        (
            "(rewrite (A) (B)) (rewrite (C) (Num 1) :when ((!= (A) (B))))"
            "(rewrite (C) (Num 2) :when ((= (A) (B))))",
            "MAYBE",
        ),
        (
            "(sort S (Set M)) (rewrite (A) (B)) (rewrite (C) (Num (set-length (set-of (A) (B)))))",
            "MAYBE",
        ),
        (
            "(datatype K (Byte)) (constructor Of (K) M)"
            "(rewrite (Of k) (A) :when ((= k (Byte)))) (rewrite (Of k) (B) :when ((!= k (Byte))))",
            "YES",
        ),
        # Scopes.
        ("(push 1000) (rewrite (A) (B)) (pop) (pop 999) (rewrite (A) (C))", "YES"),
        ("(push) (rewrite (A) (B)) (push) (pop ; both\n 2) (rewrite (A) (C))", "YES"),
        ("(push) (rewrite (A) (B)) (pop) (push 2) (rewrite (A) (C)) (pop 2)", "YES"),
        ("(rewrite (A) (B)) (push) (rewrite (A) (C)) (pop)", "NO"),
        ("(push) (constructor K () M) (rewrite (K) (A)) (pop) (constructor K (M) M)", "YES"),
    ],
)
def test_verdicts(rules, expected, answer):
    assert answer(MATH + rules) == expected


def test_one_ruleset_is_checked_alone(answer):
    text = f"""{MATH} (ruleset one) (ruleset two) (unstable-combined-ruleset both one two)
        (rewrite (A) (B) :ruleset one) (rewrite (A) (C) :ruleset two)"""
    assert [answer(text, name) for name in ("one", "both", None)] == ["YES", "NO", "NO"]
    with pytest.raises(ClefError, match="there is no ruleset three"):
        answer(text, "three")


def test_the_rulesets_of_the_vocabulary_need_no_declaration(answer):
    assert answer("(rewrite (AndI t x x) x :ruleset clef-simplify)", "clef-simplify") == "YES"


def test_an_included_file_is_part_of_the_system(answer, write):
    write("parts/first.egg", MATH + "(rewrite (A) (B))")
    assert answer('(include "parts/first.egg")\r\n\t(rewrite (A) (C))') == "NO"


def test_the_vocabulary_needs_no_preamble_and_yields_to_a_file_of_its_own(answer):
    assert answer("(rewrite (AddI t a b) (AddI t b a)) (rewrite (AddI t x (Int t 0)) x)") == "YES"
    assert answer("\ufeff(datatype Term (Nil) (AddI Term)) (rewrite (AddI (AddI x)) (Nil))") == "NO"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("(rewrite (H x) x)", "rules.egg:3:1: H is not declared"),
        ("(rewrit (A) (B))", "rules.egg:3:1: rewrit is not declared"),
        ("(rewrite (F x x) x)", "F has arity 1, not 2"),
        ("(rewrite (Num n) n)", "n has sort i64, where M is expected"),
        ("(rewrite (Num n) (A) :when ((= n 1.0)))", "rules.egg:3:1: 1.0 has sort f64, where i64"),
        ('(rewrite (Num n) (A) :when ((!= n "a")))', '"a" has sort String, where i64'),
        ("(rewrite (Num n) (A) :when ((= n true)))", "true has sort bool, where i64"),
        ("(rewrite (Num n) (A) :when ((Nice n)))", "n has sort i64, where M"),
        ("(rewrite (Real x) (Real (* x 1)))", "1 has sort i64, where f64"),
        ("(let $h 0.5) (rewrite (Num n) (A) :when ((= m n) (< m $h)))", "h has sort f64"),
        ("(ruleset one) (rewrite (A) (B) :ruleset on)", "3:15: the ruleset on is not declared"),
        ("(unstable-combined-ruleset all on)", "3:1: the ruleset on is not declared"),
        ("(constructor A (M) M)", "rules.egg:3:14: A is declared twice"),
        ("(push) (datatype* (K (D) (F K)))", "F is declared twice"),
        ("(constructor K (Q) M)", "rules.egg:3:1: the sort Q is not declared"),
        ("(push 4000000000)", "more than 10,000 open scopes"),
        ("(rewrite (F x) y)", "nothing binds the variable y"),
        ("(push) (pop)\n (pop)", "rules.egg:4:2: this pop has no push"),
        ('(include "absent.egg")', "rules.egg:3:1: cannot find the included file"),
        (
            "(let $g0 (A))"
            + "".join(f"(let $g{n + 1} (G $g{n} $g{n}))" for n in range(80))
            + "(rewrite (F x) $g80)",
            "more than 5,000 symbols",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_refused_at_its_place(rules, message, answer):
    with pytest.raises(ClefError, match=message):
        answer(MATH + rules)


def test_a_cycle_of_includes_is_refused(answer):
    with pytest.raises(ClefError, match="is there a cycle"):
        answer('(include "rules.egg")')
