"""Arrays that a region may read and does not own: constants, and the fields of objects."""

from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import I64, Array, Type, item_of

OPERATIONS = frozenset({"table", "field", "peek", "poke", "origin"})


def lower(nests: Nests, op: Op) -> None:
    builder = nests.builder
    if op.name == "table":
        values, type_ = op.attributes["values"], memory.buffer_of(item_of(op.output.type))
        # Even an empty array has room for one element.
        data = {"values": values or (0.0 if str(type_.element)[0] == "f" else 0,)}
        buffer = builder.pure("data", (), type_, data)
        nests.stored[op.output] = memory.dense(builder, buffer, [builder.constant(len(values))])
    elif op.name == "field" and isinstance(op.output.type, Array):
        nests.stored[op.output] = _vector(nests, op, op.inputs[0], op.output.type)
    elif op.name == "field":
        (nests.new[op.output],) = nests.rewrite(op)
    elif op.name == "peek":
        vector = _vector(nests, op, op.inputs[1], op.output.type)
        nests.new[op.output] = memory.load_as(builder, vector, nests[op.inputs[2:]], op.output.type)
    elif op.name == "poke":
        vector = _vector(nests, op, op.inputs[1], op.inputs[3].type)
        at, value = nests[op.inputs[2:]]
        is_inside = builder.compare("ult", at, vector.extents[0])
        builder.branch(is_inside, lambda: memory.store(builder, vector, [at], value))


def _vector(nests: Nests, op: Op, owner: Wire, type_: Type) -> Stored:
    """Its address and length never change, so a `peek` or `poke` reads them outside loops."""
    builder, reference = nests.builder, nests.new[owner]
    scope = builder.scope if op.name == "field" else builder.home[reference]
    place = {name: op.attributes[name] for name in ("layout", "position")}
    types: list[Type] = [memory.buffer_of(item_of(type_)), I64]
    buffer, length = builder.add("field", [reference], types, place, scope=scope)
    return memory.dense(builder, buffer, [length])
