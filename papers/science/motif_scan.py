"""Genomics: where a binding motif fits a genome best, and what lies around the hits."""

import numpy as np


def log_odds(counts, background, pseudocount=0.5):
    frequencies = counts + pseudocount
    frequencies = frequencies / frequencies.sum(axis=0, keepdims=True)
    return np.log2(frequencies / background[:, None])


def scan(sequence, weights):
    width = weights.shape[1]
    windows = np.lib.stride_tricks.sliding_window_view(sequence, width)
    return weights[windows, np.arange(width)].sum(axis=1)


def kernel(genome, counts, k=4, window=101, top=20):
    background = np.bincount(genome, minlength=4) / len(genome)
    weights = log_odds(counts, background)
    scores = np.maximum(scan(genome, weights), scan(genome, weights[::-1, ::-1]))
    hits = np.argsort(-scores, kind="stable")[:top]

    is_gc = np.isin(genome, [1, 2])
    gc_content = np.convolve(is_gc.astype(float), np.ones(window) / window, mode="same")
    skew = np.cumsum((genome == 2).astype(int) - (genome == 1))
    origin = np.argmin(skew)

    codes = np.zeros(len(genome) - k + 1, dtype=np.int64)
    for i in range(k):
        codes = (codes << 2) | genome[i : len(genome) - k + 1 + i]
    spectrum = np.bincount(codes, minlength=4**k)
    p = spectrum[spectrum > 0] / spectrum.sum()
    return scores[hits], gc_content[hits], origin, -np.sum(p * np.log2(p))


def inputs():
    random = np.random.default_rng(1)
    genome = random.choice(4, 60_000, p=[0.3, 0.2, 0.2, 0.3])
    return genome, random.integers(0, 40, (4, 14))
