"""The text of an operation that is kept, with a gap for each block that may be rewritten."""

from collections.abc import Container

from clef.frontends.mlir.generic import Block, Operation
from clef.hypergraph.modules import literal

GRAPHS = frozenset({"builtin.module", "hw.module"})
_STRUCTURED = """for if while parallel forall execute_region index_switch"""
_ACYCLIC = frozenset(
    {"func.func", "llvm.func", "tensor.generate", "tensor.pad", "memref.alloca_scope"}
    | {"linalg.generic", "linalg.map", "linalg.reduce"}
    | {f"scf.{name}" for name in _STRUCTURED.split()}
)


def has_known_regions(operation: Operation) -> bool:
    return operation.name in GRAPHS | _ACYCLIC or operation.dialect == "affine"


def captures(block: Block) -> list[str]:
    inner = [each for operation in block.operations for each in operation.walk()]
    blocks = [block, *(b for each in inner for region in each.regions for b in region)]
    own = {name for each in inner for name in each.results}.union(*(b.arguments for b in blocks))
    return [*dict.fromkeys(name for each in inner for name in each.operands if name not in own)]


def _is_open(owner: Operation, blocks: list[Block]) -> bool:
    if len(blocks) != 1 or any(each.successors for each in blocks[0].operations):
        return False
    if owner.name == "builtin.module":
        return True
    if any(ending.results for ending in blocks[0].operations[-1:]):
        return False
    return owner.name in _ACYCLIC or (owner.name in GRAPHS and not captures(blocks[0]))


class Template:
    def __init__(self, operation: Operation, constants: Container[str] = ()) -> None:
        """A gap does not capture `constants`."""
        self.operands: list[str] = []
        self.gaps: list[tuple[Block, list[int]]] = []
        self._names: dict[str, str] = {}
        self._positions: dict[str, int] = {}
        self._constants = constants
        self._names.update((name, f"${{o{at}}}") for at, name in enumerate(operation.results))
        self._define(operation)
        self.text = self._operation(operation, is_outermost=True)

    def _define(self, operation: Operation) -> None:
        for block in (block for region in operation.regions for block in region):
            for name in (*block.arguments, *(n for e in block.operations for n in e.results)):
                self._names[name] = f"${{u}}_{len(self._names)}"
            for inner in block.operations:
                self._define(inner)

    def _position(self, name: str) -> int:
        if self._positions.setdefault(name, len(self.operands)) == len(self.operands):
            self.operands.append(name)
        return self._positions[name]

    def _use(self, name: str) -> str:
        return self._names.get(name) or f"${{i{self._position(name)}}}"

    def _operation(self, op: Operation, *, is_outermost: bool = False) -> str:
        results = ", ".join(self._names[name] for name in op.results)
        if is_outermost:
            # One for each, since each has a type, and two may come to be different wires.
            self.operands += op.operands
            operands = ", ".join(f"${{i{at}}}" for at in range(len(op.operands)))
        else:
            operands = ", ".join(map(self._use, op.operands))
        texts = (
            self._gap(each[0]) if is_outermost and _is_open(op, each) else self._region(each)
            for each in op.regions
        )
        regions = ", ".join(f"{{\n{text}\n}}" for text in texts)
        types = f"({', '.join(op.operand_types)}) -> ({', '.join(op.result_types)})"
        return "".join(
            [
                f"{results} = " * bool(results),
                f"{literal(op.spelled)}({operands}){op.successors} ",
                literal(op.properties),
                f" ({regions}) " * bool(regions),
                literal(f"{op.discardable} : {types}"),
            ]
        )

    def _gap(self, block: Block) -> str:
        taken = (name for name in captures(block) if name not in self._constants)
        self.gaps.append((block, [*map(self._position, taken)]))
        return f"${{r{len(self.gaps) - 1}}}"

    def _region(self, blocks: list[Block]) -> str:
        lines = []
        for block in blocks:
            typed = (f"{self._names[n]}: {literal(t)}" for n, t in block.arguments.items())
            lines += [f"{block.label}({', '.join(typed)}):".replace("():", ":")] * bool(block.label)
            lines += map(self._operation, block.operations)
        return "\n".join(lines)
