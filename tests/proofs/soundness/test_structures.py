"""Verdicts on rules about arrays, checks and regions."""

import pytest

from tests.proofs.proving import verdict

ROW = "(Cons (Idx l n) (Nil))"
SUM = 'Reduce t "AddI" s (Int t 0)'
CHECK = "(Result 0 (Opaque k (Inside r (Cons status (Cons {} (Nil))))))"
OWN = "(Cons (Idx l (Extent 0 a)) (Nil))"
SPLIT = '(Reduce t "AddF" s z (AddF t a b)) (Reduce t "AddF" s (Reduce t "AddF" s z a) b)'


@pytest.mark.parametrize(
    "sides",
    [
        f"(Index (Tabulate {ROW} body) {ROW}) body",
        "(Index a at) (Gather a at)",
        "(Within t (Idx l n) n) (Idx l n)",
        "(Index (Tabulate s (Int t c)) (Inside r at)) (Int t c)",
        "(Extent 0 (Tabulate (Cons (Idx l n) rest) body)) n",
        f"(Tabulate {OWN} (Index a {OWN})) a",
        "(AddI t (Param l k) (Int t 0)) (Param l k)",
        "(MulI t (Result p whole) (Int t 1)) (Result p whole)",
    ],
)
def test_proved(sides):
    assert verdict(f"(rewrite {sides})").verdict == "proved"


@pytest.mark.sampled(5)
@pytest.mark.parametrize(
    "sides",
    [
        "(Index (Update a (Nil) at v) at) v",
        f"({SUM} (MulI t (Int t c) e)) (MulI t (Int t c) ({SUM} e))",
        f"{SPLIT} :when ((FastMath))",
        "(Out l k) first :when ((Slot l k first (Param l k)))",
        "(Out b k) one :when ((Branch b (Int (I1) 1)) (Arms b k one other))",
    ],
)
def test_tested_and_never_proved(sides):
    assert verdict(f"(rewrite {sides})").verdict == "tested"


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("sides", "shown"),
    [
        (f"(Index (Tabulate {ROW} body) (Cons (Idx l m) (Nil))) body", "has the extent"),
        ("(Index (Tabulate space body) at) body", "and the right"),
        ("(Tabulate space (Index a space)) a", "and the right"),
        ("(Extent k (Tabulate (Cons (Idx l n) rest) body)) n", "k = 1"),
        ("(Index (Update a (Nil) at v) other) (Index a other)", "and the right"),
        ("(Scatter a s at v) (Update a s at v)", "twice"),
        (f"({SUM} (MulI t c e)) (MulI t c ({SUM} e))", "c = "),
        (f"(MulI t c ({SUM} e)) ({SUM} (MulI t c e))", "(Idx 0"),
        ("(Extent k a) (Extent 0 a) :when ((!= k 1))", "k = 2"),
        ("(Extent k a) (Extent (% k 3) a)", "k = 3"),
        ("(Result k x) (Result 0 x)", '"call"'),
        (
            f"({SUM} (MinSI t (Idx l n) (Int t 5))) ({SUM} (Idx l n)) :when ((= s {ROW}))",
            "n = 7",
        ),
        (SPLIT, "and the right"),
        ("(Param l k) first :when ((Slot l k first next))", "region 1000"),
        ("(Out l k) (Int t c) :when ((For l i) (Slot l k first (Int t c)))", "0 times"),
        ("(Out b k) other :when ((Branch b (Int (I1) 1)) (Arms b k one other))", "if 1"),
    ],
)
def test_refuted(sides, shown):
    found = verdict(f"(rewrite {sides})").counterexample
    assert found.replayed and shown in "\n".join(found.lines())


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("sides", "shown"),
    [
        (f"{CHECK.format('(CmpI t p a b)')} status", "gives 1, and the right 0"),
        (
            f"{CHECK.format('(Int (I1) 1)')} {CHECK.format('(Int (I1) 0)')}",
            "gives 0, and the right 1",
        ),
        ("(Gather a at) (Index a at)", "outside the shape"),
        ("(Within t k n) k", "and the right"),
        ("(Idx b (Inside r n)) (Idx b n)", "drops an (Inside"),
        ("(Index a (Inside r at)) (Inside r (Index a at))", "drops an (Inside"),
        ("(Inside r x) x", "drops an (Inside"),
        ("(Index a (Inside r at)) (Index a at)", "drops an (Inside"),
    ],
)
def test_a_check_is_neither_lost_nor_added(sides, shown):
    assert shown in verdict(f"(rewrite {sides})").counterexample.finding


def test_a_counterexample_too_large_to_replay_is_no_pass():
    large = '(CmpI (I64) "sgt" (Extent 0 a) (Int (I64) 1000000))'
    found = verdict(f"(rewrite {large} (Int (I1) 0))")
    assert found.verdict == "unknown" and "too large" in found.detail
