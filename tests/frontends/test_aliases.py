"""Arrays under several names."""

import numpy as np
from programs.agreement import agrees

PAIRS = [(np.arange(4.0), np.ones(4), n) for n in range(4)]


def bump(x, y):
    x[0] += 10
    y[1] += x[0]
    x[2] = y[1] + y[0]


@agrees(*PAIRS)
def test_chosen_arrays_that_have_no_name_yet(a, b, n):
    bump(a if n & 1 else b, a if n & 2 else b)
    x, y = (a if n & 1 else b + 1), (a if n & 2 else b)
    bump(x, y)
    return x, y


@agrees(*PAIRS)
def test_buffers_swapped_while_viewed(a, b, n):
    tail = a[1:]
    for _ in range(n):
        b[1:] = a[:-1] + tail
        a, b = b, a
        if a[1] > 2:
            a = a.copy()
    a[3] = -1
    return a, b, tail


def reader(x):
    def read(y=x):
        return x[0] + y[1]

    return read


@agrees(*PAIRS)
def test_a_closure_keeps_an_array_in_sight(a, b, n):
    c = a + 1
    read = reader(c)
    if n > 1:
        c = b
    c[:] = 50
    return read()


@agrees(*PAIRS)
def test_a_zipped_array_sees_writes_through_a_rebound_name(a, b, n):
    c, total = a + 1, 0.0
    for x, y in zip(c, b, strict=False):
        total += x + y
        if n > 1:
            c = b
        c[3] += 100
    return total


@agrees(*PAIRS)
def test_an_array_chosen_from_a_tuple(a, b, n):
    buffers = (a, b, a[::-1])
    for step in range(n):
        buffers[step % 3][0] += buffers[(step + 1) % 2][3]
    return buffers[n]


CUBE = np.arange(24.0).reshape(2, 3, 4)


@agrees((CUBE,), (CUBE[:1],), (CUBE[:0],))
def test_reshape_and_ravel_give_views(a):
    flat, table = a.ravel(), a.reshape(-1, 2)
    flat[::5] = -1
    table[1:, 0] += 100
    a[:, None].reshape(len(a), 3, 4, 1)[..., 0] *= 2
    a[-1, 1:].reshape(4, 2).T[0] = 7
    again = np.arange(12).reshape(3, 4)
    again.reshape(2, 6)[1] = 0
    a[0, 0, 1] = 0.5
    return flat, table[::-1], again, table.ravel()[3]


@agrees((CUBE,), (np.asfortranarray(CUBE),), lambda: (CUBE.copy()[:, ::2, ::-1],))
def test_any_layout_can_be_read_reshaped(a):
    return a.ravel(), a.reshape(2, -1), a.T.reshape(-1), a[0, :, 1].ravel()


@agrees((CUBE[0], 0), (CUBE[0], 1))
def test_a_flat_view_meets_another(a, n):
    b = a + 1
    x = a.ravel() if n else b.ravel()[::-1]
    x[5] = -3
    return x, b


def overlapping(first, second):
    def make():
        whole = np.arange(12.0).reshape(3, 4)
        return whole[first], whole[second]

    return make


def read_only():
    a = np.ones((2, 2))
    a.flags.writeable = False
    return a, np.ones((2, 2))


@agrees(
    overlapping(np.s_[1:], np.s_[:-1]),
    overlapping(np.s_[::-1], np.s_[:, ::-1]),
    overlapping(np.s_[:, ::2], np.s_[:, 1::2]),
    overlapping(np.s_[:], np.s_[:1]),
    overlapping(np.s_[:0], np.s_[:0]),
    overlapping(np.s_[:2], np.s_[:]),
    read_only,
)
def test_arguments_that_overlap(a, b):
    b[0, 0] = 40
    a += b
    for i in range(len(b)):
        b[i, -1] = a[i, 0]
    return a[::-1, 1]
