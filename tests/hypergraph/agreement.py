"""Checks that a compiled function does what CPython does, and questions about its stages."""

from pathlib import Path

import numpy as np
from programs import assert_same_outcome, outcome

import clef
from clef.hypergraph.operations import DENSE, LOOPS

# Threads, chunks and slices of a product all appear at sizes that the interpreter can run.
EAGER = Path(__file__).with_name("eager.toml")


def ramp(*shape, dtype=np.float64, start=0):
    """Small whole numbers with no short period, so that sums and products are exact."""
    values = (np.arange(start, start + np.prod(shape)) * 37 % 23 - 9).astype(dtype)
    return values.reshape(shape)


def assert_agrees(function, *makers, stages=("scheduled",), native=True, rtol=0.0, **options):
    """The scheduled stage also fails on an access out of bounds, a double free or a leak."""
    kernel = clef.jit(function, threads=2, **options)
    for number, make in enumerate(makers):
        expected, label = outcome(function, make()), f"{function.__name__}, case {number}"
        for stage in stages:
            actual = outcome(kernel.interpret, make(), stage=stage)
            assert_same_outcome(actual, expected, f"{label}, {stage}", rtol)
        if native:
            assert_same_outcome(outcome(kernel, make()), expected, f"{label}, native", rtol)


def compiled(function, *arguments, **options):
    return clef.jit(function, **options).compilation(*arguments)


def names(graph):
    return [op.name for op in graph.walk()]


def loop_count(graph):
    return sum(name in DENSE | LOOPS for name in names(graph))
