"""`numpy.fft`, in double precision whatever it returns.

The steps are loops over numbers, which read each element once and are quick to compile.
"""

from collections.abc import Sequence

import numpy as np

from .arrangements import as_rows, is_scalar
from .refusal import refuse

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


def _plan(n: int) -> tuple[Array, Array]:
    """The roots of unity, and Bluestein's chirp, which is empty if it is not needed."""
    length = _padded_length(n)
    squares = np.arange(0 if length == n else n) ** 2 % (2 * n)
    angles = np.arange(length) * (-2 * np.pi / length)
    return np.cos(angles) + 1j * np.sin(angles), np.exp(squares * (-1j * np.pi / n))


def _transform(values: Array, roots: Array, chirp: Array) -> Array:
    """`values` has as many elements as `roots`. With a chirp, only as many as it has count."""
    n, length = len(chirp), len(roots)
    work, waiting = values.copy(), np.zeros(length if n > 0 else 0, np.complex128)
    for k in range(n):
        work[k] *= chirp[k]
        waiting[k] = waiting[-k] = np.conj(chirp[k])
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


def _scale(norm: str | None, n: int, inverse: bool) -> float:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError('the norm should be "backward", "ortho" or "forward"')
    if norm == "ortho":
        return float(1 / np.sqrt(n))
    return float(np.divide(1, n)) if (norm == "forward") != inverse else 1.0


def _along(
    a: Array, n: int | None, axis: int, norm: str | None, inverse: bool, real: bool
) -> Array:
    """An inverse is the transform of the conjugate, conjugated."""
    lanes = np.moveaxis(a, axis, -1)
    given = lanes.shape[-1]
    n = (2 * (given - 1) if real and inverse else given) if n is None else int(n)
    if n < 1:
        raise ValueError("Invalid number of FFT data points specified")
    half, scale = n // 2 + 1, _scale(norm, n, inverse)
    precision = np.float32 if lanes.real.dtype == np.float32 else np.float64
    dtype = precision if real and inverse else np.result_type(precision, np.complex64)
    result = np.empty((*lanes.shape[:-1], half if real and not inverse else n), dtype)
    rows = lanes if lanes.ndim == 2 else as_rows(lanes.copy())
    targets, kept = result if lanes.ndim == 2 else as_rows(result), min(n, given)
    roots, chirp = _plan(n)
    for at in range(len(rows)):
        values = np.zeros(len(roots), np.complex128)
        values[:kept] = np.conj(rows[at, :kept]) if inverse else rows[at, :kept]
        for k in range(half, n if real and inverse else half):
            values[k] = np.conj(values[n - k])
        done = _transform(values, roots, chirp)[: result.shape[-1]]
        targets[at] = (
            done.real if real and inverse else np.conj(done) if inverse else done
        ) * scale
        if real and not inverse:
            targets.imag[at, 0] = targets.imag[at, -1 if n % 2 == 0 else 0] = 0
    return result if axis in (-1, lanes.ndim - 1) else np.moveaxis(result, -1, axis).copy()


def fft(a: Array, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    return _along(a, n, axis, norm, inverse=False, real=False)


def ifft(a: Array, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    return _along(a, n, axis, norm, inverse=True, real=False)


def rfft(a: Array, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    return _along(a, n, axis, norm, inverse=False, real=True)


def irfft(a: Array, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    return _along(a, n, axis, norm, inverse=True, real=True)


def _axes(a: Array, axes: int | Sequence[int] | None) -> tuple[int, ...]:
    if axes is None:
        return tuple([axis for axis, _ in enumerate(np.asarray(a).shape)])
    return (axes,) if is_scalar(axes) else tuple(axes)


def _sizes(a: Array, s: Sequence[int] | None, axes: Sequence[int] | None) -> tuple[tuple, ...]:
    """A length and an axis for each transform."""
    if s is None:
        return tuple([(None, axis) for axis in _axes(a, axes)])
    chosen = _axes(a, None)[-len(s) :] if axes is None else _axes(a, axes)
    if len(s) != len(chosen):
        refuse("there must be one length for each axis")
    pairs = zip(s, chosen)  # noqa: B905
    return tuple([(np.shape(a)[axis] if n == -1 else n, axis) for n, axis in pairs])


def fftn(a: Array, s: object = None, axes: object = None, norm: str | None = None) -> Array:
    for n, axis in _sizes(a, s, axes)[::-1]:
        a = fft(a, n, axis, norm)
    return a


def ifftn(a: Array, s: object = None, axes: object = None, norm: str | None = None) -> Array:
    for n, axis in _sizes(a, s, axes)[::-1]:
        a = ifft(a, n, axis, norm)
    return a


def rfftn(a: Array, s: object = None, axes: object = None, norm: str | None = None) -> Array:
    sizes = _sizes(a, s, axes)
    a = rfft(a, *sizes[-1], norm)
    for n, axis in sizes[-2::-1]:
        a = fft(a, n, axis, norm)
    return a


def irfftn(a: Array, s: object = None, axes: object = None, norm: str | None = None) -> Array:
    sizes = _sizes(a, s, axes)
    for n, axis in sizes[:-1]:
        a = ifft(a, n, axis, norm)
    return irfft(a, *sizes[-1], norm)


def fft2(a: Array, s: object = None, axes: object = (-2, -1), norm: str | None = None) -> Array:
    return fftn(a, s, axes, norm)


def ifft2(a: Array, s: object = None, axes: object = (-2, -1), norm: str | None = None) -> Array:
    return ifftn(a, s, axes, norm)


def rfft2(a: Array, s: object = None, axes: object = (-2, -1), norm: str | None = None) -> Array:
    return rfftn(a, s, axes, norm)


def irfft2(a: Array, s: object = None, axes: object = (-2, -1), norm: str | None = None) -> Array:
    return irfftn(a, s, axes, norm)


def fftfreq(n: int, d: float = 1.0) -> Array:
    step = 1.0 / (n * d)
    if n < 0:
        raise ValueError("negative dimensions are not allowed")
    places = np.arange(n)
    return np.where(2 * places < n, places, places - n) * step


def rfftfreq(n: int, d: float = 1.0) -> Array:
    return np.arange(n // 2 + 1) * (1.0 / (n * d))


def fftshift(x: Array, axes: object = None) -> Array:
    return np.roll(x, [np.shape(x)[axis] // 2 for axis in _axes(x, axes)], _axes(x, axes))


def ifftshift(x: Array, axes: object = None) -> Array:
    return np.roll(x, [-(np.shape(x)[axis] // 2) for axis in _axes(x, axes)], _axes(x, axes))


FUNCTIONS = (
    *(fft, ifft, rfft, irfft, fft2, ifft2, rfft2, irfft2, fftn, ifftn, rfftn, irfftn),
    *(fftfreq, rfftfreq, fftshift, ifftshift),
)
