"""What `--check` accepts as the same outcome. Each function yields the differences it finds."""

import itertools
import math
import re
import reprlib
from collections.abc import Iterator

import numpy as np

from clef.cli.execution import Outcome

# By the bits of a float. They leave room for a reordered sum, and for vector maths within 4 ulp.
TOLERANCES = {16: 1e-2, 32: 1e-4, 64: 1e-9}
# Text does not say how wide its floats were.
TEXT_TOLERANCE = 1e-6

_FLOAT = re.compile(r"((?<![\w.])-?\d+(?:\.\d*(?:e[-+]?\d+)?|e[-+]?\d+)(?![\d.]))")


def differences(native: Outcome, reference: Outcome, tolerance: float | None) -> Iterator[str]:
    if native.ending != reference.ending:
        yield f"native code {_ending(native)}, but the reference {_ending(reference)}"
    yield from text_differences(native.printed, reference.printed, tolerance)
    if tolerance is None and any(
        getattr(a, "dtype", None) in (np.float32, np.complex64) for a in reference.arguments
    ):
        # A float64 result keeps the rounding of the float32 sums that it was made from.
        tolerance = TOLERANCES[32]
    yield from value_differences("the result", native.result, reference.result, tolerance)
    arguments = zip(native.arguments, reference.arguments, strict=True)
    for number, (actual, expected) in enumerate(arguments, start=1):
        if isinstance(expected, np.ndarray | tuple | list):
            yield from value_differences(f"argument {number}", actual, expected, tolerance)


def text_differences(actual: str, expected: str, tolerance: float | None) -> Iterator[str]:
    allowed = TEXT_TOLERANCE if tolerance is None else tolerance
    lines = (text.splitlines(keepends=True) for text in (actual, expected))
    for number, (got, wanted) in enumerate(itertools.zip_longest(*lines, fillvalue=""), start=1):
        if got != wanted and not _close_lines(got, wanted, allowed):
            yield f"line {number} of the output is {got[:200]!r}, expected {wanted[:200]!r}"


def value_differences(
    what: str, actual: object, expected: object, tolerance: float | None
) -> Iterator[str]:
    match actual, expected:
        case (tuple() | list(), tuple() | list()) if len(actual) == len(expected):
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                yield from value_differences(f"{what}[{index}]", pair[0], pair[1], tolerance)
        case _ if _is_numeric(actual) and _is_numeric(expected):
            yield from _array_differences(what, np.asarray(actual), np.asarray(expected), tolerance)
        case _ if type(actual) is not type(expected) or repr(actual) != repr(expected):
            yield f"{what} is {reprlib.repr(actual)}, expected {reprlib.repr(expected)}"


def _ending(outcome: Outcome) -> str:
    return f"{outcome.ending} ({outcome.detail})" if outcome.detail else outcome.ending


def _close_lines(actual: str, expected: str, tolerance: float) -> bool:
    # Splitting leaves text at the even places and floats at the odd ones.
    got, wanted = _FLOAT.split(actual), _FLOAT.split(expected)
    if got[::2] != wanted[::2]:
        return False
    # One value spelled in two ways is an error of formatting, not of rounding.
    return all(
        a == b or (float(a) != float(b) and math.isclose(float(a), float(b), rel_tol=tolerance))
        for a, b in zip(got[1::2], wanted[1::2], strict=True)
    )


def _is_numeric(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic | int | float | complex)


def _array_differences(
    what: str, actual: np.ndarray, expected: np.ndarray, tolerance: float | None
) -> Iterator[str]:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        yield (
            f"{what} is {actual.dtype} of shape {actual.shape}, "
            f"expected {expected.dtype} of shape {expected.shape}"
        )
        return
    if np.issubdtype(expected.dtype, np.inexact):
        if tolerance is None:
            tolerance = TOLERANCES.get(np.finfo(expected.dtype).bits, TOLERANCES[64])
        scale = float(np.abs(expected).max(where=np.isfinite(expected), initial=0))
        with np.errstate(all="ignore"):
            same = np.isclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=True)
    else:
        same = np.equal(actual, expected)
    if not np.all(same):
        index = tuple(map(int, np.unravel_index(np.argmin(same), expected.shape)))
        place = f" at {list(index)}" if index else ""
        count = f" ({np.count_nonzero(~same)} of {expected.size} differ)" if index else ""
        yield f"{what}{place} is {actual[index]}, expected {expected[index]}{count}"
