"""Rulesets that are certified: the facts, and what subsuming saves."""

import numpy as np
import pytest

import clef
from clef.saturate import assurance, engine
from clef.saturate.files import rule_files

FLATTEN = """(ruleset mine)
(rewrite (AddI t (AddI t a b) c) (AddI t a (AddI t b c)) :ruleset mine :name "associate")
"""
BOTH_WAYS = "(ruleset mine) (rewrite (XOrI t a b) (XOrI t b a) :ruleset mine)\n"
FORKED = """(ruleset mine)
(rewrite (MulI t x (Int t 2)) (AddI t x x) :ruleset mine)
(rewrite (MulI t x (Int t 2)) (ShLI t x (Int t 1)) :ruleset mine)
"""


def total(a, b, c, d, e, f, g, h):
    return (a + b + c + d + e + f + g + h) * 3


@pytest.fixture
def with_rules(tmp_path):
    def make(text, function=total, **options):
        (tmp_path / "mine.egg").write_text(text)
        return clef.Kernel(function, clef.Options(rules=[tmp_path / "mine.egg"], **options))

    return make


def test_the_bundled_normaliser_is_certified():
    found = assurance.certificates(rule_files([]), ())
    assert found == {"Confluent": ["clef-simplify"], "Terminating": ["clef-simplify"]}


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("rules", "facts"),
    [
        (FLATTEN, ["Confluent", "Terminating"]),
        (BOTH_WAYS, ["Confluent"]),
        (FORKED, ["Terminating"]),
    ],
    ids=["both", "confluent", "terminating"],
)
def test_other_rules_read_the_certificate(with_rules, rules, facts):
    readers = "".join(
        f'(rewrite (MulI t x y) (MulI t y x) :when (({fact} "mine")) :name "{fact}")'
        for fact in ("Confluent", "Terminating")
    )
    matches = with_rules(rules + readers).compilation(*range(8)).rule_matches
    assert [fact for fact in ("Confluent", "Terminating") if matches.get(fact)] == facts


def test_a_normaliser_keeps_the_graph_small(with_rules):
    kernels = [with_rules(FLATTEN, without=["commute-add"], normalise=n) for n in (False, True)]
    plain, normalised = (each.compilation(*range(8)) for each in kernels)
    assert plain.stop == normalised.stop == "saturated" and normalised.nodes < 0.8 * plain.nodes
    assert kernels[1](*range(8)) == total(*range(8))


def test_a_ruleset_without_both_facts_subsumes_nothing(with_rules):
    def double(x):
        return x * 2

    reader = '(rewrite (MulI t x (Int t 2)) (SubI t x (SubI t (Int t 0) x)) :name "reader")'
    single = "\n".join(FORKED.splitlines()[:2])
    for rules, sees in [(FORKED + "(ruleset later)", True), (single + "(ruleset later)", False)]:
        kernel = with_rules(rules + reader.replace(":name", ":ruleset later :name"), double)
        assert bool(kernel.compilation(5).rule_matches["reader"]) == sees


def test_the_limit_on_nodes_holds_between_a_normalisers_steps(with_rules):
    found = with_rules(FLATTEN, limits={"nodes": 300}).compilation(*range(8))
    assert found.stop == "nodes" and found.nodes < 1000


def test_a_certificate_is_found_once(with_rules, monkeypatch):
    kernel = with_rules("; once\n" + FLATTEN, without=["commute-add"], unchecked=True)
    kernel.mlir(*range(8))
    assurance.certificates.cache_clear()
    monkeypatch.setattr(engine, "send", None)
    assert kernel.mlir(*map(float, range(8)))


def test_a_user_may_still_declare_the_names_of_the_facts(with_rules):
    rules = """(relation Confluent (i64)) (Confluent 3)
    (rewrite (MulI t x (Int t n)) (AddI t x (AddI t x x)) :when ((Confluent n)))"""
    assert "arith.muli" not in with_rules(rules).mlir(*range(8))


def test_a_constant_out_of_range_is_wrapped_before_other_rules_see_it(with_rules):
    def is_small(x):
        return (x - x + np.int8(100) + np.int8(100)) < np.int8(0)

    rules = "(rewrite (AddI t (Int t a) (Int t b)) (Int t r) :when ((= r (+ a b))))"
    assert with_rules(rules, is_small)(np.int8(1))
