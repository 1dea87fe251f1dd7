"""The text of one function so far: its names, its lines and their places."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count

from clef.emit.syntax import quoted, symbol, type_text
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Function, Op, Region, Wire

INTERNAL = "llvm.linkage = #llvm.linkage<internal>"

_file_text = cache(quoted)


def types_text(wires: Iterable[Wire]) -> str:
    return ", ".join(type_text(wire.type) for wire in wires)


class Writer(ABC):
    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self._serials = count()
        self.names: dict[Wire, str] = defaultdict(self.fresh)
        self.lines: list[str] = []
        self._indent = "  "
        self._place = ""

    def fresh(self) -> str:
        return f"%v{next(self._serials)}"

    def listed(self, wires: Iterable[Wire]) -> str:
        return ", ".join(self.names[wire] for wire in wires)

    def typed(self, wires: Iterable[Wire]) -> str:
        return ", ".join(f"{self.names[wire]}: {type_text(wire.type)}" for wire in wires)

    def line(self, text: str) -> None:
        self.lines.append(self._indent + text + ("" if text.endswith(("{", ":")) else self._place))

    def value(self, text: str) -> str:
        name = self.fresh()
        self.line(f"{name} = {text}")
        return name

    def index(self, wire: Wire) -> str:
        return self.value(f"arith.index_cast {self.names[wire]} : i64 to index")

    def block(self, region: Region, terminator: str, results: Sequence[Wire]) -> None:
        outer = self._indent, self._place
        self._indent += "  "
        for op in region.ops:
            file, line, column = op.location
            self._place = f" loc({_file_text(file)}:{line}:{column})" if file else ""
            try:
                self.op(op)
            except KeyError as missing:
                raise MalformedGraphError(
                    f"{op.name}: the attribute {missing} is missing", op.location
                ) from None
        self._place = outer[1]
        self.line(
            f"{terminator} {self.listed(results)} : {types_text(results)}"
            if results
            else terminator
        )
        self._indent = outer[0]

    def func(self, function: Function, signature: str, marks: Sequence[str]) -> None:
        """A whole `func.func`. It is private if it is marked `INTERNAL`."""
        head = f"{'private ' * (INTERNAL in marks)}{symbol(function.name)}{signature}"
        attributes = f" attributes {{{', '.join(marks)}}}" if marks else ""
        self.line(f"func.func {head}{attributes} {{")
        self.block(function.body, "func.return", function.body.results)
        self.line("}")

    @abstractmethod
    def op(self, op: Op) -> None: ...
