"""The straight-line part of a written Bril function: values, conditions and arithmetic.

Every variable in a pool is defined on entry, so any statement may follow any other.
"""

from typing import NamedTuple

LARGEST, SMALLEST = 2**63 - 1, -(2**63)
EXTREMES = (LARGEST, SMALLEST, LARGEST - 1, SMALLEST + 1, 2**62, 2**32, -(2**31), 2**53 + 1)
FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, 0.1, 2.0, 3.0, -2.5, 1e10, 1e-10, 1e308, 5e-324, 2.0**-18)
CHARS = "az0 #%é€\ufffd🐱"
ORDERS = ("lt", "le", "gt", "ge", "eq")


class Bounded(NamedTuple):
    """An integer variable that nothing assigns while it is in scope."""

    name: str
    low: int
    high: int


class ValueWriter:
    def __init__(self, program):
        self.program, self.random = program, program.random
        self.pick, self.fresh, self.note = program.pick, program.fresh, program.features.add
        self.code, self.constants = [], {}
        self.pools = {"int": [], "bool": [], "float": [], "char": []}
        self.bounded = []

    def chance(self, probability):
        return self.random.random() < probability

    def hazard(self, probability=0.15):
        """Whether to leave out, this time, what keeps an operation from failing."""
        return self.program.careless and self.chance(probability)

    def effect(self, op, *args, **fields):
        self.code.append({"op": op, "args": list(args), **fields})

    def compute(self, type_, op, *args, dest=None, **fields):
        dest = dest or self.fresh("t")
        self.effect(op, *args, dest=dest, type=type_, **fields)
        return dest

    def integer(self, op, *operands, dest=None):
        return self.compute("int", op, *map(self.named, operands), dest=dest)

    def compare(self, op, left, right):
        return self.compute("bool", op, self.named(left), self.named(right))

    def named(self, operand):
        return operand if isinstance(operand, str) else self.constant(operand)

    def constant(self, value, type_="int"):
        """Most constants are made once, on entry."""
        if self.chance(0.1):
            return self.compute(type_, "const", value=value)
        made = {"op": "const", "dest": self.fresh("k"), "type": type_, "value": value}
        return self.constants.setdefault((type_, repr(value)), made)["dest"]

    def literal(self, type_):
        if type_ != "int":
            return self.pick(*{"bool": (False, True), "float": FLOATS, "char": CHARS}[type_])
        if self.chance(0.08):
            self.note("extreme integer")
            return self.pick(*EXTREMES)
        return self.pick(0, 1, 1, 2, 2, 3, 4, 5, 7, -1, -2)

    def variable(self, type_="int"):
        return self.pick(*self.pools[type_])

    def atom(self, type_="int"):
        if not self.pools[type_] or self.chance(0.2):
            return self.constant(self.literal(type_), type_)
        if type_ == "int" and self.bounded and self.chance(0.35):
            return self.pick(*self.bounded[-3:]).name
        return self.variable(type_)

    def remainder(self, dividend, divisor, dest=None):
        self.note("remainder")
        factors = self.program.shuffled([self.integer("div", dividend, divisor), divisor])
        return self.integer("sub", dividend, self.integer("mul", *factors), dest=dest)

    def divisor(self):
        if self.hazard(0.7):
            return self.atom()
        if (positive := [each.name for each in self.bounded if each.low > 0]) and self.chance(0.3):
            return self.pick(*positive)
        self.note("division by a constant")
        return self.pick(1, 2, 2, 3, 4, 7, 8, 10, -1, -2, -4, 2**32, SMALLEST, LARGEST)

    def value(self, type_="int", dest=None):
        """A new value of the type."""
        return getattr(self, f"_{type_}")(dest)

    def operand(self, type_="int"):
        return self.value(type_) if self.chance(0.3) else self.atom(type_)

    def _int(self, dest):
        match self.pick("add", "add", "add", "sub", "sub", "mul", "mul", "div", "%", "undo", "id"):
            case "div":
                return self.integer("div", self.operand(), self.divisor(), dest=dest)
            case "%":
                return self.remainder(self.operand(), self.divisor(), dest)
            case "undo":
                # Most of these are identities only until something overflows or is rounded.
                first, second = self.program.shuffled(self.pick(("mul", "div"), ("add", "sub")))
                by = self.divisor()
                return self.integer(second, self.integer(first, self.atom(), by), by, dest=dest)
            case "id":
                return self.integer("id", self.atom(), dest=dest)
            case op:
                return self.integer(op, self.operand(), self.atom(), dest=dest)

    def _bool(self, dest):
        match self.pick("int", "int", "int", "offset", "logic", "not", "float", "char"):
            case "logic":
                operands = self.operand("bool"), self.value("bool")
                return self.compute("bool", self.pick("and", "or"), *operands, dest=dest)
            case "not":
                return self.compute("bool", "not", self.operand("bool"), dest=dest)
            case "float" | "char" as type_ if self.pools[type_]:
                op, operands = type_[0] + self.pick(*ORDERS), (self.atom(type_), self.atom(type_))
            case "offset":
                base = self.atom()
                moved = self.integer(self.pick("add", "sub", "mul"), base, self.literal("int"))
                op, operands = self.pick(*ORDERS), (moved, self.pick(base, self.atom()))
            case _:
                op, operands = self.pick(*ORDERS), (self.operand(), self.atom())
        return self.compute("bool", op, *operands, dest=dest)

    def _float(self, dest):
        if self.chance(0.05):
            self.note("bit cast")
            return self.compute("float", "bits2float", self.atom(), dest=dest)
        op = self.pick("fadd", "fadd", "fsub", "fmul", "fdiv")
        return self.compute("float", op, self.operand("float"), self.atom("float"), dest=dest)

    def _char(self, dest):
        if self.hazard(0.5):
            code = self.integer(
                "add", self.compute("int", "char2int", self.atom("char")), self.atom()
            )
        else:
            code = self.integer("add", self.remainder(self.atom(), 4), self.pick(100, 0x7F, 0xFFFF))
        return self.compute("char", "int2char", code, dest=dest)

    def condition(self):
        return self.atom("bool") if self.pools["bool"] and self.chance(0.25) else self.value("bool")

    def absorb(self, value, type_="int"):
        """Let a value have a say in what is printed."""
        if not self.pools[type_]:
            self.effect("print", value)
            return
        total = self.variable(type_)
        if type_ == "int" and self.chance(0.3):
            self.integer("add", self.integer("mul", total, 3), value, dest=total)
        elif type_ == "char":
            self.compute(type_, "id", value, dest=total)
        else:
            ops = {"int": ("add", "add", "sub"), "float": ("fadd", "fmul"), "bool": ("and", "or")}
            self.compute(type_, self.pick(*ops[type_]), total, value, dest=total)

    def assign(self):
        type_ = self.pick("int", *(each for each, pool in self.pools.items() if pool))
        if self.chance(0.5):
            self.value(type_, self.variable(type_))
        elif type_ == "char":
            self.absorb(self.compute("int", "char2int", self.operand("char")))
        else:
            self.absorb(self.operand(type_), type_)

    def exchange(self, first, second, type_):
        held = self.compute(type_, "id", first)
        self.compute(type_, "id", second, dest=first)
        self.compute(type_, "id", held, dest=second)

    def swap(self):
        self.exchange(*self.random.sample(self.pools["int"], 2), "int")

    def show(self):
        names = [name for pool in self.pools.values() for name in pool]
        self.effect("print", *self.random.sample(names, self.pick(0, 1, 1, 1, 1, 2, 2)))
