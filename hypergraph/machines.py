"""Coroutines as state machines: a record, and a resume function that switches on its number.

The function keeps the coroutine's structure. Its *mode* is the number of the point that it is
looking for, or says that it is running or has stopped. Only running code does anything: the rest
takes its values from the record. A record never changes, and each pause makes the next one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from clef.hypergraph import objects
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.objects import blank, construct, field
from clef.hypergraph.operations import CROSSING, ops_in, states_in, values_in
from clef.hypergraph.rewriter import Rewriter, renamed_facts
from clef.hypergraph.suspensions import Suspensions, held_type, is_coroutine
from clef.hypergraph.types import I64, REFERENCE, TURN, Array, State, Type, parse_type

# A resume function gives a status, its states, one of these, the next record, what it hands out,
# and its results. After `_TRANSFERRED` the record is another coroutine's, to be resumed at once.
_RUNNING, _PAUSED, _TRANSFERRED = 0, -1, -2


def as_machines(graph: Hypergraph) -> Hypergraph:
    """The graph's operations must be in an order of execution."""
    if not any(is_coroutine(each) for each in graph.functions) and not any(
        op.name == "resume" for op in graph.walk()
    ):
        return graph
    machines, names, functions = _Machines(graph), dict[Wire, Wire](), []
    for function in graph.functions:
        if is_coroutine(function):
            rewriter: _Plain = _Resumer(machines, function)
        elif any(op.name in ("start", "resume") for op in function.body.walk()):
            rewriter = _Plain(machines)
        else:
            functions.append(function)
            continue
        attributes = dict(function.attributes)
        if attributes.pop("yields", None) is not None:
            points = machines.suspensions[function.name].points
            attributes["points"] = tuple((tuple(p.op.location), len(p.live)) for p in points)
        functions.append(Function(function.name, rewriter.function(function.body), attributes))
        names |= rewriter.made
    functions += machines.dispatchers.values()
    return replace(graph, functions=tuple(functions), facts=renamed_facts(graph, names))


