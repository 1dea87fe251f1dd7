"""The certificate holds of interaction systems, and names the rule that breaks each condition."""

import subprocess
import sys

import pytest

from clef.cli.confluence import report
from clef.frontends.nets import hvm
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.nets import (
    NUMBER,
    Agent,
    Attribute,
    Clause,
    Conditional,
    Constant,
    Draw,
    Fault,
    Number,
    Operation,
    Rule,
    Side,
    Symbol,
    System,
)
from clef.hypergraph.types import I1
from clef.proofs.net_wiring import shape_of
from clef.proofs.nets import MOST_VIOLATIONS, Kind, certify

A, B, S, Z, E = Symbol("A", 2), Symbol("B", 2), Symbol("S", 1), Symbol("Z", 0), Symbol("E", 0)
X, Y = Attribute("x"), Attribute("y")
PLACE = Location("rules.in", 3, 1)
STRAIGHT, CROSSED = (("a", "c"), ("b", "d")), (("a", "d"), ("b", "c"))


def side(symbol, names=""):
    """The names x and y are attributes."""
    return Side(symbol, (*names,), frozenset(names) & {"x", "y"})


def rule(left, right, *connections):
    return Rule(left, right, (Clause(None, connections),), PLACE)


def guarded(left, right, *clauses):
    return Rule(left, right, tuple(Clause(*clause) for clause in clauses), PLACE)


def compare(predicate, a, b):
    return Operation("cmpi", (a, b), I1, predicate)


def certified(*rules, inert=(), symbols=(A, B, S, Z, E)):
    return certify(System(symbols, rules, frozenset(inert)))


def only(certificate, kind, answer):
    (violation,) = certificate.violations
    assert (certificate.holds, violation.kind, violation.location) == (False, kind, PLACE)
    assert str(certificate).splitlines()[0] == answer
    assert f"{PLACE}: {violation.title}: {violation.cause}" in str(certificate)
    return violation


def with_itself(*connections):
    return certified(rule(side(A, "ab"), side(A, "cd"), *connections))


def both_given(expression):
    return ("a", Number(expression)), ("b", Number(expression))


def test_an_interaction_system_is_certified():
    certificate = certified(
        rule(side(A, "ab"), side(Z), ("a", "b")),
        rule(side(A, "ab"), side(S, "c"), ("a", Agent(S, ("w",))), (Agent(A, ("w", "b")), "c")),
    )
    assert certificate.holds
    assert str(certificate).startswith("YES\n")
    assert "random" not in str(certificate)
    certificate.require_runnable()


def test_two_principal_ports_are_refused_by_name():
    merger = Symbol("Merger", 1, principal_ports=2)
    certificate = certified(rule(side(merger, "a"), side(Z), ("a", Agent(Z))), symbols=(merger, Z))
    only(certificate, Kind.PRINCIPAL_PORT, "MAYBE")
    with pytest.raises(Refusal, match="Merger has 2 principal ports"):
        certificate.require_runnable()


@pytest.mark.parametrize(
    ("names", "connections", "kind", "cause"),
    [
        ("ab", [("a", Agent(Z))], Kind.WIRE, "wire b is used once"),
        ("ab", [("a", Agent(A, ("b", "b")))], Kind.WIRE, "wire b is used 3 times"),
        ("ab", [("a", Agent(A, ("b", "w")))], Kind.WIRE, "wire w is used once"),
        ("aa", [("a", Agent(Z))], Kind.WIRE, "a names 2 ports"),
        ("ax", [("a", Number(Y))], Kind.ATTRIBUTE, "attribute y is not bound"),
    ],
)
def test_a_malformed_rule_cannot_run(names, connections, kind, cause):
    certificate = certified(rule(side(A, names), side(Z), *connections))
    assert cause in only(certificate, kind, "MAYBE").cause
    with pytest.raises(Refusal, match=f"rules.in:3:1: A >< Z: .*{cause}"):
        certificate.require_runnable()


def test_a_definition_is_bound_after_the_guard():
    def defining(guard):
        clause = guard, (("a", Number(Y)),), (("y", X),)
        return certified(guarded(side(A, "ax"), side(Z), clause, (None, Fault("no"))))

    assert defining(compare("eq", X, X)).holds
    only(defining(compare("eq", X, Y)), Kind.ATTRIBUTE, "MAYBE")


def test_a_second_rule_for_a_pair_is_rejected_in_either_order():
    first = rule(side(A, "ab"), side(B, "cd"), *STRAIGHT)
    certificate = certified(first, rule(side(B, "ab"), side(A, "cd"), *CROSSED))
    assert only(certificate, Kind.OVERLAP, "NO").witness[0] == "B(a1, a2) ~ A(b1, b2)"
    certificate.require_runnable()
    only(certified(first, rule(side(B, "ab"), side(A, "cd"), *STRAIGHT)), Kind.OVERLAP, "MAYBE")


def test_rules_for_any_agent_overlap_unless_their_pair_is_settled():
    def erasing(symbol):
        return rule(side(symbol), side(None, "p"), ("p", Agent(S, (Agent(symbol),))))

    own = [rule(side(each), side(each)) for each in (Z, E)]
    only(certified(erasing(Z), erasing(E), *own), Kind.OVERLAP, "MAYBE")
    only(certified(erasing(Z), erasing(E), *own, inert=[E]), Kind.OVERLAP, "MAYBE")
    assert certified(erasing(Z), erasing(E), *own, rule(side(E), side(Z))).holds
    assert certified(erasing(Z), erasing(E), inert=[Z, E]).holds


