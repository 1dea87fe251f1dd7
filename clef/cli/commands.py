"""The `clef` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from clef.cli import exits

# Each subcommand's module and function. The compiler takes longer to import than most
# extractions take, so only the module that is asked for is imported.
SUBCOMMANDS = {
    "run": ("compiling", "run"),
    "build": ("compiling", "build"),
    "emit": ("compiling", "emit"),
    "hash": ("compiling", "digest"),
    "explain": ("compiling", "explain"),
    "view": ("viewing", "view"),
    "prove": ("proving", "prove"),
    "confluence": ("confluence", "confluence"),
    "extract": ("extracting", "extract_file"),
    "compare": ("comparing", "compare"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # What follows `--` is the program's, however much it looks like a flag of ours.
    end = words.index("--") if words[:1] == ["run"] and "--" in words else len(words)
    names = words[:1] if words and words[0] in SUBCOMMANDS else [*SUBCOMMANDS]
    arguments = _parser(names).parse_args(words[:end])
    arguments.program_arguments = words[end + 1 :]
    return exits.guarded(lambda: arguments.command(arguments))


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clef",
        description="An equality-saturation compiler.",
        epilog="`python -m clef.saturate` compiles a whole corpus.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        home, function = SUBCOMMANDS[name]
        module = import_module(f"clef.cli.{home}")
        command = getattr(module, function)
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(command=command)
        module.add_arguments(subparser)
    return parser
