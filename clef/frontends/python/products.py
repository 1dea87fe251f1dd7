"""Products of vectors, matrices and stacks of matrices."""

from dataclasses import replace

import numpy as np

from clef.frontends.python import complex_kernels, dense, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.values import (
    BOOL,
    Number,
    Pair,
    Value,
    View,
    from_parts,
    is_complex,
    part_dtype,
    scalar_of,
)
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I64, Array


def _contracted(context: Context, left: View, right: View, depth: Wire, dtype: np.dtype) -> View:
    """A product of matrices: one `contract` for each part of the left with each of the right."""
    builder, own = context.builder, part_dtype(dtype)
    rows, columns = shape = [left.shape[0], right.shape[1]]

    def contract(*sides: View) -> Wire:
        bodies = [
            builder.region(
                [I64, I64], lambda *at, view=view: [dense.read_as(context, view, at, own)]
            )
            for view in sides
        ]
        types = [Array(scalar_of(own), 2)]
        return builder.add("contract", [rows, depth, columns], types, None, bodies)[0]

    wires = [contract(one, other) for one in left.parts for other in right.parts]
    if not (is_complex(left) and is_complex(right)):
        return context.new_array(from_parts(wires), dtype, shape)
    products = [context.new_array(wire, own, shape) for wire in wires]

    def element(at: Wires) -> Wire:
        ac, ad, bc, bd = (views.read(context, each, at) for each in products)
        return Pair(builder.scalar("subf", ac, bd), builder.scalar("addf", ad, bc))

    return views.tabulate(context, shape, dtype, element)


def product(context: Context, left: View, right: View) -> dense.Operand:
    """What `@` does."""
    builder, dtype = context.builder, np.result_type(left.dtype, right.dtype)
    depth, other = left.shape[-1], right.shape[max(right.rank - 2, 0)]
    message = "the inner dimensions of a product do not match"
    depth = views.agreed(context, depth, builder.compare("eq", depth, other), message)
    if left.rank == right.rank == 2 and dtype != BOOL:
        return _contracted(context, left, right, depth, dtype)
    stacks = [replace(view, axes=view.axes[:-2]) for view in (left, right)]
    if left.rank > 2 or right.rank > 2:
        stacks = views.broadcast(context, stacks)
    left = replace(left, axes=stacks[0].axes + left.axes[-2:])
    right = replace(right, axes=stacks[1].axes + right.axes[-2:])
    batch = stacks[0].rank
    shape = [*left.shape[:-1], *right.shape[batch + 1 :]]

    def term(at: Wires, k: Wire) -> Wire:
        one = dense.read_as(context, left, [*at[: left.rank - 1], k], dtype)
        two = dense.read_as(context, right, [*at[:batch], k, *at[left.rank - 1 :]], dtype)
        kernels = complex_kernels.ON_ARRAYS if dtype.kind == "c" else ufuncs.KERNELS
        return kernels[np.multiply](builder, dtype.kind, one, two)

    def element(at: Wires) -> Wire:
        combine = ufuncs.operation(np.add, dtype.kind)
        return dense.fold(context, combine, dtype, [depth], lambda k: term(at, k[0]))

    return dense.array_or_scalar(context, shape, dtype, element, [left, right] if batch else [])


def matmul(context: Context, a: Value, b: Value) -> Value:
    return product(context, dense.as_view(context, a), dense.as_view(context, b))


def dot(context: Context, a: Value, b: Value) -> Value:
    left, right = dense.as_operand(context, a), dense.as_operand(context, b)
    if isinstance(left, Number) or isinstance(right, Number):
        strong = [replace(e, weak=False) if isinstance(e, Number) else e for e in (left, right)]
        return dense.apply_ufunc(context, np.multiply, strong)
    if right.rank > 2 and left.rank > 1:
        context.refuse("dot with a right side of more than two dimensions is not supported; use @")
    return product(context, left, right)


def inner(context: Context, a: Value, b: Value) -> Value:
    right = dense.as_view(context, b)
    if right.rank > 2:
        context.refuse("inner is supported for vectors and matrices")
    return dot(context, a, views.transposed(right))
