"""Scripts that differ in names, in the order of independent statements, or in meaning."""

import re
from dataclasses import dataclass

from hypothesis import strategies as st

from programs.scalars import ScalarWriter, Scope
from programs.writer import indented


@dataclass(frozen=True)
class ScriptVariants:
    original: str
    renamed: str
    reordered: str
    prints_swapped: str


@st.composite
def script_variants(draw):
    """Strands of statements that share no variable, interleaved in two ways and then printed."""
    writer = ScalarWriter(draw)
    before, inside, results = [], [], []
    for _ in range(writer.pick(2, 3)):
        a, b, x, v = (writer.fresh(prefix) for prefix in "abxv")
        scope = Scope((a, b), (x,), in_function=False)
        start = [f"{a} = {writer.pick(3, -7, 40)}", f"{b} = {writer.pick(5, 3)}", f"{x} = 0.75"]
        blocks = [writer.statement(scope, 2) for _ in range(writer.pick(1, 2, 3))]
        before.append([*([line] for line in start), [f"{v} = np.arange(4)"], *blocks])
        update = writer.pick(f"{v}[1:] += {a}", f"{v}[2] = {b}", f"{v} = {v} + {b}")
        inside.append([writer.assignment(scope), [update]])
        results.append(f"{a}, {b}, {x}, {v}")
    turns = [number for number, strand in enumerate(before) for _ in strand]
    inner_turns = [number for number, strand in enumerate(inside) for _ in strand]
    # Two strands can compute the same values; the label keeps their prints distinct.
    prints = [f"print({number}, {values})" for number, values in enumerate(results)]

    def interleaved(strands, order):
        pending = [iter(strand) for strand in strands]
        return [line for number in order for line in next(pending[number])]

    def script(order, inner_order, ending):
        loop = ["for turn0 in range(3):", *indented(interleaved(inside, inner_order))]
        body = [*interleaved(before, order), *loop, *ending]
        return "\n".join(["import math", "import numpy as np", *body, ""])

    order, inner_order = writer.shuffled(turns), writer.shuffled(inner_turns)
    original = script(order, inner_order, prints)
    variable = re.compile(r"\b[a-z]+\d+\b")
    names = writer.shuffled(sorted(set(variable.findall(original)), reverse=True))
    return ScriptVariants(
        original=original,
        renamed=variable.sub(lambda match: f"name_{names.index(match[0])}", original),
        reordered=script(order[::-1], inner_order[::-1], prints),
        prints_swapped=script(order, inner_order, [prints[1], prints[0], *prints[2:]]),
    )
