"""Sharpening and tone-mapping an 8-bit image: widening, clipping and a table look-up."""

import numpy as np


def kernel(image, tones):
    wide = image.astype(np.int16)
    around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
    sharp = np.clip(5 * wide[1:-1, 1:-1] - around, 0, 255).astype(np.uint8)
    return tones[sharp]


def inputs():
    image = np.random.default_rng(4).integers(0, 256, (720, 1280), np.uint8)
    return image, (255.0 * np.sqrt(np.linspace(0.0, 1.0, 256))).astype(np.uint8)
