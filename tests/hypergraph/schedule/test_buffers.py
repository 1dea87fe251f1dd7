"""Arrays keep their values through fusion, updates in place, branches, loops, calls and tasks."""

import numpy as np
import pytest

import clef
from clef.hypergraph.machine import Machine
from tests.hypergraph.agreement import EAGER, assert_agrees, ramp

PROGRAMS = []


def program(function):
    """Register a function of two vectors, a square matrix and a number."""
    PROGRAMS.append(function)
    return function


@program
def a_map_outlives_its_operand(a, b, m, k):
    doubled = a * 2
    a[:] = b + 1
    shifted = b[1:] + b[:-1]
    for i in range(len(b) - 1):
        b[i + 1] = shifted[i] + doubled[i]
    return doubled + a, shifted[::-1] * 3


@program
def a_map_is_read_after_a_write_in_one_arm(a, b, m, k):
    total = a + b
    if k > 0:
        a[::2] = 7.0
    else:
        b *= total
    return total - a


@program
def a_copy_keeps_the_old_value(a, b, m, k):
    old = a.copy()
    for i in range(len(a)):
        a[i] = old[len(a) - 1 - i] + 1
    same, twin = np.zeros(len(a)), np.zeros(len(a))
    same += old
    twin[::2] = 5.0
    return old, same, twin


@program
def reads_stay_behind_their_guards(a, b, m, k):
    far, total = k + 1000, 0
    if far < len(a):
        total += int(a[far])
    for _ in range(k - 5):
        total += int(b[far])
    for i in range(len(a)):
        for _ in range(k - 5):
            m[i, 0] += b[i + far]
    while far < len(b) and b[far] > 0:
        far += 1
    return total, far


@program
def an_empty_loop_reads_nothing(a, b, m, k):
    out = np.zeros(max(k - 5, 0))
    for i in range(len(out)):
        out[i] = a[k + 100] + i
    for i in range(k - 5):
        b[i] = a[k + 200]
    return out * 2, (m[:, :0] * a[:, None]).sum(axis=1)


@program
def updates_overlap_their_operands(a, b, m, k):
    a[1:-1] = a[:-2] + a[2:] + a[1:-1]
    b[:] = b[::-1] - b
    m[:] = m.T + m[::-1]
    m -= m[0]
    m[:, :] = m * m[:, :1] + m[-1:, :]
    a -= a[0]


@program
def an_update_reduces_what_it_writes(a, b, m, k):
    a[:] = m @ a
    m -= m.sum(axis=0)
    m[0] = m.sum(axis=1)
    m[:, 0] = b @ m
    b[:] = b - b.max()
    m[:] = m @ m


@program
def indices_come_from_the_array_written(a, b, m, k):
    keys = (np.arange(len(a)) * 5 + 3) % len(a)
    keys[keys] = keys[::-1].copy()
    a[keys] = a + 1
    b[keys] += b[keys[::-1]]
    return keys


@program
def new_arrays_swap_in_a_loop(a, b, m, k):
    x, y = a + 1, b.copy()
    for _ in range(k + 1):
        x, y = y + x, x * 1
    return x, y


@program
def a_loop_both_updates_and_replaces(a, b, m, k):
    x = a.copy()
    for step in range(k + 2):
        before = x.copy()
        if step % 2:
            x = x[::-1] + b
        x[0] += 1
        b += before
    return x


@program
def an_array_grows_in_a_while_loop(a, b, m, k):
    x = a[:1].copy()
    while len(x) < 6 + k:
        y = np.ones(len(x) + 2)
        y[1:-1] = x * 2
        x = y
    return x


@program
def arms_make_keep_and_drop_arrays(a, b, m, k):
    x, y = a * 2, b * 3
    if k > 0:
        z = x.copy()
        y[0] = z[-1]
    else:
        z = y + x
        x[:] = 0
    if k > 1:
        return z, z + y
    return x, y


def descend(x, y, depth):
    if depth <= 0:
        return x + y
    x[0] += depth
    below = descend(y, x, depth - 1)
    x[-1] -= below[0]
    return below * 2 + x


@program
def arrays_pass_through_recursion(a, b, m, k):
    old = a * 1
    first = descend(a, b, k + 1)
    return first + old, descend(m[0], b[::-1], k)