class _Machines:
    def __init__(self, graph: Hypergraph) -> None:
        self.coroutines = {each.name: each for each in graph.functions if is_coroutine(each)}
        self.suspensions = {name: Suspensions(f.body) for name, f in self.coroutines.items()}
        # The null reference has the tag 0, and is a coroutine that has finished.
        self.tags = {name: tag for tag, name in enumerate(self.coroutines, 1)}
        self.dispatchers: dict[tuple[object, ...], Function] = {}

    def record(self, builder: Builder, name: str, number: int, kept: dict[Wire, Wire]) -> Wire:
        layout = self.suspensions[name]
        fields = [blank(builder, type_) for type_ in layout.slots]
        for wire, value in kept.items():
            fields[layout.slot_of[wire]] = value
        return construct(builder, self.tags[name], [builder.constant(number), *fields])

    def _members(self, among: str) -> tuple[list[Function], bool]:
        """The coroutines that may be resumed under this name, and whether any transfers."""
        wanted, found, transfers = [among], dict[str, Function](), False
        for name in wanted:  # grows
            for each in self.coroutines.values():
                if name in (each.name, each.attributes.get("protocol")) and each.name not in found:
                    found[each.name] = each
                    handing = [op for op in each.body.walk() if op.attributes.get("transfer")]
                    wanted += {op.attributes["among"]: 0 for op in handing}.keys() - {*wanted}
                    transfers |= bool(handing)
        return sorted(found.values(), key=lambda each: self.tags[each.name]), transfers

    def resume(
        self, builder: Builder, among: str, states: Wires, record: Wire, given: Sequence[Type]
    ) -> Wires:
        """A status, the states, whether it paused, the next record, and values of those types."""
        types = [wire.type for wire in states]
        key = (among, *types, *given)
        if key not in self.dispatchers:
            name = f"resume.{among}.{len(self.dispatchers)}"
            body = self._dispatcher(among, types, given)
            self.dispatchers[key] = Function(name, body, {"prelude": True})
        function = self.dispatchers[key]
        outputs = [wire.type for wire in function.body.results]
        return builder.add("call", [*states, record], outputs, {"callee": function.name})

    def _dispatcher(self, among: str, types: Sequence[Type], given: Sequence[Type]) -> Region:
        builder, (members, transfers) = Builder(), self._members(among)
        inputs = [*map(builder.parameter, [*types, REFERENCE])]
        blanks = [blank(builder, type_) for type_ in (I64, REFERENCE, *given)]

        def call(member: Function, states: Wires, record: Wire) -> Wires:
            current = {wire.type: wire for wire in states}
            own = [w.type for w in states_in(member.body.parameters) if w.type != TURN]
            status, *outputs = builder.add(
                "call",
                [*(current[type_] for type_ in own), record],
                [I64, *own, I64, REFERENCE, *given],
                {"callee": member.name},
            )
            current.update(zip(own, outputs, strict=False))
            return [status, *current.values(), *outputs[len(own) :]]

        def step(states: Wires, record: Wire) -> Wires:
            cases: list[tuple[int, objects.Case]] = [(0, lambda: [blanks[0], *states, *blanks])]
            cases += [
                (self.tags[each.name], partial(call, each, states, record)) for each in members
            ]
            return objects.switch(builder, objects.tag_of(builder, record), cases)

        def iteration(_: Wire, *slots: Wire) -> Wires:
            outputs = step(slots[: len(types)], slots[len(types) + 1])
            return [builder.compare("eq", outputs[1 + len(types)], _TRANSFERRED), *outputs]

        if transfers:
            initial = [blanks[0], *inputs[:-1], blanks[0], inputs[-1], *blanks[2:]]
            slots = [wire.type for wire in initial]
            outputs = [
                *builder.add("loop", initial, slots, None, [builder.region(slots, iteration)])
            ]
        else:
            outputs = [*step(inputs[:-1], inputs[-1])]
        outputs[1 + len(types)] = builder.compare("eq", outputs[1 + len(types)], _PAUSED)
        return builder.root.close(outputs)


class _Plain(Rewriter):
    """Copies code that does not pause."""

    def __init__(self, machines: _Machines) -> None:
        super().__init__()
        self._machines = machines
        self.made: dict[Wire, Wire] = {}  # the copy of each output, since facts name them

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder, inputs = self.builder, self[op.inputs]
        if op.name == "start":
            name = op.attributes["callee"]
            layout = self._machines.suspensions[name]
            given = dict(zip(layout.arguments, inputs, strict=True))
            kept = {wire: self._packed(given[wire]) for wire in layout.initial}
            return [self._machines.record(builder, name, 0, kept)]
        if op.name == "resume":
            types = [wire.type for wire in op.outputs[len(inputs) + 2 :]]
            among = op.attributes["among"]
            outputs = self._machines.resume(builder, among, inputs[:-1], inputs[-1], types)
            builder.carry(op, CROSSING)
            return outputs
        outputs = super().rewrite(op)
        self.made.update(zip(op.outputs, outputs, strict=True))
        return outputs

    def _packed(self, value: Wire) -> Wire:
        return construct(self.builder, 0, [value]) if isinstance(value.type, Array) else value


