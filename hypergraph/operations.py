"""The operations beyond scalar arithmetic: what each takes, gives and means.

Ports are written `inputs -> outputs`. In a signature a letter stands for one wire: `n` an i64,
`c` an i1, `s` a scalar or vector, `a` an array, `b` a buffer, `r` a reference, `w` a state and `x`
anything; `*` repeats the letter before it. An operation consumes a state if it gives the next one,
and otherwise only reads it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.scalars import Number
from clef.hypergraph.types import State


class Signature(NamedTuple):
    inputs: str
    outputs: str
    regions: int | None = 0
    attributes: tuple[str, ...] = ()


SHARED = {
    "constant": Signature("", "s", attributes=("value",)),
    # The same 64 bits, from integer to float or back. Rules take all NaNs for one, and this
    # tells them apart, so it is no scalar operation.
    "bitcast": Signature("s", "s"),
    # count, initial values -> final values. Body: index, values -> next values.
    "for": Signature("nx*", "x*", 1),
    # Body: values -> whether to go on, next values. It runs at least once.
    "loop": Signature("x*", "x*", 1),
    # condition -> the results of the first region if it is true, else of the second.
    "branch": Signature("c", "x*", 2),
    # The callee may overwrite, free or return the arrays at the optional positions `takes`.
    "call": Signature("x*", "x*", attributes=("callee",)),
    # Regions that share nothing they write -> the results of each, one after another.
    "concurrent": Signature("", "x*", None),
}

ON_VALUES = {
    # Any value of the type.
    "undefined": Signature("", "s"),
    # status, condition -> the status if it is not 0; else 0 if the condition holds; else `code`.
    "check": Signature("nc", "n", attributes=("code",)),
    # first status, second status -> the first that is not 0.
    "first_failure": Signature("nn", "n"),
    "failed": Signature("n", "c"),
    # console, values -> console. `format` is C's, and takes i64 and f64 values. With the
    # attribute `stream`, which is then 2, it goes to standard error.
    "write": Signature("ws*", "w", attributes=("format",)),
    # console -> console, some more bytes of standard input; none at its end.
    "read_input": Signature("w", "wa"),
    # console, milliseconds -> console, whether `read_input` would no longer wait.
    "await_input": Signature("wn", "wc"),
    "sleep": Signature("wn", "w"),
    "exit": Signature("wn", "w"),
    # f64, precision -> the bytes that C's `format`, "%.*e" or "%.*f", gives.
    "format_float": Signature("sn", "a", attributes=("format",)),
    # f64, precision -> the NUL-terminated bytes of C's "%.*e".
    "format_scientific": Signature("sn", "a"),
    # NUL-terminated bytes -> the nearest float of the output's type.
    "parse_float": Signature("a", "s"),
    "extent": Signature("a", "n", attributes=("axis",)),
    # array, coordinates -> element. The coordinates are known to be in range.
    "index": Signature("an*", "x"),
    # As `index`, after a check: an axis of extent 0 may be read at 0, which gives any value.
    "gather": Signature("an*", "x"),
    # extents -> array. Body: indices -> element.
    "tabulate": Signature("nn*", "a", 1),
    # initial value, extents -> their combination, in any order. Body: indices -> element.
    "reduce": Signature("snn*", "s", 1, ("combine",)),
    # array, extents -> array. Body: indices -> coordinates, element. No two points collide.
    "update": Signature("an*", "a", 1),
    # As `update`, but points may collide, and then the last in row-major order wins.
    "scatter": Signature("an*", "a", 1),
    # m, k, n -> the m by n product. Bodies: (i, p) -> left element; (p, j) -> right element.
    "contract": Signature("nnn", "a", 2),
    # state, inputs -> state, outputs. It is the `operation` on memory, with the other attributes.
    "effect": Signature("wx*", "wx*", attributes=("operation",)),
    # state, values -> state. Some number of workers, one at least, each call `callee` with a state,
    # their own number, how many they are, and the values. They may run at the same time or in turn.
    "workers": Signature("wx*", "w", attributes=("callee",)),
    # -> the address of the program's one block of so many `words`, which start as zeros.
    "home": Signature("", "n", attributes=("words",)),
    # -> the vector of `values`.
    "table": Signature("", "a", attributes=("values",)),
    # mask, vectors of its length -> their elements where it is true, in order.
    "compress": Signature("aaa*", "aa*"),
}

# `objects.py` explains layouts. Every field of an object that has none is zero, null or empty.
ON_OBJECTS = {
    "construct": Signature("x*", "r", attributes=("tag",)),
    "tag": Signature("r", "n"),
    "field": Signature("r", "x", attributes=("layout", "position")),
    # -> the first state of a resource.
    "origin": Signature("", "w"),
    # state, vectors -> state, a new object whose vectors may change. `field` gives their lengths.
    "share": Signature("waa*", "wr"),
    # state, object, index -> that element of one of its vectors. The index is as `gather`'s.
    "peek": Signature("wrn", "x", attributes=("layout", "position")),
    # state, object, index, element -> state. An index out of range does nothing.
    "poke": Signature("wrnx", "w", attributes=("layout", "position")),
    # arguments -> the coroutine `callee`, not yet started. `suspensions.py` explains coroutines.
    "start": Signature("x*", "r", attributes=("callee",)),
    # states, coroutine -> status, states, whether it paused, the coroutine that goes on from there,
    # what it handed out, its results. It is the function, or one of the protocol, named `among`.
    "resume": Signature("w*r", "nw*crx*", attributes=("among",)),
    # status, states, values to hand out -> status, states. After a failure it does nothing.
    "suspend": Signature("nww*x*", "nww*"),
    # status, states, coroutine -> status, states, its results. It pauses whenever that one does,
    # which touches the `resources`. With `transfer`, all that is left is to give those results.
    "await": Signature("nww*r", "nww*x*", attributes=("among", "resources")),
}

ON_MEMORY = {
    "allocate": Signature("n", "b"),
    "free": Signature("b", ""),
    "address": Signature("b", "n"),
    # An address -> the buffer that starts there.
    "view": Signature("n", "b"),
    # -> a buffer of the constant `values`; or, with a name as `variable`, one that starts as them.
    "data": Signature("", "b", attributes=("values",)),
    # amount, buffer, position -> the element before the amount was added.
    "add_atomically": Signature("nbn", "n"),
    # value, buffer, position -> the element that the value has replaced, in one atomic step.
    "exchange": Signature("nbn", "n"),
    # value, address, position. A store that other threads see after all the accesses before it.
    "publish": Signature("nnn", ""),
    # A reference and its count -> an address, which is the only thing that keeps the object; back
    # again; and a number that tells an object from the others that are alive.
    "hold": Signature("r", "n"),
    "take": Signature("n", "r"),
    "identity": Signature("r", "n"),
    # buffer, position, optional mask -> an element, or consecutive ones as a vector.
    "load": Signature("bns*", "x"),
    # value, buffer, position, optional mask.
    "store": Signature("xbns*", ""),
    # buffer, vector of positions, mask -> vector.
    "load_lanes": Signature("bss", "s"),
    # vector, buffer, vector of positions, mask.
    "store_lanes": Signature("sbss", ""),
    # buffer, position. A hint that the element will be used soon; it may lie outside.
    "prefetch": Signature("bn", ""),
    "broadcast": Signature("s", "s"),
    # -> the vector 0, 1, 2, ...
    "lane_numbers": Signature("", "s"),
    # n -> the mask whose first n lanes are on.
    "first_lanes": Signature("n", "s"),
    "reverse_lanes": Signature("s", "s"),
    # The lanes of two vectors in turn: the first `half` of that sequence, 0, or the second, 1.
    "zip_lanes": Signature("ss", "s", attributes=("half",)),
    "combine_lanes": Signature("s", "s", attributes=("combine",)),
    # count. Body: index ->. The iterations may run at the same time.
    "parallel": Signature("n", "", 1),
    # -> the address of a NUL-terminated constant.
    "text": Signature("", "n", attributes=("text",)),
    # A C function. `pointers` lists the inputs that are addresses; `fixed` counts the inputs
    # before a variadic tail, or is None; `models` names the scalar operation that it computes.
    "foreign": Signature("s*", "s*", attributes=("callee", "pointers", "fixed", "models")),
}

DELAY, FEEDBACK = "delay", "feedback"
# On a delay that others may name: the text of its type, properties and attributes. It stays,
# and no rule sees into it.
PINNED = "pinned"
IN_GRAPHS = {
    # clock, first, next -> `first` until the clock ticks, then what `next` was before each tick.
    DELAY: Signature("xss", "s"),
    # The same wire, which no rule may take for its driver. It is on a cycle that has no delay.
    FEEDBACK: Signature("x", "x"),
}

SIGNATURES = SHARED | ON_VALUES | ON_OBJECTS | ON_MEMORY | IN_GRAPHS
DENSE = frozenset({"tabulate", "reduce", "update", "scatter", "contract"})
WRITES = frozenset({"update", "scatter"})
READS = frozenset({"index", "gather"})
LOOPS = frozenset({"for", "loop"})
SUSPENDING = frozenset({"suspend", "await"})
OUTSIDE = frozenset(
    {"write", "read_input", "await_input", "sleep", "exit"}
    | {"format_scientific", "format_float", "parse_float"}
)
SCIENTIFIC_BYTES = 48
INPUT_BYTES = 1 << 16
MOST_WORKERS = 256
# Attributes that any operation may have: its number in the crossing record; and, on the loop of a
# query, that the source gives its iterations no order.
CROSSING, UNORDERED = "crossing", "unordered"
# On a loop whose body has stream equations. Rules see its carried scalars as delays.
CLOCKED = "clocked"
# On the loop that scheduling puts around a run of operations, over strips of their rows.
STRIPS = "strips"
# On a call, for estimates: how many of its first inputs are counts of nested loops, and the cost
# of the innermost's body.
WORK = "work"
# On a load whose stride is known only at run time, but is most likely 1.
STRETCHED = "stretched"


def unwrapped(effect: Op) -> Op:
    attributes = {
        name: each
        for name, each in effect.attributes.items()
        if name not in ("operation", "viewed")
    }
    name = effect.attributes["operation"]
    return Op(name, effect.inputs[1:], effect.outputs[1:], attributes, (), effect.location)


def ops_in(op: Op) -> Iterator[Op]:
    """The operation itself, and then those at any depth in it."""
    return Region((), (op,), ()).walk()


def states_in(wires: Iterable[Wire]) -> list[Wire]:
    return [wire for wire in wires if isinstance(wire.type, State)]


def values_in(wires: Iterable[Wire]) -> list[Wire]:
    return [wire for wire in wires if not isinstance(wire.type, State)]


def constant_of(wire: Wire, definition: Mapping[Wire, Op]) -> Number | None:
    op = definition.get(wire)
    return op.attributes["value"] if op and op.name == "constant" else None


def extents_of(op: Op, position: int) -> Sequence[Wire]:
    """The extents of the indices that are the first parameters of one of `op`'s regions."""
    if op.name == "contract":
        return op.inputs[position : position + 2]
    if op.name in DENSE:
        return op.inputs if op.name == "tabulate" else op.inputs[1:]
    return op.inputs[:1] if op.name == "for" else ()


def read_whole(side: Region) -> Wire | None:
    """The matrix, if one side of a product only reads it."""
    if len(side.ops) != 1 or (op := side.ops[0]).name != "index":
        return None
    return op.inputs[0] if (op.inputs[1:], op.outputs) == (side.parameters, side.results) else None


def slots_of(loop: Op) -> Iterator[tuple[Wire, Wire, Wire, Wire]]:
    """For each slot: its initial value, parameter, next value and output."""
    body, start = loop.regions[0], int(loop.name == "for")
    parts = loop.inputs[start:], body.parameters[start:], body.results[1 - start :], loop.outputs
    return zip(*parts, strict=True)
