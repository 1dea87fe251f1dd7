"""Generated nets have one result in any order of reduction, in the interpreter and natively.

The examples are the same on every run. Set CLEF_EXAMPLES for more of them.
"""

import io
import os
import re
import subprocess
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, assume, given, note, settings
from hypothesis import strategies as st
from programs.nets import books, net_programs, randoms

from clef import Options, pipeline
from clef.frontends.nets import hvm, reducer
from clef.frontends.nets.residue.program import translate
from clef.hypergraph.headroom import headroom
from clef.hypergraph.interpreter import run_script
from clef.hypergraph.verifier import verify
from clef.proofs.nets import certify

EXAMPLES = int(os.environ.get("CLEF_EXAMPLES", "25"))
FEWEST_INTERACTIONS, MOST_INTERACTIONS = 10, 500


def seeded(examples):
    return settings(
        max_examples=max(examples, 1),
        phases=[Phase.generate],
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
    )


class Outcome(NamedTuple):
    """How far a run gets before it fails depends on the order."""

    status: int
    out: str = ""
    interactions: int = 0


@pytest.fixture(scope="module", params=["rules", "book"])
def programs(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "book.hvm"

    def read(text):
        note(text)
        path.write_text(text)
        return hvm.read(path)

    return net_programs() if request.param == "rules" else books().map(read)


def reduced(program, choose=None):
    out = io.StringIO()
    status, count = reducer.run(program, out, io.StringIO(), choose=choose, limit=MOST_INTERACTIONS)
    return Outcome(status) if status else Outcome(0, out.getvalue(), count)


def expected_of(program):
    """Only a net that reaches its normal form, and not at once, is worth compiling."""
    outcome = reduced(program)
    assume(outcome.interactions >= FEWEST_INTERACTIONS)
    return outcome


@headroom()
def translated(program):
    return verify(translate(program, certify(program.system).holds))


@seeded(2 * EXAMPLES)
@given(data=st.data(), orders=st.lists(randoms, min_size=3, max_size=3))
def test_every_order_gives_the_same_normal_form_and_count(programs, data, orders):
    program = data.draw(programs)
    certificate = certify(program.system)
    assert certificate.holds, certificate
    choices = [None, lambda _: 0, *(order.randrange for order in orders)]
    outcomes = {reduced(program, choose) for choose in choices}
    # A net may have both a pair that fails and a part that runs for ever.
    assert len(outcomes) == 1 or all(outcome.status for outcome in outcomes)


@pytest.mark.sampled(2)
@seeded(EXAMPLES // 4)
@given(data=st.data())
def test_the_compiled_code_agrees_in_the_interpreter(programs, data):
    expected = expected_of(program := data.draw(programs))
    out = io.StringIO()
    assert run_script(translated(program), out, io.StringIO()) == 0
    assert out.getvalue() == expected.out


@pytest.mark.sampled(2)
@seeded(EXAMPLES // 12)
@given(data=st.data())
def test_the_compiled_code_agrees_natively(programs, data):
    expected = expected_of(program := data.draw(programs))
    executable = pipeline.executable(translated(program), Options())
    for threads in "12":
        environment = {"CLEF_THREADS": threads, "CLEF_STATS": "1"}
        run = subprocess.run(
            executable, capture_output=True, text=True, timeout=60, env=environment
        )
        counted = re.search(r"interactions: (\d+)", run.stderr)
        assert Outcome(run.returncode, run.stdout, counted and int(counted[1])) == expected
