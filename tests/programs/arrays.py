"""Functions of arrays: slices, broadcasting, loops over elements and aliases."""

import numpy as np
from hypothesis import strategies as st

from programs.writer import Writer, indented

DTYPES = ("float64", "int64", "float32", "int32", "uint8", "int8", "int16", "uint32")
# Slices that have the same length as one another, given an even `n` of at least 6.
SLICES = {
    "whole": ("", "", "[::-1]", "[:n + 3]", "[-n:]"),
    "short": ("[1:]", "[:-1]", "[-2::-1]", "[:0:-1]"),
    "half": ("[::2]", "[1::2]", "[n // 2:]", "[::-2]"),
    "three": ("[:3]", "[-3:]", "[1:6:2]", "[-1:-4:-1]"),
}
ARRAY_INPUTS = """
def inputs(case=0):
    n = (6, 18, 260)[case]
    random = np.random.default_rng(case)
    a, b, c = (random.integers(-9, 100, n).astype(np.{main}) for _ in range(3))
    d = random.integers(-9, 100, n).astype(np.{other})
    m = random.integers(-9, 100, (n, n)).astype(np.{main})
    p = random.integers(-3, 4, (n, n)).astype(np.{main})
    return a, {b}, c, d, {m}, p, random.integers(-n, n, n), n, case
"""


