"""`np.einsum` and `np.tensordot`, with axes that are known when compiling."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations

import numpy as np

from clef.frontends.python import creation, dense, indexing, products, standard, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import Number, Value, View
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire

# A letter, or for an axis under `...` its place from the right.
type Label = str | int
type Labels = list[Label]
type Term = tuple[View, Labels]

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
_DIAGONAL = "einsum gives a view of a diagonal; copy the array first"


def _labels(context: Context, term: str, rank: int) -> Labels:
    """If the term has `...`, that stands for as many axes as make up the rank."""
    if not (parts := _TERM.fullmatch(term)):
        context.refuse(f"{term!r} is not a term of einsum's subscripts")
    before, dots, after = parts.groups()
    hidden = rank - len(before) - len(after) if dots else 0
    return [*before, *range(hidden, 0, -1), *after]


def _parsed(context: Context, subscripts: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    if len(terms := left.split(",")) != len(ranks):
        context.refuse(f"the subscripts name {len(terms)} operands, and there are {len(ranks)}")
    inputs = [_labels(context, term, rank) for term, rank in zip(terms, ranks, strict=True)]
    if [*map(len, inputs)] != [*ranks]:
        context.refuse("the subscripts do not match the dimensions of the operands")
    uses = Counter(label for labels in inputs for label in labels)
    hidden = sum(isinstance(label, int) for label in uses)
    if not arrow:
        right = "..." + "".join(sorted(k for k in uses if isinstance(k, str) and uses[k] == 1))
    if hidden and "..." not in right:
        context.refuse("the output of einsum needs `...` for the axes that have no letter")
    output = _labels(context, right, hidden + len(right.replace(".", "")))
    if len(set(output)) < len(output) or not set(output) <= set(uses):
        context.refuse("each letter of einsum's output must be there once, and in an input")
    return inputs, output


def _diagonal(context: Context, view: View, labels: Labels) -> Term:
    """The operand with one axis for each different label."""
    extents: dict[Label, Wire] = {}
    for label, own in zip(labels, view.shape, strict=True):
        extent = extents.setdefault(label, own)
        same = context.builder.compare("eq", extent, own)
        extents[label] = views.agreed(context, extent, same, "axes with one letter differ in size")
    if len(distinct := [*extents]) == len(labels):
        return view, labels

    def element(at: Wires) -> Wire:
        return views.read(context, view, [at[distinct.index(label)] for label in labels])

    return views.tabulate(context, [*extents.values()], view.dtype, element), distinct


def _arranged(context: Context, view: View, labels: Labels, order: Labels) -> View:
    view = views.transposed(view, [labels.index(label) for label in order if label in labels])
    for position, label in enumerate(order):
        if label not in labels:
            view = views.with_new_axes(context, view, position)
    return view


def _as_product(context: Context, terms: list[Term], output: Labels, summed: Labels) -> Value:
    """The result, if it is that of `@` on two vectors or matrices."""
    if len(terms) != 2 or len(summed) != 1:
        return None
    for (left, rows), (right, columns) in (terms, terms[::-1]):
        kept = [[label for label in each if label not in summed] for each in (rows, columns)]
        shared = summed[0] in rows and summed[0] in columns
        if shared and max(left.rank, right.rank) <= 2 and kept[0] + kept[1] == output:
            left = _arranged(context, left, rows, kept[0] + summed)
            right = _arranged(context, right, columns, summed + kept[1])
            # Unlike `@`, einsum stretches a summed axis of extent 1.
            if context.equal(left.shape[-1], right.shape[0]):
                return products.product(context, left, right)
    return None


def einsum(context: Context, subscripts: Value, *operands: Value, optimize: Value = None) -> Value:
    if not isinstance(subscripts, str) or not operands:
        context.refuse("einsum takes a string that is known when compiling, and then arrays")
    arrays = [dense.as_view(context, each) for each in operands]
    inputs, output = _parsed(context, subscripts, [each.rank for each in arrays])
    terms = [_diagonal(context, *pair) for pair in zip(arrays, inputs, strict=True)]
    if len(terms) == 1 and len(terms[0][1]) == len(output):
        if terms[0][0] is not arrays[0]:
            context.freeze_with_copy(arrays[0], terms[0][0], _DIAGONAL)
        return _arranged(context, *terms[0], output)
    if len(terms) > 2 and context.builder.constants.get(standard.truth(context, optimize)):
        terms = _paired(context, terms, output)
    return _summed(context, terms, output)


def _paired(context: Context, terms: list[Term], output: Labels) -> list[Term]:
    """Replace two terms by their product for as long as that needs fewer nested loops."""
    dtype = np.result_type(*(view.dtype for view, _ in terms))
    while len(terms) > 2:
        choices = []
        for pair in combinations(range(len(terms)), 2):
            own = [*dict.fromkeys(k for at in pair for k in terms[at][1])]
            others = [term for at, term in enumerate(terms) if at not in pair]
            needed = {*output, *(k for _, labels in others for k in labels)}
            kept = [k for k in own if k in needed]
            if 0 < len(kept) < len(own) and not needed <= set(own):
                choices.append(((len(own), len(kept)), pair, kept, others))
        if not choices:
            break
        _, pair, kept, others = min(choices, key=lambda choice: choice[0])
        two = [(creation.asarray(context, terms[at][0], dtype), terms[at][1]) for at in pair]
        terms = [*others, (_summed(context, two, kept), kept)]
    return terms


def _summed(context: Context, terms: list[Term], output: Labels) -> Value:
    arrays = [view for view, _ in terms]
    summed = [*dict.fromkeys(k for _, labels in terms for k in labels if k not in output)]
    if isinstance(product := _as_product(context, terms, output, summed), Number | View):
        return product
    dtype = np.result_type(*(each.dtype for each in arrays))
    factors = views.broadcast(context, [_arranged(context, *t, output + summed) for t in terms])
    if dtype.kind == "c":
        whole: dense.Operand = factors[0]
        for factor in factors[1:]:
            whole = dense.apply_ufunc(context, np.multiply, [whole, factor])
        axes = range(len(output), len(output) + len(summed))
        return dense.reduce_axes(context, np.add, dense.as_view(context, whole), axes, dtype)
    add, multiply = (ufuncs.operation(each, dtype.kind) for each in (np.add, np.multiply))
    outer, inner = factors[0].shape[: len(output)], factors[0].shape[len(output) :]

    def term(at: Wires, k: Wires) -> Wire:
        read = [dense.read_as(context, each, [*at, *k], dtype) for each in factors]
        return reduce(partial(context.builder.scalar, multiply), read)

    def element(at: Wires) -> Wire:
        return dense.fold(context, add, dtype, inner, partial(term, at))

    return dense.array_or_scalar(
        context, outer, dtype, element, arrays if len(outer) < 2 else factors
    )


def tensordot(context: Context, a: Value, b: Value, axes: Value = None) -> Value:
    left, right = dense.as_view(context, a), dense.as_view(context, b)
    if isinstance(axes, tuple | list) and len(axes) == 2:
        ours, theirs = (
            [*indexing.normalised_axes(context, each, view.rank)]
            for each, view in zip(axes, (left, right), strict=True)
        )
    else:
        count = 2 if axes is None else context.known(axes, "the number of axes")
        if not 0 <= count <= min(left.rank, right.rank):
            context.refuse("tensordot cannot sum over this many axes")
        ours, theirs = [*range(left.rank - count, left.rank)], [*range(count)]
    if len(ours) != len(theirs):
        context.refuse("tensordot takes as many axes of one array as of the other")
    for one, other in zip(ours, theirs, strict=True):
        same = context.builder.compare("eq", left.shape[one], right.shape[other])
        context.require(same, ValueError, "shape-mismatch for sum")
    rows: Labels = [*range(left.rank)]
    columns: Labels = [
        ours[theirs.index(k)] if k in theirs else left.rank + k for k in range(right.rank)
    ]
    output = [k for k in rows + columns if k not in ours]
    return _summed(context, [(left, rows), (right, columns)], output)
