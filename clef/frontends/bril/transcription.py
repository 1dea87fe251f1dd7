"""A Bril program as Python source, which runs many times faster than a loop over instructions.

Each instruction becomes a few statements that do just what it says; nothing is reordered or left
out. No name from the program reaches the source. Variables become locals, so Python itself
notices an undefined one, and a traceback's line tells which instruction failed.
"""

from collections import defaultdict
from typing import NamedTuple

from clef.frontends.bril.runtime import KIND_NAMES, from_number, kind_of
from clef.frontends.bril.syntax import FIXED, Instruction, Label, Procedure, Program

_ORDERS = {"eq": "==", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*"}
_EXPRESSIONS = {
    **{op: f"{{0}} {sign} {{1}}" for op, sign in (_ARITHMETIC | _ORDERS).items()},
    **{f"f{op}": f"{{0}} {sign} {{1}}" for op, sign in (_ARITHMETIC | _ORDERS).items()},
    **{f"c{op}": f"code_units({{0}}) {sign} code_units({{1}})" for op, sign in _ORDERS.items()},
    "div": "{0} // {1} if {0} >= 0 < {1} else divide({0}, {1})",
    "fdiv": "{0} / {1} if {1} else over_zero({0}, {1})",
    # As in the reference interpreter, the second operand is not read if the first decides.
    "and": "{0} and {1}",
    "or": "{0} or {1}",
    "not": "not {0}",
    "id": "{0}",
    "char2int": "ord({0})",
    "int2char": "character({0})",
    "float2bits": "bits_of({0})",
    "bits2float": "float_of({0})",
}
_OPERAND_KINDS: dict[str, tuple[type, ...]] = {
    **{op: tuple(map(kind_of, operands)) for op, (operands, _) in FIXED.items()},
    **dict.fromkeys(("load", "store", "free"), (tuple,)),
    "ptradd": (tuple, int),
    "alloc": (int,),
    "br": (bool,),
}
_WRAP = f"if not {-(1 << 63)} <= {{0}} < {1 << 63}: {{0}} = wrap({{0}})"


class Site(NamedTuple):
    """The instruction that a line of the source belongs to."""

    instruction: Instruction
    locals: tuple[str, ...]  # of its arguments
    ahead: int  # the instructions after it in its block, which are counted on entering the block


class Transcription:
    """The source uses the names of `runtime`, and those that `evaluate` adds."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions = {name: f"function{n}" for n, name in enumerate(program.procedures)}
        self.lines: list[str] = []
        self.sites: dict[int, Site] = {}
        self.constants: list[object] = []
        for procedure in program.procedures.values():
            _ProcedureWriter(self, procedure).write()

    def constant(self, value: object) -> str:
        if isinstance(value, int):
            return repr(value)
        self.constants.append(value)
        return f"constants[{len(self.constants) - 1}]"


class _ProcedureWriter:
    def __init__(self, whole: Transcription, procedure: Procedure) -> None:
        self.whole, self.procedure = whole, procedure
        self.locals: dict[str, str] = defaultdict(lambda: f"variable{len(self.locals)}")
        self.blocks: list[list[Instruction]] = [[]]
        self.labels: dict[str, int] = {}
        # All that each variable may hold. A use is tested unless that is just what it needs.
        self.kinds: dict[str | None, set[type | None]] = defaultdict(set)
        for name, type_ in procedure.parameters:
            self.kinds[name].add(kind_of(type_))
        for item in procedure.body:
            if isinstance(item, Label):
                self.labels[item.name] = len(self.blocks)
                self.blocks.append([])
            elif not _ends(self.blocks[-1]):
                self.blocks[-1].append(item)
                self.kinds[item.dest].add(self._result_kind(item))

    def _result_kind(self, instruction: Instruction) -> type | None:
        match instruction.op:
            case "ptradd":
                return tuple
            case "const" | "alloc":
                type_ = instruction.type
            case "call":
                type_ = self.whole.program.procedures[instruction.funcs[0]].returns
            case op:
                type_ = FIXED[op][1] if op in FIXED else None
        return None if type_ is None else kind_of(type_)

    def _emit(self, depth: int, *lines: str, site: Site | None = None) -> None:
        for line in lines:
            self.whole.lines.append(" " * depth + line)
            if site:
                self.whole.sites[len(self.whole.lines)] = site

    def write(self) -> None:
        parameters = ", ".join(self.locals[name] for name, _ in self.procedure.parameters)
        self._emit(0, f"def {self.whole.functions[self.procedure.name]}({parameters}):")
        self._emit(1, "global steps", "block = 0", "while True:")
        self._dispatch(range(len(self.blocks)), 2)

    def _dispatch(self, numbers: range, depth: int) -> None:
        """A binary search, which a jump to a later block goes on with and does not start again."""
        if len(numbers) == 1:
            self._block(numbers[0], depth)
            return
        middle = len(numbers) // 2
        self._emit(depth, f"if block < {numbers[middle]}:")
        self._dispatch(numbers[:middle], depth + 1)
        self._dispatch(numbers[middle:], depth)

    def _block(self, number: int, depth: int) -> None:
        block = self.blocks[number]
        self._emit(depth, f"if block == {number}:")
        for position, instruction in enumerate(block):
            names = tuple(self.locals[name] for name in instruction.args)
            site = Site(instruction, names, len(block) - position - 1)
            if not position:
                count = f"steps += {len(block)}", "if steps > limit: raise OutOfStepsError"
                self._emit(depth + 1, *count, site=site)
            self._emit(depth + 1, *self._tests(site), *self._statements(site, number), site=site)
        if not _ends(block):
            last = number + 1 == len(self.blocks)
            self._emit(depth + 1, "return" if last else f"block = {number + 1}")

    def _raise(self, cause: str) -> str:
        return f"raise RunError({self.whole.constant(cause)})"

    def _tests(self, site: Site) -> list[str]:
        op, kinds = site.instruction.op, _OPERAND_KINDS.get(site.instruction.op, ())
        if op == "call":
            callee = self.whole.program.procedures[site.instruction.funcs[0]]
            kinds = tuple(kind_of(type_) for _, type_ in callee.parameters)
        tests = []
        for position, (name, kind) in enumerate(zip(site.instruction.args, kinds, strict=False)):
            if self.kinds[name] != {kind}:
                test = f"type({self.locals[name]}) is not {kind.__name__}"
                if position and op in ("and", "or"):
                    test = f"{site.locals[0]} is {op == 'and'} and {test}"
                cause = f"{op} needs '{name}' to be {KIND_NAMES[kind]}"
                tests.append(f"if {test}: {self._raise(cause)}")
        return tests

    def _statements(self, site: Site, block: int) -> list[str]:
        instruction, names = site.instruction, site.locals
        dest = "_" if instruction.dest is None else self.locals[instruction.dest]
        match instruction.op:
            case "const":
                assert instruction.type
                value = from_number(instruction.type, instruction.value)
                return [f"{dest} = {self.whole.constant(value)}"]
            case "nop":
                return []
            case "print":
                texts = "".join(f"text_of({name}), " for name in names)
                return [f"write(' '.join(({texts})) + '\\n')"]
            case "jmp" | "br":
                targets = [self.labels[label] for label in instruction.labels]
                choice = f" if {names[0]} else {targets[1]}" if names else ""
                return [f"block = {targets[0]}{choice}", *["continue"] * (max(targets) <= block)]
            case "ret":
                return [f"return {''.join(names)}"]
            case "call":
                return self._call(instruction, dest, names)
            case op if op in _EXPRESSIONS:
                assignment = f"{dest} = {_EXPRESSIONS[op].format(*names)}"
                return [assignment, _WRAP.format(dest)] if op in _ARITHMETIC else [assignment]
        return self._memory(instruction, dest, names)

    def _call(self, call: Instruction, dest: str, names: tuple[str, ...]) -> list[str]:
        callee = self.whole.program.procedures[call.funcs[0]]
        lines = [f"{dest} = {self.whole.functions[callee.name]}({', '.join(names)})"]
        if callee.returns is not None:
            kind = kind_of(callee.returns)
            cause = f"@{callee.name} ended without returning {KIND_NAMES[kind]}"
            lines.append(f"if type({dest}) is not {kind.__name__}: {self._raise(cause)}")
        return lines

    def _memory(self, instruction: Instruction, dest: str, names: tuple[str, ...]) -> list[str]:
        if instruction.op == "alloc":
            assert instruction.type
            kind = kind_of(instruction.type.pointee).__name__
            place = self.whole.constant(instruction.location)
            return [f"{dest} = heap.allocate({names[0]}, {kind}, {place})"]
        last = names[-1]
        access = {
            "free": ["heap.free(cells, offset)"],
            "load": [f"{dest} = cells[offset]"],
            "ptradd": [f"offset += {last}", _WRAP.format("offset"), f"{dest} = cells, offset"],
            "store": [
                f"if type({last}) is not cells.kind or not 0 <= offset < cells.size:",
                f" cells.refuse_store(offset, {last})",
                f"cells[offset] = {last}",
            ],
        }
        return [f"cells, offset = {names[0]}", *access[instruction.op]]


def _ends(block: list[Instruction]) -> bool:
    return bool(block) and block[-1].op in ("jmp", "br", "ret")
