"""What an operator makes of two numbers, as a formula.

No tag arises at run time but `U24` and those that the book's literals have or name. So the formula
has only their cases, and the last of them needs no test.
"""

from collections import Counter
from collections.abc import Sequence

from clef.frontends.nets.hvm.numbers import (
    F24,
    FIRST_OPERATOR,
    I24,
    INFINITY,
    NAMES,
    NOT_A_NUMBER,
    PAYLOAD,
    PAYLOAD_BITS,
    SIGN,
    SYMBOL,
    TAG,
    TAG_BITS,
    U24,
    encoded,
)
from clef.hypergraph.nets import (
    Attribute,
    Call,
    Conditional,
    Constant,
    Expression,
    Fault,
    Formula,
    Operation,
)
from clef.hypergraph.types import F32, F64, I1, I64, Scalar

_ZERO = Constant(encoded(U24, 0))
_A, _B = Attribute("a"), Attribute("b")

_INTEGER = {"-": "subi", "*": "muli", "&": "andi", "|": "ori", "^": "xori"}
_DIVISIONS = {("/", U24): "divui", ("%", U24): "remui", ("/", I24): "divsi", ("%", I24): "remsi"}
_SHIFTS = {"<<": "shli", ">>": "shrui"}
_FLOAT = {"+": "addf", "-": "subf", "*": "mulf", "/": "divf", "%": "remf"}
_FLOAT |= {"&": "atan2", "^": "powf"}
_PREDICATES = {"=": ("eq", "oeq"), "!": ("ne", "une"), "<": ("slt", "olt"), ">": ("sgt", "ogt")}


def _operands(*operands: Expression | int) -> tuple[Expression, ...]:
    return tuple(Constant(each) if isinstance(each, int) else each for each in operands)


def integer(name: str, *operands: Expression | int) -> Expression:
    return Operation(name, _operands(*operands))


def compare(predicate: str, left: Expression, right: Expression | int) -> Expression:
    return Operation("cmpi", _operands(left, right), I1, predicate)


def _float(name: str, *operands: Expression, type_: Scalar = F32) -> Expression:
    return Operation(name, operands, type_)


def _tag(number: Expression) -> Expression:
    return integer("andi", number, TAG)


def _payload(number: Expression) -> Expression:
    return integer("shrui", number, TAG_BITS)


def _untagged(number: Expression) -> Expression:
    return integer("andi", number, ~TAG)


def _encoded(tag: int, payload: Expression) -> Expression:
    return integer("ori", integer("shli", integer("andi", payload, PAYLOAD), TAG_BITS), tag)


def _truth(condition: Expression) -> Expression:
    return integer("select", condition, encoded(U24, 1), _ZERO)


def _cases(key: Expression, cases: Sequence[tuple[int, Expression]]) -> Expression:
    """The key is that of one of them."""
    chosen = cases[-1][1]
    for value, result in reversed(cases[:-1]):
        chosen = Conditional(compare("eq", key, value), result, chosen)
    return chosen


# A double that has an f32's exponent and fraction as the low part of its own exponent and the high
# part of its fraction is that f32 over this factor, even if it is subnormal.
_BIAS_FACTOR = 2.0 ** (1023 - 127)
_FURTHER_FRACTION_BITS = 52 - 23


def _widening() -> Formula:
    """From a number to the bits of the double that its payload is, as an f24."""
    size = integer("andi", _payload(_A), SIGN - 1)
    sign = integer("shli", integer("andi", _payload(_A), SIGN), 64 - PAYLOAD_BITS)
    bits = integer("ori", sign, integer("shli", size, _FURTHER_FRACTION_BITS + 8))
    small = _float("bitcast", bits, type_=F64)
    finite = integer("bitcast", _float("mulf", small, Constant(_BIAS_FACTOR, F64), type_=F64))
    body = Conditional(compare("slt", size, INFINITY), finite, integer("ori", bits, 0x7FF << 52))
    return Formula("hvm.widen", ("a",), body)


def _rounding() -> Formula:
    """From the bits of a double that is an f32, to the nearest f24.

    There is one NaN, since machines and constant folding disagree about the signs of theirs.
    """
    double = _float("bitcast", _A, type_=F64)
    small = integer("bitcast", _float("mulf", double, Constant(1 / _BIAS_FACTOR, F64), type_=F64))
    size = integer("andi", integer("shrui", small, _FURTHER_FRACTION_BITS), (1 << 31) - 1)
    bias = integer("addi", integer("andi", integer("shrui", size, 8), 1), 0x7F)
    sign = integer("andi", integer("shrui", _A, 64 - PAYLOAD_BITS), SIGN)
    payload = integer("ori", sign, integer("shrui", integer("addi", size, bias), 8))
    is_nan = Operation("cmpf", (double, double), I1, "une")
    body = Conditional(is_nan, Constant(encoded(F24, NOT_A_NUMBER)), _encoded(F24, payload))
    return Formula("hvm.round", ("a",), body)


_WIDEN, _ROUND = _widening(), _rounding()


def _value(type_: int, number: Expression) -> Expression:
    """The payload as an I64, or as an F32."""
    if type_ == U24:
        return _payload(number)
    if type_ == I24:
        return integer("subi", integer("xori", _payload(number), SIGN), SIGN)
    return _float("truncf", _float("bitcast", Call(_WIDEN, (number,)), type_=F64))


