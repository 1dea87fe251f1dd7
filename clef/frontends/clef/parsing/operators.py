"""Applications, operators, tuples and assignments."""

from abc import abstractmethod
from dataclasses import replace

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing.atoms import ATOM_STARTS, AtomParser
from clef.frontends.clef.parsing.tokens import NAME, RIGHT_ASSOCIATIVE, SIGNS, Precedence, Token

CONTROL_STARTS = frozenset({
    "let", "let!", "if", "match", "match!", "fun", "function", "for", "while", "do", "do!",
    "yield", "yield!", "return", "return!", "lazy", "assert",
})  # fmt: skip
EXPRESSION_STARTS = ATOM_STARTS | CONTROL_STARTS | SIGNS

_PLACES = (syntax.Name, syntax.Dot, syntax.Index, syntax.Slice)


class OperatorParser(AtomParser):
    has_delays = False  # whether `fby` is an operator in this file

    @abstractmethod
    def control(self) -> syntax.Expression: ...

    def expression(self) -> syntax.Expression:
        """Anything but a sequence of statements."""
        start = self.token
        result = self._binary()
        if self.token.kind == "," and self.operator_continues():
            elements = [result]
            while self.token.kind == "," and self.operator_continues():
                self.advance()
                elements.append(self._binary())
            result = syntax.Tuple(tuple(elements), start.location)
        operator = self.token
        if operator.kind not in ("<-", ":=") or not self.operator_continues():
            return result
        self.advance()
        if operator.kind == ":=":
            return syntax.Infix(":=", result, self.operand(), operator.location)
        if not isinstance(result, _PLACES):
            message = "only a variable, a field or an element can be on the left of '<-'"
            raise self.error(start, message)
        return syntax.Assign(result, self.operand(), start.location)

    def operand(self) -> syntax.Expression:
        """What follows `<-`, `return` or the like: a block only if it is on lines of its own."""
        if self.token.starts_line and self.token.column > self.offside:
            return self.block()
        layout = self.enter()
        result = self.expression()
        self.leave(layout)
        return result

    def _is_at_sign(self) -> bool:
        """`f -x` has an argument, while `f - x` and `f-x` are differences."""
        return self.token.kind in SIGNS and self.token.is_spaced and not self.peek().is_spaced

    def _is_at_delay(self) -> bool:
        """In backticks, or before `=` or `.`, it is still a name, such as that of a field."""
        token = self.token
        is_word = self.has_delays and (token.kind, token.text, token.width) == (NAME, "fby", 3)
        return is_word and not self.peek().kind.startswith(("=", "."))

    def _is_at_operator(self) -> bool:
        token = self.token
        if not (token.precedence or self._is_at_delay()) or not self.operator_continues():
            return False
        return not (token.starts_line and self._is_at_sign())

    def _binary(self) -> syntax.Expression:
        """With stacks of its own, so that a long chain takes no recursion."""
        operands = [self._term()]
        operators: list[Token] = []
        length = 0
        while self._is_at_operator():
            self.limit_chain(length := length + 1)
            operator = self.advance()
            if operator.kind == NAME:
                operator = replace(operator, precedence=Precedence.DELAY)
            tighter = operator.precedence + (operator.precedence in RIGHT_ASSOCIATIVE)
            while operators and operators[-1].precedence >= tighter:
                _combine(operators.pop(), operands)
            operators.append(operator)
            operands.append(self._term())
        while operators:
            _combine(operators.pop(), operands)
        return operands[0]

    def _term(self) -> syntax.Expression:
        """One that starts a line takes its arguments only from lines to its right."""
        if not self.token.starts_line or self.token.column == self.offside:
            return self.application()
        self.require_indented("an expression")
        offside, self.offside = self.offside, self.token.column
        result = self.application()
        self.offside = offside
        return result

    def application(self) -> syntax.Expression:
        start = self.token
        if start.kind in CONTROL_STARTS or (start.kind in SIGNS and not self.is_at_signed_number()):
            layout = self.enter()
            result = self.control() if start.kind in CONTROL_STARTS else self._negation()
            self.leave(layout)
            return result
        function = self.constant() if start.kind in SIGNS else self.atom()
        arguments = []
        while self.continues() and not self._is_at_delay():
            if self.token.kind in ATOM_STARTS:
                arguments.append(self.atom(is_argument=True))
            elif self._is_at_sign():
                arguments.append(self._signed_argument())
            elif self.token.kind in ("fun", "function") and not self.token.starts_line:
                message = f"as an argument, '{self.token.kind} ...' has to be in parentheses"
                raise self.error(self.token, message)
            else:
                break
        return syntax.Apply(function, tuple(arguments), start.location) if arguments else function

    def _negation(self) -> syntax.Expression:
        sign = self.advance()
        return syntax.Prefix("~" + sign.text, self._term(), sign.location)

    def _signed_argument(self) -> syntax.Expression:
        if self.is_at_signed_number():
            return self.constant()
        sign = self.advance()
        return syntax.Prefix("~" + sign.text, self.atom(is_argument=True), sign.location)


def _combine(operator: Token, operands: list[syntax.Expression]) -> None:
    right = operands.pop()
    operands[-1] = syntax.Infix(operator.text, operands[-1], right, operator.location)
