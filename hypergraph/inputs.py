"""Reading a user's file within a limit, and finding places in its text."""

import os
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.limits import DATA_NESTING, Limit

# A string that is never closed runs to the end of its line, so that no text is scanned twice.
JSON_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_JSON_BRACKETS = re.compile(rf"{JSON_STRING}|(?P<opening>[\[{{])|(?P<closing>[\]}}])")


@dataclass(frozen=True, eq=False)
class Text:
    file: str
    content: str

    def locate(self, offset: int) -> Location:
        line = bisect_right(self._starts, offset)
        return Location(self.file, line, offset - self._starts[line - 1] + 1)

    def offset_of(self, location: Location) -> int:
        return self._starts[location.line - 1] + location.column - 1

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.content))]


def first_bytes(path: Path, count: int, descriptor: int | None = None) -> bytes:
    """No more is read, so an endless device or pipe ends too. `descriptor` has it open already."""
    try:
        with open(path if descriptor is None else os.dup(descriptor), "rb") as file:
            return file.read(count)
    except (OSError, ValueError) as error:  # the latter for a name that no file can have
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"cannot read the file: {cause}", Location(str(path))) from None


def read_bytes(path: Path, limit: Limit, descriptor: int | None = None) -> bytes:
    data = first_bytes(path, limit.most + 1, descriptor)
    limit.require(len(data), Location(str(path)))
    return data


def read_text(path: Path, limit: Limit) -> str:
    return decoded(read_bytes(path, limit), str(path))


def require_no_pipe(path: Path) -> None:
    """For a file that several stages read. All but the first would find a pipe empty, or wait."""
    if os.path.exists(path) and path.is_fifo():
        cause = "this is read more than once, so it must be a file and not a pipe"
        raise Refusal(cause, Location(str(path)))


def decoded(data: bytes, file: str, errors: str = "strict") -> str:
    """UTF-8, with no byte order mark, and with a line feed at the end of each line."""
    try:
        return data.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        before = decoded(error.object[: error.start], file)
        location = Text(file, before).locate(len(before))
        raise Refusal("the file is not UTF-8 text", location) from None


def require_shallow(text: Text, brackets: re.Pattern[str] = _JSON_BRACKETS) -> None:
    """Before a parser recurses. The pattern skips strings, and names `opening` and `closing`."""
    depth = 0
    for token in brackets.finditer(text.content):
        depth += (token.lastgroup == "opening") - (token.lastgroup == "closing")
        if depth > DATA_NESTING.most:
            raise DATA_NESTING.refusal(text.locate(token.start()))
