"""`python -m clef` is the `clef` command."""

import sys

from clef.cli.supervision import supervised


def main() -> int:
    return supervised("clef.cli.commands")


if __name__ == "__main__":
    sys.exit(main())
