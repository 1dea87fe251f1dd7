"""`seq { }`, `async { }`, and the lists and arrays that are written as a `seq` is."""

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.context import (
    Checked,
    Context,
    Statement,
    binding,
    block,
    function,
)
from clef.frontends.clef.checking.control import Flow, collection, dropped
from clef.frontends.clef.checking.patterns import Patterns
from clef.frontends.clef.checking.unification import head_of
from clef.frontends.clef.types import (
    ARRAY,
    ASYNC,
    LIST,
    SEQ,
    UNIT,
    Applied,
    Type,
    Variable,
    resolved,
)


def _has_yield(written: syntax.Statement) -> bool:
    match written:
        case syntax.Block(statements, result):
            return any(map(_has_yield, (*statements, result)))
        case syntax.If(_, then, otherwise):
            return _has_yield(then) or (otherwise is not None and _has_yield(otherwise))
        case syntax.Match(_, clauses):
            return any(_has_yield(each.body) for each in clauses)
        case syntax.While() | syntax.For():
            return _has_yield(written.body)
    return isinstance(written, syntax.Yield)


class _SequenceFlow(Flow):
    """Everything in it is unit. Where there is no `yield`, a leaf that is not unit is yielded."""

    def __init__(self, context: Context, element: Type, body: syntax.Expression) -> None:
        super().__init__(context)
        self.element = element
        self.suspensions = 0
        self.sources: dict[core.ForEach, Checked] = {}
        self._is_implicit = not _has_yield(body)
        self._is_last = True

    def statement(self, written: syntax.Expression, is_last: bool) -> core.Expression:
        outer, self._is_last = self._is_last, self._is_last and is_last
        checked = self.check(written, UNIT)
        self._is_last = outer
        return checked

    def for_each(self, written: syntax.For, source: Checked, element: Type) -> core.ForEach:
        loop = super().for_each(written, source, element)
        self.sources[loop] = source
        return loop

    def leaf(self, written: syntax.Expression, expected: Type) -> core.Expression:
        context, location = self.context, written.location
        context.unify(expected, UNIT, location)
        match written:
            case syntax.YieldFrom(value):
                self.suspensions += 1
                sequence = Applied(SEQ, (self.element,))
                if isinstance(value, syntax.Range):
                    range_, _ = collection(context, value)
                    return core.Await(context.expect(range_, sequence), location)
                return core.Await(context.check(value, sequence), location)
            case syntax.Yield(value):
                yielded = context.check(value, self.element)
            case syntax.Record() | syntax.Lambda() | syntax.Tuple() if self._is_implicit:
                yielded = context.check(written, self.element)
            case _:
                found = context.infer(written)
                if not self._is_implicit or self._is_statement(written, found.type):
                    return dropped(context, found)
                yielded = context.expect(found, self.element)
        self.suspensions += 1
        return core.Suspend(yielded, location)

    def _is_statement(self, written: syntax.Expression, type_: Type) -> bool:
        """A call whose result is not known is taken to be one if something follows it."""
        type_ = resolved(type_)
        if isinstance(type_, Variable):
            return isinstance(written, syntax.Apply) and not self._is_last and not type_.classes
        return type_.head == "*" and not type_.arguments


class _AsyncFlow(Flow):
    def statement(self, written: syntax.Expression, is_last: bool) -> core.Expression:
        return self.check(written, UNIT)

    def let_bang(self, written: syntax.LetBang, statements: list[Statement]) -> None:
        context = self.context
        result = context.solver.fresh()
        value = context.check(written.value, Applied(ASYNC, (result,)))
        patterns = Patterns(context)
        parts: list[Statement] = []
        binder = patterns.parameter(written.pattern, result, parts)
        statements += [binding(binder, core.Await(value, written.location)), *parts]
        patterns.declare()

    def leaf(self, written: syntax.Expression, expected: Type) -> core.Expression:
        context, location = self.context, written.location
        checked: core.Expression
        match written:
            case syntax.Return(value) if head_of(expected) == "*" and resolved(expected) == UNIT:
                found = context.infer(value)
                note = "A `return` does not leave early: unless it comes last, it has to be unit."
                context.unify(UNIT, found.type, value.location, note)
                return found.expression
            case syntax.Return(value):
                return context.check(value, expected)
            case syntax.ReturnFrom(value):
                return core.Await(context.check(value, Applied(ASYNC, (expected,))), location)
            case syntax.DoBang(value):
                checked = core.Await(context.check(value, Applied(ASYNC, (UNIT,))), location)
            case syntax.Yield(value) if context.source.is_prelude:
                request = Applied(context.known.definitions["Request"])
                checked = core.Suspend(context.check(value, request), location)
            case _:
                found = context.infer(written)
                if head_of(found.type) is None and not context.solver.unify(expected, found.type):
                    return found.expression  # as `failwith` is
                checked = dropped(context, found)
        context.unify(expected, UNIT, location, "An `async` gives its result with `return`.")
        return checked


def asynchronous(context: Context, written: syntax.Computation, expected: Type) -> Checked:
    result = context.solver.fresh()
    type_ = Applied(ASYNC, (result,))
    context.anticipate(expected, type_)
    body = _AsyncFlow(context).check(written.body, result)
    return Checked(core.Coroutine(body, type_, written.location), type_, written.location)


def sequence(
    context: Context, written: syntax.Computation | syntax.Comprehension, expected: Type
) -> Checked:
    location, element = written.location, context.solver.fresh()
    is_list = isinstance(written, syntax.Comprehension) and not written.is_array
    is_array = isinstance(written, syntax.Comprehension) and written.is_array
    converter = "List.ofSeq" if is_list else "Array.ofSeq" if is_array else "Seq.from"
    if isinstance(written.body, syntax.Range):
        return context.call(converter, location, collection(context, written.body)[0])
    context.anticipate(
        expected, Applied(LIST if is_list else ARRAY if is_array else SEQ, (element,))
    )
    flow = _SequenceFlow(context, element, written.body)
    body = flow.check(written.body, UNIT)
    if is_array and flow.suspensions == 1 and isinstance(body, core.ForEach):
        match body.body:
            case core.Block(statements, core.Suspend(value)):
                each: core.Expression | None = block(statements, value)
            case core.Suspend(value):
                each = value
            case _:
                each = None
        if each is not None:
            compute = function([body.binder], each, element, body.location)
            return context.call("Array.fromEach", location, flow.sources[body], compute)
    type_ = Applied(SEQ, (element,))
    coroutine = Checked(core.Coroutine(body, type_, location), type_, location)
    return context.call(converter, location, coroutine) if is_list or is_array else coroutine
