"""From the text of a Clef file to its surface tree.

The parser is one object in layers, each of which reads one part of the grammar and extends the one
before: `layout`, `annotations`, `patterns`, `atoms`, `operators`, `control`, `declarations`.
"""

from clef.frontends.clef import syntax
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.parsing.declarations import DeclarationParser
from clef.frontends.clef.parsing.lexer import tokenize
from clef.hypergraph.errors import Refusal
from clef.hypergraph.headroom import headroom


def parse(source: Source) -> syntax.File:
    """Raises a `Refusal` at the first error. `fby` is an operator unless the file binds it."""
    with headroom():
        tokens = tokenize(source)
        plain, delaying = DeclarationParser(source, tokens), DeclarationParser(source, tokens)
        delaying.has_delays = True
        if "fby" not in source.text:
            return plain.file()
        try:
            file = plain.file()
        except Refusal as refusal:
            try:
                return delaying.file()
            except Refusal as other:
                # The reading that got further is the one that was meant.
                raise (other if delaying.position >= plain.position else refusal) from None
        return file if _binds(file, "fby") else delaying.file()


def _binds(file: syntax.File, name: str) -> bool:
    pending: list[object] = [file]
    while pending:
        match each := pending.pop():
            case (
                syntax.NamePattern((bound,)) | syntax.AsPattern(_, bound)
                | syntax.CaseDeclaration(bound)
            ) if bound == name:  # fmt: skip
                return True
        pending += syntax.parts_of(each)
    return False
