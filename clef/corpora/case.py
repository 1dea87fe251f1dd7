"""A function with arguments that can be had again and again."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class KernelCase:
    function: Callable[..., Any]
    build: Callable[[], tuple[Any, ...]]
    tolerance: float | None = None  # one that the kernel's own suite states for it

    def inputs(self) -> tuple[Any, ...]:
        """Fresh arguments, equal on every call even if `build` is random or returns globals."""
        return fresh_copy(self._original)

    @cached_property
    def _original(self) -> tuple[Any, ...]:
        return self.build()


def fresh_copy(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copy arguments, keeping the strides and overlaps that `copy.deepcopy` would lose."""
    copies: dict[int, np.ndarray] = {}

    def copy_array(array: np.ndarray) -> np.ndarray:
        if id(array) not in copies:
            base = array.base
            if isinstance(base, np.ndarray) and base.flags.forc and array.size:
                memory = copy_array(base).ravel(order="K")
                offset = array.ctypes.data - base.ctypes.data
                result = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
            else:
                result = array.copy(order="K")
            copies[id(array)] = result
        return copies[id(array)]

    def copy_value(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(copy_value(item) for item in value)
        return copy_array(value) if type(value) is np.ndarray else copy.deepcopy(value)

    return tuple(copy_value(argument) for argument in arguments)
