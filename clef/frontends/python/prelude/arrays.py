"""`str` of an array under NumPy's default print options: brackets, line breaks and ellipses."""

import numpy as np

from .elements import (
    element_style,
    float_style,
    write_complex_element,
    write_element,
    write_repeated,
)
from .intrinsics import write_byte

LINE_WIDTH = 75
THRESHOLD = 1000  # a larger array shows only the edges of each axis
EDGE = 3
NEWLINE = 10


def shown_extent(extent: int, size: int) -> int:
    return min(extent, 2 * EDGE) if size > THRESHOLD else extent


def shown_elements(flat: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The elements that are written, in order. They alone decide the style."""
    count = 1
    for axis in range(len(shape)):
        count *= shown_extent(int(shape[axis]), len(flat))
    values = np.empty(count, flat.dtype)
    for k in range(count):
        rest = k
        offset = 0
        stride = 1
        for axis in range(len(shape) - 1, -1, -1):
            extent = int(shape[axis])
            shown = shown_extent(extent, len(flat))
            index = rest % shown
            offset += stride * (index if index < EDGE else index + extent - shown)
            stride *= extent
            rest //= shown
        values[k] = flat[offset]
    return values


def write_gap(depth: int, column: int, owed: int, width: int) -> int:
    """Separate two words of a row, and return the column at which the second will end."""
    if column + 1 + width > LINE_WIDTH - depth:
        write_byte(NEWLINE)
        write_repeated(ord(" "), depth)
        return depth + width
    write_repeated(ord(" "), owed + 1)
    return column + 1 + width


def write_array(flat: np.ndarray, shape: np.ndarray) -> None:
    """Write `str(flat.reshape(shape))`, for a rank of at least 1."""
    if len(flat) == 0:
        print("[]", end="")
        return
    rank = len(shape)
    values = shown_elements(flat, shape)
    if values.dtype.kind == "c":
        real, imaginary = float_style(values.real), float_style(values.imag, True)
        width = real[0] + imaginary[0] + 1
    else:
        width, decimals, exponent_digits = element_style(values)
    write_repeated(ord("["), rank)
    column = rank + width
    owed = 0
    for k in range(len(values)):
        if k > 0:
            # Find the axis whose index has just advanced; those after it start again.
            axis = rank
            rest = k
            index = 0
            shown = 0
            while index == 0:
                axis -= 1
                shown = shown_extent(int(shape[axis]), len(flat))
                index = rest % shown
                rest //= shown
            skipped = index == EDGE and shown < int(shape[axis])
            closed = rank - 1 - axis
            if closed == 0:
                if skipped:
                    column = write_gap(rank, column, owed, 3)
                    print("...", end="")
                    owed = 0
                column = write_gap(rank, column, owed, width)
            else:
                write_repeated(ord(" "), owed)
                write_repeated(ord("]"), closed)
                if skipped:
                    write_repeated(NEWLINE, closed)
                    write_repeated(ord(" "), axis + 1)
                    print("...", end="")
                write_repeated(NEWLINE, closed)
                write_repeated(ord(" "), axis + 1)
                write_repeated(ord("["), closed)
                column = rank + width
        if values.dtype.kind == "c":
            owed = write_complex_element(values[k], real, imaginary)
        else:
            owed = write_element(values, k, width, decimals, exponent_digits)
    write_repeated(ord(" "), owed)
    write_repeated(ord("]"), rank)
