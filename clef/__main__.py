"""`python -m clef` is the `clef` command."""

import sys

from clef.cli.commands import main

if __name__ == "__main__":
    sys.exit(main())
