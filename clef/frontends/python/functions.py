"""Recursive helpers and the long routines of the prelude, as functions of the hypergraph."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clef.frontends.python.calls import Calls, Unit
from clef.frontends.python.flow import RETURNED, UnfinishedError
from clef.frontends.python.joins import LINK, Boundary
from clef.frontends.python.liveness import declared_names, free_names
from clef.frontends.python.outlines import Inputs, Summary, stand_in
from clef.frontends.python.patterns import join, keep_parts, map_views, pattern_of, varying
from clef.frontends.python.values import (
    UNBOUND,
    Base,
    Closure,
    Frame,
    Resource,
    Value,
    Variable,
    assigned_value,
    leaves,
)
from clef.hypergraph import arrays
from clef.hypergraph.errors import Refusal
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.types import I64, Array, Type, element_of

DEEPEST_RECURSION = 10_000
_MOST_SIGNATURES = 24
_MOST_ATTEMPTS = 40


class Translator(Calls):
    """Translates one function of the hypergraph."""

    def __init__(self, unit: Unit, *, trusted: bool = False) -> None:
        super().__init__(unit, trusted=trusted)
        self.depth = self.zero

    def _captured(self, values: Value) -> tuple[list[Variable], list[Variable]]:
        """The outer variables that the functions among `values`, and those which they call, use:
        the ones that they only read, and the ones that they may assign."""
        closures = [each for each in leaves(values) if isinstance(each, Closure)]
        used: dict[Variable, None] = {}
        assigned: set[Variable | None] = set()
        for closure in closures:  # grows
            declared = declared_names(closure.node)
            # Resolved as the function's own body would resolve them.
            inside = Frame(closure.frame.source, closure.frame, globals=declared.globals)
            globals_ = [*map(inside.outermost.resolve, declared.globals_anywhere)]
            assigned.update(globals_, map(inside.resolve, declared.anywhere))
            found = [*map(inside.resolve, free_names(closure.node)), *globals_]
            for variable in (*found, *map(closure.defaults.resolve, closure.optional)):
                if variable and variable not in used:
                    used[variable] = None
                    held = leaves(self.state.variables[variable])
                    closures.extend(each for each in held if isinstance(each, Closure))
        return [v for v in used if v not in assigned], [v for v in used if v in assigned]

    def outlined(self, closure: Closure, arguments: dict[str, Value], *, trusted: bool) -> Value:
        """The variables that the callee may assign are further arguments, and further results."""
        unit, variables = self.unit, self.state.variables
        read, assigned = self._captured((closure, *arguments.values()))
        outside = {} if trusted else self.outside
        inputs = Inputs(
            self,
            ([*arguments.values()], [variables[each] for each in assigned]),
            ([variables[each] for each in read], [*outside.values()]),
        )
        key = (closure.node, closure.frame, inputs.signature)
        if key not in unit.summaries:
            if unit.open_functions >= _MOST_SIGNATURES:
                self.refuse("this recursion keeps calling itself with new types")
            name = f"{getattr(closure.node, 'name', 'lambda')}.{len(unit.summaries)}"
            unit.summaries[key] = summary = Summary(name, [stand_in(base) for base in inputs.bases])

            def body(callee: Translator) -> Value:
                (given, changing), (fixed, passed) = inputs.receive(callee, summary.bases)
                callee.outside = dict(zip(outside, passed, strict=True))
                for variable, value in zip([*read, *assigned], fixed + changing, strict=True):
                    callee.store(variable, value)
                result = callee._run(closure, dict(zip(arguments, given, strict=True)))
                return result, *(callee.state.variables[each] for each in assigned)

            self._define(summary, body, trusted=trusted)
        result, *values = self._invoke(unit.summaries[key], inputs, trusted=trusted)
        for variable, value in zip(assigned, values, strict=True):
            self.store(variable, value)
        return assigned_value(result)

    def _invoke(self, summary: Summary, inputs: Inputs, *, trusted: bool) -> Value:
        builder = self.builder
        if summary.result is None:
            refusal = Refusal("this function calls itself on every path", self.location)
            raise UnfinishedError(refusal)
        resources: list[Resource] = [self.console, *inputs.bases]
        written = [resources[at] for at in sorted(summary.written)]
        for own, inner in zip(inputs.bases, summary.bases, strict=True):
            if inner.frozen:
                self.freeze(own, inner.frozen)
        mirrors = self._mirrors(inputs.bases, written)
        failed, old = self.failed(), [self.current(each) for each in written]
        sent = [*old[: 0 in summary.written], *inputs.wires, *map(self.current, inputs.bases)]
        types = [*(wire.type for wire in old), *summary.carried.values()]
        attributes = {"callee": summary.name}
        if trusted:
            outputs: Sequence[Wire] = builder.branch(
                failed,
                lambda: [*old, *map(self._blank, summary.carried.values())],
                lambda: builder.add("call", sent, types, attributes),
            )
        else:
            depth = builder.select(failed, DEEPEST_RECURSION, builder.plus(self.depth, 1))
            *outputs, status = builder.add("call", [*sent, depth], [*types, I64], attributes)
            self.absorb(status)
        self.state.contents.changes.update(zip(written, outputs, strict=False))
        for base, other, same in mirrors:
            self._mirror(base, other, same)
        boundary = Boundary(self, lambda _: True, {RETURNED: summary.result})
        carried = dict(zip(summary.carried, outputs[len(written) :], strict=True))
        bases = dict(zip(summary.bases, inputs.bases, strict=True))
        return boundary.instantiate(carried, bases)[RETURNED]

    def _blank(self, type_: Type) -> Wire:
        """What stands for a result of a call that was skipped: zero, or an empty array."""
        builder, zero = self.builder, self.builder.constant(0, element_of(type_))
        if not isinstance(type_, Array):
            return zero
        return arrays.tabulated(builder, [self.zero] * type_.rank, lambda *_: zero)

    def _mirrors(
        self, passed: Sequence[Base], written: Sequence[Resource]
    ) -> list[tuple[Base, Base, Wire]]:
        """The arrays that on some paths are one that the callee writes, and on which paths."""
        mirrors = [
            (base, other, same)
            for base in passed
            if base in written
            for other, same in self.state.aliases[base].items()
        ]
        if any(other in passed or other.frozen or other.read_only for _, other, _ in mirrors):
            self.refuse("a recursive function writes to an array that may be another that it uses")
        return mirrors

    def _mirror(self, base: Base, other: Base, same: Wire) -> None:
        builder, new, old = self.builder, self.current(base), self.current(other)
        (self.state.contents[other],) = builder.branch(
            same, lambda: [arrays.overwritten(builder, old, new, base.shape)], lambda: [old]
        )

    def _run(self, closure: Closure, arguments: dict[str, Value]) -> Value:
        """The body of a function of its own, which does nothing once the calls are too deep."""
        self.frames.append(Frame(closure.frame.source, borrowed=closure.frame.borrowed))
        self.location = self.builder.location = closure.frame.source.locate(closure.node)
        if self.trusted:
            return self.inline(closure, arguments)
        self.depth = self.builder.parameter(I64)
        self.branch(
            self.builder.compare("slt", self.depth, DEEPEST_RECURSION),
            lambda: self.bind(RETURNED, self.inline(closure, arguments)),
            lambda: self.require(self.false, RecursionError, "maximum recursion depth exceeded"),
            lambda _: True,
        )
        return self.take(RETURNED)

    def _define(
        self, summary: Summary, body: Callable[["Translator"], Value], *, trusted: bool
    ) -> None:
        unit, known = self.unit, dict(self.unit.summaries)
        unit.open_functions += 1
        for _ in range(_MOST_ATTEMPTS):
            unit.summaries = dict(known)
            callee = Translator(unit, trusted=trusted)
            callee.steps, callee.translated = self.steps, self.translated
            boundary = Boundary(callee, lambda _: True)
            results = body(callee)
            self.steps = callee.steps
            if callee.left_out and results[0] is UNBOUND:
                break  # every path waits for a function further out
            if function := callee._function(summary, boundary, results):
                unit.functions[summary.name] = function
                break
        else:
            self.refuse("the result of this recursive function has no one type")
        unit.open_functions -= 1
        self.left_out.extend(callee.left_out)

    def _function(self, summary: Summary, boundary: Boundary, result: Value) -> Function | None:
        """The function, or None if its summary had to grow."""
        pattern = varying(pattern_of(self, result))
        pattern = map_views(pattern, lambda view: keep_parts(view, lambda _: False))
        pattern = boundary.settled(pattern)
        pattern = join(self, summary.result, pattern) if summary.result else pattern
        boundary.patterns[RETURNED] = pattern
        carried = boundary.collect(lambda _: result)
        resources: list[Resource] = [self.console, *summary.bases]
        written = {at for at, each in enumerate(resources) if self.state.contents[each]}
        before = replace(summary)
        summary.result, summary.written = boundary.patterns[RETURNED], summary.written | written
        links = {key: type_ for key, type_ in summary.carried.items() if key[0] == LINK}
        types = {key: wire.type for key, wire in carried.items()}
        summary.carried = {key: each for key, each in types.items() if key[0] != LINK}
        summary.carried |= links | types
        if summary != before and not self.trusted:
            return None
        root, changed = self.builder.root, [resources[at] for at in sorted(summary.written)]
        if 0 not in summary.written:
            root.parameters.remove(self.console.initial)
        results = [*map(self.current, changed)]
        results += [carried.get(key, self.false) for key in summary.carried]
        updates = tuple(
            (at, root.parameters.index(each.initial))
            for at, each in enumerate(changed)
            if isinstance(each, Base)
        )
        if self.trusted:
            return Function(
                summary.name, root.close(results), {"updates": updates, "prelude": True}
            )
        body_region = root.close([*results, self.state.status])
        return Function(summary.name, body_region, {"updates": updates})
