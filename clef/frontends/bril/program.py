"""From a Bril program to a hypergraph."""

from clef.frontends.bril.frame import CONSOLE, STATUS
from clef.frontends.bril.instances import Instance, Instances, TooManyInstancesError
from clef.frontends.bril.printing import Printer
from clef.frontends.bril.syntax import ERROR_STATUS, Program
from clef.frontends.bril.translation import Translation
from clef.hypergraph.builder import Builder
from clef.hypergraph.canonical import canonical
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.errors import ClefError, Refusal
from clef.hypergraph.graph import PROGRAM, Failure, Function, Hypergraph, Region
from clef.hypergraph.rewriter import Rewriter


def command_line_of(program: Program) -> CommandLine:
    parameters = program.procedures["main"].parameters
    line = CommandLine(tuple((name, type_.base) for name, type_ in parameters), (), ERROR_STATUS)
    if program.arguments is None or not program.arguments[0]:
        return line
    words, location = program.arguments
    try:
        line.values(words)
    except ClefError as error:
        raise Refusal(f"in the ARGS line: {error}", location) from None
    return line._replace(defaults=words)


def translate(program: Program) -> Hypergraph:
    try:
        return _translate(program, Instances(program, coarse=False))
    except TooManyInstancesError:
        return _translate(program, Instances(program, coarse=True))


def _translate(program: Program, instances: Instances) -> Hypergraph:
    printer, failures = Printer(), dict[Failure, int]()
    main = instances.of("main", ())
    # The list grows as calls are met.
    functions = [Translation(e, instances, printer, failures).function() for e in instances.wanted]
    body = _entry(main, functions[0], is_called=bool(instances.calls.in_degree("main")))
    line = command_line_of(program)
    entry = Function(PROGRAM, body, {"public": True, "command_line": tuple(line)})
    everything = (entry, *functions, *printer.functions.values(), *instances.allocator.values())
    hints = (None, *line.values(())) if line.defaults else ()
    return canonical(Hypergraph(everything, tuple(failures), hints=hints, script=True))


def _entry(main: Instance, function: Function, *, is_called: bool) -> Region:
    builder = Builder()
    builder.location = main.routine.procedure.location
    values = {key: builder.parameter(key.type) for key in dict.fromkeys([CONSOLE, *main.inputs])}
    inputs = [values[key] for key in main.inputs]
    if is_called:
        types = [key.type for key in main.outputs]
        outputs = [*builder.add("call", inputs, types, {"callee": function.name})]
    else:
        outputs = Rewriter(builder).inline(function.body, inputs)
    values.update(zip(main.outputs, outputs, strict=True))
    return builder.root.close([values.get(STATUS) or builder.constant(0), values[CONSOLE]])
