"""Dense operations as `tensor` and `linalg`."""

from collections.abc import Callable, Sequence

from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.modules import shape_in, tensor_text
from clef.hypergraph.operations import READS, WRITES, read_whole
from clef.hypergraph.schedule.module.spelling import Spelling, listed, text_of
from clef.hypergraph.types import Array, element_of

_DYNAMIC = -(1 << 63)


class DenseSpelling(Spelling):
    def op(self, op: Op) -> Wires:
        inputs = op.inputs
        if op.name in READS:
            return [self._read(op)]
        if op.name in WRITES:
            return [self._update(op)]
        match op.name:
            case "extent":
                axis = self.constant(op.attributes["axis"], "index")
                return self.generic("tensor.dim", [self.typed(inputs[0]), axis], ["index"])
            case "tabulate":
                return [self._tabulate(op.regions[0], inputs)]
            case "reduce":
                return [self._reduce(op)]
            case "contract":
                return [self._contract(op)]
        return super().op(op)

    def _read(self, op: Op, axis: int = 0) -> Wire:
        """A `gather` may be of an empty array, and a tensor has no spare element."""
        array, text = self.typed(op.inputs[0]), str(op.output.type)
        shape = shape_in(text_of(array))
        if op.name == "index" or axis == len(shape):
            at = [self.typed(wire, "index") for wire in op.inputs[1:]]
            return self.generic("tensor.extract", [array, *at], [text])[0]
        if shape[axis] not in ("?", "0"):
            return self._read(op, axis + 1)
        size = self.generic("tensor.dim", [array, self.constant(axis, "index")], ["index"])
        zero = self.constant(0, "index")
        has_some = self.value("arith.cmpi ne, $i0, $i1 : index", [*size, zero], "i1")
        arms = [
            self.region((), lambda: self.generic("scf.yield", [self._read(op, axis + 1)])),
            self.region((), lambda: self.generic("scf.yield", [self.constant(0, text)])),
        ]
        return self.generic("scf.if", [has_some], [text], regions=arms)[0]

    def _shape(self, extents: Wires) -> tuple[str, ...]:
        return tuple(
            str(max(self.constants[w], 0)) if w in self.constants else "?" for w in extents
        )

    def _sizes(self, extents: Wires) -> Wires:
        return [self.typed(wire, "index") for wire in extents if wire not in self.constants]

    def _empty(self, element: Wire, extents: Wires) -> Wire:
        text = tensor_text(self._shape(extents), Array(element_of(element.type), len(extents)))
        return self.generic("tensor.empty", self._sizes(extents), [text])[0]

    def _fill(self, value: Wire, destination: Wire) -> Wire:
        text = text_of(destination)
        fill = f"linalg.fill ins($i0 : {text_of(value)}) outs($i1 : {text}) -> {text}"
        return self.value(fill, [value, destination], text)

    def _tabulate(self, body: Region, extents: Wires) -> Wire:
        (element,), empty = body.results, self._empty(body.results[0], extents)
        if body.ops or element in body.parameters:
            return self._map(body, extents, empty)
        is_unset = element in self.definition and self.definition[element].name == "undefined"
        return empty if is_unset else self._fill(self.typed(element, str(element.type)), empty)

    def _has(self, array: Wire, extents: Wires) -> bool:
        """Whether it is known to have just these extents."""

        def is_own(axis: int, size: str, extent: Wire) -> bool:
            op, made = self.definition.get(extent), self.definition.get(array)
            return bool(
                size == str(self.constants.get(extent))
                or (
                    op
                    and (op.name, op.inputs, op.attributes) == ("extent", (array,), {"axis": axis})
                )
                or (made and made.name == "tabulate" and made.inputs[axis] is extent)
                or (made and made.name == "contract" and made.inputs[2 * axis] is extent)
            )

        pairs = zip(shape_in(self.type_now(array)), extents, strict=True)
        return all(is_own(axis, *pair) for axis, pair in enumerate(pairs))

    def _corner(self, array: Wire, extents: Wires) -> Wire:
        """Its first elements along each axis, which are those that are read."""
        shape = self._shape(extents)
        text = tensor_text(shape, array.type)
        if self._has(array, extents):
            return self.typed(array, text)
        sizes, rank = self._sizes(extents), len(extents)
        lists = [0] * rank, [_DYNAMIC if size == "?" else int(size) for size in shape], [1] * rank
        properties = [f"operandSegmentSizes = array<i32: 1, 0, {len(sizes)}, 0>"] + [
            f"static_{name} = array<i64: {', '.join(map(str, numbers))}>"
            for name, numbers in zip(("offsets", "sizes", "strides"), lists, strict=True)
        ]
        inputs = [self.typed(array), *sizes]
        return self.generic("tensor.extract_slice", inputs, [text], ", ".join(properties))[0]

    def _map(
        self, body: Region, extents: Wires, destination: Wire, old: Wire | None = None
    ) -> Wire:
        """A read at the indices themselves is an operand. One of `old` there is of the output."""
        indices, outer = body.parameters, {*body.captures}
        whole = [*range(len(indices))]
        reads = {
            op: [indices.index(wire) for wire in op.inputs[1:]]
            for op in body.ops
            if op.name == "index" and op.inputs[0] in outer and {*op.inputs[1:]} <= {*indices}
        }
        own = [op for op, axes in reads.items() if op.inputs[0] is old and axes == whole]
        operands = {op: axes for op, axes in reads.items() if op not in own}
        inputs = [
            self._corner(op.inputs[0], [extents[k] for k in axes]) for op, axes in operands.items()
        ]
        rest = Region((), tuple(op for op in body.ops if op not in reads), body.results[-1:])

        def point(*elements: Wire) -> None:
            self.values.update(zip((op.output for op in operands), elements, strict=False))
            self.values.update((op.output, elements[-1]) for op in own)
            for axis in (axis for axis in whole if indices[axis] in rest.captures):
                self.values[indices[axis]] = self.value(f"linalg.index {axis} : index", (), "index")
            (result,) = self.inline(rest)
            self.generic("linalg.yield", [self.typed(result, str(result.type))])

        def spelled(axes: Sequence[int]) -> str:
            return f"({', '.join(f'd{axis}' for axis in axes)})"

        maps = (
            f"affine_map<{spelled(whole)} -> {spelled(e)}>" for e in (*operands.values(), whole)
        )
        kinds = ", ".join(["#linalg.iterator_type<parallel>"] * len(whole))
        properties = (
            f"indexing_maps = [{', '.join(maps)}], iterator_types = [{kinds}], "
            f"operandSegmentSizes = array<i32: {len(inputs)}, 1>"
        )
        types = [str(wire.type) for wire in (*(op.output for op in operands), body.results[-1])]
        region, text = self.region(types, point), text_of(destination)
        return self.generic("linalg.generic", [*inputs, destination], [text], properties, [region])[
            0
        ]

    def _nest(
        self, extents: Wires, value: Wire, step: Callable[[Wires, Wire], Wire], at: Wires = ()
    ) -> Wire:
        if len(at) == len(extents):
            return step(at, value)

        def body(index: Wire, carried: Wire) -> None:
            self.generic("scf.yield", [self._nest(extents, carried, step, [*at, index])])

        region = self.region(["index", text_of(value)], body)
        inputs = [*self.bounds(extents[len(at)]), value]
        return self.generic("scf.for", inputs, [text_of(value)], regions=[region])[0]

    def _update(self, op: Op) -> Wire:
        (array, *extents), body = op.inputs, op.regions[0]
        if extents and body.results[:-1] == body.parameters and self._has(array, extents):
            return self._map(body, extents, self.typed(array), array)

        def write(at: Wires, old: Wire) -> Wire:
            *coordinates, element = self.inline(body, at)
            inputs = [self.typed(element, str(element.type)), old]
            inputs += [self.typed(wire, "index") for wire in coordinates]
            return self.generic("tensor.insert", inputs, [text_of(old)])[0]

        return self._nest(extents, self.typed(array), write)

    def _reduce(self, op: Op) -> Wire:
        text = str(op.output.type)

        def combine(at: Wires, total: Wire) -> Wire:
            element = self.typed(self.inline(op.regions[0], at)[0], text)
            return self.generic(f"arith.{op.attributes['combine']}", [total, element], [text])[0]

        return self._nest(op.inputs[1:], self.typed(op.inputs[0], text), combine)

    def _contract(self, op: Op) -> Wire:
        sides = []
        for at, side in enumerate(op.regions):
            array, extents = read_whole(side), op.inputs[at : at + 2]
            sides.append(self._corner(array, extents) if array else self._tabulate(side, extents))
        element = op.regions[0].results[0]
        zeros = self._fill(
            self.constant(0, str(element.type)), self._empty(element, op.inputs[::2])
        )
        left, right, text = map(text_of, (*sides, zeros))
        product = (
            f"linalg.matmul ins({listed('i', 2)} : {left}, {right}) outs($i2 : {text}) -> {text}"
        )
        return self.value(product, [*sides, zeros], text)
