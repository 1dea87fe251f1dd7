"""`numpy.fft`, in double precision whatever it returns."""

from collections.abc import Sequence

import numpy as np

from .arrangements import as_rows, is_scalar
from .butterflies import plan, transform
from .refusal import refuse

type Array = np.ndarray


def _length(n: int) -> int:
    if np.result_type(n).kind not in ("i", "u"):
        refuse("the length of a transform must be an integer")
    return int(n)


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
    n = (2 * (given - 1) if real and inverse else given) if n is None else _length(n)
    if n < 1:
        raise ValueError("Invalid number of FFT data points specified")
    half, scale = n // 2 + 1, _scale(norm, n, inverse)
    precision = np.float32 if lanes.real.dtype == np.float32 else np.float64
    dtype = precision if real and inverse else np.result_type(precision, np.complex64)
    result = np.empty((*lanes.shape[:-1], half if real and not inverse else n), dtype)
    rows = lanes if lanes.ndim == 2 else as_rows(lanes.copy())
    targets, kept = result if lanes.ndim == 2 else as_rows(result), min(n, given)
    roots, chirp = plan(n)
    for at in range(len(rows)):
        values = np.zeros(len(roots), np.complex128)
        values[:kept] = np.conj(rows[at, :kept]) if inverse else rows[at, :kept]
        for k in range(half, n if real and inverse else half):
            values[k] = np.conj(values[n - k])
        done = transform(values, roots, chirp)[: result.shape[-1]]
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
    step = 1.0 / (_length(n) * d)
    if n < 0:
        raise ValueError("negative dimensions are not allowed")
    places = np.arange(n)
    return np.where(2 * places < n, places, places - n) * step


def rfftfreq(n: int, d: float = 1.0) -> Array:
    return np.arange(_length(n) // 2 + 1) * (1.0 / (n * d))


def fftshift(x: Array, axes: object = None) -> Array:
    return np.roll(x, [np.shape(x)[axis] // 2 for axis in _axes(x, axes)], _axes(x, axes))


def ifftshift(x: Array, axes: object = None) -> Array:
    return np.roll(x, [-(np.shape(x)[axis] // 2) for axis in _axes(x, axes)], _axes(x, axes))


FUNCTIONS = (
    *(fft, ifft, rfft, irfft, fft2, ifft2, rfft2, irfft2, fftn, ifftn, rfftn, irfftn),
    *(fftfreq, rfftfreq, fftshift, ifftshift),
)
