"""The operations of `affine`."""

from clef.emit.writer import Writer
from clef.hypergraph.graph import Op


def write(writer: Writer, op: Op) -> None:
    raise NotImplementedError
