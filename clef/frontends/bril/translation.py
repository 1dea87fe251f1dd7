"""The meaning of each instruction, as operations."""

from functools import cache

from clef.frontends.bril.arena import Arena
from clef.frontends.bril.control import NO_RETURN, RESULT, Block, Liveness
from clef.frontends.bril.frame import CONSOLE, STATUS, Frame, Key, scalar_of
from clef.frontends.bril.instances import CHECKED, Instance, Instances
from clef.frontends.bril.pointers import Target, Use, interface, passed
from clef.frontends.bril.printing import Printer
from clef.frontends.bril.structure import Structure
from clef.frontends.bril.syntax import FIXED, Instruction
from clef.frontends.bril.variables import spelled
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Failure, Function, Wire
from clef.hypergraph.types import I1

_OPERATIONS = {
    "add": "addi", "sub": "subi", "mul": "muli", "div": "divsi", "and": "andi", "or": "ori",
    "fadd": "addf", "fsub": "subf", "fmul": "mulf", "fdiv": "divf",
}  # fmt: skip
_ORDERS = ("lt", "le", "gt", "ge")
_PREDICATES = {
    "eq": "eq",
    "ceq": "eq",
    "feq": "oeq",
    **{order: f"s{order}" for order in _ORDERS},
    **{f"f{order}": f"o{order}" for order in _ORDERS},
}
_SURROGATES, _AFTER_SURROGATES, _SUPPLEMENTARY, _CODE_POINTS = 0xD800, 0xE000, 0x10000, 0x110000


