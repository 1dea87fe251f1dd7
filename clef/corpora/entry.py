"""One program of a corpus."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clef.corpora import npbench
from clef.corpora.case import KernelCase
from clef.corpora.loading import function_in, import_file, refusing
from clef.frontends.python.source import read_file
from clef.hypergraph.errors import Location, Refusal


@dataclass(frozen=True)
class Entry:
    """Holds names and paths only, so that it can be sent to a worker process."""

    name: str
    path: Path
    description: Path | None = None  # NPBench's JSON file, for one of its kernels

    @property
    def is_bril(self) -> bool:
        return self.description is None and self.path.suffix.lower() in (".bril", ".json")

    @property
    def is_clef(self) -> bool:
        return self.path.suffix.lower() in (".clef", ".fs")

    @property
    def is_net(self) -> bool:
        return self.path.suffix.lower() in (".in", ".hvm")

    @property
    def is_mlir(self) -> bool:
        """Standard input is taken for MLIR."""
        return self.path.suffix.lower() == ".mlir" or str(self.path) in ("-", "/dev/stdin")

    def kernel(self) -> KernelCase | None:
        """The function and its arguments, or None for a script, which is not run."""
        if self.description is not None:
            return npbench.read(self.description).case()
        if self.path.suffix.lower() != ".py" or not {"kernel", "inputs"} <= _defined(self.path):
            return None
        module = import_file(self.path)
        inputs = function_in(module, "inputs", self.path)

        def build() -> tuple[Any, ...]:
            with refusing("inputs()", self.path):
                arguments = inputs()
            if not isinstance(arguments, tuple):
                message = f"inputs() must return a tuple, not {type(arguments).__name__}"
                raise Refusal(message, Location(str(self.path)))
            return arguments

        return KernelCase(function_in(module, "kernel", self.path), build)


def _defined(path: Path) -> set[str]:
    # Only `def` counts: a script may well have arrays called `kernel` and `inputs`.
    return {node.name for node in read_file(path).tree.body if isinstance(node, ast.FunctionDef)}
