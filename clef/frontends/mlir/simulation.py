"""A causal circuit as a script: one loop, which carries its registers.

Its argument is the number of ticks. Standard input has the inputs of each tick as decimal numbers,
and when they run out each input keeps its value. It prints the outputs before each tick.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from clef.frontends.mlir.circuits import OWN
from clef.hypergraph import arrays
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.cycles import closed, delay_free_cycle, knots_of, live, opened
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import PROGRAM, Failure, Function, Hypergraph, Op, Wire
from clef.hypergraph.modules import KEPT, WHOLE
from clef.hypergraph.operations import FEEDBACK
from clef.hypergraph.rewriter import Rewriter, renamed
from clef.hypergraph.scalars import INTEGER_PREDICATES
from clef.hypergraph.types import CONSOLE, I1, I8, I64, Array, Scalar, element_of

_DEFAULT_TICKS = "16"
_MOST_OPERATIONS = 200_000
_BAD_INPUT = "a circuit's inputs are decimal numbers with no sign, parted by white space"


def _instance(op: Op) -> str | None:
    is_instance = op.name == KEPT and op.attributes["name"] == "hw.instance"
    found = re.search(r'moduleName = @"?([^",}]*)', op.attributes["text"]) if is_instance else None
    return f'"{found[1]}"' if found else None


def top_circuit(graph: Hypergraph) -> Function | None:
    """The last that no other has an instance of."""
    used = {_instance(op) for op in graph.walk()}
    circuits = (f for f in reversed(graph.functions) if "ports" in f.attributes)
    return next((each for each in circuits if each.attributes["symbol"] not in used), None)


def _flattened(graph: Hypergraph, top: Function) -> Hypergraph:
    """With each instance's own operations. A clock that is made from a bit is that bit."""
    circuits = {f.attributes["symbol"]: f for f in graph.functions if "ports" in f.attributes}
    ops, pending = [], [*top.body.ops]
    for op in pending:  # grows
        if len(pending) > _MOST_OPERATIONS:
            raise Refusal(
                f"a circuit of over {_MOST_OPERATIONS:,} operations cannot be run", op.location
            )
        if circuit := circuits.get(_instance(op)):
            ports = circuit.attributes["arguments"], circuit.attributes["gives"]
            if ports != (op.attributes["operands"], op.attributes["results"]):
                raise Refusal("this instance's ports are not those of its module", op.location)
            copy = renamed(circuit.body, {})
            pending += copy.ops
            joined = zip((*copy.parameters, *op.outputs), (*op.inputs, *copy.results), strict=True)
            ops += [Op(FEEDBACK, (old,), (new,), {}, (), op.location) for new, old in joined]
        elif op.name == KEPT and _is_a_wire(op):
            ops.append(Op(FEEDBACK, op.inputs, op.outputs, {}, (), op.location))
        elif op.name == KEPT and not op.attributes["pure"]:
            raise Refusal(
                f"{op.attributes['name']} has no meaning here, so it cannot be run", op.location
            )
        else:
            ops.append(op)
    region = live(replace(top.body, ops=tuple(ops)))
    if cycle := delay_free_cycle(region):
        names = [f"{_name(op)} (line {op.location.line})" for op in (*cycle, cycle[0])]
        cause = f"a cycle has no delay, so it cannot be run: {' -> '.join(names)}"
        raise Refusal(cause, cycle[0].location)
    # Closing removes each cut that lies on no cycle, so the ports and wires go.
    return closed(opened(Hypergraph((replace(top, body=region),))))


def _is_a_wire(kept: Op) -> bool:
    name, given, made = (kept.attributes[key] for key in ("name", "operands", "results"))
    if name == "seq.to_clock":
        return (given, made) == (("i1",), ("!seq.clock",))
    return name == "hw.wire" and len(made) == 1 and given == made


def _name(op: Op) -> str:
    names = {own: f"comb.{name}" for name, own in OWN.items()}
    names |= {"select": "comb.mux", "cmpi": "comb.icmp", FEEDBACK: "a wire"}
    return str(op.attributes["name"] if op.name == KEPT else names.get(op.name, op.name))


