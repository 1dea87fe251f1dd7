"""Places in source files, and the errors that bad input gets."""

from typing import NamedTuple

# The start of the file's name, for a place in the library of the Clef language.
PRELUDE = "<prelude>/"


class Location(NamedTuple):
    """Lines and columns count from 1; 0 means that the place is the whole file."""

    file: str
    line: int = 0
    column: int = 0

    @property
    def is_in_prelude(self) -> bool:
        return self.file.startswith(PRELUDE)

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])


class ClefError(Exception):
    """Bad input or a missing tool. Commands print it and exit with status 2."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class Refusal(ClefError):  # noqa: N818
    """A program that a front end cannot read, or does not support."""


class MalformedGraphError(ClefError):
    """A hypergraph that breaks an invariant of the IR."""
