"""The flags that several commands share."""

import argparse
import sys
from pathlib import Path
from typing import get_args

from clef import pipeline
from clef.cli.values import positive_integer, positive_number, validated
from clef.options import Limits, Options

LIMIT_HELP = {
    "iterations": "iterations of the rules",
    "nodes": "nodes in the e-graph",
    "seconds": "seconds of saturation",
    "megabytes": "megabytes for saturation",
}


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=positive_integer,
        metavar="N",
        help="threads for native code (default: CLEF_THREADS, or every core)",
    )


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    defaults = Options()
    add = parser.add_argument_group("compile options").add_argument
    add("--rules", type=Path, action="append", default=[], metavar="FILE", help="add these rules")
    add("--unchecked", action="store_true", help="use those rules without proving them first")
    add("--no-normalise", dest="normalise", action="store_false", help="let no ruleset subsume")
    add("--without", action="append", default=[], metavar="NAME", help="omit a rule or a topic")
    add("--target", default=defaults.target, metavar="NAME_OR_TOML", help="default: %(default)s")
    add("--realize", choices=_choices("realize"), help="realize every region in this way")
    add("--extractor", choices=_choices("extractor"), default=defaults.extractor)
    add(
        "--extraction-seconds",
        type=positive_number,
        default=defaults.extraction_seconds,
        metavar="S",
        help="the time limit of the exact extractor (default: %(default)s)",
    )
    add("--fast-math", action="store_true", help="allow floating-point work to be regrouped")
    for name, field in Limits.model_fields.items():
        default = "30,000 and five times the program's" if name == "nodes" else field.default
        add(
            f"--max-{name}",
            type=validated(field.rebuild_annotation()),
            default=field.default,
            metavar="N",
            help=f"the limit on {LIMIT_HELP[name]} (default: {default})",
        )


def compile_options(arguments: argparse.Namespace) -> Options:
    """The options, with their rule files and names checked before any program is read."""
    given = vars(arguments)
    limits = {name: given[f"max_{name}"] for name in Limits.model_fields}
    chosen = {name: given[name] for name in Options.model_fields if name in given}
    options = Options.model_validate({**chosen, "limits": limits})
    for warning in pipeline.check_options(options):
        print(f"clef: warning: {warning}", file=sys.stderr)
    # Each program and each worker would check, and warn, again.
    return options.model_copy(update={"unchecked": True})


def _choices(option: str) -> list[str]:
    """The values of a field whose type is `Literal[...]` or `Literal[...] | None`."""
    parts = get_args(Options.model_fields[option].annotation)
    return [value for part in parts for value in get_args(part) or [part] if isinstance(value, str)]
