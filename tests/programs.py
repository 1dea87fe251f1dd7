"""Hypothesis strategies for the source text of programs, and the comparison of their outcomes.

A generated function is a whole kernel file, so a failing example can be saved and given to the
commands. Its `inputs(case)` has three cases, of which the last may be too large to interpret.
No result depends on an order that NumPy leaves open, so outcomes are compared exactly.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from hypothesis import strategies as st

SMALL_CASES = (0, 1)
LARGE_CASE = 2


@dataclass(frozen=True)
class Outcome:
    result: object
    arguments: tuple
    error: type | None


def outcome(function, arguments, **keywords):
    """Call a function. Errors that no generated program raises, such as a refusal, propagate."""
    try:
        with np.errstate(all="ignore"):
            return Outcome(function(*arguments, **keywords), arguments, None)
    except (ArithmeticError, IndexError, ValueError) as error:
        return Outcome(None, arguments, type(error))


def assert_same_outcome(actual, expected, label="", rtol=0.0):
    assert actual.error is expected.error, f"{label}: {actual.error}, expected {expected.error}"
    assert_same_value(actual.result, expected.result, f"{label} result", rtol)
    assert_same_value(actual.arguments, expected.arguments, f"{label} arguments", rtol)


def assert_same_value(actual, expected, label, rtol):
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple) and len(actual) == len(expected), f"{label}: {actual!r}"
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same_value(*pair, f"{label}[{position}]", rtol)
    elif type(expected) is float and not rtol:
        # Python fixes the sign of a zero; NumPy's minimum and sum do not.
        assert isinstance(actual, float), f"{label}: {actual!r}"
        assert float(actual).hex() == expected.hex(), f"{label}: {actual}, expected {expected}"
    elif rtol and np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=rtol, err_msg=label, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=label, strict=True)


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    """Makes every choice from one drawn seed.

    With a draw for each choice, Hypothesis spends most of a short run on near copies of a few
    programs. The price is that examples do not shrink, which at a compile a step they hardly could.
    """

    def __init__(self, draw):
        self.random = draw(st.randoms(use_true_random=True))
        self.names = 0

    def pick(self, *options):
        return self.random.choice(options)

    def shuffled(self, options):
        return self.random.sample(options, len(options))

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"


# Scalar programs

VARIABLE_BITS = 24
EXPRESSION_BITS = 52  # Such an integer is also exact as a float.


@dataclass(frozen=True)
class Scope:
    integers: tuple
    floats: tuple
    counters: tuple = ()  # never assigned, so that loops end
    helpers: tuple = ()
    in_loop: bool = False
    in_function: bool = True  # In a script nothing returns, and no division fails.


class ScalarWriter(Writer):
    def integer(self, scope, depth):
        """An expression, and a bound on the bits of its magnitude."""
        if depth == 0:
            if self.pick(False, False, True):
                return str(self.pick(1, 0, 2, 3, -1, 7, -8, 255)), 8
            return self.pick(*scope.integers, *scope.counters), VARIABLE_BITS
        (a, a_bits), (b, b_bits) = self.integer(scope, depth - 1), self.integer(scope, 0)
        bits = max(a_bits, b_bits) + 1
        match self.pick("sum", "sum", "product", "division", "bits", "shift", "call", "choice"):
            case "sum":
                text = f"({a} {self.pick('+', '-')} {b})"
            case "product":
                a, a_bits = self.narrowed(a, a_bits, EXPRESSION_BITS - b_bits)
                text, bits = f"({a} * {b})", a_bits + b_bits
            case "division":
                text = f"({a} {self.pick('//', '%')} {self.divisor(scope)})"
                bits = max(a_bits, VARIABLE_BITS) + 1
            case "bits":
                text = self.pick(f"({a} & {b})", f"({a} | {b})", f"({b} ^ {a})", f"(~{a})")
            case "shift":
                a, a_bits = self.narrowed(a, a_bits, EXPRESSION_BITS - 8)
                text, bits = f"({a} {self.pick('>>', '<<')} ({b} & 7))", a_bits + 8
            case "call":
                text = self.pick(f"min({a}, {b})", f"max({b}, {a})", f"abs({a})", f"(-{a})")
            case _:
                text = f"({a} if {self.condition(scope, 0)} else {b})"
        return self.narrowed(text, bits, EXPRESSION_BITS)

    def narrowed(self, text, bits, limit):
        if bits <= limit:
            return text, bits
        return f"({text} {self.pick('% 10007 - 5000', '& 0xFFFF', '% -1021')})", 16

    def stored(self, scope, depth=2):
        return self.narrowed(*self.integer(scope, depth), VARIABLE_BITS)[0]

    def divisor(self, scope):
        name = self.pick(*scope.integers)
        return self.pick("3", "-4", "8", f"({name} | 1)", name if scope.in_function else "5")

    def real(self, scope, depth):
        if depth == 0:
            return self.pick(*scope.floats, *scope.floats, "0.1", "-2.5", "1.0", "0.0")
        a, b = self.real(scope, depth - 1), self.real(scope, 0)
        match self.pick("arithmetic", "arithmetic", "mixed", "division", "call"):
            case "arithmetic":
                return f"({a} {self.pick('+', '-', '*')} {b})"
            case "mixed":
                whole = self.integer(scope, 1)[0]
                return self.pick(f"({a} + {whole})", f"float({whole})", f"({whole} / 7)")
            case "division":
                risky = self.pick(*scope.floats) if scope.in_function else "0.7"
                divisor = self.pick("3.0", "-0.5", f"(abs({b}) + 1.0)", risky)
                return f"({a} {self.pick('/', '/', '//', '%')} {divisor})"
            case _:
                return self.pick(f"min({a}, {b})", f"max({a}, {b})", f"math.sqrt(abs({a}))")

    def condition(self, scope, depth=1):
        name, relation = self.pick(*scope.integers), self.pick("<", ">=", "!=", "==", ">", "<=")
        if depth and self.pick(False, True):
            first, second = self.condition(scope, 0), self.condition(scope, 0)
            guarded = f"({name} != 0 and 100 // {name} {relation} 2)"
            return self.pick(
                f"({first} and {second})", f"({first} or not {second})", f"(not {first})", guarded
            )
        return self.pick(
            f"{name} {relation} {self.integer(scope, 0)[0]}",
            f"{self.pick(*scope.integers, *scope.counters)} % 3 {relation} 1",
            f"{self.pick(*scope.floats)} {relation} {self.real(scope, 0)}",
            f"-9 < {name} <= 40",
        )

    def assignment(self, scope):
        first, second = self.shuffled(scope.integers)[:2]
        real = self.pick(*scope.floats)
        match self.pick("integer", "float", "tuple", "integer", "call" if scope.helpers else ""):
            case "integer":
                return [f"{first} = {self.stored(scope)}"]
            case "tuple":
                return [f"{first}, {second} = {second}, {self.stored(scope, 1)}"]
            case "call":
                call = f"{self.pick(*scope.helpers)}({second}, {first}, x={self.real(scope, 1)})"
                pair = self.fresh("pair")
                whole = [f"{pair} = {call}", f"{first} = {pair}[0]"]
                return self.pick([f"{first}, {real} = {call}"], whole)
            case _:
                return [f"{real} {self.pick('=', '+=', '-=')} {self.real(scope, 2)}"]

    def statement(self, scope, depth):
        kinds = ["assign", "assign"]
        kinds += ["if", "for", "while"] * (depth > 0)
        kinds += ["break", "continue"] * scope.in_loop
        kinds += ["return"] * (scope.in_function and depth < 2)
        match kind := self.pick(*kinds):
            case "assign":
                return self.assignment(scope)
            case "if":
                lines = [f"if {self.condition(scope)}:", *self.suite(scope, depth - 1)]
                for clause in self.pick((), ("else",), ("elif", "else")):
                    header = "else:" if clause == "else" else f"elif {self.condition(scope)}:"
                    lines += [header, *self.suite(scope, depth - 1)]
                return lines
            case "for" | "while":
                counter, name = self.fresh("i"), self.pick(*scope.integers)
                inner = replace(scope, counters=(*scope.counters, counter), in_loop=True)
                if kind == "for":
                    bounds = self.pick("4", f"{name} % 7", f"{name} % 5, -2, -1", "1, 9, 3", "2, 2")
                    return [f"for {counter} in range({bounds}):", *self.suite(inner, depth - 1)]
                header = f"while {counter} < 6 and {self.condition(scope)}:"
                step = f"    {counter} += 1"
                return [f"{counter} = 0", header, step, *self.suite(inner, depth - 1)]
            case _:
                leave = self.result(scope) if kind == "return" else kind
                return [f"if {self.condition(scope)}:", f"    {leave}"]

    def suite(self, scope, depth, lengths=(1, 2, 3)):
        blocks = [self.statement(scope, depth) for _ in range(self.pick(*lengths))]
        return indented(line for block in blocks for line in block)

    def result(self, scope):
        """Every variable counts, so that little of the function is dead."""
        mixed = " + ".join(f"{2 * k + 1} * {name}" for k, name in enumerate(scope.integers))
        return f"return ({mixed}) % 1000003, {' - '.join(scope.floats)}"


@st.composite
def scalar_programs(draw):
    writer = ScalarWriter(draw)
    lines, helpers = ["import math"], ()
    for _ in range(writer.pick(1, 0, 2)):
        scope, name = Scope(("a", "b"), ("x",), helpers=helpers), writer.fresh("helper")
        lines += ["", f"def {name}(a, b, x):", *writer.suite(scope, 1)]
        lines += indented([writer.result(scope)])
        helpers += (name,)
    scope = Scope(("a", "b", "c"), ("x", "y"), helpers=helpers)
    lines += ["", "def kernel(a, b, c, x, y):", *writer.suite(scope, 2, (3, 4, 5))]
    lines += indented([writer.result(scope)])
    integers = [writer.random.randint(-bound, bound) for bound in writer.shuffled((1, 50, 2**20))]
    drawn = (*integers, writer.random.uniform(-100, 100), writer.pick(0.0, -0.0, 1e300, -3.0))
    cases = [(17, -5, 1234, 0.3, -7.25), (-3, 8, 1, 12.5, 0.01), drawn]
    return "\n".join([*lines, "", "def inputs(case=0):", f"    return {cases}[case]", ""])


# Scripts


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


# Array programs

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
