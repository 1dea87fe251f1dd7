"""Functions of numbers, with every kind of control flow."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

from programs.writer import Writer, indented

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
