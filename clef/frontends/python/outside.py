"""What a kernel reads from the running Python, which may change between its calls."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from clef.frontends.python.source import SourceFile

type Namespace = Mapping[str, Any]

ABSENT = object()


class Read(NamedTuple):
    space: Namespace
    name: str
    value: Any  # as it was then, or `ABSENT`


class Reads(NamedTuple):
    """With the arguments, all that a translation depends on."""

    arrays: tuple[Read, ...]  # which are passed after the function's own arguments
    values: tuple[Read, ...]  # which are built into the code, or whose absence is
    # Built-ins, libraries' attributes, and names that a closure lacks. A running program leaves
    # these alone, so they are not watched; but another process may have others.
    consulted: tuple[Read, ...] = ()
    sources: "tuple[SourceFile, ...]" = ()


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
    """Those of a live function or a module. It lists what can be replaced in a function."""

    _NAMES = ("__code__", "__defaults__", "__kwdefaults__")

    def __init__(self, owner: FunctionType | ModuleType) -> None:
        self.owner = owner

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self.owner, name)
        except AttributeError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._NAMES)

    def __len__(self) -> int:
        return len(self._NAMES)


def reader(space: Namespace, name: str) -> Callable[[], Any]:
    """The quickest way to the name's present value, or `ABSENT`."""
    if isinstance(space, Attributes):
        return partial(getattr, space.owner, name, ABSENT)
    return partial(space.get, name, ABSENT)


class Defaults(dict[str, Any]):
    """The values of a live function's optional parameters."""

    def __init__(self, function: FunctionType) -> None:
        listed = inspect.signature(function, follow_wrapped=False).parameters.values()
        super().__init__((e.name, e.default) for e in listed if e.default is not e.empty)
        self.owner = function


class Cells(Mapping[str, Any]):
    """The variables that a live function has from the functions around it."""

    def __init__(self, function: FunctionType) -> None:
        names, cells = function.__code__.co_freevars, function.__closure__ or ()
        self.owner, self._cells = function, dict(zip(names, cells, strict=True))

    def __getitem__(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)
