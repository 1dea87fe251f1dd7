"""Verdicts on rules that derive facts: the vocabulary's, and the user's own."""

import pytest

from clef import ClefError
from tests.proofs.proving import verdict, verdicts

WRITE = "(For l i) (Slots l 1) (Slot l 0 a (Update (Param l 0) (Nil) (Cons {} (Nil)) (Int t c)))"
HALVE = '(rewrite (DivSI t x (Int t 2)) (ShRSI t x (Int t 1)) :when ((Natural x)) :name "halve")'
NATURAL = f"""
(relation Natural (Term))
(rule ((= e (Int t n)) (Width t w) (>= n 0)) ((Natural e)) :name "constant")
(rule ((= e (AndI t a b)) (Natural a)) ((Natural e)) :name "mask")
{HALVE}
"""
SUM = '(rule ((= e (AddI t a b)) (Natural a) (Natural b)) ((Natural e)) :name "sum")'


def standings(text):
    return {name: found.verdict for name, found in verdicts(text).items()}


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("query", "fact", "shown"),
    [
        ("(For l i)", "(Dense l)", "is false"),
        pytest.param(
            "(Accumulates l k t op)", "(Independent l k)", "backwards", marks=pytest.mark.slow
        ),
        (WRITE.format("j"), "(Disjoint l 0)", "both use the element"),
        ("(For l i) (Slot l k a (SubI t e (Param l k)))", '(Accumulates l k t "AddI")', "turns"),
        ("(= e (AddI t a b)) (Uncarried l a)", "(Uncarried l e)", "without the earlier ones"),
        ("(For l i) (Slot m k z n) (!= l m)", "(Uncarried l (Out m k))", "without the earlier"),
        ("(For l i) (Slots l c) (> c 3)", "(Independent l 0)", "is false"),
        ("(Width t w)", "(Regroups (F64))", "regrouped"),
        ("(Width t w)", "(Width t 8)", "not the width"),
        ("(Width t w)", "(union t (I8))", "different types"),
    ],
)
def test_a_false_fact_of_the_vocabulary_is_refuted(query, fact, shown):
    assert shown in verdict(f"(rule ({query}) ({fact}))").counterexample.finding


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("query", "fact"),
    [
        (WRITE.format("i"), "(Disjoint l 0)"),
        ("(= e (AddI t a b)) (Uncarried l a) (Uncarried l b)", "(Uncarried l e)"),
    ],
)
def test_a_true_fact_about_loops_is_tested(query, fact):
    assert verdict(f"(rule ({query}) ({fact}))").verdict == "tested"


def test_a_stated_meaning_gives_each_rule_its_own_proof():
    found = standings(f"{NATURAL}{SUM}\r\n;; means (Natural x) (>= (value x) 0)\r\n")
    assert found == {"constant": "proved", "mask": "proved", "halve": "proved", "sum": "refuted"}


@pytest.mark.slow
def test_without_a_meaning_a_fact_is_checked_through_its_uses():
    assert set(standings(NATURAL).values()) == {"tested"}
    found = verdicts(NATURAL + SUM)
    assert [name for name in found if found[name].counterexample] == ["halve", "sum"]
    assert "sum" in found["halve"].counterexample.through


def test_a_fact_that_nothing_uses_is_unknown():
    assert set(standings(NATURAL.replace(HALVE, "")).values()) == {"unknown"}


@pytest.mark.slow
def test_a_users_fact_is_checked_through_the_bundled_rules():
    wrong = '(rule ((Slot l 0 s (SubI t (Param l 0) e))) ((Combines l t "AddI" e)) :name "minus")'
    found = standings(f"(PowerOfTwo 3.0) (PowerOfTwo 0.5) {wrong}")
    assert found == {
        "(PowerOfTwo 3.0)": "refuted",
        "(PowerOfTwo 0.5)": "proved",
        "minus": "refuted",
    }


def test_ranges_in_a_function():
    found = standings("""
        (function most (Term) i64 :merge (min old new))
        ; means (most x n) (<= (value x) n)
        (rule ((= e (Int t n))) ((set (most e) n)) :name "constant")
        (rule ((= e (MinSI t a b)) (Width t w) (= n (most a))) ((set (most e) n)) :name "minimum")
        (rule ((= e (AddI t a b)) (= n (+ (most a) (most b)))) ((set (most e) n)) :name "sum")
        (rewrite (CmpI t "slt" x (Int t n)) (Int (I1) 1) :when ((Width t w) (< (most x) n))
          :name "below")
        (function least (Term) i64 :merge (+ old new))
        ; means (least x n) (>= (value x) n)
    """)
    assert [name for name in found if found[name] != "proved"] == ["sum", "merge-of-least"]
    assert found["sum"] == found["merge-of-least"] == "refuted"


