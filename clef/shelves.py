"""Versions of a kernel on disk, which a new process can call without importing the compiler.

What a translation reads from the running Python is known only once it has run, so there are two
keys. The first covers the function, the signature, the options, the compiler and the machine, and
holds each *route*: the addresses that some translation read, in order. The second adds what is at
those addresses now, and holds the versions, which differ only in their guards.
"""

import contextlib
import json
import os
import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from clef.calling import Convention
from clef.frontends.python.arguments import UnsupportedArgumentError, analyse
from clef.frontends.python.fingerprints import Address, Fingerprints, NoFingerprintError
from clef.frontends.python.outside import Read, Reads
from clef.frontends.python.rebuilding import Rebuild
from clef.toolchain import cache, host

_COMPILER = (
    *("*.py", "emit/**/*.py", "frontends/python/**/*.py", "hypergraph/**/*.py"),
    *("proofs/**/*.py", "saturate/**/*.py"),
)
_PACKAGES = ("egglog", "highspy", "islpy", "numpy")
_RULES = cache.PACKAGE / "rules"
_TARGETS = _RULES / "targets"
_ROUTE, _VERSION = ".json", ".pickle"
# Whatever raises one of these is left to the compiler, which gives any error in its own words.
_NO_KEY = (NoFingerprintError, UnsupportedArgumentError, OSError, ValueError)


class Compiled(NamedTuple):
    library: Path
    convention: Convention
    rebuild: Rebuild
    assumptions: int  # the size of its guard


class Route(NamedTuple):
    addresses: Sequence[Address]  # each is in a namespace that those before it lead to
    arrays: Sequence[int]  # positions among the addresses
    values: Sequence[int]


class Shelf:
    """For one call. `choices` are the fields of `Options` that were given."""

    def __init__(
        self,
        function: FunctionType,
        values: Sequence[Any],
        choices: Mapping[str, Any],
        *,
        speculate: bool,
    ) -> None:
        self._function, self._values, self._choices = function, values, choices
        self._speculate = speculate
        self._first: Path | None = None
        with contextlib.suppress(*_NO_KEY):
            self._first = self._first_entry()

    def versions(self) -> Iterator[tuple[Compiled, Reads]]:
        """Those that assume the most come first, since they have the fewest checks."""
        for file in cache.files_in(self._first) if self._first else ():
            try:
                route = Route(*json.loads(file.read_bytes()))
                prints = self._fingerprints()[0]
                reads, texts = list[Read](), list[str]()
                for address in route.addresses:
                    reads.append(prints.read(address))
                    texts.append(prints.of(reads[-1].value))
                arrays, values = (tuple(reads[at] for at in some) for some in route[1:])
                entry = self._second_entry(prints, route, texts, arrays)
                found = [pickle.loads(each.read_bytes()) for each in cache.files_in(entry)]
            except _NO_KEY:
                continue
            for compiled in sorted(found, key=lambda each: -each.assumptions):
                if cache.is_whole(library := entry.parent / compiled.library):
                    yield compiled._replace(library=library), Reads(arrays, values)

    def place_for(self, reads: Reads, compiled: Compiled) -> "Place | None":
        """None if it cannot be keyed, or if a file changed while it was being compiled."""
        if not (self._first and cache.is_whole(compiled.library)):
            return None
        try:
            prints = self._fingerprints()[0]
            route, texts = _traced(prints, reads)
            is_current = all(
                prints.texts.get(each.name) == "\n".join(each.lines) for each in reads.sources
            )
            if not is_current or self._first_entry() != self._first:
                return None
            entry = self._second_entry(prints, route, texts, reads.arrays)
            # A cache may be moved, or be mounted at several paths.
            stored = compiled._replace(library=compiled.library.relative_to(entry.parent))
        except _NO_KEY:
            return None
        return Place(self._first, json.dumps(route).encode(), entry, stored)

    def _fingerprints(self) -> tuple[Fingerprints, str]:
        prints, arguments = Fingerprints(), analyse(self._values)
        # A version that was made for empty arrays could assume little, and would be slow.
        empty = [not each.size for each in arguments.arrays]
        start = (self._function, self._function.__code__, arguments.signature, empty)
        return prints, prints.of(start)

    def _first_entry(self) -> Path:
        prints, start = self._fingerprints()
        if any(map(callable, self._choices.values())):
            raise NoFingerprintError  # what a plug-in does has no key
        files = [
            *sorted([*_RULES.glob("*.egg"), *_TARGETS.glob("*.toml")]),
            *map(Path, self._choices.get("rules", ())),
            *_own_target(self._choices.get("target")),
        ]
        # The target counts the cores, and the front end holds an array to the size of the memory.
        machine = os.cpu_count(), host.usable_cores(), os.sysconf("SC_PHYS_PAGES"), sys.version
        parts = [
            repr((start, self._speculate, sorted(self._choices.items()), machine)),
            *prints.texts.values(),
            *(part for file in files for part in (file.name, file.read_bytes())),
            cache.code_digest(_COMPILER, _PACKAGES),
        ]
        return cache.entry_for(parts, _ROUTE)

    def _second_entry(
        self, prints: Fingerprints, route: Route, texts: Sequence[str], arrays: Sequence[Read]
    ) -> Path:
        assert self._first
        signature = prints.of(analyse([*self._values, *(each.value for each in arrays)]).signature)
        parts = [self._first.name, json.dumps(route), signature, *texts, *prints.texts.values()]
        return cache.entry_for(parts, _VERSION)


class Place(NamedTuple):
    first: Path
    route: bytes
    second: Path
    version: Compiled

    def fill(self) -> None:
        cache.add(self.second, _VERSION, pickle.dumps(self.version))
        cache.add(self.first, _ROUTE, self.route)


def _traced(prints: Fingerprints, reads: Reads) -> tuple[Route, list[str]]:
    """The route, and the fingerprint of what the translation found at each of its addresses."""
    found: dict[Address, str] = {}
    pending = [*reads.arrays, *reads.values, *reads.consulted]
    while pending:
        later = []
        for read in pending:
            if (address := prints.address(read)) is None:
                later.append(read)
            elif found.setdefault(address, text := prints.of(read.value)) != text:
                raise NoFingerprintError  # it changed between two reads
        if len(later) == len(pending):
            raise NoFingerprintError
        pending = later
    positions: dict[Address | None, int] = {address: at for at, address in enumerate(found)}
    arrays, values = (
        [positions[prints.address(each)] for each in some] for some in (reads.arrays, reads.values)
    )
    return Route([*found], arrays, values), [*found.values()]


def _own_target(target: str | None) -> list[Path]:
    """The file that describes the target, unless that is bundled."""
    if not target:
        return []
    files, bundled = [], target
    if target.endswith(".toml"):
        import tomllib  # which only such a target needs

        files.append(Path(target))
        bundled = tomllib.loads(files[0].read_text(encoding="utf-8-sig")).get("base", "")
    if "/" in str(bundled):
        raise NoFingerprintError  # a name that leads out of the bundled folder
    return files
