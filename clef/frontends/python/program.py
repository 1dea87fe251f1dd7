"""From a script, or a function and its arguments, to a hypergraph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from clef.frontends.python import views
from clef.frontends.python.arguments import (
    Arguments,
    FixedArgument,
    NumberArgument,
    SequenceArgument,
    Storage,
    WindowArgument,
    arguments_of,
    place_of,
)
from clef.frontends.python.calls import RestartError, Unit
from clef.frontends.python.flow import UnfinishedError
from clef.frontends.python.functions import Translator
from clef.frontends.python.liveness import liveness_of
from clef.frontends.python.outside import Read, Reads
from clef.frontends.python.rebuilding import Rebuild
from clef.frontends.python.results import Results
from clef.frontends.python.source import read_file
from clef.frontends.python.values import (
    Axis,
    Base,
    Frame,
    Number,
    Value,
    View,
    from_parts,
    part_count,
    part_dtype,
    scalar_of,
)
from clef.hypergraph.arrays import extent_of
from clef.hypergraph.builder import Wires
from clef.hypergraph.canonical import canonical
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import GUARD, PROGRAM, Function, Hypergraph, Wire
from clef.hypergraph.scalars import normalise
from clef.hypergraph.types import I64, Array, Scalar, element_of


@dataclass(frozen=True)
class Specialisation:
    """A function, translated for the arguments that share one signature and pass its guard."""

    graph: Hypergraph
    rebuild: Rebuild
    reads: Reads


def load_script(path: Path, *, speculate: bool = True) -> Hypergraph:
    """Without `speculate`, nothing is assumed under a guard."""
    source = read_file(path)

    def translate(translator: Translator) -> Hypergraph:
        translator.liveness = liveness = liveness_of(source.tree)
        translator.frames.append(Frame(source, local=liveness.local | {"__name__"}))
        translator.bind("__name__", "__main__")
        translator.block(liveness.body)
        return _assemble(translator, [], [], {}, script=True)

    return _settled(translate, Unit(speculate), Location(source.name))


def load_function(
    function: FunctionType, values: Sequence[Any], *, speculate: bool = True
) -> Specialisation:
    """`values` has one value for each of the function's parameters."""
    unit = Unit(speculate)

    def translate(translator: Translator) -> Specialisation:
        outside = dict(unit.outside_arrays)
        arguments = arguments_of(
            function, [*values, *(space[name] for space, name in outside.values())]
        )
        translator.location = translator.builder.location = place_of(function)
        given, bases, hints = _receive(translator, arguments)
        translator.outside = dict(zip(outside, given[len(values) :], strict=True))
        results = Results(translator, bases, translator.call_with(function, given[: len(values)]))
        layouts = (
            *[None] * (1 + len(arguments.numbers)),
            *(each.unit_strides for each in arguments.signature[1]),
        )
        attributes = {"layouts": layouts, "returns": tuple(results.outline)}
        graph = _assemble(translator, bases, results.wires, attributes, hints=hints)
        return Specialisation(graph, results.rebuild, _reads(unit))

    return _settled(translate, unit, place_of(function))


def _reads(unit: Unit) -> Reads:
    """The prelude's own names are left out, since they change only with the compiler."""
    closures = unit.live_closures.items()
    frames = (f for _, each in closures if each.frame.borrowed for f in (each.frame, each.defaults))
    ours = {id(space) for frame in frames for space in frame.namespaces}
    values, consulted = (
        tuple(Read(*read) for read in reads.values() if id(read[0]) not in ours)
        for reads in (unit.outside_values, unit.consulted)
    )
    return Reads(
        tuple(Read(space, name, space[name]) for space, name in unit.outside_arrays.values()),
        values,
        consulted,
        tuple(each.frame.source for _, each in closures if not each.frame.borrowed),
    )


def _settled[T](translate: Callable[[Translator], T], unit: Unit, place: Location) -> T:
    while True:
        unit.start_again()
        translator = Translator(unit)
        try:
            result = translate(translator)
        except RestartError:
            continue
        except UnfinishedError as unfinished:
            raise unfinished.refusal from None
        except RecursionError:
            raise Refusal("the source is nested too deeply", place) from None
        if translator.left_out:
            raise translator.left_out[0].refusal
        return result


def _places(number: NumberArgument) -> range:
    return range(number.at, number.at + part_count(number.dtype))


