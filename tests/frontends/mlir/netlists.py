"""Circuits as text, drawn at random, and a step-by-step evaluation of that text."""

import operator
import re
from functools import reduce

from hypothesis import strategies as st

VARIADIC = {
    "add": operator.add,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
ORDERS = ["eq", "ne", "lt", "le", "gt", "ge", "lt", "le", "gt", "ge"]


def circuit(inputs, outputs, lines):
    ports = [f"input {n} : {t}" for n, t in inputs.items()]
    ports += [f"output o{at} : {t}" for at, t in enumerate(outputs.values())]
    heading = f'module_type = !hw.modty<{", ".join(ports)}>, parameters = [], sym_name = "top"'
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in inputs.items())
    ending = line("", "()", "hw.output", outputs, outputs.values()).removeprefix("% = ")
    return "\n".join(
        [
            f'"hw.module"() <{{{heading}}}> ({{',
            f"^ports({arguments}):",
            *lines,
            ending,
            "}) : () -> ()",
        ]
    )


def line(name, type_, operation, operands, types=None, properties=""):
    types = ", ".join(types or [type_] * len(operands))
    listed = ", ".join(f"%{each}" for each in operands)
    properties = f"<{{{properties}}}>" * bool(properties)
    return f'%{name} = "{operation}"({listed}) {properties} : ({types}) -> {type_}'


def register(name, type_, following, reset=()):
    sizes = f"operandSegmentSizes = array<i32: 1, 1, {len(reset) // 2}, {len(reset) // 2}, 0>"
    types = [type_, "!seq.clock", "i1", type_][: 2 + len(reset)]
    return line(name, type_, "seq.compreg", [following, "clk", *reset], types, sizes)


def constant(name, type_, value):
    return line(name, type_, "hw.constant", [], properties=f"value = {value} : {type_}")


@st.composite
def netlists(draw):
    """The inputs, the outputs and the lines of a causal circuit."""
    widths = [
        1,
        *draw(
            st.lists(
                st.sampled_from([3, 4, 8, 12, 16, 33, 64]), min_size=1, max_size=2, unique=True
            )
        ),
    ]
    known = {width: [f"in{width}"] for width in widths}
    registers = [(f"r{at}", draw(st.sampled_from(widths))) for at in range(draw(st.integers(1, 4)))]
    lines, made = [], {}
    for name, width in registers:
        known[width].append(name)

    def some(width):
        return draw(st.sampled_from(known[width][::-1]))

    kinds = [*VARIADIC, "sub", "mux", "icmp", "shl", "shru", "shrs", "constant", "resize", "delays"]
    for at in range(draw(st.integers(2, 14))):
        name, width, kind = f"v{at}", draw(st.sampled_from(widths)), draw(st.sampled_from(kinds))
        type_, other = f"i{width}", draw(st.sampled_from(widths))
        if kind == "constant" or (kind == "resize" and other == width):
            lines.append(constant(name, type_, draw(st.sampled_from([0, 1, 2, -1])) % (1 << width)))
        elif kind == "mux":
            lines.append(
                line(
                    name,
                    type_,
                    "comb.mux",
                    [some(1), some(width), some(width)],
                    ["i1", type_, type_],
                )
            )
        elif kind == "icmp":
            order, operands, width = (
                f"predicate = {draw(st.integers(0, 9))} : i64",
                [some(width), some(width)],
                1,
            )
            lines.append(line(name, "i1", "comb.icmp", operands, [type_] * 2, order))
        elif kind == "resize" and other > width:
            low = f"lowBit = {draw(st.integers(0, other - width))} : i32"
            lines.append(line(name, type_, "comb.extract", [some(other)], [f"i{other}"], low))
        elif kind == "resize":
            lines.append(
                line(f"h{at}", high := f"i{width - other}", "comb.replicate", [some(1)], ["i1"])
            )
            lines.append(
                line(name, type_, "comb.concat", [f"h{at}", some(other)], [high, f"i{other}"])
            )
        elif kind == "delays":
            lines += [register(f"{side}{at}", type_, some(width)) for side in "pq"]
            lines.append(
                line(
                    name, type_, f"comb.{draw(st.sampled_from([*VARIADIC]))}", [f"p{at}", f"q{at}"]
                )
            )
        else:
            count = draw(st.integers(2, 3)) if kind in VARIADIC else 2
            lines.append(line(name, type_, f"comb.{kind}", [some(width) for _ in range(count)]))
        known[width].append(name)
        made[name] = f"i{width}"
    for name, width in registers:
        reset = [some(1), some(width)] * draw(st.booleans())
        lines.append(register(name, f"i{width}", some(width), reset))
    inputs = {"clk": "!seq.clock", **{f"in{width}": f"i{width}" for width in widths}}
    return inputs, dict([*made.items()][-3:]), lines


