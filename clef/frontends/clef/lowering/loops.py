"""`while` and `for`."""

from collections.abc import Callable
from dataclasses import replace

from clef.frontends.clef import core
from clef.frontends.clef.lowering import coroutines, data, places
from clef.frontends.clef.lowering.context import Context, Environment
from clef.frontends.clef.lowering.values import Cell, Value
from clef.frontends.clef.types import INT, LIST, SEQ, element_type
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Attributes, Wire
from clef.hypergraph.operations import CLOCKED
from clef.hypergraph.types import I1
from clef.hypergraph.variables import Key

_CONS = 1

type _Body = Callable[[Value], Wires]


def _changes(context: Context, keys: list[Key]) -> Wires:
    """A write at the start of an iteration comes after the pauses of the one before."""
    for key in keys:
        if isinstance(key.owner, Cell):
            places.will_change(context, key.owner)
    return ()


def _attributes(loop: core.While | core.ForEach) -> Attributes:
    return {CLOCKED: True} if loop.is_clocked else {}


def _repeat(
    context: Context, first: Wire | None, body: Callable[[], Wire], attributes: Attributes
) -> None:
    frame = context.frame
    frame.unless_failed(lambda: _changes(context, frame.repeat(body, attributes)), first)


def while_(context: Context, loop: core.While, where: Environment) -> None:
    """The test stands before the loop and at the end of its body."""

    def iteration() -> Wire:
        context.evaluate(loop.body, where)
        return context.evaluate(loop.condition, where).wire

    _repeat(context, context.evaluate(loop.condition, where).wire, iteration, _attributes(loop))


def for_each(context: Context, loop: core.ForEach, where: Environment) -> None:
    source = context.evaluate(loop.source, where)

    def body(element: Value) -> Wires:
        where.values[loop.binder] = element
        context.evaluate(loop.body, where)
        return ()

    if source.type.head is LIST:
        _over_list(context, source, body, _attributes(loop))
    elif source.type.head == SEQ:
        _over_sequence(context, source, body, _attributes(loop))
    else:
        _by_position(context, source, body, _attributes(loop))


def _by_position(context: Context, source: Value, body: _Body, attributes: Attributes) -> None:
    def iteration(at: Wire) -> None:
        body(
            context.library("Intrinsic.item", element_type(source.type), source, Value(INT, (at,)))
        )

    count = context.frame.or_zero(context.library("Intrinsic.count", INT, source).wire)
    _changes(context, context.frame.counted(count, iteration, attributes, is_map=False))


def _over_list(context: Context, source: Value, body: _Body, attributes: Attributes) -> None:
    frame = context.frame
    (rest,) = frame.declare(object(), source.wires)

    def iteration() -> Wire:
        head, tail = data.fields_of(context, Value(source.type, (frame[rest],)), _CONS)
        body(head)
        frame[rest] = tail.wire
        return data.has_case(context, tail, _CONS)

    _repeat(context, data.has_case(context, source, _CONS), iteration, attributes)


def _over_sequence(context: Context, source: Value, body: _Body, attributes: Attributes) -> None:
    frame, outer = context.frame, context.stop
    (rest,) = frame.declare(object(), source.wires)

    def iteration() -> Wire:
        more, element, following, _ = coroutines.step(
            context, replace(source, wires=(frame[rest],))
        )
        frame[rest] = following.wire
        (context.stop,) = (stop,) = frame.declare(object(), [context.builder.constant(0, I1)])
        frame.branch(more, lambda: body(element))
        return context.builder.all_of(more, context.builder.negate(frame[stop]))

    _repeat(context, None, iteration, attributes)
    context.stop = outer