class _Resumer(_Plain):
    def __init__(self, machines: _Machines, function: Function) -> None:
        super().__init__(machines)
        self._name, self._layout = function.name, machines.suspensions[function.name]
        self._yields = [*map(parse_type, function.attributes["yields"])]
        self._numbers = {point.op: at for at, point in enumerate(self._layout.points, 1)}
        self._held: dict[Wire, Wire] = {}
        self._states: dict[Type, Wire] = {}
        self._outcome: list[Wire] = []  # the mode, the next record, and what is handed out

    def function(self, body: Region) -> Region:
        builder = self.builder
        for wire in states_in(body.parameters):
            self._states[wire.type] = (
                builder.add("origin", (), [TURN])[0]
                if wire.type == TURN
                else builder.parameter(wire.type)
            )
        self._record = builder.parameter(REFERENCE)
        self._held = {wire: self._restored(wire) for wire in self._layout.initial}
        number = field(builder, self._record, [I64, *self._layout.slots], 0)
        self._outcome = [number, *(blank(builder, each) for each in (REFERENCE, *self._yields))]
        status, *results = self._run(body, values_in(body.results))
        states = [wire for wire in self._states.values() if wire.type != TURN]
        status = builder.select(self._is(_RUNNING), status, 0)
        return builder.root.close([status, *states, *self._outcome, *results])

    def _is(self, mode: int) -> Wire:
        return self.builder.compare("eq", self._outcome[0], mode)

    def _restored(self, wire: Wire) -> Wire:
        """If it is not alive at the point that is looked for, this is some value of its type."""
        if wire not in self._layout.slot_of:
            return blank(self.builder, held_type(wire))
        types = [I64, *self._layout.slots]
        return field(self.builder, self._record, types, 1 + self._layout.slot_of[wire])

    def _fetched(self, wire: Wire) -> Wire:
        carrier = self._layout.carrier(wire)
        if isinstance(wire.type, State):
            return self._states[wire.type]
        if carrier is wire:
            held = self._held[wire]
            return field(self.builder, held, [wire.type], 0) if held.type != wire.type else held
        op = self._layout.definition[wire]
        self.new.update((each, self._fetched(each)) for each in op.inputs)
        return self.rewrite(op)[0]

    def _passed(self, wires: Wires) -> list[Wire]:
        return [self._held.get(wire) or self._packed(self._fetched(wire)) for wire in wires]

    def _choose(self, condition: Wire, *arms: Callable[[], Wires]) -> Wires:
        """A branch whose arms may also change the states and the outcome."""
        before, types = (self._states, self._outcome), [*self._states]

        def arm(build: Callable[[], Wires]) -> Wires:
            self._states, self._outcome = dict(before[0]), list(before[1])
            results = build()
            return [*self._states.values(), *self._outcome, *results]

        outputs = self.builder.branch(condition, partial(arm, arms[0]), partial(arm, arms[1]))
        return self._received(types, outputs)

    def _received(self, types: Sequence[Type], wires: Wires) -> Wires:
        end = len(types) + 2 + len(self._yields)
        self._states = dict(zip(types, wires, strict=False))
        self._outcome = [*wires[len(types) : end]]
        return wires[end:]

    def _or_restored(self, condition: Wire, wires: Wires, build: Callable[[], Wires]) -> None:
        values = self._choose(condition, build, lambda: [*map(self._restored, wires)])
        self._held.update(zip(wires, values, strict=True))

    def _run(self, region: Region, results: Wires) -> list[Wire]:
        last_use = {
            carrier: at
            for at, reads in enumerate([*(op.reads for op in region.ops), region.results])
            for carrier in self._layout.carriers(reads)
        }
        runs = groupby(enumerate(region.ops), lambda pair: pair[1] in self._layout.suspending)
        for is_suspending, run in runs:
            places, ops = zip(*run, strict=True)
            if is_suspending:
                for op in ops:
                    self.builder.location = op.location
                    self._suspending(op)
                    self.builder.carry(op, CROSSING)
            else:
                later = [w for op in ops for w in op.outputs if last_use.get(w, -1) > places[-1]]
                self._or_restored(self._is(_RUNNING), later, partial(self._straight, ops, later))
        return self._passed(results)

    def _straight(self, ops: tuple[Op, ...], later: Wires) -> Wires:
        segment = Region((), ops, tuple(later))
        self.new.update({wire: self._fetched(wire) for wire in segment.captures})
        values = self.inline(segment, [])
        self._states.update((w.type, self.new[w]) for op in ops for w in states_in(op.outputs))
        return [*map(self._packed, values)]

    def _numbers_in(self, ops: Iterator[Op]) -> Wire:
        """Whether the point that is looked for is among these."""
        numbers, builder = [self._numbers[op] for op in ops if op in self._numbers], self.builder
        offset = builder.minus(self._outcome[0], min(numbers, default=0))
        return builder.compare("ult", offset, len(numbers))

    def _suspending(self, op: Op) -> None:
        inside = self._numbers_in(ops_in(op))
        build = {"branch": self._branch, "loop": self._loop}.get(op.name, self._point)
        is_active = self.builder.any_of(self._is(_RUNNING), inside)
        self._or_restored(is_active, values_in(op.outputs), partial(build, op))

    def _branch(self, op: Op) -> Wires:
        sought = self._numbers_in(op.regions[0].walk())
        condition = self.builder.select(self._is(_RUNNING), self._fetched(op.inputs[0]), sought)
        arms = (partial(self._run, arm, values_in(arm.results)) for arm in op.regions)
        return self._choose(condition, *arms)

    def _loop(self, op: Op) -> Wires:
        builder, body, states = self.builder, op.regions[0], [*self._states]
        parameters = values_in(body.parameters)
        initial = builder.branch(
            self._is(_RUNNING),
            lambda: self._passed(values_in(op.inputs)),
            lambda: [*map(self._restored, parameters)],
        )
        inputs = [*self._states.values(), *self._outcome, *initial]
        types = [wire.type for wire in inputs]

        def iteration(*slots: Wire) -> Wires:
            self._held.update(zip(parameters, self._received(states, slots), strict=True))
            again, *following = self._run(body, values_in(body.results))
            again = builder.all_of(self._is(_RUNNING), again)
            return [again, *self._states.values(), *self._outcome, *following]

        region = builder.region(types, iteration)
        builder.location = op.location
        return self._received(states, builder.add("loop", inputs, types, None, [region]))

    def _point(self, op: Op) -> Wires:
        """After a failure it does nothing."""
        builder, is_running = self.builder, self._is(_RUNNING)
        status, *given = map(self._fetched, values_in(op.inputs))
        status = builder.select(is_running, status, 0)
        blanks = [status, *(blank(builder, held_type(w)) for w in values_in(op.outputs)[1:])]

        def stop(mode: int, record: Wire, handed: Wires) -> Wires:
            self._outcome = [builder.constant(mode), record, *handed]
            return blanks

        def pause(handed: Wires, awaited: Wires = ()) -> Wires:
            live = self._layout.points[self._numbers[op] - 1].live
            kept = [*self._passed(live[: len(live) - len(awaited)]), *awaited]
            fields = dict(zip(live, kept, strict=True))
            record = self._machines.record(builder, self._name, self._numbers[op], fields)
            return stop(_PAUSED, record, handed)

        def go_on(results: Wires) -> Wires:
            self._outcome[0] = builder.constant(_RUNNING)
            return results

        def wait() -> Wires:
            other = builder.branch(
                is_running, lambda: given, lambda: [self._restored(self._layout.awaited[op])]
            )
            types = [type_ for type_ in self._states if type_ != TURN]
            status, *outputs = self._machines.resume(
                builder,
                op.attributes["among"],
                [self._states[type_] for type_ in types],
                other[0],
                [*self._yields, *(wire.type for wire in blanks[1:])],
            )
            self._states.update(zip(types, outputs, strict=False))
            paused, following, *values = outputs[len(types) :]
            return self._choose(
                paused,
                lambda: pause(values[: len(self._yields)], [following]),
                lambda: go_on([status, *values[len(self._yields) :]]),
            )

        def act() -> Wires:
            if op.attributes.get("transfer"):
                return stop(_TRANSFERRED, given[0], self._outcome[2:])
            if op.name == "await":
                return wait()
            return self._choose(is_running, lambda: pause(given), lambda: go_on(blanks))

        return self._choose(builder.compare("eq", status, 0), act, lambda: blanks)
