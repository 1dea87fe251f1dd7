"""A control-flow graph as loops within loops, with no cycle left at any one level."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import networkx as nx

from clef.frontends.bril.control import Block
from clef.hypergraph.limits import BRIL_LOOPS


@dataclass(eq=False)
class Level:
    node_at: dict[Block, "Block | Loop"] = field(default_factory=dict)  # by where it is entered
    arrivals: Counter["Block | Loop"] = field(default_factory=Counter)  # edges from this level


@dataclass(eq=False)
class Loop:
    """An irreducible loop has several entries. A jump to `repeats[entry]` starts it again there."""

    repeats: dict[Block, Block]
    blocks: list[Block]  # at any depth
    body: Level


def nest(blocks: Sequence[Block]) -> tuple[Level, list[Block]]:
    """The outermost level, and all the blocks, which have gained some. The last stays outside."""
    level, inside = _level(blocks[:-1], 0)
    return level, [*inside, blocks[-1]]


def _level(blocks: Sequence[Block], depth: int) -> tuple[Level, list[Block]]:
    position = {block: at for at, block in enumerate(blocks)}
    graph: nx.DiGraph[Block] = nx.DiGraph()
    graph.add_nodes_from(blocks)
    graph.add_edges_from((b, to) for b in blocks for to in b.successors if to in position)
    level, found = Level(), list[Block]()
    members: dict[Block | Loop, list[Block]] = {}
    for component in nx.strongly_connected_components(graph):
        own = sorted(component, key=position.__getitem__)
        if len(own) == 1 and own[0] not in own[0].successors:
            level.node_at[own[0]], members[own[0]] = own[0], own
            continue
        BRIL_LOOPS.require(depth + 1, own[0].location)
        entries = [each for each in own if not component.issuperset(graph.predecessors(each))]
        if len(entries) == 1 and _tests_first(header := entries[0], component):
            level.node_at[header], members[header] = header, [header]
            own = _rotate(header, own)
            entries = own[:1]
        repeats = {entry: Block(entry.location, [], [entry]) for entry in entries}
        for block in own:
            block.successors = [repeats.get(each, each) for each in block.successors]
        body, inside = _level(own, depth + 1)
        loop = Loop(repeats, [*inside, *repeats.values()], body)
        level.node_at.update(dict.fromkeys(entries, loop))
        members[loop] = loop.blocks
    for node, own in members.items():
        found += own
        for target in (each for block in own for each in block.successors):
            if (arrival := level.node_at.get(target, node)) is not node:
                level.arrivals[arrival] += 1
    return level, found


def _tests_first(header: Block, loop: set[Block]) -> bool:
    ends_with_jump = any(block.successors == [header] for block in loop)
    return ends_with_jump and not loop.issuperset(header.successors)


def _rotate(header: Block, loop: list[Block]) -> list[Block]:
    """The IR's loops test last, so the header stays before the loop and a copy of it ends it."""
    (first,) = (each for each in header.successors if each in loop)
    # A block of its own keeps this loop apart from one that starts at `first`.
    entry = Block(header.location, [], [first])
    header.successors = [entry if each is first else each for each in header.successors]
    copy = Block(header.location, header.instructions, list(header.successors))
    rest = [block for block in loop if block is not header]
    for block in rest:
        block.successors = [copy if each is header else each for each in block.successors]
    return [entry, *rest, copy]
