"""Files, namespaces, modules and what they declare."""

from clef.frontends.clef import syntax
from clef.frontends.clef.parsing.control import ACCESS, ControlParser
from clef.frontends.clef.parsing.operators import EXPRESSION_STARTS
from clef.frontends.clef.parsing.tokens import END, NAME, UNSUPPORTED, VARIABLE, Token
from clef.hypergraph.errors import Location

type Attributes = tuple[syntax.Attribute, ...]

_STARTS = EXPRESSION_STARTS | {"[<", "type", "module", "open", "extern"}


class DeclarationParser(ControlParser):
    def file(self) -> syntax.File:
        declarations = self._declarations(0, may_have_header=True)
        if declarations and self.token.kind == "namespace":
            raise self.error(self.token, "a file with a namespace has to start with one")
        while self.token.kind == "namespace":
            location = self.advance().location
            self._refuse_recursive_module()
            path = self.path("the name of the namespace")
            path = path[1:] if path[0] == "global" else path
            declarations += (syntax.Module(path, self._declarations(0), (), False, True, location),)
        self.expect(END, "a declaration")
        return syntax.File(declarations, Location(self.source.name))

    def _declarations(
        self, floor: int, may_have_header: bool = False
    ) -> tuple[syntax.Declaration, ...]:
        """Those that line up with the first, from the column `floor` on."""
        layout, column = self.enter(), self.token.column
        declarations: list[syntax.Declaration] = []
        is_separated = True
        while self.is_from(floor) and self.token.kind not in ("namespace", "end", END):
            token = self.token
            if token.kind not in _STARTS or not (is_separated or token.starts_line):
                raise self.expected("a declaration" if token.starts_line else "the end of the line")
            if token.starts_line and token.column > column:
                raise self.misaligned(column)
            if token.starts_line and token.column < column:
                if floor:
                    raise self.misaligned(column)
                column = token.column
            self.offside = self.reach = column
            self.floor = min(column, token.margin)
            declarations.append(self._declaration(may_have_header and not declarations))
            is_separated = False
            while self.accept(";") or self.accept(";;"):
                is_separated = True
        self.leave(layout)
        return tuple(declarations)

    def _declaration(self, may_be_header: bool) -> syntax.Declaration:
        attributes = self.attributes()
        keyword = self.token
        match keyword.kind:
            case "let":
                let = self.let(attributes)
                if self.accept("in") and self.continues() and self.token.kind != END:
                    return syntax.Block((let,), self.block(), keyword.location)
                return let
            case "type":
                definitions = [self._type_definition(attributes)]
                while self.is_at_and(keyword):
                    definitions.append(self._type_definition(self.attributes()))
                return syntax.Types(tuple(definitions), keyword.location)
            case "module":
                return self._module(attributes, may_be_header)
            case "extern":
                return self._extern(attributes)
            case "open":
                self.advance()
                self.accept("type")
                location = self.token.location
                return syntax.Open(self.path("the name of a module"), location)
        if attributes and keyword.kind != "do":
            raise self.expected("a declaration after an attribute")
        return self.expression()

    def _is_private(self) -> bool:
        return self.token.kind in ACCESS and self.advance().kind == "private"

    def _refuse_recursive_module(self) -> None:
        if self.token.kind == "rec":
            raise self.unsupported(self.token, "recursive modules and namespaces")

    def _module(self, attributes: Attributes, may_be_header: bool) -> syntax.Declaration:
        keyword = self.advance()
        attributes += self.attributes()
        is_private = self._is_private()
        self._refuse_recursive_module()
        path = self.path("the name of the module")
        if may_be_header and self.token.kind != "=":
            declarations = self._declarations(0)
            return syntax.Module(
                path, declarations, attributes, is_private, False, keyword.location
            )
        self.expect("=", "'=' after the name of a module that is not the whole file")
        if self.token.kind == NAME and not self.token.starts_line:
            return syntax.ModuleAbbreviation(path[-1], self.path("a module"), keyword.location)
        if self.token.kind == "begin":
            opened = self.open()
            declarations = self._declarations(0)
            self.close(opened)
        else:
            self.floor = keyword.margin + 1
            self.require_indented("the declarations of the module")
            declarations = self._declarations(self.floor)
        return syntax.Module(path, declarations, attributes, is_private, False, keyword.location)

    def _extern(self, attributes: Attributes) -> syntax.Extern:
        keyword = self.advance()
        if not self.source.is_prelude:
            raise self.unsupported(keyword, "external functions ('extern')")
        is_private = self._is_private()
        location = self.token.location
        name = self.operator_name() or self.expect(NAME, "a name").text
        self.expect(":")
        return syntax.Extern(
            name, self.type(), self.constraints(), attributes, is_private, location
        )

    def _type_definition(self, attributes: Attributes) -> syntax.TypeDefinition:
        keyword = self.advance()
        attributes += self.attributes()
        is_private = self._is_private()
        parameters: tuple[syntax.TypeVariable, ...] = ()
        if self.token.kind == VARIABLE:
            parameters = (self.type_variable(),)
        elif self.accept("("):
            parameters = self.type_variables()
            self.expect(")")
        name = self.token
        self.path("the name of the type")
        later, constraints = self.type_parameters()
        constraints += self.constraints()
        self._is_private()
        if self.token.kind == "(":
            raise self.unsupported(name, "classes")
        if self.token.kind == "with":
            raise self.unsupported(self.token, "type extensions ('with')")
        self.expect_symbol("=")
        body = self._type_body(keyword)
        if self.token.kind == "with":
            raise self.unsupported(self.token, "members ('with')")
        if self.token.kind in UNSUPPORTED:
            raise self.expected("")
        return syntax.TypeDefinition(
            name.text, parameters + later, constraints, body, attributes, is_private, name.location
        )

    def _type_body(self, keyword: Token) -> syntax.RecordBody | syntax.UnionBody | syntax.Type:
        self._is_private()
        start = self.token
        self.floor = keyword.margin + (start.kind not in ("|", "{"))
        self.require_indented("the definition of the type")
        if start.kind == "{":
            opened = self.open()
            if not (fields := self.items(self._record_field, "}")):
                raise self.expected("the name of a field")
            self.close(opened)
            return syntax.RecordBody(fields, start.location)
        if self.accept("|") or (start.kind == NAME and self.peek().kind in ("|", "of", "=")):
            cases = [self._case()]
            while self.accept("|"):
                cases.append(self._case())
            return syntax.UnionBody(tuple(cases), start.location)
        return self.type()

    def _record_field(self) -> syntax.FieldDeclaration:
        self.attributes()
        is_mutable = self.accept("mutable")
        name = self.expect(NAME, "the name of a field")
        self.expect(":")
        return syntax.FieldDeclaration(name.text, self.type(), is_mutable, name.location)

    def _case(self) -> syntax.CaseDeclaration:
        self.attributes()
        name = self.expect(NAME, "the name of a case")
        if self.token.kind == "=":
            raise self.unsupported(self.token, "enumerations")
        fields = []
        if self.accept("of"):
            fields.append(self._case_member())
            while self.accept("*"):
                fields.append(self._case_member())
        if self.token.kind == "->":
            raise self.error(
                self.token, "the type of a function in a case has to be in parentheses"
            )
        return syntax.CaseDeclaration(name.text, tuple(fields), name.location)

    def _case_member(self) -> syntax.FieldDeclaration:
        location, name = self.token.location, ""
        if self.token.kind == NAME and self.peek().kind == ":":
            name = self.advance().text
            self.advance()
        return syntax.FieldDeclaration(name, self.applied_type(), False, location)
