"""NumPy's windows and convolutions."""

import numpy as np

from .arrangements import atleast_1d
from .linalg import conjugate
from .refusal import refuse

type Array = np.ndarray


def _positions(count: int) -> Array:
    """From -1 to 1, or the middle if there is only one."""
    return np.arange(1.0 - count, count, 2.0) / max(count - 1, 1)


def hanning(M: int) -> Array:
    return 0.5 + 0.5 * np.cos(np.pi * _positions(M))


def hamming(M: int) -> Array:
    return 0.54 + 0.46 * np.cos(np.pi * _positions(M))


def blackman(M: int) -> Array:
    angles = np.pi * _positions(M)
    return np.where(M == 1, 1.0, 0.42 + 0.5 * np.cos(angles) + 0.08 * np.cos(2 * angles))


def bartlett(M: int) -> Array:
    return 1 - np.abs(_positions(M))


def _add_shifted(result: Array, start: int, long: Array, short: Array) -> None:
    """Add the part of the full convolution that begins at `start`."""
    for tap in range(len(short)):
        low, high = max(tap - start, 0), min(tap - start + len(long), len(result))
        result[low:high] += short[tap] * long[low + start - tap : high + start - tap]


def _convolution(one: Array, other: Array, mode: str, late: bool) -> Array:
    """If `late`, an odd element that the mode drops is dropped at the start."""
    if one.ndim != 1 or other.ndim != 1:
        refuse("convolve and correlate take two vectors")
    least, most = min(len(one), len(other)), max(len(one), len(other))
    if least == 0:
        raise ValueError("the operands of convolve and correlate cannot be empty")
    if mode not in ("full", "same", "valid"):
        raise ValueError("mode must be one of 'valid', 'same', or 'full'")
    dropped = 0 if mode == "full" else least - 1 if mode == "same" else 2 * (least - 1)
    result = np.zeros(most + least - 1 - dropped, np.result_type(one, other))
    if len(one) >= len(other):
        _add_shifted(result, dropped // 2, one, other)
    else:
        _add_shifted(result, (dropped + late) // 2, other, one)
    return result


def convolve(a: Array, v: Array, mode: str = "full") -> Array:
    return _convolution(atleast_1d(a), atleast_1d(v), mode, False)


def correlate(a: Array, v: Array, mode: str = "valid") -> Array:
    return _convolution(np.asarray(a), conjugate(np.asarray(v))[::-1].copy(), mode, True)


FUNCTIONS = (hanning, hamming, blackman, bartlett, convolve, correlate)
