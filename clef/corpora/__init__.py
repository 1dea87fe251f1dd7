"""Finding the programs of a corpus: scripts, kernel files, Bril files and checkouts of NPBench."""

from clef.corpora.case import KernelCase
from clef.corpora.discovery import discover, entry_for
from clef.corpora.entry import Entry

__all__ = ["Entry", "KernelCase", "discover", "entry_for"]