def _receive(
    translator: Translator, arguments: Arguments
) -> tuple[list[Value], list[Base], tuple[Any, ...]]:
    """Add the parameters: the numbers, then the arrays."""
    described, storages = arguments.signature
    numbers = [translator.builder.parameter(type_) for type_ in _number_types(arguments)]
    first = [
        normalise(element_of(w.type), n) for w, n in zip(numbers, arguments.numbers, strict=True)
    ]
    hints: dict[Wire, Any] = dict(zip(numbers, first, strict=True))
    bases: list[Base] = []
    for storage, array in zip(storages, arguments.arrays, strict=True):
        bases.append(base := _base(translator, storage))
        if storage.imaginary:
            base.shape = bases[-2].shape
        hints.update(zip(base.shape, array.shape, strict=True))
        hints[translator.one] = 1
    if translator.speculate:
        translator.prover.hints = hints

    def value(each: Any) -> Value:
        if isinstance(each, NumberArgument):
            return Number(from_parts(numbers[at] for at in _places(each)), each.dtype, each.weak)
        if isinstance(each, SequenceArgument):
            return each.kind(map(value, each.items))
        if isinstance(each, FixedArgument):
            return each.value
        paired = any(storage.imaginary for storage in storages[each.storage + 1 :][:1])
        view = translator.whole(*bases[each.storage : each.storage + 1 + paired])
        if isinstance(each, WindowArgument):
            return _window(translator, view, each, numbers)
        row_major = storages[each.storage].row_major
        return views.transposed(replace(view, row_major=row_major), each.order)

    shapes = (array.shape for array in arguments.arrays)
    return [*map(value, described)], bases, (None, *first, *shapes)


def _number_types(arguments: Arguments) -> list[Scalar]:
    """Those that no argument claims describe windows."""
    types, pending = [I64] * len(arguments.numbers), list(arguments.signature[0])
    for each in pending:  # grows
        if isinstance(each, NumberArgument):
            for at in _places(each):
                types[at] = scalar_of(part_dtype(each.dtype))
        elif isinstance(each, SequenceArgument):
            pending.extend(each.items)
    return types


def _base(translator: Translator, storage: Storage) -> Base:
    builder, units = translator.builder, storage.unit_extents
    wire = builder.parameter(Array(scalar_of(storage.dtype), len(units)))
    shape = tuple(
        translator.one if unit else translator.extent(extent_of(builder, wire, axis))
        for axis, unit in enumerate(units)
    )
    return Base(wire, 0, storage.dtype, shape, True, storage.read_only, storage.frozen)


def _window(translator: Translator, flat: View, window: WindowArgument, numbers: Wires) -> View:
    rank, one = len(window.unit_extents), translator.one
    offset, *rest = numbers[window.at : window.at + 1 + 2 * rank]
    steps = [one if unit else wire for unit, wire in zip(window.unit_steps, rest, strict=False)]
    extents = [
        one if unit else translator.extent(wire)
        for unit, wire in zip(window.unit_extents, rest[rank:], strict=True)
    ]
    axes = tuple(Axis(0, step, extent) for step, extent in zip(steps, extents, strict=True))
    return replace(flat, offsets=(offset,), axes=axes, row_major=False)


def _assemble(
    translator: Translator,
    bases: Sequence[Base],
    results: Sequence[Wire],
    attributes: dict[str, Any],
    *,
    hints: tuple[Any, ...] = (),
    script: bool = False,
) -> Hypergraph:
    builder, unit = translator.builder, translator.unit
    written = [base for base in bases if translator.state.contents[base]]
    updates = tuple(
        (2 + at, builder.root.parameters.index(base.initial)) for at, base in enumerate(written)
    )
    outputs = [
        translator.state.status,
        *map(translator.current, (translator.console, *written)),
        *results,
    ]
    attributes = {**attributes, "public": True}
    functions = [Function(PROGRAM, builder.root.close(outputs), {**attributes, "updates": updates})]
    if translator.prover.entry_guard:
        guard = builder.all_of(*translator.prover.entry_guard)
        functions.append(Function(GUARD, builder.root.close([guard]), attributes))
    functions.extend(unit.functions.values())
    return canonical(Hypergraph(tuple(functions), tuple(unit.failures), hints=hints, script=script))
