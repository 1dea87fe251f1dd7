"""Strings: objects with one vector of code points.

A string is always built, by pure calls of the prelude. Writing it uses its pieces where they are
known, and then those calls are dead.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from clef.frontends.clef.lowering import places
from clef.frontends.clef.lowering.context import Context
from clef.frontends.clef.lowering.values import NOTHING, Value
from clef.frontends.clef.types import INT, STRING, UNIT
from clef.hypergraph import arrays, objects
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import CONSOLE, F64, I1, I8, I32, I64, REFERENCE, Array

POINTS, BYTES = Array(I32, 1), Array(I8, 1)
_MOST_PIECES = 64
# What a format for printf cannot hold.
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")

type Piece = str | Wire


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


def of_points(context: Context, points: Wire) -> Value:
    return Value(STRING, (objects.construct(context.builder, 0, [points]),))


def literal(context: Context, text: str) -> Value:
    (points,) = context.builder.add("table", (), [POINTS], {"values": tuple(map(ord, text))})
    value = of_points(context, points)
    if not _UNPRINTABLE.search(text):
        context.pieces[value.wire] = (text,)
    return value


def _points(context: Context, text: Value) -> Wire:
    made = context.builder.definition.get(text.wire)
    source = made and made.name == "construct" and made.inputs
    if source and context.builder.definition[source[0]].name == "table":
        return source[0]
    return context.builder.pure("field", text.wires, POINTS, objects.place_of([POINTS], 0))


def length(context: Context, text: Value) -> Wire:
    return arrays.extent_of(context.builder, _points(context, text))


def item(context: Context, text: Value, index: Wire) -> Wire:
    at, name = places.trusted(context, index)
    (point,) = context.builder.add(name, [_points(context, text), at], [I32])
    return context.builder.scalar("extui", point, to=I64)


def of_bytes(context: Context, vector: Wire) -> Value:
    builder = context.builder

    def widened(at: Wire) -> Wire:
        return builder.scalar("extui", arrays.element(builder, vector, at), to=I32)

    return of_points(context, objects.vector(builder, arrays.extent_of(builder, vector), widened))


def parsed(context: Context, text: Value) -> Wire:
    builder, points, size = context.builder, _points(context, text), length(context, text)

    def narrowed(at: Wire) -> Wire:
        (point,) = builder.add("gather", [points, builder.scalar("within", at, size)], [I32])
        return builder.select(
            builder.compare("slt", at, size), builder.scalar("trunci", point, to=I8), 0
        )

    terminated = objects.vector(builder, builder.plus(size, 1), narrowed)
    return builder.add("parse_float", [terminated], [F64])[0]


def _pieces(context: Context, text: Value) -> tuple[Piece, ...]:
    return context.pieces.get(text.wire, text.wires)


def known(context: Context, text: Value) -> str | None:
    pieces = _pieces(context, text)
    literals = [piece for piece in pieces if isinstance(piece, str)]
    return "".join(literals) if len(literals) == len(pieces) else None


def concatenate(context: Context, left: Value, right: Value) -> Value:
    pieces = _pieces(context, left) + _pieces(context, right)
    result = context.library("Text.join", STRING, left, right)
    if len(pieces) <= _MOST_PIECES and result.wire not in (left.wire, right.wire):
        context.pieces[result.wire] = pieces
    return result


def digits(context: Context, number: Value) -> Value:
    result = context.library("Text.ofInt", STRING, number)
    context.pieces[result.wire] = number.wires
    return result


def _emit(context: Context, stream: int, pieces: Sequence[Piece]) -> Wires:
    def is_text(piece: Piece) -> bool:
        return isinstance(piece, Wire) and piece.type == REFERENCE

    for are_texts, run in groupby(pieces, is_text):
        listed = [*run]
        wires = [piece for piece in listed if isinstance(piece, Wire)]
        if are_texts:
            number = Value(INT, (context.builder.constant(stream),))
            for wire in wires:
                context.library("Text.emit", UNIT, number, Value(STRING, (wire,)))
        elif template := "".join(
            "%lld" if isinstance(e, Wire) else e.replace("%", "%%") for e in listed
        ):
            _formatted(context, stream, template, wires)
    return ()


def _formatted(context: Context, stream: int, template: str, values: Wires) -> Wires:
    attributes = {"format": template, **({"stream": stream} if stream != 1 else {})}
    return context.frame.effect("write", CONSOLE, values, (), attributes)


def write(context: Context, stream: int, pieces: Sequence[Piece] | Value) -> None:
    listed = _pieces(context, pieces) if isinstance(pieces, Value) else pieces

    def whole() -> Wires:
        """No other thread writes in between."""
        context.library("Home.lockConsole", UNIT, NOTHING)
        _emit(context, stream, listed)
        context.library("Home.unlockConsole", UNIT, NOTHING)
        return ()

    is_contested = context.knowledge.has_actors
    context.frame.unless_failed(whole if is_contested else lambda: _emit(context, stream, listed))


def write_byte(context: Context, stream: int, byte: Wire) -> None:
    context.frame.unless_failed(lambda: _formatted(context, stream, "%c", [byte]))


def fail(context: Context, exception: str, message: Value) -> None:
    """A status names only a constant message, so any other is written here."""
    never = context.builder.constant(0, I1)
    if (text := known(context, message)) is not None:
        context.frame.require(never, exception, text)
        return
    heading = printable(f"{context.builder.location}: {exception}: ")
    write(context, 2, [heading, *_pieces(context, message), "\n"])
    context.frame.require(never, "", "")
