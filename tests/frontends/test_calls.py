"""Helpers, recursion, closures, and what a kernel reads from outside."""

import types

import numpy as np
from programs.agreement import agrees

import clef

WEIGHTS = np.array([3, 1, 4, 1, 5])
STENCIL = (np.array([1, 2]), np.array([3, 4]))
FACTORS = [1, 2]
settings = types.ModuleType("settings")
settings.scale = 2
SIZES = [(0,), (1,), (5,)]
UNSORTED = [(np.array(items, float),) for items in ([], [1], [5, 2, 9, 2, -1, 7, 0])]


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def weighed(n, total=0, *, scale=0.5, weights=WEIGHTS):
    if n == 0:
        return total
    return weighed(n - 1, scale=scale * 2, total=total + scale * weights[n - 1] + STENCIL[1][0])


@agrees(*SIZES, (6,))
def test_recursion_with_defaults_and_outer_arrays(n):
    return is_even(n), weighed(n)


def terms(n):
    return 1 if n <= 0 else terms(n - 2) + factors(n)


def factors(n):
    total = terms(n - 1) * 2
    return total + factors(n - 3) if n > 3 else total


@agrees(*SIZES)
def test_mutual_recursion_with_one_base_case(n):
    return factors(n), terms(n)


def merged(a):
    if len(a) <= 1:
        return a
    left, right = merged(a[: len(a) // 2]), merged(a[len(a) // 2 :])
    out, i, j = np.empty_like(a), 0, 0
    for k in range(len(a)):
        if j == len(right) or (i < len(left) and left[i] <= right[j]):
            out[k], i = left[i], i + 1
        else:
            out[k], j = right[j], j + 1
    return out


def quicksort(a):
    if len(a) > 1:
        cut = 0
        for i in range(1, len(a)):
            if a[i] < a[0]:
                cut += 1
                a[cut], a[i] = a[i], a[cut]
        a[0], a[cut] = a[cut], a[0]
        quicksort(a[:cut])
        quicksort(a[cut + 1 :])


@agrees(*UNSORTED)
def test_recursion_on_views(a):
    result = merged(a)
    result[:1] += 100
    quicksort(a[::-1])
    return result


@agrees(*UNSORTED)
def test_recursion_writes_through_a_chosen_name(a):
    b = a * 2
    chosen = a if len(a) > 3 else b
    quicksort(chosen)
    merged(chosen)[:1] = 40
    return b


def find(parents, x):
    if parents[x] != x:
        parents[x] = find(parents, parents[x])
    return parents[x]


@agrees((np.array([0, 0, 1, 2], np.int32), 3), (np.array([0, 9, 1, 2]), 3))
def test_recursion_stops_writing_at_an_error(parents, x):
    return find(parents, x)


def search(a, low, high, wanted):
    if low >= high:
        return None
    middle = (low + high) // 2
    if a[middle] == wanted:
        return middle, a[middle:]
    return search(a, *((middle + 1, high) if a[middle] < wanted else (low, middle)), wanted)


@agrees((np.arange(9) * 2, 6), (np.arange(9) * 2, 7))
def test_recursion_may_give_none(a, wanted):
    return search(a, 0, len(a), wanted)


@agrees(*SIZES)
def test_nonlocal(n):
    count, best, trail = 0, None, np.zeros(1)

    def note(x):
        nonlocal count, best
        count += 1
        if x % 2:
            best = x / 2

    def walk(depth):
        nonlocal trail
        note(depth)
        if depth:
            trail = trail + depth
            walk(depth - 1)
            walk(depth // 3)

    for i in range(n):
        if i != 2:
            note(i)
        walk(i)
    return count, best, trail


def power_of(base):
    def power(n):
        return 1 if n == 0 else base * power(n - 1)

    return power


twos, threes = power_of(2), power_of(3)


@agrees(*SIZES)
def test_closures_of_one_definition_differ(n):
    fives, shift = power_of(5), lambda x, by=n: x + by
    return twos(n), threes(n), fives(n), power_of(n)(2), shift(1), shift(1, 2)


def test_a_change_outside_is_seen(monkeypatch):
    def scaled(x):
        return x * FACTORS[1] * settings.scale + WEIGHTS[0]

    kernel = clef.jit(scaled)
    monkeypatch.setitem(globals(), "FACTORS", [1, 2])
    assert kernel(1) == 7
    FACTORS[1] = 5
    assert kernel(1) == 13
    monkeypatch.setattr(settings, "scale", 3)
    monkeypatch.setitem(globals(), "WEIGHTS", np.arange(2))
    assert kernel(1) == 15


def test_new_sizes_do_not_compile_again(monkeypatch):
    def smooth(a, b, steps):
        for _ in range(steps):
            b[1:-1] = a[2:] + a[:-2]
            for i in range(len(a) // 2):
                a[i] = b[2 * i]
        return a.reshape(-1, 2)[:, 0].sum()

    kernel = clef.jit(smooth)
    kernel(np.ones(8), np.ones(8), 2)
    monkeypatch.setattr(clef.pipeline, "specialise", None)
    for n, steps in ((6, 1), (40, 3), (12, 0)):
        expected = smooth(np.arange(n) * 1.0, np.ones(n), steps)
        assert kernel(np.arange(n) * 1.0, np.ones(n), steps) == expected
