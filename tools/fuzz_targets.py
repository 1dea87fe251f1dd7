"""The readers that are fuzzed, samples of what each reads, and ways to damage those.

`fuzz.py` and the tests share this. No Python program is imported or run here.
"""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clef import extraction, pipeline, targets
from clef.corpora import npbench
from clef.corpora.discovery import BUNDLED
from clef.frontends.bril.reading import is_bril_json
from clef.frontends.python.source import read_file
from clef.hypergraph import storage
from clef.hypergraph.errors import ClefError, Refusal
from clef.hypergraph.headroom import headroom
from clef.hypergraph.inputs import decoded
from clef.proofs.confluence.files import read_systems
from clef.proofs.reading import meanings
from clef.saturate import files

SAMPLES = Path(__file__).parent / "fuzz_samples"

_TOKEN = re.compile(rb'"[^"\n]*"|[\w.@%#$^\x80-\xff]+|\s+|[-+*/<>=|&:~!]+|.', re.DOTALL)
_ODD = (
    b"0", b"-1", b"1e999", b"9" * 19, b"9" * 5000, b"0x", b'""', b'"', b"'", b"\\", b"null", b"[]",
    b"{}", b"()", b"\0", b"\r", b"\t", b"\xff", *(each.encode() for each in "\ufeff\u2028é²٣"),
)  # fmt: skip
# A file that names another might name any on the machine.
_PATH = re.compile(rb'(?:\buse|include)\b(?s:.*)"[^"]*/|base.*/')

# It gives a number below the one that it is given.
type Choose = Callable[[int], int]


@dataclass(frozen=True)
class Target:
    suffix: str
    read: Callable[[Path], object]
    # Of a front end, any other error of ours means that it built a malformed graph.
    refusal: type[ClefError] = Refusal
    folders: Sequence[Path] = (SAMPLES, BUNDLED)

    @cached_property
    def samples(self) -> list[bytes]:
        paths = (path for each in self.folders for path in sorted(each.rglob(f"*{self.suffix}")))
        return [path.read_bytes() for path in paths]

    @cached_property
    def words(self) -> list[bytes]:
        return sorted({*_ODD, *(word for each in self.samples for word in _TOKEN.findall(each))})

    def accepts(self, data: bytes) -> bool:
        """A refusal gives False, and any other failure is raised."""
        if self.suffix in (".in", ".egg", ".toml") and _PATH.search(data):
            return False
        with tempfile.TemporaryDirectory() as folder, suppress(self.refusal), headroom():
            (path := Path(folder, f"input{self.suffix}")).write_bytes(data)
            self.read(path)
            return True
        return False

    def damaged(self, data: bytes, choose: Choose) -> bytes:
        """With one run of tokens dropped, repeated, moved, replaced or put in."""
        tokens = _TOKEN.findall(data) or [b""]
        start = choose(len(tokens))
        end = start + (1, 1, 2, 3, 5, 12)[choose(6)]
        word = self.words[choose(len(self.words))]
        match choose(8):
            case 0:
                del tokens[start:end]
            case 1:
                tokens[start:end] *= (2, 2, 3, 30)[choose(4)]
            case 2:
                tokens.insert(choose(len(tokens)), b"".join(tokens[start:end]))
            case 3:
                tokens.insert(start, word)
            case 4:
                tokens[start] = _ODD[choose(len(_ODD))]
            case kind:
                # A token of the same sort usually gets past the parser, to the checks behind it.
                start = next((at for at in range(start, len(tokens)) if tokens[at].strip()), start)
                pool = self.words if kind == 5 else tokens
                alike = [each for each in pool if _sort(each) == _sort(tokens[start])] or [word]
                tokens[start] = alike[choose(len(alike))]
        return b"".join(tokens)


def _sort(token: bytes) -> bytes:
    first = token[:1]
    if first.isalnum():
        return b"0" if first.isdigit() else b"a"
    return b"+" if first in b"-+*/<>=" else first


def _text(path: Path) -> str:
    return decoded(path.read_bytes(), path.name)


def _bril_json(path: Path) -> None:
    is_meant = is_bril_json(path)
    pipeline.load(path)
    assert is_meant, "a corpus would leave this program out"


def _rules(path: Path) -> None:
    files.rule_files([path])
    list(meanings(_text(path), path.name))
    read_systems(path)


TARGETS = {
    "clef": Target(".clef", pipeline.load),
    "bril": Target(".bril", pipeline.load),
    "bril-json": Target(".bril.json", _bril_json),
    "inpla": Target(".in", pipeline.runnable_net),
    "hvm": Target(".hvm", pipeline.runnable_net),
    "mlir": Target(".mlir", pipeline.load),
    "python": Target(".py", read_file, folders=[BUNDLED / "python" / "sequential"]),
    "egg": Target(".egg", _rules, ClefError, [SAMPLES]),
    "ari": Target(".ari", read_systems, ClefError),
    "egraph": Target(".egraph.json", extraction.extract, ClefError),
    "hypergraph": Target(".hypergraph.json", lambda path: storage.loads(_text(path)), ClefError),
    "target": Target(
        ".toml", lambda path: targets.described(_text(path), path.name), ClefError, [targets.FOLDER]
    ),
    "npbench": Target(".npbench.json", npbench.read),
}
