"""Whether one instance of a case is a counterexample."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.scalars import normalise
from clef.hypergraph.terms import Node, constant_node, constant_value
from clef.hypergraph.types import F32, I64
from clef.proofs.soundness import language, replay
from clef.proofs.soundness.cases import Case, width_of
from clef.proofs.soundness.evaluation import (
    Datum,
    Environment,
    Evaluator,
    InconclusiveError,
    MeaninglessError,
    OutOfRangeError,
    Value,
)
from clef.proofs.soundness.facts import LoopFacts
from clef.proofs.soundness.language import TYPES, RegionTerms, Table, constant, is_call, members
from clef.proofs.soundness.primitives import compute
from clef.proofs.soundness.unification import resolve
from clef.proofs.soundness.verdicts import Counterexample
from clef.proofs.syntax import Call, Expression, Substitution, call, calls, listed, rewritten, show

# Under reassociation, values of a few digits may differ by this share of their size, or of 1.
_TOLERANCE = {True: 1e-3, False: 1e-7}


class UnconfirmedError(InconclusiveError):
    """The interpreter gives another value."""


def judge(case: Case, values: Substitution, *, confirm: bool) -> Counterexample | None:
    """Raises `InconclusiveError` if the premises fail or the claim is never put to the test.

    With `confirm`, each value that the verdict rests on must also come from the interpreter.
    """
    judgement = _Judgement(case, values, confirm)
    try:
        judgement.assume()
        found = judgement.objection()
    except MeaninglessError:
        raise InconclusiveError from None
    if found is None:
        return None
    shown = {name: _shown(judgement.closed(value)) for name, value in case.goal.shown}
    shown |= {f"region {n}": _shown_region(each) for n, each in judgement.regions.items()}
    return replace(
        found,
        bindings=shown | found.bindings,
        through=case.goal.through,
        replayed=judgement.replayed,
    )


class _Judgement:
    def __init__(self, case: Case, values: Substitution, confirm: bool) -> None:
        self.case, self.values, self.confirm = case, values, confirm
        self.replayed = self.tried = False
        self.regions = {
            number: region._replace(
                header=self.closed(region.header),
                slots=tuple((self.closed(a), self.closed(b)) for a, b in region.slots),
            )
            for number, region in case.regions.items()
        }
        self.evaluator = Evaluator(self.regions)
        self.facts = LoopFacts(self.evaluator, self.read, self.same, regroups=case.regroups)

    def closed(self, expression: Expression) -> Expression:
        def close(part: Call) -> Expression:
            is_drawn = part.head == "Undefined" and language.undefined(part) in self.values
            return self.closed(language.undefined(part)) if is_drawn else part

        return rewritten(resolve(expression, self.values), close)

    def read(self, term: Expression, where: Environment) -> Value:
        value = self.evaluator.value(term, where)
        if self.confirm:
            try:
                agrees = self.same(value, replay.interpret(term, where, self.regions))
            except MalformedGraphError:
                agrees = False
            if not agrees:
                raise UnconfirmedError
            self.replayed = True
        return value

    def same(self, one: Value, other: Value) -> bool:
        if isinstance(one, list):
            return all(map(self.same, one, other))
        if isinstance(one, Table):
            cells = (
                (Datum(one.element, x), Datum(one.element, other.cells[at]))
                for at, x in one.cells.items()
            )
            return one.shape == other.shape and all(self.same(*pair) for pair in cells)
        if repr(one.number) == repr(other.number):
            return True
        allowed = _TOLERANCE[one.type is F32]
        close = math.isclose(one.number, other.number, rel_tol=allowed, abs_tol=allowed)
        return self.case.regroups and one.type.is_float and close

    def assume(self) -> None:
        met = all(compute(self.closed(each)) is not None for each in self.case.guards)
        if not met or any(
            _constant_fault(self.closed(each), strict=True) for each in self.case.constants
        ):
            raise InconclusiveError
        self.evaluator.finite = self.case.regroups
        for number, region in self.regions.items():
            for slot in range(len(region.slots)):
                final = partial(self.evaluator.value, call("Out", number, slot))
                list(self.evaluator.everywhere(final, {}))
        for read in (each for each in calls(*self.case.goal.premises) if each.head == "Index"):
            if any(self.evaluator.everywhere(partial(self._overhangs, read), {})):
                raise InconclusiveError
        for condition in map(self.closed, self.case.conditions):
            if self._is_doubtful(condition) or next(self._objections(condition), None):
                raise InconclusiveError

    def _overhangs(self, read: Call, where: Environment) -> bool:
        """A dense index that is a coordinate fits its axis, even if another axis is empty."""
        array, coordinates = read.arguments
        for axis, each in enumerate(members(coordinates)):
            if is_call(each, "Idx") and each.arguments[0] in self.case.dense:
                extent = self.evaluator.value(self.closed(each.arguments[1]), where).number
                if extent > self.evaluator.value(self.closed(array), where).shape[axis]:
                    return True
        return False

    def _is_doubtful(self, condition: Call) -> bool:
        """A premise of invariance must be plain from the term: a few values do not show it."""
        if condition.head not in ("Uncarried", "invariant"):
            return False
        binder, term = condition.arguments
        heads = ("Param",) if condition.head == "Uncarried" else ("Param", "Idx")
        return any(
            c.head == "Out" or (c.head in heads and c.arguments[0] == binder) for c in calls(term)
        )

    def objection(self) -> Counterexample | None:
        claim = self.closed(self.case.goal.claim)
        if self.case.fault:
            return Counterexample({}, self.case.fault)
        if claim.head == "computes":
            failing = (each for each in calls(claim) if each is not claim and compute(each) is None)
            return next(
                (Counterexample({}, f"{show(each)} fails") for each in reversed([*failing])), None
            )
        for each in calls(claim.arguments[-1]) if claim.head in ("union", "made") else ():
            if fault := _constant_fault(each, strict=False, rounded=self.case.regroups):
                return Counterexample({}, fault)
        self.tried = False
        found = next(self._objections(claim), None)
        if not (found or self.tried):
            raise InconclusiveError
        return found

    def _objections(self, statement: Call) -> Iterator[Counterexample]:
        def check(where: Environment) -> Counterexample | None:
            found = self._check(statement, where)
            if isinstance(found, str):
                found = Counterexample({}, f"{_shown(statement)} is false: {found}")
            places = {
                f"index {b}": f"{p.at} of {p.extent}"
                for b, p in where.items()
                if isinstance(b, int)
            }
            return found and replace(found, bindings=places)

        return filter(None, self.evaluator.everywhere(check, {}))

    def _check(self, statement: Call, where: Environment) -> Counterexample | str | None:
        found: Counterexample | str | None
        match statement:
            case Call("union" | "=", (left, right)) if language.is_value(left, {}):
                return self._compare(left, right, where, assumed=statement.head == "=")
            case Call("made"):
                found = None
            case Call("safe", (term,)):
                found = self._safe(term, where)
            case Call("invariant", (binder, term)):
                found = self._invariant(binder, term, where)
            case Call(head) if head in language.LOOP_FACTS:
                found = self.facts.objection(statement, where)
            case Call(head) if head in language.ROWS:
                found = self._row(statement, where)
            case Call(head) if head in language.TYPE_FACTS:
                found = self._type_fact(statement)
            case Call("union", (left, right)):
                found = None if left == right else "they are different types"
            case _:
                known = self._with_values(statement, where)
                found = f"it comes to {show(known)}" if compute(known) is None else None
        self.tried = True
        return found

    def _compare(
        self, left: Expression, right: Expression, where: Environment, *, assumed: bool
    ) -> Counterexample | None:
        evaluator = self.evaluator
        evaluator.any_order, evaluator.finite = not self.case.regroups, self.case.regroups
        try:
            expected = self.read(left, where)
        except MeaninglessError:
            if assumed:
                raise
            return None
        finally:
            evaluator.any_order = evaluator.finite = False
        ended = {each.arguments[0] for each in calls(left) if each.head == "Out"}
        for version in [right, *_backwards(right)]:
            try:
                found = evaluator.after(ended, partial(self.read, version, where))
            except MeaninglessError as error:
                finding = f"the left side gives {_value(expected)}, but on the right {error}"
                return Counterexample({}, finding, _value(expected))
            if not self.same(expected, found):
                order = "" if version is right else " if its reduction runs backwards"
                finding = f"the left side gives {_value(expected)}, and the right {_value(found)}"
                return Counterexample({}, finding + order, _value(expected), _value(found))
        self.tried = True
        return None

    def _safe(self, term: Expression, where: Environment) -> Counterexample | None:
        try:
            self.evaluator.value(term, where)
        except OutOfRangeError as error:
            finding = "the rule drops an (Inside ...), so a read may run where the program guards"
            return Counterexample({}, f"{finding} against it: {error}")
        return None

    def _invariant(self, binder: int, term: Expression, where: Environment) -> str | None:
        values = self.evaluator.across(binder, partial(self.read, term), where)
        changed = (each for each in values if not self.same(values[0], each))
        return next((f"it is {_value(values[0])}, then {_value(each)}" for each in changed), None)

    def _row(self, row: Call, where: Environment) -> str | None:
        region = self.regions[row.arguments[0]]
        if row.head == "Slots":
            return None if row.arguments[1] == len(region.slots) else "it has another count"
        if row.head in ("Slot", "Arms"):
            _, slot, *values = row.arguments
            fits = (row.head == "Arms") == (region.kind == "Branch")
            fits &= slot in range(len(region.slots))
            pairs = [*zip(region.slots[slot], values, strict=True)] if fits else []
        else:
            fits, pairs = row.head == region.kind, [(region.header, row.arguments[1])]
        if not fits:
            return "the region has no such part"
        differences = (self._compare(*pair, where, assumed=False) for pair in pairs)
        return next((each.finding for each in differences if each), None)

    def _type_fact(self, fact: Call) -> str | None:
        type_ = TYPES[fact.arguments[0].head] if fact.arguments else None
        if type_ and fact.head == "Width":
            return None if width_of(type_) == compute(fact.arguments[1]) else "it is not the width"
        if self.case.regroups or (type_ and not type_.is_float):
            return None
        a, b, c = (constant(type_ or F32, each) for each in (1e16, -1e16, 1.0))
        add = partial(call, "AddF", a.arguments[0])
        left, right = self.read(add(add(a, b), c), {}), self.read(add(a, add(b, c)), {})
        return f"(1e16 + -1e16) + 1 is {left}, and regrouped it is {right}"

    def _with_values(self, expression: Expression, where: Environment) -> Expression:
        match expression:
            case Call("value" | "float-value", (term,)):
                return self.read(term, where).number
            case Call(head, arguments):
                return Call(head, tuple(self._with_values(each, where) for each in arguments))
        return expression


def _constant_fault(term: Call, *, strict: bool, rounded: bool = False) -> str | None:
    """An `Int` that a rule makes is wrapped before others see it. Nothing can round a `Float`."""
    if term.head not in language.CONSTANTS:
        return None
    type_, value = TYPES[term.arguments[0].head], compute(term.arguments[1])
    if value is None:
        raise InconclusiveError
    if term.head == "Int":
        return "out of range" if strict and normalise(type_, value) != value else None
    if term.head == "FloatBits":
        proper = constant_node(type_, constant_value(Node(term.head, (type_, value)))).head
        return f"it makes (FloatBits {value}), which must be a Float" if proper == "Float" else None
    if not math.isfinite(value) or not (rounded or normalise(type_, value) == value):
        return f"it makes (Float ({type_.name}) {value!r}), which no Float may hold"
    return None


def _backwards(term: Expression) -> list[Expression]:
    """The term with its float reductions in the opposite order, if it has any."""

    def is_of_floats(part: Call) -> bool:
        return part.head == "Reduce" and part.arguments[1].endswith("F")

    def turn(part: Call) -> Call:
        if not is_of_floats(part):
            return part
        *others, space, initial, body = part.arguments
        one, index = constant(I64, 1), language.type_term(I64)
        at = (
            call("SubI", index, call("SubI", index, i.arguments[1], one), i) for i in members(space)
        )
        return call("Reduce", *others, space, initial, call("Apply", space, body, listed(at)))

    return [rewritten(term, turn)] if any(map(is_of_floats, calls(term))) else []


def _value(value: Value) -> str:
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else str(value)


def _shown(expression: Expression) -> str:
    """Constants as plain numbers, and lists in brackets."""
    match expression:
        case Call("Int" | "Float", (_, literal)):
            return _shown(literal)
        case Call("FloatBits"):
            return str(Evaluator({}).value(expression, {}))
        case Call("Nil" | "Cons"):
            return f"[{', '.join(map(_shown, members(expression)))}]"
        case Call() if all(map(language.is_arithmetic, calls(expression))):
            value = compute(expression)
            return show(expression if value is None or value is True else value)
        case Call(head, arguments):
            return f"({' '.join([head, *map(_shown, arguments)])})"
    return show(expression)


def _shown_region(region: RegionTerms) -> str:
    if region.kind == "Branch":
        arms = (f"{_shown(one)} or else {_shown(other)}" for one, other in region.slots)
        return f"if {_shown(region.header)}: {'; '.join(arms)}"
    slots = (f"slot {at} from {_shown(a)} to {_shown(b)}" for at, (a, b) in enumerate(region.slots))
    if region.kind == "For":
        return f"{_shown(region.extent)} times: {'; '.join(slots)}"
    return f"while {_shown(region.header)}: {'; '.join(slots)}"
