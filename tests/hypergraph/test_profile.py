"""The counting rule, on programs that can be counted by hand."""

import pytest

from clef.frontends.bril.program import translate
from clef.hypergraph.profile import executed_operations
from tests.frontends.bril.agreement import counting, parsed, source

ARMS = "c = lt a b; br c .x .y; .x: a = mul a a; a = add a b; .y: print a;"


@pytest.mark.parametrize(
    ("body", "words", "expected"),
    [
        ("x = id a; y = add x $1; print y;", "1 2", 2),
        (ARMS, "1 2", 5),
        (ARMS, "2 1", 3),
        # A test and a branch; then an iteration, a write, a sum and a test, three times.
        (counting("i", "$0", "a", "print i;"), "3 0", 2 + 3 * 4),
        ("x: float = const 0.1; print x;", "0 0", 1),
        # An allocation, two checks, a write and a read; then the status, a branch and the print.
        ("p: ptr<int> = alloc $99; store p a; x = load p; print x;", "0 0", 8),
    ],
)
def test_counts(body, words, expected):
    assert executed_operations(translate(parsed(source(body))), words.split()) == expected
