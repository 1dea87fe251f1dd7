"""A hypergraph as text, with wires numbered in order of appearance."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from clef.hypergraph.graph import Attributes, Hypergraph, Kind, Region, Wire


def show(graph: Hypergraph, callees: Mapping[str, str] | None = None) -> str:
    """`callees` gives other names to print for the functions that are called."""
    numbers: dict[Wire, int] = defaultdict(count().__next__)
    lines = []
    for function in graph.functions:
        lines.append(f"function {function.name}{_attributes(function.attributes)}")
        lines.extend(_region(function.body, numbers, callees or {}, "  "))
    for fact in graph.facts:
        lines.append(f"fact {fact.kind} {{{_wires(fact.members, numbers)}}} {list(fact.detail)}")
    for code, (exception, message, location) in enumerate(graph.failures, 1):
        lines.append(f"failure {code} {exception} {message!r} at {location}")
    return "\n".join(lines) + "\n"


def _attributes(attributes: Attributes) -> str:
    return "".join(f" {name}={value!r}" for name, value in sorted(attributes.items()))


def _wires(wires: Iterable[Wire], numbers: dict[Wire, int], *, typed: bool = False) -> str:
    return ", ".join(f"%{numbers[wire]}" + (f": {wire.type}" if typed else "") for wire in wires)


def _region(
    region: Region, numbers: dict[Wire, int], callees: Mapping[str, str], indent: str
) -> Iterator[str]:
    kind = "" if region.kind is Kind.ACYCLIC else f"{region.kind} "
    yield f"{indent}{kind}({_wires(region.parameters, numbers, typed=True)}) {{"
    for op in region.ops:
        outputs = _wires(op.outputs, numbers, typed=True) + " = " if op.outputs else ""
        inputs = _wires(op.inputs, numbers)
        attributes = op.attributes
        if callees and "resources" in attributes:
            attributes = {**attributes, "resources": ()}  # they follow from what is awaited
        for name in ("callee", "among") if op.name != "foreign" else ():
            if attributes.get(name) in callees:
                attributes = {**attributes, name: callees[attributes[name]]}
        yield f"{indent}  {outputs}{op.name}({inputs}){_attributes(attributes)}"
        for inner in op.regions:
            yield from _region(inner, numbers, callees, indent + "    ")
    yield f"{indent}}} -> ({_wires(region.results, numbers)})"
