"""From egglog text to `syntax.py`, through egglog's own parser."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from egglog import bindings

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.inputs import Text
from clef.hypergraph.limits import EGG_NESTING
from clef.proofs.syntax import (
    TOKENS,
    Call,
    Command,
    Declaration,
    Expression,
    Meaning,
    Rule,
    RuleText,
    Variable,
    call,
    show,
)

DEEPEST_NESTING = EGG_NESTING.most
# Prose that happens to start with the word has no second parenthesis after the first.
_MEANS = re.compile(r";+[ \t]*means[ \t]+(\([^()]*\)[ \t]*\(.*)")
_PLACE = re.compile(r"In (\d+):(\d+)-[\d:]+ of (.*?) from (\d+),(\d+): (.*)", re.DOTALL)


def read(text: str, file: str) -> RuleText:
    reader = _Reader()
    for location, word, command in commands(text, file):
        reader.add(location, word, command)
    return RuleText(
        tuple(reader.rules),
        reader.declarations,
        reader.sorts,
        reader.globals,
        tuple(reader.rulesets),
        tuple(reader.commands),
    )


def meanings(text: str, file: str) -> Iterator[Meaning]:
    """What the `; means` comments say."""
    locate = Text(file, text).locate
    for token in TOKENS.finditer(text):
        if stated := _MEANS.match(token[0]):
            location = Location(file, locate(token.start()).line)
            try:
                (rule,) = read(f"(rule ({stated[1]}\n) ())", file).rules
            except (ClefError, ValueError):
                raise ClefError("this `; means` comment cannot be read", location) from None
            yield Meaning(rule.query[0], rule.query[1:], location)


def commands(text: str, file: str) -> Iterator[tuple[Location, str, Any]]:
    """egglog's commands, each with the place and the first word of its top-level form."""
    parser = bindings.EGraph()
    for location, word, form in _forms(text, file):
        try:
            parsed = parser.parse_program(form, f"{file} from {location.line},{location.column}")
        except bindings.EggSmolError as error:
            cause, place = explain(error)
            raise ClefError(cause, place or location) from None
        yield from ((location, word, command) for command in parsed)


def explain(error: BaseException) -> tuple[str, Location | None]:
    """egglog's message, and its place."""
    text = getattr(error, "context", None) or str(error)
    if not (match := _PLACE.search(text)):
        return text, None
    quoted, _, cause = match[6].rstrip().rpartition("\n")
    detail = f"{cause.strip()}, in {' '.join(quoted.split())[:120]}" if quoted.strip() else cause
    # Each form is parsed alone, under a name that says where it starts.
    line, column, first_line, first_column = map(int, match.group(1, 2, 4, 5))
    return detail, Location(
        match[3], first_line + line - 1, column + (first_column - 1) * (line == 1)
    )


def _forms(text: str, file: str) -> Iterator[tuple[Location, str, str]]:
    """The place, the first word and the text of each top-level form."""
    place = Text(file, text).locate
    depth, start, word = 0, 0, ""
    for token in re.finditer(TOKENS.pattern + '|"', text, TOKENS.flags):
        if token[0][0] == ";":
            continue
        start, word = (start, word or token[0]) if depth else (token.start(), "")
        depth += (token[0] == "(") - (token[0] == ")")
        if depth > EGG_NESTING.most:
            raise EGG_NESTING.refusal(place(start))
        if depth <= 0:
            yield place(start), word, text[start : token.end()]
            depth = 0
    if depth:
        yield place(start), word, text[start:]


def expression(node: Any) -> Expression:
    match node:
        case bindings.Var():
            return Variable(node.name)
        case bindings.Call():
            return Call(node.name, tuple(map(expression, node.args)))
        case bindings.Lit():
            return getattr(node.value, "value", None)
        case bindings.Eq():
            return call("=", expression(node.left), expression(node.right))
        case bindings.Union():
            return call("union", expression(node.lhs), expression(node.rhs))
        case bindings.Let():
            return call("let", Variable(node.lhs), expression(node.rhs))
        case bindings.Set():
            row = Call(node.lhs, tuple(map(expression, node.args)))
            return call("set", row, expression(node.rhs))
        case bindings.Change():
            word = "subsume" if isinstance(node.change, bindings.Subsume) else "delete"
            return call(word, Call(node.sym, tuple(map(expression, node.args))))
        case bindings.Panic():
            return call("panic", node.msg)
    return expression(node.expr)


