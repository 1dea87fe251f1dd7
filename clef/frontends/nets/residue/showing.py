"""Printing a tree from the heap, to the same bytes as `../showing.py`.

What remains to be printed is on a stack of its own, so a tree of any depth takes none of C's.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

from clef.frontends.nets.hvm.spelling import speller
from clef.frontends.nets.residue.console import Console
from clef.frontends.nets.residue.records import (
    HEAP,
    LABEL,
    WAITING,
    WIRE,
    Records,
    has_kind,
    is_number,
    kind_of,
    position_of,
    value_of,
    word_at,
)
from clef.frontends.nets.showing import CONS, EMPTY, LETTERS, NIL, is_successor, is_zero
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import Program, Show, Symbol
from clef.hypergraph.procedures import Operand, Procedure, Word
from clef.hypergraph.types import I1

# What to do with a word on the stack. Any other step is the next of an agent's ports to print.
_WHOLE, _TAIL, _ELLIPSIS = -1, -2, -3
_FIRST_ROOM = 64


class _Stack:
    """Of pairs of words. Its room is doubled whenever it is full."""

    def __init__(self, code: Procedure, grow: Function) -> None:
        self._code, self._grow = code, grow
        self._buffer = code.variable(code.allocate(_FIRST_ROOM))
        self._size, self._room = code.variable(0), code.variable(_FIRST_ROOM)

    def has_more(self) -> Word:
        return self._size.value > 0

    def push(self, first: Operand, second: Operand) -> None:
        code, size = self._code, self._size.value
        with code.when(size.eq(self._room.value)):
            (self._buffer.value,) = code.call(self._grow, self._buffer.value, size)
            self._room.value = size * 2
        code.store(self._buffer.value, size, first)
        code.store(self._buffer.value, size + 1, second)
        self._size.value = size + 2

    def pop(self) -> tuple[Word, Word]:
        self._size.value = size = self._size.value - 2
        buffer = self._buffer.value
        return self._code.load(buffer, size), self._code.load(buffer, size + 1)

    def free(self) -> None:
        self._code.free(self._buffer.value)


class Shower:
    """An unresolved wire's cell holds a LABEL while its tree is printed.

    The label's position is that of a name in `_names`, or is beyond those for a numbered wire.
    """

    def __init__(
        self, program: Program, records: Records, console: Console, cells: Mapping[str, int]
    ) -> None:
        self._program, self._records, self._console, self._cells = program, records, console, cells
        self._is_hvm = program.notation == "hvm"
        shows = [command for command in program.commands if isinstance(command, Show)]
        self._names: dict[str, int] = {}
        for show in shows:
            for wire, name in show.interface:
                if wire != show.wire:
                    self._names.setdefault(name, len(self._names))

    def show(self, code: Procedure, heap: Word, command: Show) -> None:
        others = [
            number
            for wire, name in command.interface
            if wire != command.wire
            for number in (self._cells[wire], self._names[name])
        ]
        root = word_at(code.word(self._cells[command.wire]), WIRE)
        arguments = heap, root, code.table(others), len(others) // 2
        if not command.as_natural:
            code.call(self._tree, *arguments)
            return
        (count,) = code.call(self._natural, heap, root)
        with code.when(count < 0) as otherwise:
            code.call(self._tree, *arguments)
            otherwise()
            self._console.decimal(code, count)

    def _is(self, code: Procedure, word: Word, test: Callable[[Symbol], bool]) -> Word:
        kinds = [kind for symbol, kind in self._records.kinds.items() if test(symbol)]
        return has_kind(word, kinds[0]) if kinds else code.word(0, I1)

    def _by_kind[T](self, field: Callable[[Symbol], T], default: T) -> list[T]:
        """A table whose index is half a kind."""
        known = {kind // 2: field(symbol) for symbol, kind in self._records.kinds.items()}
        return [known.get(at, default) for at in range(max(known) + 1)]

    @cached_property
    def _grow(self) -> Function:
        code = Procedure("net.show.grow")
        old, size = code.parameter(HEAP), code.parameter()
        new = code.allocate(size * 2)
        with code.each(size) as at:
            code.store(new, at, code.load(old, at))
        code.free(old)
        return self._console.keep(code.finish(new, no_inline=True))

    @cached_property
    def _follow(self) -> Function:
        """It gives an agent, a number, or a wire whose cell holds no part of the net."""
        code = Procedure("net.show.follow")
        heap, word = code.parameter(HEAP), code.variable(code.parameter())
        with code.loop() as again, code.when(has_kind(word.value, WIRE)):
            held = code.load(heap, position_of(word.value))
            with code.when(held.ne(0) & ~has_kind(held, WAITING) & ~has_kind(held, LABEL)):
                word.value, again.value = held, 1
        return self._console.keep(code.finish(word.value))

    @cached_property
    def _natural(self) -> Function:
        """It gives -1 for a tree that is not a unary number."""
        code = Procedure("net.show.natural")
        heap, root = code.parameter(HEAP), code.parameter()
        word, count = code.variable(code.call(self._follow, heap, root)[0]), code.variable(0)
        with code.while_(lambda: self._is(code, word.value, is_successor)):
            (word.value,) = code.call(self._follow, heap, code.load(heap, position_of(word.value)))
            count.value += 1
        result = self._is(code, word.value, is_zero).choose(count.value, -1)
        return self._console.keep(code.finish(result, no_inline=True))

    @cached_property
    def _label(self) -> Function:
        code, console = Procedure("net.show.label"), self._console
        label = code.parameter()
        number = label - len(self._names)
        with code.when(number < 0) as otherwise:
            console.entry(code, [*self._names], label)
            otherwise()
            if self._is_hvm:
                console.text(code, "v")
                console.decimal(code, number)
            else:
                console.text(code, "<")
                console.byte(code, number % LETTERS + ord("a"))
                console.decimal(code, number // LETTERS + 1)
                console.text(code, ">")
        return console.keep(code.finish(no_inline=True))

    @cached_property
    def _tree(self) -> Function:
        """`others` has a cell and a label for each other wire of the interface."""
        code = Procedure("net.show.tree")
        heap, root = code.parameter(HEAP), code.parameter()
        others, count = code.parameter(HEAP), code.parameter()
        pending, overwritten = _Stack(code, self._grow), _Stack(code, self._grow)
        fresh = code.variable(len(self._names))

        def mark(wire: Word, label: Word) -> None:
            overwritten.push(cell := position_of(wire), code.load(heap, cell))
            code.store(heap, cell, word_at(label, LABEL))

        def is_bare(word: Word) -> Word:
            result = code.variable(has_kind(word, WIRE))
            with code.when(result.value):
                result.value = ~has_kind(code.load(heap, position_of(word)), LABEL)
            return result.value

        with code.each(count) as at:
            (end,) = code.call(self._follow, heap, word_at(code.load(others, at * 2), WIRE))
            with code.when(has_kind(end, WIRE)):
                mark(end, code.load(others, at * 2 + 1))
        is_empty = is_bare(code.call(self._follow, heap, root)[0]) & int(not self._is_hvm)
        with code.when(is_empty) as otherwise:
            self._console.text(code, EMPTY)
            otherwise()
            pending.push(root, _WHOLE)
        with code.while_(pending.has_more):
            unfollowed, step = pending.pop()
            (word,) = code.call(self._follow, heap, unfollowed)
            with code.when(is_bare(word)):
                mark(word, fresh.value)
                fresh.value += 1
            self._step(code, heap, pending, word, step)
        with code.while_(overwritten.has_more):
            code.store(heap, *overwritten.pop())
        pending.free()
        overwritten.free()
        return self._console.keep(code.finish(no_inline=True))

    def _step(self, code: Procedure, heap: Word, pending: _Stack, word: Word, step: Word) -> None:
        console, index, node = self._console, kind_of(word) >> 1, position_of(word)

        def element() -> None:
            pending.push(code.load(heap, node + 1), _TAIL)
            pending.push(code.load(heap, node), _WHOLE)

        def number() -> None:
            if self._is_hvm:
                code.call(speller(self._program, console), value_of(word))
            else:
                console.decimal(code, value_of(word))

        def wire() -> None:
            code.call(self._label, position_of(code.load(heap, node)))

        def opening() -> None:
            console.entry(code, self._by_kind(lambda symbol: symbol.opening, ""), index)
            _first(code, [(is_cons, element)], lambda: pending.push(word, 0))

        def port() -> None:
            with code.when(step > 0):
                console.entry(code, self._by_kind(lambda symbol: symbol.between, ""), index)
            pending.push(word, step + 1)
            pending.push(code.load(heap, node + step), _WHOLE)

        def port_or_closing() -> None:
            arity = code.load(code.table(self._by_kind(lambda symbol: symbol.arity, 0)), index)
            closings = self._by_kind(lambda symbol: symbol.closing, "")
            _first(code, [(step < arity, port)], lambda: console.entry(code, closings, index))

        def tail() -> None:
            with code.when(self._is(code, word, lambda symbol: symbol.name == NIL)) as otherwise:
                console.text(code, "]")
                otherwise()
                console.byte(code, (is_cons | is_wire).choose(ord(","), ord(":")))
                with code.when(is_wire):
                    pending.push(word, _ELLIPSIS)
                _first(code, [(is_cons, element)], lambda: pending.push(word, _WHOLE))

        is_cons = self._is(code, word, lambda symbol: symbol.name == CONS)
        is_wire = has_kind(word, WIRE)
        cases = [
            (step >= 0, port_or_closing),
            (step.eq(_TAIL), tail),
            (step.eq(_ELLIPSIS), lambda: console.text(code, "...")),
            (is_number(word), number),
            (is_wire, wire),
        ]
        _first(code, cases, opening)


def _first(
    code: Procedure, cases: list[tuple[Word, Callable[[], None]]], default: Callable[[], None]
) -> None:
    """The code of the first case whose condition holds."""
    if not cases:
        default()
        return
    with code.when(cases[0][0]) as otherwise:
        cases[0][1]()
        otherwise()
        _first(code, cases[1:], default)
