"""The prover catches the mutants of bundled rules that change their meaning."""

import math
from itertools import product

import pytest

from clef.hypergraph.scalars import SCALAR_OPERATIONS, evaluate, normalise
from clef.hypergraph.terms import OPERATION_OF
from clef.hypergraph.types import F64, I1, I8
from clef.proofs import reading
from clef.proofs.syntax import Variable, calls, show, variables
from clef.saturate.files import bundled_files
from tests.proofs.proving import bundled, mutants, verdict_in_place

EDGES = {
    I8: [0, 1, -1, 2, 3, -5, 100, 127, -128],
    F64: [0.0, -0.0, 1.0, -2.5, 0.1, 1e308, math.inf, math.nan],
}
RULES = {rule.name: rule for rule in bundled().rules}


def is_plain(rule):
    """Unguarded arithmetic at any one type, which `value` can evaluate."""
    whole = [*calls(*rule.actions)][1:]
    known = all(
        each.head in ("Int", "Float") or form_of(each) in ("integer", "float") for each in whole
    )
    literal = any(isinstance(c.arguments[1], Variable) for c in whole if c.head in ("Int", "Float"))
    return rule.form == "rewrite" and len(rule.query) == 1 and known and not literal


def form_of(term):
    return term.head in OPERATION_OF and SCALAR_OPERATIONS[OPERATION_OF[term.head]].form


def value(term, type_, given):
    if isinstance(term, Variable):
        return given[term]
    if term.head in ("Int", "Float"):
        return normalise(type_, term.arguments[1])
    operands = [value(each, type_, given) for each in term.arguments[1:]]
    return evaluate(OPERATION_OF[term.head], type_, type_, operands, None)


def differs(rule):
    """By brute force, with none of the prover's code."""
    sides = rule.actions[0].arguments
    names = [each for each in variables(*sides) if each.name != "t"]
    for type_ in [F64] if form_of(sides[0]) == "float" else [I8, I1]:
        literals = [c.arguments[1] for c in calls(sides[0]) if c.head == "Int"]
        if all(normalise(type_, each) == each for each in literals):
            for values in product(EDGES.get(type_, [0, 1]), repeat=len(names)):
                given = dict(zip(names, values, strict=True))
                if len({repr(value(side, type_, given)) for side in sides}) > 1:
                    return True
    return False


@pytest.mark.slow
def test_mutants_of_plain_rules_are_refuted_just_when_they_differ():
    found = {True: 0, False: 0}
    for rule in filter(is_plain, RULES.values()):
        for mutant in mutants(rule):
            is_refuted = verdict_in_place(rule, mutant).verdict == "refuted"
            assert is_refuted == differs(mutant), show(mutant.actions[0])
            found[is_refuted] += 1
    assert found[True] > 30


@pytest.mark.parametrize(
    "name", ["floor-remainder-by-mask", "fold-less", "fold-xor", "choose-true"]
)
def test_every_change_to_a_guarded_conclusion_is_refuted(name):
    changed = [each for each in mutants(RULES[name]) if each.query == RULES[name].query]
    assert {verdict_in_place(RULES[name], each).verdict for each in changed} == {"refuted"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new", "is_wrong"),
    [
        ("floor-divide-by-shift", "(= 0 (& n (- n 1)))", "", True),
        ("fold-less", "(< a b)", "(<= a b)", True),
        ("fold-float-multiply", "(< (abs r) 1e308)", "", True),
        ("fuse-multiply-add", ":when ((FastMath))", "", True),
        ("fast-math-regroups", "((FastMath))", "()", True),
        ("fuse-same-index", "(Index map space)", "(Index map elsewhere)", True),
        ("fuse-same-index", "(Fresh map)", "", False),
        ("fuse-by-substitution", "(Index (Tabulate", "(Gather (Tabulate", True),
        ("accumulator-is-independent", "(Regroups t)", "", True),
        ("no-slots-counted", "(IndependentBelow loop 0)", "(IndependentBelow loop 1)", True),
        ("loop-is-update", "(Uncarried loop element)", "", True),
        ("loop-is-update", "(Disjoint loop 0)", "", True),
        ("loop-is-update", "(Out loop 0) (Update", "(Out loop 0) (Scatter", False),
        ("full-update-is-map", "(Idx level n)", "(Idx level m)", True),
        ("loop-minimises", 't "MinSI"', 't "MaxSI"', True),
        ("loop-is-reduction", "(Regroups t)", "", True),
        (
            "remainder",
            '(Select t (CmpI t "ne" b (Int t 0)) (RemSI t a b) a)',
            "(RemSI t a b)",
            True,
        ),
        ("divide-by-shift", "(>= (Least x) 0)", "", True),
        ("bounds-of-difference", "(- (Least a) (Most b))", "(- (Least a) (Least b))", True),
        ("always-less", "(< (Most a)", "(<= (Most a)", True),
        ("bound-from-at-most", "(MostWhere p x)", "(Most x)", True),
        ("fold-branch", "(Holds p c)", "", True),
        ("branch-to-select", "(Select t c a b)", "(Select t c b a)", True),
        ("read-passes-offset", "(!= n 0)", "", True),
        ("dead-store", "(Update a (Nil) at old)", "(Update a (Nil) there old)", True),
        ("hoist-read", "(Within (I64) k (Extent 0 a))", "k", True),
        ("slot-ends-unchanged", "slot x x)", "slot x y)", True),
        ("associate-right", "t j k n b c", "t j k n c b", True),
        ("associate-left", ":when ((Regroups t))", "", True),
    ],
)
def test_mutants_of_guards_facts_and_structures(name, old, new, is_wrong):
    rule = RULES[name]
    (file,) = (each for each in bundled_files() if each.name == rule.location.file)
    lines = file.text.splitlines(keepends=True)
    before, rest = (
        "".join(lines[: rule.location.line - 1]),
        "".join(lines[rule.location.line - 1 :]),
    )
    rules = reading.read(before + rest.replace(old, new, 1), file.name).rules
    (mutant,) = (each for each in rules if each.name == name)
    assert mutant != rule
    assert (verdict_in_place(rule, mutant).verdict == "refuted") == is_wrong
