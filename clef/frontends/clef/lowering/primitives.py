"""The meaning of each `extern` of `prelude/intrinsic.clef` that has no overloads."""

from collections.abc import Sequence

from clef.frontends.clef.lowering import coroutines, data, places, texts, threads
from clef.frontends.clef.lowering.context import Context
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import NOTHING, Value
from clef.frontends.clef.types import BOOL, INT, UNIT, Applied, argument
from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import FLOAT_PREDICATES, INTEGER_PREDICATES, SCALAR_OPERATIONS
from clef.hypergraph.types import CONSOLE, I1, I32, I64, Type, most_elements

_BAD_LENGTH = "ArgumentException", "an array's length must not be negative, and must fit in memory"


def primitive(context: Context, name: str, given: Sequence[Value], result: Applied) -> Value:
    for family in (_scalar, _storage, _text, _outside, threads.primitive, _control):
        if (found := family(context, name, given, result)) is not None:
            return found if isinstance(found, Value) else Value(result, (found,))
    raise Refusal(f"'{name}' is not defined for this type", context.builder.location)


def _scalar(context: Context, name: str, given: Sequence[Value], result: Applied) -> Wire | None:
    if name in SCALAR_OPERATIONS:
        return context.builder.scalar(name, *(e.wire for e in given), to=wire_types(result)[0])
    if name in (*INTEGER_PREDICATES, *FLOAT_PREDICATES):
        return context.builder.compare(name, given[0].wire, given[1].wire)
    return given[0].wire if name in ("code", "character") else None


def _storage(
    context: Context, name: str, given: Sequence[Value], result: Applied
) -> Value | Wire | None:
    def element(at: Wire) -> Value:
        return context.apply(given[1], [Value(INT, (at,))])

    match name:
        case "cell":
            return places.made(context, result, data.stored(context, given[0]))
        case "contents":
            return places.contents(context, given[0])
        case "assign":
            places.assign(context, given[0], given[1])
        case "length":
            return places.length_of(context, given[0])
        case "get" | "read":
            return places.read(context, given[0], given[1].wire, checked=name == "get")
        case "set" | "write":
            places.write(context, given[0], given[1].wire, given[2], checked=name == "set")
        case "requireLength":
            fits = context.builder.compare("ule", given[0].wire, most_elements(I64.bytes))
            context.frame.require(fits, *_BAD_LENGTH)
        case "tabulate" | "tabulateRows":
            vectors, length = places.tabulated(
                context,
                given[0].wire,
                wire_types(argument(result)),
                lambda at: data.stored(context, element(at)),
                is_query=name == "tabulateRows",
            )
            return places.made(context, result, vectors, length)
        case "repeatRows":
            places.each_row(context, context.frame.or_zero(given[0].wire), element, is_query=True)
        case "compress":
            return places.compress(context, result, given[0])
        case _:
            return None
    return NOTHING


def _text(context: Context, name: str, given: Sequence[Value], _: Applied) -> Value | Wire | None:
    builder = context.builder

    def point(at: Wire) -> Wires:
        return [builder.scalar("trunci", context.apply(given[1], [Value(INT, (at,))]).wire, to=I32)]

    match name:
        case "textLength":
            return texts.length(context, given[0])
        case "textItem":
            return texts.item(context, given[0], given[1].wire)
        case "tabulateText":
            (points,), _length = places.tabulated(context, given[0].wire, [I32], point)
            return texts.of_points(context, points)
        case "concatenate":
            return texts.concatenate(context, given[0], given[1])
        case "digits":
            return texts.digits(context, given[0])
        case "scientific" | "positional":
            template = {"format": "%.*e" if name == "scientific" else "%.*f"}
            inputs = [given[1].wire, context.frame.or_zero(given[0].wire)]
            return texts.of_bytes(
                context, *builder.add("format_float", inputs, [texts.BYTES], template)
            )
        case "parseFloat":
            return context.frame.unless_failed(lambda: [texts.parsed(context, given[0])])[0]
        case "argumentBytes":
            return given[0]
    return None


def _outside(
    context: Context, name: str, given: Sequence[Value], _: Applied
) -> Value | Wire | None:
    frame, wires = context.frame, [wire for each in given for wire in each.wires]

    def effect(operation: str, *types: Type) -> Wires:
        return frame.unless_failed(lambda: frame.effect(operation, CONSOLE, wires, types))

    match name:
        case "writeText":
            texts.write(context, context.builder.constants[wires[0]], given[1])
        case "writeByte":
            texts.write_byte(context, context.builder.constants[wires[0]], wires[1])
        case "readBytes":
            return texts.of_bytes(context, *effect("read_input", texts.BYTES))
        case "awaitInput":
            return effect("await_input", I1)[0]
        case "sleep":
            effect(name)
        case "exit":
            if context.knowledge.has_actors:
                threads.primitive(context, "halt", given, UNIT)
            else:
                effect(name)
            # Pure work may be done before an earlier effect, but not after a failure.
            frame.require(context.builder.constant(0, I1), "", "")
        case _:
            return None
    return NOTHING


def _control(context: Context, name: str, given: Sequence[Value], result: Applied) -> Value | None:
    match name:
        case "fail":
            texts.fail(context, texts.known(context, given[0]) or "Failure", given[1])
        case "require":
            exception, message = (texts.known(context, each) or "" for each in given[1:])
            context.frame.require(given[0].wire, exception or "Failure", message)
        case "stop":
            assert context.stop
            context.frame[context.stop] = context.builder.constant(1, I1)
        case "stepSeq" | "stepAsync":
            paused, *parts = coroutines.step(context, given[0])
            return Value(result, (), (Value(BOOL, (paused,)), *parts)[: len(result.arguments)])
        case _ if name != "blank":
            return None
    return data.blank(context, result)
