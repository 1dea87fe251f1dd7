"""The rule files of a compilation, as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from clef.hypergraph.errors import Refusal
from clef.hypergraph.inputs import read_text, require_no_pipe
from clef.hypergraph.limits import RULES_BYTES
from clef.proofs.syntax import TOKENS
from clef.saturate.engine import RuleError
from clef.saturate.messages import ANALYSES, RuleFile

FOLDER = Path(__file__).parent.parent / "rules"
VOCABULARY = "vocabulary"
# These joined the vocabulary after users' files were free to declare them, and they still are.
_RESERVED_LATER = frozenset({"Confluent", "Terminating", "Delay", "Ties", "Retimes", *ANALYSES})
_DECLARING = frozenset({"relation", "function", "constructor", "sort", "ruleset", "let"})


def bundled_files() -> tuple[RuleFile, ...]:
    paths = sorted(FOLDER.glob("*.egg"), key=lambda path: (path.stem != VOCABULARY, path))
    return tuple(
        RuleFile(f"rules/{path.name}", _read(path), None if path == paths[0] else path.stem, True)
        for path in paths
    )


def rule_files(paths: Iterable[Path]) -> tuple[RuleFile, ...]:
    """The bundled files, and then the user's."""
    own = [*dict.fromkeys(paths)]
    texts = [_read(path) for path in own]
    for name in _RESERVED_LATER.intersection(name for text in texts for name in _declared(text)):
        texts = [_renamed(text, name, f"{name}'") for text in texts]
    bundled = bundled_files()
    # A user's rule keeps its name when a bundled rule comes to have the same.
    for name in {name for text in texts for name in _rule_names(text)}:
        apart = f'{name[:-1]} (bundled)"'
        bundled = tuple(
            file._replace(text=_renamed(file.text, name, apart))
            if name in _rule_names(file.text)
            else file
            for file in bundled
        )
    files = [*bundled]
    for path, text in zip(own, texts, strict=True):
        is_taken = any(file.name == str(path) for file in bundled)
        files.append(RuleFile("./" * is_taken + str(path), text, path.stem, False))
    # A rule keeps its name from a topic too, which then goes by its file's.
    rules = {name for file in files for name in _rule_names(file.text)}
    return tuple(f._replace(topic=f.name) if f'"{f.topic}"' in rules else f for f in files)


def files_to_prove(paths: Sequence[Path]) -> tuple[tuple[RuleFile, ...], set[str]]:
    """All that is loaded, and the names of the files that were asked for.

    A file that has a bundled file's names is an edited copy of it, and takes its place.
    """
    bundled = bundled_files()
    unedited = {file.text: file.name for file in bundled}
    given = {path: _read(path) for path in paths}
    own = rule_files(path for path in given if given[path] not in unedited)[len(bundled) :]
    wanted = {unedited[text] for text in given.values() if text in unedited}
    wanted |= {file.name for file in own}
    taken = {name for file in own for name in _names(file.text)}
    kept = (file for file in bundled if not file.topic or taken.isdisjoint(_names(file.text)))
    return (*kept, *own), wanted or {file.name for file in bundled}


def _names(text: str) -> set[str]:
    return {*_declared(text), *_rule_names(text)}


@lru_cache(maxsize=64)
def _rule_names(text: str) -> frozenset[str]:
    words = [token[0] for token in TOKENS.finditer(text)]
    return frozenset(name for word, name in pairwise(words) if word == ":name")


def _read(path: Path) -> str:
    try:
        require_no_pipe(path)
        return read_text(path, RULES_BYTES)
    except Refusal as refusal:
        raise RuleError(refusal.message, refusal.location) from None


def _declared(text: str) -> Iterator[str]:
    words: list[str] = []
    depth = 0
    for word in (token[0] for token in TOKENS.finditer(text) if token[0][0] != ";"):
        depth += (word == "(") - (word == ")")
        if word not in "()":
            words.append(word)
            if words[0].startswith("datatype") or (len(words) == 2 and words[0] in _DECLARING):
                yield word
        words = words if depth > 0 else []


def _renamed(text: str, old: str, new: str) -> str:
    """A `; means` comment speaks of a name too."""

    def changed(token: re.Match[str]) -> str:
        if token[0].startswith(";"):
            return token[0].replace(f"({old} ", f"({new} ")
        return new if token[0] == old else token[0]

    return TOKENS.sub(changed, text)
