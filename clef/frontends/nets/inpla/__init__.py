"""The reader of Inpla's notation."""

from pathlib import Path

from clef.frontends.nets.inpla.session import Session
from clef.frontends.nets.inpla.termination import require_terminating
from clef.hypergraph.errors import Location
from clef.hypergraph.nets import Program

__all__ = ["read", "require_terminating"]


def read(path: Path) -> Program:
    """What breaks the confluence certificate is read all the same, so that it can be reported."""
    session, location = Session(), Location(str(path))
    session.read(path, location)
    return session.program(location)
