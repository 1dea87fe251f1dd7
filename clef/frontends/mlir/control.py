"""`scf`'s branches and loops, and calls. Each gives None for a form that it must keep."""

from collections.abc import Callable, Sequence

from clef.frontends.mlir.frame import Frame
from clef.frontends.mlir.generic import Block, Operation
from clef.hypergraph.builder import Wires
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I64, Array, Scalar, element_of

# With a longer step, a loop that ends in a lifetime could overflow the sum that counts it.
_LONGEST_STEP = 1 << 20


def _state(frame: Frame) -> Wire:
    assert frame.state
    return frame.state


def _branch(frame: Frame, condition: Wire, *arms: Callable[[], Wires]) -> Wires:
    before, place = frame.state, frame.builder.location

    def threaded(arm: Callable[[], Wires]) -> Wires:
        frame.state = before
        results, frame.builder.location = arm(), place
        return [_state(frame), *results]

    frame.state, *outputs = frame.builder.branch(
        condition, lambda: threaded(arms[0]), lambda: threaded(arms[1])
    )
    return outputs


def _arm(frame: Frame, region: Sequence[Block]) -> Callable[[], Wires]:
    return lambda: frame.run(region[0], []) if region else []


def if_(frame: Frame, op: Operation) -> Wires:
    return _branch(frame, frame.values[op.operands[0]], *(_arm(frame, each) for each in op.regions))


def index_switch(frame: Frame, op: Operation) -> Wires:
    (value,), cases = frame[op.operands], op.numbers("cases")

    def among(numbers: Sequence[int]) -> Wires:
        """By halves, so that many cases do not nest deeply."""
        if not numbers:
            return _arm(frame, op.regions[0])()
        if len(numbers) == 1:
            arm = _arm(frame, op.regions[1 + numbers[0]])
            return arm()
        first, rest = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        is_low = frame.builder.compare("slt", value, cases[rest[0]])
        return _branch(frame, is_low, lambda: among(first), lambda: among(rest))

    is_listed = frame.builder.any_of(*(frame.builder.compare("eq", value, n) for n in cases))
    in_order = sorted(range(len(cases)), key=cases.__getitem__)
    return _branch(frame, is_listed, lambda: among(in_order), lambda: among(()))


def execute_region(frame: Frame, op: Operation) -> Wires | None:
    return frame.run(op.regions[0][0], []) if len(op.regions[0]) == 1 else None


def _carry(frame: Frame, state: Wire, values: Wires) -> None:
    frame.state = state
    frame.carried.update(wire for wire in values if isinstance(wire.type, Array))


def for_(frame: Frame, op: Operation) -> Wires | None:
    builder, (low, high, step, *initial) = frame.builder, frame[op.operands]
    if not isinstance(low.type, Scalar) or not 0 < builder.constants.get(step, 0) <= _LONGEST_STEP:
        return None
    low, high, step = (
        w if w.type is I64 else builder.scalar("extsi", w, to=I64) for w in (low, high, step)
    )
    length = builder.minus(builder.scalar("maxsi", high, low), low)
    count = length
    if (size := builder.constants[step]) != 1:
        count = builder.scalar("divui", builder.plus(length, size - 1), step)

    def body(number: Wire, state: Wire, *values: Wire) -> Wires:
        _carry(frame, state, values)
        index, type_ = builder.plus(low, builder.times(number, step)), frame[op.operands][0].type
        index = index if type_ is I64 else builder.scalar("trunci", index, to=type_)
        results, builder.location = frame.run(op.regions[0][0], [index, *values]), op.location
        return [_state(frame), *results]

    frame.state, *outputs = builder.counted(count, [_state(frame), *initial], body)
    _follow(frame, initial, outputs)
    return outputs


def _follow(frame: Frame, initial: Wires, outputs: Wires) -> None:
    if not frame.carried.isdisjoint(initial):
        frame.carried.update(wire for wire in outputs if isinstance(wire.type, Array))


def while_(frame: Frame, op: Operation) -> Wires | None:
    """Our loop tests last, so the second region runs under the condition."""
    builder, ((before,), (after,)), initial = frame.builder, op.regions, frame[op.operands]
    made = [frame.type_of(text) for text in op.result_types]
    # The results take the slots of the carried values if they can, and else have their own.
    are_alike = op.result_types == op.operand_types
    if not are_alike and not all(isinstance(each, Scalar) for each in made):
        return None
    extra = [] if are_alike else [builder.pure("undefined", (), element_of(t)) for t in made]
    ending = after.operations[0]
    only_hands_on = len(after.operations) == 1 and {*ending.operands} <= {*after.arguments}

    def body(state: Wire, *values: Wire) -> Wires:
        _carry(frame, state, values := values[: len(initial)])
        condition, *passed = frame.run(before, values)
        builder.location = op.location
        if only_hands_on and (not are_alike or ending.operands == [*after.arguments]):
            following: Wires = frame.run(after, passed)
        else:
            others = passed if are_alike else values
            following = _branch(frame, condition, lambda: frame.run(after, passed), lambda: others)
        return [condition, _state(frame), *following, *passed[: len(extra)]]

    inputs = [_state(frame), *initial, *extra]
    types = [wire.type for wire in inputs]
    frame.state, *outputs = builder.add("loop", inputs, types, None, [builder.region(types, body)])
    _follow(frame, initial, outputs)
    return outputs[len(outputs) - len(made) :]


def call(frame: Frame, op: Operation) -> Wires | None:
    if not (callee := frame.module.callee(op)):
        return None
    inputs = [_state(frame), *frame[op.operands]]
    types = [inputs[0].type, *map(frame.type_of, op.result_types)]
    frame.state, *outputs = frame.builder.add("call", inputs, types, {"callee": callee})
    return outputs


TRANSLATIONS: dict[str, Callable[[Frame, Operation], Wires | None]] = {
    "scf.if": if_,
    "scf.index_switch": index_switch,
    "scf.execute_region": execute_region,
    "scf.for": for_,
    "scf.while": while_,
    "func.call": call,
}
