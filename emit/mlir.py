"""Prints one operation at a time, from that operation and its attributes alone."""

import hashlib
from collections.abc import Sequence

from clef.emit import affine, gpu, modules, tensors, tiles
from clef.emit.syntax import REDUCTION_KINDS, SCALAR_NAMES, constant_text, quoted, symbol, type_text
from clef.emit.writer import INTERNAL, Writer, types_text
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.modules import is_module
from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number
from clef.hypergraph.types import Type, Vector, element_of

_DIALECTS = {
    "affine": affine.write,
    **dict.fromkeys(("linalg", "tosa", "tensor", "bufferization"), tensors.write),
    "aie": tiles.write,
    "gpu": gpu.write,
}
_FUNCTIONS = {
    "affine": affine.write_function,
    "aie": tiles.write_function,
    **dict.fromkeys(("linalg", "tosa"), tensors.write_function),
    "gpu": gpu.write_function,
}
_DESCRIPTOR = "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>"


def emit(graph: Hypergraph) -> str:
    if not graph.scheduled:
        raise MalformedGraphError("only a scheduled hypergraph can be emitted")
    if is_module(graph):
        return modules.text_of(graph.functions[0].body)
    declarations: dict[str, str] = {}
    heading, lines, kernels = "module {", list[str](), list[str]()
    for each in graph.functions:
        own = kernels if each.attributes.get("dialect") == "gpu" else lines
        own += _function(each, declarations)
    if kernels:
        heading = "module attributes {gpu.container_module} {"
        lines += [f"  gpu.module {gpu.MODULE} {{", *(f"  {line}" for line in kernels), "  }"]
    return "\n".join([heading, *declarations.values(), *lines, "}", ""])


def _function(function: Function, declarations: dict[str, str]) -> list[str]:
    """One that is no `func.func` names its `dialect`, which writes it whole."""
    printer = _Printer(declarations)
    if "dialect" not in function.attributes:
        return printer.function(function)
    _FUNCTIONS[function.attributes["dialect"]](printer, function)
    return printer.lines