class ArrayWriter(Writer):
    """`a`, `b` and `c` are vectors, and `m` and `p` square matrices, of the main dtype.

    `d` is a vector of another dtype, and `keys` holds indices. `p` is never written, so sums of
    its products are exact. An expression is a pair of text and dtype.
    """

    def __init__(self, draw):
        super().__init__(draw)
        self.main, self.other = np.dtype(self.pick(*DTYPES)), np.dtype(self.pick(*DTYPES))
        self.views = []
        self.results = []

    def place(self, shape):
        if shape == "matrix":
            return self.pick("m", "m.T", "m[::-1]", "m[:, ::-1]"), self.main
        name = self.pick("a", "b", "c", "d", "a", "m[1]", "m[:, -2]", *self.views)
        return name + self.pick(*SLICES[shape]), self.other if name == "d" else self.main

    def expression(self, shape, depth):
        if depth == 0:
            return self.place(shape)
        a, dtype = self.expression(shape, depth - 1)
        match self.pick("binary", "binary", "constant", "choice", "shaped"):
            case "binary":
                b, other = self.place("whole" if shape == "matrix" else shape)
                if shape == "matrix":
                    b += self.pick("", "[:, None]", "[None, :]", "[:1]")
                text = self.pick(*(f"({a} {op} {b})" for op in "+-*"), f"np.maximum({a}, {b})")
                return text, np.result_type(dtype, other)
            case "constant":
                floats, integers = ("* 0.5", "/ 3.0", "- 1"), ("// 3", "% 7", ">> 1", "+ 100")
                return f"({a} {self.pick(*(floats if dtype.kind == 'f' else integers))})", dtype
            case "choice":
                b, other = self.place(shape)
                if self.pick(True, False):
                    return f"np.where({b} > 40, {a}, {b})", np.result_type(dtype, other)
                return self.pick(f"np.clip({a}, 2, 50)", f"np.abs({a})", f"np.flip({a})"), dtype
            case _:
                b, other = self.shaped(shape, depth - 1)
                return f"({a} + {b})", np.result_type(dtype, other)

    def exact(self, shape, depth):
        """An expression whose sums are the same in any order."""
        text, dtype = self.expression(shape, depth)
        if dtype.kind == "f":
            return f"np.floor(np.clip({text}, -8, 8))", dtype
        # An integer may yet be multiplied by `p`, and summed as a float.
        return f"({text} % 8)" if self.main.kind == "f" else text, dtype

    def shaped(self, shape, depth):
        """A product, a reduction along an axis or a gather."""
        vector, dtype = self.exact("whole", depth)
        joint = np.result_type(dtype, self.main)
        if shape == "matrix":
            return self.pick(
                (f"np.outer({vector}, p[0])", joint),
                ("(p @ p.T)", self.main),
                (f"({self.exact('matrix', 0)[0]} @ p)", self.main),
            )
        matrix, axis = self.exact("matrix", 0)[0], self.pick(0, 1, -1)
        text, dtype = self.pick(
            (f"(p @ {vector})", joint),
            (f"({vector} @ p)", joint),
            (f"{matrix}.sum(axis={axis})", np.zeros(1, self.main).sum().dtype),
            (f"np.max(m, axis={axis})", self.main),
            (f"{vector}[keys]", dtype),
        )
        return text + self.pick(*SLICES[shape]), dtype

    def converted(self, text, dtype, target):
        if dtype.kind == "f" and target.kind != "f":
            text = f"({text} > 20)"  # C leaves undefined the conversion of a float out of range.
        return text if dtype == target else f"{text}.astype(np.{target})"

    def update(self):
        shape = self.pick("short", "whole", "half", "three", "matrix")
        place, target = self.place(shape)
        mismatched = shape == "short" and self.pick(*[False] * 11, True)
        text, dtype = self.expression("half" if mismatched else shape, self.pick(1, 0, 2))
        if not np.can_cast(dtype, target, "same_kind"):
            text = self.converted(text, dtype, target)
        place = place if place.endswith("]") else f"{place}[:]"
        operator = self.pick("=", "+=", "-=", "*=")
        if operator == "=" and shape != "matrix" and not text.startswith("("):
            # NumPy does not buffer `x[...] = view` between overlapping vectors of unequal strides
            # (`m[:, 4] = m[1]`), so the result would depend on the direction of its copy.
            text += ".copy()"
        return [f"{place} {operator} {text}"]

    def shift(self):
        name = self.pick("a", "b", "d", "m", "m[:, 0]")
        target, source = self.shuffled(SLICES["short"])[:2]
        return [f"{name}{target} {self.pick('=', '+=')} {name}{source}"]

    def element(self, i):
        """For `i` from 1 to n - 2 every index is in range but the last."""
        safe = (i, i, i, f"{i} - 1", f"{i} + 1", f"n - 1 - {i}", f"-{i}", f"{i} // 2", "0")
        index = self.pick(*safe, f"keys[{i}]", f"keys[{i}]", *safe, f"2 * {i}")
        return self.pick(f"a[{index}]", f"b[{index}]", f"c[{index}]", f"m[{i}, {index}]")

    def plain_loop(self):
        i = self.fresh("i")
        bounds = self.pick(*["1, n - 1"] * 6, "n - 2, 0, -1", "1, n - 1, 2", "n // 2", "n + 1")
        lines = []
        for _ in range(self.pick(1, 2)):
            value = f"{self.element(i)} {self.pick('+', '-', '*')} {self.element(i)}"
            store = f"{self.element(i)} {self.pick('=', '+=')} {value}"
            match self.pick("store", "store", "guarded", "total", "nest", "row"):
                case "store":
                    lines += [store]
                case "guarded":
                    lines += [f"if {self.element(i)} > 30:", f"    {store}"]
                case "total":
                    lines += [f"total += {value}"]
                case "row":
                    lines += [f"m[{i}, :{i}] += {self.pick('a', 'm[0]', f'm[:, {i}]')}[:{i}]"]
                case _:
                    j = self.fresh("j")
                    read = self.pick(f"a[{j}]", f"m[{j}, {i}]", f"m[{i} - 1, {j} - 1]")
                    write = self.pick(f"m[{i}, {j}]", f"b[{i}]", f"c[{j}]")
                    lines += [f"for {j} in range({self.pick('n', i)}):", f"    {write} += {read}"]
        return [f"for {i} in range({bounds}):", *indented(lines)]

    def rebinding(self):
        first, second = self.shuffled("abc")[:2]
        match self.pick("swap", "new", "alias"):
            case "swap":
                return [f"{first}, {second} = {second}, {first}"]
            case "alias":
                return [f"{first} = {second}"]
            case _:
                text = self.converted(*self.expression("whole", 1), self.main)
                return [f"{first} = {self.pick(f'{text} + 1', f'{text}.copy()')}"]

    def definition(self):
        name = self.fresh("value")
        match self.pick("reduction", "view", "array"):
            case "view":
                text = self.pick("a[::-1]", "b[:]", "m[2]", "m.T[0]", "c")
                self.views.append(name)
            case "array":
                text = self.expression(self.pick(*SLICES, "matrix"), 2)[0]
            case _:
                operand = self.exact(self.pick(*SLICES, "matrix"), self.pick(0, 1))[0]
                dot = f"{self.exact('whole', 0)[0]} @ p[1]"
                text = self.pick(f"{operand}.sum()", f"np.min({operand})", dot)
        self.results.append(name)
        return [f"{name} = {text}"]

    def statement(self, depth):
        # Names are defined only at the top level, so that each is bound on every path.
        outer = ["define", "define", "if", "repeat", "repeat"] * (depth == 0)
        inner = ["rebind"] * depth
        match self.pick("update", "update", "shift", "loop", "loop", "rebind", *outer, *inner):
            case "shift":
                return self.shift()
            case "update":
                return self.update()
            case "loop":
                return self.plain_loop()
            case "rebind":
                return self.rebinding()
            case "define":
                return self.definition()
            case "if":
                lines = [f"if {self.pick('flag == 1', 'a[0] > b[1]')}:", *self.suite(1, (1, 2))]
                return [*lines, "else:", *self.suite(1, (1,))] if self.pick(False, True) else lines
            case _:
                return [f"for _ in range({self.pick('3', 'flag')}):", *self.suite(1, (2, 1))]

    def suite(self, depth, lengths):
        blocks = [self.statement(depth) for _ in range(self.pick(*lengths))]
        return indented(line for block in blocks for line in block)


@st.composite
def array_programs(draw):
    writer = ArrayWriter(draw)
    lines = ["import numpy as np", "", "def kernel(a, b, c, d, m, p, keys, n, flag):"]
    lines += ["    total = a[0]", *writer.suite(0, (3, 2, 4, 5))]
    lines += [f"    return {', '.join(['a', 'b', 'c', 'total', *writer.results])}"]
    inputs = ARRAY_INPUTS.format(
        main=writer.main,
        other=writer.other,
        b=writer.pick("b", "b", "b", "b", "b[::-1]", "np.repeat(b, 2)[::2]", "a", "m[0]"),
        m=writer.pick("m", "m", "m.T"),
    )
    return "\n".join([*lines, inputs])
