"""Blocks, branches and loops, which are the same inside a `seq` or an `async` as outside."""

from collections.abc import Sequence

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.bindings import let
from clef.frontends.clef.checking.context import NOTHING, Checked, Context, Statement, block
from clef.frontends.clef.checking.delays import clocked
from clef.frontends.clef.checking.patterns import Patterns, complete
from clef.frontends.clef.checking.printing import Printer, show
from clef.frontends.clef.checking.unification import head_of
from clef.frontends.clef.types import BOOL, UNIT, Type
from clef.hypergraph.errors import Location


def collection(context: Context, written: syntax.Expression) -> tuple[Checked, Type]:
    """Any collection or a range, and the type of its elements."""
    if isinstance(written, syntax.Range):
        element = context.solver.fresh("enumerated")
        parts = [written.first, written.step, written.last]
        bounds = [context.infer(each, element) for each in parts if each is not None]
        name = "Ranges.unit" if written.step is None else "Ranges.stepped"
        return context.call(name, written.location, *bounds), element
    element, source = context.solver.fresh(), context.infer(written)
    context.unify(context.solver.fresh(element=element), source.type, written.location)
    return source, element


def dropped(context: Context, value: Checked) -> core.Expression:
    """As a statement, whose type is unit."""
    if not context.solver.unify(UNIT, value.type):
        return value.expression
    advice = "pass it to `ignore` if that is meant"
    match head_of(value.type), value.expression:
        case "->", _:
            advice = "it may be missing an argument"
        case "Async", _:
            advice = "it does not run without `do!`"
        case "bool", core.Apply(core.Use(core.Binder("="))):
            advice = "to assign, write `<-`"
    context.warn(value.location, f"this value of type {show(value.type)} is dropped; {advice}")
    return core.Block((core.Bind(None, value.expression),), NOTHING)


def discarding(expression: core.Expression) -> list[Statement]:
    """The statements that evaluate it."""
    if isinstance(expression, core.Block) and expression.result is NOTHING:
        return list(expression.statements)
    return [core.Bind(None, expression)]


class Flow:
    """Ordinary code. A coroutine's flow differs in what it makes of the leaves."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def leaf(self, written: syntax.Expression, expected: Type) -> core.Expression:
        return self.context.check(written, expected)

    def statement(self, written: syntax.Expression, is_last: bool) -> core.Expression:
        """One that is last in its block is the body of a loop."""
        return dropped(self.context, self.context.infer(written))

    def let_bang(self, written: syntax.LetBang, statements: list[Statement]) -> None:
        message = "`let!` and `match!` can only be used directly in an `async { }`"
        raise self.context.error(written.location, message, 4)

    def check(self, written: syntax.Expression, expected: Type) -> core.Expression:
        context, location = self.context, written.location
        loop: core.Expression
        match written:
            case syntax.Block():
                return self._block(written, expected)
            case syntax.If():
                return self._if(written, expected)
            case syntax.Match(value, clauses):
                return self.match(context.infer(value), clauses, expected, location)
            case syntax.While(condition, body):
                test = context.check(condition, BOOL)
                loop = clocked(
                    context, lambda: core.While(test, self.statement(body, is_last=True), location)
                )
            case syntax.For():
                source, element = collection(context, written.source)
                loop = clocked(context, lambda: self.for_each(written, source, element))
            case _:
                return self.leaf(written, expected)
        context.unify(expected, UNIT, location)
        return loop

    def for_each(self, written: syntax.For, source: Checked, element: Type) -> core.ForEach:
        mark, patterns = self.context.scope.mark(), Patterns(self.context)
        statements: list[Statement] = []
        binder = patterns.parameter(written.pattern, element, statements)
        patterns.declare()
        body = block(statements, self.statement(written.body, is_last=True))
        self.context.scope.restore(mark)
        return core.ForEach(binder, source.expression, body, written.location)

    def match(
        self, value: Checked, clauses: Sequence[syntax.Clause], expected: Type, location: Location
    ) -> core.Match:
        context = self.context
        # All the patterns come first, as a later one may say what an earlier one has bound.
        heads = [Patterns(context) for _ in clauses]
        patterns = [h.check(c.pattern, value.type) for h, c in zip(heads, clauses, strict=True)]
        checked = []
        for clause, head, pattern in zip(clauses, heads, patterns, strict=True):
            mark = context.scope.mark()
            head.declare()
            guard = context.check(clause.guard, BOOL) if clause.guard else None
            body = self.check(clause.body, expected)
            checked.append((core.Clause(pattern, guard, body), clause.pattern.location))
            context.scope.restore(mark)
        return complete(context, value, checked, expected, location)

    def _block(self, written: syntax.Block, expected: Type) -> core.Expression:
        mark = self.context.scope.mark()
        statements: list[Statement] = []
        for each in written.statements:
            if isinstance(each, syntax.Let):
                let(self.context, each, statements)
            elif isinstance(each, syntax.LetBang):
                self.let_bang(each, statements)
            else:
                statements += discarding(self.statement(each, is_last=False))
        result = self.check(written.result, expected)
        self.context.scope.restore(mark)
        return block(statements, result)

    def _if(self, written: syntax.If, expected: Type) -> core.Expression:
        context = self.context
        condition = context.check(written.condition, BOOL)
        if written.otherwise is not None:
            then = self.check(written.then, expected)
            return core.If(condition, then, self.check(written.otherwise, expected))
        found = context.solver.fresh()
        then = self.check(written.then, found)
        for type_, role in (found, "its branch has the type"), (expected, "here it has to be"):
            if context.solver.unify(UNIT, type_):
                message = f"an `if` without `else` is unit, but {role} {Printer().describe(type_)}"
                raise context.error(written.location, message, 2)
        return core.If(condition, then, NOTHING)
