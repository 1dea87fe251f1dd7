"""Runs a kernel's functions on tensors in IREE. The interpreter runs the code that calls them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np
from iree import compiler, runtime

from clef import interpreting, pipeline
from clef.emit.mlir import emit
from clef.frontends.python.arguments import arguments_of
from clef.hypergraph.graph import Hypergraph
from clef.hypergraph.interpreter import Interpreter
from clef.options import Options

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-vm-target-extension-f64",
]


class _OnIree(Interpreter):
    def __init__(self, graph: Hypergraph) -> None:
        super().__init__(graph, sys.stdout)
        self.calls = 0
        self._sites = {
            each.name: replace(each, attributes={**each.attributes, "public": True})
            for each in graph.functions
            if each.attributes.get("dialect") == "linalg"
        }
        text = emit(replace(graph, functions=tuple(self._sites.values())))
        code = compiler.compile_str(text, extra_args=FLAGS)
        self._module = runtime.load_vm_flatbuffer(code, driver="local-sync")

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        if name not in self._sites:
            return super().call(name, arguments)
        self.calls += 1
        return [np.array(self._module[name](*arguments).to_host())]


def run(function: Callable[..., Any], *values: Any) -> tuple[Any, int]:
    """The function's result, and how many calls IREE served."""
    assert isinstance(function, FunctionType)
    made, arguments = pipeline.specialise(function, values), arguments_of(function, values)
    scheduled = pipeline.compile_graph(made.graph, Options(realize="linalg")).scheduled
    interpreter = _OnIree(scheduled)
    outputs = interpreting.interpret(made.graph, scheduled, arguments, interpreter)
    assert outputs is not None
    return made.rebuild(outputs, arguments), interpreter.calls
