"""What the compiler is told of a ruleset."""

import subprocess
import sys

import pytest

from clef.proofs.confluence.certificate import certify
from clef.proofs.reading import read

DECLARATIONS = """(datatype Type (Byte)) (relation Wide (Type i64)) (ruleset small)
(datatype Term (Int Type i64) (Sub Type Term Term) (Mul Type Term Term) (Shift Type Term Term))
(rewrite (Sub t x y) (Sub t y x))
"""
SIMPLIFICATIONS = """
(rewrite (Sub t x x) (Int t 0) :ruleset small)
(rewrite (Sub t x (Int t 0)) x :ruleset small)
(rewrite (Mul t x (Int t 0)) (Int t 0) :ruleset small)
(rewrite (Mul t x (Int t 1)) x :when ((Wide t w)) :ruleset small)
(rewrite (Mul t x (Int t n)) (Shift t x (Int t (log2 n))) :when ((> n 1)) :ruleset small)
"""


@pytest.mark.parametrize(
    ("rules", "confluent", "terminating"),
    [
        (SIMPLIFICATIONS, True, True),
        (SIMPLIFICATIONS + "(rewrite (Sub t x x) x :ruleset small)", False, True),
        ("(rewrite (Mul t x y) (Mul t y x) :ruleset small)", True, False),
        ("(rewrite (Int t n) (Int t (- n 1)) :ruleset small)", True, False),
    ],
)
def test_each_property_is_claimed_only_if_established(rules, confluent, terminating):
    certificate = certify(read(DECLARATIONS + rules, "rules.egg"), "small", 600)
    assert (certificate.confluent, certificate.terminating) == (confluent, terminating)


def test_nothing_is_claimed_without_time():
    certificate = certify(read(DECLARATIONS + SIMPLIFICATIONS, "rules.egg"), "small", -1)
    assert not certificate.confluent
    assert "the time ran out" in certificate.evidence


def test_simplifications_need_no_large_library():
    script = f"""
import sys
from clef.proofs.reading import read
text = read({DECLARATIONS + SIMPLIFICATIONS!r}, "rules.egg")
before = set(sys.modules)
from clef.proofs.confluence.certificate import certify
confluent = certify(text, "small", 600).confluent
print(confluent, {{"z3", "networkx", "hypothesis"}} & set(sys.modules) - before)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "True set()\n", result.stderr
