"""`python -m clef.saturate` is the main job: a corpus goes in, and a table comes out."""

import sys

from clef.cli.supervision import supervised

if __name__ == "__main__":
    sys.exit(supervised("clef.cli.corpus"))