def test_invariance():
    found = standings("""
        (relation Still (i64 Term))
        ; means (Still l x) (invariant l x)
        (rule ((= e (MulI t a b)) (Still l a) (Still l b)) ((Still l e)) :name "both")
        (rule ((= e (MulI t a b)) (Still l a)) ((Still l e)) :name "one")
        (rewrite (Reduce t "AddI" s (Int t 0) (MulI t c e))
          (MulI t c (Reduce t "AddI" s (Int t 0) e))
          :when ((= s (Cons (Idx l n) (Nil))) (Still l c)) :name "factor")
    """)
    assert found == {"both": "proved", "one": "refuted", "factor": "tested"}


def test_a_constructor_stands_for_its_meaning():
    found = standings("""
        (constructor Twice (Type Term) Term)
        ; means (Twice t x) (AddI t x x)
        (rewrite (MulI t x (Int t 2)) (Twice t x) :name "in")
        (rewrite (Twice t x) (ShLI t x (Int t 2)) :name "out")
    """)
    assert found == {"in": "proved", "out": "refuted"}


@pytest.mark.parametrize(
    "meaning",
    [
        "(Absent x) (>= (value x) 0)",
        "(Dense x) (>= x 0)",
        "(Natural x y) (>= (value x) 0)",
        "(Natural x) (>= (value x) 0) always",
        "(Natural x) (Natural x)",
        "(Natural x) (>= (value x x) 0)",
        "(Natural x) (>= (value x) 0",
    ],
)
def test_a_bad_meaning_is_refused_with_its_place(meaning):
    with pytest.raises(ClefError, match=r"mine\.egg:2: .*means"):
        verdicts(f"(relation Natural (Term))\n; means {meaning}\n")


def test_prose_is_no_meaning():
    assert verdicts("(relation Natural (Term))\n; means (Natural x) is never negative\n") == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("high", "is_refuted"),
    [("(max b d)", False), ("(min b d)", True)],
)
def test_intervals_in_a_datatype_of_the_users(high, is_refuted):
    found = standings(f"""
        (datatype Interval (Between i64 i64) (Anything))
        (relation Range (Term Interval))
        (rule ((= e (Int t n)) (Width t w)) ((Range e (Between n n)) (Range e (Anything))))
        (rule ((= e (Select t p x y)) (Range x (Between a b)) (Range y (Between c d)))
              ((Range e (Between (min a c) {high}))) :name "choice")
        (rewrite (MinSI t x (Int t n)) x :when ((Range x (Between a b)) (<= b n)) :name "below")
    """)
    assert found["choice"] == found["below"] == ("refuted" if is_refuted else "tested")


@pytest.mark.slow
def test_a_rule_that_needs_a_long_derivation_is_reached():
    bounds = "(= (low a) la) (= (high a) ha) (= (low b) lb) (= (high b) hb)"
    found = standings(f"""
        (function low (Term) i64 :merge (max old new))
        (function high (Term) i64 :merge (min old new))
        (rule ((= e (Int t n)) (Width t w)) ((set (low e) n) (set (high e) n)))
        (rule ((= e (SubI t a b)) {bounds} (= l (- la hb)) (= h (- ha lb)))
              ((set (low e) l) (set (high e) h)) :name "wraps")
        (rewrite (MaxSI t x (Int t 0)) x :when ((>= (low x) 0)))
    """)
    assert found["wraps"] == "refuted"


def test_a_fact_about_a_term_in_an_empty_loop_says_nothing_of_others():
    found = verdicts("""
        (relation Below (Term Term))
        ; means (Below x n) (>= (value x) 0) (< (value x) (value n))
        (rule ((= i (Idx b n))) ((Below i n)) :name "index")
        (rewrite (MinSI t i n) i :when ((Below i n) (Width t w)) :name "within")
        (rewrite (MaxSI t n (Int t 1)) n :when ((Below i n)) :name "positive")
    """)
    assert [each.verdict for each in found.values()] == ["proved", "proved", "refuted"]
    assert "(Idx" in found["positive"].counterexample.bindings["i"]


def test_arithmetic_that_fails_in_a_meaning_makes_the_fact_false():
    found = verdict("""
        (relation Fits (Term i64))
        ; means (Fits x n) (= (value x) (& (value x) (- (<< 1 n) 1)))
        (rule ((= e (SubI (I64) x y))) ((Fits e 63)))
    """)
    assert found.verdict == "refuted"


def test_a_fact_in_a_global_is_checked():
    assert verdict("(let $fast (FastMath))").verdict == "refuted"
    found = standings("""(relation Zero (Term)) (let $two (Zero (Int (I64) 2)))
        (rewrite (SubI t x y) x :when ((Zero y)) :name "drop")""")
    assert found["drop"] == "refuted"


def test_a_datatype_that_rules_merge_is_no_record():
    found = verdicts("""
        (datatype Sign (Positive) (sign Term))
        (rule ((= e (SubI t x y))) ((union (sign e) (Positive))))
        (rewrite (MaxSI t x (Int t 0)) x :when ((= (sign x) (Positive))))
    """)
    assert all("merge values of Sign" in each.detail for each in found.values())
