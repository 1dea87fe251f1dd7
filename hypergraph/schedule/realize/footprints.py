"""What an access touches over a dense operation's points, as a strided view of its array."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.types import I64, Tensor, element_of

# The factor of each index, and under None the value where all are 0.
type _Linear = dict[Wire | None, Wire]


class View(NamedTuple):
    stored: Stored
    type: Tensor
    ascends: bool  # it is known to have no negative stride


def whole(builder: Builder, array: Stored) -> View:
    type_ = Tensor(element_of(array.buffer.type), "?" * len(array.extents))
    return View(array, type_, _is_dense(builder, array))


def _is_dense(builder: Builder, array: Stored) -> bool:
    """Only an array whose layout its caller gives has an offset."""
    return builder.constants.get(array.offset) == 0


class Footprints:
    """Over the operations that run at every point. `local` has all the wires of the site."""

    def __init__(self, indices: Wires, ops: Sequence[Op], local: Container[Wire]) -> None:
        self._indices, self._local = indices, local
        self._steps: list[Op] = []
        self._axes: dict[Wire, tuple[Wire, ...]] = {index: (index,) for index in indices}
        for op in ops:
            if op.name not in ("addi", "subi", "muli") or op.output.type is not I64:
                continue
            is_linear = op.name != "muli" or any(wire not in local for wire in op.inputs)
            if is_linear and (axes := self.axes(op.inputs)) is not None:
                self._steps.append(op)
                self._axes[op.output] = axes

    def axes(self, coordinates: Wires) -> tuple[Wire, ...] | None:
        """The indices that move them, in the order of the array's axes; None if not affinely."""
        moving = [wire for wire in coordinates if wire in self._local]
        if not all(wire in self._axes for wire in moving):
            return None
        return tuple(dict.fromkeys(index for wire in moving for index in self._axes[wire]))

    def read_axes(self, op: Op) -> tuple[Wire, ...] | None:
        return self.axes(op.inputs[1:]) if op.name == "index" else None

    def view(
        self,
        nests: Nests,
        array: Stored,
        coordinates: Wires,
        axes: Sequence[Wire | None],
        extents: Mapping[Wire, Wire],
    ) -> View:
        """With an axis for each of `axes`. One that is None has the static size 1."""
        builder, forms = nests.builder, self._forms(nests, coordinates)
        one = builder.constant(1)

        def stride(index: Wire | None) -> Wire:
            pairs = zip(forms, array.strides, strict=True)
            terms = [builder.times(form[index], step) for form, step in pairs if index in form]
            return builder.plus(*terms) if index and terms else one

        offset = memory.position(builder, array, [form[None] for form in forms])
        sizes = tuple(extents[index] if index else one for index in axes)
        factors = (factor for form in forms for index, factor in form.items() if index)
        return View(
            Stored(array.buffer, offset, sizes, tuple(map(stride, axes))),
            Tensor(element_of(array.buffer.type), "".join("?" if each else "1" for each in axes)),
            _is_dense(builder, array) and all(builder.constants.get(k, -1) >= 0 for k in factors),
        )

    def _forms(self, nests: Nests, coordinates: Wires) -> list[_Linear]:
        builder = nests.builder
        zero, one = builder.constant(0), builder.constant(1)
        forms: dict[Wire, _Linear] = {index: {None: zero, index: one} for index in self._indices}

        def form(wire: Wire) -> _Linear:
            return forms[wire] if wire in self._local else {None: nests.new[wire]}

        for op in self._steps:
            left, right = map(form, op.inputs)
            if op.name == "muli":
                left, right = (right, left) if len(right) > 1 else (left, right)
                forms[op.output] = {k: builder.times(v, right[None]) for k, v in left.items()}
            else:
                combine = builder.plus if op.name == "addi" else builder.minus
                forms[op.output] = {
                    k: combine(left.get(k, zero), right.get(k, zero)) for k in left | right
                }
        return [*map(form, coordinates)]
