"""Output from a net's code. It calls no variadic function, so it needs no `llvm` operation."""

from functools import cached_property

from clef.hypergraph.graph import Function
from clef.hypergraph.procedures import Operand, Procedure, Word
from clef.hypergraph.types import I8, I32, I64, Buffer

OUTPUT, ERRORS = 1, 2


class Console:
    def __init__(self, functions: list[Function]) -> None:
        self.functions = functions  # gains each function that is needed

    def keep(self, function: Function) -> Function:
        self.functions.append(function)
        return function

    def byte(self, code: Procedure, value: Operand, stream: int = OUTPUT) -> None:
        code.call(self._byte, stream, value)

    def text(self, code: Procedure, content: str, stream: int = OUTPUT) -> None:
        self.entry(code, [content], code.word(0), stream)

    def entry(self, code: Procedure, texts: list[str], number: Word, stream: int = OUTPUT) -> None:
        """The text at a position that is known only at run time."""
        encoded, starts = bytearray(), [0]
        for text in texts:
            encoded += text.encode(errors="backslashreplace")
            starts.append(len(encoded))
        data = code.table([(byte ^ 128) - 128 for byte in encoded], I8)
        if number.known is not None:
            code.call(self._bytes, stream, data, *starts[number.known : number.known + 2])
        else:
            bounds = code.table(starts)
            code.call(
                self._bytes, stream, data, code.load(bounds, number), code.load(bounds, number + 1)
            )

    def decimal(self, code: Procedure, number: Operand, stream: int = OUTPUT) -> None:
        code.call(self._decimal, stream, number)

    @cached_property
    def _byte(self) -> Function:
        code = Procedure("net.byte")
        stream, value = code.parameter(), code.parameter()
        with code.when(stream.eq(OUTPUT)) as otherwise:
            code.c("putchar_unlocked", value.apply("trunci", to=I32))
            otherwise()
            code.c("fflush", 0)
            code.store(cell := code.allocate(1, I8), 0, value.apply("trunci", to=I8))
            code.c("write", code.word(ERRORS, I32), code.address(cell), 1, result=I64)
            code.free(cell)
        return self.keep(code.finish(no_inline=True))

    @cached_property
    def _bytes(self) -> Function:
        code = Procedure("net.bytes")
        stream, data = code.parameter(), code.parameter(Buffer(I8))
        start, end = code.parameter(), code.parameter()
        with code.each(end - start) as at:
            code.call(self._byte, stream, code.load(data, start + at).apply("extui", to=I64))
        return self.keep(code.finish(no_inline=True))

    @cached_property
    def _decimal(self) -> Function:
        code = Procedure("net.decimal")
        stream, number = code.parameter(), code.parameter()
        with code.when(number < 0):
            code.call(self._byte, stream, ord("-"))
        size, weight = (number < 0).choose(code.word(0) - number, number), code.variable(1)
        with code.while_(lambda: weight.value <= size.apply("divui", 10)):
            weight.value *= 10
        with code.while_(lambda: weight.value > 0):
            code.call(self._byte, stream, size.apply("divui", weight.value) % 10 + ord("0"))
            weight.value //= 10
        return self.keep(code.finish(no_inline=True))