def script(graph: Hypergraph, top: Function) -> Hypergraph:
    (step,) = opened(_flattened(graph, top)).functions
    place = Location(graph.function(PROGRAM).attributes["file"])
    data, delays, meaning = _data_ports(top, step, place), knots_of(step), _Meaning()
    builder, definition = meaning.builder, step.body.definitions()
    console, ticks = builder.parameter(CONSOLE), builder.parameter(I64)
    status, numbers, given = builder.constant(0), None, builder.constant(0)
    if data:
        console, status, numbers, given = _read_numbers(builder, console)

    def first(wire: Wire) -> Wire:
        """What is not set starts as zero."""
        op = definition[wire]
        meaning.new.update((each, first(each)) for each in op.inputs)
        return meaning.rewrite(op)[0]

    def fed(position: Wire, old: Wire) -> Wire:
        assert numbers
        is_given = builder.compare("slt", position, given)
        (new,) = builder.add("gather", [numbers, builder.select(is_given, position, 0)], [I64])
        return builder.select(is_given, _narrowed(builder, new, element_of(old.type)), old)

    def tick(number: Wire, console: Wire, *carried: Wire) -> Wires:
        start, low = builder.times(number, len(data)), builder.constant(0, I1)
        held = {port: fed(builder.plus(start, at), carried[at]) for at, port in enumerate(data)}
        inputs = [held.get(port, low) for port in step.body.parameters[: len(top.body.parameters)]]
        results = meaning.inline(step.body, [*inputs, *carried[len(data) :]])
        outputs = zip(results, top.attributes["gives"], strict=False)
        shown = [_unsigned(builder, *pair) for pair in outputs]
        line = {"format": " ".join(["%llu"] * len(shown)) + "\n"}
        (console,) = builder.add("write", [console, *shown], [CONSOLE], line)
        return [console, *held.values(), *(meaning.new[op.inputs[2]] for op in delays)]

    initial = [builder.constant(0, port.type) for port in data]
    initial += [first(op.inputs[1]) for op in delays]
    wanted = builder.select(builder.compare("eq", status, 0), builder.scalar("maxsi", ticks, 0), 0)
    console = builder.counted(wanted, [console, *initial], tick)[0]
    line = CommandLine((("ticks", "int"),), (_DEFAULT_TICKS,), 2)
    attributes = {"public": True, "updates": (), "command_line": tuple(line)}
    program = Function(PROGRAM, builder.root.close([status, console]), attributes)
    return Hypergraph((program,), (Failure("error", _BAD_INPUT, place),), script=True)


def _data_ports(top: Function, step: Function, place: Location) -> list[Wire]:
    """The inputs that are not clocks."""
    ports = dict(zip(step.body.parameters, top.attributes["arguments"], strict=False))
    clocks = {op.inputs[0] for op in knots_of(step)}
    if len(clocks) > 1 or not clocks <= ports.keys():
        raise Refusal("only a circuit with one clock, which is an input, can be run", place)
    data = [port for port, text in ports.items() if port not in clocks and text != "!seq.clock"]
    outputs = step.body.results[: len(top.body.results)]
    if not all(isinstance(wire.type, Scalar) for wire in (*data, *outputs)):
        raise Refusal("only a circuit whose ports are integers of up to 64 bits can be run", place)
    return data


