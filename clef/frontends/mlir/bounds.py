"""The limits on MLIR's text. Its own parser and printer recurse, and have none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from clef.hypergraph.inputs import JSON_STRING, Text
from clef.hypergraph.limits import MLIR_EXPANSION, MLIR_NESTING, MLIR_NUMBER, MLIR_OPERATORS

_PROSE = re.compile(rf"{JSON_STRING}|//.*")
_LONG_NUMBER = re.compile(rf"(?<![0-9a-fA-F])[0-9a-fA-F]{{{MLIR_NUMBER.most + 1}}}")
# No affine expression holds one of these signs.
_LONG_STRETCH = re.compile(rf"(?<![^,:=<>{{}}])[^,:=<>{{}}]{{{MLIR_OPERATORS.most + 1},}}")
_OPERATOR = re.compile(r"[-+*]|\b(?:floordiv|ceildiv|mod)\b")
_TOKEN = re.compile(r"->|[<>]=|[(\[{<>}\])\n]|(?P<alias>[#!][\w$.-]++)(?P<defined>\s*+=\s*+)?")


@dataclass
class _Alias:
    """Its measures with the aliases in it written out, as the generic form has them."""

    start: int
    size: int = 0
    depth: int = 0


def require_within_limits(text: Text) -> None:
    code = _PROSE.sub(lambda found: " " * len(found[0]), text.content)
    if found := _LONG_NUMBER.search(code):
        raise MLIR_NUMBER.refusal(text.locate(found.start()))
    for found in _LONG_STRETCH.finditer(code):
        if len(_OPERATOR.findall(found[0])) > MLIR_OPERATORS.most:
            raise MLIR_OPERATORS.refusal(text.locate(found.start()))
    aliases: dict[str, _Alias] = {}
    whole = _Alias(0, len(code))
    # An operation's location may be an alias that is defined further down.
    for use, depth in [*_uses_in_operations(text, code, aliases)]:
        _add(text, whole, aliases.get(use["alias"]), depth, use.start())


def _uses_in_operations(
    text: Text, code: str, aliases: dict[str, _Alias]
) -> Iterator[tuple[re.Match[str], int]]:
    """Each with its depth. `aliases` gains the definitions."""
    opened: list[str] = []
    defining: _Alias | None = None
    for token in _TOKEN.finditer(code):
        sign = token[0]
        if not opened and (sign == "\n" or token["defined"]):
            if defining:
                defining.size += token.start() - defining.start
            defining = None
            if token["defined"]:
                defining = aliases[token["alias"]] = _Alias(token.end())
        elif token["alias"] and defining:
            _add(text, defining, aliases.get(token["alias"]), len(opened), token.start())
        elif token["alias"]:
            yield token, len(opened)
        elif sign in "([{<":
            opened.append(sign)
            if len(opened) > MLIR_NESTING.most:
                raise MLIR_NESTING.refusal(text.locate(token.start()))
            if defining:
                defining.depth = max(defining.depth, len(opened))
        elif sign in ")]}":
            # An angle that is still open was a comparison.
            while opened and opened.pop() == "<":
                pass
        elif sign == ">" and opened[-1:] == ["<"]:
            opened.pop()


def _add(text: Text, user: _Alias, used: _Alias | None, depth: int, offset: int) -> None:
    if used:
        user.size, user.depth = user.size + used.size, max(user.depth, depth + used.depth)
        for limit, amount in ((MLIR_EXPANSION, user.size), (MLIR_NESTING, user.depth)):
            if amount > limit.most:
                raise limit.refusal(text.locate(offset))
