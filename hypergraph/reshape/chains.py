"""Long chains of matrix products, and the order that needs the fewest multiplications.

The rules of association make a cubic number of terms and a quartic number of matches, so they see
only the short chains.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clef.hypergraph.canonical import canonical
from clef.hypergraph.estimate import Estimator
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.operations import read_whole
from clef.hypergraph.rewriter import Rewriter, with_bodies
from clef.hypergraph.types import I64

LONGEST_SHORT_CHAIN = 6
# Finding the best order takes cubic time. A longer chain is cut into several.
_MOST_FACTORS = 400


class Chain(NamedTuple):
    products: list[Op]  # the last is the whole
    factors: list[Region]
    extents: list[Wire]  # factor k has extents k and k + 1


class Order(NamedTuple):
    chain: Chain
    splits: np.ndarray  # for the factors from i up to j, the first of the right operand


def chains(body: Region) -> Iterator[Chain]:
    """Each product is in one, but for the whole it is read only by the next."""
    if not any(op.name == "contract" for op in body.walk()):
        return
    uses = body.uses()
    regions = [body, *(region for op in body.walk() for region in op.regions)]
    for region in regions:
        found: dict[Wire | None, Chain] = {}
        for op in (op for op in region.ops if op.name == "contract"):
            sides, room = [], _MOST_FACTORS - 1
            for at, side in enumerate(op.regions):
                read = read_whole(side)
                inner = found.get(read) if read and uses[read] == 1 else None
                is_taken = inner and len(inner.factors) <= room
                sides.append(
                    found.pop(read) if is_taken else Chain([], [side], [op.inputs[at]] * 2)
                )
                room -= len(sides[-1].factors) - 1
            (left, right), (rows, depth, columns) = sides, op.inputs
            found[op.output] = Chain(
                [*left.products, *right.products, op],
                left.factors + right.factors,
                [rows, *left.extents[1:-1], depth, *right.extents[1:-1], columns],
            )
        yield from found.values()


def better_orders(graph: Hypergraph, function: Function) -> Iterator[Order]:
    long = [each for each in chains(function.body) if len(each.factors) > LONGEST_SHORT_CHAIN]
    if not long:
        return
    count = Estimator(graph, function, graph.hints if function.name == PROGRAM else ()).count
    for chain in long:
        sizes, length = np.array([*map(count, chain.extents)], float), len(chain.extents)
        costs, splits = np.zeros((length, length)), np.zeros((length, length), int)
        for span in range(2, length):
            starts = np.arange(length - span)[:, None]
            middles, ends = starts + np.arange(1, span), starts + span
            totals = costs[starts, middles] + costs[middles, ends]
            totals += sizes[starts] * sizes[middles] * sizes[ends]
            costs[starts, ends] = totals.min(axis=1, keepdims=True)
            splits[starts, ends] = starts + 1 + totals.argmin(axis=1, keepdims=True)
        written = sum(np.prod([*map(count, op.inputs)], dtype=float) for op in chain.products)
        if costs[0, -1] < written:
            yield Order(chain, splits)


def reorder(graph: Hypergraph, orders: Sequence[Order]) -> Hypergraph:
    wanted = {each.chain.products[-1]: each for each in orders}
    return canonical(with_bodies(graph, lambda each: _Reorderer(wanted).function(each.body)))


class _Reorderer(Rewriter):
    def __init__(self, orders: Mapping[Op, Order]) -> None:
        super().__init__()
        self._orders = orders

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op not in self._orders:
            return super().rewrite(op)
        builder, (chain, splits), type_ = self.builder, self._orders[op], op.output.type
        element = chain.factors[0].results[0].type

        def product(start: int, end: int) -> Wire:
            middle = splits[start, end]
            sides = [side(start, middle), side(middle, end)]
            builder.location = op.location
            extents = self[[chain.extents[at] for at in (start, middle, end)]]
            return builder.add("contract", extents, [type_], None, sides)[0]

        def side(start: int, end: int) -> Region:
            if end - start == 1:
                return self.region(chain.factors[start])
            array = product(start, end)
            return builder.region(
                [I64, I64], lambda *at: builder.add("index", [array, *at], [element])
            )

        return [product(0, len(chain.factors))]
