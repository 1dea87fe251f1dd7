"""Assignments such as `a[m] = b[m] * c[m] + 1`, which need not list the elements that `m` picks.

Elementwise arithmetic is total, so it is done on every element, and the mask chooses what is kept.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clef.frontends.python import indexing, library, numerics, standard
from clef.frontends.python.expressions import Expressions
from clef.frontends.python.operators import OPERATORS
from clef.frontends.python.values import BOOL, Number, Value, View

type _Plan = Callable[[], Value]

_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


def assign(flow: Expressions, target: ast.expr, value: ast.expr, op: ast.operator | None) -> bool:
    """Translate `target op= value` if it has this form. If not, nothing has been translated."""
    if not (isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name)):
        return False
    view, selector = flow.lookup(flow.frames[-1], target.value.id), target.slice
    like = _shaped_like(flow, selector)
    if not (isinstance(view, View) and like):
        return False
    planner = _Planner(flow, ast.dump(selector), like)
    whole = ast.copy_location(ast.BinOp(target, op, value), target) if op else value
    if not (planner.plan(target) and (plan := planner.plan(whole))):
        return False
    result, mask = plan(), flow.expression(selector)
    assert isinstance(mask, View)
    with flow.at(target):
        if op:
            numerics.check_cast(flow, result, view)
        indexing.assign_where(flow, view, mask, result)
    return True


def _shaped_like(flow: Expressions, selector: ast.expr) -> View | None:
    """An array of the mask's shape, if this is a mask's name or compares an array with a number."""

    def named(node: ast.expr) -> Value:
        return flow.lookup(flow.frames[-1], node.id) if isinstance(node, ast.Name) else None

    match selector:
        case ast.Compare(left, [order], [right]) if type(order) in _ORDERS:
            view, is_number = named(left), _is_literal(right) or isinstance(named(right), Number)
            return view if isinstance(view, View) and is_number else None
    mask = named(selector)
    return mask if isinstance(mask, View) and mask.dtype == BOOL else None


@dataclass(frozen=True)
class _Planner:
    flow: Expressions
    selector: str  # its syntax tree
    mask: View  # or an array of its shape

    def plan(self, node: ast.expr) -> _Plan | None:
        """What computes the expression without the mask, if it is elementwise."""
        flow = self.flow
        match node:
            case ast.Subscript(ast.Name() as array, selector) if (
                ast.dump(selector) == self.selector
            ):
                view = self._known(array)
                fits = isinstance(view, View) and view.rank == self.mask.rank
                if fits and all(map(flow.equal, view.shape, self.mask.shape)):
                    return lambda: view
            case _ if _is_literal(node):  # whose arithmetic is exact, beyond 64 bits
                return lambda: flow.expression(node)
            case ast.Name() | ast.Attribute() if isinstance(number := self._known(node), Number):
                return lambda: number
            case ast.BinOp(left, op, right) if _is_total(OPERATORS[type(op)], right):
                return self._operator(node, OPERATORS[type(op)], [left, right])
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return self._operator(node, OPERATORS[type(sign)], [operand])
            case ast.Call(function, given, []) if given:
                callee = self._known(function)
                plain = isinstance(callee, np.ufunc) and callee.nin == len(given)
                known = plain and library.is_known(callee) and _is_total(callee, given[-1])
                if known or callee is abs:
                    return self._applied(node, given, lambda x: library.call(flow, callee, x, {}))
        return None

    def _known(self, node: ast.expr) -> Value:
        """The value of a name, or of one in NumPy. Finding it translates nothing."""
        match node:
            case ast.Name(id=name):
                return self.flow.lookup(self.flow.frames[-1], name)
            case ast.Attribute(owner, name) if self._known(owner) is np:
                return library.imported(self.flow, self.flow.consult(vars(np), name))
        return None

    def _operator(self, node: ast.expr, ufunc: np.ufunc, parts: Sequence[ast.expr]) -> _Plan | None:
        return self._applied(node, parts, lambda x: standard.operator(self.flow, ufunc, x))

    def _applied(
        self, node: ast.expr, parts: Sequence[ast.expr], apply: Callable[[list[Value]], Value]
    ) -> _Plan | None:
        plans = [plan for each in parts if (plan := self.plan(each))]

        def run() -> Value:
            with self.flow.at(node):
                return apply([plan() for plan in plans])

        return run if len(plans) == len(parts) else None


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_literal(left) and _is_literal(right)
        case ast.UnaryOp(_, operand):
            return _is_literal(operand)
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float | complex)


def _is_total(ufunc: np.ufunc, last: ast.expr) -> bool:
    """A power of integers fails if any exponent is a negative integer."""
    match last:
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(float())):
            return ufunc is not np.matmul
    return ufunc not in (np.matmul, np.power)
