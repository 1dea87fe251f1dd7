"""From a file in either of Bril's notations to a program whose structure is sound."""

import json
import re
import shlex
from pathlib import Path

from clef.frontends.bril.json_notation import parse_json
from clef.frontends.bril.syntax import Program
from clef.frontends.bril.validation import validated
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import Text, first_bytes, read_text
from clef.hypergraph.limits import BRIL_JSON_BYTES, SOURCE_BYTES

_ARGUMENTS = re.compile(r"#[ \t]*ARGS:(.*)")
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"functions"\s*:\s*\[')


def read(path: Path) -> Program:
    """The types of variables are not checked here."""
    file, is_json = str(path), path.suffix.lower() == ".json"
    text = read_text(path, BRIL_JSON_BYTES if is_json else SOURCE_BYTES)
    if is_json:
        return Program(validated(parse_json(text, file), file, by_position=True))
    # Importing the parser generator would slow every command that reads no Bril text.
    from clef.frontends.bril.text_notation import parse_text

    return Program(validated(parse_text(text, file), file), _arguments(text, file))


def is_bril_json(path: Path) -> bool:
    """Whether a JSON file is meant as a Bril program, sound or not."""
    data = first_bytes(path, BRIL_JSON_BYTES.most)
    if b'"functions"' not in data:
        return False
    try:
        document = json.loads(data, parse_int=str)
    except (ValueError, RecursionError):
        return bool(_OPENING.match(data))
    return (
        isinstance(document, dict)
        and isinstance(document.get("functions"), list)
        and "format" not in document
    )


def _arguments(text: str, file: str) -> tuple[tuple[str, ...], Location] | None:
    """Bril's test runner takes the first such line, and hands it to a shell."""
    found = _ARGUMENTS.search(text)
    if found is None:
        return None
    location = Text(file, text).locate(found.start())
    try:
        return tuple(shlex.split(found[1], comments=True)), location
    except ValueError as error:
        cause = f"the ARGS line cannot be split into words: {str(error).lower()}"
        raise Refusal(cause, location) from error
