"""Lists that grow, and reshapes of arrays that have no name."""

import textwrap

import numpy as np
import pytest
from programs.agreement import agrees, function_of

import clef
from clef.hypergraph.errors import Refusal

VECTOR, MATRIX = np.array([3.0, -1, 4, 1, -5, 9]), np.arange(6.0).reshape(3, 2)


@agrees((VECTOR, 0), (VECTOR, 5), (VECTOR, 99))
def test_numbers_that_pass_a_test(a, least):
    found = []
    for x in a:
        if x > least:
            found.append(x)
    return np.array(found), len(found), found[-1] if found else 0.0, np.sum(found[1::2])


@agrees((10,), (0,))
def test_pythons_own_numbers(n):
    steps = [0.1]
    while len(steps) < n:
        steps.append(steps[-1])
    return sum(steps), min(steps), max(steps), [i * x for i, x in enumerate(steps)][-1], steps[3]


@agrees((VECTOR, 6), (VECTOR + 1j, 1))
def test_a_history_of_arrays(x, n):
    history, work = [x.copy()], x.copy()
    for _ in range(n):
        work += history[-1]
        history.append(work.copy())
    return np.stack(history, 1), np.concatenate(history), np.mean(history, axis=0), history[0]


@agrees((MATRIX,))
def test_a_list_for_each_iteration(a):
    table = []
    for row in a:
        items, count = [], 0
        for x in row:
            items.append(x + count)
            count += 2
        table.append(np.array(items))
    return np.vstack(table)


@agrees((MATRIX,))
def test_comprehensions_anywhere(a):
    columns = [a[:, j] * j for j in range(a.shape[1])]
    return np.column_stack(columns), np.mean([x for row in a for x in row if x > 1]), sum(columns)


@agrees((MATRIX, 2))
def test_a_list_is_an_index_an_operand_and_a_source(a, n):
    places = [n - 1 - i for i in range(n)]
    rows = np.stack([a[i] for i in range(n)], axis=1)
    a[0] = places
    return a[places], a * places, rows


@agrees((VECTOR,))
def test_a_list_of_known_length_holds_anything(a):
    things = [a]
    for each in (1, "two"):
        things.append(each)
    a[0] = 7
    return things


@agrees((VECTOR, 3))
def test_a_nameless_array_may_be_reshaped_and_written(x, n):
    for _ in range(n):
        x = (x.reshape(2, 3) * 2).reshape(-1)
        x += 1
    y = (x.reshape(2, 3).T + 1).T.reshape(3, 2)
    y[0] = 0
    return x, y


LOOP = "for i in range(n): "
REFUSED = {
    f"xs = []; ys = xs\n{LOOP}xs.append(i)\nreturn len(ys)": "another name",
    "xs = ys = []; xs.append(1)\nreturn len(ys)": "another name",
    "xs = [1]\nfor x in xs: xs.append(x)": "another name",
    "xs = [1]; ys = xs\nxs = ys; xs.append(1)": "another name",
    f"xs = []\n{LOOP}xs.append(i); ys = (xs,)": "another name",
    f"xs = []\n{LOOP}\n if i: ys = xs; continue\n xs.append(1); xs = []": "another name",
    "def add(xs): xs.append(1)\nadd([])": "another name",
    "xs = []\ndef add(): xs.append(1)\nadd()": "another name",
    f"xs = []\n{LOOP}a += 1; xs.append(a)\nreturn np.array(xs)": "put a copy",
    f"xs = []\n{LOOP}xs.append(a)\na[0] = 1\nreturn np.array(xs)": "put a copy",
    "xs = [a * i for i in range(n)]\nxs[0][0] = 1": "put a copy",
    "xs, u = [], a * 2\nif n: u = a + 1; xs.append(u)\nu *= 9\nreturn np.array(xs)": "put a copy",
    "xs = []\nif n: u = a + 1; xs.append(u[:1])\nif n: u *= 9\nreturn np.array(xs)": "put a copy",
    f"xs, u = [], a * 2\n{LOOP}u = a + i; xs = [u]\nu *= 9\nreturn np.array(xs)": "put a copy",
    f"xs, u, t = [], a * 2, 0\n{LOOP}\n u *= 9\n for x in xs: t += x[0]\n u = a + i; xs = [u]\n"
    "return t": "put a copy",
    "def made():\n u = a + 1\n if n: return [u], u\n return [], u\n"
    "xs, u = made()\nu *= 9\nreturn np.array(xs)": "put a copy",
    "def made(k):\n u = a + 1\n if k > 0: made(k - 1); return [u], u\n return [], u\n"
    "xs, u = made(n)\nu *= 9\nreturn np.array(xs)": "put a copy",
    f"xs = [a]\n{LOOP}xs.append(i)\nreturn xs[0]": "one type",
    "return [i for i in range(n)] * np.int64(2)": "repeated",
    "y = [].append(1)": "statement",
    "b = a.reshape(2, 3).T + 1\nc = b.reshape(-1)\nc[0] = 1\nreturn b": "share memory",
}


def kernel_of(path, body):
    text = f"import numpy as np\ndef kernel(a, n):\n{textwrap.indent(body, '    ')}\n"
    return clef.jit(function_of(path / "f.py", text))


@pytest.mark.parametrize("body", REFUSED)
def test_refusals(tmp_path, body):
    with pytest.raises(Refusal, match=REFUSED[body]):
        kernel_of(tmp_path, body).graph(VECTOR, 2)


def test_arrays_of_different_shapes_are_not_taken_for_an_error_of_the_program(tmp_path):
    kernel = kernel_of(tmp_path, "return np.concatenate([a[:i] for i in range(n)])")
    with pytest.raises(NotImplementedError, match="one shape"):
        kernel.interpret(VECTOR, 3)
