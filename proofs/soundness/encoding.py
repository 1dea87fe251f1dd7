"""Terms as z3 formulas. An array is a function of coordinates, and a variable of indices."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import z3

from clef.hypergraph.scalars import SCALAR_OPERATIONS
from clef.hypergraph.terms import OPERATION_OF, Node, constant_value
from clef.hypergraph.types import F64, I1, I64, Array, Scalar, element_of
from clef.proofs.soundness import language
from clef.proofs.soundness.arithmetic import NEAREST, Formula, Ieee, Real, sort_of
from clef.proofs.soundness.cases import Case
from clef.proofs.soundness.language import TYPES, members
from clef.proofs.soundness.primitives import Primitives, compute
from clef.proofs.soundness.verdicts import UnsupportedError
from clef.proofs.syntax import Call, Expression, Variable, variables

# Conditions for a term to have a meaning. Encoding a term adds to the list that it is given.
type Needs = list[Formula]


class Number(NamedTuple):
    type: Scalar
    formula: Formula


class Function(NamedTuple):
    shape: Sequence[Formula]
    read: Callable[[Sequence[Formula], Needs], Number]


class Binding(NamedTuple):
    extent: Formula
    index: Formula
    depth: int = 0  # how many bindings of the same binder it hides


type Symbolic = Any  # a Number, a Function, or a list of them
type Bindings = dict[int, Binding]


def index_named(name: str) -> Formula:
    return z3.BitVec(f"; {name}", 64)


def within(at: Sequence[Formula], shape: Sequence[Formula]) -> Formula:
    return z3.And([z3.And(k >= 0, k < n) for k, n in zip(at, shape, strict=True)])


class Encoder:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.numbers = Real() if case.regroups else Ieee()
        sorts = {"i64": sort_of(I64), "f64": self.numbers.sort(F64), "bool": z3.BoolSort()}
        self.literals = {
            each: z3.Const(each.name, sorts[sort]) for each, sort in case.literals.items()
        }
        self.axioms: list[Formula] = []
        # Where each variable was read, for turning a model into an instance.
        self.reads: dict[Variable, list[tuple[list[Formula], Formula]]] = defaultdict(list)
        self.shapes: dict[Variable, Sequence[Formula]] = {}
        self.extents: list[Formula] = []
        self._outer: Bindings = {}

    def uses(self, variable: Variable, binder: int) -> Formula:
        return z3.Bool(f"; {variable.name} varies with {binder}")

    def exists(self, variable: Variable) -> Formula:
        return z3.Bool(f"; {variable.name} has a value")

    def binding(self, binder: int, where: Bindings) -> Binding:
        if binder not in where and binder not in self._outer:
            extent, index = index_named(f"extent {binder}"), index_named(f"index {binder}")
            self._outer[binder] = Binding(extent, index)
            self.axioms.append(within([index], [extent]))
            self.extents.append(extent)
        return where.get(binder) or self._outer[binder]

    def arithmetic(self, expression: Expression, needs: Needs, meaningful: Needs) -> Formula:
        def leaf(part: Expression) -> Formula | None:
            match part:
                case Variable() if part in self.literals:
                    return self.literals[part]
                case Call("value", (term,)):
                    type_, formula = self.term(term, {}, meaningful)
                    return (z3.ZeroExt if type_ is I1 else z3.SignExt)(64 - type_.bits, formula)
                case Call("float-value", (term,)):
                    return self.numbers.convert(
                        "extf", F64, F64, self.term(term, {}, meaningful)[1]
                    )
            return None

        primitives = Primitives(leaf, real=self.case.regroups)
        formula = primitives.encode(expression)
        needs += primitives.needs
        return formula

    def held(self, term: Call, needs: Needs) -> Formula:
        """Whether a constant's literal is one that its constructor holds at that type."""
        type_ = TYPES[term.arguments[0].head]
        literal = self.arithmetic(term.arguments[1], needs, [])
        if term.head == "Int":
            extend = z3.ZeroExt if type_ is I1 else z3.SignExt
            return literal == extend(64 - type_.bits, z3.Extract(type_.bits - 1, 0, literal))
        if self.case.regroups:
            return z3.BoolVal(True)
        value = literal if term.head == "Float" else z3.fpBVToFP(literal, sort_of(F64))
        special = z3.Or(z3.fpIsNaN(value), z3.fpIsInf(value))
        if term.head == "FloatBits":
            return z3.Or(special, literal == -1 << 63)
        if isinstance(term.arguments[1], Variable) and term in self.case.constants:
            # egglog may hand over either zero, but none of its arithmetic can tell which.
            special = z3.Or(special, value == self.numbers.constant(F64, -0.0))
        if type_ is F64:
            return z3.Not(special)
        rounded = z3.fpFPToFP(NEAREST, z3.fpFPToFP(NEAREST, value, sort_of(type_)), sort_of(F64))
        return z3.And(z3.Not(special), rounded == value)

    def term(self, term: Expression, where: Bindings, needs: Needs) -> Symbolic:
        match term:
            case Variable():
                return self._variable(term, where, needs)
            case Call("Undefined"):
                return self._variable(language.undefined(term), where, needs)
            case Call(head) if head in language.CONSTANTS:
                return self._constant(term, needs)
            case Call(head) if head in OPERATION_OF:
                return self._scalar(term, where, needs)
            case Call("Nil" | "Cons"):
                return [self.term(each, where, needs) for each in members(term)]
            case Call("Inside", (_, inner)):
                return self.term(inner, where, needs)
            case Call("Idx", (binder, extent)):
                binding = self.binding(binder, where)
                needs.append(binding.extent == self.term(extent, where, needs).formula)
                return Number(I64, binding.index)
            case Call("Extent", (axis, source)):
                return Number(I64, self.term(source, where, needs).shape[axis])
            case Call("Tabulate", (space, body)):
                return self._tabulated(space, body, where, needs)
            case Call("Index" | "Gather" | "Apply", (*source, coordinates)):
                made = Call("Tabulate", tuple(source)) if term.head == "Apply" else source[0]
                at = [each.formula for each in self.term(coordinates, where, needs)]
                return self._read(term.head, made, at, where, needs)
        raise UnsupportedError(f"{term.head} is not given to the solver")

    def _read(
        self, head: str, source: Expression, at: list[Formula], where: Bindings, needs: Needs
    ) -> Number:
        if head == "Apply":
            array = self._lazily(source.arguments[0], source.arguments[1], where, needs)
        else:
            array = self.term(source, where, needs)
        inside = within(at, array.shape)
        if head != "Gather":
            needs.append(inside)
            return array.read(at, needs)
        needs.append(within(at, [z3.If(n == 0, 1, n) for n in array.shape]))
        inner: Needs = []
        type_, element = array.read(at, inner)
        needs.append(z3.Implies(inside, z3.And(inner)))
        return Number(type_, z3.If(inside, element, self.numbers.constant(type_, 0)))

    def _lazily(
        self, space: Expression, body: Expression, where: Bindings, needs: Needs
    ) -> Function:
        binders = [each.arguments[0] for each in members(space)]
        shape = [self.term(each.arguments[1], where, needs).formula for each in members(space)]
        depths = [where[each].depth + 1 if each in where else 1 for each in binders]
        self.extents += shape

        def read(at: Sequence[Formula], inner: Needs) -> Number:
            bound = dict(zip(binders, map(Binding, shape, at, depths), strict=True))
            element: Number = self.term(body, where | bound, inner)
            return element

        return Function(shape, read)

    def _tabulated(
        self, space: Expression, body: Expression, where: Bindings, needs: Needs
    ) -> Function:
        """Every element needs a meaning. One arbitrary point stands for them all."""
        array, inner = self._lazily(space, body, where, needs), list[Formula]()
        depth = sum(each.depth for each in where.values())
        point = [index_named(f"point {depth} {axis}") for axis in range(len(array.shape))]
        array.read(point, inner)
        needs += [z3.Implies(within(point, array.shape), z3.And(inner))]
        needs += [extent >= 0 for extent in array.shape]
        return array

    def _variable(self, variable: Variable, where: Bindings, needs: Needs) -> Symbolic:
        type_, indices = self.case.types[variable], []
        for binder, extent in self.case.scopes[variable].items():
            uses, binding = self.uses(variable, binder), self.binding(binder, where)
            inner: Needs = []
            inner.append(binding.extent == self.term(extent, where, inner).formula)
            needs.append(z3.Implies(uses, z3.And(inner)))
            indices.append(z3.If(uses, binding.index, 0))

        def read(at: Sequence[Formula], _: Needs) -> Number:
            element = element_of(type_)
            formula = _applied(variable.name, [*indices, *at], self.numbers.sort(element))
            self.reads[variable].append(([*at] or indices, formula))
            return Number(element, formula)

        if not isinstance(type_, Array):
            return read([], needs)
        names = (f"; extent {axis} of {variable.name}" for axis in range(type_.rank))
        self.shapes[variable] = shape = [_applied(name, indices, sort_of(I64)) for name in names]
        self.axioms += [extent >= 0 for extent in shape]
        self.extents += shape
        return Function(shape, read)

    def _constant(self, term: Call, needs: Needs) -> Number:
        type_, literal = TYPES[term.arguments[0].head], term.arguments[1]
        if not variables(literal) and (known := compute(literal)) is not None:
            value = constant_value(Node(term.head, (type_, known)))
            return Number(type_, self.numbers.constant(type_, value))
        formula = self.arithmetic(literal, needs, [])
        is_read = isinstance(literal, Variable) and term in self.case.constants
        if term.head == "Int":
            return Number(type_, z3.Extract(type_.bits - 1, 0, formula))
        if self.case.regroups and term.head == "FloatBits":
            raise UnsupportedError("FloatBits is not a real number")
        if term.head == "FloatBits":
            formula = z3.fpBVToFP(formula, sort_of(F64))
        elif not (self.case.regroups or is_read):
            formula = z3.If(z3.fpIsZero(formula), self.numbers.constant(F64, 0), formula)
        return Number(
            type_, formula if type_ is F64 else self.numbers.convert("truncf", F64, type_, formula)
        )

    def _scalar(self, term: Call, where: Bindings, needs: Needs) -> Number:
        name, (type_, *operands) = OPERATION_OF[term.head], term.arguments
        predicate = operands.pop(0) if SCALAR_OPERATIONS[name].form == "compare" else ""
        values = [self.term(each, where, needs) for each in operands]
        result, formulas = I1 if predicate else TYPES[type_.head], [each.formula for each in values]
        needs += self.numbers.domain(name, formulas)
        return Number(
            result, self.numbers.apply(name, values[-1].type, result, formulas, predicate)
        )


def _applied(name: str, arguments: Sequence[Formula], sort: Formula) -> Formula:
    return z3.Function(name, *(each.sort() for each in arguments), sort)(*arguments)


def agree(one: Symbolic, other: Symbolic, first: Needs, second: Needs) -> Formula:
    """Equality, with every NaN alike and the two zeros apart. Arrays meet at an arbitrary point."""
    if isinstance(one, list):
        return z3.And([agree(*pair, first, second) for pair in zip(one, other, strict=True)])
    if isinstance(one, Number):
        return one.formula == other.formula
    point = [index_named(f"compared at {axis}") for axis in range(len(one.shape))]
    inside, inner = within(point, one.shape), (list[Formula](), list[Formula]())
    equal = one.read(point, inner[0]).formula == other.read(point, inner[1]).formula
    first.append(z3.Implies(inside, z3.And(inner[0])))
    second.append(z3.Implies(inside, z3.And(inner[1])))
    shapes = (m == n for m, n in zip(one.shape, other.shape, strict=True))
    return z3.And(*shapes, z3.Implies(inside, equal))
