"""What a call did, and whether two calls did the same."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Outcome:
    result: object
    arguments: tuple
    error: type | None


def outcome(function, arguments, **keywords):
    """Call a function. Errors that no generated program raises, such as a refusal, propagate."""
    try:
        with np.errstate(all="ignore"):
            return Outcome(function(*arguments, **keywords), arguments, None)
    except (ArithmeticError, IndexError, ValueError) as error:
        return Outcome(None, arguments, type(error))


def assert_same_outcome(actual, expected, label="", rtol=0.0):
    assert actual.error is expected.error, f"{label}: {actual.error}, expected {expected.error}"
    assert_same_value(actual.result, expected.result, f"{label} result", rtol)
    assert_same_value(actual.arguments, expected.arguments, f"{label} arguments", rtol)


def assert_same_value(actual, expected, label, rtol):
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple) and len(actual) == len(expected), f"{label}: {actual!r}"
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same_value(*pair, f"{label}[{position}]", rtol)
    elif type(expected) is float and not rtol:
        # Python fixes the sign of a zero; NumPy's minimum and sum do not.
        assert isinstance(actual, float), f"{label}: {actual!r}"
        assert float(actual).hex() == expected.hex(), f"{label}: {actual}, expected {expected}"
    elif rtol and np.asarray(expected).dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=rtol, err_msg=label, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=label, strict=True)
