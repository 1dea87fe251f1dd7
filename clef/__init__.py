"""Clef: equality saturation from real programs to parallel native code.

`jit` compiles a function; `clef.pipeline` has each stage on its own.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clef.hypergraph.errors import ClefError, Refusal
    from clef.kernel import Kernel, jit
    from clef.options import Limits, Options

__all__ = ["ClefError", "Kernel", "Limits", "Options", "Refusal", "jit"]

_HOMES = {
    **dict.fromkeys(["ClefError", "Refusal"], "clef.hypergraph.errors"),
    **dict.fromkeys(["Kernel", "jit"], "clef.kernel"),
    **dict.fromkeys(["Limits", "Options"], "clef.options"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the emitter and egglog's process load only what they need.
    if name == "pipeline":
        return import_module("clef.pipeline")
    if name not in _HOMES:
        raise AttributeError(f"module 'clef' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
