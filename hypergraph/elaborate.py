"""From terms back to regions.

Terms are built on demand from the ordered results, each in the outermost region that binds
all that is free in it. The outcome depends on the terms alone, not on how they are numbered.
"""

from collections.abc import Generator, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from clef.hypergraph.builder import Builder, Scope, deepest
from clef.hypergraph.errors import MalformedGraphError
from clef.hypergraph.graph import Hypergraph, Region, Wire
from clef.hypergraph.rewriter import renamed
from clef.hypergraph.terms import OPERATION_OF, SPACE_AT, Node, Term, Terms, constant_value
from clef.hypergraph.types import I1, I64, Array, item_of


class _Value(NamedTuple):
    wires: tuple[Wire, ...]
    floor: Scope  # nothing that depends on this value may stand further out


@dataclass
class _Binding:
    """One instance of a binder."""

    scope: Scope
    environment: "_Environment"
    index: Wire | None = None
    parameters: dict[int, Wire] = field(default_factory=dict)

    @property
    def identity(self) -> Hashable:
        """A map that is put in twice at the same coordinates is built once."""
        return self.scope, self.index


type _Environment = dict[int, _Binding]
# A step asks for the value of a term by yielding it, so that depth costs no Python stack.
type _Step[T] = Generator[tuple[Term, _Environment], _Value, T]


