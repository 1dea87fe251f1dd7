"""Whole-array work, lowered onto the IR's few index-space operations."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clef.frontends.python import complex_kernels, numbers, ufuncs, views
from clef.frontends.python.context import Context
from clef.frontends.python.prelude import folds
from clef.frontends.python.values import (
    BOOL,
    FLOAT,
    INT,
    Grown,
    Number,
    Pair,
    Value,
    View,
    describe,
    is_supported,
    part_dtype,
    parts_of,
    scalar_of,
)
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import identity_of
from clef.hypergraph.types import I64

type Operand = Number | View

_SIMPLER_POWERS: dict[float, np.ufunc] = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal}


def as_operand(context: Context, value: Value) -> Operand:
    if isinstance(value, tuple | list):
        return from_sequence(context, value)
    if isinstance(value, Grown):
        value = context.call_prelude(folds.trimmed, value.rows, value.count)
    if not isinstance(value, Number | View):
        context.refuse(f"expected a number or an array, and found {describe(value)}")
    return value


def as_view(context: Context, value: Value) -> View:
    operand = as_operand(context, value)
    if not isinstance(operand, View):
        context.refuse(f"expected an array, and found {describe(value)}")
    return operand


def as_vector(context: Context, value: Value) -> View:
    view = as_view(context, value)
    return view if view.rank == 1 else views.flattened(context, view)


def from_sequence(context: Context, items: Sequence[Value], dtype: np.dtype | None = None) -> View:
    """What `np.array` makes of nested tuples and lists, whose leaves may be arrays."""
    leaves: list[tuple[tuple[int, ...], Value]] = [((), items)]
    shape: list[Wire] = []
    while leaves and all(isinstance(item, tuple | list) for _, item in leaves):
        if len(lengths := {len(item) for _, item in leaves}) > 1:
            context.refuse("the rows of an array must have one length")
        shape.append(context.builder.constant(lengths.pop()))
        leaves = [((*at, k), each) for at, item in leaves for k, each in enumerate(item)]
    operands = [item if isinstance(item, int) else as_operand(context, item) for _, item in leaves]
    if len({getattr(each, "rank", 0) for each in operands}) > 1:
        context.refuse("the rows of an array must have one shape")
    if dtype is None:
        found = [as_operand(context, each).dtype for each in operands]
        dtype = np.result_type(*set(found)) if found else FLOAT
    inner = operands[0].shape if operands and isinstance(operands[0], View) else ()
    result = views.uninitialised(context, [*shape, *inner], dtype)
    for (at, _), operand in zip(leaves, operands, strict=True):
        target = result
        for index in at:
            target = views.picked(context, target, 0, context.builder.constant(index))
        for own, wanted in zip(getattr(operand, "shape", ()), inner, strict=True):
            same = context.builder.compare("eq", own, wanted)
            context.require(same, ValueError, "the rows of an array must have one shape")
        assign(context, target, operand)
    return result


def elementwise(
    context: Context,
    operands: Sequence[Value],
    dtypes: Sequence[np.dtype],
    result: np.dtype,
    kernel: Callable[..., Wire],
) -> Operand:
    """Apply `kernel` to the operands, each converted to its dtype, with broadcasting."""
    arrays = [each for each in operands if isinstance(each, View)]
    scalars = [
        None if isinstance(each, View) else numbers.converted(context, each, dtype)
        for each, dtype in zip(operands, dtypes, strict=True)
    ]
    if not arrays:
        return Number(kernel(*scalars), result)
    stretched = views.broadcast(context, arrays)

    def element(at: Wires) -> Wire:
        remaining = iter(stretched)
        return kernel(
            *(
                scalar or read_as(context, next(remaining), at, dtype)
                for scalar, dtype in zip(scalars, dtypes, strict=True)
            )
        )

    return views.tabulate(context, stretched[0].shape, result, element, arrays)


def read_as(context: Context, view: View, at: Wires, dtype: np.dtype) -> Wire:
    return ufuncs.cast(context.builder, views.read(context, view, at), view.dtype, dtype)


def promoted(operands: Sequence[Operand]) -> np.dtype:
    """NumPy 2's common type, in which Python's own numbers are weak."""
    weak = {"b": False, "i": 0, "f": 0.0, "c": 0j}
    return np.result_type(
        *(weak[e.dtype.kind] if isinstance(e, Number) and e.weak else e.dtype for e in operands)
    )


def _loop_types(context: Context, ufunc: np.ufunc, operands: Sequence[Value]) -> list[np.dtype]:
    def kind(operand: Operand | int) -> np.dtype | type:
        if isinstance(operand, int):
            return int
        if isinstance(operand, Number) and operand.weak and operand.dtype != BOOL:
            return {"i": int, "f": float, "c": complex}[operand.dtype.kind]
        return operand.dtype

    kinds = [*map(kind, operands)]
    if all(isinstance(each, type) for each in kinds):
        kinds = [np.dtype(each) for each in kinds]
    named = " and ".join(map(describe, operands))
    try:
        dtypes = list(ufunc.resolve_dtypes((*kinds, None)))
    except TypeError:
        context.refuse(f"NumPy has no {ufunc.__name__} for {named}")
    if unsupported := [each for each in dtypes if not is_supported(each)]:
        context.refuse(
            f"{ufunc.__name__} of {named} would be {unsupported[0]}, which is not supported"
        )
    return dtypes


def apply_ufunc(context: Context, ufunc: np.ufunc, values: Sequence[Value]) -> Operand:
    builder = context.builder
    operands: list[Value] = [v if isinstance(v, int) else as_operand(context, v) for v in values]
    *dtypes, result = _loop_types(context, ufunc, operands)
    kind = dtypes[0].kind
    kernel = ufuncs.KERNELS[ufunc]
    if kind == "c" and ufunc not in ufuncs.LOGICAL:
        kernel, operands = _complex_kernel(context, ufunc, operands)
        dtypes = dtypes[: len(operands)]
    if ufunc is np.reciprocal and kind in "iu":
        context.refuse("the reciprocal of integers is not supported; use 1 / x or 1 // x")
    if ufunc in ufuncs.ORDERS and kind in "iu" and not any(isinstance(v, int) for v in values):
        return _compare_integers(context, ufuncs.ORDERS[ufunc], operands, dtypes[0])
    if ufunc is np.power and kind == "i":
        natural = apply_ufunc(context, np.greater_equal, [operands[1], context.number(0)])
        message = "integers to negative integer powers are not allowed"
        context.require(every(context, natural), ValueError, message)
    if ufunc is np.power and kind == "f" and isinstance(operands[0], View):
        # NumPy computes these two powers of an array without `pow`, and -0.0 shows it.
        exponent = isinstance(operands[1], Number) and builder.constants.get(operands[1].wire)
        if exponent in (2, 0.5):
            kernel = ufuncs.KERNELS[np.square if exponent == 2 else np.sqrt]
            operands, dtypes = operands[:1], dtypes[:1]

    def element(*wires: Wire) -> Wire:
        wire = kernel(builder, kind, *wires)
        assert result.kind == "c" or wire.type is scalar_of(result), f"{ufunc} must give {result}"
        return wire

    value = elementwise(context, operands, dtypes, result, element)
    if isinstance(value, Number) and all(isinstance(each, Number) for each in operands):
        return replace(value, shown=numbers.shown_after(context, ufunc, operands))
    return value


def _complex_kernel(
    context: Context, ufunc: np.ufunc, operands: list[Value]
) -> tuple[ufuncs.Kernel, list[Value]]:
    """The kernel, and the operands that it takes."""
    on_arrays = any(isinstance(each, View) for each in operands)
    kernels = complex_kernels.ON_ARRAYS if on_arrays else complex_kernels.ON_SCALARS
    if ufunc not in kernels:
        context.refuse(f"{ufunc.__name__} is not supported for complex numbers")
    if ufunc is np.power and on_arrays and isinstance(last := operands[1], Number) and last.weak:
        simpler = _SIMPLER_POWERS.get(context.builder.constants.get(last.wire, 0))
        if simpler:
            return kernels[simpler], operands[:1]
    return kernels[ufunc], operands


def _compare_integers(
    context: Context, order: str, operands: list[Value], dtype: np.dtype
) -> Operand:
    """Integers compare by value, even where no one type holds both."""
    builder = context.builder

    def fits(each: Operand) -> bool:
        if isinstance(each, Number) and each.wire in builder.constants and each.dtype == INT:
            return bool(np.iinfo(dtype).min <= builder.constants[each.wire] <= np.iinfo(dtype).max)
        return np.can_cast(each.dtype, dtype)

    if all(map(fits, operands)):
        dtypes = [dtype, dtype]
    else:
        dtypes = [each.dtype if each.dtype == np.uint64 else INT for each in operands]

    def kernel(left: Wire, right: Wire) -> Wire:
        signed = ufuncs.compare(builder, dtypes[0].kind, order, left, right)
        if dtypes[0] == dtypes[1]:
            return signed
        huge = builder.compare("slt", left if dtypes[0].kind == "u" else right, 0)
        above = order in (("gt", "ge", "ne") if dtypes[0].kind == "u" else ("lt", "le", "ne"))
        by_value = ufuncs.compare(builder, "i", order, left, right)
        return builder.select(huge, context.number(above).wire, by_value)

    return elementwise(context, operands, dtypes, BOOL, kernel)


def fold(
    context: Context, combine: str, dtype: np.dtype, extents: Wires, element: views.Element
) -> Wire:
    builder, type_ = context.builder, scalar_of(part_dtype(dtype))
    if not extents:
        return element([])
    if dtype.kind == "c" and combine == "mulf":
        return _running_product(context, context.number(dtype.type(1)).wire, extents, element)
    # NumPy's sums start from 0.0, which is not the identity: it turns -0.0 into 0.0.
    initial = builder.constant(0 if combine == "addf" else identity_of(combine, type_), type_)

    def reduced(part: views.Element) -> Wire:
        body = builder.region([I64] * len(extents), lambda *at: [part(at)])
        return builder.add("reduce", [initial, *extents], [type_], {"combine": combine}, [body])[0]

    return views.by_parts(dtype, element, reduced)


def _running_product(context: Context, start: Wire, extents: Wires, element: views.Element) -> Wire:
    """A complex product is a loop, since a `reduce` carries only one scalar."""
    if not extents:
        return complex_kernels.ON_SCALARS[np.multiply](context.builder, "c", start, element([]))

    def step(k: Wire, *parts: Wire) -> Wires:
        rest = _running_product(context, Pair(*parts), extents[1:], lambda at: element([k, *at]))
        return parts_of(rest)

    return Pair(*context.builder.counted(extents[0], parts_of(start), step))


def every(context: Context, truths: Operand) -> Wire:
    if isinstance(truths, Number):
        return truths.wire
    return fold(context, "andi", BOOL, truths.shape, lambda at: views.read(context, truths, at))


def array_or_scalar(
    context: Context,
    shape: Wires,
    dtype: np.dtype,
    element: views.Element,
    like: Sequence[View] = (),
) -> Operand:
    if not shape:
        return Number(element([]), dtype)
    return views.tabulate(context, shape, dtype, element, like)


def reduce_axes(
    context: Context, ufunc: np.ufunc, view: View, axes: Sequence[int], dtype: np.dtype
) -> Operand:
    ordered, kept = views.with_last(view, sorted(axes)), view.rank - len(axes)
    outer, inner = ordered.shape[:kept], ordered.shape[kept:]
    if dtype.kind == "c" and ufunc not in (np.add, np.multiply):
        context.refuse(f"complex numbers have no {ufunc.__name__}; compare their abs or .real")
    if ufunc in (np.minimum, np.maximum):
        filled = context.builder.all_of(*(context.builder.compare("sgt", n, 0) for n in inner))
        context.require(filled, ValueError, f"a zero-size array has no {ufunc.__name__}")
    combine = ufuncs.operation(ufunc, dtype.kind)

    def element(at: Wires) -> Wire:
        return fold(
            context, combine, dtype, inner, lambda k: read_as(context, ordered, [*at, *k], dtype)
        )

    return array_or_scalar(context, outer, dtype, element, [view])


def source_of(
    context: Context, value: Value, shape: Wires, dtype: np.dtype, *, strict: bool
) -> tuple[Wires, views.Element]:
    """The elements that an assignment of `value` to a target of this shape writes.

    If `strict`, even one of NumPy's own scalars must fit a signed type, as under basic indexing.
    """
    if isinstance(value, tuple | list):
        value = from_sequence(context, value, dtype)
    elif isinstance(value, Grown):
        value = as_operand(context, value)
    if not isinstance(value, View):
        wire = numbers.converted(context, value, dtype, strict=strict and dtype.kind == "i")
        return shape, lambda _: wire
    if not shape:
        context.refuse("an array cannot be assigned to one element")
    view = views.broadcast_to(context, value, shape)
    return view.shape, lambda at: read_as(context, view, at, dtype)


def assign(context: Context, target: View, value: Value) -> None:
    shape, element = source_of(context, value, target.shape, target.dtype, strict=True)
    views.store(
        context, target, shape, lambda at: [*views.located(context, target, at), element(at)]
    )
