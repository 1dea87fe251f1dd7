"""The meaning of each expression of the core."""

from collections.abc import Sequence

from clef.frontends.clef import core
from clef.frontends.clef.lowering import calls, coroutines, data, loops, patterns, places, texts
from clef.frontends.clef.lowering.context import Context, Environment
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import NOTHING, Code, Machine, Value
from clef.frontends.clef.types import Applied, matched


class Lowering(Context):
    def evaluate(
        self, expression: core.Expression, where: Environment, *, tail: bool = False
    ) -> Value:
        match expression:
            case core.Use(binder, type_):
                return where.values.get(binder) or self.use(binder, where.type(type_), where)
            case core.Literal(str(text)):
                return texts.literal(self, text)
            case core.Literal(number, type_):
                return Value(type_, (self.builder.constant(number, wire_types(type_)[0]),))
            case core.Apply(function, arguments, location):
                callee, *given = self._all([function, *arguments], where)
                outer, self.calls = self.calls, (*self.calls, location)
                with self.at(location):
                    value = self.apply(callee, given, tail=tail)
                self.calls = outer
                return value
            case core.Lambda():
                return calls.closure(
                    self, where.type(expression.type), *self._code(expression, where)
                )
            case core.Block(statements, result):
                self.run(statements, where)
                return self.evaluate(result, where, tail=tail)
            case core.If(condition, then, otherwise):
                return data.choose(
                    self,
                    self.evaluate(condition, where).wire,
                    lambda: self.evaluate(then, where, tail=tail),
                    lambda: self.evaluate(otherwise, where, tail=tail),
                )
            case core.Construct(type_, case, fields):
                return data.construct(self, where.type(type_), case, self._all(fields, where))
            case core.Field(record, position):
                return data.fields_of(self, self.evaluate(record, where))[position]
        with self.at(expression.location):
            return self._located(expression, where, tail=tail)

    def _located(self, expression: core.Expression, where: Environment, *, tail: bool) -> Value:
        match expression:
            case core.Match(value, clauses):
                return patterns.match(self, self.evaluate(value, where), clauses, where, tail=tail)
            case core.While():
                loops.while_(self, expression, where)
            case core.ForEach():
                loops.for_each(self, expression, where)
            case core.ArrayOf(type_, elements, location):
                values, outer = self._all(elements, where), self.calls
                self.calls = (*outer, location)
                array = places.literal(self, where.type(type_), values)
                self.calls = outer
                return array
            case core.Coroutine(_, type_):
                return coroutines.start(self, *self._code(expression, where), where.type(type_))
            case core.Suspend(value):
                coroutines.suspend(self, self.evaluate(value, where))
            case core.Await(value):
                awaited = self.evaluate(value, where)
                if isinstance(value, core.Coroutine) and isinstance(awaited.form, Machine):
                    self.unit.nested.add(awaited.form.instance)
                return coroutines.await_(self, awaited, tail=tail)
        return NOTHING

    def run(self, statements: Sequence[core.Bind | core.Define], where: Environment) -> None:
        outer = self.variable
        for statement in statements:
            if isinstance(statement, core.Bind):
                self.variable = statement.binder or outer
                value = self.evaluate(statement.value, where)
                if statement.binder:
                    where.values[statement.binder] = value
        self.variable = outer

    def _all(self, expressions: Sequence[core.Expression], where: Environment) -> list[Value]:
        return [self.evaluate(each, where) for each in expressions]

    def _code(
        self, target: core.Lambda | core.Coroutine, where: Environment
    ) -> tuple[Code, list[Value]]:
        captured = [where.values[binder] for binder in self.unit.captures.of(target)]
        return Code(target, tuple(where.bindings.items())), captured

    def use(self, binder: core.Binder, type_: Applied, where: Environment) -> Value:
        """Of a definition or an `extern`."""
        captures, resolver = self.unit.captures, self.unit.resolver
        if binder not in captures.definitions:
            if overload := resolver.overload(binder, type_):
                return self.use(overload, type_, where)
            if not (derived := resolver.derived(binder, type_)):
                return Value(type_, form=Code(binder))
            if derived not in captures.named:
                own = core.Binder(binder.name, type_, binder.location)
                captures.define(core.Define(((own, derived),), is_recursive=True), ())
            binder = captures.named[derived][0]
        definition, own_types = captures.definitions[binder], matched(binder.type, type_)
        assert own_types is not None
        outer = {each: where.bindings[each] for each in definition.outer if each in where.bindings}
        captures.of(definition.value)
        return self.evaluate(definition.value, Environment(where.values, outer | own_types))

    def apply(self, function: Value, arguments: Sequence[Value], *, tail: bool = False) -> Value:
        return calls.apply(self, function, arguments, tail=tail)
