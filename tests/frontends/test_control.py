"""Control flow, and the types of variables where paths meet."""

import math

import numpy as np
from programs.agreement import agrees

SIZES = [(n,) for n in (0, 1, 4, 9)]


@agrees(*SIZES, (30,))
def test_exits_and_else_at_any_depth(n):
    total = 0
    for i in range(n):
        j = 0
        while j < i:
            j += 1
            if j % 4 == 0:
                continue
            for k in (2, 3):
                if i * j % k == 0:
                    break
                if total > 400:
                    return total, i
            else:
                total += 7
                continue
            if i + j == 7:
                break
            total += j
        else:
            total += 1
            if i == 3:
                continue
        if total % 29 == 28:
            break
    else:
        return -total, n
    return total, -1


@agrees(*SIZES)
def test_a_variable_may_be_unbound(n):
    for i in range(n):
        if i > 1:
            step = i - previous  # noqa: F821
        previous = i * i  # noqa: F841
    return i, step


@agrees(*SIZES)
def test_a_variable_may_be_none(n):
    best = pair = None
    for i in range(n):
        if best is None or i % 3 > best:
            best, pair = i % 3, (i, i / 2)
    return best, pair, best == 2, isinstance(best, int), bool(best), np.arange(5)[:best], best + 1


@agrees(*SIZES)
def test_ints_and_floats_meet(n):
    x = 1
    for i in range(n):
        x = x / 2 if i == 2 else x + 1
    return x, -x, x * 2, x // 2, max(x, 1.5), n > 1 or 5, round(x, 1)


@agrees((np.array([3, 1, 2]),), (np.array([], int),))
def test_an_int_that_met_a_float_can_still_count(a):
    least = math.inf
    for each in a:
        least = min(least, each)
    return least, len(range(least))


def narrow(*dtypes):
    return [(np.array(items, dtype),) for dtype in dtypes for items in ([], [3, 100, 7])]


@agrees(*narrow(np.uint8, np.int8, np.int32, np.uint64))
def test_a_sentinel_need_not_fit_the_elements(a):
    most, least = -1, 10**18
    for each in a:
        if each > most:
            most = each
        least = min(least, each)
    return int(most), int(least)


@agrees(*narrow(np.uint8, np.int8, np.float32)[1::2])
def test_a_total_takes_the_type_of_the_elements(a):
    total = 0
    for each in a:
        total += each * 2
    return total


@agrees(*SIZES)
def test_a_path_that_returned_does_not_widen_types(n):
    x = 0.5
    if n > 0:
        if n == 4:
            return 0
        x = n
    else:
        x = 3
    return x & 6


@agrees(*SIZES)
def test_assignment_expressions_and_del(n):
    count = 0
    while (left := n - count) > 2 and (count := count + 2):
        pass
    if n > 4:
        del count
    return left, count


@agrees((np.arange(5.0), np.arange(3)))
def test_iterators(a, b):
    total = 0.0
    for at, (x, y) in enumerate(zip(reversed(a), b, strict=False), 1):
        total = total * 3 + at * x - y
    for letter in "ab":
        total += ord(letter)
    return total, any(a), all(b), 2 in b


@agrees((3,), (-7,))
def test_literals_are_exact_beyond_64_bits(n):
    return n / 2**64, 1.5 * 10**20, 2**63 - 1, (1 << 64) * 0.5 * n, -(2**63)


@agrees((7, 10**15, 2**62 + 1), (-3, 5, 7), (2, 0, 1))
def test_integer_functions(a, b, c):
    return pow(a, b, c), math.lcm(a, 12), math.isclose(a, a + 1e-12), math.factorial(a)


@agrees((0,), (2,))
def test_a_deep_nest_whose_types_widen(n):
    x, y = np.zeros(2), np.ones(2)
    a = 0
    for _ in range(n):
        b = 0
        for _ in range(n):
            c = 0
            for _ in range(n):
                d, z = 0, x
                for i in range(n):
                    e, w = 0, y
                    for _ in range(i + 1):
                        e, w, z = e + 0.5, z, w
                        w[0] += 1
                    d += e + w[0]
                c += d + z[0]
            b += c
        a += b
    return a, x, y


@agrees((np.arange(6).reshape(3, 2),), (np.ones((1, 2), np.float32),))
def test_a_first_iteration_may_change_a_type(table):
    total, scaled, row = 0, np.ones(2, int), table[0]
    for at in range(len(table)):
        total = total + table[at]
        if at == 1:
            continue
        scaled, row = scaled / 2, row * 2
    row[0] = table[0, 1] = 9
    turns, last = 0, None
    while turns < 3:
        last, turns = (last[0] + 1, table) if last else (0, table), turns + 1
        total = total * 0.5
    return total, scaled, row, last, sum(table)


@agrees((0, 0.1), (-2, 1.0), (3, 1e16), (40, math.inf))
def test_powers_sums_and_counts(n, x):
    return 2**-n, sum((1, x, 0.2, 0.3, -x)), math.comb(n + 20, abs(n)), (-n).bit_length()