@program
def tasks_read_and_write_arrays(a, b, m, k):
    old = a.copy()
    for i in range(1, len(a)):
        a[i] += a[i - 1]
    for i in range(1, len(b)):
        b[i] = b[i - 1] - old[i]
    x, steps = old + 1, 0
    while steps < k + 2:
        x = x[::-1] + steps
        steps += 1
    total = 0.0
    for i in range(len(old)):
        total = total * 0.5 + old[i]
    return x, total


@program
def two_tasks_start_from_one_array(a, b, m, k):
    x, y = np.ones(len(a)), np.ones(len(a))
    for i in range(1, len(a)):
        x[i] += x[i - 1]
    for i in range(1, len(a)):
        y[i] -= y[i - 1] * 2
    return x, y


@program
def independent_rows_have_temporaries(a, b, m, k):
    for i in range(len(a)):
        row = m[i] * 2
        m[i] = b
        if a[i] > 0:
            m[i, ::-1] += row
        a[i] = row.sum()


@program
def a_failure_frees_and_keeps_earlier_writes(a, b, m, k):
    scratch = a + b
    for i in range(len(a) + k):
        grown = scratch * i
        b[i] = grown[0]
    return scratch


@program
def triangles_are_read_and_written(a, b, m, k):
    for i in range(len(a)):
        for j in range(i):
            m[i, j] = m[j, i] + a[j]
    for i in range(len(a)):
        m[i, i:] = m[i:, i] * 2
    for i in range(len(a) // 2):
        b[i], b[-1 - i] = b[-1 - i], b[i]


@program
def counters_that_are_observed(a, b, m, k):
    count, top, flipped = 0, 0, 0
    for i in range(len(a)):
        count += 1
        a[i] = count
    for i in range(len(b)):
        if b[i] > 0:
            top = max(top, i)
        flipped = i - flipped
    return count, top, flipped


@pytest.mark.sampled(2)
@pytest.mark.parametrize("function", PROGRAMS)
def test_values_and_memory_are_right(function):
    def case(n, k):
        return lambda: (ramp(n), ramp(n, start=5), ramp(n, n), k)

    assert_agrees(function, case(7, 0), case(10, 2), target=EAGER)


def factorise(m):
    for i in range(len(m)):
        for j in range(i):
            m[i, j] -= m[i, :j] @ m[:j, j]
            m[i, j] /= m[j, j]
        for j in range(i, len(m)):
            m[i, j] -= m[i, :i] @ m[:i, j]


def relax(m):
    for _ in range(2):
        for i in range(1, len(m) - 1):
            m[i, 1:-1] += m[i - 1, 1:-1] + m[i + 1, 1:-1] + m[i, 2:]
            for j in range(1, len(m) - 1):
                m[i, j] = (m[i, j] + m[i, j - 1]) / 5


def reflect(m):
    for k in range(1, len(m)):
        m[0, :k] += 0.5 * np.flip(m[0, :k])


def shorten(m):
    for k in range(len(m)):
        m[:] = np.minimum(m, np.add.outer(m[:, k], m[k, :]))


@pytest.mark.parametrize("function", [factorise, relax, reflect, shorten])
def test_no_whole_array_is_allocated_in_a_loop(function, monkeypatch):
    sizes, allocate, n = [], Machine.allocate, 9

    def recording(machine, count, type_):
        sizes.append(count)
        return allocate(machine, count, type_)

    monkeypatch.setattr(Machine, "allocate", recording)
    assert_agrees(function, lambda: (ramp(n, n) + 200 * np.eye(n),), rtol=1e-12)
    assert max(sizes, default=0) <= n


def test_a_flipped_slice_saves_only_its_footprint(monkeypatch):
    def flip_front(x, k):
        for _ in range(3):
            x[:k] += x[:k][::-1]

    sizes, allocate = [], Machine.allocate
    monkeypatch.setattr(Machine, "allocate", lambda m, n, t: sizes.append(n) or allocate(m, n, t))
    clef.jit(flip_front).interpret(ramp(50), 4, stage="scheduled")
    assert sizes and max(sizes) == 4
