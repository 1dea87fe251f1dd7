"""The meaning of each `extern` of the module `Intrinsic` that has no overloads."""

from collections.abc import Callable
from inspect import signature
from typing import NoReturn

from clef.frontends.clef import types
from clef.frontends.clef.evaluation.coroutines import Coroutine, finished, step
from clef.frontends.clef.evaluation.outside import Outside
from clef.frontends.clef.evaluation.threads import Threads
from clef.frontends.clef.evaluation.values import (
    NOTHING,
    ExitError,
    FailureError,
    Function,
    Value,
    call,
)
from clef.frontends.clef.types import Applied, argument, case_types
from clef.hypergraph import scalars
from clef.hypergraph.types import F64, I64, most_elements

type _Meaning = Callable[..., Value]

_SCALARS = {types.INT: I64, types.FLOAT: F64}
_ZEROS: dict[object, Value] = {"int": 0, "char": 0, "float": 0.0, "bool": False, "string": ""}


def primitive(name: str, type_: Applied, outside: Outside, threads: Threads) -> Function:
    """At the concrete type of one use."""
    if name in (*scalars.SCALAR_OPERATIONS, *scalars.INTEGER_PREDICATES, *scalars.FLOAT_PREDICATES):
        return _scalar(name, type_)
    result = argument(type_, 1)
    effects: dict[str, _Meaning] = {
        **_EFFECTS,
        **threads.effects,
        "writeText": outside.write_text,
        "writeByte": outside.write_byte,
        "sleep": outside.sleep,
    }
    if effect := effects.get(name):
        return Function(_arity(effect), lambda *arguments: effect(*arguments) or NOTHING)
    meanings: dict[str, _Meaning] = {
        **_MEANINGS,
        **threads.meanings,
        "attempt": lambda function: threads.attempt(function, _blank(result)),
        "blank": lambda _: _blank(result),
        "stepSeq": lambda sequence: _step_sequence(sequence, result),
        "stepAsync": lambda task: _step_task(task, result),
        "readBytes": lambda _: outside.read_bytes(),
        "awaitInput": outside.await_input,
        "argumentBytes": lambda _: outside.argument_bytes(),
    }
    return Function(_arity(meanings[name]), meanings[name])


def _arity(meaning: _Meaning) -> int:
    return len(signature(meaning).parameters)


def _scalar(name: str, type_: Applied) -> Function:
    operand = _SCALARS[argument(type_)]
    if name not in scalars.SCALAR_OPERATIONS:
        compare = scalars.SCALAR_OPERATIONS["cmpf" if operand is F64 else "cmpi"].meaning
        return Function(2, lambda a, b: compare(operand, name, a, b))
    arity = scalars.SCALAR_OPERATIONS[name].arity
    result = operand if arity == 2 else _SCALARS[argument(type_, 1)]
    return Function(arity, lambda *values: scalars.evaluate(name, operand, result, values, None))


def _blank(type_: Applied, within: frozenset[object] = frozenset()) -> Value:
    """A function has none, and nor has the part where a type recurs. Nothing may look at those."""
    if type_.head in _ZEROS:
        return _ZEROS[type_.head]
    if type_.head == "->" or type_ in within:
        return None
    within |= {type_}
    match type_.head:
        case types.ARRAY:
            return []
        case types.REF:
            return [_blank(argument(type_), within)]
        case types.SEQ:
            return finished(NOTHING)
        case types.ASYNC:
            return finished(_blank(argument(type_), within))
    return (0, *(_blank(part, within) for part in case_types(type_)[0]))


def _step_sequence(sequence: Coroutine, answer: Applied) -> Value:
    element, rest = step(sequence)
    return _blank(answer) if rest is None else (0, True, element, rest)


def _step_task(task: Coroutine, answer: Applied) -> Value:
    value, rest = step(task)
    if rest is None:
        return (*_blank(answer)[:-1], value)
    return (0, True, value, rest, _blank(argument(answer, 3)))


def _fail(exception: str, message: str) -> NoReturn:
    raise FailureError(exception, message)


def _exit(status: int) -> NoReturn:
    raise ExitError(status)


def _require(holds: bool, exception: str, message: str) -> None:
    if not holds:
        _fail(exception, message)


def _require_length(length: int) -> None:
    message = "an array's length must not be negative, and must fit in memory"
    _require(0 <= length <= most_elements(I64.bytes), "ArgumentException", message)


def _checked(array: list[Value], index: int) -> int:
    message = "the index is outside the array"
    _require(0 <= index < len(array), "IndexOutOfRangeException", message)
    return index


def _trusted(number: int) -> int:
    """An index or a length that the prelude vouches for. Python would let a negative one pass."""
    assert number >= 0
    return number


def _store(array: list[Value], index: int, value: Value) -> None:
    array[_trusted(index)] = value


def _tabulate(length: int, function: Function) -> list[Value]:
    return [call(function, (index,)) for index in range(_trusted(length))]


def _repeat(count: int, function: Function) -> None:
    for index in range(_trusted(count)):
        call(function, (index,))


# Those whose result is `unit`.
_EFFECTS: dict[str, _Meaning] = {
    "require": _require,
    "requireLength": _require_length,
    "assign": lambda cell, value: _store(cell, 0, value),
    "set": lambda array, index, value: _store(array, _checked(array, index), value),
    "write": _store,
    "repeatRows": _repeat,
    "exit": _exit,
}

_MEANINGS: dict[str, _Meaning] = {
    "code": lambda char: char,
    "character": lambda code: code,
    "fail": _fail,
    "cell": lambda value: [value],
    "contents": lambda cell: cell[0],
    "length": len,
    "get": lambda array, index: array[_checked(array, index)],
    "read": lambda array, index: array[_trusted(index)],
    "tabulate": _tabulate,
    "tabulateRows": _tabulate,
    "compress": lambda marked: [value for _, is_kept, value in marked if is_kept],
    "textLength": len,
    "textItem": lambda text, index: ord(text[_trusted(index)]),
    "tabulateText": lambda length, function: "".join(map(chr, _tabulate(length, function))),
    "concatenate": lambda left, right: left + right,
    "digits": lambda number: f"{number}",
    "scientific": lambda precision, number: f"{number:.{precision}e}",
    "positional": lambda precision, number: f"{number:.{precision}f}",
    "parseFloat": float,
}
