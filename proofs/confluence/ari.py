"""The ARI format of the Confluence Competition: `TRS`, and the many-sorted `MSTRS`."""

import re
from dataclasses import dataclass, field

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.inputs import Text
from clef.hypergraph.limits import ARI_NESTING
from clef.proofs.confluence.systems import MAX_INPUT_SIZE, Profile, Rule, System
from clef.proofs.confluence.terms import Term, apply, variable

_TOKEN = re.compile(r"(?P<space>\s+|;[^\n]*)|[()]|\|[^|]*\||[^\s();|]+|\|")
_ONE_SORT = ""


@dataclass(frozen=True)
class _Node:
    location: Location
    word: str | None = None  # None for a list
    items: "list[_Node]" = field(default_factory=list)

    @property
    def name(self) -> str:
        """Bars only quote: `|f|` and `f` are one name."""
        if self.word is None:
            raise ClefError("expected a name, not a list", self.location)
        return self.word.strip("|")


def read_ari(text: str, file_name: str) -> System:
    commands = _parse(text, file_name)
    if not commands or [item.word for item in commands[0].items[:1]] != ["format"]:
        place = commands[0].location if commands else Location(file_name)
        raise ClefError("an ARI file starts with (format TRS)", place)
    reader = _Reader(_is_sorted(commands[0]))
    rules = []
    for command in commands[1:]:
        match [item.word for item in command.items]:
            case ["sort", str()] if reader.is_sorted:
                reader.sorts.add(command.items[1].name)
            case ["fun", str(), _]:
                reader.declare(*command.items[1:])
            case ["rule", _, _] | ["rule", _, _, ":cost", str()]:
                rules.append(command.items[1:3])
            case ["fun" | "rule" as word, *_]:
                shape = "(fun NAME ARITY)" if word == "fun" else "(rule LEFT RIGHT)"
                raise ClefError(f"expected {shape}, with nothing after it", command.location)
            case _:
                raise ClefError("expected (fun ...) or (rule ...)", command.location)
    return System(
        tuple(reader.rule(f"rule {number}", *sides) for number, sides in enumerate(rules, 1)),
        dict(reader.symbols.values()) if reader.is_sorted else {},
    )


def _is_sorted(header: _Node) -> bool:
    match [item.word for item in header.items[1:]]:
        case ["TRS" | "MSTRS" as name] | ["TRS" | "MSTRS" as name, ":number", "1"]:
            return name == "MSTRS"
        case [str(), *_] as words:
            stated = " ".join(word or "(...)" for word in words)
            message = f"the format {stated} is not supported; TRS and MSTRS are"
            raise ClefError(message, header.location)
    raise ClefError("expected (format TRS)", header.location)


def _parse(text: str, file_name: str) -> list[_Node]:
    stack = [_Node(Location(file_name))]
    locate = Text(file_name, text).locate
    for token in _TOKEN.finditer(text):
        word, location = token.group(), locate(token.start())
        if word == "(":
            ARI_NESTING.require(len(stack) - 1, location)
            stack.append(_Node(location))
            stack[-2].items.append(stack[-1])
        elif word == "|" or (word == ")" and len(stack) == 1):
            raise ClefError(f"this `{word}` has no partner", location)
        elif word == ")":
            stack.pop()
        elif not token.group("space"):
            stack[-1].items.append(_Node(location, word))
    if len(stack) > 1:
        raise ClefError("this `(` is never closed", stack[1].location)
    # Earlier editions of the format kept credits in commands of their own.
    return [n for n in stack[0].items if not n.items or n.items[0].word != "meta-info"]


class _Reader:
    def __init__(self, is_sorted: bool) -> None:
        self.is_sorted = is_sorted
        self.sorts: set[str] = set()
        self.symbols: dict[str, tuple[str, Profile]] = {}  # by name: its spelling and profile

    def declare(self, symbol: _Node, kind: _Node) -> None:
        if symbol.name in self.symbols:
            raise ClefError(f"{symbol.word} is declared twice", symbol.location)
        if not self.is_sorted:
            if not re.fullmatch("[0-9]{1,4}", kind.word or ""):
                raise ClefError("an arity is a whole number below 10,000", kind.location)
            sorts = [_ONE_SORT] * (int(kind.name) + 1)
        elif kind.word is not None:
            sorts = [self._sort(kind)]
        elif len(kind.items) > 1 and kind.items[0].word == "->":
            sorts = [self._sort(item) for item in kind.items[1:]]
        else:
            raise ClefError("expected a sort, or (-> SORT ... SORT)", kind.location)
        self.symbols[symbol.name] = str(symbol.word), Profile(tuple(sorts[:-1]), sorts[-1])

    def _sort(self, node: _Node) -> str:
        if node.name not in self.sorts:
            raise ClefError(f"the sort {node.word} is not declared", node.location)
        return node.name

    def rule(self, name: str, left: _Node, right: _Node) -> Rule:
        heads = [side.items[0] if side.items else side for side in (left, right)]
        known = (self.symbols.get(head.name) for head in heads if head.word is not None)
        sort = next((symbol[1].result for symbol in known if symbol), _ONE_SORT)
        sorts: dict[str, str] = {}
        sides = [self._term(side, sort, sorts) for side in (left, right)]
        if any(side.size > MAX_INPUT_SIZE for side in sides):
            raise ClefError(f"a term has more than {MAX_INPUT_SIZE:,} symbols", left.location)
        return Rule(name, sides[0], sides[1])

    def _term(self, node: _Node, sort: str, sorts: dict[str, str]) -> Term:
        head, *arguments = node.items or [node]
        if head.name not in self.symbols:
            if node.items:
                raise ClefError(f"the function {head.word} is not declared", head.location)
            if sorts.setdefault(head.name, sort) != sort:
                raise ClefError(f"the variable {head.word} has two sorts", head.location)
            return variable(head.name)
        spelling, profile = self.symbols[head.name]
        if len(arguments) != len(profile.arguments):
            message = f"{spelling} has arity {len(profile.arguments)}, not {len(arguments)}"
            raise ClefError(message, node.location)
        if profile.result != sort:
            raise ClefError(f"{spelling} has sort {profile.result}, not {sort}", node.location)
        pairs = zip(arguments, profile.arguments, strict=True)
        return apply(spelling, tuple([self._term(each, inner, sorts) for each, inner in pairs]))
