"""The reference interpreter. It runs a graph of any stage."""

import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, TextIO

import numpy as np

from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.dialects import affine, gpu, tensors, tiles
from clef.hypergraph.dialects.running import Frame
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import PROGRAM, Hypergraph, Kind, Op, Region
from clef.hypergraph.headroom import headroom
from clef.hypergraph.machine import (
    ArrayValue,
    ExitError,
    Machine,
    Memory,
    c_format,
    leading_float,
    storage_dtype,
)
from clef.hypergraph.machines import as_machines
from clef.hypergraph.operations import INPUT_BYTES, ON_OBJECTS, OUTSIDE, SCIENTIFIC_BYTES, unwrapped
from clef.hypergraph.order import reads_first
from clef.hypergraph.scalars import SCALAR_OPERATIONS, evaluate, normalise
from clef.hypergraph.types import F64, I64, Array, Buffer, Scalar, Type, Vector, element_of, item_of


def run_script(graph: Hypergraph, out: TextIO, err: TextIO, words: Sequence[str] = ()) -> int:
    """Run a whole program with these arguments and no input, and return its exit status."""
    return Interpreter(graph, out, err).script(words)


_DIALECTS = {name: each.run for each in (affine, gpu, tensors, tiles) for name in each.PREFIXES}


def executable(graph: Hypergraph) -> Hypergraph:
    """With its states read before they are consumed, and its coroutines as machines."""
    if graph.scheduled or not any(op.name in ON_OBJECTS for op in graph.walk()):
        return graph
    with headroom():
        return as_machines(reads_first(graph))


@dataclass(frozen=True, eq=False, slots=True)
class _Object:
    tag: int
    fields: list[Any]