class Translation:
    """Of one instance."""

    def __init__(
        self, own: Instance, instances: Instances, printer: Printer, failures: dict[Failure, int]
    ) -> None:
        self._own, self._instances, self._printer = own, instances, printer
        self._frame = Frame(failures)
        self._builder = self._frame.builder
        self._linkage = cache(self._link)

    def function(self) -> Function:
        own, frame, builder = self._own, self._frame, self._builder
        builder.location = own.routine.procedure.location
        frame.assign(own.inputs, [builder.parameter(key.type) for key in own.inputs])
        lent = own.lent
        for heap in own.uses:
            if isinstance(heap, Arena) and heap not in lent:
                heap.start(frame)
        level, blocks = self._instances.nested[own.routine.procedure.name]
        liveness = Liveness(blocks, self._touches, own.outputs)
        Structure(frame, blocks, liveness, self._block).run(level, own.routine.blocks[0])
        return Function(own.name, builder.root.close(frame.read(own.outputs)), own.passing)

    def _assigned(self, variable: str | None) -> list[Key]:
        """The flag of a variable that may be read too early."""
        return [Key(variable, "assigned", I1)] * (variable in self._own.routine.unsure)

    def _touches(self, each: Instruction) -> tuple[list[Key], list[Key]]:
        own = self._own
        reads = [key for name in each.args for key in own.keys(name) + self._assigned(name)]
        writes = own.keys(each.dest) + self._assigned(each.dest)
        if each.op in CHECKED or not own.routine.unsure.isdisjoint(each.args):
            writes.append(STATUS)
        if each.op == "print":
            writes.append(CONSOLE)
        elif each.op == "call":
            _, inputs, outputs = self._linkage(each)
            return reads + inputs, writes + outputs
        elif each.op == "alloc":
            heap = own.heaps[Target(str(each.dest))]
            return reads + heap.keys * isinstance(heap, Arena), writes + heap.keys
        elif each.op in ("load", "store", "free"):
            heap = own.heaps[Target(each.args[0])]
            use = {"store": Use.WRITTEN, "free": Use.FREED}.get(each.op, Use(0))
            reads += [heap.ledger] if each.op == "free" else heap.keys
            writes += heap.changed_by(use)
        return reads, writes

    def _link(self, call: Instruction) -> tuple[Instance, list[Key], list[Key]]:
        """The callee, and its inputs and outputs as the caller knows them."""
        own = self._own
        heaps = [own.heaps[each] for each in passed(own.routine, call)]
        callee = self._instances.of(call.funcs[0], heaps)
        names = {STATUS: STATUS, CONSOLE: CONSOLE}
        pairs = zip((*callee.routine.parameters, RESULT), (*call.args, call.dest), strict=True)
        for theirs, ours in pairs:
            names.update(zip(callee.keys(theirs), own.keys(ours), strict=True))
        for target, heap in zip(interface(callee.routine), heaps, strict=True):
            names.update(zip(callee.heaps[target].keys, heap.keys, strict=True))
        return callee, [names[k] for k in callee.inputs], [names[k] for k in callee.outputs]

    def _block(self, block: Block) -> Wire | None:
        frame, builder, condition = self._frame, self._builder, None
        for each in block.instructions:
            builder.location = each.location
            operands = [frame.read(self._own.keys(name)) for name in each.args]
            self._check_assigned(each, operands)
            if each.op == "br":
                condition = operands[0][0]
            elif each.op == "call":
                self._call(each)
            elif each.op == "print":
                self._print(each, operands)
            else:
                frame.assign(self._own.keys(each.dest), self._value(each, *operands))
            for flag in self._assigned(each.dest):
                frame[flag] = builder.constant(1, I1)
        return condition

    def _check_assigned(self, each: Instruction, operands: list[list[Wire]]) -> None:
        builder = self._builder
        for at, name in enumerate(each.args):
            for is_fine in self._frame.read(self._assigned(name)):
                if at and each.op in ("and", "or"):
                    # The reference does not look at the second operand if the first decides.
                    decides = operands[0][0] if each.op == "or" else builder.negate(operands[0][0])
                    is_fine = builder.any_of(is_fine, decides)
                self._frame.require(is_fine, f"{spelled(name)} has not been assigned")

    def _print(self, each: Instruction, operands: list[list[Wire]]) -> None:
        frame, types = self._frame, [self._own.routine.types[name] for name in each.args]
        values = [(t, None if t.depth else w[0]) for t, w in zip(types, operands, strict=True)]
        frame.unless_failed(
            [CONSOLE], lambda: [self._printer.line(self._builder, frame[CONSOLE], values)]
        )

    def _call(self, each: Instruction) -> None:
        frame, (callee, inputs, outputs) = self._frame, self._linkage(each)
        attributes = {"callee": callee.name}
        if takes := callee.passing["takes"]:
            attributes["takes"] = takes

        def call() -> Wires:
            types = [key.type for key in outputs]
            return self._builder.add("call", frame.read(inputs), types, attributes)

        if callee.effects.prints or callee.effects.repeats:
            frame.unless_failed(outputs, call)
            return
        earlier = frame[STATUS]
        frame.assign(outputs, call())
        if callee.effects.fails:
            frame.follow(earlier)

    def _value(self, each: Instruction, *operands: Wires) -> Wires:
        frame, builder, heaps = self._frame, self._builder, self._own.heaps
        match each.op:
            case "const":
                return [builder.constant(each.value, self._own.keys(each.dest)[0].type)]
            case "id":
                return operands[0]
            case "ptradd":
                return [builder.scalar("addi", operands[0][0], operands[1][0]), *operands[0][1:]]
            case "alloc":
                return heaps[Target(str(each.dest))].allocate(frame, operands[0][0])
            case "load":
                return heaps[Target(each.args[0])].load(frame, operands[0])
            case "store":
                heaps[Target(each.args[0])].store(frame, *operands)
            case "free":
                heaps[Target(each.args[0])].free(frame, operands[0])
            case op if op == NO_RETURN:
                # Only `main` has no caller, and so nothing that misses the value.
                if self._instances.calls.in_degree(self._own.routine.procedure.name):
                    frame.require(builder.constant(0, I1), "the function ended without a value")
                return [frame.blank(key.type) for key in self._own.keys(RESULT)]
            case op:
                return [self._scalar(op, [wires[0] for wires in operands])]
        return []

    def _scalar(self, op: str, operands: Wires) -> Wire:
        builder = self._builder
        if op == "div":
            self._frame.require(builder.compare("ne", operands[1], 0), "division by zero")
        elif op == "int2char":
            gap = builder.scalar("subi", operands[0], _SURROGATES)
            is_outside = builder.compare("uge", gap, _AFTER_SURROGATES - _SURROGATES)
            is_valid = builder.all_of(builder.compare("ult", operands[0], _CODE_POINTS), is_outside)
            self._frame.require(is_valid, "the integer is not a Unicode character")
        if op in _OPERATIONS:
            return builder.scalar(_OPERATIONS[op], *operands)
        if op in _PREDICATES:
            return builder.compare(_PREDICATES[op], *operands)
        if op in ("float2bits", "bits2float"):
            return builder.add("bitcast", operands, [scalar_of(FIXED[op][1])])[0]
        if op[1:] in _ORDERS:
            return builder.compare(f"s{op[1:]}", *map(self._in_utf16_order, operands))
        return builder.negate(operands[0]) if op == "not" else operands[0]

    def _in_utf16_order(self, char: Wire) -> Wire:
        """The reference compares JavaScript strings, where surrogate pairs come before U+E000."""
        builder = self._builder
        beyond = builder.scalar("subi", char, _AFTER_SURROGATES)
        is_last = builder.compare("ult", beyond, _SUPPLEMENTARY - _AFTER_SURROGATES)
        return builder.select(is_last, builder.scalar("addi", char, _CODE_POINTS), char)
