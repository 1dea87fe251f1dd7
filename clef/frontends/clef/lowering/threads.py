"""The `extern`s that Ariel is built on: words, boxes, threads, clocks and contained failures."""

from collections.abc import Callable, Sequence
from functools import partial

from clef.frontends.clef.lowering import data, texts
from clef.frontends.clef.lowering.context import Context
from clef.frontends.clef.lowering.frame import STATUS, key_of
from clef.frontends.clef.lowering.knowledge import Reads
from clef.frontends.clef.lowering.layouts import wire_types
from clef.frontends.clef.lowering.values import NOTHING, Code, Taken, Value, plain
from clef.frontends.clef.types import BOOL, INT, UNIT, Applied, argument
from clef.hypergraph import objects
from clef.hypergraph.builder import Builder, Wires
from clef.hypergraph.graph import Failure, Function, Wire
from clef.hypergraph.procedures import CLOCK_MONOTONIC, Procedure, Word
from clef.hypergraph.types import CONSOLE, I1, I32, I64, REFERENCE, Type
from clef.hypergraph.waits import DISPATCH

_REPORT = "failure.report"
_HOME_WORDS, _SEMAPHORE_WORDS = 1408, 4
_BILLION = 1_000_000_000


def primitive(
    context: Context, name: str, given: Sequence[Value], result: Applied
) -> Value | Wire | None:
    frame, builder = context.frame, context.builder
    match name:
        case "hasActors":
            return builder.constant(context.knowledge.has_actors, I1)
        case "home":
            return builder.pure("home", (), I64, {"words": _HOME_WORDS})
        case "abandon":
            frame.require(builder.constant(0, I1), "", "")
            return NOTHING
        case "attempt":
            return _attempt(context, given[0], result)
        case "workers":
            _workers(context, *given)
            return NOTHING
        case "halt":
            context.library("Home.lockConsole", UNIT, NOTHING)
    if name not in _ON_WORDS and name not in _ON_VALUES:
        return None

    def run() -> Wires:
        frame.effects.add(Reads(CONSOLE, writes=True))
        code = Procedure("", variables=frame)
        if name in _ON_VALUES:
            return _ON_VALUES[name](context, code, given[0], result)
        made = _ON_WORDS[name](code, *(code.word(wire) for each in given for wire in each.wires))
        return [made.wire] if isinstance(made, Word) and result != UNIT else []

    return plain(result, iter(frame.unless_failed(run)))


def _at(operation: str, *results: Type) -> Callable[..., Word | None]:
    def access(code: Procedure, block: Word, word: Word, *value: Word) -> Word | None:
        outputs = code.add(operation, [*value, block, word], results, {"viewed": len(value)})
        return outputs[0] if outputs else None

    return access


def _new_bell(code: Procedure) -> Word:
    bell, zero = code.address(code.allocate(_SEMAPHORE_WORDS)), code.word(0, I32)
    code.c("sem_init", bell, zero, zero)
    return bell


