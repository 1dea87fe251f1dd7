"""A net while the reference reduces it: trees of agents, whose leaves are numbers and wires."""

from dataclasses import dataclass, field

from clef.hypergraph.nets import NUMBER, Symbol


@dataclass(eq=False, slots=True)
class Node:
    symbol: Symbol
    ports: list["Tree"]


@dataclass(eq=False, slots=True)
class Cell:
    """A wire. Once one end has been linked, the other stands for the `content`."""

    content: "Tree | None" = None
    waiting: list["Pair"] = field(default_factory=list)  # for it to bring an attribute


type Tree = Node | int | Cell
type Pair = tuple[Node | int, Node | int]


def followed(tree: Tree) -> Tree:
    """An agent, a number, or an empty cell."""
    while isinstance(tree, Cell) and tree.content is not None:
        tree = tree.content
    return tree


def symbol_of(agent: Node | int) -> Symbol:
    return agent.symbol if isinstance(agent, Node) else NUMBER
