"""From the paths on a command line to a list of programs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clef.corpora import npbench
from clef.corpora.entry import Entry
from clef.frontends.bril.reading import is_bril_json
from clef.hypergraph.errors import ClefError, Location, Refusal
from clef.hypergraph.inputs import first_bytes, require_no_pipe
from clef.hypergraph.limits import SOURCE_BYTES

BUNDLED = Path(__file__).parent.parent / "corpus"


def discover(paths: Sequence[Path]) -> list[Entry]:
    """The programs at or under `paths`, each once; the bundled corpus if there are no paths."""
    entries: dict[Path, Entry] = {}
    for path in paths or [BUNDLED]:
        found = _folder_entries(path) if _is_folder(path) else [entry_for(path)]
        if not found:
            raise ClefError("no programs in this folder", Location(str(path)))
        for entry in found:
            entries.setdefault((entry.description or entry.path).resolve(), entry)
    return _with_unique_names(list(entries.values()))


def entry_for(path: Path) -> Entry:
    if path != Path("-") and _is_folder(path):
        raise ClefError("expected a file, not a folder", Location(str(path)))
    if path.name.endswith("_numpy.py") and (checkout := npbench.enclosing_checkout(path)):
        for entry in _checkout_entries(checkout):
            if entry.path.resolve() == path.resolve():
                return entry
    if not (entry := Entry(path.stem, path)).is_mlir:
        require_no_pipe(path)
    return entry


def _is_folder(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        raise ClefError(str(error.strerror).lower(), Location(str(path))) from error
    return path.is_dir()


def _folder_entries(folder: Path) -> list[Entry]:
    if checkout := npbench.enclosing_checkout(folder):
        inside = folder.resolve()
        return [e for e in _checkout_entries(checkout) if e.path.resolve().is_relative_to(inside)]
    found = sorted(_walk(folder), key=lambda entry: entry.description or entry.path)
    # What `--out` left among the programs is no part of their corpus.
    own = (e for e in found if not (e.is_mlir and e.path.with_suffix(".hypergraph.json").exists()))
    return [*own] or found


def _walk(top: Path) -> Iterator[Entry]:
    # Links to folders are not followed, so a cycle of them is harmless.
    for folder, folders, files in top.walk():
        if npbench.descriptions(folder):
            folders.clear()
            yield from _checkout_entries(folder)
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            if not name.startswith((".", "__init__.")) and _is_program(folder / name):
                yield Entry(Path(name).stem, folder / name)


def _is_program(path: Path) -> bool:
    """A pipe would be waited for. A link to nothing is kept, to be refused when it is loaded."""
    if not path.is_file() and path.exists():
        return False
    with suppress(Refusal):
        if path.suffix == ".in" and not path.with_suffix("").suffix:
            # Many other tools name their inputs so, and none of those has a rule or a connection.
            return b"~" in first_bytes(path, SOURCE_BYTES.most)
        if path.suffix == ".json":
            return is_bril_json(path)
    return path.suffix in (".py", ".bril", ".clef", ".fs", ".hvm", ".mlir")


def _checkout_entries(checkout: Path) -> Iterator[Entry]:
    for file in npbench.descriptions(checkout):
        try:
            path = npbench.read(file).path
        except Refusal:
            path = file  # The entry is refused when it is loaded, and the others still run.
        yield Entry(file.stem, path, file)


def _with_unique_names(entries: list[Entry]) -> list[Entry]:
    """Names also name output files, so a clash is settled without a path separator."""
    uses = Counter(entry.name for entry in entries)
    taken = {name for name, count in uses.items() if count == 1}
    renamed = []
    for entry in entries:
        name = entry.name
        if uses[name] > 1:
            name = qualified = f"{entry.path.absolute().parent.name}-{name}"
            number = 1
            while name in taken:
                number += 1
                name = f"{qualified}-{number}"
            taken.add(name)
        renamed.append(replace(entry, name=name))
    return renamed
