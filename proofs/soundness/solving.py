"""One case, put to z3."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from typing import Any

import z3

from clef.hypergraph.scalars import normalise
from clef.hypergraph.types import I64, Array, Scalar, element_of
from clef.proofs.soundness import language
from clef.proofs.soundness.arithmetic import Formula, Ieee
from clef.proofs.soundness.cases import Case, width_of
from clef.proofs.soundness.encoding import Binding, Encoder, Needs, agree, index_named, within
from clef.proofs.soundness.evaluation import TooLargeError
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.inference import BOOLEAN, INDEX
from clef.proofs.soundness.language import (
    TYPES,
    Table,
    constant,
    index_as,
    is_call,
    type_term,
)
from clef.proofs.soundness.primitives import number
from clef.proofs.soundness.unification import unnamed
from clef.proofs.syntax import (
    Call,
    Expression,
    Substitution,
    Variable,
    call,
    calls,
    show,
    variables,
)

# In z3's own unit of work, so that a verdict does not depend on the machine. Time is a backstop.
BRIEF, LONG = 400_000, 12_000_000
_BACKSTOP_MILLISECONDS = 20_000
_EMPTY_BINDER = 900
_MOST_SPLITS = 65
_LARGEST_ARRAY = 10_000
_PLAIN_FLOATS = (0.0, 1.0, -1.0, 2.0, 3.0, 0.5, -0.0, math.inf, math.nan)


def generalised(goal: Goal, is_undefined: Callable[[Expression], bool]) -> Goal | None:
    """A goal that implies this one and that z3 can be given, if there is any.

    A term that z3 has no model of becomes a variable, and such a fact is left out.
    """
    sorts = dict(goal.sorts)

    def general(expression: Expression) -> Expression:
        if not isinstance(expression, Call):
            return expression
        if expression.head in language.TERMS - language.SOLVED:
            sorts[variable := unnamed(show(expression))] = "Term"
            return variable
        return Call(expression.head, tuple(map(general, expression.arguments)))

    premises: list[Expression] = []
    for each in goal.premises:
        is_dropped = is_undefined(each) or is_call(each, *language.REGION_FACTS)
        premises += map(general, each.arguments if is_dropped else [each])
    claim = general(goal.claim)
    unchanged = (tuple(premises), claim) == (goal.premises, goal.claim)
    # A variable that nothing speaks of would only multiply the cases.
    spoken = {*variables(claim, *(each for each in premises if isinstance(each, Call)))}
    premises = [each for each in premises if isinstance(each, Call) or each in spoken]
    if is_call(claim, *language.REGION_FACTS) or not {*variables(claim)} <= {*variables(*premises)}:
        return None
    if unchanged:
        return goal
    return replace(goal, premises=tuple(premises), claim=claim, sorts=tuple(sorts.items()))


class Query:
    """The formula that a counterexample would satisfy."""

    def __init__(self, case: Case) -> None:
        self.case, self.encoder = case, Encoder(case)
        self.on_literals: Needs = []
        for guard in case.guards:
            self.encoder.arithmetic(guard, self.on_literals, [])
        for each in case.constants:
            self.on_literals.append(self.encoder.held(each, self.on_literals))
        self._formulas: Needs = []

    def _build(self) -> list[Formula]:
        if not self._formulas:
            case = self.case
            assumed = [*self.on_literals, *(self._holds(each, None) for each in case.conditions)]
            claim = z3.BoolVal(False) if case.fault else self._holds(case.goal.claim, assumed)
            self._formulas = [*assumed, z3.Not(claim), *self.encoder.axioms]
        return self._formulas

    def _holds(self, statement: Call, assumed: Needs | None) -> Formula:
        """`assumed` is None for a premise. For the claim, it gains what is taken for granted."""
        encoder, sorts = self.encoder, dict.fromkeys(self.case.types, "Term")
        given: Needs = []
        needs: Needs = []
        match statement:
            case Call("union" | "=", (left, right)) if language.is_value(left, sorts):
                one = encoder.term(left, {}, given)
                other = encoder.term(right, {}, given if assumed is None else needs)
                needs.append(agree(one, other, given, given if assumed is None else needs))
                needs += [] if assumed is None else self._floats_held(right)
            case Call("union", (left, right)):
                needs.append(z3.BoolVal(left == right))
            case Call("safe", (term,)):
                encoder.term(term, {}, needs)
            case Call("made", (term,)):
                needs += self._floats_held(term)
            case Call("computes", arguments):
                for each in arguments:
                    encoder.arithmetic(each, needs, [])
            case Call("invariant", (binder, term)):
                binding, moved = encoder.binding(binder, {}), index_named("another index")
                given.append(within([moved], [binding.extent]))
                other = encoder.term(term, {binder: Binding(binding.extent, moved)}, given)
                needs.append(agree(encoder.term(term, {}, given), other, given, given))
            case Call("Width", (type_, width)):
                if (bits := width_of(TYPES[type_.head])) is None:
                    needs.append(z3.BoolVal(False))
                else:
                    needs.append(encoder.arithmetic(width, given, []) == bits)
            case Call("Regroups" | "FastMath", types):
                exact = types and not TYPES[types[0].head].is_float
                needs.append(z3.BoolVal(bool(self.case.regroups or exact)))
            case _:
                encoder.arithmetic(statement, needs, given)
                given += map(encoder.exists, self._idle(statement) if assumed is None else ())
        if assumed is None:
            return z3.Implies(z3.And(given), z3.And(needs))
        assumed += given
        return z3.And(needs)

    def _floats_held(self, term: Expression) -> Needs:
        return [self.encoder.held(c, []) for c in calls(term) if c.head in ("Float", "FloatBits")]

    def _idle(self, premise: Call) -> list[Variable]:
        """Terms that the claim does not evaluate. Anything is true of one in an empty loop."""
        evaluated = variables(self.case.goal.claim)
        scalars = (v for v in variables(premise) if isinstance(self.case.types.get(v), Scalar))
        return [each for each in scalars if each not in evaluated]

    def can_match(self) -> bool:
        return not self.case.literals or _check(self.on_literals, BRIEF)[0] != z3.unsat

    def decide(self, effort: int) -> bool | None:
        """Whether the claim holds; None if z3 gives up."""
        for formulas in self._split() if effort == LONG else [self._build()]:
            result, self._model = _check(formulas, effort)
            if result != z3.unsat:
                return None if result == z3.unknown else False
        return True

    def _split(self) -> list[list[Formula]]:
        """If the guards leave few values, such as the powers of two, each is much easier alone."""
        literals = [*self.encoder.literals.values()]
        models, complete = self._literal_models(
            _MOST_SPLITS * (bool(self.case.guards) and len(literals) == 1)
        )
        if not complete:
            return [self._build()]
        return [
            [*self._build(), *(f == _evaluated(model, f) for f in literals)] for model in models
        ]

    def _literal_models(self, most: int) -> tuple[list[Any], bool]:
        """Different values of the literals that pass the guards, and whether those are all."""
        models: list[Any] = []
        literals, formulas = self.encoder.literals.values(), [*self.on_literals]
        while literals and len(models) < most:
            result, model = _check(formulas, BRIEF)
            if result != z3.sat:
                return models, result == z3.unsat
            models.append(model)
            formulas.append(z3.Or([z3.Not(f == _evaluated(model, f)) for f in literals]))
        return models, False

    def instances(self) -> Iterator[Substitution]:
        """After the claim has failed: instances that may refute it, the plainest first."""
        encoder = self.encoder
        read = (formula for each in encoder.reads.values() for _, formula in each)
        unknowns = [*encoder.literals.values(), *read]
        still = [
            z3.Not(encoder.uses(variable, binder))
            for variable, scope in self.case.scopes.items()
            for binder in scope
        ]
        arrays = [z3.Not(encoder.uses(v, b)) for v in encoder.shapes for b in self.case.scopes[v]]
        wishes = [
            arrays,
            *([encoder.exists(each)] for c in self.case.conditions for each in self._idle(c)),
            *([extent <= most for extent in encoder.extents] for most in (100, 8, 2)),
            *([each] for each in still),
            *([_is_plain(each, most) for each in unknowns] for most in (1000, 8, 1)),
        ]
        granted, models = self._build(), [self._model]
        for wish in filter(None, wishes):
            result, model = _check([*granted, *wish], BRIEF)
            if result == z3.sat:
                granted, models = [*granted, *wish], [model, *models]
        return map(self._instance, models)

    def literal_values(self, most: int) -> list[Substitution]:
        return [*map(self._literals, self._literal_models(most)[0])]

    def _literals(self, model: Any) -> Substitution:
        return {each: _value(model, formula) for each, formula in self.encoder.literals.items()}

    def _instance(self, model: Any) -> Substitution:
        tables = {
            each: self._table(model, each, type_)
            for each, type_ in self.case.types.items()
            if isinstance(type_, Array)
        }
        terms = {each: self._term(model, each) for each in self.case.types if each not in tables}
        return self._literals(model) | tables | terms

    def _cells(self, model: Any, variable: Variable) -> dict[tuple[int, ...], Any]:
        reads = self.encoder.reads[variable]
        return {tuple(_value(model, k) for k in at): _value(model, value) for at, value in reads}

    def _table(self, model: Any, variable: Variable, type_: Array) -> Table:
        extents = self.encoder.shapes.get(variable, ())
        shape = tuple(_value(model, each) for each in extents) or (1,) * type_.rank
        if math.prod(max(each, 1) for each in shape) > _LARGEST_ARRAY:
            raise TooLargeError
        read, points = self._cells(model, variable), product(*map(range, shape))
        cells = {at: normalise(element_of(type_), read.get(at, 0)) for at in points}
        return Table(element_of(type_), shape, cells)

    def _term(self, model: Any, variable: Variable) -> Call:
        """A choice among the values that the model gives it, by the indices that it varies with."""
        type_, scope = element_of(self.case.types[variable]), self.case.scopes[variable]
        used = [
            (axis, call("Idx", binder, extent))
            for axis, (binder, extent) in enumerate(scope.items())
            if _value(model, self.encoder.uses(variable, binder))
        ]
        if z3.is_false(model.eval(self.encoder.exists(variable))):
            return index_as(type_, call("Idx", _EMPTY_BINDER, constant(I64, 0)))
        cells = self._cells(model, variable)
        result = constant(type_, next(iter(cells.values()), 0))
        for at, value in [*cells.items()][len(cells) > 1 :] if used else ():
            tests = (call("CmpI", INDEX, "eq", index, constant(I64, at[k])) for k, index in used)
            condition = reduce(partial(call, "AndI", BOOLEAN), tests)
            result = call("Select", type_term(type_), condition, constant(type_, value), result)
        return result


def _is_plain(formula: Formula, most: int) -> Formula:
    if z3.is_fp(formula):
        type_ = TYPES[f"F{formula.ebits() + formula.sbits()}"]
        plain = _PLAIN_FLOATS[: max(most, 3)] + (1e16, -1e16, 0.1) * (most > 8)
        return z3.Or([formula == Ieee().constant(type_, each) for each in plain])
    if z3.is_bool(formula):
        return z3.BoolVal(True)
    if z3.is_real(formula):
        return z3.Or([formula == each for each in range(-min(most, 8), min(most, 8) + 1)])
    fits = most < 1 << formula.size() - 1
    return z3.And(formula >= -most, formula <= most) if fits else z3.BoolVal(True)


def _evaluated(model: Any, formula: Formula) -> Formula:
    return model.eval(formula, model_completion=True)


def _value(model: Any, formula: Formula) -> Any:
    return number(_evaluated(model, formula))


def _check(formulas: list[Formula], effort: int) -> tuple[Any, Any]:
    solver = z3.Solver()
    solver.set(rlimit=effort, timeout=_BACKSTOP_MILLISECONDS)
    solver.add(*formulas)
    result = solver.check()
    return result, solver.model() if result == z3.sat else None
