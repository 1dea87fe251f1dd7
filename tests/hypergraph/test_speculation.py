"""Two loops that can fail run together, and the second never outlasts a failure of the first."""

import pytest

from clef.hypergraph import speculation
from tests.hypergraph.agreement import assert_agrees, compiled


def two_loops(x, y, step):
    while x < 40:
        x += 1 / (x - 3)
    while y < 50:
        y += step / (y - 2)
    return x, y


def test_they_run_together():
    assert "scf.parallel" in compiled(two_loops, 4.0, 3.0, 1.0).mlir


@pytest.mark.parametrize("early", [7, 5000])
def test_the_outcome_is_that_of_the_source(early, monkeypatch, tmp_path):
    monkeypatch.setattr(speculation, "EARLY_ITERATIONS", early)
    monkeypatch.setenv("CLEF_CACHE", str(tmp_path))
    cases = [(4.0, 3.0, 1.0), (3.0, 3.0, 0.0), (4.0, 2.0, 1.0), (50.0, 60.0, 1.0)]
    makers = [lambda case=case: case for case in cases]
    # The limits differ only to keep the two compilations apart.
    assert_agrees(two_loops, *makers, limits={"iterations": early})


def test_a_loop_with_a_loop_inside_waits():
    def kernel(x, y, step):
        while x < 40:
            x += 1 / (x - 3)
        while y < 50:
            for k in range(1000):
                y += step * k
        return x, y

    assert "scf.parallel" not in compiled(kernel, 4.0, 3.0, 1.0).mlir
    assert_agrees(kernel, lambda: (3.0, 3.0, 0.0))
