"""The operations of `tiles`."""

from clef.emit.writer import Writer
from clef.hypergraph.graph import Function, Op


def write(writer: Writer, op: Op) -> None:
    raise NotImplementedError


def write_function(writer: Writer, function: Function) -> None:
    raise NotImplementedError
