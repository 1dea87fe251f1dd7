"""The JSON format of egraph-serialize, which egg, egglog and extraction-gym share."""

import codecs
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.extract.problem import ENode, Problem
from clef.hypergraph.headroom import headroom
from clef.hypergraph.inputs import Text, read_bytes, require_shallow
from clef.hypergraph.limits import GRAPH_BYTES

DEFAULT_COST = 1.0
_STRICT = ConfigDict(strict=True, allow_inf_nan=False)


@with_config(_STRICT)
class _Node(TypedDict):
    op: str
    eclass: str
    children: NotRequired[list[str]]  # nodes, each of which stands for its class
    cost: NotRequired[float]
    subsumed: NotRequired[bool]


@with_config(_STRICT)
class _File(TypedDict):
    nodes: dict[str, _Node]
    root_eclasses: NotRequired[list[str]]


@dataclass(frozen=True, eq=False)
class EGraphFile:
    """A problem, with the file's own names for its numbers."""

    problem: Problem
    class_ids: Sequence[str]
    node_ids: Sequence[str]
    location: Location


def load(path: Path | str) -> EGraphFile:
    return loads(read_bytes(Path(path), GRAPH_BYTES), str(path))


def loads(text: bytes | str, name: str = "<e-graph>") -> EGraphFile:
    """A subsumed node still stands for its class, but is left out, so that it is never chosen."""
    location = Location(name)
    with headroom():
        document = _parse(text, location)
        listed = document["nodes"]
        numbers: dict[str, int] = {}
        class_of = {
            node_id: numbers.setdefault(node["eclass"], len(numbers))
            for node_id, node in listed.items()
        }
        nodes, node_ids = [], []
        for (node_id, node), eclass in zip(listed.items(), class_of.values(), strict=True):
            try:
                children = tuple([class_of[child] for child in node.get("children", ())])
            except KeyError as error:
                message = f"the child {error.args[0]!r} of node {node_id!r} names no node"
                raise ClefError(message, location) from None
            if not node.get("subsumed"):
                nodes.append(ENode(node["op"], eclass, children, node.get("cost", DEFAULT_COST)))
                node_ids.append(node_id)
        roots = dict.fromkeys(document.get("root_eclasses", ()))
        if not roots:
            raise ClefError("it has no roots: root_eclasses is missing or empty", location)
        for root in roots:
            if root not in numbers:
                raise ClefError(f"the root {root!r} names no class", location)
        problem = Problem(nodes, tuple(numbers[root] for root in roots), len(numbers))
        return EGraphFile(problem, list(numbers), node_ids, location)


def dumps(problem: Problem) -> str:
    """One node a line. Class 3 is named "3", and node 7, if it is in that class, "3.7".

    The format cannot name a class that has no node. Such a class gets a node that is its own
    child, and so it still has no finite term.
    """
    nodes = list(problem.nodes)
    named = {*problem.roots, *(child for node in nodes for child in node.children)}
    empty = named.difference(node.eclass for node in nodes)
    nodes += [ENode("empty", eclass, (eclass,), 0.0) for eclass in sorted(empty)]
    first: dict[int, str] = {}
    for at, node in enumerate(nodes):
        first.setdefault(node.eclass, f"{node.eclass}.{at}")
    encode = json.JSONEncoder(allow_nan=False).encode
    lines = ",\n".join(
        f'    "{eclass}.{at}": '
        + encode(
            _Node(
                op=op,
                children=[first[each] for each in children],
                eclass=str(eclass),
                cost=float(cost),
            )
        )
        for at, (op, eclass, children, cost) in enumerate(nodes)
    )
    roots = encode([str(root) for root in problem.roots])
    return f'{{\n  "nodes": {{\n{lines}\n  }},\n  "root_eclasses": {roots}\n}}\n'


def _parse(text: bytes | str, location: Location) -> _File:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    try:
        return TypeAdapter(_File).validate_json(data.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        defect = error.errors(include_url=False, include_input=False)[0]
    if defect["type"] == "json_invalid":
        if "recursion limit" in defect["msg"]:
            require_shallow(Text(location.file, data.decode(errors="replace")))
        raise ClefError(f"it is not JSON: {defect['ctx']['error']}", location)
    match defect["loc"]:
        case ("nodes", node_id, field, *_):
            place = f"the field {field!r} of node {node_id!r}"
        case ("nodes", node_id):
            place = f"node {node_id!r}"
        case (field, *_):
            place = f"the field {field!r}"
        case _:
            place = "the top level"
    reason = "is missing" if defect["type"] == "missing" else defect["msg"].removeprefix("Input ")
    raise ClefError(f"it is not a serialized e-graph: {place} {reason}", location)
