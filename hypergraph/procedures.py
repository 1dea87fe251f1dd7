"""Imperative code on raw memory, as a function of the hypergraph. Worklists are written in it.

Before scheduling, each access and each call of C is an `effect` on one state, so no rule forwards,
merges or reorders it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import Attributes, Function, Wire
from clef.hypergraph.types import CONSOLE, I1, I8, I32, I64, Buffer, Scalar, Type, item_of
from clef.hypergraph.variables import Key, Level, Variables

# The console's state stands for the memory too.
_STATE = Key("state", 0, CONSOLE)
CLOCK_MONOTONIC = 1

type Operand = Word | int | float


def _operator(name: str, predicate: str | None = None) -> Callable[["Word", Operand], "Word"]:
    return lambda self, other: self.apply(name, other, predicate=predicate)


class Word:
    """A wire with operators. They are those of signed integers."""

    def __init__(self, builder: Builder, wire: Wire) -> None:
        self.builder, self.wire = builder, wire

    @property
    def known(self) -> Any:
        """Its value if it is a constant, or else None."""
        return self.builder.constants.get(self.wire)

    def apply(
        self, name: str, *others: Operand, to: Scalar | None = None, predicate: str | None = None
    ) -> "Word":
        """Any scalar operation, with this as its first operand."""
        operands = (each.wire if isinstance(each, Word) else each for each in (self, *others))
        return Word(self.builder, self.builder.scalar(name, *operands, to=to, predicate=predicate))

    __add__, __sub__, __mul__ = map(_operator, ("addi", "subi", "muli"))
    __floordiv__, __mod__ = map(_operator, ("divsi", "remsi"))
    __and__, __or__, __xor__ = map(_operator, ("andi", "ori", "xori"))
    __lshift__, __rshift__ = map(_operator, ("shli", "shrsi"))
    __lt__, __le__ = _operator("cmpi", "slt"), _operator("cmpi", "sle")
    __gt__, __ge__ = _operator("cmpi", "sgt"), _operator("cmpi", "sge")
    eq, ne = _operator("cmpi", "eq"), _operator("cmpi", "ne")

    def __invert__(self) -> "Word":
        """Of a condition."""
        return self ^ 1

    def __bool__(self) -> bool:
        raise TypeError("a word has no truth until the program runs")

    def choose(self, then: Operand, otherwise: Operand) -> "Word":
        return self.apply("select", then, otherwise)


class Variable:
    """It lives until the end of the branch or loop in which it was made."""

    def __init__(self, code: "Procedure", initial: Operand) -> None:
        self._code = code
        (self._key,) = code.variables.declare(self, [code.word(initial).wire])

    @property
    def value(self) -> Word:
        return Word(self._code.builder, self._code.variables[self._key])

    @value.setter
    def value(self, new: Operand) -> None:
        self._code.variables[self._key] = self._code.word(new, self._key.type).wire


class Procedure:
    """A function under construction. In a scheduled graph it has no state. With `variables` it
    goes on in another function."""

    def __init__(
        self, name: str, *, scheduled: bool = False, variables: Variables | None = None
    ) -> None:
        self.name, self._scheduled = name, scheduled
        self.variables = variables or Variables()
        self.builder = self.variables.builder
        if not scheduled and not variables:
            self.variables[_STATE] = self.builder.parameter(CONSOLE)

    def word(self, value: Operand | Wire, type_: Type = I64) -> Word:
        return (
            value
            if isinstance(value, Word)
            else Word(self.builder, self.builder.wire(value, type_))
        )

    def parameter(self, type_: Type = I64) -> Word:
        return self.word(self.builder.parameter(type_))

    def variable(self, initial: Operand) -> Variable:
        return Variable(self, initial)

    def finish(self, *results: Operand, **attributes: object) -> Function:
        state = [] if self._scheduled else [self.variables[_STATE]]
        body = self.builder.root.close([*state, *(self.word(each).wire for each in results)])
        return Function(self.name, body, {"public": False, "prelude": True, **attributes})

    # Control

    @contextmanager
    def when(self, condition: Word) -> Iterator[Callable[[], None]]:
        """It gives a function, after whose call the code is that of the other arm."""
        variables, arms = self.variables, list[Level]()

        def otherwise() -> None:
            arms.append(variables.leave())
            variables.enter()

        variables.enter()
        yield otherwise
        if not arms:
            otherwise()
        variables.join(condition.wire, [(arms[0], ()), (variables.leave(), ())])

    @contextmanager
    def loop(self) -> Iterator[Variable]:
        """The body runs again if it has set the variable that this gives, which starts as false."""
        variables = self.variables
        variables.enter(is_loop=True)
        yield (again := self.variable(self.word(0, I1)))
        condition, level = again.value.wire, variables.leave()
        keys, initial, following = variables.slots(level)
        body = level.scope.close([condition, *following])
        outputs = self.builder.add("loop", initial, [key.type for key in keys], None, [body])
        variables.after(level, keys, outputs)

    @contextmanager
    def while_(self, condition: Callable[[], Word]) -> Iterator[None]:
        with self.when(condition()), self.loop() as again:
            yield
            again.value = condition()

    @contextmanager
    def each(self, count: Operand) -> Iterator[Word]:
        index = self.variable(0)
        with self.while_(lambda: index.value < count):
            yield (now := index.value)
            index.value = now + 1

    def switch(
        self,
        number: Word,
        cases: Sequence[tuple[int, Callable[[], object]]],
        default: Callable[[], object],
    ) -> None:
        """The cases are in order. LLVM makes a table of each short chain of tests."""
        if len(cases) > 24:
            with self.when(number < cases[len(cases) // 2][0]) as otherwise:
                self.switch(number, cases[: len(cases) // 2], default)
                otherwise()
                self.switch(number, cases[len(cases) // 2 :], default)
        elif cases:
            with self.when(number.eq(cases[0][0])) as otherwise:
                cases[0][1]()
                otherwise()
                self.switch(number, cases[1:], default)
        else:
            default()

    # Effects

    def add(
        self, name: str, inputs: Sequence[Operand], types: Sequence[Type], attributes: Attributes
    ) -> list[Word]:
        wires = [self.word(each).wire for each in inputs]
        if self._scheduled:
            return [*map(self.word, self.builder.add(name, wires, types, attributes))]
        if name not in ("call", "workers"):
            name, attributes = "effect", {"operation": name, **attributes}
        given = [self.variables[_STATE], *wires]
        self.variables[_STATE], *outputs = self.builder.add(
            name, given, [CONSOLE, *types], attributes
        )
        return [*map(self.word, outputs)]

    def call(self, callee: Function, *arguments: Operand) -> list[Word]:
        types = [wire.type for wire in callee.body.results[not self._scheduled :]]
        return self.call_by_name(callee.name, arguments, types)

    def call_by_name(
        self, callee: str, arguments: Sequence[Operand], results: Sequence[Type] = ()
    ) -> list[Word]:
        """For a function that is not finished yet, as one that calls itself."""
        return self.add("call", arguments, results, {"callee": callee})

    def workers(self, callee: Function, *arguments: Operand) -> None:
        self.add("workers", arguments, (), {"callee": callee.name})

    def c(self, name: str, *arguments: Operand, result: Scalar = I32) -> Word:
        """A function of C that is not variadic. A pointer is an I64, as is a plain integer here."""
        attributes = {"callee": name, "pointers": (), "fixed": None, "models": None}
        return self.add("foreign", arguments, [result], attributes)[0]

    def now(self) -> Word:
        """In nanoseconds."""
        time = self.allocate(2)
        self.c("clock_gettime", self.word(CLOCK_MONOTONIC, I32), self.address(time))
        nanoseconds = self.load(time, 0) * 1_000_000_000 + self.load(time, 1)
        self.free(time)
        return nanoseconds

    def allocate(self, count: Operand, element: Scalar = I64) -> Word:
        return self.add("allocate", [count], [Buffer(element)], {})[0]

    def free(self, buffer: Word) -> None:
        self.add("free", [buffer], (), {})

    def address(self, buffer: Word) -> Word:
        return self.add("address", [buffer], [I64], {})[0]

    def table(self, values: Sequence[int], element: Scalar = I64) -> Word:
        """A buffer of constants."""
        return self.add("data", (), [Buffer(element)], {"values": (*values,) or (0,)})[0]

    def text(self, content: str) -> Word:
        """The address of its UTF-8, with a 0 after it."""
        encoded = content.encode(errors="backslashreplace") + b"\0"
        return self.address(self.table([(byte ^ 128) - 128 for byte in encoded], I8))

    def load(self, buffer: Word, at: Operand) -> Word:
        return self.add("load", [buffer, at], [item_of(buffer.wire.type)], {})[0]

    def store(self, buffer: Word, at: Operand, value: Operand) -> None:
        self.add("store", [self.word(value, item_of(buffer.wire.type)), buffer, at], (), {})

    def add_atomically(self, buffer: Word, at: Operand, amount: Operand) -> Word:
        """It and `exchange` give the element as it was."""
        return self.add("add_atomically", [amount, buffer, at], [I64], {})[0]

    def exchange(self, buffer: Word, at: Operand, value: Operand) -> Word:
        return self.add("exchange", [value, buffer, at], [I64], {})[0]
