"""A causal circuit as a script: one loop, which carries its registers.

Its argument is the number of ticks. Standard input has the inputs of each tick as decimal numbers,
and when they run out each input keeps its value. It prints the outputs before each tick.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from clef.frontends.mlir.circuits import OWN
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.command_line import CommandLine
from clef.hypergraph.cycles import delay_free_cycle, knots_of, live, opened, rewired
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.graph import PROGRAM, Failure, Function, Hypergraph, Kind, Op, Region, Wire
from clef.hypergraph.modules import KEPT, WHOLE
from clef.hypergraph.operations import FEEDBACK
from clef.hypergraph.rewriter import Rewriter, renamed
from clef.hypergraph.scalars import INTEGER_PREDICATES
from clef.hypergraph.types import CONSOLE, I1, I8, I64, Array, Scalar, Type, element_of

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


def _flattened(graph: Hypergraph, top: Function) -> Region:
    """With each instance's own operations. A clock that is made from a bit is that bit."""
    circuits = {f.attributes["symbol"]: f for f in graph.functions if "ports" in f.attributes}
    ops, pending, same = [], [*top.body.ops], dict[Wire, Wire]()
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
    same = {op.output: op.inputs[0] for op in region.ops if op.name == FEEDBACK}
    for wire in same:
        while same[wire] in same:
            same[wire] = same[same[wire]]
    kept = tuple(rewired(op, same) for op in region.ops if op.name != FEEDBACK)
    return Region(
        region.parameters, kept, tuple(same.get(w, w) for w in region.results), Kind.GRAPH
    )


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
    step = opened(Hypergraph((replace(top, body=_flattened(graph, top)),))).functions[0]
    delays, count = knots_of(step), len(top.body.parameters)
    ports, place = (
        step.body.parameters[:count],
        Location(graph.function(PROGRAM).attributes["file"]),
    )
    clocks = {op.inputs[0] for op in delays}
    if len(clocks) > 1 or not clocks <= {*ports}:
        raise Refusal("only a circuit with one clock, which is an input, can be run", place)
    is_data = [
        w not in clocks and t != "!seq.clock"
        for w, t in zip(ports, top.attributes["arguments"], strict=True)
    ]
    data = [wire for wire, wanted in zip(ports, is_data, strict=True) if wanted]
    outputs = step.body.results[: len(top.body.results)]
    if not all(isinstance(wire.type, Scalar) for wire in (*data, *outputs)):
        raise Refusal("only a circuit whose ports are integers of up to 64 bits can be run", place)
    meaning = _Meaning()
    builder, definition = meaning.builder, step.body.definitions()
    console, ticks = builder.parameter(CONSOLE), builder.parameter(I64)
    status, numbers, given = builder.constant(0), None, builder.constant(0)
    if data:
        console, text = _whole_input(builder, console)
        status, numbers, given = _numbers_in(builder, text)

    def first(wire: Wire) -> Wire:
        """What is not set starts as zero."""
        op = definition[wire]
        meaning.new.update((each, first(each)) for each in op.inputs)
        return meaning.rewrite(op)[0]

    def tick(number: Wire, console: Wire, *carried: Wire) -> Wires:
        held = [*carried[: len(data)]]
        for at, old in enumerate(held):
            assert numbers
            position = builder.plus(builder.times(number, len(data)), at)
            is_given = builder.compare("slt", position, given)
            (new,) = builder.add("gather", [numbers, builder.select(is_given, position, 0)], [I64])
            held[at] = builder.select(is_given, _narrowed(builder, new, element_of(old.type)), old)
        fed, low = iter(held), builder.constant(0, I1)
        inputs = [next(fed) if wanted else low for wanted in is_data]
        results = meaning.inline(step.body, [*inputs, *carried[len(data) :]])
        shown = [
            _unsigned(builder, *pair)
            for pair in zip(results, top.attributes["gives"], strict=False)
        ]
        line = {"format": " ".join(["%llu"] * len(shown)) + "\n"}
        (console,) = builder.add("write", [console, *shown], [CONSOLE], line)
        return [console, *held, *(meaning.new[op.inputs[2]] for op in delays)]

    initial = [builder.constant(0, wire.type) for wire in data] + [
        first(op.inputs[1]) for op in delays
    ]
    wanted = builder.select(builder.compare("eq", status, 0), builder.scalar("maxsi", ticks, 0), 0)
    console = builder.counted(wanted, [console, *initial], tick)[0]
    line = CommandLine((("ticks", "int"),), (_DEFAULT_TICKS,), 2)
    attributes = {"public": True, "updates": (), "command_line": tuple(line)}
    program = Function(PROGRAM, builder.root.close([status, console]), attributes)
    return Hypergraph((program,), (Failure("error", _BAD_INPUT, place),), script=True)


def _whole_input(builder: Builder, console: Wire) -> tuple[Wire, Wire]:
    def length(array: Wire) -> Wire:
        return builder.pure("extent", [array], I64, {"axis": 0})

    def more(console: Wire, text: Wire) -> Wires:
        console, part = builder.add("read_input", [console], [CONSOLE, text.type])

        def byte(at: Wire) -> Wires:
            is_old = builder.compare("slt", at, length(text))
            places = (
                builder.select(is_old, at, 0),
                builder.select(is_old, 0, builder.minus(at, length(text))),
            )
            old, new = (
                builder.add("gather", [*pair], [I8])[0]
                for pair in zip((text, part), places, strict=True)
            )
            return [builder.select(is_old, old, new)]

        size = builder.plus(length(text), length(part))
        joined = builder.add("tabulate", [size], [text.type], None, [builder.region([I64], byte)])
        return [builder.compare("sgt", length(part), 0), console, *joined]

    types: list[Type] = [CONSOLE, Array(I8, 1)]
    nothing = builder.add("table", (), types[1:], {"values": (ord(" "),)})
    console, text = builder.add(
        "loop", [console, *nothing], types, None, [builder.region(types, more)]
    )
    return console, text


def _numbers_in(builder: Builder, text: Wire) -> tuple[Wire, Wire, Wire]:
    """A status, the numbers, and how many they are. The text starts with a space."""
    size, zero = builder.pure("extent", [text], I64, {"axis": 0}), builder.constant(0)
    (room,) = builder.add(
        "tabulate", [size], [Array(I64, 1)], None, [builder.region([I64], lambda _: [zero])]
    )

    def byte(at: Wire, is_valid: Wire, numbers: Wire, count: Wire, was_digit: Wire) -> Wires:
        code = builder.scalar("extui", *builder.add("index", [text, at], [I8]), to=I64)
        digit = builder.minus(code, ord("0"))
        is_digit = builder.compare("ult", digit, 10)
        starts = builder.all_of(is_digit, builder.negate(was_digit))
        count = builder.plus(count, builder.scalar("extui", starts, to=I64))
        last = builder.scalar("maxsi", builder.minus(count, 1), 0)
        (old,) = builder.add("index", [numbers, last], [I64])
        new = builder.select(is_digit, builder.plus(builder.times(old, 10), digit), old)
        written = builder.add(
            "update", [numbers], [numbers.type], None, [Region((), (), (last, new))]
        )
        is_known = builder.any_of(is_digit, builder.compare("ule", code, ord(" ")))
        return [builder.all_of(is_valid, is_known), *written, count, is_digit]

    truth = [builder.constant(each, I1) for each in (1, 0)]
    is_valid, numbers, count, _ = builder.counted(size, [truth[0], room, zero, truth[1]], byte)
    return builder.add("check", [zero, is_valid], [I64], {"code": 1})[0], numbers, count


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
