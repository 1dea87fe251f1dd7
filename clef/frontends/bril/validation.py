"""What makes a Bril program sound in structure, whichever notation it came in."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from clef.frontends.bril.literals import unsupported
from clef.frontends.bril.syntax import FIXED, Instruction, Label, Procedure
from clef.hypergraph.errors import Location, Refusal


class _Shape(NamedTuple):
    """None stands for what the opcode alone does not settle."""

    dest: bool | None
    args: int | None
    labels: int = 0
    funcs: int = 0


_SHAPES = {
    **{op: _Shape(True, len(operands)) for op, (operands, _) in FIXED.items()},
    "const": _Shape(True, 0),
    "id": _Shape(True, 1),
    "nop": _Shape(False, 0),
    "print": _Shape(False, None),
    "jmp": _Shape(False, 0, labels=1),
    "br": _Shape(False, 1, labels=2),
    "call": _Shape(None, None, funcs=1),
    "ret": _Shape(False, None),
    "alloc": _Shape(True, 1),
    "free": _Shape(False, 1),
    "load": _Shape(True, 1),
    "store": _Shape(False, 2),
    "ptradd": _Shape(True, 2),
}
_EXTENSIONS = {
    **dict.fromkeys(("phi", "set", "get", "undef"), "SSA"),
    **dict.fromkeys(("speculate", "commit", "guard"), "speculation"),
    **dict.fromkeys(("getmbr", "isnull"), "struct"),
}

# A refusal, its function, and its position in the body unless it is about the heading.
type _Fault = tuple[Refusal, Procedure, int | None]


def validated(
    procedures: Sequence[Procedure], file: str, *, by_position: bool = False
) -> dict[str, Procedure]:
    """With `by_position`, a refusal also names its function and its position there."""
    named = {each.name: each for each in reversed(procedures)}
    for refusal, procedure, position in _faults(procedures, named):
        raise positioned(refusal, procedure.name, position) if by_position else refusal
    if "main" not in named:
        raise Refusal("the program has no function @main", Location(file))
    return {each.name: each for each in procedures}


def positioned(refusal: Refusal, function: str, position: int | None) -> Refusal:
    within = "" if position is None else f", instruction {position + 1}"
    return Refusal(f"{refusal.message} (in @{function}{within})", refusal.location)


def _faults(procedures: Sequence[Procedure], named: Mapping[str, Procedure]) -> Iterator[_Fault]:
    # An extension comes first, since mending anything else would not help.
    for procedure in procedures:
        for position, item in enumerate(procedure.body):
            if isinstance(item, Instruction) and item.op in _EXTENSIONS:
                yield unsupported(_EXTENSIONS[item.op], item.op, item.location), procedure, position
    for procedure in procedures:
        for cause in _heading_faults(procedure, named[procedure.name]):
            yield Refusal(cause, procedure.location), procedure, None
    for procedure in procedures:
        labels = {item.name for item in procedure.body if isinstance(item, Label)}
        seen: dict[str, Label] = {}
        for position, item in enumerate(procedure.body):
            if isinstance(item, Instruction):
                for cause in _instruction_faults(item, procedure, labels, named):
                    yield Refusal(cause, item.location), procedure, position
            elif (first := seen.setdefault(item.name, item)) is not item:
                cause = f"the label .{item.name} is already defined, on line {first.location.line}"
                yield Refusal(cause, item.location), procedure, position


def _heading_faults(procedure: Procedure, first: Procedure) -> Iterator[str]:
    if first is not procedure:
        yield f"the function @{first.name} is already defined, on line {first.location.line}"
    uses = Counter(name for name, _ in procedure.parameters)
    for name, type_ in procedure.parameters:
        if uses[name] > 1:
            yield f"@{procedure.name} has two parameters named '{name}'"
        if type_.depth and procedure.name == "main":
            yield f"the parameter '{name}' of @main is a pointer, which no command line can give"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _instruction_faults(
    instruction: Instruction, procedure: Procedure, labels: Set[str], named: Mapping[str, Procedure]
) -> Iterator[str]:
    """Only the first is ever asked for, so each test relies on those before it."""
    op = instruction.op
    if op not in _SHAPES:
        yield f"unknown opcode '{op}'"
    shape = _SHAPES[op]
    for wanted, given, noun in (
        (shape.args, instruction.args, "argument"),
        (shape.labels, instruction.labels, "label"),
        (shape.funcs, instruction.funcs, "function"),
    ):
        if wanted not in (None, len(given)):
            yield f"{op} takes {_counted(wanted or 0, noun)}, not {len(given)}"
    if shape.dest and instruction.dest is None:
        yield f"{op} gives a value, so it needs a destination"
    if shape.dest is False and instruction.dest is not None:
        yield f"{op} gives no value, so it cannot have a destination"
    for label in instruction.labels:
        if label not in labels:
            yield f"@{procedure.name} has no label .{label}"
    if op == "alloc" and not (instruction.type and instruction.type.depth):
        yield "the destination of alloc needs a pointer type, such as ptr<int>"
    if op == "ret" and len(instruction.args) != (procedure.returns is not None):
        returns = f"one {procedure.returns}" if procedure.returns else "nothing"
        given_count = _counted(len(instruction.args), "argument")
        yield f"@{procedure.name} returns {returns}, but this ret has {given_count}"
    if op == "call":
        if instruction.funcs[0] not in named:
            yield f"there is no function @{instruction.funcs[0]}"
        yield from _call_faults(instruction, named[instruction.funcs[0]])


def _call_faults(call: Instruction, callee: Procedure) -> Iterator[str]:
    if len(call.args) != len(callee.parameters):
        wanted = _counted(len(callee.parameters), "argument")
        yield f"@{callee.name} takes {wanted}, not {len(call.args)}"
    if callee.returns is None and call.dest is not None:
        yield f"@{callee.name} returns nothing, so the call cannot have a destination"
    if callee.returns is not None and call.dest is None:
        yield f"@{callee.name} returns {callee.returns}, so the call needs a destination"
    if call.type not in (None, callee.returns):
        yield f"@{callee.name} returns {callee.returns}, but '{call.dest}' is declared {call.type}"
