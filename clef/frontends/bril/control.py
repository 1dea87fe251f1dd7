"""A procedure's control-flow graph, and what is live in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from clef.frontends.bril.syntax import Instruction, Label, Procedure
from clef.hypergraph.errors import Location

# `ret x` assigns this variable, whose name no source can spell.
RESULT = "\ud800result"
# Stands where a procedure that must return a value runs off its end.
NO_RETURN = "no-return"


@dataclass(eq=False)
class Block:
    """With two successors it ends in a `br`, and the first is where that goes if true."""

    location: Location
    instructions: list[Instruction] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)


def blocks_of(procedure: Procedure) -> list[Block]:
    """The reachable blocks. Nothing jumps to the first; the last is empty, and is the way out."""
    labelled = {
        each.name: Block(each.location) for each in procedure.body if isinstance(each, Label)
    }
    start, end = Block(procedure.location), Block(procedure.location)
    block, returns = start, procedure.returns
    for each in procedure.body:
        if isinstance(each, Label):
            block.successors.append(labelled[each.name])
            block = labelled[each.name]
        elif each.op in ("jmp", "br", "ret"):
            if each.op == "br":
                block.instructions.append(each)
            elif each.args:
                block.instructions.append(
                    Instruction("id", each.location, RESULT, returns, each.args)
                )
            block.successors = [labelled[name] for name in each.labels] or [end]
            block = Block(each.location)
        elif each.op != "nop":
            block.instructions.append(each)
    if returns:
        block.instructions.append(Instruction(NO_RETURN, procedure.location, RESULT, returns))
    block.successors.append(end)
    _skip_empty_blocks([start, *labelled.values()])
    _join_straight_lines(_reachable(start), end)
    return [*(each for each in _reachable(start) if each is not end), end]


def _skip_empty_blocks(blocks: Sequence[Block]) -> None:
    leads_to: dict[Block, Block] = {}

    def destination(block: Block) -> Block:
        path: dict[Block, None] = {}
        while block.successors and not (block.instructions or block in path or block in leads_to):
            path[block] = None
            block = block.successors[0]
        block = leads_to.get(block, block)
        leads_to.update(dict.fromkeys(path, block))
        return block

    for block in blocks:
        block.successors = [*dict.fromkeys(map(destination, block.successors))]


def _join_straight_lines(blocks: Sequence[Block], end: Block) -> None:
    arrivals = Counter(target for block in blocks for target in block.successors)
    for block in blocks:
        while len(block.successors) == 1:
            (following,) = block.successors
            if following in (block, end) or arrivals[following] > 1:
                break
            block.instructions += following.instructions
            block.successors, following.successors = following.successors, []


def _reachable(start: Block) -> list[Block]:
    found, seen = [start], {start}
    for block in found:  # grows
        found += [each for each in block.successors if each not in seen]
        seen.update(block.successors)
    return found


class Liveness[Key: Hashable]:
    """What may be read before it is written. A set of keys is the bits of an integer."""

    def __init__(
        self,
        blocks: Sequence[Block],
        touches: Callable[[Instruction], tuple[Iterable[Key], Iterable[Key]]],
        at_end: Iterable[Key],
    ) -> None:
        """`touches` gives what an instruction reads, and what it writes."""
        self.written: dict[Block, dict[Key, None]] = {}
        self._positions: dict[Key, int] = {}
        exposed: dict[Block, list[Key]] = {}
        earlier: dict[Block, list[Block]] = defaultdict(list)
        for block in blocks:
            written = self.written[block] = {}
            exposed[block] = [] if block.successors else [*at_end]
            for reads, writes in map(touches, block.instructions):
                exposed[block] += [key for key in reads if key not in written]
                written.update(dict.fromkeys(writes))
            for key in exposed[block]:
                self._positions.setdefault(key, len(self._positions))
            for following in block.successors:
                earlier[following].append(block)
        self._keys = [*self._positions]
        self._live = {block: self._bits(exposed[block]) for block in blocks}
        pending = dict.fromkeys(blocks)
        while pending:
            block, _ = pending.popitem()
            live = self._live[block] | self.at(block.successors) & ~self._bits(self.written[block])
            if live != self._live[block]:
                self._live[block] = live
                pending.update(dict.fromkeys(earlier[block]))

    def _bits(self, keys: Iterable[Key]) -> int:
        return sum(1 << self._positions[key] for key in set(keys) if key in self._positions)

    def at(self, blocks: Iterable[Block]) -> int:
        """What is live at the start of any of these."""
        live = 0
        for block in blocks:
            live |= self._live[block]
        return live

    def has(self, live: int, key: Key) -> bool:
        return key in self._positions and bool(live >> self._positions[key] & 1)

    def keys(self, live: int) -> list[Key]:
        found = []
        while live:
            found.append(self._keys[position := live.bit_length() - 1])
            live ^= 1 << position
        return found
