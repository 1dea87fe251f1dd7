"""Calls from code on buffers to a site's function on tensors, and the precision of its totals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.realize.footprints import View
from clef.hypergraph.types import F32, F64, Scalar, Type, element_of, item_of


def total_type(reduction: Op) -> Scalar:
    """One running total in `f32` is wrong by 3% after three million terms, and stops at 2**24."""
    type_ = element_of(reduction.output.type)
    return F64 if type_ is F32 and reduction.attributes["combine"] == "addf" else type_


def as_precise(builder: Builder, value: Wire, type_: Type) -> Wire:
    """A float in the precision of that type. Any other value is as it was."""
    if (value.type, type_) == (F32, F64):
        return builder.scalar("extf", value, to=F64)
    return builder.scalar("truncf", value, to=F32) if (value.type, type_) == (F64, F32) else value


def unless_empty(
    builder: Builder, extents: Wires, then: Callable[[], object], otherwise: Callable[[], object]
) -> None:
    """A site with no points may have reads out of range, so no tensor is ever empty."""

    def full() -> None:
        then()

    def empty() -> None:
        ops = builder.scope.ops
        before = len(ops)
        otherwise()
        ops[before:] = map(sequential, ops[before:])

    builder.branch(builder.all_of(*(builder.compare("sgt", n, 0) for n in extents)), full, empty)


def sequential(op: Op) -> Op:
    """With no loop that later passes would give to threads or lanes."""
    if not op.regions:
        return op
    regions = tuple(replace(each, ops=tuple(map(sequential, each.ops))) for each in op.regions)
    attributes = {} if op.name == "for" else op.attributes
    return replace(op, attributes=attributes, regions=regions)


def call(
    nests: Nests, dialect: str, body: Region, arguments: Sequence[View | Wire], destination: View
) -> None:
    """The result goes to the destination. In `linalg`, that is also the last parameter."""
    builder, name = nests.builder, f"{nests.name}.{dialect}{len(nests.functions)}"
    body = replace(body, ops=tuple(map(sequential, body.ops)))
    nests.functions.append(Function(name, body, {"public": False, "dialect": dialect}))
    operands, inputs = [*arguments, destination], list[Wire]()
    staged: list[tuple[Wire, Stored]] = []
    for each in operands:
        if isinstance(each, View):
            staged.append(_ascending(nests, each))
        inputs += staged[-1][1].wires if isinstance(each, View) else [each]
    types = tuple(str(each.type) for each in operands)
    attributes = {"callee": name, "types": types, "in_place": dialect == "linalg"}
    builder.add("tensor.call", inputs, (), attributes)
    is_copy, written = staged[-1]
    builder.branch(
        is_copy, lambda: memory.copy(builder, written, destination.stored, independent=False)
    )
    for is_copy, stored in staged:
        builder.branch(is_copy, partial(memory.free, builder, stored))


def _ascending(nests: Nests, view: View) -> tuple[Wire, Stored]:
    """MLIR 22 takes a negative stride for overflow, so such a view is copied. Says if it was."""
    builder, stored = nests.builder, view.stored
    unknown = () if view.ascends else stored.strides
    descends = builder.any_of(*(builder.compare("slt", stride, 0) for stride in unknown))

    def layout(array: Stored) -> Wires:
        return [array.buffer, array.offset, *array.strides]

    def copied() -> Wires:
        copy = memory.allocate(builder, item_of(stored.buffer.type), stored.extents, nests.target)
        memory.copy(builder, stored, copy, independent=False)
        return layout(copy)

    buffer, offset, *strides = builder.branch(descends, copied, lambda: layout(stored))
    return descends, Stored(buffer, offset, stored.extents, tuple(strides))
