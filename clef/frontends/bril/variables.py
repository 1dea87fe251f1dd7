"""Gives each variable one type. A name that is reused for unrelated values becomes several."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from networkx.utils import UnionFind

from clef.frontends.bril.control import NO_RETURN, RESULT, Block, Liveness, blocks_of
from clef.frontends.bril.syntax import BOOL, FIXED, INT, BrilType, Instruction, Procedure, Program
from clef.hypergraph.errors import Location, Refusal

# What parts a variable's name from its number. No source can spell it.
_MARK = "\ud800"


@dataclass(frozen=True, eq=False)
class Routine:
    """A procedure as typed blocks."""

    procedure: Procedure
    blocks: list[Block]
    parameters: tuple[str, ...]
    types: Mapping[str, BrilType]
    unsure: frozenset[str]  # the variables that some path reads before it assigns them

    @property
    def instructions(self) -> Iterable[Instruction]:
        return (each for block in self.blocks for each in block.instructions)


def spelled(variable: str) -> str:
    return "the result" if variable == RESULT else repr(variable.partition(_MARK)[0])


def liveness_among(blocks: list[Block], names: Container[str]) -> Liveness[str]:
    def touches(each: Instruction) -> tuple[list[str], list[str]]:
        written = [each.dest] if each.dest is not None and each.dest in names else []
        return [name for name in each.args if name in names], written

    return Liveness(blocks, touches, [RESULT] if RESULT in names else [])


def routine_of(procedure: Procedure, program: Program) -> Routine:
    blocks = blocks_of(procedure)
    parameters = _separate(procedure, blocks)
    types = {name: type_ for name, (_, type_) in zip(parameters, procedure.parameters, strict=True)}
    if procedure.returns:
        types[RESULT] = procedure.returns
    instructions = [each for block in blocks for each in block.instructions]
    _infer(instructions, types, program)
    for each in instructions:
        _check(each, types, program)
    liveness = liveness_among(blocks, types)
    unsure = frozenset(liveness.keys(liveness.at(blocks[:1]))) - {*parameters, RESULT}
    return Routine(procedure, blocks, parameters, types, unsure)


def _separate(procedure: Procedure, blocks: list[Block]) -> tuple[str, ...]:
    """Rename pointers, and names with several types, by which assignments reach a common read."""
    declared: dict[str, list[BrilType | None]] = defaultdict(list)
    assigned = ((each.dest, each.type) for block in blocks for each in block.instructions)
    for name, type_ in (*procedure.parameters, *assigned):
        if name is not None and name != RESULT:
            declared[name].append(type_)
    reused = {
        name
        for name, types in declared.items()
        if len(types) > 1 and any(t is None or t.depth or t != types[0] for t in types)
    }
    liveness = liveness_among(blocks, reused)
    webs: UnionFind[Hashable] = UnionFind()
    for block in blocks:
        last = {each.dest: each for each in block.instructions}
        for following in block.successors:
            for name in liveness.keys(liveness.at([following])):
                webs.union((name, following), (name, last.get(name, block)))
    numbers: dict[Hashable, int] = {}

    def renamed(name: str, source: Block | Instruction) -> str:
        if name not in reused:
            return name
        return f"{name}{_MARK}{numbers.setdefault(webs[name, source], len(numbers))}"

    for block in blocks if reused else ():
        current: dict[str, Instruction] = {}
        for at, each in enumerate(block.instructions):
            args = tuple(renamed(name, current.get(name, block)) for name in each.args)
            dest = None if each.dest is None else renamed(each.dest, each)
            if each.dest is not None:
                current[each.dest] = each
            block.instructions[at] = replace(each, dest=dest, args=args)
    return tuple(renamed(name, blocks[0]) for name, _ in procedure.parameters)


def _result(each: Instruction, types: Mapping[str, BrilType], program: Program) -> BrilType | None:
    if each.op in FIXED:
        return FIXED[each.op][1]
    if each.op == "call":
        return program.procedures[each.funcs[0]].returns
    if each.op in ("const", "alloc", NO_RETURN):
        return each.type
    operand = types.get(each.args[0])
    return operand.pointee if operand and operand.depth and each.op == "load" else operand


def _infer(instructions: list[Instruction], types: dict[str, BrilType], program: Program) -> None:
    waiting: dict[str, list[Instruction]] = defaultdict(list)
    pending = list(instructions)
    for each in pending:  # grows
        if each.dest is not None and each.dest not in types:
            if type_ := each.type or _result(each, types, program):
                types[each.dest] = type_
                pending += waiting.pop(each.dest, ())
            else:
                waiting[each.args[0]].append(each)


def _check(each: Instruction, types: Mapping[str, BrilType], program: Program) -> None:
    for name in each.args:
        if name not in types:
            raise Refusal(f"{spelled(name)} is read here, and is never assigned", each.location)
    wanted: Iterable[BrilType] = ()
    if each.op in FIXED:
        wanted = FIXED[each.op][0]
    elif each.op == "call":
        wanted = [type_ for _, type_ in program.procedures[each.funcs[0]].parameters]
    elif each.op in ("br", "alloc"):
        wanted = [BOOL if each.op == "br" else INT]
    elif each.op in ("load", "store", "free", "ptradd"):
        if not (pointer := types[each.args[0]]).depth:
            cause = f"{each.op} needs a pointer, but {spelled(each.args[0])} has the type {pointer}"
            raise Refusal(cause, each.location)
        wanted = [pointer, INT if each.op == "ptradd" else pointer.pointee]
    for name, type_ in zip(each.args, wanted, strict=False):
        _demand(name, types[name], type_, each.location)
    if each.dest is not None:
        made = _result(each, types, program)
        _demand(each.dest, each.type or types[each.dest], made, each.location)
        _demand(each.dest, types[each.dest], made, each.location)


def _demand(name: str, found: BrilType, wanted: BrilType | None, location: Location) -> None:
    if found != wanted:
        cause = f"{spelled(name)} has the type {found}, but here it must be {wanted}"
        raise Refusal(cause, location)
