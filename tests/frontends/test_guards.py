"""Code that was translated for one call is right for every other call that its guard lets in."""

import os
import random

import numpy as np
import pytest
from programs.agreement import function_of, observed
from programs.writer import indented

import clef
from clef import interpreting, pipeline
from clef.frontends.python.arguments import arguments_of


class GuardError(Exception):
    pass


def program(chance):
    def pick(*options):
        return chance.choice(options)

    def number(names):
        x, y = pick(*names), pick(*names, "1", "2", "len(a)")
        return pick(x, x, y, f"{x} - {y}", f"{x} + {y}", f"-{x}", f"{x} // 2", f"min({x}, {y})")

    def part(names):
        start, stop = pick("", number(names)), pick("", number(names))
        return f"{start}:{stop}:{pick('', '', '', '-1', '2', 'q')}"

    def statement(names, depth):
        at, other, cut = number(names), number(names), part(names)
        if depth and chance.random() < 0.5:
            index = f"i{depth}"
            loop = f"for {index} in range({pick(at, f'{at}, {other}', f'{at}, {other}, -1')}):"
            header, inner = pick((loop, [*names, index, index]), (f"if {at} < {other}:", names))
            return [header, *indented(statement(inner, depth - 1) + statement(inner, depth - 1))]
        return [
            pick(
                f"a[({at}) % len(a)] += b[{other}]",
                f"m[{at}, {cut}] += 1",
                f"a[{cut}] += b[{cut}] * 2",
                f"total = total * 3 + a[{cut}].sum() + len(m[{part(names)}])",
                f"total += (m[{cut}, :1] + b[{part(names)}]).sum()",
                f"total += np.arange({at})[{cut}].sum() + m.ravel()[{other}]",
            )
        ]

    body = ["total = 0", *statement("pq", 2), *statement("pq", 2), "return total"]
    return "\n".join(["import numpy as np", "def kernel(a, b, m, p, q):", *indented(body), ""])


def arguments(chance):
    n = chance.choice((0, 2, 3, 5, 8, 8))
    k, rows = (chance.choice((n, n, n, 4)) for _ in range(2))
    p, q = (chance.choice((1, 2, 3, chance.randint(-9, 9))) for _ in range(2))
    return np.arange(n), np.arange(k) * 5, np.arange(rows * n).reshape(rows, n), p, q


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLEF_EXAMPLES", "12"))))
def test_a_guard_lets_in_only_what_the_code_is_right_for(tmp_path, seed):
    chance = random.Random(seed)
    function = function_of(tmp_path / "guarded.py", program(chance))
    first = np.arange(8), np.arange(8), np.arange(64).reshape(8, 8), 2, 3
    made = pipeline.specialise(function, first)

    def again(*values):
        given = arguments_of(function, values)
        if (outputs := interpreting.interpret(made.graph, made.graph, given)) is None:
            raise GuardError
        return made.rebuild(outputs, given)

    assert observed(again, first) == observed(function, first)
    for case in (arguments(chance) for _ in range(40)):
        try:
            actual = observed(again, case)
        except GuardError:
            continue
        assert actual == observed(function, case), case


def test_a_loop_variable_read_after_its_loop_does_not_tie_the_loop_outside():
    def steps(out, most):
        for i in range(len(out)):
            for k in range(most):
                if k * k > i:
                    break
            out[i] = k

    kernel = clef.jit(steps)
    assert kernel.compilation(np.zeros(9), 3).regions[0].shape == "dense"
    out = np.zeros(6)
    kernel(out, 3)
    assert out.tolist() == [1, 2, 2, 2, 2, 2]
    with pytest.raises(UnboundLocalError):
        kernel(out, 0)
