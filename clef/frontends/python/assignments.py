"""Assignment to a name, a tuple of targets, an item or an attribute."""

import ast
from collections.abc import Sequence

from clef.frontends.python import (
    complex_parts,
    indexing,
    library,
    numerics,
    operators,
    shapes,
)
from clef.frontends.python.expressions import Expressions
from clef.frontends.python.operators import OPERATORS
from clef.frontends.python.values import Value, Variable, View, describe, leaves


def assign(flow: Expressions, target: ast.expr, value: Value) -> None:
    with flow.at(target):
        match target:
            case ast.Name(id=name):
                flow.bind(name, value)
            case ast.Tuple(parts) | ast.List(parts):
                _unpack(flow, parts, flow.present(value))
            case ast.Subscript(array, key):
                view = _array(flow, array)
                indexing.assign_item(flow, view, flow.operand(key), flow.present(value))
            case ast.Attribute(owner, part) if part in complex_parts.ATTRIBUTES:
                complex_parts.assign(flow, flow.operand(owner), part, flow.present(value))
            case ast.Attribute(ast.Name() as named, "shape"):
                shape = flow.present(value)
                with flow.discarding():
                    view = flow.operand(named)
                _set_shape(flow, named.id, view, shape)
            case _:
                flow.unsupported(target)


def update(flow: Expressions, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        if isinstance(old, list):
            flow.refuse("changing a list is not supported; use an array")
        result = operators.binary(flow, OPERATORS[type(node.op)], old, flow.operand(node.value))
        return numerics.write_back(flow, old, result) if isinstance(old, View) else result

    if isinstance(node.target, ast.Name):
        flow.bind(node.target.id, updated(flow.operand(node.target)))
    elif isinstance(node.target, ast.Subscript):
        place = indexing.Place(
            flow, _array(flow, node.target.value), flow.operand(node.target.slice)
        )
        place.write(updated(place.read()))
    elif node.target.attr in complex_parts.ATTRIBUTES:
        owner, part = flow.operand(node.target.value), node.target.attr
        complex_parts.assign(flow, owner, part, updated(library.attribute(flow, owner, part)))
    else:
        flow.unsupported(node.target)


def _array(flow: Expressions, node: ast.expr) -> View:
    value = flow.operand(node)
    if not isinstance(value, View):
        flow.refuse(f"assigning to an item of {describe(value)} is not supported; use an array")
    return value


def _unpack(flow: Expressions, targets: Sequence[ast.expr], value: Value) -> None:
    count = len(targets)
    if any(isinstance(each, ast.Starred) for each in targets):
        flow.refuse("unpacking with * is not supported")
    if isinstance(value, View):
        fits = flow.builder.compare("eq", value.shape[0], count)
        flow.require(fits, ValueError, f"there are not {count} values to unpack")
        value = [operators.subscript(flow, value, flow.number(at)) for at in range(count)]
    if not isinstance(value, tuple | list) or len(value) != count:
        flow.refuse(f"cannot unpack {describe(value)} into {count} names")
    for target, item in zip(targets, value, strict=True):
        assign(flow, target, item)


def _set_shape(flow: Expressions, name: str, view: Value, shape: Value) -> None:
    """It changes the array object itself, so it is a new view only if no one else has that."""
    if not isinstance(view, View):
        flow.refuse(f"the shape of {describe(view)} cannot be assigned to")
    variable = flow.variable(name)
    if _is_shared(flow, view, variable):
        flow.refuse("this array may have another name, so its shape cannot be set; use reshape")
    reshaped = shapes.reshape(flow, view, shape)
    if reshaped.base is not view.base:
        flow.refuse("this array may not be contiguous, so its shape cannot be set; use reshape")
    flow.store(variable, reshaped)


def _is_shared(flow: Expressions, view: View, variable: Variable) -> bool:
    bases, constants = [view.base, *flow.state.aliases[view.base]], flow.builder.constants

    def may_be_it(other: Value) -> bool:
        if not isinstance(other, View) or (other.rank, other.dtype) != (view.rank, view.dtype):
            return False
        starts = zip(other.offsets, view.offsets, strict=False)
        apart = any(a is not b and a in constants and b in constants for a, b in starts)
        return other.base in bases and not apart

    others = {each for base in bases for each in base.holders if each.frame.is_open}
    held = leaves([flow.state.variables[each] for each in others - {variable}])
    return any(b.visible or b in flow.temporaries for b in bases) or any(map(may_be_it, held))
