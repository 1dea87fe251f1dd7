"""Solving equations between types, with levels to say which unknowns a `let` may generalise."""

import sys
from collections.abc import Iterator

from clef.frontends.clef.types import (
    ARRAY,
    ASYNC,
    CHAR,
    LIST,
    SEQ,
    Applied,
    Definition,
    Type,
    Variable,
    resolved,
)

# The most names that a type may have when it is written out.
TYPE_SIZE_LIMIT = 2000
# The level of a generalised variable, which is copied at each use and so is never solved.
GENERIC = sys.maxsize

SCALAR_CLASSES = {
    "number": ("int", "float"),
    "enumerated": ("int", "float", "char"),
    "addable": ("int", "float", "string"),
    "convertible": ("int", "float", "char", "string"),
}
STRUCTURAL_CLASSES = ("equality", "comparison")


class TypeTooLargeError(Exception):
    pass


class MismatchError(Exception):
    """The kind is "shape", "infinite", "collection", or the class that the culprit is not in."""

    def __init__(self, kind: str, culprit: Type) -> None:
        super().__init__(kind)
        self.kind = kind
        self.culprit = culprit


def unknowns(type_: Type) -> Iterator[Variable]:
    """As `variables_in`, but with repeats, so that the walk measures the type."""
    pending = [type_]
    for _ in range(TYPE_SIZE_LIMIT):
        each = resolved(pending.pop())
        if isinstance(each, Applied):
            pending += each.arguments
        else:
            yield each
            if each.element is not None:
                pending.append(each.element)
        if not pending:
            return
    raise TypeTooLargeError


def measure(type_: Type) -> None:
    for _ in unknowns(type_):
        pass


def head_of(type_: Type) -> str | Definition | None:
    type_ = resolved(type_)
    return type_.head if isinstance(type_, Applied) else None


def arguments_of(type_: Type, head: str | Definition) -> tuple[Type, ...] | None:
    """If the type is known to have this head."""
    type_ = resolved(type_)
    return type_.arguments if isinstance(type_, Applied) and type_.head == head else None


def substituted(type_: Type, replacements: dict[Variable, Type]) -> Type:
    type_ = resolved(type_)
    if isinstance(type_, Variable):
        return replacements.get(type_, type_)
    if not type_.arguments:
        return type_
    return Applied(type_.head, tuple([substituted(each, replacements) for each in type_.arguments]))


def member_types(type_: Applied, case: int) -> tuple[Type, ...]:
    """What a tuple, a record or a union's case holds."""
    if not isinstance(definition := type_.head, Definition):
        return type_.arguments
    replacements = dict(zip(definition.parameters, type_.arguments, strict=True))
    return tuple(substituted(each.type, replacements) for each in definition.cases[case].members)