def rule_of(command: Any, location: Location) -> Rule | None:
    """The rule that a command is, if it is one."""
    unnamed = f"{location.file}:{location.line}"
    match command:
        case bindings.RuleCommand():
            rule = command.rule
            query, actions = (tuple(map(expression, each)) for each in (rule.body, rule.head))
            return Rule(rule.name or unnamed, location, "rule", query, actions, rule.ruleset)
        case bindings.RewriteCommand() | bindings.BiRewriteCommand():
            rewrite = command.rewrite
            left, right = expression(rewrite.lhs), expression(rewrite.rhs)
            query = (left, *map(expression, rewrite.conditions))
            actions = (call("union", left, right),)
            form: Literal["rewrite", "birewrite"] = "birewrite"
            if isinstance(command, bindings.RewriteCommand):
                form, actions = "rewrite", actions + (call("subsume", left),) * command.subsume
            return Rule(rewrite.name or unnamed, location, form, query, actions, command.name)
        case bindings.ActionCommand():
            action = expression(command.action)
            return Rule(show(action), location, "action", (), (action,))
    return None


class _Reader:
    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.declarations: dict[str, Declaration] = {}
        self.sorts: dict[str, Call | None] = {}
        self.globals: dict[str, Expression] = {}
        self.rulesets: list[str] = []
        self.commands: list[Command] = []

    def add(self, location: Location, word: str, command: Any) -> None:
        if rule := rule_of(command, location):
            self.rules.append(rule)
            match rule.form, rule.actions:
                case "action", [Call("let", (name, value))]:
                    self.globals[name.name] = value
            return
        match command:
            case bindings.Datatype():
                self._datatype(command.name, command.variants, location)
            case bindings.Datatypes():
                for _, name, content in command.datatypes:
                    if isinstance(content, bindings.SubVariants):
                        self._datatype(name, content.variants, location)
                    else:
                        self.sorts[name] = Call(content.name, tuple(map(expression, content.args)))
            case bindings.Sort():
                made = command.presort_and_args
                self.sorts[command.name] = made and Call(made[0], tuple(map(expression, made[1])))
            case bindings.AddRuleset():
                self.rulesets.append(command.name)
            case bindings.Include():
                self.commands.append(Command(word, location, (command.path,)))
            case bindings.UnstableCombinedRuleset():
                self.commands.append(Command(word, location, (command.name, *command.rulesets)))
            case _ if declared := _declaration(command, location):
                self.declarations[declared[0]] = declared[1]
            case _:
                self.commands.append(Command(word, location))

    def _datatype(self, name: str, variants: list[Any], location: Location) -> None:
        self.sorts[name] = None
        for each in variants:
            self.declarations[each.name] = Declaration(
                "constructor", tuple(each.types), name, location
            )


def _declaration(command: Any, location: Location) -> tuple[str, Declaration] | None:
    match command:
        case bindings.Relation():
            return command.name, Declaration("relation", tuple(command.inputs), "Unit", location)
        case bindings.Constructor(schema=schema):
            inputs = tuple(schema.input)
            return command.name, Declaration("constructor", inputs, schema.output, location)
        case bindings.FunctionCommand(schema=schema):
            merge = None if command.merge is None else expression(command.merge)
            inputs = tuple(schema.input)
            return command.name, Declaration("function", inputs, schema.output, location, merge)
        case bindings.UserDefined(name="primitive"):
            match [*map(expression, command.args)]:
                case [Variable(name), Call(first, others), Variable(output), body]:
                    inputs = (first, *(getattr(each, "name", "") for each in others))
                    return name, Declaration("primitive", inputs, output, location, body)
                case [Variable(name), None, Variable(output), body]:
                    return name, Declaration("primitive", (), output, location, body)
    return None
