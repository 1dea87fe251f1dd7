"""Which sites a GPU can take. `gpu/` makes their kernels."""

from collections.abc import Mapping

from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import WRITES, ops_in
from clef.hypergraph.schedule.gpu.products import tile_depth
from clef.hypergraph.schedule.legalise import ONLY_IN_C
from clef.hypergraph.schedule.nests import AT_A_POINT
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.types import I1, REFERENCE, State, item_of

_ALLOWED = (AT_A_POINT | WRITES) - {*ONLY_IN_C}


def obstacle(op: Op, definitions: Mapping[Wire, Op], target: Target) -> str | None:
    if op.name == "scatter":
        return "its writes may collide"
    if op.name == "contract" and target.gpu:
        if item_of(op.output.type) is I1:
            return "it multiplies booleans"
        if not tile_depth(target.gpu, op):
            return "its tiles do not fit in a block's shared memory"
    if op.name != "for" and not op.regions[0].parameters:
        return "it has one element"
    for each in ops_in(op):
        wires = (*each.inputs, *each.outputs)
        if any(isinstance(w.type, State) or item_of(w.type) == REFERENCE for w in wires):
            return f"line {each.location.line} has an effect, or uses an object"
        if each is not op and each.name not in _ALLOWED:
            is_array = each.name in ("tabulate", "contract", "compress", "table")
            what = "makes an array" if is_array else f"needs the host's `{each.name}`"
            return f"line {each.location.line} {what}"
    return None
