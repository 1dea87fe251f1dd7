"""Turns expressions into Python closures, a definition at a time and once for each of its types."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from clef.frontends.clef import core, types
from clef.frontends.clef.core import Binder, Expression
from clef.frontends.clef.derived import Resolver
from clef.frontends.clef.evaluation.coroutines import Unstarted, elements
from clef.frontends.clef.evaluation.outside import Outside
from clef.frontends.clef.evaluation.patterns import matches
from clef.frontends.clef.evaluation.primitives import primitive
from clef.frontends.clef.evaluation.structure import binders_used, type_of
from clef.frontends.clef.evaluation.suspensions import compile_steps
from clef.frontends.clef.evaluation.threads import Threads
from clef.frontends.clef.evaluation.values import (
    NOTHING,
    Code,
    FailureError,
    Frame,
    Function,
    TailCall,
    Value,
    call,
    in_user_file,
)
from clef.frontends.clef.types import Applied, Bindings, concrete, function_type, matched
from clef.frontends.clef.walks import children

_ALWAYS = core.Literal(True, types.BOOL)


class Machine:
    """The prelude's names, which are in no frame."""

    def __init__(self, program: core.Program, outside: Outside) -> None:
        self.library = library = program.library
        self._threads = Threads(outside, has_actors=program.waits is not None)
        self.globals: Frame = {}
        self.defined: set[Binder] = set()  # by a `Define`, anywhere
        self._outside = outside
        self._resolver = Resolver(library)
        self._instances: dict[tuple[Binder, Applied], Value] = {}
        for statement in library.statements:
            Compiler(self, {}).statement(statement)(self.globals)

    def run(self, expression: Expression) -> Value:
        return Compiler(self, {}).compile(expression)({})

    def is_global(self, binder: Binder) -> bool:
        return binder in self.globals or binder in self.library.externs

    def instance(self, binder: Binder, type_: Applied) -> Value:
        """The value of one of the prelude's names at a type."""
        if (key := (binder, type_)) not in self._instances:
            self._instances[key] = self._instantiate(binder, type_)
        return self._instances[key]

    def _instantiate(self, binder: Binder, type_: Applied) -> Value:
        if binder not in self.library.externs:
            value = self.globals[binder]
            return value.definition.code_at(type_)({}) if binder in self.defined else value
        if overload := self._resolver.overload(binder, type_):
            return self.instance(overload, type_)
        if derived := self._resolver.derived(binder, type_):
            return self.run(derived)
        return primitive(binder.name, type_, self._outside, self._threads)


@dataclass(frozen=True)
class _Definition:
    binder: Binder
    value: Expression
    compiler: "Compiler"  # of the place where it stands
    _codes: dict[Applied, Code] = field(default_factory=dict)

    def code_at(self, type_: Applied) -> Code:
        if type_ not in self._codes:
            own = matched(self.binder.type, type_)
            assert own is not None
            compiler = Compiler(self.compiler.machine, {**self.compiler.bindings, **own})
            self._codes[type_] = compiler.compile(self.value)
        return self._codes[type_]


class _Defined(NamedTuple):
    """What a frame holds for a name that a `Define` binds. Each use makes a value of it."""

    definition: _Definition
    captured: Frame


