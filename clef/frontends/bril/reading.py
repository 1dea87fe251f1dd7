"""From a file in either of Bril's notations to a program whose structure is sound."""

import json
import re
import shlex
from pathlib import Path

from clef.frontends.bril.json_notation import parse_json
from clef.frontends.bril.syntax import Program
from clef.frontends.bril.validation import validated
from clef.hypergraph.errors import Location, Refusal

_ARGUMENTS = re.compile(r"#[ \t]*ARGS:(.*)")


def read(path: Path) -> Program:
    """The types of variables are not checked here."""
    file, text = str(path), _contents(path)
    if path.suffix.lower() == ".json":
        return Program(validated(parse_json(text, file), file, by_position=True))
    # Importing the parser generator would slow every command that reads no Bril text.
    from clef.frontends.bril.text_notation import parse_text

    return Program(validated(parse_text(text, file), file), _arguments(text, file))


def is_bril_json(path: Path) -> bool:
    """Whether a JSON file is meant as a Bril program, sound or not."""
    try:
        document = json.loads(_contents(path), parse_int=str)
    except (Refusal, ValueError, RecursionError):
        return False
    return (
        isinstance(document, dict)
        and isinstance(document.get("functions"), list)
        and "format" not in document
    )


def _contents(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"cannot read the file: {error.strerror}", Location(str(path))) from error
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        raise Refusal("the file is not UTF-8 text", _after(before, str(path))) from error


def _after(before: str, file: str) -> Location:
    return Location(file, before.count("\n") + 1, len(before) - before.rfind("\n"))


def _arguments(text: str, file: str) -> tuple[tuple[str, ...], Location] | None:
    """Bril's test runner takes the first such line, and hands it to a shell."""
    found = _ARGUMENTS.search(text)
    if found is None:
        return None
    location = _after(text[: found.start()], file)
    try:
        return tuple(shlex.split(found[1], comments=True)), location
    except ValueError as error:
        cause = f"the ARGS line cannot be split into words: {str(error).lower()}"
        raise Refusal(cause, location) from error
