"""The function of each instance."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clef.frontends.clef import core
from clef.frontends.clef.lowering import calls, coroutines, data, places
from clef.frontends.clef.lowering.context import Unit
from clef.frontends.clef.lowering.expressions import Lowering
from clef.frontends.clef.lowering.frame import STATUS
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import (
    Cell,
    Instance,
    Shape,
    Site,
    Taken,
    Value,
    filled,
    plain,
    sites_of,
    wires_of,
)
from clef.hypergraph import objects
from clef.hypergraph.builder import Wires
from clef.hypergraph.errors import PRELUDE, Location
from clef.hypergraph.graph import Function, Wire
from clef.hypergraph.types import I1, I64, Array


class Functions(Unit):
    def lower_pending(self) -> list[Function]:
        """The function that applies a type's closures is made again whenever it gains one."""
        while self.pending:
            instance = next((each for each in self.pending if each.code), next(iter(self.pending)))
            del self.pending[instance]
            group = self.knowledge.groups.get(instance, ())
            if instance.is_coroutine:
                self._coroutine(instance)
            elif instance.code is None or (group[0] if group else instance) not in self.functions:
                self._function(group[0] if group else instance, group, keeps_shape=False)
        return [self._finished(*each) for each in self.functions.items()]

    def _finished(self, instance: Instance, function: Function) -> Function:
        attributes = dict(function.attributes)
        if instance in self.protocols:
            attributes["protocol"] = self.name(self.protocols[instance])
        if instance in self.nested:
            attributes["nested"] = True
        return replace(function, attributes=attributes)

    def result_of(self, instance: Instance) -> Shape:
        if instance not in self.results:
            self._function(instance, (), keeps_shape=True)
        return self.results[instance]

    def _coroutine(self, instance: Instance) -> None:
        context, keys = Lowering(self, instance), coroutines.states_of(self, instance)
        builder, frame = context.builder, context.frame
        frame.assign(keys, [builder.parameter(key.type) for key in keys])
        wires = [builder.parameter(each) for each in wires_of(instance.shapes)]
        result = data.stored(context, _body(context, wires, ()))
        handed, _ = coroutines.protocol_of(self, instance.type)
        attributes: dict[str, object] = {"yields": tuple(map(str, wire_types(handed)))}
        self._add(context, instance, [frame[STATUS], *frame.read(keys), *result], attributes)
        self.pending.pop(instance, None)

    def _function(
        self, instance: Instance, group: Sequence[Instance], *, keeps_shape: bool
    ) -> None:
        context = Lowering(self, instance)
        builder, frame = context.builder, context.frame
        sites = sorted(sites_of(instance.shapes).items()) if len(group) < 2 else []
        cells = [Cell(site, places.cell_types(site)) for _, site in sites]
        link = calls.linkage(self, instance, cells)
        keys = link.changed + link.read
        frame.assign(keys, [builder.parameter(key.type) for key in keys])
        types = [*calls.shared_slots(group)[0], I64] if group[1:] else wires_of(instance.shapes)
        wires = [builder.parameter(each) for each in types]
        if group:
            result = _loop(context, group, wires, cells)
        elif keeps_shape:
            taken = Taken([_body(context, wires, cells)], cells)
            new = [key for cell in taken.cells[len(cells) :] for key in places.keys_of(cell)]
            result, self.results[instance] = [*taken.wires, *frame.read(new)], taken.shapes[0]
        else:
            result = data.stored(context, _body(context, wires, cells))
        arrays = [at for at, key in enumerate(link.changed) if isinstance(key.type, Array)]
        updates: dict[str, object] = (
            {"updates": tuple((at + link.fails, at) for at in arrays)} if arrays else {}
        )
        results = [*[frame[STATUS]] * link.fails, *frame.read(link.changed), *result]
        self._add(context, instance, results, updates)

    def _add(
        self, context: Lowering, instance: Instance, results: Wires, attributes: dict[str, object]
    ) -> None:
        attributes |= {} if context.has_users_code else {"prelude": True}
        body = context.builder.root.close(results)
        self.functions[instance] = Function(self.name(instance), body, attributes)


def _body(context: Lowering, wires: Wires, cells: Sequence[Cell]) -> Value:
    instance, remaining = context.instance, iter(wires)
    parts = [filled(shape, remaining, cells) for shape in instance.shapes]
    if instance.code is None:
        return _dispatch(context, *parts)
    target = instance.code.target
    assert not isinstance(target, core.Binder)
    with context.at(target.location):
        where = calls.environment(context, instance.code, parts)
        return context.evaluate(target.body, where, tail=True)


def _dispatch(context: Lowering, closure: Value, given: Value) -> Value:
    """A blank closure gives a blank."""
    builder, result = context.builder, context.instance.type

    def case(shape: Shape) -> Callable[[], Wires]:
        def build() -> Wires:
            types = wires_of([shape])
            fields = (objects.field(builder, closure.wire, types, at) for at in range(len(types)))
            return data.stored(context, context.apply(filled(shape, fields), [given], tail=True))

        return build

    cases: list[Callable[[], Wires]] = [lambda: data.stored(context, data.blank(context, result))]
    cases += [case(shape) for shape in context.unit.closures[closure.type]]
    return plain(result, iter(data.switch(context, objects.tag_of(builder, closure.wire), cases)))


def _loop(
    context: Lowering, group: Sequence[Instance], wires: Wires, cells: Sequence[Cell]
) -> Wires:
    """Functions that reach one another by tail calls. The last wire chooses among several."""
    builder, frame, own = context.builder, context.frame, calls.shared_slots(group)[1]
    arguments = frame.declare(object(), wires)
    results = frame.declare(object(), data.stored(context, data.blank(context, group[0].type)))

    def case(member: Instance, given: Wires) -> Callable[[], Wires]:
        def build() -> Wires:
            context.instance = member
            frame.effects = context.knowledge.direct[member]
            sites = sorted(sites_of(member.shapes).items()) if len(group) > 1 else []
            context.knowledge.escaping.update(site for _, site in sites)
            # A pass that meets cells here is thrown away.
            stand_ins = [_blank_cell(context, site) for _, site in sites]
            value = _body(context, [given[at] for at in own[member]], stand_ins or cells)
            return data.stored(context, value)

        return build

    def iteration() -> Wire:
        (again,) = frame.declare(object(), [builder.constant(0, I1)])
        context.next_call, given = [again, *arguments], frame.read(arguments)
        which = given[-1] if group[1:] else frame.zero
        frame.assign(results, data.switch(context, which, [case(each, given) for each in group]))
        return frame[again]

    places_ = (each.code.target.location for each in group if each.code)
    with context.at(min(places_, key=lambda each: each.is_in_prelude, default=Location(PRELUDE))):
        frame.repeat(iteration)
    return frame.read(results)


def _blank_cell(context: Lowering, site: Site) -> Cell:
    wires = [objects.blank(context.builder, each) for each in places.cell_types(site)]
    return places.new_cell(context, site, wires)
