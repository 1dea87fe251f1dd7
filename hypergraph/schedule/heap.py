"""Objects as memory: a reference becomes an address, and counting becomes ordinary functions.

An object is a row of 64-bit words: its count, its header, and then its references, its vectors of
references, its other vectors and its scalars. A vector is an address and a length. The header has
the tag and the number of each kind, so one function frees every object. An object with no fields
is just its tag, and the fields of such an *immediate* are read from a block of zeros.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.machine import LOWEST_ADDRESS
from clef.hypergraph.objects import MOST_FIELDS
from clef.hypergraph.operations import CROSSING
from clef.hypergraph.rewriter import Rewriter
from clef.hypergraph.schedule import memory
from clef.hypergraph.types import F64, I1, I64, REFERENCE, Buffer, Type, element_of

RETAIN, RELEASE, _DESTROY = "object.retain", "object.release", "object.destroy"
_COUNT, _HEADER, _FIRST_FIELD = range(3)
_WORDS = {"r": 1, "A": 2, "a": 2, "s": 1}
_TAG_BITS, _COUNT_BITS = 28, 12


def lay_out_objects(graph: Hypergraph) -> Hypergraph:
    touched = [each for each in graph.functions if _has_references(each.body)]
    if not touched:
        return graph
    layouts = (op.attributes["layout"] for op in graph.walk() if op.name == "field")
    largest = _FIRST_FIELD + max((sum(map(_WORDS.__getitem__, e)) for e in layouts), default=0)
    functions = (
        replace(each, body=_Lowering(largest).function(each.body)) if each in touched else each
        for each in graph.functions
    )
    counting = _Counting(is_shared=_counts_on_threads(graph))
    return replace(graph, functions=(*functions, *counting.functions()))


def _lowered(type_: Type) -> Type:
    if isinstance(type_, Buffer):
        return Buffer(_lowered(type_.element))
    return I64 if type_ == REFERENCE else type_


def _has_references(body: Region) -> bool:
    wires = (*body.parameters, *(wire for op in body.walk() for wire in op.outputs))
    return any(wire.type in (REFERENCE, Buffer(REFERENCE)) for wire in wires)


def _counts_on_threads(graph: Hypergraph) -> bool:
    """Only then need counting be atomic."""
    bodies = {function.name: function.body for function in graph.functions}
    threaded = (
        op
        for op in graph.walk()
        if op.name in ("concurrent", "parallel") or "independent" in op.attributes
    )
    pending = [region for op in threaded for region in op.regions]
    for region in pending:  # grows
        for op in region.walk():
            if op.name in ("retain", "release"):
                return True
            if op.name == "call" and op.attributes["callee"] in bodies:
                pending.append(bodies.pop(op.attributes["callee"]))
    return False


@cache
def _offsets(layout: str) -> list[int]:
    """Of each field's first word; and last, the object's size."""
    offsets, end = [0] * len(layout), _FIRST_FIELD
    for kind, size in _WORDS.items():
        for at in (at for at, letter in enumerate(layout) if letter == kind):
            offsets[at], end = end, end + size
    return [*offsets, end]


def _view(builder: Builder, address: Wire, type_: Type | None = None) -> Wire:
    return builder.pure("view", [address], type_ or Buffer(I64))


def _load(builder: Builder, address: Wire, at: Wire | int) -> Wire:
    return builder.add("load", [_view(builder, address), builder.wire(at)], [I64])[0]


def _store(builder: Builder, address: Wire, at: int, value: Wire) -> None:
    builder.add("store", [value, _view(builder, address), builder.constant(at)])


def _is_immediate(builder: Builder, reference: Wire) -> Wire:
    return builder.compare("ult", reference, LOWEST_ADDRESS)


def as_word(builder: Builder, value: Wire) -> Wire:
    if isinstance(value.type, Buffer):
        return memory.address(builder, value)
    if element_of(value.type).is_float:
        wide = value if value.type is F64 else builder.scalar("extf", value, to=F64)
        return builder.pure("bitcast", [wide], I64)
    return value if value.type is I64 else builder.scalar("extui", value, to=I64)


def from_word(builder: Builder, word: Wire, type_: Type) -> Wire:
    if isinstance(type_, Buffer):
        return _view(builder, word, type_)
    if element_of(type_).is_float:
        wide = builder.pure("bitcast", [word], F64)
        return wide if type_ is F64 else builder.scalar("truncf", wide, to=type_)
    return word if type_ is I64 else builder.scalar("trunci", word, to=type_)


class _Lowering(Rewriter):
    def __init__(self, largest: int) -> None:
        super().__init__()
        self._largest = largest

    def type_of(self, wire: Wire) -> Type:
        return _lowered(wire.type)

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, inputs = self.builder, self[op.inputs]
        match op.name:
            case "construct":
                return [self._construct(op, inputs)]
            case "tag":
                header = _load(builder, self._or_zeros(inputs[0], inputs[0]), _HEADER)
                tag = builder.scalar("andi", header, (1 << _TAG_BITS) - 1)
                return [builder.select(_is_immediate(builder, inputs[0]), inputs[0], tag)]
            case "field":
                return self._field(op, inputs[0])
            case "hold" | "take" | "identity":
                return inputs
            case "retain" | "release":
                return builder.add("call", inputs, (), {"callee": f"object.{op.name}"})
            case "allocate" if op.output.type == Buffer(REFERENCE):
                # A store releases what was there.
                outputs, null = super().rewrite(op), builder.constant(0)
                builder.counted(
                    inputs[0], [], lambda at: builder.add("store", [null, outputs[0], at])
                )
                return outputs
        return super().rewrite(op)

    def _or_zeros(self, reference: Wire, address: Wire) -> Wire:
        builder = self.builder
        zeros = builder.pure("data", (), Buffer(I64), {"values": (0,) * self._largest})
        stand_in = builder.pure("address", [zeros], I64)
        return builder.select(_is_immediate(builder, reference), stand_in, address)

    def _construct(self, op: Op, inputs: Wires) -> Wire:
        builder, tag, layout = self.builder, op.attributes["tag"], op.attributes["layout"]
        if len(layout) > MOST_FIELDS or (tag >= LOWEST_ADDRESS and not layout):
            limits = f"{MOST_FIELDS} fields, and a union {LOWEST_ADDRESS} cases"
            raise Refusal(f"an object may have at most {limits}", op.location)
        if not layout:
            return builder.constant(tag)
        *offsets, size = _offsets(layout)
        numbers = sum(layout.count(kind) << at * _COUNT_BITS for at, kind in enumerate("rAa"))
        words = [_COUNT, _HEADER]
        words += [
            at + k for at, kind in zip(offsets, layout, strict=True) for k in range(_WORDS[kind])
        ]
        values = [builder.constant(1), builder.constant(tag | numbers << _TAG_BITS), *inputs]
        (buffer,) = builder.add("allocate", [builder.constant(size)], [Buffer(I64)])
        for at, value in zip(words, values, strict=True):
            builder.add("store", [as_word(builder, value), buffer, builder.constant(at)])
        builder.carry(op, CROSSING)
        return memory.address(builder, buffer)

    def _field(self, op: Op, reference: Wire) -> Wires:
        builder, type_ = self.builder, self.type_of(op.outputs[0])
        home = self._or_zeros(reference, reference)
        at = _offsets(op.attributes["layout"])[op.attributes["position"]]
        word = _load(builder, home, at)
        if isinstance(type_, Buffer):
            return [
                _view(builder, self._or_zeros(reference, word), type_),
                _load(builder, home, at + 1),
            ]
        return [from_word(builder, word, type_)]


class _Counting:
    """Dead objects wait in a list, linked through their counts, so that depth takes no stack."""

    def __init__(self, *, is_shared: bool) -> None:
        self._is_shared = is_shared

    def functions(self) -> list[Function]:
        functions = []
        for name, build in (
            (RETAIN, self._retain),
            (RELEASE, self._release),
            (_DESTROY, self._destroy),
        ):
            builder = self._builder = Builder()
            build(builder.parameter(I64))
            attributes = {"public": False, "no_inline": name == _DESTROY}
            functions.append(Function(name, builder.root.close([]), attributes))
        return functions

    def _add(self, reference: Wire, amount: int) -> Wire:
        """The count before."""
        builder = self._builder
        if self._is_shared:
            inputs = [builder.constant(amount), _view(builder, reference), builder.constant(_COUNT)]
            return builder.add("add_atomically", inputs, [I64])[0]
        count = _load(builder, reference, _COUNT)
        _store(builder, reference, _COUNT, builder.plus(count, amount))
        return count

    def _retain(self, reference: Wire) -> None:
        def count() -> None:
            self._add(reference, 1)

        self._builder.branch(_is_immediate(self._builder, reference), tuple, count)

    def _if_last(self, reference: Wire, then: Callable[[], Wires], otherwise: Wires) -> Wires:
        builder = self._builder
        (is_last,) = builder.branch(
            _is_immediate(builder, reference),
            lambda: [builder.constant(0, I1)],
            lambda: self._drops_last(reference),
        )
        return builder.branch(is_last, then, lambda: otherwise)

    def _drops_last(self, reference: Wire) -> Wires:
        builder = self._builder

        def drop() -> Wires:
            return [builder.compare("eq", self._add(reference, -1), 1)]

        if not self._is_shared:
            return drop()

        def clear() -> Wires:
            _store(builder, reference, _COUNT, builder.constant(0))
            return [is_only]

        # No other thread can come by the only reference.
        is_only = builder.compare("eq", _load(builder, reference, _COUNT), 1)
        return builder.branch(is_only, clear, drop)

    def _release(self, reference: Wire) -> None:
        call = {"callee": _DESTROY}
        self._if_last(reference, lambda: self._builder.add("call", [reference], (), call), ())

    def _drop_each(self, address: Wire, first: int, count: Wire, dead: Wire) -> Wires:
        builder = self._builder

        def drop(at: Wire, dead: Wire) -> Wires:
            child = _load(builder, address, builder.plus(at, first))

            def enlist() -> Wires:
                _store(builder, child, _COUNT, dead)
                return [child]

            return self._if_last(child, enlist, [dead])

        return builder.counted(count, [dead], drop)

    def _destroy(self, first: Wire) -> None:
        builder = self._builder

        def destroy(dying: Wire) -> Wires:
            dead, header = _load(builder, dying, _COUNT), _load(builder, dying, _HEADER)
            shifted = (
                builder.scalar("shrui", header, _TAG_BITS + k * _COUNT_BITS) for k in range(3)
            )
            references, holders, others = (
                builder.scalar("andi", each, (1 << _COUNT_BITS) - 1) for each in shifted
            )

            def vector(number: Wire, dead: Wire) -> Wires:
                at = builder.plus(references, builder.times(number, 2), _FIRST_FIELD)
                address, length = (
                    _load(builder, dying, at),
                    _load(builder, dying, builder.plus(at, 1)),
                )
                # Even an empty vector has room for one element.
                held = builder.scalar("maxsi", length, 1)
                held = builder.select(builder.compare("slt", number, holders), held, 0)
                following = self._drop_each(address, 0, held, dead)
                builder.add("free", [_view(builder, address)])
                return following

            (dead,) = self._drop_each(dying, _FIRST_FIELD, references, dead)
            (dead,) = builder.counted(builder.plus(holders, others), [dead], vector)
            builder.add("free", [_view(builder, dying)])
            return [builder.compare("ne", dead, 0), dead]

        builder.add("loop", [first], [I64], None, [builder.region([I64], destroy)])