class Elaborator:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        order, self.live_slots = terms.reachable()
        self.free: dict[Term, frozenset[int]] = {}
        for term in order:
            node = terms.nodes[term]
            space = SPACE_AT.get(node.head)
            bound = () if space is None else terms.binders(node.children[space])
            self.free[term] = terms.free_binders(node, self.free, bound)
        # For each loop and branch, the outputs of every operation that it became, by slot.
        self.outputs: dict[int, list[dict[int, Wire]]] = {}

    def graph(self, like: Hypergraph) -> Hypergraph:
        functions = tuple(
            replace(function, body=self._function(self.terms.functions[function.name]))
            if function.name in self.terms.functions
            else function
            for function in like.functions
        )
        return replace(like, functions=functions, facts=())

    def _function(self, region: int) -> Region:
        self._builder = builder = Builder(fold=False)
        self._values: dict[Hashable, _Value] = {}
        self._controls: dict[tuple[int, Scope], dict[int, Wire]] = {}
        self._begun: set[tuple[int, Scope]] = set()
        self._dense_scopes: set[Scope] = set()
        control = self.terms.controls[region]
        environment = self._bind({}, region, builder.root)
        environment[region].parameters = dict(enumerate(map(builder.parameter, control.types)))
        return builder.root.close([self._run(term, environment) for (term,) in control.slots])

    def _bind(
        self, outer: _Environment, binder: int, scope: Scope, index: Wire | None = None
    ) -> _Environment:
        environment = dict(outer)
        environment[binder] = _Binding(scope, environment, index)
        return environment

    def _run(self, root: Term, environment: _Environment) -> Wire:
        stack: list[tuple[Hashable, _Step[_Value], Any]] = []
        request: tuple[Term, _Environment] | None = (root, environment)
        value: Any = None
        while request or stack:
            if request:
                term, environment = request
                request = None
                if not self.free[term] <= environment.keys():
                    raise MalformedGraphError("a term is used outside the region that binds it")
                key: Hashable = (term, *(environment[each].identity for each in self.free[term]))
                if (value := self._values.get(key)) is None:
                    inherited = stack[-1][2] if stack else self._builder.location
                    location = self.terms.locations.get(term, inherited)
                    stack.append((key, self._build(self.terms.nodes[term], environment), location))
                continue
            key, step, self._builder.location = stack[-1]
            try:
                request = step.send(value)
            except StopIteration as finished:
                value = self._values[key] = finished.value
                stack.pop()
        wire: Wire = value.wires[0]
        return wire

    def _all(self, terms: Sequence[Term], environment: _Environment) -> _Step[_Value]:
        wires: list[Wire] = []
        floor = self._builder.root
        for term in terms:
            value = yield term, environment
            wires.extend(value.wires)
            floor = deepest(floor, value.floor)
        return _Value(tuple(wires), floor)

    def _build(self, node: Node, environment: _Environment) -> _Step[_Value]:
        builder, literals = self._builder, node.literals
        match node.head:
            case "Int" | "Float" | "FloatBits":
                return _Value((builder.constant(constant_value(node), literals[0]),), builder.root)
            case "Param":
                binding = environment[literals[0]]
                if literals[1] not in binding.parameters:
                    raise MalformedGraphError("a carried value is used outside its loop")
                return _Value((binding.parameters[literals[1]],), binding.scope)
            case "Idx":
                binding = environment[literals[0]]
                assert binding.index is not None
                return _Value((binding.index,), binding.scope)
            case "Out":
                return (yield from self._out(literals[0], literals[1], environment))
            case "Apply":
                return (yield from self._apply(node, environment))
            case "Tabulate" | "Reduce" | "Update" | "Scatter" | "Contract":
                return (yield from self._dense(node, environment))
        wires, floor = yield from self._all(node.children, environment)
        match node.head:
            case "Nil" | "Cons":
                return _Value(wires, floor)
            case "Inside":
                return _Value(wires, deepest(floor, environment[literals[0]].scope))
            case "Result":
                return _Value((wires[literals[0]],), floor)
            case "Opaque":
                op = self.terms.opaque[literals[0]]
                names = dict(zip(op.reads, wires, strict=True)) if op.regions else {}
                regions = [renamed(region, names) for region in op.regions]
                types = [wire.type for wire in op.outputs]
                inputs = wires[: len(wires) - len(op.reads) + len(op.inputs)]
                outputs = builder.add(op.name, inputs, types, op.attributes, regions, floor)
                return _Value(outputs, floor)
            case "Undefined":
                wire = builder.pure("undefined", (), literals[0])
            case "Extent":
                wire = builder.pure("extent", wires, I64, {"axis": literals[0]})
            case "Index" | "Gather":
                wire = builder.pure(node.head.lower(), wires, item_of(wires[0].type), None, floor)
            case "CmpI" | "CmpF":
                wire = builder.pure(node.head.lower(), wires, I1, {"predicate": literals[1]})
            case _:
                wire = builder.pure(OPERATION_OF[node.head], wires, literals[0])
        return _Value((wire,), floor)

    def _apply(self, node: Node, environment: _Environment) -> _Step[_Value]:
        space, body, at = node.children
        coordinates, floor = yield at, environment
        held = floor
        while held in self._dense_scopes and held.parent:
            held = held.parent
        for binder, wire in zip(self.terms.binders(space), coordinates, strict=True):
            # The body's reads are in range only where this read is, so they are held there.
            scope = deepest(held, self._builder.home[wire])
            environment = self._bind(environment, binder, scope, wire)
        return (yield body, environment)

    def _extents(self, space: Term, environment: _Environment) -> _Step[_Value]:
        extents = [self.terms.nodes[index].children[0] for index in self.terms.items(space)]
        return (yield from self._all(extents, environment))

    def _nest(
        self, space: Term, results: Sequence[Term], outer: Scope, environment: _Environment
    ) -> _Step[Region]:
        scope = Scope(outer)
        self._dense_scopes.add(scope)
        for binder in self.terms.binders(space):
            environment = self._bind(
                environment, binder, scope, self._builder.parameter(I64, scope)
            )
        value = yield from self._all(results, environment)
        return scope.close(value.wires)

    def _dense(self, node: Node, environment: _Environment) -> _Step[_Value]:
        builder, children = self._builder, node.children
        space = SPACE_AT.get(node.head)
        bound = () if space is None else self.terms.binders(children[space])
        free = self.terms.free_binders(node, self.free, bound)
        floor = deepest(builder.root, *(environment[binder].scope for binder in free))
        attributes = {}
        if space is None:
            inputs = (yield from self._all(children[:3], environment)).wires
            regions = []
            for operand in children[3:]:
                regions.append((yield from self._operand(operand, floor, environment)))
            type_ = Array(node.literals[0], 2)
            return _Value(builder.add("contract", inputs, [type_], None, regions, floor), floor)
        first = {"Tabulate": (), "Reduce": children[1:2]}.get(node.head, children[:1])
        inputs = (yield from self._all(first, environment)).wires
        inputs += (yield from self._extents(children[space], environment)).wires
        results = children[len(first) + 1 :]
        body = yield from self._nest(children[space], results, floor, environment)
        if node.head == "Reduce":
            attributes["combine"] = OPERATION_OF[node.literals[1]]
        result = inputs[0].type if first else Array(item_of(body.results[0].type), len(inputs))
        outputs = builder.add(node.head.lower(), inputs, [result], attributes, [body], floor)
        return _Value(outputs, floor)

    def _operand(self, term: Term, floor: Scope, environment: _Environment) -> _Step[Region]:
        """One side of a contraction: a map is computed as it is packed, anything else is read."""
        node = self.terms.nodes[term]
        if node.head == "Tabulate":
            return (yield from self._nest(node.children[0], node.children[1:], floor, environment))
        (array,), _ = yield term, environment
        scope = Scope(floor)
        at = [self._builder.parameter(I64, scope) for _ in range(2)]
        return scope.close([self._builder.pure("index", [array, *at], item_of(array.type))])

    def _out(self, region: int, slot: int, environment: _Environment) -> _Step[_Value]:
        parent = self.terms.controls[region].parent
        assert parent is not None
        binding = environment[parent]
        key = (region, binding.scope)
        if key not in self._controls:
            if key in self._begun:
                raise MalformedGraphError("a loop or a branch needs its own result")
            self._begun.add(key)
            self._controls[key] = yield from self._control(region, binding)
            self.outputs.setdefault(region, []).append(self._controls[key])
        return _Value((self._controls[key][slot],), binding.scope)

    def _control(self, region: int, parent: _Binding) -> _Step[dict[int, Wire]]:
        builder, control = self._builder, self.terms.controls[region]
        live, outer = self.live_slots[region], parent.environment
        first = [control.slots[slot][0] for slot in live]
        second = [control.slots[slot][1] for slot in live]
        assert control.header is not None
        regions = []
        if control.kind == "branch":
            inputs = (yield control.header, outer).wires
            for arm, results in enumerate((first, second)):
                scope = Scope(parent.scope)
                value = yield from self._all(results, self._bind(outer, region + arm, scope))
                regions.append(scope.close(value.wires))
        else:
            counted = control.kind == "for"
            header = self.terms.nodes[control.header].children if counted else ()
            inputs = (yield from self._all([*header, *first], outer)).wires
            scope = Scope(parent.scope)
            index = builder.parameter(I64, scope) if counted else None
            inner = self._bind(outer, region, scope, index)
            for slot in live:
                inner[region].parameters[slot] = builder.parameter(control.types[slot], scope)
            value = yield from self._all(second if counted else [control.header, *second], inner)
            regions.append(scope.close(value.wires))
        builder.location = control.location
        types = [control.types[slot] for slot in live]
        outputs = builder.add(
            control.kind, inputs, types, control.attributes, regions, parent.scope
        )
        return dict(zip(live, outputs, strict=True))
