"""A module of MLIR's, whose schedule has the text of each operation. Only the names are left."""

from collections import defaultdict
from itertools import count
from string import Template

from clef.emit.syntax import type_text
from clef.hypergraph.graph import Op, Region, Wire


def text_of(region: Region) -> str:
    numbers = count()
    names: dict[Wire | Op, str] = defaultdict(lambda: f"%v{next(numbers)}")

    def block(region: Region) -> str:
        typed = ", ".join(f"{names[wire]}: {type_text(wire.type)}" for wire in region.parameters)
        return "\n".join([f"^entry({typed}):", *map(operation, region.ops)])

    def operation(op: Op) -> str:
        parts = {"u": names[op]}
        parts.update((f"i{at}", names[wire]) for at, wire in enumerate(op.inputs))
        parts.update((f"o{at}", names[wire]) for at, wire in enumerate(op.outputs))
        parts.update((f"r{at}", block(each)) for at, each in enumerate(op.regions))
        return Template(op.attributes["text"]).substitute(parts)

    return "\n".join(map(operation, region.ops))
