"""Expressions over attributes, and the faults that end a run."""

from collections.abc import Mapping

from clef.frontends.nets.residue.console import ERRORS, Console
from clef.frontends.nets.residue.heap import SEED, failing
from clef.frontends.nets.residue.records import HEAP
from clef.hypergraph import nets
from clef.hypergraph.graph import Function
from clef.hypergraph.procedures import Procedure, Word

# Knuth's generator for MMIX.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407


class Formulas:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._functions: dict[nets.Formula | str, Function] = {}

    def fault(self, code: Procedure, heap: Word, message: str) -> None:
        if message not in self._functions:
            own = Procedure(f"net.fault.{len(self._functions)}")
            with failing(own, own.parameter(HEAP), self._console):
                self._console.text(own, message, ERRORS)
            self._functions[message] = self._console.keep(own.finish(no_inline=True))
        code.call(self._functions[message], heap)

    def function(self, formula: nets.Formula) -> Function:
        if formula not in self._functions:
            code = Procedure(f"net.formula.{formula.name}")
            heap, me = code.parameter(HEAP), code.parameter()
            values = {name: code.parameter() for name in formula.parameters}
            result = Evaluation(self, code, heap, me, values).of(formula.body)
            self._functions[formula] = self._console.keep(code.finish(result))
        return self._functions[formula]


class Evaluation:
    def __init__(
        self, formulas: Formulas, code: Procedure, heap: Word, me: Word, values: Mapping[str, Word]
    ) -> None:
        self._formulas, self._code, self._heap, self._me = formulas, code, heap, me
        self.values = dict(values)
        # By identity: an expression may share its parts, and equal draws are not one.
        self._known: dict[int, Word] = {}

    def of(self, expression: nets.Expression) -> Word:
        if id(expression) not in self._known:
            self._known[id(expression)] = self._computed(expression)
        return self._known[id(expression)]

    def _computed(self, expression: nets.Expression) -> Word:
        code, heap, me = self._code, self._heap, self._me
        match expression:
            case nets.Attribute(name):
                return self.values[name]
            case nets.Constant(value, type_):
                return code.word(value, type_)
            case nets.Operation("bitcast", (operand,), type_):
                return code.word(code.builder.pure("bitcast", [self.of(operand).wire], type_))
            case nets.Operation(name, operands, type_, predicate):
                first, *others = [self.of(each) for each in operands]
                return first.apply(name, *others, to=type_, predicate=predicate)
            case nets.Conditional():
                return self._conditional(expression)
            case nets.Call(formula, arguments):
                given = [self.of(each) for each in arguments]
                if all(each.known is None for each in given):
                    return code.call(self._formulas.function(formula), heap, me, *given)[0]
                values = dict(zip(formula.parameters, given, strict=True))
                return Evaluation(self._formulas, code, heap, me, values).of(formula.body)
            case nets.Draw(limit):
                code.store(
                    heap, me + SEED, seed := code.load(heap, me + SEED) * _MULTIPLIER + _INCREMENT
                )
                return seed.apply("shrui", 20).apply("remui", self.of(limit))
        self._formulas.fault(code, heap, expression.message)
        return code.word(0)

    def _conditional(self, expression: nets.Conditional) -> Word:
        condition, variables, arms = self.of(expression.condition), self._code.variables, []
        if condition.known is not None:
            return self.of(expression.then if condition.known else expression.otherwise)
        for arm in (expression.then, expression.otherwise):
            known, self._known = self._known, dict(self._known)
            variables.enter()
            wire, self._known = self.of(arm).wire, known
            arms.append((variables.leave(), [wire]))
        return self._code.word(variables.join(condition.wire, arms)[0])
