"""Whole Bril programs that are well typed, end, and read no memory before they set it.

They may leak. Some are careless, and about a third of their runs fail.
"""

import json
from typing import NamedTuple

from hypothesis import strategies as st

from programs.bril_control import DEEPEST
from programs.bril_memory import POINTER, TABLE, WINDOW, MemoryWriter
from programs.bril_values import EXTREMES, Bounded
from programs.writer import Writer

# Once this many instructions are spent on a function's statements, only simple ones are added.
ROOM_IN_MAIN, ROOM_IN_CALLEE = 45, 14


class Case(NamedTuple):
    text: str  # its `# ARGS:` line has the first of `arguments`
    json: str
    arguments: list[tuple]  # for several runs, as `evaluate` takes them
    words: list[tuple[str, ...]]  # the same, as a command line has them
    features: frozenset[str]


class Signature(NamedTuple):
    name: str
    parameters: list[tuple[str, str]]
    returns: str | None


class FunctionWriter(MemoryWriter):
    """The parameter `n` is in 0..4, and shrinks at each call from a callee, so recursion ends."""

    def __init__(self, program, signature):
        super().__init__(program)
        self.name, self.parameters, self.returns = signature
        self.ending = self.fresh("end")
        self.limit = 0
        for name, type_ in self.parameters:
            if name in ("m", "n"):
                self.bounded.append(Bounded(name, *{"m": (1, 3), "n": (0, 4)}[name]))
            elif type_ == TABLE:
                self.table = name
            else:
                (self.pointers if type_ == POINTER else self.pools[type_]).append(name)

    def statement(self):
        weights = {self.assign: 4, self.swap: 0.5, self.show: 0.7}
        if self.pointers:
            weights |= {self.access: 10, self.alias: 2, self.release: 0.4 * self.program.careless}
        if self.program.callees and (self.name == "main" or not self.loops):
            weights[self.call] = 3
        if self.program.has_room() and self.depth < DEEPEST:
            weights |= {self.conditional: 1.5, self.thresholds: 1, self.guarded: 1, self.escape: 1}
            weights[self.scratch] = 1.0 * bool(self.pointers)
            if self.loops < DEEPEST - 1:
                weights |= dict.fromkeys(self._loops(), 1)
        self.random.choices(list(weights), list(weights.values()))[0]()

    def innermost(self):
        if self.pointers and self.chance(0.7):
            self.access()
            self.block(0, 0, 1, 2)
        else:
            self.block(1, 1, 2, 3)

    def _loops(self):
        return [getattr(self, shape) for shape in self.program.shapes]

    def call(self):
        callee = self.pick(*self.program.callees)
        if self.name == "main":
            self._call(callee, self.pick("n", "m", self.constant(2)))
        else:
            self.note("recursion" if callee.name == self.name else "call from a callee")
            deeper = self.compare("gt", "n", 0)
            self.either(deeper, lambda: self._call(callee, self.integer("sub", "n", 1)))

    def _call(self, callee, depth):
        self.note("call")
        args = [depth, *(self._argument(type_) for _, type_ in callee.parameters[1:])]
        if self.pointers:
            self.note("aliased arguments" if args[2] == args[3] else "pointer arguments")
        if callee.returns is None:
            self.effect("call", *args, funcs=[callee.name])
        elif callee.returns == POINTER:
            self.note("returned pointer")
            dest = self.pick(*self.pointers)
            self.compute(POINTER, "call", *args, dest=dest, funcs=[callee.name])
        else:
            result = self.compute(callee.returns, "call", *args, funcs=[callee.name])
            self.absorb(result, callee.returns)

    def _argument(self, type_):
        if type_ == POINTER:
            return self.some_pointer()
        return self.table if type_ == TABLE else self.atom(type_)

    def leave(self):
        if self.name != "main":
            self._return()
        elif self.chance(0.6):
            self.jump(self.ending)
        else:
            self._print_pools()
            self.effect("ret")

    def _return(self):
        if self.returns == POINTER:
            self.effect("ret", self.some_pointer())
        elif self.returns:
            self.effect("ret", self.operand(self.returns))
        else:
            self._print_pools()
            self.effect("ret")

    def _print_pools(self):
        self.effect("print", *(name for pool in self.pools.values() for name in pool))

    def _set_up_memory(self):
        elements = ["int"] * self.pick(1, 2, 2)
        if len(elements) == 1 and self.chance(0.6):
            elements.append(self.pick(*self.program.types))
        for element in elements:
            size = WINDOW + self.pick(0, 0, 1, 2)
            self.owners.append((self.allocate(size, element), size, element))
        if len(elements) > 1:
            self.note("several allocations")
        integers = [owner for owner, _, element in self.owners if element == "int"]
        for name, owner in zip("pq", integers * 2, strict=False):
            self.pointers.append(self.compute(POINTER, "id", owner, dest=name))
        if self.chance(0.4):
            self.some_pointer("q")
        if self.program.tables:
            self.make_table()

    def _finish_main(self):
        self.label(self.ending)
        self._print_pools()
        for pointer in self.pointers:
            self.effect("print", self.compute("int", "load", pointer))
        for owner, size, element in self.owners:
            self.dump(owner, size, element)
            if self.chance(0.8):
                self.effect("free", owner)

    def function(self):
        self.program.current, is_main = self, self.name == "main"
        for name in ("y", "z")[: 1 + is_main]:
            self.integer("id", self.atom(), dest=name)
            self.pools["int"].append(name)
        if is_main and self.program.memory:
            self._set_up_memory()
        room = ROOM_IN_MAIN - 10 * len(self.program.callees) if is_main else ROOM_IN_CALLEE
        self.limit = len(self.code) + room
        self.block(0, 1)
        if is_main or self.chance(0.4):
            self.pick(*self._loops())()
        while self.program.has_room():
            self.pick(self.statement, self.statement, self.statement, *self._loops()[:is_main])()
        if is_main:
            called = {name for each in self.code for name in each.get("funcs", ())}
            for callee in self.program.callees:
                if callee.name not in called:
                    self._call(callee, "m")
            self._finish_main()
        else:
            self._return()
        return Signature(self.name, self.parameters, self.returns), self._pruned()

    def _pruned(self):
        used = {label for each in self.code for label in each.get("labels", ())}
        code = [each for each in self.code if "op" in each or each["label"] in used]
        return [*self.constants.values(), *code]