def _rounded(single: Expression) -> Expression:
    return Call(_ROUND, (integer("bitcast", _float("extf", single, type_=F64)),))


def _undefined(operator: str, type_: int) -> Fault:
    return Fault(f"[{operator}] is not defined on {NAMES[type_]}")


def _on_integers(operator: str, type_: int, partial: Expression, number: Expression) -> Expression:
    name, a, b = operator.removeprefix(":"), _value(type_, partial), _value(type_, number)
    a, b = (a, b) if name == operator else (b, a)
    if name == "+":  # in place, which keeps the tag
        return integer("andi", integer("addi", _untagged(partial), number), encoded(TAG, PAYLOAD))
    if name in _PREDICATES:
        return _truth(compare(_PREDICATES[name][0], a, b))
    if name in _INTEGER:
        return _encoded(type_, integer(_INTEGER[name], a, b))
    if division := _DIVISIONS.get((name, type_)):
        result = _encoded(type_, integer(division, a, b))
        return Conditional(compare("ne", b, 0), result, Fault("division by zero"))
    if type_ == U24:
        return _encoded(U24, integer(_SHIFTS[name], a, integer("andi", b, 31)))
    return _undefined(operator, type_)


def _on_floats(operator: str, partial: Expression, number: Expression) -> Expression:
    name, a, b = operator.removeprefix(":"), _value(F24, partial), _value(F24, number)
    a, b = (a, b) if name == operator else (b, a)
    if name in _PREDICATES:
        return _truth(Operation("cmpf", (a, b), I1, _PREDICATES[name][1]))
    if name in _FLOAT:
        return _rounded(_float(_FLOAT[name], a, b))
    if name == "|":
        return _rounded(_float("divf", _float("log", b), _float("log", a)))
    if operator in _SHIFTS:
        return _rounded(_float("sin" if operator == "<<" else "tan", _float("addf", a, b)))
    return _undefined(operator, F24)


def _cast(to: int, type_: int, number: Expression) -> Expression:
    """From an integer to a float, or back."""
    if to == F24:
        return _rounded(_float("sitofp", _value(type_, number)))
    low, high = (0, PAYLOAD) if to == U24 else (-SIGN, SIGN - 1)
    whole = Operation("fptosi", (_value(F24, number),), I64)
    return _encoded(to, integer("minsi", integer("maxsi", whole, low), high))


def tags_of(literals: Sequence[int]) -> list[int]:
    """The types and operators that can arise, the commonest first."""
    counts = Counter(value & TAG or value >> TAG_BITS for value in literals)
    return [*dict.fromkeys([*(tag for tag, _ in counts.most_common()), U24])]


def operation(literals: Sequence[int]) -> Formula:
    """Of the number that is held and the one that arrives. Their order does not change its value.

    It asks about the first before the second, so little is left of it if that is a literal.
    """
    tags = tags_of(literals)
    types = [tag for tag in tags if tag < FIRST_OPERATOR]
    operators = [tag for tag in tags if tag >= FIRST_OPERATOR]
    symbols = {value >> TAG_BITS for value in literals if value & TAG == SYMBOL}
    application = _application(operators, types, bool(symbols)) if operators else None
    binding = _binding([tag for tag in types if tag in symbols], types) if symbols else None
    body: Expression = _ZERO
    for first, second in (_B, _A), (_A, _B):
        if binding:
            body = Conditional(
                compare("eq", _tag(first), SYMBOL), Call(binding, (first, second)), body
            )
        if application:
            is_partial = compare("sge", _tag(first), FIRST_OPERATOR)
            body = Conditional(is_partial, Call(application, (first, second)), body)
    return Formula("hvm.operate", ("a", "b"), body)


def _bound(symbol: Expression, number: Expression) -> Expression:
    return integer("ori", _untagged(number), _payload(symbol))


def _application(operators: list[int], types: list[int], has_symbols: bool) -> Formula:
    """Of an operator with its first operand, and any number."""

    def on(type_: int, tag: int) -> Expression:
        name = NAMES[tag]
        return _on_floats(name, _A, _B) if type_ == F24 else _on_integers(name, type_, _A, _B)

    cases = [(t, _cases(_tag(_A), [(tag, on(t, tag)) for tag in operators])) for t in types]
    cases += [(SYMBOL, _bound(_B, _A))] if has_symbols else []
    return Formula("hvm.apply", ("a", "b"), _cases(_tag(_B), [*cases, (FIRST_OPERATOR, _ZERO)]))


def _binding(casts: list[int], types: list[int]) -> Formula:
    """Of a bare operator or a cast, and any number."""
    bound = integer("select", compare("ne", _tag(_B), SYMBOL), _bound(_A, _B), _ZERO)
    # Between integers, to cast is to change the tag, as binding does.
    cases = [
        (to, _cases(_tag(_B), [*converted, (SYMBOL, bound)]))
        for to in casts
        if (converted := [(t, _cast(to, t, _B)) for t in types if (t == F24) != (to == F24)])
    ]
    return Formula("hvm.bind", ("a", "b"), _cases(_payload(_A), [*cases, (SYMBOL, bound)]))