def test_rules_for_any_agent_may_give_the_same_net():
    def wrapping(symbol):
        return rule(side(symbol), side(None, "p"), (Agent(symbol), Agent(Z)), ("p", Agent(Z)))

    other = Symbol("F", 0)
    assert certified(wrapping(E), wrapping(other), symbols=(E, other, Z)).holds


def test_a_rule_for_any_agent_meets_its_own_kind():
    passing = rule(side(S, "a"), side(None, "p"), ("a", "p"))
    only(certified(passing), Kind.SYMMETRY, "NO")
    assert certified(passing, rule(side(S, "a"), side(S, "b"), ("a", "b"))).holds


def test_a_rule_with_itself_must_be_symmetric():
    assert with_itself(*STRAIGHT).holds
    assert with_itself(*CROSSED).holds
    assert with_itself(("a", "w"), ("w", "c"), (Agent(S, ("b",)), Agent(S, ("d",)))).holds
    violation = only(with_itself(("a", "c"), ("b", Agent(S, ("d",)))), Kind.SYMMETRY, "NO")
    assert violation.witness[1:] == ("a1 ~ b1, a2 ~ S(b2)", "b1 ~ a1, b2 ~ S(a2)")


def test_results_that_can_still_be_reduced_refute_nothing():
    pair = Agent(S, ("b",)), Agent(B, ("d", Agent(Z)))
    only(with_itself(("a", "c"), pair), Kind.SYMMETRY, "MAYBE")


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        (Operation("addi", (X, Y)), True),
        (Conditional(compare("slt", X, Y), X, Y), True),
        (Operation("subi", (X, Y)), False),
        (Conditional(compare("eq", X, Constant(0)), Fault("zero"), Constant(1)), False),
    ],
)
def test_the_numbers_of_a_rule_with_itself_must_be_symmetric(expression, holds):
    certificate = certified(rule(side(A, "ax"), side(A, "by"), *both_given(expression)))
    assert certificate.answer == ("YES" if holds else "NO")


def test_guards_may_mirror_each_other():
    one, other = (("a", Agent(S, ("b",))),), (("b", Agent(S, ("a",))),)
    pair, less, greater = (side(A, "ax"), side(A, "by")), compare("slt", X, Y), compare("sgt", X, Y)
    assert certified(guarded(*pair, (less, one), (greater, other), (None, (("a", "b"),)))).holds
    only(certified(guarded(*pair, (less, one), (None, other))), Kind.SYMMETRY, "NO")


def test_both_agents_of_one_kind_must_wait_for_the_same_ports():
    lopsided = rule(side(A, "ax"), side(A, "bc"), ("a", "b"), ("c", Number(X)))
    only(certified(lopsided), Kind.SYMMETRY, "MAYBE")


def test_guards_must_cover_every_case():
    def testing(*predicates):
        clauses = [(compare(p, X, Constant(3)), (("a", Agent(Z)),)) for p in predicates]
        return certified(guarded(side(S, "a"), Side(NUMBER, ("x",)), *clauses))

    assert testing("slt", "sge").holds
    assert only(testing("slt", "sgt"), Kind.GUARDS, "MAYBE").cause == "no guard holds for x = 3"


def test_a_guard_may_not_draw_but_a_result_may():
    drawn, pair = Draw(Constant(2)), (side(A, "ab"), side(Z))
    clauses = (compare("eq", drawn, Constant(0)), (("a", "b"),)), (None, both_given(Constant(0)))
    only(certified(guarded(*pair, *clauses)), Kind.GUARDS, "MAYBE")
    certificate = certified(rule(*pair, *both_given(drawn)))
    assert certificate.holds
    assert "up to the random numbers drawn" in str(certificate)


def test_the_report_is_bounded():
    symbols = tuple(Symbol(f"K{n}", 1) for n in range(2000))
    rules = [rule(side(symbol, "a"), side(None, "p"), ("a", "p")) for symbol in symbols]
    assert len(certified(*rules, symbols=symbols).violations) == MOST_VIOLATIONS


def test_shapes_tell_apart_parts_that_no_free_wire_reaches():
    def ring(*symbols):
        count = len(symbols)
        net = [(f"w{n}", Agent(s, (f"w{(n + 1) % count}",))) for n, s in enumerate(symbols)]
        return shape_of(net, [], lambda node: node.symbol is S).form

    other = Symbol("T", 1)
    assert ring(S, S, other, other) == ring(other, S, S, other) != ring(S, other, S, other)


def test_a_large_book_is_certified_without_z3(tmp_path):
    chain = "".join(f"@d{n} = (?((0 @d{n + 1}) a) a)\n" for n in range(5000))
    (path := tmp_path / "large.hvm").write_text(f"@main = @d0\n{chain}@d5000 = {{$(a b) (a b)}}")
    script = """
import pathlib, sys
from clef.frontends.nets import hvm
from clef.proofs.nets import certify
assert certify(hvm.read(pathlib.Path(sys.argv[1])).system).holds and "z3" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=60)


def test_the_command_reads_nets(tmp_path):
    (book := tmp_path / "book.hvm").write_text("@main = a & 1 ~ $([+2] a)")
    assert report(book, 30) == str(certify(hvm.read(book).system))
    (rules := tmp_path / "pick.in").write_text("Pick(a, b) >< Pick(c, d) => a ~ 1, b ~ d, c ~ 2;")
    assert report(rules, 30).startswith(f"NO\n{rules}:1:1: Pick >< Pick: ")
    with pytest.raises(ClefError, match="no rulesets"):
        report(book, 30, "simplify")
    with pytest.raises(ClefError, match="cannot read"):
        report(tmp_path / "absent.hvm", 30)