class Interpreter:
    """Scalars are Python numbers, vectors lists, arrays `ArrayValue`s and states None.

    An object is an `_Object`, or just its tag if it has no fields.
    """

    def __init__(
        self, graph: Hypergraph, out: TextIO, err: TextIO | None = None, given: bytes = b""
    ) -> None:
        self.machine = Machine(out, err or sys.stderr, given)
        self.graph = graph = executable(graph)
        self._bodies = {function.name: function.body for function in graph.functions}
        self._held: dict[int, Any] = {}

    def script(self, words: Sequence[str] = ()) -> int:
        graph, line = self.graph, CommandLine.of(self.graph)
        values = line.values(words) if "command_line" in graph.function(PROGRAM).attributes else []
        if graph.scheduled and line.is_verbatim:
            values = [Memory(np.append(values[0].numpy(), np.int8(0))), *values[0].shape]
        try:
            if graph.scheduled and not graph.function("main").body.parameters:
                return int(self.call("main", [])[0]) % 256
            status, *rest = self.call(PROGRAM, values if graph.scheduled else [None, *values])
        except ExitError as ending:
            return int(ending.args[0]) % 256
        if status:
            self.machine.err.write(graph.failures[status - 1].report)
        return line.error_status if status else int(rest[-1] or 0) % 256 if rest else 0

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        with headroom():
            return self.region(self._bodies[name], arguments, {})

    def region(self, region: Region, arguments: Sequence[Any], frame: Frame) -> list[Any]:
        if region.kind is not Kind.ACYCLIC:
            raise MalformedGraphError(f"a region of the kind '{region.kind}' cannot be run")
        frame.update(zip(region.parameters, arguments, strict=True))
        for op in region.ops:
            self.step(op, frame)
        return [frame[wire] for wire in region.results]

    def step(self, op: Op, frame: Frame) -> None:
        values = [frame[wire] for wire in op.inputs]
        if op.name in SCALAR_OPERATIONS:
            frame[op.outputs[0]] = _scalar(op, op.name, values)
            return
        if "." in op.name and (run := _DIALECTS.get(op.name.partition(".")[0])):
            results = run(self, op, values, frame)
        else:
            results = self._nested(op, values, frame) if op.regions else self._plain(op, values)
        frame.update(zip(op.outputs, results, strict=True))

    def _nested(self, op: Op, values: list[Any], frame: Frame) -> list[Any]:
        body = op.regions[0]

        def over(extents: Sequence[int], region: Region = body) -> list[list[Any]]:
            return [self.region(region, at, frame) for at in product(*map(range, extents))]

        def table(extents: Sequence[int], region: Region = body) -> np.ndarray:
            dtype = storage_dtype(item_of(region.results[0].type))
            return np.array(over(extents, region), dtype).reshape(extents)

        match op.name:
            case "for" | "parallel":
                count, *carried = values
                for index in range(count):
                    carried = self.region(body, [index, *carried], frame)
                return carried
            case "loop":
                again = True
                while again:
                    again, *values = self.region(body, values, frame)
                return values
            case "branch":
                return self.region(op.regions[0 if values[0] else 1], [], frame)
            case "concurrent":
                return [value for task in op.regions for value in self.region(task, [], frame)]
            case "tabulate":
                return [ArrayValue(table(values))]
            case "reduce":
                elements = [element for (element,) in over(values[1:])]
                return [reduce(_combiner(op), elements, values[0])]
            case "update" | "scatter":
                return [values[0].updated([(tuple(at), new) for *at, new in over(values[1:])])]
            case "contract":
                with np.errstate(all="ignore"):
                    return [ArrayValue(table(values[:2]) @ table(values[1:], op.regions[1]))]
        raise MalformedGraphError(f"the operation {op.name} has no known meaning", op.location)

    def _plain(self, op: Op, values: list[Any]) -> list[Any]:
        attributes, machine = op.attributes, self.machine
        type_ = op.outputs[0].type if op.outputs else None
        lanes = type_.lanes if isinstance(type_, Vector) else 0
        match op.name:
            case "constant":
                return [[attributes["value"]] * lanes if lanes else attributes["value"]]
            case "index" | "gather":
                return [values[0].read(tuple(values[1:]), checked=op.name == "gather")]
            case "load" if not lanes:
                return [values[0].read(values[1])]
            case "store" if not isinstance(op.inputs[0].type, Vector):
                values[1].write(values[2], values[0])
                return []
            case "call":
                return self.region(self._bodies[attributes["callee"]], values, {})
            case "bitcast":
                source, target = "qd" if type_ is F64 else "dq"
                return [*struct.unpack(target, struct.pack(source, *values))]
            case "undefined":
                return [normalise(element_of(op.output.type), 0)]
            case "check":
                return [values[0] or (0 if values[1] else attributes["code"])]
            case "first_failure":
                return [values[0] or values[1]]
            case "failed":
                return [int(values[0] != 0)]
            case "extent":
                return [values[0].shape[attributes["axis"]]]
            case "table":
                dtype = storage_dtype(item_of(op.output.type))
                return [ArrayValue(np.array(attributes["values"], dtype))]
            case "compress":
                return [ArrayValue(each.numpy()[values[0].numpy() != 0]) for each in values[1:]]
            case name if name in ON_OBJECTS:
                return _on_object(op, values)
            case name if name in OUTSIDE:
                return _outside(op, values, machine)
            case "effect":
                if "viewed" in attributes:
                    at = attributes["viewed"] + 1
                    values[at] = machine.view(values[at], I64)
                return [None, *self._plain(unwrapped(op), values[1:])]
            case "workers":
                return self.region(
                    self._bodies[attributes["callee"]], [None, 0, 1, *values[1:]], {}
                )
            case "home":
                return [
                    machine.address(machine.variable("home", np.zeros(attributes["words"], "i8")))
                ]
        return self._on_memory(op, values, lanes)

    def _on_memory(self, op: Op, values: list[Any], lanes: int) -> list[Any]:
        attributes, machine = op.attributes, self.machine
        match op.name:
            case "data":
                dtype = storage_dtype(item_of(op.output.type))
                cells, variable = np.array(attributes["values"], dtype), attributes.get("variable")
                return [machine.variable(variable, cells) if variable else Memory(cells)]
            case "view":
                return [machine.view(values[0], element_of(op.output.type))]
            case "add_atomically" | "exchange":
                old = values[1].read(values[2])
                values[1].write(values[2], values[0] + old * (op.name != "exchange"))
                return [old]
            case "publish":
                machine.view(values[1], I64).write(values[2], values[0])
                return []
            case "hold":
                self._held[address := machine.address(machine.allocate(1, Buffer(I64)))] = values[0]
                return [address]
            case "take":
                machine.free(machine.addressed[values[0]])
                return [self._held.pop(values[0])]
            case "identity":
                return [id(values[0])]
            case "allocate":
                return [machine.allocate(values[0], op.output.type)]
            case "free":
                machine.free(values[0])
                return []
            case "prefetch":
                return []
            case "address":
                return [machine.address(values[0])]
            case "text":
                return [machine.address(attributes["text"])]
            case "foreign" if attributes["models"]:
                return [_scalar(op, attributes["models"], values)]
            case "foreign":
                return [machine.foreign(attributes["callee"], values)][: len(op.outputs)]
        return _vector(op, values, lanes)


