"""Running some stage of a kernel's graph on NumPy arrays, in the interpreter."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from clef.calling import Convention, Outputs, placed
from clef.frontends.python.arguments import Arguments
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import ENTRY, GUARD, GUARD_FAILED, PROGRAM, Hypergraph
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import ArrayValue, Memory
from clef.hypergraph.scalars import normalise


def interpret(
    source: Hypergraph,
    graph: Hypergraph,
    arguments: Arguments,
    interpreter: Interpreter | None = None,
) -> Outputs:
    """Run `graph`, which is some stage of `source`."""
    convention, interpreter = Convention.of(source), interpreter or Interpreter(graph, sys.stdout)
    pairs = zip(convention.numbers, arguments.numbers, strict=True)
    numbers = [normalise(type_, value) for type_, value in pairs]
    if graph.scheduled:
        status, outputs = _on_memory(convention, interpreter, numbers, arguments)
    else:
        status, outputs = _on_values(source, interpreter, numbers, arguments)
    if status == GUARD_FAILED:
        return None
    convention.raise_failure(status)
    return outputs


def _raw(array: np.ndarray) -> np.ndarray:
    return array if array.dtype.kind == "f" else array.view(f"i{array.itemsize}")


def _on_values(
    source: Hypergraph, interpreter: Interpreter, numbers: list[Any], arguments: Arguments
) -> tuple[int, list[Any]]:
    inputs = [None, *numbers, *(ArrayValue(_raw(a).copy()) for a in arguments.arrays)]
    updates = source.function(PROGRAM).attributes["updates"]
    if (
        any(each.name == GUARD for each in source.functions)
        and not interpreter.call(GUARD, inputs)[0]
    ):
        return GUARD_FAILED, []
    results = interpreter.call(PROGRAM, inputs)
    for result, parameter in updates:
        _raw(arguments.arrays[parameter - 1 - len(arguments.numbers)])[...] = results[
            result
        ].numpy()
    own = results[2 + len(updates) :]
    return results[0], [
        each.numpy().copy() if isinstance(each, ArrayValue) else each for each in own
    ]


def _on_memory(
    convention: Convention, interpreter: Interpreter, numbers: list[Any], arguments: Arguments
) -> tuple[int, list[Any]]:
    inputs, machine = [*numbers], interpreter.machine
    for array, storage in zip(arguments.arrays, arguments.signature[1], strict=True):
        start, layout = placed(array, strided=storage.unit_strides is not None)
        low, high = byte_bounds(array if array.size else start)
        cells = as_strided(_raw(start), [(high - low) // array.itemsize], [array.itemsize])
        inputs += [Memory(cells), *layout]
    integers, floats = np.zeros(convention.words, np.int64), np.zeros(convention.words)
    (status,) = interpreter.call(ENTRY, [*inputs, Memory(integers), Memory(floats)])

    def adopt(address: int, shape: Sequence[int], _: np.dtype) -> np.ndarray:
        memory: Memory = machine.addressed[address]
        machine.free(memory)
        return memory.cells[: math.prod(shape)].reshape(shape)

    outputs = (
        []
        if status == GUARD_FAILED
        else convention.outputs(integers.tolist(), floats.tolist(), adopt)
    )
    if machine.allocated:
        raise MalformedGraphError(f"{len(machine.allocated)} buffers were never freed")
    return status, outputs