class _Printer(Writer):
    def function(self, function: Function) -> list[str]:
        if "public" not in function.attributes:
            raise MalformedGraphError(f"{function.name}: the attribute 'public' is missing")
        body, public = function.body, function.attributes["public"]
        marks = [] if public else [INTERNAL]
        marks += ['passthrough = ["noinline"]'] * bool(
            marks and function.attributes.get("no_inline")
        )
        self.func(
            function, f"({self.typed(body.parameters)}) -> ({types_text(body.results)})", marks
        )
        return self.lines

    def op(self, op: Op) -> None:
        assigned = f"{self.listed(op.outputs)} = " if op.outputs else ""
        if write := _DIALECTS.get(op.name.partition(".")[0] if "." in op.name else ""):
            write(self, op)
        elif op.regions:
            self._control(op, assigned)
        elif op.name in SCALAR_NAMES:
            self.line(assigned + self._scalar(op))
        else:
            self.line(assigned + self._plain(op))

    def _scalar(self, op: Op) -> str:
        name, inputs = SCALAR_NAMES[op.name], self.listed(op.inputs)
        match SCALAR_OPERATIONS[op.name].form:
            case "compare":
                return (
                    f"{name} {op.attributes['predicate']}, {inputs} : {types_text(op.inputs[:1])}"
                )
            case "convert":
                return f"{name} {inputs} : {types_text(op.inputs)} to {types_text(op.outputs)}"
            case "select" if isinstance(op.inputs[0].type, Vector):
                return f"{name} {inputs} : {types_text(op.inputs[:2])}"
        return f"{name} {inputs} : {types_text(op.outputs)}"

    def _control(self, op: Op, assigned: str) -> None:
        body, names, results = op.regions[0], self.names, types_text(op.outputs)
        skipped = op.name == "for"
        pairs = zip(body.parameters[skipped:], op.inputs[skipped:], strict=False)
        carried = ", ".join(
            f"{names[parameter]} = {names[initial]}" for parameter, initial in pairs
        )
        match op.name:
            case "for":
                zero, one = (self.value(f"arith.constant {n} : i64") for n in (0, 1))
                bounds = f"{names[body.parameters[0]]} = {zero} to {names[op.inputs[0]]} step {one}"
                values = f" iter_args({carried}) -> ({results})" if carried else ""
                self.line(f"{assigned}scf.for {bounds}{values} : i64 {{")
                self.block(body, "scf.yield", body.results)
            case "loop":
                self.line(f"{assigned}scf.while ({carried}) : ({results}) -> ({results}) {{")
                self.block(body, f"scf.condition({names[body.results[0]]})", body.results[1:])
                self.line("} do {")
                passed = tuple(Wire(wire.type) for wire in op.outputs)
                self.line(f"^next({self.typed(passed)}):")
                self.block(Region(passed, (), passed), "scf.yield", passed)
            case "branch":
                self.line(f"{assigned}scf.if {names[op.inputs[0]]} -> ({results}) {{")
                self.block(body, "scf.yield", body.results)
                self.line("} else {")
                self.block(op.regions[1], "scf.yield", op.regions[1].results)
            case "parallel":
                zero, one = (self.value(f"arith.constant {n} : index") for n in (0, 1))
                index, end = self.fresh(), self.index(op.inputs[0])
                self.line(f"scf.parallel ({index}) = ({zero}) to ({end}) step ({one}) {{")
                self.line(
                    f"  {names[body.parameters[0]]} = arith.index_cast {index} : index to i64"
                )
                self.block(body, "scf.reduce", ())
            case _:
                raise MalformedGraphError(f"{op.name} was not scheduled", op.location)
        self.line("}")

    def _ports(self, op: Op) -> tuple[str, str, str]:
        """Its inputs, their types, and those of its outputs."""
        return self.listed(op.inputs), types_text(op.inputs), types_text(op.outputs)

    def _plain(self, op: Op) -> str:
        inputs, given, result = self._ports(op)
        match op.name:
            case "constant":
                return f"arith.constant {constant_text(op.attributes['value'], op.output.type)}"
            case "call":
                callee = symbol(op.attributes["callee"])
                return f"func.call {callee}({inputs}) : ({given}) -> ({result})"
            case "bitcast":
                return f"arith.bitcast {inputs} : {given} to {result}"
            case "text":
                return f"llvm.ptrtoint {self._text(op.attributes['text'])} : !llvm.ptr to i64"
            case "foreign":
                return self._foreign(op)
        return self._on_memory(op)

    def _on_memory(self, op: Op) -> str:
        inputs, given, result = self._ports(op)
        match op.name:
            case "allocate":
                return f"memref.alloc({self.index(op.inputs[0])}) : {result}"
            case "free":
                return f"memref.dealloc {inputs} : {given}"
            case "address":
                index = self.value(
                    f"memref.extract_aligned_pointer_as_index {inputs} : {given} -> index"
                )
                return f"arith.index_cast {index} : index to i64"
            case "view":
                return self._view(inputs, result)
            case "data":
                return self._data(
                    op.attributes["values"], op.output.type, op.attributes.get("variable")
                )
            case "add_atomically" | "exchange":
                amount, buffer, at = op.inputs
                place = f"{self.names[buffer]}[{self.index(at)}]"
                types = f"({types_text([amount, buffer])}) -> {result}"
                kind = "assign" if op.name == "exchange" else "addi"
                return f"memref.atomic_rmw {kind} {self.names[amount]}, {place} : {types}"
            case "publish":
                value, address, position = (self.names[wire] for wire in op.inputs)
                block = self.value(f"llvm.inttoptr {address} : i64 to !llvm.ptr")
                word = self.value(
                    f"llvm.getelementptr {block}[{position}] : (!llvm.ptr, i64) -> !llvm.ptr, i64"
                )
                return (
                    f"llvm.store {value}, {word} atomic release {{alignment = 8}} : i64, !llvm.ptr"
                )
            case "load" | "store" | "load_lanes" | "store_lanes":
                return self._access(op)
            case "prefetch":
                buffer, at = op.inputs
                place = f"{self.names[buffer]}[{self.index(at)}]"
                return f"memref.prefetch {place}, read, locality<3>, data : {types_text([buffer])}"
        return self._on_lanes(op)

    def _on_lanes(self, op: Op) -> str:
        inputs, given, result = self._ports(op)
        type_ = op.outputs[0].type if op.outputs else None
        lanes = range(type_.lanes if isinstance(type_, Vector) else 0)
        match op.name:
            case "broadcast":
                return f"vector.broadcast {inputs} : {given} to {result}"
            case "lane_numbers":
                return f"arith.constant dense<{list(lanes)}> : {result}"
            case "first_lanes":
                return f"vector.create_mask {self.index(op.inputs[0])} : {result}"
            case "reverse_lanes":
                return f"vector.shuffle {inputs}, {inputs} {list(lanes[::-1])} : {given}, {given}"
            case "zip_lanes":
                places = (op.attributes["half"] * len(lanes) + lane for lane in lanes)
                picks = [at // 2 + at % 2 * len(lanes) for at in places]
                return f"vector.shuffle {inputs} {picks} : {given}"
            case "combine_lanes":
                kind = REDUCTION_KINDS[op.attributes["combine"]]
                order = " fastmath<reassoc>" if op.attributes["combine"] in ("addf", "mulf") else ""
                return f"vector.reduction <{kind}>, {inputs}{order} : {given} into {result}"
        raise MalformedGraphError(f"{op.name} was not scheduled", op.location)

    def _access(self, op: Op) -> str:
        storing = op.name.startswith("store")
        buffer, at, *mask = op.inputs[storing:]
        moved = op.inputs[0] if storing else op.output
        value, names = self.names[moved], self.names
        if op.name.endswith("_lanes"):
            place = f"{names[buffer]}[{self.value('arith.constant 0 : index')}] [{names[at]}]"
            name, others = "scatter" if storing else "gather", [buffer, at, *mask, moved]
        else:
            place = f"{names[buffer]}[{self.index(at)}]"
            name, others = "maskedstore" if storing else "maskedload", [buffer, *mask, moved]
        if not mask:
            dialect, typed = (
                ("vector", others) if isinstance(moved.type, Vector) else ("memref", [buffer])
            )
            return f"{dialect}.{op.name} {f'{value}, ' * storing}{place} : {types_text(typed)}"
        if storing:
            return f"vector.{name} {place}, {self.listed(mask)}, {value} : {types_text(others)}"
        zeros = self.value(f"arith.constant {constant_text(0, moved.type)}")
        types = f"{types_text(others)} into {types_text([moved])}"
        return f"vector.{name} {place}, {self.listed(mask)}, {zeros} : {types}"

    def _view(self, address: str, type_: str) -> str:
        # No operation of `memref` starts from an address, so its descriptor is filled in.
        pointer = self.value(f"llvm.inttoptr {address} : i64 to !llvm.ptr")
        value = self.value(f"llvm.mlir.zero : {_DESCRIPTOR}")
        for at in (0, 1):
            value = self.value(f"llvm.insertvalue {pointer}, {value}[{at}] : {_DESCRIPTOR}")
        return f"builtin.unrealized_conversion_cast {value} : {_DESCRIPTOR} to {type_}"

    def _data(self, values: Sequence[Number], type_: Type, variable: str | None) -> str:
        element = element_of(type_)
        fixed = f"memref<{len(values)}x{element}>"
        listed = ", ".join(constant_text(each, element).partition(" ")[0] for each in values)
        name = f"@data.{hashlib.sha256(f'{fixed}{listed}{variable}'.encode()).hexdigest()[:16]}"
        heading = f'memref.global "private" {"" if variable else "constant "}{name}'
        self.declarations[name] = f"  {heading} : {fixed} = dense<[{listed}]>"
        value = self.value(f"memref.get_global {name} : {fixed}")
        return f"memref.cast {value} : {fixed} to {type_text(type_)}"

    def _text(self, content: str) -> str:
        # Named by its content, a constant needs no table of the others.
        name = f"@text.{hashlib.sha256(content.encode(errors='surrogateescape')).hexdigest()[:16]}"
        literal = quoted(content + "\0")
        self.declarations[name] = f"  llvm.mlir.global internal constant {name}({literal})"
        return self.value(f"llvm.mlir.addressof {name} : !llvm.ptr")

    def _foreign(self, op: Op) -> str:
        callee, pointers, fixed = (op.attributes[name] for name in ("callee", "pointers", "fixed"))
        inputs = [self.names[wire] for wire in op.inputs]
        types = [type_text(wire.type) for wire in op.inputs]
        for at in pointers:
            inputs[at] = self.value(f"llvm.inttoptr {inputs[at]} : i64 to !llvm.ptr")
            types[at] = "!llvm.ptr"
        declared = ", ".join(types if fixed is None else [*types[:fixed], "..."])
        name, result = symbol(callee), types_text(op.outputs)
        if fixed is None and not pointers:
            self.declarations.setdefault(
                name, f"  func.func private {name}({declared}) -> {result}"
            )
            return f"func.call {name}({', '.join(inputs)}) : ({declared}) -> {result}"
        self.declarations.setdefault(name, f"  llvm.func {name}({declared}) -> {result}")
        variadic = "" if fixed is None else f" vararg(!llvm.func<{result} ({declared})>)"
        return f"llvm.call {name}({', '.join(inputs)}){variadic} : ({', '.join(types)}) -> {result}"
