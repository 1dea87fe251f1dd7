"""Generated programs mean the same when evaluated directly, in the interpreter and natively.

The examples are the same on every run. Set CLEF_EXAMPLES for more of them.
"""

import os

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from programs.clef import clef_programs

from tests.frontends.clef.agreement import assert_agrees, evaluated

LINE = b"abc\n"
EXAMPLES = int(os.environ.get("CLEF_EXAMPLES", "2"))
seeded = settings(
    max_examples=EXAMPLES,
    phases=[Phase.generate],
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)


@seeded
@given(text=clef_programs())
def test_every_stage(text):
    assert_agrees(text, given=LINE)


@pytest.mark.slow
@settings(seeded, max_examples=max(1, EXAMPLES // 4))
@given(text=clef_programs())
def test_native_code(text):
    assert_agrees(text, given=LINE, native=True)


@pytest.mark.slow
def test_generated_programs_fail_sometimes_but_not_mostly():
    statuses = []

    @settings(seeded, max_examples=40)
    @given(clef_programs())
    def collect(text):
        statuses.append(evaluated(text, given=LINE).status)

    collect()
    assert 0.6 < statuses.count(0) / len(statuses) < 1