def _read_numbers(builder: Builder, console: Wire) -> tuple[Wire, Wire, Wire, Wire]:
    """The console, a status, a vector that starts with the input's numbers, and their count."""

    def byte(code: Wire, is_valid: Wire, numbers: Wire, count: Wire, was_digit: Wire) -> Wires:
        code = builder.scalar("extui", code, to=I64)
        digit = builder.minus(code, ord("0"))
        is_digit = builder.compare("ult", digit, 10)
        starts = builder.all_of(is_digit, builder.negate(was_digit))
        count = builder.plus(count, builder.scalar("extui", starts, to=I64))
        last = builder.scalar("maxsi", builder.minus(count, 1), 0)
        old = builder.select(starts, 0, arrays.element(builder, numbers, last))
        new = builder.select(is_digit, builder.plus(builder.times(old, 10), digit), old)
        is_known = builder.any_of(is_digit, builder.compare("ule", code, ord(" ")))
        numbers = arrays.updated(builder, numbers, last, new)
        return [builder.all_of(is_valid, is_known), numbers, count, is_digit]

    def piece(console: Wire, is_valid: Wire, numbers: Wire, count: Wire, was_digit: Wire) -> Wires:
        """It may end inside a number."""
        console, text = builder.add("read_input", [console], [CONSOLE, Array(I8, 1)])
        size = arrays.extent_of(builder, text)
        numbers = arrays.grown(builder, numbers, builder.plus(count, size))
        state = builder.counted(
            size,
            [is_valid, numbers, count, was_digit],
            lambda at, *state: byte(arrays.element(builder, text, at), *state),
        )
        return [builder.compare("sgt", size, 0), console, *state]

    zero = builder.constant(0)
    room = arrays.tabulated(builder, [builder.constant(1)], lambda _: zero)
    initial = [console, builder.constant(1, I1), room, zero, builder.constant(0, I1)]
    types = [wire.type for wire in initial]
    console, is_valid, numbers, count, _ = builder.add(
        "loop", initial, types, None, [builder.region(types, piece)]
    )
    return console, builder.add("check", [zero, is_valid], [I64], {"code": 1})[0], numbers, count


def _narrowed(builder: Builder, wire: Wire, type_: Scalar) -> Wire:
    return wire if type_ is I64 else builder.scalar("trunci", wire, to=type_)


def _unsigned(builder: Builder, wire: Wire, text: str, shift: str = "shrui") -> Wire:
    """In 64 bits; or with `shrsi` as its signed value."""
    wide, spare = (
        wire if wire.type is I64 else builder.scalar("extui", wire, to=I64),
        64 - int(text[1:]),
    )
    return builder.scalar(shift, builder.scalar("shli", wide, spare), spare)


class _Meaning(Rewriter):
    """Of what was kept because it needs the exact widths."""

    def rewrite(self, op: Op) -> Sequence[Wire]:
        builder = self.builder
        if op.name == "undefined":
            return [builder.constant(0, op.output.type)]
        if op.name != KEPT:
            return super().rewrite(op)
        name, parameter = op.attributes["name"].removeprefix("comb."), op.attributes["parameter"]
        # The predicates after these ask about unknown bits, and there are none.
        order = (*INTEGER_PREDICATES, "eq", "ne", "eq", "ne")[parameter] if name == "icmp" else ""
        is_signed = order[:1] == "s" or name in ("divs", "mods", "shrs")
        texts = op.attributes["operands"]
        shifts = ["shrsi" if is_signed else "shrui"] * len(texts)
        shifts[-1] = "shrui" if name == "shrs" else shifts[-1]
        values = [
            _unsigned(builder, *each) for each in zip(self[op.inputs], texts, shifts, strict=True)
        ]
        widths, width = [int(text[1:]) for text in texts], int(op.attributes["results"][0][1:])
        if order:
            return [builder.compare(order, *values)]
        if OWN.get(name) in WHOLE:
            result = builder.scalar(OWN[name], *values)
        elif name == "extract":
            result = builder.scalar("shrui", values[0], parameter)
        elif name in ("parity", "reverse"):
            bits = [
                builder.scalar("andi", builder.scalar("shrui", values[0], at), 1)
                for at in range(widths[0])
            ]
            result = builder.plus(*bits) if name == "parity" else self._joined(bits, [1] * width)
        else:
            times = width // sum(widths)
            result = self._joined(values * times, widths * times)
        return [_narrowed(builder, result, element_of(op.output.type))]

    def _joined(self, values: Wires, widths: Sequence[int]) -> Wire:
        """The first is the highest."""
        builder = self.builder
        return reduce(
            lambda high, low: builder.scalar("ori", builder.scalar("shli", high, low[1]), low[0]),
            zip(values, widths, strict=True),
            builder.constant(0),
        )
