"""Very long regions are cut into functions, because LLVM's time is quadratic in a function's size.

A value that outlives its piece goes through a cell in memory, so that what is left of the region
is a short row of calls however many values are alive.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.rewriter import renamed
from clef.hypergraph.types import I64, Buffer, Type, Vector

LONGEST_REGION = 1500
PIECE = 400
_CONSTANTS = ("constant", "text", "data")


def split(graph: Hypergraph) -> Hypergraph:
    functions = []
    for function in graph.functions:
        if "dialect" in function.attributes:
            functions.append(function)
            continue
        splitter = _Splitter(function)
        functions += [replace(function, body=splitter.region(function.body)), *splitter.pieces]
    return replace(graph, functions=tuple(functions))


class _Splitter:
    def __init__(self, function: Function) -> None:
        self._name = function.name
        self._constants = {op.output: op for op in function.body.walk() if op.name in _CONSTANTS}
        self._size: dict[Op, int] = {}
        self.pieces: list[Function] = []

    def region(self, region: Region) -> Region:
        ops = [
            replace(op, regions=tuple(map(self.region, op.regions))) if op.regions else op
            for op in region.ops
        ]
        for op in ops:
            inner = sum(self._size.get(each, 1) for region in op.regions for each in region.ops)
            self._size[op] = int(op.name != "constant") + inner
        if sum(self._size[op] for op in ops) > LONGEST_REGION:
            ops = self._calls(ops, region.results)
        return replace(region, ops=tuple(ops))

    def _cut(self, ops: Sequence[Op]) -> Iterator[Region]:
        piece: list[Op] = []
        size = 0
        for op in ops:
            if piece and size + self._size[op] > PIECE:
                yield Region((), tuple(piece), ())
                piece, size = [], 0
            piece.append(op)
            size += self._size[op]
        yield Region((), tuple(piece), ())

    def _calls(self, ops: Sequence[Op], results: Sequence[Wire]) -> list[Op]:
        constants = [op for op in ops if op.name in _CONSTANTS]
        pieces = [*self._cut([op for op in ops if op.name not in _CONSTANTS])]
        later = {*results, *(wire for piece in pieces for wire in piece.captures)}
        cells = _Cells(
            [wire for piece in pieces for op in piece.ops for wire in op.outputs if wire in later]
        )
        calls = [self._outline(piece, later, cells) for piece in pieces]
        loads = [
            op for wire in dict.fromkeys(results) if wire in cells.place for op in cells.load(wire)
        ]
        return [*constants, *cells.allocate(), *calls, *loads, *cells.free()]

    def _outline(self, piece: Region, later: set[Wire], cells: "_Cells") -> Op:
        made = [wire for op in piece.ops for wire in op.outputs if wire in later]
        ops = [self._constants[wire] for wire in piece.captures if wire in self._constants]
        ops += [op for wire in piece.captures if wire in cells.place for op in cells.load(wire)]
        ops += [
            *piece.ops,
            *(op for wire in made if wire in cells.place for op in cells.store(wire)),
        ]
        outputs = tuple(wire for wire in made if wire not in cells.place)
        inputs = Region((), tuple(ops), outputs).captures
        name = f"{self._name}.piece{len(self.pieces)}"
        body = renamed(Region(inputs, tuple(ops), outputs), {})
        self.pieces.append(Function(name, body, {"public": False, "no_inline": True}))
        return Op("call", inputs, outputs, {"callee": name}, (), piece.ops[0].location)


class _Cells:
    """A buffer for each type. Vectors stay in registers."""

    def __init__(self, wires: Sequence[Wire]) -> None:
        self._counts: dict[Type, int] = defaultdict(int)
        self.place: dict[Wire, int] = {}
        for wire in wires:
            if not isinstance(wire.type, Vector):
                self.place[wire] = self._counts[wire.type]
                self._counts[wire.type] += 1
        self._buffers = {type_: Wire(Buffer(type_)) for type_ in self._counts}

    def allocate(self) -> Iterator[Op]:
        for type_, buffer in self._buffers.items():
            yield (count := _integer(self._counts[type_]))
            yield Op("allocate", count.outputs, (buffer,))

    def free(self) -> list[Op]:
        return [Op("free", (buffer,)) for buffer in self._buffers.values()]

    def load(self, wire: Wire) -> list[Op]:
        at = _integer(self.place[wire])
        return [at, Op("load", (self._buffers[wire.type], at.output), (wire,))]

    def store(self, wire: Wire) -> list[Op]:
        at = _integer(self.place[wire])
        return [at, Op("store", (wire, self._buffers[wire.type], at.output))]


def _integer(value: int) -> Op:
    return Op("constant", (), (Wire(I64),), {"value": value})
