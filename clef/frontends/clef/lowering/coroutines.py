"""Starting, pausing and stepping coroutines. The schedule makes them state machines."""

from collections.abc import Sequence

from clef.frontends.clef.lowering import data
from clef.frontends.clef.lowering.context import Context, Unit
from clef.frontends.clef.lowering.frame import STATUS, key_of
from clef.frontends.clef.lowering.knowledge import Trait
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import Code, Instance, Machine, Taken, Value, plain
from clef.frontends.clef.types import SEQ, UNIT, Applied, argument
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Attributes, Wire
from clef.hypergraph.types import I1, I64, REFERENCE, TURN, Type
from clef.hypergraph.variables import Key


def protocol_of(unit: Unit, type_: Applied) -> tuple[Applied, Applied]:
    """What a coroutine of this type hands out, and its result."""
    return (argument(type_), UNIT) if type_.head == SEQ else (unit.library.request, argument(type_))


def states_of(unit: Unit, coroutine: Instance) -> list[Key]:
    return [key_of(state) for state in (TURN, *unit.knowledge.states(coroutine)[0])]


def start(context: Context, code: Code, captured: Sequence[Value], type_: Applied) -> Value:
    taken = Taken([data.escaped(context, each) for each in captured])
    instance = context.knowledge.instance(code, taken.shapes, type_)
    callee = {"callee": context.unit.want(instance)}
    wires = context.builder.add("start", taken.wires, [REFERENCE], callee)
    return Value(type_, wires, form=Machine(instance))


def _among(context: Context, coroutine: Value) -> Instance:
    if isinstance(coroutine.form, Machine):
        return coroutine.form.instance
    return context.knowledge.instance(None, (), coroutine.type)


def _pause(
    context: Context, name: str, given: Wires, types: Sequence[Type], attributes: Attributes
) -> Wires:
    frame, keys = context.frame, [STATUS, *states_of(context.unit, context.instance)]
    inputs = [*frame.read(keys), *given]
    outputs = context.builder.add(name, inputs, [*(key.type for key in keys), *types], attributes)
    frame.assign(keys, outputs[: len(keys)])
    context.pauses += 1
    return outputs[len(keys) :]


def suspend(context: Context, value: Value) -> None:
    _pause(context, "suspend", data.stored(context, value), (), {})


def await_(context: Context, coroutine: Value, *, tail: bool) -> Value:
    among, (_, result) = _among(context, coroutine), protocol_of(context.unit, coroutine.type)
    context.depend_on(among)
    resources = tuple(state.resource for state in context.knowledge.states(among)[0])
    attributes = {"among": context.unit.name(among), "resources": resources}
    wires = _pause(
        context,
        "await",
        coroutine.wires,
        wire_types(result),
        attributes | ({"transfer": True} if tail else {}),
    )
    return plain(result, iter(wires))


def step(context: Context, coroutine: Value) -> tuple[Wire, Value, Value, Value]:
    """Whether it paused, what it handed out, the rest of it, and its result."""
    frame, among = context.frame, _among(context, coroutine)
    handed, result = protocol_of(context.unit, coroutine.type)
    effects, keys = context.depend_on(among), states_of(context.unit, among)[1:]
    frame.effects.add(Trait.NEEDS_SUCCESS)

    def resume() -> Wires:
        types = [I64, *(key.type for key in keys), I1, REFERENCE, *wire_types(handed, result)]
        inputs, name = [*frame.read(keys), coroutine.wire], context.unit.name(among)
        status, *outputs = context.builder.add("resume", inputs, types, {"among": name})
        if Trait.FAILS in effects:
            frame.follow(status)
        frame.assign(keys, outputs[: len(keys)])
        return outputs[len(keys) :]

    paused, rest, *wires = frame.unless_failed(resume)
    remaining = iter(wires)
    following = Value(coroutine.type, (rest,), form=coroutine.form)
    return paused, plain(handed, remaining), following, plain(result, remaining)