@dataclass(frozen=True)
class Compiler:
    machine: Machine
    bindings: Bindings
    loop: core.ForEach | None = None  # the innermost, which `stop` marks in the frame

    def compile(self, expression: Expression, is_tail: bool = False) -> Code:
        """In tail position, the code may give a `TailCall` instead of a value."""
        match expression:
            case core.Literal(value):
                return lambda _: value
            case core.Use():
                return self._use(expression)
            case core.Lambda():
                return self._lambda(expression)
            case core.Coroutine():
                return self._coroutine(expression)
            case core.Apply(core.Use(binder)) if binder is self._named("Intrinsic.stop"):
                return self._stop
            case core.Block():
                return self._block(expression, is_tail)
            case core.If():
                condition = self.compile(expression.condition)
                then = self.compile(expression.then, is_tail)
                otherwise = self.compile(expression.otherwise, is_tail)
                return lambda frame: then(frame) if condition(frame) else otherwise(frame)
            case core.Match():
                return self._match(expression, is_tail)
            case core.While():
                return self._while(expression)
            case core.ForEach():
                return self._for_each(expression)
        operands = [self.compile(each) for each in children(expression)]
        combine = self.combiner(expression, is_tail)
        return lambda frame: combine([operand(frame) for operand in operands])

    def combiner(self, expression: Expression, is_tail: bool) -> Callable[[list[Value]], Value]:
        """What an expression that evaluates all its children makes of their values."""
        match expression:
            case core.Apply():
                location = in_user_file(expression.location)
                apply = TailCall if is_tail else call
                return lambda values: apply(values[0], values[1:], location)
            case core.Construct(_, case):
                return lambda values: (case, *values)
            case core.Field(_, position):
                return lambda values: values[0][position + 1]
        assert isinstance(expression, core.ArrayOf)
        return list

    def statement(self, statement: core.Bind | core.Define) -> Callable[[Frame], None]:
        if isinstance(statement, core.Define):
            return self._define(statement)
        binder, value = statement.binder, self.compile(statement.value)

        def bind(frame: Frame) -> None:
            frame[binder] = value(frame)

        return bind

    def inside(self, loop: core.ForEach) -> "Compiler":
        return replace(self, loop=loop)

    def iterations(self, loop: core.ForEach) -> Callable[[Value, Frame], Iterator[None]]:
        """Of the source's value: binds each element in turn, until the body asks to stop."""
        enumerate_ = self._enumerator(type_of(loop.source, self.bindings))

        def iterate(source: Value, frame: Frame) -> Iterator[None]:
            try:
                for frame[loop.binder] in enumerate_(source):
                    yield
                    if frame.pop(loop, False):
                        return
            except FailureError as failure:
                failure.locate(in_user_file(loop.location))
                raise

        return iterate

    def _enumerator(self, type_: Applied) -> Callable[[Value], Iterable[Value]]:
        if type_.head == types.SEQ:
            return elements
        if type_.head is types.LIST:
            return _list_elements
        counting = function_type(type_, types.INT)
        reading = function_type(type_, types.INT, types.element_type(type_))
        count = self.machine.instance(self._named("Intrinsic.count"), concrete(counting, {}))
        item = self.machine.instance(self._named("Intrinsic.item"), concrete(reading, {}))
        return lambda source: (call(item, (source, k)) for k in range(call(count, (source,))))

    def _named(self, name: str) -> Binder:
        return self.machine.library.values[name]

    def _stop(self, frame: Frame) -> Value:
        frame[self.loop] = True
        return NOTHING

    def _use(self, use: core.Use) -> Code:
        binder, type_ = use.binder, concrete(use.type, self.bindings)
        # A definition is compiled only when it is reached, or recursion would never end.
        if self.machine.is_global(binder):
            instance = cache(lambda: self.machine.instance(binder, type_))
            return lambda _: instance()
        if binder in self.machine.defined:
            return lambda frame: frame[binder].definition.code_at(type_)(frame[binder].captured)
        return lambda frame: frame[binder]

    def _capture(self, *expressions: Expression) -> Callable[[Frame], Frame]:
        used = [each for each in binders_used(*expressions) if not self.machine.is_global(each)]
        return lambda frame: {each: frame[each] for each in used if each in frame}

    def _lambda(self, function: core.Lambda) -> Code:
        parameters, capture = function.parameters, self._capture(function)
        body = self.compile(function.body, is_tail=True)

        def close(outer: Frame) -> Function:
            captured = capture(outer)

            def run(*arguments: Value) -> Value:
                frame = captured.copy()
                frame.update(zip(parameters, arguments, strict=True))
                return body(frame)

            return Function(len(parameters), run)

        return close

    def _coroutine(self, coroutine: core.Coroutine) -> Code:
        capture, body = self._capture(coroutine), compile_steps(self, coroutine.body, is_tail=True)

        def close(outer: Frame) -> Unstarted:
            captured = capture(outer)
            return Unstarted(lambda: body(captured.copy()))

        return close

    def _define(self, define: core.Define) -> Callable[[Frame], None]:
        definitions = [_Definition(binder, value, self) for binder, value in define.definitions]
        self.machine.defined.update(each.binder for each in definitions)
        capture = self._capture(*(each.value for each in definitions))

        def bind(frame: Frame) -> None:
            captured = capture(frame)
            for each in definitions:
                frame[each.binder] = _Defined(each, captured)
                if define.is_recursive:
                    captured[each.binder] = frame[each.binder]

        return bind

    def _block(self, block: core.Block, is_tail: bool) -> Code:
        statements = [self.statement(each) for each in block.statements]
        result = self.compile(block.result, is_tail)

        def run(frame: Frame) -> Value:
            for statement in statements:
                statement(frame)
            return result(frame)

        return run

    def _match(self, match: core.Match, is_tail: bool) -> Code:
        value, choose = self.compile(match.value), self.chooser(match.clauses)
        bodies = [self.compile(clause.body, is_tail) for clause in match.clauses]
        return lambda frame: bodies[choose(value(frame), frame)](frame)

    def chooser(self, clauses: Sequence[core.Clause]) -> Callable[[Value, Frame], int]:
        """The position of the first clause that takes a value."""
        tests = [(each.pattern, self.compile(each.guard or _ALWAYS)) for each in clauses]

        def choose(value: Value, frame: Frame) -> int:
            for position, (pattern, guard) in enumerate(tests):
                if matches(pattern, value, frame) and guard(frame):
                    return position
            raise AssertionError("the last clause takes everything")

        return choose

    def _while(self, loop: core.While) -> Code:
        condition, body = self.compile(loop.condition), self.compile(loop.body)

        def run(frame: Frame) -> Value:
            while condition(frame):
                body(frame)
            return NOTHING

        return run

    def _for_each(self, loop: core.ForEach) -> Code:
        source, iterate = self.compile(loop.source), self.iterations(loop)
        body = self.inside(loop).compile(loop.body)

        def run(frame: Frame) -> Value:
            for _ in iterate(source(frame), frame):
                body(frame)
            return NOTHING

        return run


def _list_elements(items: Value) -> Iterator[Value]:
    while items[0]:
        _, item, items = items
        yield item