class ProgramWriter(Writer):
    def __init__(self, draw, shapes, careless):
        super().__init__(draw)
        chance = self.random.random
        self.shapes = self.shuffled(shapes)
        self.careless = chance() < 0.45 if careless is None else careless
        self.memory = chance() < 0.8
        self.tables = self.memory and chance() < 0.3
        self.types = ["int", *(each for each in ("bool", "float", "char") if chance() < 0.35)]
        self.features = {*self.types[1:], *["memory"] * self.memory}
        self.callees = [self._signature(name) for name in "fg"[: self.pick(0, 0, 0, 1, 1, 2)]]
        self.current = None

    def has_room(self):
        return len(self.current.code) < self.current.limit

    def _signature(self, name):
        parameters = [("n", "int"), ("x", "int")]
        parameters += [("p", POINTER), ("q", POINTER)] * self.memory
        parameters += [("table", TABLE)] * self.tables + self._others()
        return Signature(name, parameters, self.pick(None, *self.types, *[POINTER] * self.memory))

    def _others(self):
        return [(f"{type_[0]}0", type_) for type_ in self.types[1:]]

    def _arguments(self, main):
        x = self.pick(*EXTREMES) if self.random.random() < 0.2 else self.random.randint(-9, 20)
        # A shell would take these for the end of a word, or of the line.
        plain = {" ": "b", "#": "c"}
        others = (main.literal(type_) for type_ in self.types[1:])
        sizes = self.pick(0, 1, 2, 3, 3, 4, 4), self.pick(1, 2, 3)
        return *sizes, x, *(plain.get(each, each) for each in others)

    def case(self):
        parameters = [("n", "int"), ("m", "int"), ("x", "int"), *self._others()]
        signatures = [Signature("main", parameters, None), *self.callees]
        writers = [FunctionWriter(self, each) for each in signatures]
        functions = [each.function() for each in writers]
        runs = [self._arguments(writers[0]) for _ in range(3)]
        words = [tuple(map(_word, run)) for run in runs]
        numbers = [tuple(ord(x) if isinstance(x, str) else +x for x in run) for run in runs]
        text = f"# ARGS: {' '.join(words[0])}\n" + "".join(_text(*each) for each in functions)
        document = {"functions": [_json(*each) for each in functions]}
        return Case(text, json.dumps(document), numbers, words, frozenset(self.features))


def _word(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def _line(item):
    if "label" in item:
        return f".{item['label']}:"
    words = [item["op"], *(f"@{each}" for each in item.get("funcs", ())), *item.get("args", ())]
    words += [f".{each}" for each in item.get("labels", ())]
    if "value" in item:
        words.append(f"'{item['value']}'" if item["type"] == "char" else _word(item["value"]))
    dest = f"{item['dest']}: {item['type']} = " if "dest" in item else ""
    return f"  {dest}{' '.join(words)};"


def _text(signature, code):
    parameters = ", ".join(f"{name}: {type_}" for name, type_ in signature.parameters)
    returns = f": {signature.returns}" if signature.returns else ""
    return "\n".join([f"@{signature.name}({parameters}){returns} {{", *map(_line, code), "}\n"])


def _typed(fields, type_):
    def spelled(text):
        return {"ptr": spelled(text[4:-1])} if text.startswith("ptr<") else text

    return {**fields, "type": spelled(type_)} if type_ else fields


def _json(signature, code):
    args = [_typed({"name": name}, type_) for name, type_ in signature.parameters]
    instructions = [_typed(each, each.get("type")) for each in code]
    return _typed({"name": signature.name, "args": args, "instrs": instructions}, signature.returns)


@st.composite
def programs(draw, shapes=("tangle", "counted"), careless=None):
    """With `careless=False` no run fails; by default that is left to chance."""
    return ProgramWriter(draw, shapes, careless).case()


def graphs(careless=None):
    """Arbitrary control flow, irreducible and with many exits."""
    return programs(("tangle",), careless)


def loop_nests(careless=None):
    return programs(("counted",), careless)
