"""`query { }`, which becomes calls of the prelude's `Rows`."""

from typing import NamedTuple

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.bindings import let
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Context,
    Statement,
    block,
    constant,
    function,
)
from clef.frontends.clef.checking.control import collection, discarding, dropped
from clef.frontends.clef.checking.patterns import Patterns, together
from clef.frontends.clef.types import ARRAY, BOOL, UNIT, Applied, Type, function_type
from clef.hypergraph.errors import Location

REDUCTIONS = {
    "sumBy": "Rows.sum",
    "count": "Rows.sum",
    "averageBy": "Rows.average",
    "minBy": "Rows.minimum",
    "maxBy": "Rows.maximum",
}
REFUSED = frozenset(
    """sortBy sortByDescending thenBy thenByDescending sortByNullable sortByNullableDescending
    thenByNullable thenByNullableDescending groupBy groupValBy join groupJoin leftOuterJoin distinct
    take takeWhile skip skipWhile head headOrDefault last lastOrDefault nth find exists all contains
    exactlyOne exactlyOneOrDefault sumByNullable averageByNullable minByNullable
    maxByNullable""".split()  # noqa: SIM905
)
OPERATORS = REFUSED | {"where", "select", *REDUCTIONS}


class _Operator(NamedTuple):
    name: str
    operand: syntax.Expression | None  # `count` has none
    location: Location


# What follows a `For` in a list of these is its body.
type _Step = _Operator | syntax.Let | syntax.Expression


def _operator(context: Context, written: syntax.Expression) -> _Operator | None:
    first = written
    while isinstance(first, syntax.Infix | syntax.Tuple):
        first = first.left if isinstance(first, syntax.Infix) else first.elements[0]
    match first:
        case syntax.Yield(value):
            return _Operator("select", value, first.location)
        case syntax.Apply(syntax.Name((name,)), arguments) if name in OPERATORS:
            pass
        case syntax.Name((name,)) if name in OPERATORS and first is written:
            arguments = ()
        case _:
            return None
    if name in REFUSED:
        raise context.error(
            first.location, f"the query operator `{name}` is not supported", len(name)
        )
    if first is not written or len(arguments) != (name != "count"):
        wanted = (
            "no operand" if name == "count" else "one operand, in parentheses if it is compound"
        )
        raise context.error(first.location, f"`{name}` takes {wanted}", len(name))
    return _Operator(name, arguments[0] if arguments else None, first.location)


def _steps(context: Context, body: syntax.Expression) -> list[_Step]:
    steps: list[_Step] = []
    while True:
        match body:
            case syntax.For():
                steps.append(body)
                body = body.body
            case syntax.If(condition, then, None):
                steps.append(_Operator("where", condition, body.location))
                body = then
            case syntax.Block(statements, body):
                for each in statements:
                    if isinstance(each, syntax.LetBang):
                        raise context.error(each.location, "`let!` cannot be used in a query", 4)
                    if isinstance(each, syntax.Let):
                        steps.append(each)
                    else:
                        steps.append(_operator(context, each) or syntax.Do(each, each.location))
            case _:
                return [*steps, _operator(context, body) or body]


class _Query:
    def __init__(self, context: Context, written: syntax.Computation) -> None:
        self.context, self.location = context, written.location
        self.steps = steps = _steps(context, written.body)
        if not isinstance(steps[0], syntax.For):
            raise context.error(steps[0].location, "a query starts with `for ... in ... do`")
        self.final = _Operator("select", None, written.location)
        if isinstance(last := steps[-1], _Operator) and last.name != "where":
            self.final = last
            steps.pop()
        for at, each in enumerate(steps):
            if not isinstance(each, _Operator) or each.name == "where":
                continue
            if (each.name, self.final.name, at) != ("select", "count", len(steps) - 1):
                message = f"`{each.name}` has to come last in its query"
                raise context.error(each.location, message, len(each.name))
        self.row = context.solver.fresh()  # what is selected or reduced
        self.variables: list[core.Binder] = []
        self.add = core.Binder("add", function_type(self.row, UNIT), written.location)

    def checked(self, expected: Type) -> Checked:
        context, location = self.context, self.location
        if self.final.name == "select":
            context.anticipate(expected, Applied(ARRAY, (self.row,)))
            return self._loop(0)
        reduce = context.library(REDUCTIONS[self.final.name], location)
        producer, _ = context.parts(reduce.type, "->", 2, location)
        context.unify(producer, function_type(self.add.type, UNIT), location)
        rows = function([self.add], self._loop(0).expression, UNIT, location)
        return context.call(reduce, location, rows)

    def _loop(self, start: int) -> Checked:
        context, loop, rest = self.context, self.steps[start], self.steps[start + 1 :]
        assert isinstance(loop, syntax.For)
        location = loop.location if start else self.location
        source, element = collection(context, loop.source)
        mark, patterns = context.scope.mark(), Patterns(context)
        statements: list[Statement] = []
        binder = patterns.parameter(loop.pattern, element, statements)
        patterns.declare()
        self.variables += patterns.bound.values()
        name, result, rejected = self._kind(rest, location)
        # Each `where` with the statements before it.
        tests: list[tuple[list[Statement], core.Expression]] = []
        body = None
        for at, step in enumerate(rest, start + 1):
            if isinstance(step, syntax.For):
                body = self._loop(at).expression
                break
            if isinstance(step, syntax.Let):
                let(context, step, statements)
            elif not isinstance(step, _Operator):
                plain = step.value if isinstance(step, syntax.Do) else step
                statements += discarding(dropped(context, context.infer(plain)))
            elif step.operand is not None and step.name == "where":
                tests.append((statements, context.check(step.operand, BOOL)))
                statements = []
            elif step.operand is not None:
                statements.append(core.Bind(None, context.infer(step.operand).expression))
        body = block(statements, body or self._accepted(name))
        for before, condition in reversed(tests):
            body = block(before, core.If(condition, body, rejected))
        context.scope.restore(mark)
        return context.call(name, location, source, function([binder], body, result, loop.location))

    def _kind(self, rest: list[_Step], location: Location) -> tuple[str, Type, core.Expression]:
        """The function for a loop, the type of its body, and that for a row that is rejected."""
        if self.final.name != "select":
            return "Rows.each", UNIT, NOTHING
        if any(isinstance(each, syntax.For) for each in rest):
            rows = Applied(ARRAY, (self.row,))
            return "Rows.collect", rows, core.ArrayOf(rows, (), location)
        if any(isinstance(each, _Operator) for each in rest):
            return "Rows.choose", *self._option("None")
        return "Rows.map", self.row, NOTHING

    def _option(self, case: str, *fields: core.Expression) -> tuple[Type, core.Expression]:
        option = self.context.known.option
        assert option is not None
        type_ = Applied(option, (self.row,))
        return type_, core.Construct(type_, [c.name for c in option.cases].index(case), fields)

    def _accepted(self, name: str) -> core.Expression:
        context, (operator, operand, location) = self.context, self.final
        if operand is not None:
            value = context.check(operand, self.row)
        elif operator == "count":
            value = context.expect(constant(1, location), self.row)
        else:
            variables = [context.use(each, location) for each in self.variables]
            value = context.expect(together(variables, location), self.row)
        if name == "Rows.each":
            return core.Apply(context.use(self.add, location).expression, (value,), location)
        return self._option("Some", value)[1] if name == "Rows.choose" else value


def query(context: Context, written: syntax.Computation, expected: Type) -> Checked:
    return _Query(context, written).checked(expected)
