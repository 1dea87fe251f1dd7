"""How the reference prints a tree. `residue/showing.py` prints the same bytes natively."""

from collections.abc import Mapping
from typing import NamedTuple

from clef.frontends.nets.hvm.spelling import spelled
from clef.frontends.nets.trees import Cell, Node, Tree, followed
from clef.hypergraph.nets import Show, Symbol

# The names of the agents of Inpla's lists. No agent of a program's own is spelled so.
NIL, CONS = "[]", "(:)"
# For a wire whose other end is not a principal port.
EMPTY = "<EMPTY>"
LETTERS = 26


class _Tail(NamedTuple):
    """The rest of a list, after an element."""

    tree: Tree


def is_zero(symbol: Symbol) -> bool:
    return (symbol.name, symbol.arity) == ("Z", 0)


def is_successor(symbol: Symbol) -> bool:
    return (symbol.name, symbol.arity) == ("S", 1)


def shown(command: Show, wires: Mapping[str, Tree], notation: str) -> str:
    root, is_hvm = followed(wires[command.wire]), notation == "hvm"
    if command.as_natural and (count := _natural(root)) is not None:
        return str(count)
    ends = ((followed(wires[w]), name) for w, name in command.interface if w != command.wire)
    labels = {end: name for end, name in ends if isinstance(end, Cell)}
    if isinstance(root, Cell) and root not in labels and not is_hvm:
        return EMPTY
    named, pieces = len(labels), []
    pending: list[Tree | _Tail | str] = [root]
    while pending:
        item = pending.pop()
        match item if isinstance(item, str | _Tail) else followed(item):
            case str() as text:
                pieces.append(text)
            case int() as number:
                pieces.append(spelled(number) if is_hvm else str(number))
            case Cell() as cell:
                pieces.append(labels.setdefault(cell, _label(len(labels) - named, is_hvm)))
            case Node(symbol, ports) if symbol.name == CONS:
                pending += [_Tail(ports[1]), ports[0], "["]
            case Node(symbol, ports):
                parts = [part for port in ports for part in (symbol.between, port)]
                pending += [symbol.closing, *reversed(parts[1:]), symbol.opening]
            case _Tail(tree):
                pending += reversed(_rest_of_list(followed(tree)))
    return "".join(pieces)


def _rest_of_list(tail: Tree) -> list[Tree | _Tail | str]:
    """Inpla closes the bracket only of a list that ends in `[]`."""
    match tail:
        case Node(symbol) if symbol.name == NIL:
            return ["]"]
        case Node(symbol, ports) if symbol.name == CONS:
            return [",", ports[0], _Tail(ports[1])]
        case Cell():
            return [",", tail, "..."]
    return [":", tail]


def _label(number: int, is_hvm: bool) -> str:
    return (
        f"v{number}" if is_hvm else f"<{chr(ord('a') + number % LETTERS)}{number // LETTERS + 1}>"
    )


def _natural(tree: Tree) -> int | None:
    count = 0
    while isinstance(tree, Node) and is_successor(tree.symbol):
        count, tree = count + 1, followed(tree.ports[0])
    return count if isinstance(tree, Node) and is_zero(tree.symbol) else None
