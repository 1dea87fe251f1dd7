"""Native code that reads a script's arguments, as `command_line.py` defines them."""

from collections.abc import Callable

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.graph import Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.types import F64, I8, I32, I64, Buffer, Scalar

# For each length of a character in UTF-8: the bits that mark its first byte, and its least value.
_ENCODINGS = {1: (0x00, 0), 2: (0xC0, 0x80), 3: (0xE0, 0x800), 4: (0xF0, 0x10000)}


def read_arguments(
    builder: Builder,
    line: CommandLine,
    count: Wire,
    vector: Wire,
    refuse: Callable[[Wire, str], None],
) -> Wires:
    """The values, from C's `argc` and `argv`. `refuse` ends the run if its condition holds."""
    words = _Words(builder)
    is_given = builder.compare("eq", count, len(line.parameters) + 1)
    is_default = builder.compare("eq", count, 1) if line.defaults else is_given
    refuse(builder.negate(builder.any_of(is_given, is_default)), line.usage)
    values = []
    for at, (_, kind) in enumerate(line.parameters):
        default = memory.text(builder, line.defaults[at] if line.defaults else "")
        # With no arguments, the vector still has the program's name.
        given = words.peek(
            builder.plus(vector, builder.select(is_given, (at + 1) * I64.bytes, 0)), I64
        )
        word = builder.select(is_given, given, default)
        read = {"int": words.integer, "float": words.real, "bool": words.truth, "char": words.char}
        value, is_valid = read[kind](word)
        refuse(builder.negate(is_valid), line.complaint(at))
        values.append(value)
    return values


def joined_arguments(builder: Builder, count: Wire, vector: Wire) -> Wires:
    """A new buffer of the words after the program's name, each with its 0; and its length."""
    words, zero = _Words(builder), builder.constant(0)
    number = builder.minus(builder.scalar("extsi", count, to=I64), 1)

    def each_word(visit: Callable[[Wire, Wire, Wire], object]) -> Wire:
        def step(at: Wire, start: Wire) -> Wires:
            word = words.peek(builder.plus(vector, builder.times(builder.plus(at, 1), 8)), I64)
            size = builder.plus(memory.foreign(builder, "strlen", [word], I64, pointers=(0,)), 1)
            visit(start, word, size)
            return [builder.plus(start, size)]

        return builder.counted(number, [zero], step)[0]

    length = each_word(lambda *_: None)
    (buffer,) = builder.add("allocate", [builder.plus(length, 1)], [Buffer(I8)])
    base = memory.address(builder, buffer)
    each_word(
        lambda start, *rest: memory.foreign(
            builder, "memcpy", [builder.plus(base, start), *rest], I64, pointers=(0, 1)
        )
    )
    return [buffer, length]


class _Words:
    """Each reader takes a word's address, and gives its value and whether it is well formed."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def _filled(self, type_: Scalar, fill: Callable[[Wire], Wire]) -> tuple[Wire, Wire]:
        """What a C function gives, and what it leaves at the address that it is given."""
        builder = self._builder
        (cell,) = builder.add("allocate", [builder.constant(1)], [Buffer(type_)])
        result = fill(memory.address(builder, cell))
        (value,) = builder.add("load", [cell, builder.constant(0)], [type_])
        builder.add("free", [cell])
        return result, value

    def _c(self, name: str, result: Scalar, addresses: Wires, *numbers: Wire) -> Wire:
        pointers = tuple(range(len(addresses)))
        return memory.foreign(
            self._builder, name, [*addresses, *numbers], result, pointers=pointers
        )

    def peek(self, address: Wire, type_: Scalar) -> Wire:
        size = self._builder.constant(type_.bytes)
        return self._filled(type_, lambda cell: self._c("memcpy", I64, [cell, address], size))[1]

    def _is(self, word: Wire, *texts: str) -> Wire:
        builder = self._builder
        orders = (self._c("strcmp", I32, [word, memory.text(builder, text)]) for text in texts)
        return builder.any_of(*(builder.compare("eq", order, 0) for order in orders))

    def _is_spelled(self, word: Wire, letters: str, end: Wire) -> Wire:
        """Whether it has only these letters, and C read it to its end."""
        builder, length = self._builder, self._c("strlen", I64, [word])
        span = self._c("strspn", I64, [word, memory.text(builder, letters)])
        return builder.all_of(
            builder.compare("ne", length, 0),
            builder.compare("eq", span, length),
            builder.compare("eq", end, builder.plus(word, length)),
        )

    def integer(self, word: Wire) -> tuple[Wire, Wire]:
        builder, error = self._builder, self._c("__errno_location", I64, [])
        self._c("memset", I64, [error], builder.constant(0, I32), builder.constant(I32.bytes))
        base = builder.constant(10, I32)
        value, end = self._filled(I64, lambda cell: self._c("strtoll", I64, [word, cell], base))
        fits = builder.compare("eq", self.peek(error, I32), 0)
        return value, builder.all_of(fits, self._is_spelled(word, "+-0123456789", end))

    def real(self, word: Wire) -> tuple[Wire, Wire]:
        value, end = self._filled(I64, lambda cell: self._c("strtod", F64, [word, cell]))
        is_infinite = self._is(word, "Infinity", "+Infinity", "-Infinity")
        return value, self._builder.any_of(
            is_infinite, self._is_spelled(word, "+-.eE0123456789", end)
        )

    def truth(self, word: Wire) -> tuple[Wire, Wire]:
        return self._is(word, "true"), self._is(word, "true", "false")

    def char(self, word: Wire) -> tuple[Wire, Wire]:
        builder, length = self._builder, self._c("strlen", I64, [word])
        places = (builder.plus(word, builder.scalar("minsi", at, length)) for at in range(4))
        first, *rest = (builder.scalar("extui", self.peek(each, I8), to=I64) for each in places)
        result, fitting = first, []
        for size, (mark, least) in _ENCODINGS.items():
            value = builder.scalar("xori", first, mark)
            tests = [builder.compare("eq", length, size)]
            tests.append(builder.compare("ult", value, 0x80 >> size if mark else 0x80))
            for byte in rest[: size - 1]:
                bits = builder.scalar("xori", byte, 0x80)
                tests.append(builder.compare("ult", bits, 0x40))
                value = builder.plus(builder.times(value, 0x40), bits)
            fitting.append(builder.all_of(*tests, builder.compare("uge", value, least)))
            result = builder.select(fitting[-1], value, result)
        is_surrogate = builder.compare("ult", builder.minus(result, 0xD800), 0x800)
        is_character = builder.compare("ult", result, 0x110000)
        return result, builder.all_of(
            builder.any_of(*fitting), is_character, builder.negate(is_surrogate)
        )
