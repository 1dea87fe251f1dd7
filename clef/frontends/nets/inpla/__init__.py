"""The reader of Inpla's notation."""

from contextlib import suppress
from pathlib import Path

from clef.frontends.nets.inpla.session import Session
from clef.frontends.nets.inpla.termination import require_terminating
from clef.hypergraph.errors import ClefError, Location
from clef.hypergraph.headroom import headroom
from clef.hypergraph.nets import Program

__all__ = ["files_read", "read", "require_terminating"]


def read(path: Path) -> Program:
    """What breaks the confluence certificate is read all the same, so that it can be reported."""
    session, location = Session(), Location(str(path))
    session.read(path, location)
    return session.program(location)


@headroom()
def files_read(path: Path) -> list[Path]:
    """The file, and those that `use` leads to before any refusal."""
    session = Session()
    with suppress(ClefError):
        session.read(path, Location(str(path)))
    return session.files
