"""Each limit is named when it stops a run, and the program is still right."""

import pytest

import clef
from tests.hypergraph.agreement import ramp

# Both are true. The first grows for ever; the second does so in one iteration that never ends.
GROWING = """
(rewrite (AddI t a b) (SubI t (AddI t a (AddI t b a)) a))
(rewrite (AddI t a b) (AddI t (XOrI t a b) (ShLI t (AndI t a b) (Int t 1))))
(rule ((AddI t a b) (AddI t c d)) ((AddI t (MulI t a c) (MulI t b d))))
"""
ENDLESS = """
(relation Count (i64))
(rule ((Dense loop)) ((Count 0)))
(rule ((Count n)) ((Count (+ n 1))) :ruleset facts)
"""


def shifted(a, x, y):
    for i in range(len(a)):
        a[i] = a[i] * (x + y) + i
    return int(a.sum()) + x


@pytest.mark.parametrize(
    ("stop", "rules", "limits", "kept"),
    [
        ("saturated", "", {}, True),
        ("iterations", GROWING, {"iterations": 2}, True),
        ("iterations", GROWING, {"iterations": 0}, True),
        ("nodes", GROWING, {"nodes": 500}, True),
        ("time", ENDLESS, {"seconds": 0.5}, False),
        ("time", ENDLESS, {"seconds": 1e-9}, False),
        ("memory", GROWING, {"megabytes": 40, "nodes": 10**12}, False),
    ],
    ids=lambda value: value if str(value).isalpha() else "",
)
def test_limits(stop, rules, limits, kept, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEF_CACHE", str(tmp_path / "cache"))
    (tmp_path / "more.egg").write_text(rules)
    kernel = clef.jit(shifted, rules=[tmp_path / "more.egg"], limits=clef.Limits(**limits))
    assert kernel.compilation(ramp(9, dtype=int), 3, 4).stop == stop
    assert kernel(ramp(9, dtype=int), 3, 4) == shifted(ramp(9, dtype=int), 3, 4)
    assert any((tmp_path / "cache").glob("*/*.so")) is kept
    assert clef.jit(shifted).compilation(ramp(9), 3, 4).stop == "saturated"
