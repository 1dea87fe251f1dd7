"""`arith`, `math` and `index` on scalars, and what is known of the effects of other operations."""

import struct

from clef.frontends.mlir.frame import Frame
from clef.frontends.mlir.generic import Operation
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.modules import HELD
from clef.hypergraph.scalars import FLOAT_PREDICATES, INTEGER_PREDICATES, SCALAR_OPERATIONS, Number
from clef.hypergraph.types import F32, Scalar, element_of

_FLOAT_ORDERS = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_OF_INDEX = """add=addi sub=subi mul=muli divs=divsi divu=divui rems=remsi remu=remui and=andi
    or=ori xor=xori maxs=maxsi maxu=maxui mins=minsi minu=minui shl=shli shrs=shrsi shru=shrui"""
# MLIR's extremes of floats order the two zeros, and these others are not the same as ours either.
_DIFFERENT = {"minimumf", "maximumf", "floordivsi", "ipowi", "expm1"}
_NAMES = {
    **{f"{d}.{n}": n for d in ("arith", "math") for n in SCALAR_OPERATIONS.keys() - _DIFFERENT},
    **dict(f"index.{pair}".split("=") for pair in _OF_INDEX.split()),
}
_CASTS = {
    **dict.fromkeys(("arith.index_cast", "index.casts"), "extsi"),
    **dict.fromkeys(("arith.index_castui", "index.castu"), "extui"),
}
_DIVISIONS, _SHIFTS = ("divsi", "divui", "remsi", "remui"), ("shli", "shrsi", "shrui")
UNDERSTOOD = {"fastmath", "overflowFlags", "predicate", "pred", "value"}
_PURE_DIALECTS = {"arith", "math", "index", "complex", "tensor", "linalg", "vector"}
# They look only at a memref's descriptor.
_VIEWS = {"memref.dim", "memref.cast", "memref.subview"}


def is_pure(op: Operation) -> bool:
    """Whether it has no effect, and neither reads memory nor can trap."""
    if op.name in _VIEWS:
        return True
    return bool(op.results) and all(
        each.dialect in _PURE_DIALECTS
        and not _can_trap(each)
        and (each.results or each.name.endswith(".yield"))
        and not any("memref<" in text for text in (*each.operand_types, *each.result_types))
        for each in op.walk()
    )


def only_reads(op: Operation) -> bool:
    return op.name == "memref.load" or (_can_trap(op) and not op.regions)


def _can_trap(op: Operation) -> bool:
    is_division = "div" in op.name or ".rem" in op.name
    return op.dialect in ("arith", "index") and is_division and not op.name.endswith("f")


def number_in(text: str, type_: Scalar) -> Number:
    word = text.partition(" ")[0]
    if not type_.is_float:
        return int(word == "true") if word in ("true", "false") else int(word)
    if word.startswith("0x"):
        return struct.unpack(">f" if type_ is F32 else ">d", int(word, 16).to_bytes(type_.bytes))[0]
    return float(word)


def scalar(frame: Frame, op: Operation, inputs: Wires, result: Scalar) -> Wire | None:
    """None if it has no meaning here."""
    builder, attributes = frame.builder, op.attributes
    if not attributes.keys() <= UNDERSTOOD:
        return None
    if op.name in ("arith.constant", "index.constant", "index.bool.constant"):
        value = number_in(attributes["value"], result)
        # Rules take all NaNs for one, and a program may look at the bits.
        return builder.constant(value, result) if value == value else None
    if op.name == "ub.poison":
        return builder.pure("undefined", (), result)
    if op.name in _CASTS:
        name = "trunci" if result.bits < element_of(inputs[0].type).bits else _CASTS[op.name]
        return inputs[0] if inputs[0].type is result else builder.scalar(name, *inputs, to=result)
    if op.name == "index.cmp":
        return builder.compare(
            attributes["pred"][:-1].rpartition(" ")[2].rpartition("<")[2], *inputs
        )
    if op.name in ("arith.cmpi", "arith.cmpf"):
        return builder.compare(order, *inputs) if (order := order_of(op)) else None
    if not (own := _NAMES.get(op.name)):
        return None
    value, known = builder.scalar(own, *inputs, to=result), builder.constants
    if own in (*_DIVISIONS, *_SHIFTS, "fptosi", "fptoui") and inputs[-1] not in known:
        states = [frame.state] if frame.state and own in _DIVISIONS else []
        return builder.add(HELD, [*states, value, inputs[-1]], [result], {"pure": True})[0]
    return value


def order_of(comparison: Operation) -> str | None:
    if comparison.name == "arith.cmpi":
        return INTEGER_PREDICATES[comparison.number("predicate")]
    order = _FLOAT_ORDERS.split()[comparison.number("predicate")]
    return order if order in FLOAT_PREDICATES else None


def own_name(op: Operation) -> str | None:
    return _NAMES.get(op.name)
