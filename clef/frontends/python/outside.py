"""What a kernel reads from the running Python, which may change between its calls."""

from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np


def has_array(thing: object) -> bool:
    if isinstance(thing, tuple | list):
        return any(map(has_array, thing))
    return isinstance(thing, np.ndarray)


def snapshot(thing: Any) -> object:
    """A list can change while its name stays bound to it, so a copy is kept to compare with."""
    if type(thing) not in (tuple, list):
        return thing
    items = [*map(snapshot, thing)]
    fixed = type(thing) is tuple and all(new is old for new, old in zip(items, thing, strict=True))
    return thing if fixed else type(thing)(items)


class Attributes(Mapping[str, Any]):
    """What can be replaced in a live function."""

    _NAMES = ("__code__", "__defaults__", "__kwdefaults__")

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def __getitem__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._NAMES)

    def __len__(self) -> int:
        return len(self._NAMES)


class Cells(Mapping[str, Any]):
    """The variables that a live function has from the functions around it."""

    def __init__(self, function: FunctionType) -> None:
        names, cells = function.__code__.co_freevars, function.__closure__ or ()
        self._cells = dict(zip(names, cells, strict=True))

    def __getitem__(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)
