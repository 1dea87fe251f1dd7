"""A number as `hvm run` prints it, in Python and in native code.

A float has the fewest digits that name its f32, as in Rust. They are found in doubles, which are
exact wherever a tie is possible.
"""

import math

from clef.frontends.nets.hvm.arithmetic import tags_of
from clef.frontends.nets.hvm.numbers import (
    F24,
    FIRST_OPERATOR,
    FRACTION_BITS,
    I24,
    INFINITY,
    NAMES,
    SIGN,
    SYMBOL,
    TAG,
    TAG_BITS,
    U24,
)
from clef.frontends.nets.residue.console import Console
from clef.hypergraph.graph import Function
from clef.hypergraph.nets import Constant, Number, Program, Reduce, subterms
from clef.hypergraph.procedures import Procedure, Word
from clef.hypergraph.types import F64, I64

_ONE = 1 << FRACTION_BITS
_BIAS = 127 + FRACTION_BITS
# In units of an f24's last place, half of an f32's.
_REACH = 2.0**-9
_HIGHEST_POWER = 38
# The powers of ten of a leading digit that is printed with no exponent.
_PLAIN = range(-4, 16)


def spelled(value: int) -> str:
    tag, payload = value & TAG, value >> TAG_BITS
    if tag == U24:
        return str(payload)
    if tag == I24:
        return f"{(payload ^ SIGN) - SIGN:+}"
    if tag == F24:
        return _float(payload >= SIGN, payload & SIGN - 1)
    return f"[{NAMES[payload]}]" if tag == SYMBOL else f"[{NAMES[tag]}0x{payload:07X}]"


def _float(is_negative: bool, size: int) -> str:
    if size >= INFINITY:
        return "+NaN" if size > INFINITY else "-inf" if is_negative else "+inf"
    number, power = _shortest(size) if size else (0, 0)
    digits, sign = str(number), "-" * is_negative
    leading = power + len(digits) - 1
    if leading not in _PLAIN:
        return f"{sign}{digits[0]}{'.' * (len(digits) > 1)}{digits[1:]}e{leading}"
    if power >= 0:
        return f"{sign}{digits}{'0' * power}.0"
    digits = digits.zfill(1 - power)
    return f"{sign}{digits[:power]}.{digits[power:]}"


def _shortest(size: int) -> tuple[int, int]:
    """Digits, and the power of ten of the last."""
    exponent = max(size >> FRACTION_BITS, 1)
    whole, unit = size - (exponent - 1) * _ONE, 2.0 ** (exponent - _BIAS)
    below = _REACH / 2 if whole == _ONE else _REACH
    bounds = [(whole + offset) * unit for offset in (-below, 0, _REACH)]
    power = _HIGHEST_POWER
    while True:
        scale = 10.0 ** abs(power)
        low, middle, high = (each / scale if power > 0 else each * scale for each in bounds)
        if math.ceil(low) <= high:
            return min(max(math.floor(middle + 0.5), math.ceil(low)), math.floor(high)), power
        power -= 1


def speller(program: Program, console: Console) -> Function:
    """It takes the value."""
    tags = _tags_in(program)
    code = Procedure("hvm.spell")
    value = code.parameter()
    tag, payload = value & TAG, value >> TAG_BITS

    def signed() -> None:
        with code.when(payload < SIGN):
            console.byte(code, ord("+"))
        console.decimal(code, (payload ^ SIGN) - SIGN)

    def bracketed() -> None:
        openings = [f"[{NAMES.get(each, '')}" for each in range(max(tags) + 1)]
        console.entry(code, openings, tag.eq(SYMBOL).choose(payload, tag))
        with code.when(tag >= FIRST_OPERATOR):
            console.text(code, "0x")
            with code.each(7) as at:
                digit = payload >> (code.word(6) - at) * 4 & 15
                console.byte(code, digit + (digit < 10).choose(ord("0"), ord("A") - 10))
        console.byte(code, ord("]"))

    types = [
        (U24, lambda: console.decimal(code, payload)),
        (I24, signed),
        (F24, lambda: _print_float(code, console, payload)),
    ]
    code.switch(tag, [case for case in types if case[0] in tags], bracketed)
    return console.keep(code.finish(no_inline=True))


