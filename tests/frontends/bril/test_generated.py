"""Generated programs mean the same to the direct evaluation and to the optimised result.

The examples are the same on every run. Set CLEF_EXAMPLES for more of them.
"""

import os

import pytest
from hypothesis import Phase, given, settings
from programs.bril import graphs, loop_nests, programs

from clef.frontends.bril.program import translate
from clef.hypergraph.canonical import digest
from tests.frontends.bril.agreement import assert_agrees, parsed
from tests.hypergraph.agreement import EAGER

EXAMPLES = int(os.environ.get("CLEF_EXAMPLES", "10"))
seeded = settings(max_examples=EXAMPLES, phases=[Phase.generate])


@seeded
@given(graphs())
def test_control_flow_graphs_with_memory_effects(case):
    assert_agrees(case.text, *case.words)


@pytest.mark.slow
@seeded
@given(loop_nests())
def test_nests_of_loops_on_threads_and_lanes(case):
    assert_agrees(case.text, *case.words, target=str(EAGER))


@pytest.mark.slow
@settings(seeded, max_examples=EXAMPLES // 2)
@given(programs())
def test_native_code_from_the_exact_extractor(case):
    assert_agrees(case.text, *case.words, stages=(), native=True, extractor="exact")
    text, json = parsed(case.text), parsed(case.json, ".json")
    assert digest(translate(text)) == digest(translate(json))
