"""The words that a script is run with, and the values that they stand for.

`schedule/arguments.py` reads the same words natively.
"""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from clef.hypergraph.errors import ClefError
from clef.hypergraph.graph import PROGRAM, Hypergraph
from clef.hypergraph.machine import ArrayValue
from clef.hypergraph.scalars import Number

EXPECTED = {
    "int": "a decimal integer of 64 bits",
    "float": "a decimal number",
    "bool": "true or false",
    "char": "one character",
}
_PATTERNS = {
    "int": r"[-+]?0*[0-9]{1,19}",
    "float": r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|Infinity)",
    "bool": "true|false",
    "char": "[^\ud800-\udfff]",
}
_READERS: dict[str, Callable[[str], Number]] = {
    "int": int,
    "float": float,
    "bool": ("false", "true").index,
    "char": ord,
}


class CommandLine(NamedTuple):
    """The attribute `command_line` of `program`, whose parameters follow the console."""

    parameters: tuple[tuple[str, str], ...] = ()  # each one's name, and a key of `EXPECTED`
    defaults: tuple[str, ...] = ()  # the words to take if none is given
    error_status: int = 1  # the exit status after a failed check or a bad word
    is_verbatim: bool = False  # it takes any words, as one array of bytes with a 0 after each

    @staticmethod
    def of(graph: Hypergraph) -> "CommandLine":
        return CommandLine(*graph.function(PROGRAM).attributes.get("command_line", ()))

    @property
    def usage(self) -> str:
        listed = ", ".join(f"{name}: {kind}" for name, kind in self.parameters)
        return f"the program takes the arguments ({listed})"

    def complaint(self, position: int) -> str:
        name, kind = self.parameters[position]
        return f"the argument {name} must be {EXPECTED[kind]}"

    def values(self, words: Sequence[str]) -> list[Number]:
        if self.is_verbatim:
            joined = b"".join(os.fsencode(word) + b"\0" for word in words)
            return [ArrayValue(np.frombuffer(joined, np.int8))]
        words = words or self.defaults
        if len(words) != len(self.parameters):
            raise ClefError(self.usage)
        values: list[Number] = []
        for at, (word, (_, kind)) in enumerate(zip(words, self.parameters, strict=True)):
            if not re.fullmatch(_PATTERNS[kind], word) or (
                kind == "int" and not -(1 << 63) <= int(word) < 1 << 63
            ):
                raise ClefError(self.complaint(at))
            values.append(_READERS[kind](word))
        return values
