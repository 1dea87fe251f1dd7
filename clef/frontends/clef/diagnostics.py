"""Source files, and messages that show their place in one."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from clef.frontends.clef.core import PRELUDE
from clef.hypergraph.errors import Location, Refusal

# A longer line is cut to about this many characters around the place.
LONGEST_EXCERPT = 120


@dataclass(frozen=True)
class Source:
    """A column counts the characters of its line, of which a tab is one."""

    name: str
    text: str

    @staticmethod
    def read(path: Path | str) -> "Source":
        name = str(path)
        try:
            return Source(name, Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise Refusal(f"cannot be read: {error.strerror}", Location(name)) from None
        except UnicodeDecodeError as error:
            lines = (error.object[: error.start] + b"?").splitlines()
            location = Location(name, len(lines), len(lines[-1].decode(errors="replace")))
            raise Refusal("this text is not UTF-8", location) from None

    @property
    def is_prelude(self) -> bool:
        return self.name.startswith(PRELUDE)

    def error(self, location: Location, message: str, width: int = 1) -> Refusal:
        """With `width` characters marked. Lines of the message after its first go below them."""
        return Refusal(self._illustrated(location, message, width), location)

    def warning(self, location: Location, message: str, width: int = 1) -> str:
        return f"{location}: warning: {self._illustrated(location, message, width)}"

    def _illustrated(self, location: Location, message: str, width: int) -> str:
        lines = self.text.split("\n")
        if location.file != self.name or not 1 <= location.line <= len(lines):
            return message
        line, start = lines[location.line - 1].rstrip(), max(location.column - 1, 0)
        before, after = line[:start].ljust(start), line[start:]
        if len(line) > LONGEST_EXCERPT and len(before) > LONGEST_EXCERPT // 2:
            before = "..." + before[-LONGEST_EXCERPT // 2 :]
        marked = after[: min(width, LONGEST_EXCERPT - len(before))]
        if len(before) + len(after) > LONGEST_EXCERPT:
            after = after[: LONGEST_EXCERPT - len(before)] + "..."
        carets = " " * _cells(_printable(before)) + "^" * max(_cells(_printable(marked)), 1)
        headline, *details = message.split("\n")
        number = str(location.line)
        excerpt = f" {number} | {_printable(before + after)}".rstrip()
        return "\n".join([headline, excerpt, f" {' ' * len(number)} | {carets}", *details])


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text.replace("\t", "    "))


def _cells(text: str) -> int:
    """How wide a terminal draws it."""
    spacing = (each for each in text if not unicodedata.combining(each))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)
