"""Comprehensions and generator expressions.

Each becomes a function of nested loops that hands every item to whatever consumes it, so that
its variables have a scope of their own, as in CPython, and most lists never exist at run time.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from clef.frontends.python import creation, delegation, iteration, library, lists
from clef.frontends.python.expressions import Expressions
from clef.frontends.python.prelude import folds, routines
from clef.frontends.python.values import INT, Maybe, Number, Value, View, Zipped

type Comprehension = ast.ListComp | ast.GeneratorExp

# What to do with ITEM, and what to return at the end. The loops start with `state` and `extra`.
_FOLD = "state = step(state, ITEM)", "state"
_SEARCH = "if step(ITEM) != state:\n return not state", "state"
_SUM = "item = ITEM\nextra = extra + step(state, item)\nstate = state + item", "state, extra"
_APPEND = "state = step(state, extra, ITEM)\nextra = extra + 1", "state, extra"
_PLACE = "step(state, extra, ITEM)", "state"
_PARAMETERS = "first, step, state, extra, array"


class _Template(ast.NodeTransformer):
    """Puts the item in, and gives the other variables names that no program can spell."""

    def __init__(self, item: ast.expr, place: ast.AST) -> None:
        self.item, self.place = item, place

    def parsed(self, text: str) -> list[Any]:
        tree = ast.parse(text)
        for node in ast.walk(tree):
            ast.copy_location(node, self.place)
        return list(self.visit(tree).body)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "ITEM":
            return self.item
        node.id = f".{node.id}"
        return node

    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.arg = f".{node.arg}"
        return node


@lru_cache(maxsize=256)
def _function(node: Comprehension, use: tuple[str, str], *, as_rows: bool) -> ast.FunctionDef:
    template = _Template(node.elt, node)
    if as_rows and isinstance(node.elt, ast.ListComp):
        template = _Template(template.parsed("array(ITEM)")[0].value, node)
    body = template.parsed(use[0])
    for depth, part in reversed([*enumerate(node.generators)]):
        for test in reversed(part.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        (loop,) = template.parsed("for extra, item in first: pass")
        # The translator names what it holds for a loop by its place.
        loop.body, loop.col_offset = body, part.target.col_offset
        loop.iter = part.iter if depth else loop.iter
        if use is _PLACE:
            loop.target.elts[1] = part.target
        else:
            loop.target = part.target
        body = [loop]
    function: ast.FunctionDef = template.parsed(f"def each({_PARAMETERS}): return {use[1]}")[0]
    function.body[:0] = body
    return function


def _run(
    context: Expressions,
    node: Comprehension,
    first: Value,
    use: tuple[str, str],
    step: Value,
    state: Value,
    extra: Value = None,
    *,
    as_rows: bool = False,
) -> Value:
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
        context.refuse(":= in a comprehension is not supported")
    if any(part.is_async for part in node.generators):
        context.refuse("async is not supported")
    function = context.closure(_function(node, use, as_rows=as_rows))
    values = {"first": first, "step": step, "state": state, "extra": extra, "array": np.array}
    result = context.inline(function, {f".{name}": value for name, value in values.items()})
    if result is None and context.left_out:
        # The items call a recursive function whose type is not known yet.
        raise context.left_out[-1]
    return context.usable(result, "the items of this comprehension")


def _sum(context: Expressions, node: Comprehension, first: Value, start: Value = None) -> Value:
    start = context.number(0) if start is None else start
    total, error = _run(
        context, node, first, _SUM, delegation.rounding_error, start, context.number(0.0)
    )
    total = context.usable(total, "this sum")
    if not delegation.is_pythons_float(total):
        return total
    return context.call_prelude(routines.corrected, total, error)


def _extreme(step: Value, context: Expressions, node: Comprehension, first: Value) -> Value:
    best = _run(context, node, first, _FOLD, step, None)
    if best is None:
        context.refuse("min and max need at least one item")
    if not isinstance(best, Maybe):
        return best
    context.require(best.present, ValueError, "the iterable argument of min or max is empty")
    return best.value


def _truth(context: Expressions, node: Comprehension, first: Value, *, start: bool) -> Value:
    if isinstance(node, ast.GeneratorExp):
        return _run(context, node, first, _SEARCH, bool, context.number(start))
    # A list is made whole before it is looked at.
    step = folds.both if start else folds.either
    return _run(context, node, first, _FOLD, step, context.number(start))


def _sample(context: Expressions, node: Comprehension, first: Value) -> Value:
    """An item, good only for its type: the translation that made it is thrown away."""
    state, context.state = context.state, context.state.fork()
    try:
        with context.builder.inside(context.new_scope()):
            item = _run(context, node, first, _FOLD, folds.latest, None, as_rows=True)
    finally:
        context.state = state
    return item.value if isinstance(item, Maybe) else item


def _array(context: Expressions, node: Comprehension, first: Value, dtype: Value = None) -> Value:
    if isinstance(node, ast.GeneratorExp):
        context.refuse("NumPy makes no array of a generator's items; use square brackets")
    plain = len(node.generators) == 1 and not node.generators[0].ifs
    if plain and iteration.unrolled(context, first) is not None:
        return creation.array(
            context, _run(context, node, first, _FOLD, lists.appended, [], as_rows=True), dtype
        )
    sample, zero = _sample(context, node, first), context.number(0)
    if not isinstance(sample, Number | View):
        context.refuse("the items of an array must be numbers, or arrays of one type")
    chosen = creation.as_dtype(context, dtype, sample.dtype)
    empty = creation.FUNCTIONS[np.empty]
    if plain and isinstance(sample, Number):
        count = creation.at_least_zero(context, iteration.counted(context, first).count)
        rows, numbered = (
            empty(context, Number(count, INT), chosen),
            Zipped("enumerate", (first, zero)),
        )
        return _run(context, node, numbered, _PLACE, folds.placed, rows)
    rows = empty(context, (zero,) * (getattr(sample, "rank", 0) + 1), chosen)
    filled = _run(context, node, first, _APPEND, folds.appended, rows, zero, as_rows=True)
    return context.call_prelude(folds.trimmed, *filled)


def _joined(
    callee: Value,
    context: Expressions,
    node: Comprehension,
    first: Value,
    *given: Value,
    **named: Value,
) -> Value:
    """If the items call nothing, they cannot change before they are joined, so copies will do."""
    if isinstance(node, ast.GeneratorExp):
        context.refuse("NumPy joins no generator's items; use square brackets")
    inside = [node.elt, *node.generators[0].ifs, *node.generators[1:]]
    calls = any(isinstance(each, ast.Call) for part in inside for each in ast.walk(part))
    items = _run(context, node, first, _FOLD, lists.appended if calls else lists.appended_copy, [])
    return library.call(context, callee, [items, *given], named)


_JOINING = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)

CONSUMERS: dict[Any, Callable[..., Value]] = {
    sum: _sum,
    min: partial(_extreme, folds.smaller),
    max: partial(_extreme, folds.larger),
    any: partial(_truth, start=False),
    all: partial(_truth, start=True),
    np.array: _array,
    np.asarray: _array,
    **{each: partial(_joined, each) for each in _JOINING},
}
_OPTIONAL = {
    sum: "start",
    np.array: "dtype",
    np.asarray: "dtype",
    np.concatenate: "axis",
    np.stack: "axis",
}


def consumed(
    context: Expressions,
    callee: Value,
    node: Comprehension,
    first: Value,
    given: Sequence[Value],
    named: Mapping[str, Value],
) -> Value:
    """A call of one of the `CONSUMERS`. `first` is what the outermost loop runs over."""
    optional = _OPTIONAL.get(callee)
    if len(given) + len(named) > bool(optional) or set(named) - {optional}:
        context.refuse(
            f"{callee.__name__} of a comprehension is not supported with these arguments"
        )
    return CONSUMERS[callee](context, node, first, *given, **named)


def listed(context: Expressions, node: Comprehension, first: Value) -> Value:
    """A comprehension that nothing consumes."""
    if isinstance(node, ast.GeneratorExp):
        context.refuse("a generator is supported as the argument of sum, min, max, any or all")
    return _run(context, node, first, _FOLD, lists.appended, [])
