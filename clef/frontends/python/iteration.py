"""What a `for` runs over."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from clef.frontends.python import creation, lists, numbers, operators, views
from clef.frontends.python.flow import Flow
from clef.frontends.python.values import INT, Grown, Number, Range, Value, View, Zipped, describe
from clef.hypergraph.graph import Wire


@dataclass(frozen=True)
class Counted:
    count: Wire  # any number below 1 if there are no items
    item: Callable[[Wire], Value]
    facts: Callable[[Wire], Sequence[Wire]] = lambda _: ()


def unrolled(context: Flow, subject: Value) -> Sequence[Value] | None:
    """The items, if there are as many as the source spells out."""
    if isinstance(subject, tuple | list | str):
        return subject
    if not isinstance(subject, Zipped):
        return None
    sources = subject.sources[:1] if subject.kind == "enumerate" else subject.sources
    columns = [items for each in sources if (items := unrolled(context, each)) is not None]
    if len(columns) < len(sources):
        return None
    if subject.kind == "enumerate":
        start = Number(numbers.as_integer(context, subject.sources[1]), INT, weak=True)
        return [
            (operators.binary(context, np.add, start, context.number(at)), item)
            for at, item in enumerate(columns[0])
        ]
    return columns[0][::-1] if subject.kind == "reversed" else list(zip(*columns, strict=False))


def counted(context: Flow, subject: Value) -> Counted:
    builder = context.builder
    match subject:
        case Range():
            return _range(context, subject)
        case View():

            def row(index: Wire) -> Value:
                picked = views.picked(context, subject, 0, index)
                if picked.rank:
                    return picked
                return Number(views.read(context, picked, []), picked.dtype)

            return Counted(subject.shape[0], row)
        case Grown():
            return Counted(subject.count.wire, lambda at: lists.member(context, subject, at))
        case tuple() | list():
            count = builder.constant(len(subject))
            return Counted(
                count, lambda index: operators.subscript(context, subject, Number(index, INT))
            )
        case Zipped("enumerate", (source, start)):
            inner, first = counted(context, source), numbers.as_integer(context, start)

            def numbered(index: Wire) -> Value:
                return Number(builder.plus(first, index), INT, weak=True), inner.item(index)

            return Counted(inner.count, numbered, inner.facts)
        case Zipped("reversed", (source,)):
            inner = counted(context, source)
            last = builder.minus(inner.count, 1)
            return Counted(
                inner.count,
                lambda index: inner.item(builder.minus(last, index)),
                lambda index: inner.facts(builder.minus(last, index)),
            )
        case Zipped("zip", sources):
            parts = [counted(context, each) for each in sources]
            count = parts[0].count
            for part in parts[1:]:
                count = builder.scalar("minsi", count, part.count)
            return Counted(
                count,
                lambda index: tuple(part.item(index) for part in parts),
                lambda index: [fact for part in parts for fact in part.facts(index)],
            )
    context.refuse(f"a loop over {describe(subject)} is not supported")


def rest(context: Flow, sequence: Counted) -> Counted:
    """All but the first item of a sequence that has one."""
    builder = context.builder
    return Counted(
        builder.minus(sequence.count, 1),
        lambda index: sequence.item(builder.plus(index, 1)),
        lambda index: sequence.facts(builder.plus(index, 1)),
    )


def inside(context: Flow, sequence: Counted, index: Wire) -> AbstractContextManager[None]:
    """Tell the prover what holds in an iteration."""
    prover = context.prover
    prover.indices.add(index)
    prover.ranges.declare(index, (0, max(prover.ranges.bounds(sequence.count)[1] - 1, 0)))
    below = context.builder.compare("slt", index, sequence.count)
    return prover.assuming(below, *sequence.facts(index))


def _range(context: Flow, span: Range) -> Counted:
    builder, prover = context.builder, context.prover

    def value(index: Wire) -> Wire:
        return builder.plus(span.start, builder.times(index, span.step))

    def facts(index: Wire) -> list[Wire]:
        for sign, after_start, before_stop in (("sgt", "sle", "slt"), ("slt", "sge", "sgt")):
            if prover.proves(builder.compare(sign, span.step, 0)):
                prover.indices.add(at := value(index))
                return [
                    builder.compare(after_start, span.start, at),
                    builder.compare(before_stop, at, span.stop),
                ]
        return []

    count = creation.length(context, span)
    return Counted(count, lambda index: Number(value(index), INT, weak=True), facts)
