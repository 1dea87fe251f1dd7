"""Checking the prelude, once, and a program against it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clef.frontends.clef import core, prelude
from clef.frontends.clef.actors.flows import waits_of
from clef.frontends.clef.actors.pauses import pausing
from clef.frontends.clef.checking import expressions
from clef.frontends.clef.checking.annotations import built_in_types
from clef.frontends.clef.checking.context import (
    NOTHING,
    Checked,
    Context,
    Known,
    Statement,
    function,
)
from clef.frontends.clef.checking.modules import Declarations
from clef.frontends.clef.checking.scopes import Namespace
from clef.frontends.clef.checking.unification import TYPE_SIZE_LIMIT, TypeTooLargeError, measure
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.parsing import parse
from clef.frontends.clef.types import (
    ARRAY,
    INT,
    STRING,
    UNIT,
    Applied,
    concrete,
    variables_in,
)
from clef.hypergraph.errors import Location
from clef.hypergraph.headroom import headroom
from clef.hypergraph.inputs import read_text
from clef.hypergraph.limits import SOURCE_BYTES


class _Prelude(NamedTuple):
    library: core.Library
    known: Known
    public: Namespace


@contextmanager
def _within_limits(context: Context) -> Iterator[None]:
    try:
        with headroom():
            yield
    except TypeTooLargeError:
        message = f"a type here has more than {TYPE_SIZE_LIMIT} parts (TYPE_SIZE_LIMIT)"
        raise context.error(context.location, message) from None
    except RecursionError:
        raise context.error(context.location, "this is nested too deeply") from None


def _declared(source: Source, known: Known, visible: Namespace, into: Namespace) -> Declarations:
    file = parse(source)
    context = Context(source, known, expressions.check)
    context.scope.open(visible)
    declarations = Declarations(context)
    with _within_limits(context):
        declarations.declare(file.declarations, into, ())
        # A type can grow by steps that are each small.
        for use in () if source.is_prelude else context.instances:
            context.location = use.location
            measure(use.type)
    return declarations


@functools.cache
@headroom()
def _prelude() -> _Prelude:
    known, root = Known(), Namespace(types=built_in_types())
    statements: list[Statement] = []
    for name in prelude.FILES:
        text = (Path(prelude.__file__).parent / name).read_text(encoding="utf-8")
        statements += _declared(Source(core.PRELUDE + name, text), known, root, root).statements
    # No program may solve an unknown of the prelude, which the next one would see.
    for each in statements:
        if isinstance(each, core.Bind) and each.binder is not None:
            for variable in list(variables_in(each.binder.type)):
                variable.link = concrete(variable, {})
    values = {name: value.binder for name, value in known.values.items()}
    request = Applied(known.definitions["Request"])
    library = core.Library(tuple(statements), values, known.externs, request)
    return _Prelude(library, known, root.public())


def _exit_status(declarations: Declarations) -> core.Expression:
    context, main = declarations.context, declarations.entry_point
    if main is None:
        return core.Literal(0, INT)
    location, strings = main.binder.location, Applied(ARRAY, (STRING,))
    is_ignored = any(
        binder is main.binder
        and isinstance(value, core.Lambda)
        and value.parameters[0] not in context.used
        for each in declarations.statements
        if isinstance(each, core.Define)
        for binder, value in each.definitions
    )
    if is_ignored:
        arguments = Checked(core.ArrayOf(strings, (), location), strings, location)
    else:
        arguments = context.call("Arguments.all", location, Checked(NOTHING, UNIT, location))
    function = context.instance(main, location)
    if main.is_mutable:
        function = context.contents(function)
    return context.call(function, location, arguments).expression


def check(source: Source) -> core.Program:
    library, known, public = _prelude()
    declarations = _declared(source, known, public, Namespace())
    body = core.Block(tuple(declarations.statements), _exit_status(declarations))
    warnings = sorted(declarations.context.warnings)
    program = core.Program(library, body, tuple(source.warning(*each) for each in warnings))
    used = {each.binder for each in declarations.context.instances} | declarations.context.used
    if any(each.location.file.startswith(core.PRELUDE + prelude.ACTORS) for each in used):
        return _with_actors(program, declarations.context)
    return program


@headroom()
def _with_actors(program: core.Program, context: Context) -> core.Program:
    """It becomes the main part of Ariel's."""
    location, body = Location(context.source.name, 1, 1), pausing(program.body, program.library)
    main = function([core.Binder("_", UNIT, location)], body, INT, location)
    whole = context.call("Ariel.system", location, main).expression
    return replace(program, body=whole, waits=waits_of(program.body, program.library))


def read(path: Path) -> core.Program:
    return check(Source(str(path), read_text(path, SOURCE_BYTES)))