def _bytes(text: bytes) -> ArrayValue:
    return ArrayValue(np.frombuffer(text, np.int8).copy())


def _outside(op: Op, values: list[Any], machine: Machine) -> list[Any]:
    """Input is always there, and no time passes."""
    match op.name:
        case "write":
            stream = machine.err if "stream" in op.attributes else machine.out
            stream.write(c_format(op.attributes["format"], values[1:]))
        case "format_scientific":
            return [_bytes(f"{values[0]:.{values[1]}e}".encode().ljust(SCIENTIFIC_BYTES, b"\0"))]
        case "format_float":
            return [_bytes(c_format(op.attributes["format"], values[::-1]).encode())]
        case "parse_float":
            return [leading_float(values[0].numpy().tobytes(), element_of(op.output.type))]
        case "read_input":
            return [None, _bytes(machine.read_input(INPUT_BYTES))]
        case "await_input":
            return [None, 1]
        case "exit":
            raise ExitError(values[1])
    return [None]


def _on_object(op: Op, values: list[Any]) -> list[Any]:
    def fields_of(reference: Any, type_: Type) -> Any:
        if isinstance(reference, _Object):
            return reference.fields[op.attributes["position"]]
        empty = np.zeros(int(not isinstance(type_, Array)), storage_dtype(item_of(type_)))
        return ArrayValue(empty) if isinstance(type_, Array) else empty.item()

    match op.name:
        case "construct":
            return [_Object(op.attributes["tag"], values) if values else op.attributes["tag"]]
        case "tag":
            return [values[0].tag if isinstance(values[0], _Object) else values[0]]
        case "field":
            return [fields_of(values[0], op.output.type)]
        case "share":
            return [None, _Object(0, values[1:])]
        case "peek":
            vector = fields_of(values[1], Array(item_of(op.output.type), 1))
            return [vector.read((values[2],), checked=True)]
        case "poke":
            vector = fields_of(values[1], Array(item_of(op.inputs[3].type), 1))
            if 0 <= values[2] < vector.shape[0]:
                values[1].fields[op.attributes["position"]] = vector.updated(
                    [((values[2],), values[3])]
                )
    return [None]


def _combiner(op: Op) -> Callable[[Any, Any], Any]:
    type_ = element_of(op.output.type)
    return lambda a, b: evaluate(op.attributes["combine"], type_, type_, (a, b), None)


def _scalar(op: Op, name: str, values: list[Any]) -> Any:
    operand, result = op.inputs[-1].type, op.outputs[0].type
    predicate = op.attributes.get("predicate")
    if isinstance(result, Scalar) and isinstance(operand, Scalar):
        return evaluate(name, operand, result, values, predicate)
    operand, result = element_of(operand), element_of(result)
    return [evaluate(name, operand, result, lane, predicate) for lane in zip(*values, strict=True)]


def _vector(op: Op, values: list[Any], lanes: int) -> list[Any]:
    match op.name:
        case "load" | "load_lanes":
            memory, at, *mask = values
            positions = at if op.name == "load_lanes" else range(at, at + lanes)
            zero = normalise(element_of(op.output.type), 0)
            on = mask[0] if mask else [1] * lanes
            return [[memory.read(k) if go else zero for k, go in zip(positions, on, strict=True)]]
        case "store" | "store_lanes":
            vector, memory, at, *mask = values
            for lane, element in enumerate(vector):
                if not mask or mask[0][lane]:
                    memory.write(at[lane] if op.name == "store_lanes" else at + lane, element)
            return []
        case "broadcast":
            return [values * lanes]
        case "lane_numbers":
            return [list(range(lanes))]
        case "first_lanes":
            return [[int(lane < values[0]) for lane in range(lanes)]]
        case "reverse_lanes":
            return [values[0][::-1]]
        case "zip_lanes":
            zipped = [each for pair in zip(*values, strict=True) for each in pair]
            return [zipped[op.attributes["half"] * lanes :][:lanes]]
        case "combine_lanes":
            return [reduce(_combiner(op), values[0])]
    raise MalformedGraphError(f"the operation {op.name} has no known meaning", op.location)
