"""Signal processing: a windowed-sinc filter, Welch's spectrum, and its strongest peaks."""

import numpy as np


def lowpass(cutoff, taps=63):
    h = np.sinc(2 * cutoff * (np.arange(taps) - (taps - 1) / 2)) * np.hamming(taps)
    return h / h.sum()


def detrend(x):
    t = np.linspace(-1, 1, x.size)
    return x - np.polyval(np.polyfit(t, x, 2), t)


def kernel(signal, rate, segment=256, peaks=3):
    h = lowpass(0.2)
    padded = np.pad(detrend(signal), len(h) // 2, mode="reflect")
    filtered = np.convolve(padded, h, mode="valid")

    window = np.hanning(segment)
    starts = np.arange(0, len(filtered) - segment + 1, segment // 2)
    frames = filtered[starts[:, None] + np.arange(segment)]
    frames -= frames.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(frames * window, axis=1)
    power = np.mean(np.abs(spectra) ** 2, axis=0) / (rate * np.sum(window**2))
    power[1:-1] *= 2
    frequencies = np.fft.rfftfreq(segment, d=1 / rate)

    is_peak = (power[1:-1] > power[:-2]) & (power[1:-1] > power[2:])
    candidates = np.flatnonzero(is_peak) + 1
    strongest = np.sort(candidates[np.argsort(power[candidates])[-peaks:]])
    phase = np.unwrap(np.angle(spectra[:, power.argmax()]))
    cumulative = np.cumsum(power)
    edge = frequencies[np.searchsorted(cumulative, 0.95 * cumulative[-1])]
    total = np.trapezoid(power, frequencies)
    return 10 * np.log10(power), frequencies[strongest], phase, edge, total


def inputs():
    rate = 1000.0
    t = np.arange(150_000) / rate
    tones = np.sin(2 * np.pi * np.outer(t, [50.3, 120.7, 171.1])) @ [1.0, 0.5, 0.3]
    return tones + 0.01 * t + np.random.default_rng(9).normal(size=len(t)), rate
