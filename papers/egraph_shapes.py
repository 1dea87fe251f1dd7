"""Generated e-graphs of about a given number of nodes, for the scaling of extraction."""

import random
from collections.abc import Callable, Iterator

from clef.extraction import ENode, Problem

# Each node is its class, its cost and its children. The shapes' root is class 0.
type Nodes = Iterator[tuple[int, float, tuple[int, ...]]]


def chain(size: int) -> Nodes:
    """No choice at all."""
    for at in range(size):
        yield at, 1, (at + 1,)
    yield size, 1, ()


def shortcuts(size: int) -> Nodes:
    """A chain that each class may cut short, at a price that is never worth it."""
    length = size // 2
    for at in range(length):
        yield at, 2 * (length - at), ()
        yield at, 1, (at + 1,)
    yield length, 0, ()


def ladder(size: int) -> Nodes:
    """Both classes of a rung use both of the next, so the tree is exponential."""
    draw, rungs = random.Random(0), size // 6
    for at in range(2 * rungs):
        left = at - at % 2 + 2
        yield at, draw.randint(1, 4), (left, left + 1)
        yield at, draw.randint(3, 9), (left,)
        yield at, draw.randint(3, 9), (left + 1,)
    yield 2 * rungs, 1, ()
    yield 2 * rungs + 1, 1, ()


def wide(size: int) -> Nodes:
    """Ten classes hold half of the nodes."""
    draw, leaves = random.Random(0), range(11, 11 + size // 2)
    yield 0, 1, tuple(range(1, 11))
    for leaf in leaves:
        yield draw.randint(1, 10), draw.randint(1, 99), (leaf, draw.choice(leaves))
        yield leaf, draw.randint(1, 99), ()


def cyclic(size: int) -> Nodes:
    """One strongly connected component, with edges to anywhere."""
    draw, count = random.Random(0), size // 3
    for at in range(count):
        below = tuple(child for child in (2 * at + 1, 2 * at + 2) if child < count)
        yield at, draw.randint(5, 9), below
        yield at, draw.randint(1, 4), (draw.randrange(count), *below)
        yield at, draw.randint(0, 2), (draw.randrange(count), *below[:1], at // 2)


def cover(size: int) -> Nodes:
    """Many items, each of which needs one of three nearby sets."""
    draw, count = random.Random(0), size // 4
    yield 0, 0, tuple(range(1, count + 1))
    for at in range(1, count + 1):
        for _ in range(3):
            yield at, 0, (count + 1 + (at + draw.randrange(8)) % count,)
        yield count + at, draw.randint(1, 9), ()


SHAPES: dict[str, Callable[[int], Nodes]] = {
    shape.__name__: shape for shape in (chain, shortcuts, ladder, wide, cyclic, cover)
}


def generate(shape: str, size: int) -> Problem:
    nodes = [ENode("f", at, children, float(cost)) for at, cost, children in SHAPES[shape](size)]
    # Each item of a cover is a root of its own.
    roots = nodes[0].children if shape == "cover" else (0,)
    return Problem(nodes, roots, 1 + max(node.eclass for node in nodes))
