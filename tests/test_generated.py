"""Generated programs mean the same to CPython, the interpreter and native code.

The examples are the same on every run. Set CLEF_EXAMPLES for more of them.
"""

import contextlib
import hashlib
import io
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from programs import (
    LARGE_CASE,
    SMALL_CASES,
    array_programs,
    assert_same_outcome,
    outcome,
    scalar_programs,
    script_variants,
    tangled_programs,
)
from programs.agreement import assert_agrees

import clef
from clef.corpora.loading import import_file
from clef.pipeline import digest

STAGES = ("source", "extracted", "scheduled")
seeded = settings(
    max_examples=int(os.environ.get("CLEF_EXAMPLES", "5")),
    phases=[Phase.generate],
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")

    def write(source):
        # A name of its own, because Python caches source lines by file name.
        path = folder / f"program_{hashlib.sha256(source.encode()).hexdigest()[:12]}.py"
        path.write_text(source)
        return path

    return write


def assert_all_agree(path):
    module = import_file(path)
    kernel = clef.jit(module.kernel, threads=2)
    for case in (*SMALL_CASES, LARGE_CASE):
        expected = outcome(module.kernel, module.inputs(case))
        for stage in STAGES if case in SMALL_CASES else ():
            actual = outcome(kernel.interpret, module.inputs(case), stage=stage)
            assert_same_outcome(actual, expected, f"{path}, case {case}, {stage}")
        actual = outcome(kernel, module.inputs(case))
        assert_same_outcome(actual, expected, f"{path}, case {case}, native")


@seeded
@given(source=scalar_programs())
def test_scalar_programs(save, source):
    assert_all_agree(save(source))


@settings(seeded, max_examples=seeded.max_examples // 2)
@given(source=array_programs())
def test_array_programs(save, source):
    assert_all_agree(save(source))


@seeded
@given(source=tangled_programs())
def test_tangled_programs(save, source):
    cases = [(np.arange(4), np.array([5, 2, 7, 4]), n) for n in (2, 5)]
    assert_agrees(import_file(save(source)).kernel, *cases)


@seeded
@given(variants=script_variants())
def test_the_digest_follows_meaning(save, variants):
    original = digest(save(variants.original))
    assert digest(save(variants.renamed)) == original
    assert digest(save(variants.reordered)) == original
    assert digest(save(variants.prints_swapped)) != original


def printed(source):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(source, {})
    return output.getvalue()


@seeded
@given(variants=script_variants())
def test_script_variants_are_what_they_claim(variants):
    assert variants.renamed != variants.original
    original = printed(variants.original)
    assert printed(variants.renamed) == printed(variants.reordered) == original
    assert printed(variants.prints_swapped) != original


@pytest.mark.parametrize("programs", [scalar_programs, array_programs])
def test_generated_programs_fail_sometimes_but_not_mostly(save, programs):
    failures = []

    @settings(seeded, max_examples=100)
    @given(programs())
    def collect(source):
        module = import_file(save(source))
        failures.extend(outcome(module.kernel, module.inputs(case)).error for case in SMALL_CASES)

    collect()
    assert 0.6 < failures.count(None) / len(failures) < 1
