"""Functions that tangle names: arrays rebound, viewed and written under every kind of exit."""

from hypothesis import strategies as st

from programs.writer import Writer, indented

PREAMBLE = """import numpy as np

def either(x, y, n):
    if n % 2:
        return x
    x = y if n % 3 else x + 1
    return x

def descend(x, n):
    if n <= 0:
        return x
    x[n % 2] += 1
    return descend(x[::-1], n - 1) if n % 3 else descend(x.copy(), n - 1)

def kernel(a, b, n):
    c, d, k, count, maybe = a + 1, b[::-1], n, 0, None
    def note(x):
        nonlocal count, d
        count += 1
        if count % 3 == 0:
            d = x
        return count
"""
NAMES = "abcd"


class TangleWriter(Writer):
    def condition(self):
        array = self.pick(*NAMES)
        return self.pick(
            f"(k + n) % {self.pick(2, 3)} == 0", f"{array}[1] % 2 == 0", "maybe is None", "k > 4"
        )

    def array(self):
        x, y = self.shuffled(NAMES)[:2]
        chosen = f"({x} if {self.condition()} else {y})"
        views = (x, f"{x}[::-1]", f"{x}[:]", chosen, f"either({x}, {y}, k)", f"({x}, {y})[k % 2]")
        return self.pick(*views, f"({x} + {y})", f"descend({x} + 0, k % 4)")

    def simple(self):
        x, y = self.shuffled(NAMES)[:2]
        return self.pick(
            f"{x} = {self.array()}",
            f"{x}, {y} = {y}, {x}",
            f"{x}, {y} = {self.array()}, {self.array()}",
            f"{self.array()}[k % 4] += {y}[0] + 1",
            f"{x}[{self.pick(*['k % 4'] * 7, 'k')}] = k + 10",
            f"{x} += {self.array()}",
            f"{x}[1:] = {y}[:-1].copy()",
            f"k = (k + int({x}[2])) % 7",
            f"k += note({self.array()}) % 2",
            f"maybe = {self.pick('None', x)}",
            f"if maybe is not None: {self.pick('maybe[3] -= 1', f'{x} = maybe')}",
        )

    def statement(self, depth, in_loop):
        kinds = ["simple"] * 3 + ["if", "if", "for", "while"] * (depth > 0)
        match self.pick(*kinds, *["exit"] * (depth < 3)):
            case "simple":
                return [self.simple()]
            case "exit":
                leave = self.pick(self.result(), *["break", "continue"] * in_loop * 2)
                return [f"if {self.condition()}:", f"    {leave}"]
            case "if":
                lines = [f"if {self.condition()}:", *self.suite(depth - 1, in_loop)]
            case "for":
                subject = self.pick(
                    "range(n % 3)", "range(2)", "(0, 1)", f"{self.pick(*NAMES)}[2:]"
                )
                lines = [f"for _ in {subject}:", *self.suite(depth - 1, True)]
            case _:
                turn = self.fresh("turn")
                lines = [f"{turn} = 0", f"while ({turn} := {turn} + 1) < n % 4:"]
                lines += self.suite(depth - 1, True)
        return [*lines, "else:", *self.suite(0, in_loop)] if self.pick(0, 0, 1) else lines

    def suite(self, depth, in_loop):
        count = self.pick(1, 2, 3) + depth // 3
        return indented(line for _ in range(count) for line in self.statement(depth, in_loop))

    def result(self):
        return f"return {self.pick(*NAMES)}, {self.pick(*NAMES)}, k, count, maybe"


@st.composite
def tangled_programs(draw):
    writer = TangleWriter(draw)
    return PREAMBLE + "\n".join([*writer.suite(3, False), *indented([writer.result()]), ""])
