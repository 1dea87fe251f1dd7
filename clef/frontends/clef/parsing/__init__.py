"""From the text of a Clef file to its surface tree.

The parser is one object in layers, each of which reads one part of the grammar and extends the one
before: `layout`, `annotations`, `patterns`, `atoms`, `operators`, `control`, `declarations`.
"""

from clef.frontends.clef import syntax
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.parsing.declarations import DeclarationParser
from clef.frontends.clef.parsing.lexer import tokenize
from clef.hypergraph.headroom import headroom


def parse(source: Source) -> syntax.File:
    """Raises a `Refusal` at the first error."""
    with headroom():
        return DeclarationParser(source, tokenize(source)).file()
