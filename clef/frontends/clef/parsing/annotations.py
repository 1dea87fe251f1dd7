"""Types, their parameters and constraints, and attributes."""

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing.layout import Cursor
from clef.frontends.clef.parsing.tokens import NAME, STRING, VARIABLE

# How far ahead a `>` may be for `a<` to start type arguments. It keeps parsing linear.
_LONGEST_TYPE_ARGUMENTS = 100
_IN_TYPES = frozenset({NAME, VARIABLE, "_", ".", ",", "*", "->", "#", "/", "^"})


class AnnotationParser(Cursor):
    def type(self) -> syntax.Type:
        layout, start = self.enter(), self.token
        elements = [self.applied_type()]
        while self.accept("*"):
            elements.append(self.applied_type())
        result = syntax.TupleType(tuple(elements), start.location) if elements[1:] else elements[0]
        if self.accept("->"):
            result = syntax.FunctionType(result, self.type(), start.location)
        self.leave(layout)
        return result

    def applied_type(self) -> syntax.Type:
        """One with no `*` or `->` outside brackets."""
        result, length = self._atomic_type(), 0
        while not (token := self.token).starts_line:
            if token.kind == NAME:
                result = syntax.NamedType(self.path("a type"), (result,), token.location)
            elif self.accept("["):
                if self.token.kind == ",":
                    raise self.unsupported(token, "arrays of several dimensions")
                self.expect("]")
                result = syntax.NamedType(("array",), (result,), token.location)
            else:
                break
            self.limit_chain(length := length + 1)
        return result

    def _atomic_type(self) -> syntax.Type:
        token = self.token
        if token.kind == NAME:
            path = self.path("a type")
            arguments = self.type_arguments() if self.token.kind in ("<", "<^") else ()
            return syntax.NamedType(path, arguments, token.location)
        if token.kind in (VARIABLE, "^"):
            return self.type_variable()
        if self.accept("_"):
            return syntax.AnyType(token.location)
        if token.kind == "#" and self.peek().kind != "#":
            self.advance()
            return syntax.FlexibleType(self._atomic_type(), token.location)
        if token.kind != "(":
            raise self.expected("a type")
        opened = self.open()
        types = self._types()
        self.close(opened)
        if len(types) == 1:
            return types[0]
        location = self.token.location
        return syntax.NamedType(self.path("the name of a generic type"), types, location)

    def _types(self) -> tuple[syntax.Type, ...]:
        types = [self.type()]
        while self.accept(","):
            types.append(self.type())
        return tuple(types)

    def type_arguments(self) -> tuple[syntax.Type, ...]:
        self.expect_symbol("<")
        types = self._types()
        if self.token.kind in ("/", "^"):
            raise self.unsupported(self.token, "units of measure")
        self.expect_symbol(">", "',' or '>'")
        return types

    def is_at_type_arguments(self) -> bool:
        """As in F#: `<` touches what is before it, and only a type's tokens lead to its `>`."""
        if self.token.kind != "<" or self.token.is_spaced:
            return False
        angles, brackets = 1, 0
        for distance in range(1, _LONGEST_TYPE_ARGUMENTS):
            token = self.peek(distance)
            kind = token.kind
            brackets += (kind in ("(", "[")) - (kind in (")", "]"))
            if token.starts_line or brackets < 0:
                return False
            if kind.startswith(">"):
                rest = kind.lstrip(">")
                angles -= len(kind) - len(rest)
                if angles <= 0:
                    following = self.peek(distance + 1)
                    is_operand = not following.is_spaced and following.text[:1].isalnum()
                    return not angles and not brackets and (rest == "." or not (rest or is_operand))
            elif kind == "<":
                angles += 1
            elif kind not in _IN_TYPES and kind not in ("(", "[", ")", "]"):
                return False
        return False

    def type_variable(self) -> syntax.TypeVariable:
        if self.token.kind == "^":
            raise self.unsupported(self.token, "statically resolved type parameters ('^a')")
        if self.token.kind == "[<":
            self.attributes()
        token = self.expect(VARIABLE, "a type variable, such as 'a")
        return syntax.TypeVariable(token.text, token.location)

    def type_variables(self) -> tuple[syntax.TypeVariable, ...]:
        variables = [self.type_variable()]
        while self.accept(","):
            variables.append(self.type_variable())
        return tuple(variables)

    def type_parameters(
        self,
    ) -> tuple[tuple[syntax.TypeVariable, ...], tuple[syntax.Constraint, ...]]:
        """`<'a, 'b when ...>`, if that comes next."""
        if self.token.kind not in ("<", "<^"):
            return (), ()
        self.expect_symbol("<")
        variables, constraints = self.type_variables(), self.constraints()
        self.expect_symbol(">", "',' or '>'")
        return variables, constraints

    def constraints(self) -> tuple[syntax.Constraint, ...]:
        constraints: list[syntax.Constraint] = []
        keyword = "when"
        while self.token.kind == keyword and (not constraints or self.peek().kind == VARIABLE):
            self.advance()
            variable, keyword = self.type_variable(), "and"
            if self.token.kind == ":>":
                raise self.unsupported(self.token, "subtype constraints (':>')")
            self.expect(":")
            if self.token.kind == "(":
                raise self.unsupported(self.token, "member constraints")
            name = self.expect(NAME, "a constraint, such as 'comparison'")
            constraints.append(syntax.Constraint(variable, name.text, variable.location))
        return tuple(constraints)

    def attributes(self) -> tuple[syntax.Attribute, ...]:
        attributes: list[syntax.Attribute] = []
        while self.accept("[<"):
            attributes.append(self._attribute())
            while self.accept(";"):
                attributes.append(self._attribute())
            self.expect(">", "'>]'")
            self.expect("]", "'>]'")
        return tuple(attributes)

    def _attribute(self) -> syntax.Attribute:
        if self.peek().kind == ":":  # a target, as in `assembly:`
            self.advance()
            self.advance()
        start = self.token
        name = self.path("the name of an attribute")[-1].removesuffix("Attribute")
        if name == "Measure":
            raise self.unsupported(start, "units of measure")
        arguments = []
        if self.token.kind in ("(", STRING):
            last = self.token.closer or self.position
            while self.position <= last:
                if (token := self.advance()).kind == STRING:
                    arguments.append(token.text)
        return syntax.Attribute(name, tuple(arguments), start.location)