_LINE = re.compile(r'(?:%(\w+) = )?"([\w.]+)"\(([^)]*)\)(.*) : \((.*)\) -> (\S+)')


def stepped(text, rows, settle=1):
    """The outputs at each tick. A wire on a cycle with no delay starts at zero, and then holds."""
    initial = dict(
        re.findall(r'%(\w+) = "seq.initial"\(\) \({\n.*value = (-?\d+|true|false)', text)
    )
    text = re.sub(r'%\w+ = "seq.initial".*\n.*\n.*\n.*', "", text)
    ports = re.findall(r"%(\w+): i(\d+)", re.search(r"\^\w+\((.*)\):", text)[1])
    lines = {
        name: (op, re.findall(r"%(\w+)", used), *rest)
        for name, op, used, *rest in _LINE.findall(text)
    }
    registers = {name: each[1] for name, each in lines.items() if each[0] == "seq.compreg"}
    values = dict.fromkeys(lines, 0)
    for name, used in registers.items():
        values[name] = _number(initial.get(used[-1], "0")) % (1 << int(lines[name][-1][1:]))

    def value(name):
        if name in lines and name not in registers and name not in done:
            done.add(name)
            op, used, properties, types, type_ = lines[name]
            widths = [int(each[1:]) for each in types.split(", ") if each]
            result = _apply(
                op.partition(".")[2], [*map(value, used)], widths, properties, int(type_[1:])
            )
            values[name] = result % (1 << int(type_[1:]))
        return values[name]

    shown = []
    for row in rows:
        values.update(
            (name, given % (1 << int(width)))
            for (name, width), given in zip(ports, row, strict=True)
        )
        for _ in range(settle):
            done = set()
            outputs = [*map(value, lines[""][1])]
        shown.append(outputs)
        chosen = {
            name: used[3] if len(used) > 3 and value(used[2]) else used[0]
            for name, used in registers.items()
        }
        values.update({name: value(source) for name, source in chosen.items()})
    return shown


def _number(word):
    return int(word == "true") if word.isalpha() else int(word)


def _apply(name, values, widths, properties, width):
    signed = [v - (v >> w - 1 << w) for v, w in zip(values, widths, strict=True)]
    number = found and _number(found[1]) if (found := re.search(r"= (-?\w+)", properties)) else None
    match name:
        case "constant":
            return number
        case "sub":
            return values[0] - values[1]
        case "mux":
            return values[1] if values[0] else values[2]
        case "icmp":
            return getattr(operator, ORDERS[number])(*(signed if number < 6 else values))
        case "shl":
            return values[0] << min(values[1], width)
        case "shru" | "shrs":
            return (signed if name == "shrs" else values)[0] >> min(values[1], width)
        case "extract":
            return values[0] >> number
        case "concat" | "replicate":
            bits = "".join(f"{v:0{w}b}" for v, w in zip(values, widths, strict=True))
            return int(bits * (width // len(bits)), 2)
    return reduce(VARIADIC[name], values)
