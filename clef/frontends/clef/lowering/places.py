"""Arrays and cells. An array is a vector for each wire of its elements.

One that stays in its function, or is only lent to others, is wires that each write replaces. Any
other is an object. If that is ever written, its site or else its type is a resource with a state.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from clef.frontends.clef.lowering import data
from clef.frontends.clef.lowering.context import Context
from clef.frontends.clef.lowering.frame import key_of
from clef.frontends.clef.lowering.knowledge import Reads, Trait
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import Cell, Site, Value, plain
from clef.frontends.clef.types import ARRAY, INT, UNIT, Applied, argument
from clef.hypergraph import objects
from clef.hypergraph.arrays import extent_of, updated
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.operations import UNORDERED
from clef.hypergraph.types import CONSOLE, I8, I64, REFERENCE, Array, State, Type, item_of
from clef.hypergraph.variables import Key

_IDENTITY = {"operation": "identity"}
_OUT_OF_RANGE = "IndexOutOfRangeException", "the index is outside the array"


def cell_types(site: Site) -> tuple[Type, ...]:
    items = wire_types(argument(site.type))
    return tuple(Array(each, 1) for each in items) if site.type.head == ARRAY else tuple(items)


def keys_of(cell: Cell) -> list[Key]:
    return [Key(cell, at, type_) for at, type_ in enumerate(cell.types)]


def new_cell(context: Context, site: Site, wires: Wires) -> Cell:
    cell = Cell(site, cell_types(site), context.pauses)
    context.frame.declare(cell, wires)
    return cell


def will_change(context: Context, cell: Cell) -> None:
    context.knowledge.written.add(cell.site)
    context.frame.effects.add(cell.site)
    # A coroutine's record never changes, so each write after a pause would copy the array.
    if cell.site.type.head == ARRAY and cell.pauses != context.pauses:
        context.knowledge.escaping.add(cell.site)


def made(context: Context, type_: Applied, wires: Wires, length: Wire | None = None) -> Value:
    """A new array of these vectors, or with no length a new cell."""
    builder, knowledge = context.builder, context.knowledge
    site = Site(context.calls, type_, context.variable)
    if site not in knowledge.escaping:
        return Value(type_, (length,) if length else (), (), site, new_cell(context, site, wires))
    if length is None:
        length = builder.constant(1)
        unset = (objects.unset(builder, each.type, length) for each in wires)
        wires = [
            updated(builder, v, context.frame.zero, w) for v, w in zip(unset, wires, strict=True)
        ]
    vectors = wires or [objects.unset(builder, I8, length)]
    form = None if site in knowledge.lost else site
    if state := knowledge.resource(form, type_):
        return Value(
            type_, (*context.frame.effect("share", state, vectors, [REFERENCE]),), form=form
        )
    return Value(type_, (objects.construct(builder, 0, vectors),), form=form)


def _state(context: Context, place: Value) -> State | None:
    site = place.form if isinstance(place.form, Site) else None
    return context.knowledge.resource(site, place.type)


def _vector_types(place: Value) -> list[Array]:
    return [Array(each, 1) for each in wire_types(argument(place.type))]


def _vector(context: Context, place: Value, position: int) -> Wire:
    """Of an object. It stands beside the reference, outside any loops that use it."""
    types = _vector_types(place) or [Array(I8, 1)]
    where = objects.place_of(types, position)
    return context.builder.pure("field", place.wires, types[position], where)


def length_of(context: Context, array: Value) -> Wire:
    if array.cell:
        return array.wire
    return extent_of(context.builder, _vector(context, array, 0))


def _load(context: Context, place: Value, at: Wire, name: str) -> Value:
    builder, frame, types = context.builder, context.frame, _vector_types(place)
    if not place.cell and (state := _state(context, place)):
        frame.effects.add(Reads(state))
        with _guarded(context, place):
            inputs = [frame[key_of(state)], place.wire, at]
            wires = [
                builder.add("peek", inputs, [type_.element], objects.place_of(types, position))[0]
                for position, type_ in enumerate(types)
            ]
    else:
        wires = [builder.add(name, [v, at], [item_of(v.type)])[0] for v in _frozen(context, place)]
    return plain(argument(place.type), iter(wires))


def _frozen(context: Context, array: Value) -> list[Wire]:
    if array.cell:
        return context.frame.read(keys_of(array.cell))
    return [_vector(context, array, at) for at in range(len(_vector_types(array)))]


def _store(context: Context, place: Value, at: Wire, value: Value) -> None:
    frame, knowledge, wires = context.frame, context.knowledge, data.stored(context, value)
    if place.cell:
        will_change(context, place.cell)
        for key, wire in zip(keys_of(place.cell), wires, strict=True):
            is_array = isinstance(key.type, Array)
            frame[key] = updated(context.builder, frame[key], at, wire) if is_array else wire
        return
    if isinstance(place.form, Site):
        knowledge.written.add(place.form)
    else:
        knowledge.mutable.add(place.type)
    state, types = _state(context, place), _vector_types(place)
    assert state
    with _guarded(context, place):
        for position, wire in enumerate(wires):
            where = objects.place_of(types, position)
            frame.effect("poke", state, [place.wire, at, wire], (), where)


@contextmanager
def _guarded(context: Context, place: Value) -> Iterator[None]:
    """Among actors, an element that has references or several wires is accessed under a lock."""
    types, frame = wire_types(argument(place.type)), context.frame
    if not context.knowledge.has_actors or (len(types) < 2 and REFERENCE not in types):
        yield
        return
    identity = Value(INT, (*frame.effect("effect", CONSOLE, [place.wire], [I64], _IDENTITY),))
    context.library("Home.lockCell", UNIT, identity)
    yield
    context.library("Home.unlockCell", UNIT, identity)


def contents(context: Context, cell: Value) -> Value:
    if cell.cell:
        return plain(argument(cell.type), iter(context.frame.read(keys_of(cell.cell))))
    return _load(context, cell, context.frame.zero, "gather")


def assign(context: Context, cell: Value, value: Value) -> None:
    _store(context, cell, context.frame.zero, value)


def _checked(context: Context, array: Value, index: Wire) -> Wire:
    inside = context.builder.compare("ult", index, length_of(context, array))
    context.frame.require(inside, *_OUT_OF_RANGE)
    return context.builder.select(inside, index, 0)


def trusted(context: Context, index: Wire) -> tuple[Wire, str]:
    """An index that is in range unless a check has failed, and the operation that reads at it."""
    context.frame.effects.add(Trait.NEEDS_SUCCESS)
    at = context.frame.or_zero(index)
    return at, "index" if at is index and context.builder.constants.get(at) != 0 else "gather"


def read(context: Context, array: Value, index: Wire, *, checked: bool) -> Value:
    at, name = (_checked(context, array, index), "gather") if checked else trusted(context, index)
    return _load(context, array, at, name)


def write(context: Context, array: Value, index: Wire, value: Value, *, checked: bool) -> None:
    at = _checked(context, array, index) if checked else trusted(context, index)[0]
    _store(context, array, at, value)


def literal(context: Context, type_: Applied, elements: Sequence[Value]) -> Value:
    builder, rows = context.builder, [data.stored(context, each) for each in elements]
    length, vectors = builder.constant(len(rows)), list[Wire]()
    for position, item in enumerate(wire_types(argument(type_))):
        column = [row[position] for row in rows]
        if column and all(wire in builder.constants for wire in column):
            values = {"values": tuple(builder.constants[wire] for wire in column)}
            vectors += builder.add("table", (), [Array(item, 1)], values)
            continue
        vectors.append(objects.unset(builder, item, length))
        for at, wire in enumerate(column):
            vectors[-1] = updated(builder, vectors[-1], builder.constant(at), wire)
    return made(context, type_, [*vectors], length)


def each_row(
    context: Context, count: Wire, body: Callable[[Wire], object], *, is_query: bool
) -> None:
    changed = context.frame.counted(count, body, {UNORDERED: True} if is_query else {}, is_map=True)
    for key in changed if is_query else ():
        # Writing to the user's own variable is an effect, even where it could pass for a sum.
        if isinstance(key.owner, Cell):
            variable = key.owner.site.variable
            if variable is None or not variable.location.is_in_prelude:
                context.knowledge.escaping.add(key.owner.site)


def tabulated(
    context: Context,
    count: Wire,
    items: Sequence[Type],
    element: Callable[[Wire], Wires],
    *,
    is_query: bool = False,
) -> tuple[Wires, Wire]:
    """The vectors, and their length. It is a loop, which the rules make a map if it is one."""
    builder, frame, length = context.builder, context.frame, context.frame.or_zero(count)
    keys = frame.declare(object(), [objects.unset(builder, item, length) for item in items])

    def fill(at: Wire) -> None:
        for key, wire in zip(keys, element(at), strict=True):
            frame[key] = updated(builder, frame[key], at, wire)

    each_row(context, length, fill, is_query=is_query)
    return frame.read(keys), length


def compress(context: Context, type_: Applied, marked: Value) -> Value:
    builder, vectors = context.builder, _frozen(context, marked)
    if not marked.cell and _state(context, marked):
        vectors[:], _ = tabulated(
            context,
            length_of(context, marked),
            [item_of(each.type) for each in vectors],
            lambda at: data.stored(context, read(context, marked, at, checked=False)),
        )
    columns = vectors[1:] or vectors
    kept = builder.add("compress", [vectors[0], *columns], [each.type for each in columns])
    return made(context, type_, kept[: len(vectors) - 1], extent_of(builder, kept[0]))
