"""The Fourier transform of one vector. It is compiled once, with no checks.

The steps are loops over numbers, which read each element once.
"""

import numpy as np

type Array = np.ndarray

LARGEST_RADIX = 61  # a length with a larger prime factor is transformed as a convolution


def _radix(length: int) -> int:
    if length % 4 == 0:
        return 4
    for factor in range(2, LARGEST_RADIX + 1):
        if length % factor == 0:
            return factor
    return length


def _butterflies(source: Array, target: Array, roots: Array) -> None:
    """Split each of `done` transforms into one for each row of `source`."""
    radix, rest, done = source.shape
    if radix == 4:
        for p in range(rest):
            first, second, third = roots[p * done], roots[2 * p * done], roots[3 * p * done]
            for q in range(done):
                a, b, c, d = source[0, p, q], source[1, p, q], source[2, p, q], source[3, p, q]
                turned = complex((b - d).imag, (d - b).real)
                target[p, 0, q] = (a + c) + (b + d)
                target[p, 1, q] = ((a - c) + turned) * first
                target[p, 2, q] = ((a + c) - (b + d)) * second
                target[p, 3, q] = ((a - c) - turned) * third
    else:
        for p in range(rest):
            for k in range(radix):
                for q in range(done):
                    total, power = source[0, p, q], 0
                    for j in range(1, radix):
                        power += k if power + k < radix else k - radix
                        total += source[j, p, q] * roots[power * rest * done]
                    target[p, k, q] = total * roots[k * p * done]


def _stockham(values: Array, roots: Array) -> Array:
    """The transform of a vector, by steps that leave no permutation to undo."""
    rest, done = len(values), 1
    while rest > 1:
        radix = _radix(rest)
        rest //= radix
        following = np.empty_like(values)
        _butterflies(values.reshape(radix, rest, done), following.reshape(rest, radix, done), roots)
        values, done = following, done * radix
    return values


def _padded_length(n: int) -> int:
    """The length itself if its factors are small, or else room for Bluestein's convolution."""
    rest = n
    while rest > 1 and _radix(rest) <= LARGEST_RADIX:
        rest //= _radix(rest)
    return n if rest == 1 else 1 << (2 * n - 2).bit_length()


def plan(n: int) -> tuple[Array, Array]:
    """The roots of unity, and Bluestein's chirp, which is empty if it is not needed."""
    length = _padded_length(n)
    squares = np.arange(0 if length == n else n) ** 2 % (2 * n)
    angles = np.arange(length) * (-2 * np.pi / length)
    return np.cos(angles) + 1j * np.sin(angles), np.exp(squares * (-1j * np.pi / n))


def transform(values: Array, roots: Array, chirp: Array) -> Array:
    """`values` has as many elements as `roots`. With a chirp, only as many as it has count."""
    n, length = len(chirp), len(roots)
    work, waiting = values.copy(), np.zeros(length if n > 0 else 0, np.complex128)
    for k in range(n):
        work[k] *= chirp[k]
        waiting[k] = waiting[(length - k) % length] = np.conj(chirp[k])
    # A loop, so that the steps are compiled once for the three transforms of a convolution.
    for stage in range(3 if n > 0 else 1):
        work = _stockham(work, roots).copy()
        for k in range(len(waiting)):
            if stage == 0:
                work[k], waiting[k] = waiting[k], work[k]
            elif stage == 1:
                work[k] = np.conj(work[k] * waiting[k])
            elif k < n:
                work[k] = np.conj(work[k]) * chirp[k] / length
    return work
