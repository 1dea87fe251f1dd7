"""Hypothesis strategies for the source text of programs, and the comparison of their outcomes.

A generated function is a whole kernel file, so a failing example can be saved and given to the
commands. Its `inputs(case)` has three cases, of which the last may be too large to interpret.
No result depends on an order that NumPy leaves open, so outcomes are compared exactly.
"""

from programs.arrays import array_programs
from programs.outcomes import assert_same_outcome, outcome
from programs.scalars import scalar_programs
from programs.scripts import script_variants
from programs.tangles import tangled_programs

__all__ = [
    "array_programs",
    "assert_same_outcome",
    "outcome",
    "scalar_programs",
    "script_variants",
    "tangled_programs",
]

SMALL_CASES = (0, 1)
LARGE_CASE = 2
