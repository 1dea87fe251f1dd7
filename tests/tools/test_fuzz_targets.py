"""Damaged input is read or refused: `Target.accepts` raises anything else."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

TARGETS = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "fuzz_targets.py"))["TARGETS"]
LENGTHS = [60, pytest.param(1000, marks=pytest.mark.slow)]


@pytest.fixture(params=TARGETS)
def target(request):
    if request.param == "mlir":
        pytest.importorskip("mlir.ir")
    return TARGETS[request.param]


def test_the_samples_are_read(target):
    assert target.samples and all(map(target.accepts, target.samples))


@pytest.mark.parametrize("examples", LENGTHS)
def test_damaged_samples(target, examples):
    outcomes = set()

    @settings(max_examples=examples)
    @given(st.sampled_from(target.samples), st.integers(1, 3), st.randoms(use_true_random=True))
    def attempt(data, times, chance):
        for _ in range(times):
            data = target.damaged(data, chance.randrange)
        note(data)
        outcomes.add(target.accepts(data))

    attempt()
    assert outcomes == {True, False}


@pytest.mark.parametrize("examples", LENGTHS)
def test_soups_of_tokens(target, examples):
    outcomes = set()

    @settings(max_examples=examples)
    @given(st.lists(st.sampled_from(target.words), max_size=20), st.sampled_from([b" ", b""]))
    def attempt(words, gap):
        outcomes.add(target.accepts(gap.join(words)))

    attempt()
    assert False in outcomes
