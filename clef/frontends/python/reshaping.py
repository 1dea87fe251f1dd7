"""Assignment to an array's `shape`."""

from clef.frontends.python import shapes
from clef.frontends.python.flow import Flow
from clef.frontends.python.values import Value, Variable, View, describe, leaves


def assign(flow: Flow, name: str, view: Value, shape: Value) -> None:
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


def _is_shared(flow: Flow, view: View, variable: Variable) -> bool:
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
