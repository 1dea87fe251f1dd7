"""A module of MLIR as a hypergraph."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from clef.frontends.mlir import arithmetic, control, tensors
from clef.frontends.mlir.circuits import GraphFrame
from clef.frontends.mlir.frame import Frame
from clef.frontends.mlir.generic import GENERIC_NAME, Block, Operation, members
from clef.frontends.mlir.templates import GRAPHS, Template, captures
from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Region
from clef.hypergraph.modules import MEMORY, literal
from clef.hypergraph.types import Array, Scalar, element_of

# Where an operation of another dialect stands may matter to it.
_MOVABLE = {"arith", "math", "index", "scf", "memref", "func", "vector", "ub", "cf"}
# The syntax of other dialects changes between releases, so what came in generic form stays in it.
_STABLE = {"builtin", "func", "arith", "math", "index", "scf", "cf", "memref", "tensor", "linalg"}
_OF_A_PLAIN_FUNCTION = {"function_type", "sym_name", "sym_visibility", "llvm.emit_c_interface"}


def translate(root: Operation, resources: str, source: str, file: str) -> Hypergraph:
    module, template = _Module(root), Template(root)
    module.function(root.regions[0][0], root, (), None)
    whole = module.functions.pop(PROGRAM)
    names = {*GENERIC_NAME.findall(source)}
    attributes = {
        **whole.attributes,
        "text": f"{template.text}\n{literal(resources)}",
        "source": source,
        "file": file,
        "generic": tuple(sorted(n for n in names if n.partition(".")[0] not in _STABLE)),
        "flags": tuple(_flags(root)),
    }
    return Hypergraph((Function(PROGRAM, whole.body, attributes), *module.functions.values()))


def _flags(root: Operation) -> Iterator[tuple[Any, ...]]:
    """Equal terms are shared, so a flag is safe only if every such operation has it."""
    found: dict[str, list[Operation]] = defaultdict(list)
    for op in root.walk():
        if "fastmath" in op.attributes and (name := arithmetic.own_name(op)):
            found[name].append(op)
    for name, ops in found.items():
        flags = {op.attributes["fastmath"].partition("<")[2][:-1] for op in ops}
        if len(flags) == 1 and flags != {"none"}:
            yield name, *flags, tuple(tuple(op.location) for op in ops)


class _Module:
    def __init__(self, root: Operation) -> None:
        self.functions: dict[str, Function] = {}
        self.types: dict[str, str] = {}
        self._names: dict[Block, str] = {root.regions[0][0]: PROGRAM}
        self._callees: dict[Operation, Operation] = {}
        self._inlinable: set[Operation] = set()
        for op in root.walk():
            self.types.update(zip(op.results, op.result_types, strict=True))
            for block in (block for region in op.regions for block in region):
                self.types.update(block.arguments)
                self._names.setdefault(block, f"block{len(self._names)}")
            if op.name == "builtin.module":
                self._link(op.regions[0][0].operations)

    def _link(self, operations: Sequence[Operation]) -> None:
        functions = [op for op in operations if op.name == "func.func"]
        small = {_symbol(op): op for op in functions if _can_be_inlined(op)}
        self._inlinable.update(small.values())
        for op in (each for function in functions for each in function.walk()):
            if op.name == "func.call" and op.attributes.keys() == {"callee"}:
                self._callees.pop(op, None)
                if callee := small.get(op.attributes["callee"][1:].strip('"')):
                    self._callees[op] = callee

    def callee(self, call: Operation) -> str | None:
        function = self._callees.get(call)
        return self._names[function.regions[0][0]] if function else None

    def function(
        self, block: Block, owner: Operation, captured: Sequence[str], outer: Frame | None
    ) -> str:
        attributes: dict[str, Any] = {
            "public": True,
            "arguments": tuple(block.arguments.values()),
            "inlinable": owner in self._inlinable,
        }
        operations, results = block.operations, list[str]()
        if owner.name != "builtin.module":
            if not operations or (owner.name == "hw.module" and operations[-1].name != "hw.output"):
                raise Refusal(f"{owner.name} has no terminator", owner.location)
            ending = Template(operations[-1])
            operations, results, attributes["ending"] = (
                operations[:-1],
                ending.operands,
                ending.text,
            )
        attributes["gives"] = tuple(self.types[name] for name in results)
        if owner.name in ("func.func", "hw.module"):
            attributes["symbol"] = owner.attributes.get("sym_name", '""')
        if owner.name == "hw.module":
            attributes["ports"] = _input_names(owner)
        if owner.name in GRAPHS:
            frame = GraphFrame(self, is_circuit=owner.name == "hw.module")
            body = frame.region(block, operations, results)
        else:
            assert outer
            body = self._acyclic(block, results, captured, outer)
        name = self._names[block]
        self.functions[name] = Function(name, body, attributes)
        return name

    def _acyclic(
        self, block: Block, results: Sequence[str], captured: Sequence[str], outer: Frame
    ) -> Region:
        frame = Frame(self, _translated)
        builder = frame.builder
        frame.state = builder.parameter(MEMORY)
        for name in (*block.arguments, *captured):
            frame.values[name] = wire = builder.parameter(frame.type_of(self.types[name]))
            # The operation around the block may carry its tensors from one run to the next.
            frame.carried.update([wire] * (isinstance(wire.type, Array) and bool(outer.state)))
        for name in filter(outer.is_constant, captures(block)):
            wire = outer.values[name]
            frame.values[name] = builder.constant(outer.builder.constants[wire], wire.type)
        for operation in block.operations[:-1]:
            frame.add(operation)
        return builder.root.close([frame.state, *frame[results]])


def _symbol(function: Operation) -> str:
    return function.attributes["sym_name"][1:-1]


def _can_be_inlined(function: Operation) -> bool:
    """Work on tensors stays in its function, and so between the effects around the call."""
    inside = [*function.walk()]
    return (
        len(function.regions[0]) == 1
        and function.attributes.keys() <= _OF_A_PLAIN_FUNCTION
        and "tensor<" not in function.attributes["function_type"]
        and all(op.dialect in _MOVABLE and op.name != "memref.alloca" for op in inside)
    )


def _input_names(circuit: Operation) -> tuple[str, ...]:
    ports = members(circuit.attributes.get("module_type", "").partition("<")[2][:-1])
    found = (re.match(r"in\w+ (.*?) : ", port) for port in ports)
    return tuple(each[1] for each in found if each)


def _translated(frame: Frame, op: Operation) -> Wires:
    outputs = _meaning(frame, op)
    if outputs is not None:
        return outputs
    reads = arithmetic.only_reads(op)
    return frame.keep(op, pure=reads or arithmetic.is_pure(op), reads=reads)


def _meaning(frame: Frame, op: Operation) -> Wires | None:
    """It has none if a mark would be lost, its own or a terminator's; or an unknown terminator."""
    endings = [each for region in op.regions for block in region for each in block.operations[-1:]]
    if op.is_marked or any(each.is_marked or each.dialect != op.dialect for each in endings):
        return None
    if op.name in control.TRANSLATIONS:
        return control.TRANSLATIONS[op.name](frame, op)
    types = [frame.type_of(text) for text in (*op.result_types, *op.operand_types)]
    if len(op.results) != 1 or not all(isinstance(each, Scalar | Array) for each in types):
        return None
    if all(isinstance(each, Scalar) for each in types):
        value = not op.regions and arithmetic.scalar(
            frame, op, frame[op.operands], element_of(types[0])
        )
        return [value] if value else None
    if op.name in tensors.TRANSLATIONS:
        return tensors.TRANSLATIONS[op.name](frame, op)
    if op.dialect == "linalg" and op.regions:
        return tensors.structured(frame, op)
    return tensors.elementwise(frame, op)
