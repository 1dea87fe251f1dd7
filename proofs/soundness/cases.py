"""A goal at one choice of all that is finite in it: types, predicates, ranks, binders and slots."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clef.hypergraph.scalars import normalise
from clef.hypergraph.types import I64, Scalar, Type, element_of
from clef.proofs.soundness import language
from clef.proofs.soundness.goals import Goal
from clef.proofs.soundness.inference import Choose, Inference, UntypeableError, ir_type
from clef.proofs.soundness.language import (
    TYPES,
    RegionTerms,
    is_arithmetic,
    is_call,
    is_term,
    members,
    type_term,
)
from clef.proofs.soundness.numbering import MismatchError, number_binders, number_regions
from clef.proofs.soundness.primitives import compute
from clef.proofs.soundness.scopes import Scope, Scopes, dense_binders
from clef.proofs.soundness.unification import unify, unnamed
from clef.proofs.syntax import (
    Call,
    Expression,
    Substitution,
    Variable,
    call,
    calls,
    listed,
    parts,
    rewritten,
    show,
    variables,
)

_FREED = "the rule drops an (Inside ...), which keeps a read or an extent under its condition"


@dataclass(frozen=True, eq=False)
class Case:
    goal: Goal
    guards: tuple[Expression, ...]  # arithmetic on literals, which must have a value
    constants: tuple[Call, ...]  # of the query: each holds a value that a program can have
    conditions: tuple[Call, ...]  # what is assumed of terms
    regions: dict[int, RegionTerms]
    literals: dict[Variable, str]  # by sort
    types: dict[Variable, Type]
    scopes: dict[Variable, Scope]
    dense: set[int]  # the binders that cannot be a loop's
    regroups: bool  # floats may be taken for real numbers
    fault: str | None  # why the claim cannot be typed
    label: str


@dataclass
class Cases:
    found: list[Case] = field(default_factory=list)
    complete: bool = True
    obstacle: str | None = None  # why the query cannot be typed, if it never can
    wrapped: bool = False  # the query has a constant that its type cannot hold


def cases_of(goal: Goal, most: int, *, specialise: bool = False) -> Cases:
    """All of them, or a sample after `most` attempts.

    With `specialise`, equations between terms are met by making the terms the same.
    """
    goal = _specialised(goal) if specialise else goal
    cases = _Search(goal, wrap=False).run(most)
    if not cases.found and not cases.obstacle:
        # The rule never fires. What its author meant is still worth a verdict.
        meant = _Search(goal, wrap=True).run(most)
        return replace(meant, wrapped=True) if meant.found else cases
    return cases


def _specialised(goal: Goal) -> Goal:
    for position in range(len(goal.premises)):
        premise = goal.premises[position]
        bindings: Substitution = {}
        if is_call(premise, "=") and unify(premise.arguments[0], premise.arguments[1], bindings):
            goal = goal.substituted(bindings)
    return goal


class _Search:
    def __init__(self, goal: Goal, *, wrap: bool) -> None:
        self.goal, self.wrap = goal, wrap
        self.cases, self.typed = Cases(), False
        whole = [*calls(*goal.statements)]
        self.dense = dense_binders(*goal.statements)
        # A rule cannot tell a list that is longer than any that it spells out from the next.
        spelt = [len([*members(each)]) for each in whole if each.head == "Cons"]
        axes = [each.arguments[0] for each in whole if each.head == "Extent"]
        spelt += [min(axis, 8) + 1 if isinstance(axis, int) else 2 for axis in axes]
        self.longest = max([1, *spelt]) + 1

    def run(self, most: int) -> Cases:
        if not each_way(self.attempt, most):
            self.cases.complete = False
            generator = random.Random(0)
            for _ in range(most):
                self.attempt(generator.choice)
        # The operations that stand for an `Opaque` are only a few of those that it may be.
        is_opaque = any(each.head in ("Opaque", "Result") for each in calls(*self.goal.premises))
        return replace(self.cases, obstacle=None) if self.typed or is_opaque else self.cases

    def attempt(self, choose: Choose) -> None:
        try:
            self.cases.found.append(self.case(choose))
        except UntypeableError as error:
            self.cases.obstacle = self.cases.obstacle or str(error)
        except MismatchError:
            pass

    def case(self, choose: Choose) -> Case:
        goal, complete = number_regions(self.goal, choose)
        self.cases.complete &= complete
        inference = Inference(dict(goal.sorts), choose, self.longest)
        for premise in goal.premises:
            inference.premise(premise)
        inference.settle()
        self.typed, fault = True, _FREED if goal.claim.head == "frees" else None
        try:
            inference.statement(goal.claim)
            inference.settle()
        except UntypeableError as error:
            fault = f"the rule cannot be typed: {error}"
        goal, types = _spelt_out(goal.substituted(inference.bindings), inference, fault)
        goal, complete = number_binders(goal, choose)
        self.cases.complete &= complete
        goal, regroups = _with_type_facts(goal)
        goal = _with_held_constants(goal, wrap=self.wrap)
        fault = fault or _space_fault(goal.claim)
        if _space_fault(*goal.premises, distinct=True):
            raise MismatchError
        return self.assemble(goal, types, inference, regroups=regroups, fault=fault)

    def assemble(
        self,
        goal: Goal,
        types: dict[Variable, Type],
        inference: Inference,
        *,
        regroups: bool,
        fault: str | None,
    ) -> Case:
        guards = [*dict.fromkeys(_guards(*goal.premises))]
        if any(compute(each) is None for each in guards if not variables(each)):
            raise MismatchError
        regions = _regions(goal, inference)
        used = variables(*goal.statements)
        types = {each: types[each] for each in used if each in types}
        others = [each for each in goal.premises if not is_call(each, *language.ROWS)]
        within = set(parts(*(e for one in others if is_term(one) for e in one.arguments)))
        within.update(parts(*(term for each in regions.values() for term in each.terms)))
        outermost = [each for each in dict.fromkeys(others) if each not in within]
        scopes = Scopes(types, regions, self.dense).of(outermost, goal.claim)
        sorts = dict(goal.sorts)
        named = dict.fromkeys(value for _, value in goal.shown if is_call(value, *TYPES))
        spelt = dict.fromkeys(each for each in calls(*goal.premises) if each.head in TYPES)
        label = [TYPES[each.head] for each in named or spelt] or [
            element_of(each) for each in [*types.values()][:1]
        ]
        return Case(
            goal,
            tuple(each for each in guards if variables(each)),
            tuple(dict.fromkeys(c for c in calls(*goal.premises) if c.head in language.CONSTANTS)),
            tuple(each for each in others if _is_condition(each)),
            regions,
            {each: sorts[each] for each in used if sorts.get(each) in ("i64", "f64", "bool")},
            {each: types.get(each, I64) for each in scopes},
            scopes,
            self.dense,
            regroups,
            fault,
            "/".join(label),
        )


def each_way(attempt: Callable[[Choose], None], most: int) -> bool:
    """Call `attempt` with every sequence of choices; false if there are more than `most`."""
    path: list[list[int]] = []  # the choice made, and how many there are
    for _ in range(most):
        steps = iter(path.copy())

        def choose(options: Sequence[Any], steps: Iterator[list[int]] = steps) -> Any:
            if not options:
                raise MismatchError
            if (step := next(steps, None)) is None:
                path.append(step := [0, len(options)])
            return options[step[0]]

        attempt(choose)
        while path and path[-1][0] + 1 == path[-1][1]:
            path.pop()
        if not path:
            return True
        path[-1][0] += 1
    return False


def _spelt_out(
    goal: Goal, inference: Inference, fault: str | None
) -> tuple[Goal, dict[Variable, Type]]:
    """With a variable for each member of a list, and an `Idx` for each member of a space."""
    given: Substitution = {}
    types: dict[Variable, Type] = {}
    sorts = dict(goal.sorts)
    for variable in variables(*goal.premises):
        if sorts.get(variable) != "Term":
            continue
        type_ = inference.type_of(variable)
        if is_call(type_, "Cons", "Nil"):
            kinds = [*members(type_)]
            names = [unnamed(f"member {at} of {variable.name}") for at in range(len(kinds))]
            given[variable] = listed(names)
            types |= zip(names, map(ir_type, kinds), strict=True)
        else:
            types[variable] = ir_type(type_)
    for space in _spaces(*goal.substituted(given).premises):
        for member in members(space):
            if isinstance(member, Variable) and member not in given:
                binder, extent = (
                    unnamed(f"{part} of {member.name}") for part in ("binder", "extent")
                )
                given[member], types[extent] = call("Idx", binder, extent), I64
    goal = goal.substituted(given)
    unset = {
        language.undefined(each): TYPES[each.arguments[0].head]
        for each in calls(*goal.premises, None if fault else goal.claim)
        if each.head == "Undefined"
    }
    shown = tuple((show(call("Undefined", type_term(t))), each) for each, t in unset.items())
    return replace(goal, premises=(*goal.premises, *unset), shown=goal.shown + shown), types | unset


def _spaces(*expressions: Expression) -> Iterator[Expression]:
    for head, arguments in calls(*expressions):
        if head in language.BINDERS:
            yield arguments[language.BINDERS[head][0]]


def _space_fault(*expressions: Expression, distinct: bool = False) -> str | None:
    for space in _spaces(*expressions):
        indices = [*members(space)]
        if is_call(space, "Inside") or not all(is_call(each, "Idx") for each in indices):
            return "the rule cannot be typed: a space must be a list of (Idx binder extent)"
        if distinct and len({each.arguments[0] for each in indices}) < len(indices):
            return "a space binds each index once"
    return None


def _with_type_facts(goal: Goal) -> tuple[Goal, bool]:
    premises, regroups = [], False
    for premise in goal.premises:
        match premise:
            case Call("Width", (type_, width)):
                if (bits := width_of(TYPES[type_.head])) is None:
                    raise MismatchError
                premises.append(call("=", width, bits))
            case Call("Regroups", (type_,)):
                regroups |= TYPES[type_.head].is_float
            case Call("FastMath"):
                regroups = True
            case _:
                premises.append(premise)
    return replace(goal, premises=tuple(premises)).solved(), regroups


def width_of(type_: Scalar) -> int | None:
    return None if type_.is_float or type_.bits == 1 else type_.bits


def _with_held_constants(goal: Goal, *, wrap: bool) -> Goal:
    """A literal that its type cannot hold matches nothing; with `wrap` it is converted."""

    def convert(term: Call) -> Call:
        match term:
            case Call("Int" | "Float", (Call(name), int() | float() as value)) if name in TYPES:
                held = normalise(TYPES[name], value)
                if (held != value and not wrap) or not math.isfinite(held):
                    raise MismatchError
                return call(term.head, Call(name), held + 0)
        return term

    goal = replace(goal, premises=tuple(rewritten(each, convert) for each in goal.premises))
    if goal.claim.head != "union":
        return goal
    left, right = goal.claim.arguments
    return replace(goal, claim=call("union", rewritten(left, convert), right))


def _is_condition(premise: Expression) -> bool:
    if not isinstance(premise, Call) or premise.head in language.TERMS:
        return False
    return not is_arithmetic(premise) or _concerns_terms(premise)


def _concerns_terms(expression: Expression) -> bool:
    heads = {each.head for each in calls(expression)}
    return bool(heads & (language.TERMS - TYPES.keys() | language.NOTIONS.keys()))


def _guards(*expressions: Expression) -> Iterator[Call]:
    for each in expressions:
        if is_arithmetic(each) and not _concerns_terms(each):
            yield each
        elif isinstance(each, Call):
            yield from _guards(*each.arguments)


def _regions(goal: Goal, inference: Inference) -> dict[int, RegionTerms]:
    regions: dict[int, RegionTerms] = {}
    for premise in goal.premises:
        match premise:
            case Call("For" | "Repeat" | "Branch", (number, header)):
                regions[number] = RegionTerms(premise.head, header, (), ())
            case Call("Slot" | "Arms", (number, slot, first, second)):
                kind, header, slots, types = regions[number]
                type_ = ir_type(inference.type_of((number, slot)))
                regions[number] = RegionTerms(
                    kind, header, (*slots, (first, second)), (*types, type_)
                )
    return regions
