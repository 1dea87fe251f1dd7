"""The guards and numbers of a net's rules, in z3."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import z3

from clef.hypergraph import nets
from clef.hypergraph.nets import Clause, Expression, Rule
from clef.hypergraph.types import F64, I64, Scalar
from clef.proofs.soundness.arithmetic import Formula, Ieee

# In z3's own units of work, so that the answer does not depend on the machine.
EFFORT = 2_000_000
_NUMBER_BITS = 63
_READABLE = 9

type Values = Mapping[str, Formula]


class Case(NamedTuple):
    """The values of a rule's attributes for which it takes a clause, or for which the run fails."""

    condition: Formula
    clause: Clause | None
    values: Values


def unknown(name: str) -> Formula:
    return z3.SignExt(I64.bits - _NUMBER_BITS, z3.BitVec(name, _NUMBER_BITS))


def kept(value: Formula) -> Formula:
    return z3.Extract(_NUMBER_BITS - 1, 0, value)


def value_in(model: Any, value: Formula) -> int:
    return int(model.eval(kept(value), model_completion=True).as_signed_long())


def solve(conditions: Sequence[Formula], unknowns: Sequence[Formula]) -> tuple[bool, Any]:
    """Whether they are shown never to hold together; and a model, with small numbers if any has."""
    solver = z3.Solver()
    solver.set("rlimit", EFFORT)
    solver.add(*conditions)
    if (answer := solver.check()) != z3.sat:
        return answer == z3.unsat, None
    model = solver.model()
    solver.add(*(z3.And(each >= -_READABLE, each <= _READABLE) for each in unknowns))
    return False, solver.model() if solver.check() == z3.sat else model


def gap(rule: Rule, attributes: Sequence[str]) -> str | None:
    """Why the guards are not known to be exhaustive, or None if they are."""
    encoder, values = Encoder(), {name: unknown(name) for name in attributes}
    guards = [encoder.holds(clause.guard, values) for clause in rule.clauses]
    is_covered, model = solve([z3.Not(each) for each in guards], [*values.values()])
    if is_covered:
        return None
    if model is None or not encoder.is_exact:
        return "its guards are not known to cover every case"
    example = ", ".join(f"{name} = {value_in(model, value)}" for name, value in values.items())
    return f"no guard holds for {example}" if example else "no guard holds"


def differences(
    encoder: "Encoder", cases: Sequence[Case], numbers: Sequence[Sequence[nets.Number]]
) -> Formula:
    """That two lists of numbers, each of its case, are not the same."""
    one, other = (
        [kept(encoder.value(number.value, case.values)) for number in listed]
        for case, listed in zip(cases, numbers, strict=True)
    )
    return z3.Or(*(a != b for a, b in zip(one, other, strict=True)))


class Encoder:
    def __init__(self) -> None:
        # Whether a model is a real run. It need not be once a function is left unknown.
        self.is_exact = True
        self._arithmetic = Ieee()
        self._faults: list[Formula] = []

    def cases(self, rule: Rule, given: Values) -> Iterator[Case]:
        reached, taken = z3.BoolVal(True), []
        for clause in rule.clauses:
            self._faults = []
            holds, values = self.holds(clause.guard, given), dict(given)
            reached = z3.And(reached, z3.Not(z3.Or(*self._faults)))
            if not isinstance(clause.connections, nets.Fault):
                for name, expression in clause.definitions:
                    values[name] = self.value(expression, values)
                for term in nets.subterms(*(t for pair in clause.connections for t in pair)):
                    if isinstance(term, nets.Number):
                        self.value(term.value, values)
                taken.append(z3.And(reached, holds, z3.Not(z3.Or(*self._faults))))
                yield Case(taken[-1], clause, values)
            reached = z3.And(reached, z3.Not(holds))
        yield Case(z3.Not(z3.Or(*taken)), None, given)

    def holds(self, guard: Expression | None, values: Values) -> Formula:
        return z3.BoolVal(True) if guard is None else self.value(guard, values) == 1

    def value(self, expression: Expression, values: Values, path: Formula = True) -> Formula:
        match expression:
            case nets.Attribute(name):
                return values[name]
            case nets.Constant(value, type_):
                return self._arithmetic.constant(type_, value)
            case nets.Conditional(condition, then, otherwise):
                chosen = self.value(condition, values, path) == 1
                one = self.value(then, values, z3.And(path, chosen))
                other = self.value(otherwise, values, z3.And(path, z3.Not(chosen)))
                return z3.If(chosen, one, other)
            case nets.Call(formula, arguments):
                given = [self.value(each, values, path) for each in arguments]
                inner = dict(zip(formula.parameters, given, strict=True))
                return self.value(formula.body, inner, path)
            case nets.Draw(limit):
                return self._unknown("draw", self.value(limit, values, path), I64)
            case nets.Fault():
                self._faults.append(path)
                return self._arithmetic.constant(I64, 0)
            case nets.Operation(name, operands, type_, predicate):
                given = [self.value(each, values, path) for each in operands]
                if name == "bitcast":
                    return self._unknown(name, given[0], F64 if type_.is_float else I64)
                self.is_exact &= not type_.is_float and name != "ipowi"
                source = _type_of(operands[-1])
                return self._arithmetic.apply(name, source, type_, given, predicate or "")

    def _unknown(self, name: str, operand: Formula, result: Scalar) -> Formula:
        self.is_exact = False
        return z3.Function(f"; {name}", operand.sort(), self._arithmetic.sort(result))(operand)


def _type_of(expression: Expression) -> Scalar:
    while isinstance(expression, nets.Conditional):
        expression = expression.then
    return expression.type if isinstance(expression, nets.Constant | nets.Operation) else I64
