"""The state of checking one file, and the steps that every kind of expression needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.printing import mismatch_message
from clef.frontends.clef.checking.scopes import Scope, Value
from clef.frontends.clef.checking.unification import Solver, arguments_of, head_of
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.types import (
    BOOL,
    CHAR,
    FLOAT,
    INT,
    REF,
    SEQ,
    STRING,
    UNIT,
    Applied,
    Definition,
    Type,
    Variable,
    function_type,
    resolved,
)
from clef.hypergraph.errors import Location, Refusal

type Statement = core.Bind | core.Define

NOTHING = core.Construct(UNIT, 0, ())


class Checked(NamedTuple):
    expression: core.Expression
    type: Type
    location: Location


@dataclass
class Known:
    """The prelude so far, by full name, whatever a program has shadowed."""

    values: dict[str, Value] = field(default_factory=dict)
    externs: dict[core.Binder, list[core.Binder]] = field(default_factory=dict)
    definitions: dict[str, Definition] = field(default_factory=dict)  # by their own names
    located: set[core.Binder] = field(default_factory=set)  # each use is given its line first

    @property
    def option(self) -> Definition | None:
        return self.definitions.get("Option") or self.definitions.get("option")


@dataclass
class Clock:
    """A loop that is being checked, with the state of its delays."""

    mark: int  # of the scope outside it
    cells: list[Statement] = field(default_factory=list)  # these go before the loop
    reads: list[Statement] = field(default_factory=list)  # and these start each iteration
    delays: dict[core.Binder, Location] = field(default_factory=dict)  # by their cells
    is_first: core.Expression | None = None


def constant(value: int | float | bool | str, location: Location) -> Checked:
    type_ = {bool: BOOL, int: INT, float: FLOAT, str: STRING}[type(value)]
    return Checked(core.Literal(value, type_), type_, location)


def character(code: int) -> core.Literal:
    return core.Literal(code, CHAR)


def block(statements: Sequence[Statement], result: core.Expression) -> core.Expression:
    if not statements:
        return result
    if isinstance(result, core.Block):
        return core.Block((*statements, *result.statements), result.result)
    return core.Block(tuple(statements), result)


def binding(binder: core.Binder, value: core.Expression) -> Statement:
    if isinstance(value, core.Lambda):
        return core.Define(((binder, value),))
    return core.Bind(binder, value)


def function(
    parameters: Sequence[core.Binder], body: core.Expression, result: Type, location: Location
) -> Checked:
    type_ = function_type(*(each.type for each in parameters), result)
    return Checked(core.Lambda(tuple(parameters), body, type_, location), type_, location)


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


class Context:
    def __init__(
        self,
        source: Source,
        known: Known,
        check: "Callable[[Context, syntax.Expression, Type], core.Expression]",
    ) -> None:
        self.source = source
        self.known = known
        self.scope = Scope()
        self.solver = Solver(known.definitions.get("Range"))
        self.type_variables: dict[str, Variable] = {}
        self.warnings: list[tuple[Location, str]] = []
        self.used: set[core.Binder] = set()
        self.instances: list[core.Use] = []  # of generic values, whose types may yet grow
        self.location = Location(source.name)  # where a limit is reported
        self.clocks: list[Clock] = []  # the innermost is last
        self._check = check

    def error(self, location: Location, message: str, width: int = 1) -> Refusal:
        return self.source.error(location, message, width)

    def warn(self, location: Location, message: str) -> None:
        if not self.source.is_prelude:
            self.warnings.append((location, message))

    def check(self, expression: syntax.Expression, expected: Type) -> core.Expression:
        self.location = expression.location
        return self._check(self, expression, expected)

    def infer(self, expression: syntax.Expression, expected: Type | None = None) -> Checked:
        type_ = self.solver.fresh() if expected is None else expected
        return Checked(self.check(expression, type_), type_, expression.location)

    def unify(self, expected: Type, found: Type, location: Location, note: str = "") -> None:
        if mismatch := self.solver.unify(expected, found):
            message = mismatch_message(expected, found, mismatch)
            raise self.error(location, f"{message}\n{note}" if note else message)

    def anticipate(self, expected: Type, found: Type) -> None:
        """Passes what is expected of a whole on to its parts. `expect` reports any mismatch."""
        if (wanted := arguments_of(expected, SEQ)) is None:
            self.solver.unify(expected, found)
        elif (element := self.solver.element_of(found)) is not None:
            self.solver.unify(wanted[0], element)

    def expect(self, found: Checked, expected: Type) -> core.Expression:
        """Any collection will do for a `seq`, and is converted."""
        wanted = arguments_of(expected, SEQ)
        if (
            wanted is not None
            and head_of(found.type) != SEQ
            and self._may_convert(found.type)
            and not self.solver.unify(self.solver.fresh(element=wanted[0]), found.type)
        ):
            converter = self.known.values["Seq.from"].binder
            use = core.Use(converter, function_type(found.type, expected), found.location)
            return core.Apply(use, (found.expression,), found.location)
        self.unify(expected, found.type, found.location)
        return found.expression

    def _may_convert(self, type_: Type) -> bool:
        """The prelude says `#seq` where it means it, so there an unknown is taken to be a `seq`."""
        type_ = resolved(type_)
        if self.source.is_prelude and isinstance(type_, Variable) and type_.element is None:
            return False
        return "Seq.from" in self.known.values

    def use(self, binder: core.Binder, location: Location) -> Checked:
        """Of a binder that is not generic."""
        self.used.add(binder)
        return Checked(core.Use(binder, binder.type, location), binder.type, location)

    def instance(
        self, value: Value, location: Location, copies: dict[Variable, Variable] | None = None
    ) -> Checked:
        found = self._instance(value, location, copies)
        if value.binder in self.known.located and not self.source.is_prelude:
            return self.call(found, location, constant(location.line, location))
        return found

    def _instance(
        self, value: Value, location: Location, copies: dict[Variable, Variable] | None
    ) -> Checked:
        if not value.is_generic:
            return self.use(value.binder, location)
        type_ = self.solver.instantiate(value.binder.type, {} if copies is None else copies)
        self.instances.append(use := core.Use(value.binder, type_, location))
        return Checked(use, type_, location)

    def library(self, name: str, location: Location) -> Checked:
        if name not in self.known.values:
            raise self.error(location, f"this needs `{name}`, which the prelude has not defined")
        return self.instance(self.known.values[name], location)

    def call(self, callee: str | Checked, location: Location, *arguments: Checked) -> Checked:
        """A name is that of a function of the prelude."""
        if isinstance(callee, str):
            callee = self.library(callee, location)
        result, given = callee.type, []
        for argument in arguments:
            parameter, result = self.parts(result, "->", 2, location)
            given.append(self.expect(argument, parameter))
        return Checked(core.Apply(callee.expression, tuple(given), location), result, location)

    def parts(
        self, type_: Type, head: str | Definition, count: int, location: Location
    ) -> tuple[Type, ...]:
        """The arguments of a type that has to have this head."""
        found = arguments_of(type_, head)
        if found is None or len(found) != count:
            found = tuple(self.solver.fresh() for _ in range(count))
            self.unify(Applied(head, found), type_, location)
        return found

    def share(self, value: Checked, statements: list[Statement]) -> Checked:
        """Evaluates it among the statements, so that what is left can be moved or repeated."""
        if isinstance(value.expression, core.Use | core.Literal):
            return value
        binder = core.Binder("value", value.type, value.location)
        statements.append(binding(binder, value.expression))
        return self.use(binder, value.location)

    def cell(self, value: Checked) -> Checked:
        return self._cell_operation("cell", value, Applied(REF, (value.type,)))

    def contents(self, cell: Checked) -> Checked:
        return self._cell_operation(
            "contents", cell, self.parts(cell.type, REF, 1, cell.location)[0]
        )

    def _cell_operation(self, name: str, operand: Checked, result: Type) -> Checked:
        binder, location = self.known.values[f"Intrinsic.{name}"].binder, operand.location
        use = core.Use(binder, function_type(operand.type, result), location)
        return Checked(core.Apply(use, (operand.expression,), location), result, location)