def _tags_in(program: Program) -> list[int]:
    nets = [clause.connections for rule in program.system.rules for clause in rule.clauses]
    nets += [command.connections for command in program.commands if isinstance(command, Reduce)]
    terms = (term for net in nets for pair in net if isinstance(pair, tuple) for term in pair)
    values = (term.value for term in subterms(*terms) if isinstance(term, Number))
    return tags_of([int(value.value) for value in values if isinstance(value, Constant)])


def _print_float(code: Procedure, console: Console, payload: Word) -> None:
    size, is_negative = payload & SIGN - 1, payload >= SIGN
    with code.when(size >= INFINITY) as otherwise:
        which = (size > INFINITY).choose(2, is_negative.choose(1, 0))
        console.entry(code, ["+inf", "-inf", "+NaN"], which)
        otherwise()
        with code.when(is_negative):
            console.byte(code, ord("-"))
        with code.when(size.eq(0)) as nonzero:
            console.text(code, "0.0")
            nonzero()
            _print_digits(code, console, *_find_shortest(code, size))


def _find_shortest(code: Procedure, size: Word) -> tuple[Word, Word]:
    def raised(base: float, power: Word) -> Word:
        return code.word(base, F64).apply("powf", power.apply("sitofp", to=F64))

    def whole_of(rounding: str, value: Word) -> Word:
        return value.apply(rounding).apply("fptosi", to=I64)

    exponent = (size >> FRACTION_BITS).apply("maxsi", 1)
    whole, unit = size - (exponent - 1) * _ONE, raised(2.0, exponent - _BIAS)
    below = whole.eq(_ONE).choose(code.word(-_REACH / 2, F64), -_REACH)
    exact = whole.apply("sitofp", to=F64)
    bounds = [exact.apply("addf", offset).apply("mulf", unit) for offset in (below, 0.0, _REACH)]
    digits, power = code.variable(0), code.variable(_HIGHEST_POWER + 1)
    with code.loop() as again:
        power.value = now = power.value - 1
        scale = raised(10.0, now.apply("maxsi", code.word(0) - now))
        low, middle, high = (
            (now > 0).choose(each.apply("divf", scale), each.apply("mulf", scale))
            for each in bounds
        )
        least, most = whole_of("ceil", low), whole_of("floor", high)
        nearest = whole_of("floor", middle.apply("addf", 0.5))
        digits.value = nearest.apply("maxsi", least).apply("minsi", most)
        again.value = least > most
    return digits.value, power.value


def _print_digits(code: Procedure, console: Console, digits: Word, power: Word) -> None:
    count, weight = code.variable(1), code.variable(1)
    with code.while_(lambda: weight.value * 10 <= digits):
        count.value += 1
        weight.value *= 10
    leading = power + count.value - 1
    is_plain = (leading >= _PLAIN.start) & (leading < _PLAIN.stop)
    # The places of the first digit, and of the first and last characters. The units have place 0.
    top = is_plain.choose(leading, 0)
    first = top.apply("maxsi", 0)
    last = is_plain.choose(power.apply("minsi", -1), power - leading)
    with code.each(first - last + 1) as at:
        place, digit = first - at, code.variable(0)
        with code.when(place.eq(-1)):
            console.byte(code, ord("."))
        with code.when((place <= top) & (weight.value > 0)):
            digit.value = digits // weight.value % 10
            weight.value //= 10
        console.byte(code, digit.value + ord("0"))
    with code.when(~is_plain):
        console.byte(code, ord("e"))
        console.decimal(code, leading)
