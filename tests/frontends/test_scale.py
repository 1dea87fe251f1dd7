"""The hash follows meaning, and the work of translation follows the length of the source."""

import itertools
import re

import numpy as np
import pytest
from programs.agreement import function_of

from clef import pipeline
from clef.frontends.python.expressions import Expressions
from clef.hypergraph.errors import Refusal

HEAD = """import numpy as np
def inputs():
    return np.arange(9), np.ones((4, 4)), np.ones(5), 3, 4
def f_1(n_1, v_1):
    v_1[0] += 1
    return 1 if n_1 < 1 else n_1 // f_1(n_1 - 1, v_1[1:])
def kernel(a_1, b_1, c_1, p_1, q_1):
"""
TAIL = "    return w_1, x_1, y_1, z_1\n"
INDEPENDENT = [
    "w_1 = 0\nif p_1 > 2:\n    for i_1 in range(p_1):\n        w_1 += a_1[i_1 * i_1] // p_1",
    "x_1 = q_1\nif q_1:\n    while x_1 % 7:\n        x_1 += 100 // (x_1 - 1)",
    "y_1 = np.zeros((p_1, q_1))\nb_1[q_1] = b_1[p_1] @ b_1\ny_1 += b_1[:p_1]",
    "z_1 = f_1(q_1, c_1) if c_1[p_1] else 5 % q_1",
]


@pytest.mark.slow
def test_the_hash_ignores_names_and_independent_order(tmp_path):
    numbers = itertools.count()

    def digest(blocks, edit=lambda text: text):
        lines = "".join(f"    {line}\n" for block in blocks for line in block.split("\n"))
        (path := tmp_path / f"order{next(numbers)}.py").write_text(edit(HEAD + lines + TAIL))
        return pipeline.digest(path)

    (original,) = {digest(order) for order in itertools.permutations(INDEPENDENT)}

    def renamed(text):
        text = re.sub(r"\b(\w)_1", lambda name: f"é{200 - ord(name[1])}", text)
        return text.replace(":\n", ":  # a comment\n\n")

    assert digest(INDEPENDENT, renamed) == original
    changes = [("> 2", "> 3"), ("% 7", "% 8"), ("b_1[q_1]", "b_1[0]"), ("[0] += 1", "[0] -= 1")]
    changed = {digest(INDEPENDENT, lambda t, pair=pair: t.replace(*pair)) for pair in changes}
    assert len(changed - {original}) == len(changes)


def nest(depth):
    lines = []
    for level in range(depth):
        lines += [f"{' ' * level}s{level} = 0", f"{' ' * level}for _ in range(n):"]
    lines += [f"{' ' * depth}s{depth} = 0.5; a, b = b, a; a[0] += 1"]
    lines += [f"{' ' * (k + 1)}s{k} += s{k + 1}" for k in reversed(range(depth))]
    return [*lines, "return s0"]


def chain(length):
    arms = [f"elif n == {k}: return a[{k}]" for k in range(length)]
    return ["if n < 0: n = 1", *arms, "return n"]


def translated(path, lines, before=""):
    text = before + "def kernel(n, a, b):\n" + "".join(f" {line}\n" for line in lines)
    return pipeline.specialise(function_of(path, text), (2, np.ones(3), np.ones(3)))


@pytest.mark.parametrize(("shape", "size"), [(nest, 9), (chain, 40)])
def test_twice_the_depth_is_not_exponentially_more_work(tmp_path, monkeypatch, shape, size):
    steps, expression = itertools.count(), Expressions.expression

    def counted(self, node):
        next(steps)
        return expression(self, node)

    monkeypatch.setattr(Expressions, "expression", counted)
    translated(tmp_path / "shallow.py", shape(size))
    shallow = next(steps)
    translated(tmp_path / "deep.py", shape(2 * size))
    assert next(steps) - shallow < 10 * shallow


@pytest.mark.slow
def test_too_much_is_refused(tmp_path, monkeypatch):
    with pytest.raises(Refusal, match="nested more than 200 deep"):
        translated(tmp_path / "chain.py", chain(300))
    monkeypatch.setattr("clef.frontends.python.expressions._SPARE_STEPS", 1000)
    doubling = "".join(f"def f{k + 1}(x): return f{k}(f{k}(x))\n" for k in range(40))
    with pytest.raises(Refusal, match="too large"):
        translated(tmp_path / "calls.py", ["return f40(n)"], "def f0(x): return x\n" + doubling)
