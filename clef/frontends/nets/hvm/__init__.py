"""HVM2's books, as nets."""

from pathlib import Path

from clef.frontends.nets.hvm.combinators import body_of, system_of
from clef.frontends.nets.hvm.parsing import ERASER, Definition, parse
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.inputs import read_text
from clef.hypergraph.limits import SOURCE_BYTES
from clef.hypergraph.nets import Agent, Program, Reduce, Show

_RESULT = "@result"  # no variable of a book can have this name


def read(path: Path) -> Program:
    location = Location(str(path))
    book = parse(read_text(path, SOURCE_BYTES), str(path))
    if "main" not in book:
        raise Refusal("the book has no definition of @main", location)
    reached = _reached(book)
    for definition in reached:
        if definition.io_marker:
            cause = f"@{definition.name} holds the pair of numbers that marks an IO action"
            raise Refusal(f"IO is not supported: {cause}", definition.io_marker)
    # HVM2 counts the expansion of @main as an interaction. A pair that vanishes stands for it.
    net = (*body_of(book["main"], _RESULT), (Agent(ERASER), Agent(ERASER)))
    commands = Reduce(net), "Result: ", Show(_RESULT, ((_RESULT, _RESULT),)), "\n"
    return Program(system_of(reached, location), commands, "hvm", location)


def _reached(book: dict[str, Definition]) -> list[Definition]:
    reached, seen = [book["main"]], {"main"}
    for definition in reached:
        reached += [book[name] for name in definition.references if name not in seen]
        seen.update(definition.references)
    return reached
