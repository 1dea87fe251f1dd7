"""One block on its way to being a function: its values, its state, and what it keeps."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from clef.frontends.mlir.generic import Block, Operation
from clef.frontends.mlir.templates import Template
from clef.hypergraph.arrays import extent_of
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.modules import KEPT, MEMORY, shape_in
from clef.hypergraph.types import I64, Array, Foreign, Scalar, Type

_TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)+)(\w+)>")
_SCALARS = {each.value: each for each in Scalar}


def type_of(text: str) -> Type:
    """An index has 64 bits."""
    found = _TENSOR.fullmatch(text)
    if found and found[2] in _SCALARS:
        return Array(_SCALARS[found[2]], found[1].count("x"))
    return I64 if text == "index" else _SCALARS.get(text) or Foreign(text)


class Module(Protocol):
    types: dict[str, str]  # of every value

    def function(
        self, block: Block, owner: Operation, captured: Sequence[str], outer: "Frame"
    ) -> str: ...

    def callee(self, call: Operation) -> str | None: ...


class Frame:
    def __init__(self, module: Module, translate: Callable[["Frame", Operation], Wires]) -> None:
        self.module, self._translate = module, translate
        self.builder = Builder()
        self.values: dict[str, Wire] = {}
        self.state: Wire | None = None  # None where no effect can be
        self.zeros: set[Wire] = set()  # tensors that are zero, or not yet set
        self.carried: set[Wire] = set()  # tensors that a loop carries, and their later versions

    def __getitem__(self, names: Sequence[str]) -> list[Wire]:
        return [self.values[name] for name in names]

    def type_of(self, text: str) -> Type:
        return type_of(text)

    def is_constant(self, name: str) -> bool:
        return self.values.get(name) in self.builder.constants

    def run(self, block: Block, arguments: Wires) -> list[Wire]:
        """What the block's terminator takes."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations[:-1]:
            self.add(operation)
        return self[block.operations[-1].operands]

    def add(self, operation: Operation) -> None:
        self.builder.location = operation.location
        self.values.update(zip(operation.results, self._translate(self, operation), strict=True))

    def extents(self, name: str) -> list[Wire]:
        builder, shape = self.builder, shape_in(self.module.types[name])
        return [
            builder.constant(int(size))
            if size != "?"
            else extent_of(builder, self.values[name], axis)
            for axis, size in enumerate(shape)
        ]

    def keep(self, op: Operation, *, pure: bool = False, reads: bool = False, **more: Any) -> Wires:
        """With `pure` it has no effect; but if it `reads`, it stays between the same effects."""
        module, template = self.module, Template(op, _Constants(self))
        bodies = tuple(
            (module.function(block, op, [template.operands[at] for at in taken], self), (*taken,))
            for block, taken in template.gaps
        )
        attributes = {
            "name": op.name,
            "text": template.text,
            "operands": tuple(module.types[name] for name in template.operands),
            "results": tuple(op.result_types),
            "bodies": bodies,
            "pure": pure,
        }
        states = [self.state] if self.state and (reads or not pure) else []
        types = [MEMORY] * bool(states and not pure) + [*map(self.type_of, op.result_types)]
        inputs, self.builder.location = self[template.operands], op.location
        outputs = self.builder.add(KEPT, [*states, *inputs], types, attributes | more)
        if states and not pure:
            self.state, outputs = outputs[0], outputs[1:]
        if not self.carried.isdisjoint(inputs):
            self.carried.update(wire for wire in outputs if isinstance(wire.type, Array))
        return outputs


class _Constants:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def __contains__(self, name: object) -> bool:
        return self._frame.is_constant(str(name))
