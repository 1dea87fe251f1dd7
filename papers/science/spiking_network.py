"""Neuroscience: a network of leaky integrate-and-fire neurons, and its spike statistics."""

import math

import numpy as np


def kernel(weights, drive, dt=0.1, tau=10.0, threshold=1.0, refractory=2.0, bin_steps=20):
    steps, n = drive.shape
    v = np.zeros(n)
    current = np.zeros(n)
    last_spike = np.full(n, -np.inf)
    raster = np.zeros((steps, n), dtype=bool)
    decay = math.exp(-dt / 5.0)
    for t in range(steps):
        active = t * dt - last_spike > refractory
        v[active] += dt / tau * (drive[t] + current - v)[active]
        fired = v >= threshold
        current *= decay
        if fired.any():
            current += weights[:, fired].sum(axis=1)
            v[fired] = 0.0
            last_spike[fired] = t * dt
        raster[t] = fired

    counts = raster.reshape(-1, bin_steps, n).sum(axis=1)
    fano = counts.var(axis=0, ddof=1) / np.maximum(counts.mean(axis=0), 1e-12)
    neuron, when = np.nonzero(raster.T)
    intervals = np.diff(when)[np.diff(neuron) == 0] * dt
    histogram, _ = np.histogram(intervals, bins=25, range=(0.0, 50.0))
    rate = counts.mean(axis=1)
    rate -= rate.mean()
    autocorrelation = np.correlate(rate, rate, mode="full")[len(rate) - 1 :]
    return fano, histogram, np.median(intervals), autocorrelation / autocorrelation[0]


def inputs():
    random = np.random.default_rng(3)
    n = 500
    weights = random.normal(-0.01, 0.05, (n, n)) * (random.random((n, n)) < 0.2)
    return weights, random.normal(1.6, 2.0, (800, n))
