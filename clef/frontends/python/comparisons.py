"""`is`, `in`, and `==` on what is not a number or an array."""

import ast

import numpy as np

from clef.frontends.python import dense, reductions, standard
from clef.frontends.python.context import Context
from clef.frontends.python.values import BOOL, Maybe, Number, OneOf, Range, Value, View, describe
from clef.hypergraph.graph import Wire

_KNOWN = str | np.dtype | type | None


def are_numeric(left: Value, right: Value) -> bool:
    """Whether `==` is NumPy's or that of numbers."""
    if isinstance(left, View) or isinstance(right, View):
        return True
    return isinstance(left, Number | int) and isinstance(right, Number | int)


def verdict(context: Context, holds: Wire, *, denied: bool) -> Number:
    return Number(context.builder.negate(holds) if denied else holds, BOOL, weak=True)


def membership(context: Context, op: ast.cmpop, left: Value, right: Value) -> Number:
    test = _identical if isinstance(op, ast.Is | ast.IsNot) else _contained
    denied = isinstance(op, ast.IsNot | ast.NotIn)
    return verdict(context, test(context, left, right), denied=denied)


def _identical(context: Context, left: Value, right: Value) -> Wire:
    if left is not None and right is not None:
        context.refuse("`is` is supported only for comparing with None")
    other = right if left is None else left
    if isinstance(other, Maybe):
        return context.builder.negate(other.present)
    return context.number(other is None).wire


def _contained(context: Context, item: Value, items: Value) -> Wire:
    if isinstance(items, View) and isinstance(item, Number):
        matches = dense.apply_ufunc(context, np.equal, [items, item])
        found: Number = reductions.FUNCTIONS[np.any](context, matches)
        return found.wire
    if isinstance(items, Range):
        context.refuse("`in` is not supported for a range; compare with its bounds")
    if not isinstance(items, tuple | list):
        context.refuse(f"`in` is not supported for {describe(items)}")
    return context.builder.any_of(*(equal(context, item, each) for each in items))


def equal(context: Context, left: Value, right: Value) -> Wire:
    builder = context.builder
    if isinstance(right, Maybe | OneOf) and not isinstance(left, Maybe | OneOf):
        left, right = right, left
    match left, right:
        case Number(), Number():
            same: Number = standard.operator(context, np.equal, [left, right])
            return same.wire
        case Maybe(value, present), _:
            outcomes = equal(context, value, right), equal(context, None, right)
            return builder.select(present, *outcomes)
        case OneOf(selector, options), _:
            tests = (
                builder.all_of(builder.compare("eq", selector, at), equal(context, option, right))
                for at, option in enumerate(options)
            )
            return builder.any_of(*tests)
        case (tuple(), tuple()) | (list(), list()) if len(left) == len(right):
            return builder.all_of(
                *(equal(context, *pair) for pair in zip(left, right, strict=True))
            )
        case (None, Number()) | (Number(), None):
            return context.false
    if isinstance(left, _KNOWN) and isinstance(right, _KNOWN):
        return context.number(bool(left == right)).wire
    if _is_pythons_own(left) and _is_pythons_own(right):
        return context.false
    context.refuse(f"comparing {describe(left)} with {describe(right)} is not supported")


def _is_pythons_own(value: Value) -> bool:
    if isinstance(value, Number):
        return value.weak
    return isinstance(value, str | tuple | list | None)
