"""`python -m clef.saturate` is the main job: a corpus goes in, and a table comes out."""

import sys

from clef.cli.corpus import main

if __name__ == "__main__":
    sys.exit(main())
