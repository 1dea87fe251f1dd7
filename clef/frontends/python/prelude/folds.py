"""The steps by which `min`, `max`, `np.array` and a list take in items."""

import numpy as np

type Array = np.ndarray


def latest(_: object, item: object) -> object:
    return np.asarray(item) if isinstance(item, (tuple, list)) else item


def smaller(best: float | None, item: float) -> float:
    return item if best is None else min(best, item)


def larger(best: float | None, item: float) -> float:
    return item if best is None else max(best, item)


def either(found: bool, item: object) -> bool:
    return bool(item) or found


def both(found: bool, item: object) -> bool:
    return bool(item) and found


def placed(rows: Array, at: int, item: object) -> Array:
    """Store an item in an array that has room for it."""
    rows[at] = item
    return rows


def appended(rows: Array, at: int, item: object) -> Array:
    """Store an item, in a larger array if need be. The first item decides the shape."""
    shape = np.asarray(item).shape if rows.ndim > 1 else ()
    if at > 0 and shape != rows.shape[1:]:
        raise ValueError("the rows of an array must have one shape")
    if at == len(rows):
        grown = np.empty((2 * at + 4, *shape), rows.dtype)
        if at > 0:
            grown[:at] = rows
        rows = grown
    rows[at] = item
    return rows


def listed(rows: Array, at: int, item: object) -> Array:
    if rows.ndim > 1 and at > 0 and item.shape != rows.shape[1:]:
        raise NotImplementedError("the arrays in a list that grows must have one shape")
    return appended(rows, at, item)


def trimmed(rows: Array, count: int) -> Array:
    if rows.ndim > 1 and count == 0:
        raise NotImplementedError("an array cannot be made of a list of rows that has none")
    return rows[:count].copy()


def total(items: list[object], start: object = 0) -> object:
    return sum((item for item in items), start)


def total_of_rows(rows: Array, start: object) -> Array:
    total = start + rows[0]
    for row in rows[1:]:
        total = total + row
    return total


def least(items: list[float]) -> float:
    return min(item for item in items)


def greatest(items: list[float]) -> float:
    return max(item for item in items)
