"""Whether a call of an NPBench kernel had the results that NumPy's had."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clef.corpora.npbench import Description


@dataclass(frozen=True)
class Outputs:
    returned: list[Any]
    changed: dict[int, np.ndarray]  # the arguments that were written, by position


def outputs_of(result: Any, before: tuple[Any, ...], after: tuple[Any, ...]) -> Outputs:
    returned = result if isinstance(result, tuple | list) else () if result is None else (result,)
    changed = {
        position: new
        for position, (old, new) in enumerate(zip(before, after, strict=True))
        if isinstance(new, np.ndarray) and not np.array_equal(old, new)
    }
    return Outputs([np.asarray(each) for each in returned], changed)


def agrees(expected: Any, actual: Any, rule: Description) -> bool:
    """NPBench's rule: close element by element, or close in norm."""
    if np.shape(expected) != np.shape(actual):
        return False
    if np.allclose(expected, actual, rtol=rule.rtol, atol=rule.atol, equal_nan=True):
        return True
    # Multiplying makes integers floats, so that an unsigned difference cannot wrap.
    difference = np.linalg.norm(expected * 1.0 - actual * 1.0)
    return bool(difference < rule.norm_error * np.linalg.norm(expected))


def fault(
    framework: str, expected: Outputs, actual: Outputs, inputs: tuple[Any, ...], rule: Description
) -> str | None:
    """What is wrong, if anything. Clef is held to all of NumPy's effects; a peer, to its kind's."""
    wanted, returned = expected.returned, actual.returned
    if framework == "jax" and not wanted:
        # Its arrays are immutable, so it returns those that NumPy writes, in an order of its own.
        for position, array in expected.changed.items():
            if not any(agrees(array, each, rule) for each in returned):
                return f"no result agrees with NumPy's {rule.input_args[position]}"
        return None
    if framework != "clef" and not returned and expected.changed:
        wanted = []  # Some variants leave their result in an argument, and do not also return it.
    if len(returned) != len(wanted):
        return f"{len(returned)} results where NumPy has {len(wanted)}"
    for position, (theirs, ours) in enumerate(zip(wanted, returned, strict=True)):
        # DaCe returns a scalar as an array of one element.
        is_boxed = framework == "dace" and (theirs.shape, ours.shape) == ((), (1,))
        if not agrees(theirs, ours[0] if is_boxed else ours, rule):
            return f"result {position} differs from NumPy's"
    for position in () if framework == "jax" else sorted({*expected.changed, *actual.changed}):
        theirs, ours = (each.changed.get(position, inputs[position]) for each in (expected, actual))
        if not agrees(theirs, ours, rule):
            return f"{rule.input_args[position]} differs from NumPy's"
    return None
