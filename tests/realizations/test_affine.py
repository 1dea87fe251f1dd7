"""The `affine` realization: its results, its form, and what MLIR's own affine passes make of it."""

import re
import subprocess

import numpy as np
import pytest

from clef.hypergraph import storage
from clef.hypergraph.errors import Refusal
from clef.hypergraph.operations import DENSE
from clef.hypergraph.sites import DECLINED, REALIZATION
from clef.pipeline import emit
from clef.toolchain import lowering
from clef.toolchain.tools import find_tools
from tests.hypergraph.agreement import assert_agrees, compiled, ramp


def through_affine(function, *makers):
    """The text for the last case, in which every site must have taken the form."""
    assert_agrees(function, *makers, realize="affine")
    compilation = compiled(function, *makers[-1](), realize="affine")
    assert emit(storage.loads(storage.dumps(compilation.scheduled))) == compilation.mlir
    assert not any(DECLINED in op.attributes for op in compilation.extracted.walk())
    assert "affine.for" in compilation.mlir
    return compilation.mlir


def nests_of(mlir):
    return "".join(re.findall(r"func.func private @\S+\.affine\d.*?func.return", mlir, re.S))


def test_an_update_reads_what_was_there_before_it():
    def overlapping(a, v):
        a[1:] = a[:-1, ::-1] + a[0]
        a[:] = a - a[:, :1]
        v[1:-1] = v[:-2] + v[2:]
        v[:] = v[::-1]

    mlir = through_affine(overlapping, lambda: (ramp(4, 5), ramp(7)))
    assert "memref.load" not in nests_of(mlir)


@pytest.mark.slow
def test_strided_arguments_are_strided_memrefs_and_may_run_backwards():
    def strided(a, b):
        a[1:] += a[:-1]
        return a @ b, a * 2, np.max(b)

    mlir = through_affine(
        strided,
        lambda: (ramp(8, 9)[::2, 1::2], ramp(3, 4).T),
        lambda: (ramp(8, 9)[::-2, 7::-2], ramp(3, 4)[::-1].T),
    )
    assert "strided<[?, ?], offset: ?>" in nests_of(mlir)


def test_booleans_are_bytes():
    def masks(a, mask):
        mask[1:] = mask[:-1] ^ (a[1:] > 0)
        return np.where(mask, a // 3, -a), np.any(mask), ~mask

    mlir = through_affine(masks, lambda: (ramp(9, dtype=np.int32), ramp(9) > 2))
    assert "memref<?xi8>" in nests_of(mlir)


def test_empty_arrays():
    def spread(a, b):
        a[:] = a + a[:1]
        return a @ b, np.sum(a), np.sum(b, axis=0)

    through_affine(spread, lambda: (ramp(0, 3), ramp(3, 2)), lambda: (ramp(2, 0), ramp(0, 3)))


def test_nested_reductions_carry_their_sums():
    def nested(a):
        return np.sum(np.max(np.sum(a, axis=2), axis=1))

    nests = nests_of(through_affine(nested, lambda: (ramp(3, 4, 5),)))
    assert nests.count("iter_args") == 3
    assert "scf." not in nests


def test_a_bound_may_depend_on_an_outer_index():
    def triangle(a):
        sums = np.zeros(len(a))
        for i in range(len(a)):
            sums[i] = np.sum(a[i, :i]) + np.sum(a[i, i + 2 :])
        return sums

    assert "affine_map<(d0)[] -> (d0)>" in through_affine(triangle, lambda: (ramp(5, 5),))


def test_only_a_read_that_is_not_affine_has_no_map():
    def lookup(table, at):
        return table[at] + at

    nests = nests_of(through_affine(lookup, lambda: (ramp(5), np.array([4, -1, 0, 2]))))
    assert nests.count("memref.load") == 1
    assert "affine.load" in nests


def test_a_scatter_is_declined_and_a_mark_on_it_is_refused():
    def scatter(a, at, values):
        a[at] = values

    def marked(a, at, values):
        a[at] = values  # clef: realize affine

    arguments = ramp(4), np.array([1, 3, 1]), ramp(3)
    sites = compiled(scatter, *arguments, realize="affine").extracted.walk()
    (site,) = (op for op in sites if op.name in DENSE and REALIZATION not in op.attributes)
    assert "may write one element" in site.attributes[DECLINED]
    with pytest.raises(Refusal, match="may write one element"):
        compiled(marked, *arguments)


def test_mlir_tiles_and_parallelises_the_nests_and_the_results_stay(monkeypatch):
    def step(a, b):
        a[1:-1, 1:-1] = a[:-2, 1:-1] + a[1:-1, 2:]
        return a @ b

    theirs = "func.func(affine-loop-tile{tile-size=4},affine-parallelize)"
    ours = lowering.passes
    monkeypatch.setattr(lowering, "passes", lambda threaded: [theirs, *ours(threaded)])
    mlir = through_affine(step, lambda: (ramp(7, 9), ramp(9, 6)))
    command = [find_tools().mlir_opt, f"--pass-pipeline=builtin.module({theirs})"]
    changed = subprocess.run(command, input=mlir, capture_output=True, text=True, check=True).stdout
    assert "step 4" in changed or "step (4)" in changed
    assert "affine.parallel" in changed
