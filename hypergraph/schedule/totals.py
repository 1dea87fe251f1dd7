"""A loop's totals, when parts of it run apart and each starts from nothing."""

from collections.abc import Sequence

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import identity_of
from clef.hypergraph.types import Buffer, Type, element_of


def unit(builder: Builder, combine: str, type_: Type) -> Wire:
    return builder.constant(identity_of(combine, element_of(type_)), type_)


class Partials:
    """For each total, a buffer with a place for each part."""

    def __init__(self, builder: Builder, parts: Wire, combiners: Sequence[str], initial: Wires):
        self._builder, self._parts, self._initial = builder, parts, initial
        self._combiners = combiners
        self.buffers = [builder.add("allocate", [parts], [Buffer(w.type)])[0] for w in initial]

    def units(self) -> list[Wire]:
        pairs = zip(self._combiners, self._initial, strict=True)
        return [unit(self._builder, combine, wire.type) for combine, wire in pairs]

    def gathered(self) -> Wires:
        """The parts are combined in order, and the buffers are freed."""
        builder = self._builder

        def gather(part: Wire, *totals: Wire) -> Wires:
            return [
                builder.scalar(name, total, builder.add("load", [buffer, part], [total.type])[0])
                for name, total, buffer in zip(self._combiners, totals, self.buffers, strict=True)
            ]

        totals = builder.counted(self._parts, self._initial, gather) if self._initial else ()
        for buffer in self.buffers:
            builder.add("free", [buffer])
        return totals