def _await_ring(code: Procedure, bell: Word, nanoseconds: Word) -> None:
    time = code.allocate(2)
    code.store(time, 0, nanoseconds // _BILLION)
    code.store(time, 1, nanoseconds % _BILLION)
    code.c("sem_clockwait", bell, code.word(CLOCK_MONOTONIC, I32), code.address(time))
    code.free(time)


def _halt(code: Procedure, status: Word) -> None:
    """`sleep` flushes the output. `exit` would take down libraries that other threads are in."""
    console = key_of(CONSOLE)
    inputs = [code.variables[console], code.word(0).wire]
    (code.variables[console],) = code.builder.add("sleep", inputs, [CONSOLE])
    code.c("_exit", status.apply("trunci", to=I32))


_ON_WORDS: dict[str, Callable[..., object]] = {
    "allocateWords": lambda code, count: code.address(code.allocate(count)),
    "freeWords": lambda code, block: code.add("free", [block], (), {"viewed": 0}),
    "loadWord": _at("load", I64),
    "storeWord": _at("store"),
    "exchangeWord": _at("exchange", I64),
    "addToWord": _at("add_atomically", I64),
    "publishWord": lambda code, block, word, value: code.add(
        "publish", [value, block, word], (), {}
    ),
    "threadNumber": lambda code: code.c("omp_get_thread_num").apply("extsi", to=I64),
    "relax": lambda code: code.c("sched_yield"),
    "newBell": _new_bell,
    "ring": lambda code, bell: code.c("sem_post", bell),
    "awaitRing": _await_ring,
    "now": Procedure.now,
    "halt": _halt,
}


def _hold(context: Context, code: Procedure, value: Value, _: Applied) -> Wires:
    return [code.add("hold", [*map(code.word, data.stored(context, value))], [I64], {})[0].wire]


def _take(_: Context, code: Procedure, block: Value, __: Applied) -> Wires:
    return [code.add("take", [code.word(block.wire)], [REFERENCE], {})[0].wire]


def _box(context: Context, code: Procedure, value: Value, _: Applied) -> Wires:
    """As an effect, so that no two boxes are one. Its count is the word that its holder may use."""
    wires = data.stored(context, value) or [context.frame.zero]
    attributes = {"tag": 0, "layout": objects.layout_of(wire.type for wire in wires)}
    box = code.add("construct", [*map(code.word, wires)], [REFERENCE], attributes)
    return [code.add("hold", box, [I64], {})[0].wire]


def _unbox(context: Context, code: Procedure, block: Value, result: Applied) -> Wires:
    _at("store")(code, code.word(block.wire), code.word(0), code.word(1))
    (box,), types = _take(context, code, block, result), wire_types(result)
    return [objects.field(code.builder, box, types, at) for at in range(len(types))]


def _setting(context: Context, code: Procedure, name: Value, _: Applied) -> Wires:
    text = code.c("getenv", code.text(texts.known(context, name) or ""), result=I64)
    number = code.variable(-1)
    with code.when(text.ne(0)):
        number.value = code.c("atol", text, result=I64)
    return [number.value.wire]


_ON_VALUES = {"hold": _hold, "take": _take, "box": _box, "unbox": _unbox, "setting": _setting}


def _attempt(context: Context, function: Value, result: Applied) -> Value:
    frame = context.frame
    context.knowledge.containing.add(context.instance)
    value = data.forgotten(context, context.apply(function, [NOTHING]))
    failed, status, frame[STATUS] = frame.failed(), frame[STATUS], frame.zero
    frame.branch(failed, lambda: frame.effect("call", CONSOLE, [status], (), {"callee": _REPORT}))
    assert value.type == argument(result, 1)
    return Value(result, (), (Value(BOOL, (context.builder.negate(failed),)), value))


def _workers(context: Context, function: Value, value: Value) -> None:
    """The function captures nothing, and cannot fail."""
    assert isinstance(function.form, Code)
    number, shared = Value(INT, (context.frame.zero,)), data.escaped(context, value)
    taken = Taken([number, number, shared])
    callee = context.knowledge.instance(function.form._replace(applied=3), taken.shapes, UNIT)
    context.depend_on(callee)
    attributes = {"callee": context.unit.want(callee), DISPATCH: True}
    context.frame.effect("workers", CONSOLE, taken.wires[2:], (), attributes)


def report_function(failures: dict[Failure, int]) -> Function:
    """It prints the failure that a status stands for."""
    builder = Builder()
    console, status = builder.parameter(CONSOLE), builder.parameter(I64)

    def write(text: str) -> Wires:
        attributes = {"format": texts.printable(text).replace("%", "%%"), "stream": 2}
        return builder.add("write", [console], [CONSOLE], attributes) if text else [console]

    cases: list[tuple[int, objects.Case]] = [(0, partial(write, ""))]
    cases += [(code, partial(write, failure.report)) for failure, code in failures.items()]
    body = builder.root.close(objects.switch(builder, status, cases))
    return Function(_REPORT, body, {"prelude": True, "no_inline": True})
