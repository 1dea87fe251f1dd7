"""The hypergraph file format: JSON, with a version.

Regions stand in one flat table, inner ones first, so that the depth of a program is not the
depth of its file. Wires are positions in the table of types, and locations are a side table.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from clef.hypergraph.errors import Location, MalformedGraphError, Refusal
from clef.hypergraph.graph import Failure, Function, Hypergraph, JointFact, Kind, Op, Region, Wire
from clef.hypergraph.headroom import headroom
from clef.hypergraph.inputs import Text, require_shallow
from clef.hypergraph.limits import AXES, DATA_NESTING, GRAPH_BYTES, REGION_NESTING
from clef.hypergraph.types import Array, Type, parse_type
from clef.hypergraph.verifier import verify

VERSION = 1

type _Positions = list[NonNegativeInt]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["clef-hypergraph"]
    version: Literal[1]
    script: bool
    scheduled: bool
    wires: list[str]
    locations: list[tuple[str, int, int]]
    # kind, parameters, operations (name, inputs, outputs, attributes, regions, location), results
    regions: list[
        tuple[
            Kind,
            _Positions,
            list[tuple[str, _Positions, _Positions, dict[str, Any], _Positions, NonNegativeInt]],
            _Positions,
        ]
    ]
    functions: list[tuple[str, NonNegativeInt, dict[str, Any]]]
    failures: list[tuple[str, str, NonNegativeInt]]
    facts: list[tuple[str, _Positions, list[str]]] = []
    hints: list[Any] = []


def _encoded(value: Any) -> Any:
    """JSON has no infinity or NaN, so a float is stored as its exact hexadecimal text."""
    if isinstance(value, float):
        return {"float": value.hex()}
    return [*map(_encoded, value)] if isinstance(value, tuple) else value


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return float.fromhex(value["float"])
    return tuple(map(_decoded, value)) if isinstance(value, list) else value


def dumps(graph: Hypergraph) -> str:
    wires: dict[Wire, int] = defaultdict(count().__next__)
    locations: dict[Location, int] = defaultdict(count().__next__)
    regions: list[Any] = []

    def numbers(some: Iterable[Wire]) -> list[int]:
        return [wires[wire] for wire in some]

    def store(region: Region) -> int:
        parameters = numbers(region.parameters)
        ops = [
            (
                op.name,
                numbers(op.inputs),
                numbers(op.outputs),
                {name: _encoded(value) for name, value in op.attributes.items()},
                [store(inner) for inner in op.regions],
                locations[op.location],
            )
            for op in region.ops
        ]
        regions.append((region.kind, parameters, ops, numbers(region.results)))
        return len(regions) - 1

    content = {
        "format": "clef-hypergraph",
        "version": VERSION,
        "script": graph.script,
        "scheduled": graph.scheduled,
        "functions": [(each.name, store(each.body), each.attributes) for each in graph.functions],
        "failures": [(kind, text, locations[place]) for kind, text, place in graph.failures],
        "facts": [(fact.kind, numbers(fact.members), fact.detail) for fact in graph.facts],
        "hints": _encoded(graph.hints),
        "regions": regions,
        "wires": [str(wire.type) for wire in wires],
        "locations": list(locations),
    }
    return json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n"


def loads(text: str) -> Hypergraph:
    """Read and verify a graph. Raises `MalformedGraphError` for anything else."""
    try:
        GRAPH_BYTES.require(len(text), None)
        require_shallow(Text("<hypergraph>", text))
        with headroom():
            return verify(_restore(_File.model_validate(json.loads(text.removeprefix("\ufeff")))))
    except Refusal as refusal:
        raise MalformedGraphError(refusal.message, refusal.location) from None
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise MalformedGraphError(f"not a hypergraph file of version {VERSION}: {error}") from None


def _type(text: str) -> Type:
    DATA_NESTING.require(text.count("buffer<"), None)
    type_ = parse_type(text)
    if isinstance(type_, Array):
        AXES.require(type_.rank, None)
    return type_


def _restore(file: _File) -> Hypergraph:
    wires = [Wire(_type(text)) for text in file.wires]
    locations = [Location(*place) for place in file.locations]
    regions: dict[int, Region] = {}  # those that have no owner yet
    depths: list[int] = []

    def owned(position: int) -> Region:
        """With two owners for each region, a small file would be a huge graph."""
        if position not in regions:
            raise ValueError(f"region {position} is used twice, or before it is defined")
        return regions.pop(position)

    def at(positions: list[int]) -> tuple[Wire, ...]:
        return tuple(wires[position] for position in positions)

    def values(attributes: dict[str, Any]) -> dict[str, Any]:
        return {name: _decoded(value) for name, value in attributes.items()}

    for kind, parameters, rows, results in file.regions:
        ops = tuple(
            Op(
                name,
                at(ins),
                at(outs),
                values(more),
                tuple(map(owned, inner)),
                locations[p],
            )
            for name, ins, outs, more, inner, p in rows
        )
        regions[len(depths)] = Region(at(parameters), ops, at(results), kind)
        depths.append(1 + max((depths[each] for row in rows for each in row[4]), default=0))
        REGION_NESTING.require(depths[-1], None)
    return Hypergraph(
        tuple(Function(name, owned(body), values(more)) for name, body, more in file.functions),
        tuple(Failure(kind, message, locations[place]) for kind, message, place in file.failures),
        tuple(JointFact(kind, at(members), tuple(detail)) for kind, members, detail in file.facts),
        _decoded(file.hints),
        file.script,
        file.scheduled,
    )
