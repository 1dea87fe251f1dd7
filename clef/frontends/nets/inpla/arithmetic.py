"""Expressions on attributes, as Inpla computes them: each result wraps to 63 bits.

Sums and products have the right low bits whatever the top bit of their operands, and a `Number`
keeps only those. So a value is wrapped only where it is compared, divided or tested.
"""

from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from clef.frontends.nets.inpla.syntax import Node
from clef.hypergraph.limits import INPLA_OPERATORS
from clef.hypergraph.nets import (
    Attribute,
    Call,
    Conditional,
    Constant,
    Draw,
    Expression,
    Fault,
    Formula,
    Operation,
)
from clef.hypergraph.scalars import evaluate
from clef.hypergraph.types import I1, I64, Scalar

_RING = {"+": "addi", "-": "subi", "*": "muli"}
_PREDICATES = {"==": "eq", "!=": "ne", "<": "slt", "<=": "sle", ">": "sgt", ">=": "sge"}
_ZERO, _ONE = Constant(0), Constant(1)
FALSE, _TRUE = Constant(0, I1), Constant(1, I1)
_BY_ZERO, _NO_RANGE = Fault("division by zero"), Fault("the limit of `rand` is not positive")


def _operation(
    name: str, *operands: Expression, to: Scalar = I64, predicate: str | None = None
) -> Expression:
    known = [operand for operand in operands if isinstance(operand, Constant)]
    if len(known) < len(operands):
        return Operation(name, operands, to, predicate)
    values = [operand.value for operand in known]
    return Constant(evaluate(name, known[-1].type, to, values, predicate), to)


def _compare(predicate: str, left: Expression, right: Expression) -> Expression:
    return _operation("cmpi", left, right, to=I1, predicate=predicate)


def _choose(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    if isinstance(condition, Constant):
        return then if condition.value else otherwise
    return Conditional(condition, then, otherwise)


# These are formulas so that the operand that they test is computed once.
_M, _N = Attribute("m"), Attribute("n")
_DIVISIONS = {
    sign: (
        name,
        Formula(title, ("m", "n"), _choose(_compare("eq", _N, _ZERO), _BY_ZERO, quotient)),
    )
    for sign, name, title in (("/", "divsi", "quotient"), ("%", "remsi", "remainder"))
    for quotient in [Operation(name, (_M, _N))]
}
_RANDOM = Formula("rand", ("n",), _choose(_compare("sgt", _N, _ZERO), Draw(_N), _NO_RANGE))


class Value(NamedTuple):
    expression: Expression  # an I64
    is_wrapped: bool = True

    @property
    def wrapped(self) -> Expression:
        if self.is_wrapped:
            return self.expression
        return _operation("shrsi", _operation("shli", self.expression, _ONE), _ONE)


class Calculator:
    """With `random`, as in a top-level net, `rand` is drawn at once."""

    def __init__(
        self,
        constants: Mapping[str, Value],
        attributes: Mapping[str, Value],
        random: Random | None = None,
    ) -> None:
        self._constants, self._attributes, self._random = constants, attributes, random

    def value(self, node: Node, depth: int = 0) -> Value:
        if node.kind != "operator":
            return self._leaf(node)
        INPLA_OPERATORS.require(depth, node.token.location)
        if node.text in _PREDICATES or node.text in ("!", "&&", "||"):
            return Value(_operation("extui", self.condition(node, depth)))
        operands = [self.value(child, depth + 1) for child in node.children]
        if node.text in _RING:
            left, right = [Value(_ZERO), *operands][-2:]
            return Value(_operation(_RING[node.text], left.expression, right.expression), False)
        if node.text == "rand":
            return Value(self._draw(operands[0].wrapped, node))
        name, formula = _DIVISIONS[node.text]
        dividend, divisor = (operand.wrapped for operand in operands)
        if isinstance(divisor, Constant) and divisor.value:
            return Value(_operation(name, dividend, divisor), divisor.value != -1)
        # The least number over -1 is the one quotient that is out of range.
        return Value(Call(formula, (dividend, divisor)), node.text == "%")

    def condition(self, node: Node, depth: int = 0) -> Expression:
        sign = node.text if node.kind == "operator" and depth <= INPLA_OPERATORS.most else ""
        if sign in _PREDICATES:
            left, right = (self.value(child, depth + 1).wrapped for child in node.children)
            return _compare(_PREDICATES[sign], left, right)
        if sign not in ("!", "&&", "||"):
            return _compare("ne", self.value(node, depth).wrapped, _ZERO)
        first, *rest = (self.condition(child, depth + 1) for child in node.children)
        if sign == "!":
            return _operation("xori", first, _TRUE, to=I1)
        return both(first, rest[0]) if sign == "&&" else _choose(first, _TRUE, rest[0])

    def constant(self, node: Node) -> Constant:
        if not isinstance(value := self.value(node).wrapped, Constant):
            raise node.token.refusal(_BY_ZERO.message)
        return value

    def _draw(self, limit: Expression, node: Node) -> Expression:
        if isinstance(limit, Constant) and limit.value > 0:
            return (
                Constant(self._random.randrange(int(limit.value))) if self._random else Draw(limit)
            )
        if self._random and isinstance(limit, Constant):
            raise node.token.refusal(_NO_RANGE.message)
        return Call(_RANDOM, (limit,))

    def _leaf(self, node: Node) -> Value:
        match node.kind:
            case "number":
                digits = node.text.lstrip("0") or "0"
                if len(digits) > 19 or int(digits) >= 1 << 63:
                    raise node.token.refusal("this number has more than 63 bits")
                return Value(Constant(int(digits)), int(digits) < 1 << 62)
            case "name" if node.text in self._attributes:
                return self._attributes[node.text]
            case "agent" if node.text in self._constants and not node.children:
                return self._constants[node.text]
            case "name":
                raise node.token.refusal(f"`{node.text}` is not an attribute, so it has no value")
        raise node.token.refusal(f"expected a number or a constant, but found `{node.token.text}`")


def both(first: Expression, second: Expression) -> Expression:
    return _choose(first, second, FALSE)