class Solver:
    def __init__(self, range_: Definition | None = None) -> None:
        self.level = 0
        self.range = range_
        self._ranks: dict[Variable, int] = {}
        self._left = 0  # of the names that the instance being made may have
        self._trail: list[tuple[Variable, int, frozenset[str], Type | None]] = []

    def fresh(self, *classes: str, element: Type | None = None) -> Variable:
        return Variable(self.level, None, frozenset(classes), element)

    def unify(self, left: Type, right: Type) -> MismatchError | None:
        """A failure changes nothing, so that its message shows the types as they were."""
        left, right = resolved(left), resolved(right)
        if left is right:
            return None
        # Most equations give a type with no parts to an unknown of which nothing is asked.
        is_free = isinstance(left, Variable) and not left.classes and left.element is None
        if is_free and isinstance(right, Applied) and not right.arguments:
            assert isinstance(left, Variable)
            left.link = right
            return None
        self._trail.clear()
        try:
            self._unify(left, right)
        except MismatchError as mismatch:
            for variable, level, classes, element in reversed(self._trail):
                variable.link, variable.level = None, level
                variable.classes, variable.element = classes, element
            return mismatch
        return None

    def element_of(self, type_: Type) -> Type | None:
        """If the type is known to be a collection."""
        type_ = resolved(type_)
        if isinstance(type_, Variable):
            return type_.element
        if type_.head == "string":
            return CHAR
        return type_.arguments[0] if type_.head in (ARRAY, LIST, SEQ, self.range) else None

    def generalise(self, type_: Type) -> bool:
        """Whether the type has an unknown that nothing outside the `let` can solve."""
        own = [each for each in unknowns(type_) if each.level > self.level]
        for each in own:
            each.level = GENERIC
        return bool(own)

    def restrict(self, type_: Type) -> None:
        """Keeps the unknowns of a value that is not generic from being generalised later."""
        for each in unknowns(type_):
            each.level = min(each.level, self.level)

    def instantiate(self, type_: Type, copies: dict[Variable, Variable]) -> Type:
        self._left = TYPE_SIZE_LIMIT
        return self._copy(type_, copies)

    def _copy(self, type_: Type, copies: dict[Variable, Variable]) -> Type:
        self._left -= 1
        if self._left < 0:
            raise TypeTooLargeError
        type_ = resolved(type_)
        if isinstance(type_, Applied):
            if not type_.arguments:
                return type_
            return Applied(
                type_.head, tuple([self._copy(each, copies) for each in type_.arguments])
            )
        if type_.level != GENERIC:
            return type_
        if type_ not in copies:
            copies[type_] = copy = Variable(self.level, None, type_.classes)
            if type_.element is not None:
                copy.element = self._copy(type_.element, copies)
        return copies[type_]

    def instance_of(self, definition: Definition) -> Applied:
        return Applied(definition, tuple(self.fresh() for _ in definition.parameters))

    def _remember(self, variable: Variable) -> None:
        self._trail.append((variable, variable.level, variable.classes, variable.element))

    def _unify(self, left: Type, right: Type) -> None:
        pending = [(left, right)]
        for _ in range(TYPE_SIZE_LIMIT):
            left, right = pending.pop()
            left, right = resolved(left), resolved(right)
            if left is right:
                pass
            elif isinstance(left, Variable) and isinstance(right, Variable):
                pending += self._solve(*self._by_rank(left, right))
            elif isinstance(left, Variable):
                pending += self._solve(left, right)
            elif isinstance(right, Variable):
                pending += self._solve(right, left)
            elif left.head == right.head and len(left.arguments) == len(right.arguments):
                pending += zip(left.arguments, right.arguments, strict=True)
            else:
                raise MismatchError("shape", right)
            if not pending:
                return
        raise TypeTooLargeError

    def _by_rank(self, left: Variable, right: Variable) -> tuple[Variable, Variable]:
        """The one with shorter chains of links to it comes first, so that all stay short."""
        lower, higher = self._ranks.get(left, 0), self._ranks.get(right, 0)
        if lower == higher:
            self._ranks[right] = higher + 1
        return (right, left) if lower > higher else (left, right)

    def _solve(self, variable: Variable, solution: Type) -> list[tuple[Type, Type]]:
        """Gives the equation between their elements, if there is one."""
        self._admit(variable, solution)
        equations = []
        if variable.element is not None:
            if (element := self.element_of(solution)) is not None:
                equations.append((variable.element, element))
            elif isinstance(solution, Variable):
                self._admit(solution, variable.element)
                self._remember(solution)
                solution.element = variable.element
            else:
                raise MismatchError("collection", solution)
        for name in sorted(variable.classes):
            self._require(name, solution)
        if isinstance(solution, Variable) and solution.element is not None:
            for name in sorted(solution.classes):
                if name in SCALAR_CLASSES and "string" not in SCALAR_CLASSES[name]:
                    raise MismatchError("shape", solution)
        self._remember(variable)
        variable.link = solution
        return equations

    def _admit(self, variable: Variable, part: Type) -> None:
        """The occurs check, which also brings the part out to the variable's level."""
        for each in unknowns(part):
            if each is variable:
                raise MismatchError("infinite", part)
            if each.level > variable.level:
                self._remember(each)
                each.level = variable.level

    def _require(self, name: str, type_: Type) -> None:
        # A definition's own parameters are skipped: its arguments stand for them.
        pending, seen = [(type_, False)], set[Definition]()
        while pending:
            each, is_member = pending.pop()
            each = resolved(each)
            if isinstance(each, Variable):
                if not is_member and name not in each.classes:
                    self._remember(each)
                    each.classes |= {name}
            elif name in SCALAR_CLASSES:
                if each.head not in SCALAR_CLASSES[name]:
                    raise MismatchError(name, each)
            elif each.head in ("->", SEQ, ASYNC):
                raise MismatchError(name, type_ if is_member else each)
            else:
                pending += [(argument, is_member) for argument in each.arguments]
                if isinstance(each.head, Definition) and each.head not in seen:
                    seen.add(each.head)
                    pending += [(m.type, True) for case in each.head.cases for m in case.members]
