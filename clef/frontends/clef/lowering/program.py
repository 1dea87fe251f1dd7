"""A whole program."""

from clef.frontends.clef import core
from clef.frontends.clef.derived import Resolver
from clef.frontends.clef.lowering import texts, threads
from clef.frontends.clef.lowering.captures import ARGUMENTS, Captures
from clef.frontends.clef.lowering.context import Environment
from clef.frontends.clef.lowering.expressions import Lowering
from clef.frontends.clef.lowering.frame import STATUS, key_of
from clef.frontends.clef.lowering.functions import Functions
from clef.frontends.clef.lowering.knowledge import Knowledge
from clef.frontends.clef.lowering.values import Code, Instance, Value
from clef.frontends.clef.types import INT, concrete
from clef.hypergraph.canonical import canonical
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.graph import PROGRAM, Function, Hypergraph
from clef.hypergraph.types import CONSOLE
from clef.hypergraph.waits import Waits

_ATTRIBUTES = {
    "public": True,
    "layouts": (None, None),
    "command_line": tuple(CommandLine(is_verbatim=True)),
}


def translate(program: core.Program) -> Hypergraph:
    library, knowledge = program.library, Knowledge(has_actors=program.waits is not None)
    captures, resolver = Captures(library), Resolver(library)
    body = core.Block(_needed(program, captures), program.body)
    main = Instance(Code(core.Lambda((), body, INT, library.values[ARGUMENTS].location)), (), INT)
    while True:
        unit = Functions(library, captures, resolver, knowledge)
        functions = [_main(Lowering(unit, main), body, program.waits), *unit.lower_pending()]
        if not knowledge.learn():
            functions += [threads.report_function(unit.failures)] if program.waits else []
            return canonical(Hypergraph((*functions,), tuple(unit.failures), script=True))


def _needed(program: core.Program, captures: Captures) -> tuple[core.Bind, ...]:
    """The prelude's values that the program reads."""
    wanted, found = set(captures.of(program.body)), []
    for statement in reversed(program.library.statements):
        if isinstance(statement, core.Bind) and statement.binder in wanted:
            found.append(statement)
            wanted.update(captures.of(statement.value))
    return tuple(reversed(found))


def _main(context: Lowering, body: core.Expression, waits: Waits | None) -> Function:
    builder, frame = context.builder, context.frame
    frame[key_of(CONSOLE)] = builder.parameter(CONSOLE)
    words = texts.of_bytes(context, builder.parameter(texts.BYTES))
    # The primitive that gives the arguments has captured them.
    binder = context.unit.library.values[ARGUMENTS]
    given = Value(concrete(binder.type, {}), (), (words,), Code(binder, applied=1))
    status = context.evaluate(body, Environment({binder: given}, {}))
    results = [frame[STATUS], frame[key_of(CONSOLE)], status.wire]
    return Function(
        PROGRAM, builder.root.close(results), {**_ATTRIBUTES, **(waits.attributes if waits else {})}
    )
