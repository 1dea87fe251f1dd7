"""The reference interpreter. It runs a graph of any stage."""

import struct
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any, TextIO

import numpy as np

from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import PROGRAM, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.headroom import headroom
from clef.hypergraph.machine import ArrayValue, Machine, c_format, leading_float, storage_dtype
from clef.hypergraph.operations import SCIENTIFIC_BYTES
from clef.hypergraph.scalars import SCALAR_OPERATIONS, evaluate, normalise
from clef.hypergraph.types import F64, Scalar, Vector, element_of

type _Frame = dict[Wire, Any]


def run_script(graph: Hypergraph, out: TextIO, err: TextIO, words: Sequence[str] = ()) -> int:
    """Run a whole program with these arguments, and return its exit status."""
    interpreter, line = Interpreter(graph, out, err), CommandLine.of(graph)
    if graph.scheduled and not graph.function("main").body.parameters:
        return int(interpreter.call("main", [])[0])
    console = [] if graph.scheduled else [None]
    status = interpreter.call(PROGRAM, [*console, *line.values(words)])[0]
    if status:
        err.write(graph.failures[status - 1].report)
    return line.error_status if status else 0


class Interpreter:
    """Scalars are Python numbers, vectors lists, arrays `ArrayValue`s and states None."""

    def __init__(self, graph: Hypergraph, out: TextIO, err: TextIO | None = None) -> None:
        self.machine = Machine(out, err or sys.stderr)
        self._bodies = {function.name: function.body for function in graph.functions}

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        with headroom():
            return self._region(self._bodies[name], arguments, {})

    def _region(self, region: Region, arguments: Sequence[Any], frame: _Frame) -> list[Any]:
        if region.kind is not Kind.ACYCLIC:
            raise MalformedGraphError(f"a region of the kind '{region.kind}' cannot be run")
        frame.update(zip(region.parameters, arguments, strict=True))
        for op in region.ops:
            values = [frame[wire] for wire in op.inputs]
            if op.name in SCALAR_OPERATIONS:
                frame[op.outputs[0]] = _scalar(op, op.name, values)
            else:
                run = self._nested(op, values, frame) if op.regions else self._plain(op, values)
                frame.update(zip(op.outputs, run, strict=True))
        return [frame[wire] for wire in region.results]

    def _nested(self, op: Op, values: list[Any], frame: _Frame) -> list[Any]:
        body = op.regions[0]

        def over(extents: Sequence[int], region: Region = body) -> list[list[Any]]:
            return [self._region(region, at, frame) for at in product(*map(range, extents))]

        def table(extents: Sequence[int], region: Region = body) -> np.ndarray:
            dtype = storage_dtype(element_of(region.results[0].type))
            return np.array(over(extents, region), dtype).reshape(extents)

        match op.name:
            case "for" | "parallel":
                count, *carried = values
                for index in range(count):
                    carried = self._region(body, [index, *carried], frame)
                return carried
            case "loop":
                again = True
                while again:
                    again, *values = self._region(body, values, frame)
                return values
            case "branch":
                return self._region(op.regions[0 if values[0] else 1], [], frame)
            case "concurrent":
                return [value for task in op.regions for value in self._region(task, [], frame)]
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
                return self._region(self._bodies[attributes["callee"]], values, {})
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
            case "write":
                machine.out.write(c_format(attributes["format"], values[1:]))
                return [None]
            case "format_scientific":
                text = f"{values[0]:.{values[1]}e}".encode().ljust(SCIENTIFIC_BYTES, b"\0")
                return [ArrayValue(np.frombuffer(text, np.int8).copy())]
            case "parse_float":
                return [leading_float(values[0].numpy().tobytes(), element_of(op.output.type))]
            case "allocate":
                return [machine.allocate(values[0], op.output.type)]
            case "free":
                machine.free(values[0])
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
        case "combine_lanes":
            return [reduce(_combiner(op), values[0])]
    raise MalformedGraphError(f"the operation {op.name} has no known meaning", op.location)
