"""The sort behind NumPy's sorts and quantiles. It is compiled once, with no checks."""

import numpy as np

type Array = np.ndarray

SHORT = 12  # a range of no more elements is sorted by insertion
DEEPEST = 66  # the shorter side of a split goes first, so fewer ranges than this ever wait


def _swap(keys: Array, order: Array | None, one: int, other: int) -> None:
    keys[one], keys[other] = keys[other], keys[one]
    if order is not None:
        order[one], order[other] = order[other], order[one]


def _is_before(keys: Array, order: Array | None, one: int, other: int) -> bool:
    if order is None:
        return keys[one] < keys[other]
    return (keys[one] < keys[other]) | ((keys[one] == keys[other]) & (order[one] < order[other]))


def _split(keys: Array, order: Array | None, low: int, last: int) -> int:
    """Put the element at `last` in its place, which is returned. No branch depends on a key."""
    pivot, place = keys[last], low
    for at in range(low, last):
        # Ties go to each side in turn, so that many equal keys cost no more than different ones.
        tie = at & 1 == 0 if order is None else order[at] < order[last]
        before = (keys[at] < pivot) | ((keys[at] == pivot) & tie)
        _swap(keys, order, at, place)
        place += int(before)
    _swap(keys, order, last, place)
    return place


def arrange(keys: Array, order: Array | None = None, wanted: Array | None = None) -> None:
    """Quicksort a vector, with NaN last. `order` moves with the keys, and breaks their ties.

    If `wanted` counts the places that matter before each place, only those become right.
    """
    count = len(keys)
    if keys.dtype.kind == "f" and np.isnan(keys).any():
        count = 0
        for at in range(len(keys)):
            if keys[at] == keys[at]:
                _swap(keys, order, at, count)
                count += 1
    waiting = np.empty((DEEPEST, 2), np.int64)
    waiting[0, 0], waiting[0, 1] = 0, count
    depth, chance = 1, 1
    while depth > 0:
        depth -= 1
        low, high = int(waiting[depth, 0]), int(waiting[depth, 1])
        if wanted is not None and wanted[low] == wanted[high]:
            pass
        elif high - low <= SHORT:
            for start in range(low + 1, high):
                at = start
                while at > low and _is_before(keys, order, at, at - 1):
                    _swap(keys, order, at, at - 1)
                    at -= 1
        else:
            chance = chance * 48271 % 2147483647
            _swap(keys, order, low + chance % (high - low), high - 1)
            place = _split(keys, order, low, high - 1)
            first = depth + int(place - low < high - place)
            second = 2 * depth + 1 - first
            waiting[first, 0], waiting[first, 1] = low, place
            waiting[second, 0], waiting[second, 1] = place + 1, high
            depth += 2
