"""What is known about each 64-bit integer wire wherever it stands: its form and its interval.

A form is exact, not just right modulo 2**64: arithmetic that might wrap becomes an atom.
"""

from collections.abc import Callable
from itertools import product

from clef.hypergraph.affine import Affine, Clause, combine, operands_first
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.types import I64, element_of

type Interval = tuple[int, int]

ANY: Interval = (-(2**63), 2**63 - 1)
LARGEST_EXTENT = 2**48
_MOST_TERMS = 8
_LINEAR = ("addi", "subi", "muli")
_UNDERSTOOD = {*_LINEAR, "minsi", "maxsi", "floordivsi", "floormodsi", "shrsi", "andi"}


class Ranges:
    def __init__(self, builder: Builder, unknown: Callable[[Wire], Interval]) -> None:
        """`unknown` gives the interval of a parameter when it is first asked for."""
        self._builder = builder
        self._unknown = unknown
        self._forms: dict[Wire, Affine] = {}
        self._intervals: dict[Wire, Interval] = {}
        # What defines an atom, such as 2q <= x <= 2q + 1 for q = x // 2.
        self.definitions: dict[Wire, list[Clause]] = {}

    def declare(self, atom: Wire, interval: Interval) -> None:
        self._intervals[atom] = interval

    def interval(self, form: Affine) -> Interval:
        low = high = form.constant
        for atom, factor in form.terms.items():
            ends = [factor * end for end in self._intervals[atom]]
            low, high = low + min(ends), high + max(ends)
        return low, high

    def bounds(self, wire: Wire) -> Interval:
        return self.interval(self.form(wire))

    def form(self, wire: Wire) -> Affine:
        for each in operands_first(wire, self._builder.definition, self._forms, _UNDERSTOOD):
            self._forms[each] = self._analyse(each)
        return self._forms[wire]

    def _analyse(self, wire: Wire) -> Affine:
        if wire in self._builder.constants:
            return Affine({}, self._builder.constants[wire])
        op = self._builder.definition.get(wire)
        if op is None:
            interval = self._intervals.get(wire) or self._unknown(wire)
        elif op.name in _UNDERSTOOD and wire.type is I64:
            operands = [self._forms[each] for each in op.inputs]
            form = combine(op, operands) if op.name in _LINEAR else None
            interval = self.interval(form) if form else self._nonlinear(op, *operands)
            if not ANY[0] <= interval[0] <= interval[1] <= ANY[1]:
                interval = ANY
            elif form and len(form.terms) <= _MOST_TERMS:
                return form
        elif op.name in ("extui", "extsi"):
            size = 1 << element_of(op.inputs[0].type).bits
            interval = (0, size - 1) if op.name == "extui" else (-size // 2, size // 2 - 1)
        else:
            interval = ANY
        self._intervals.setdefault(wire, interval)
        return Affine.of(wire)

    def _nonlinear(self, op: Op, left: Affine, right: Affine) -> Interval:
        atom, one, other = Affine.of(op.output), self.interval(left), self.interval(right)
        name, divisor = op.name, 0 if right.terms else right.constant
        if name == "shrsi" and not right.terms and 0 <= divisor < 63:
            name, divisor = "floordivsi", 1 << divisor
        if name == "muli":
            corners = [a * b for a, b in product(one, other)]
            return min(corners), max(corners)
        if name in ("minsi", "maxsi"):
            pick, sign = (min, 1) if name == "minsi" else (max, -1)
            gaps = [(left - atom) * sign, (right - atom) * sign]
            self.definitions[op.output] = [(gaps[0],), (gaps[1],), (-gaps[0], -gaps[1])]
            return pick(one[0], other[0]), pick(one[1], other[1])
        if name == "floordivsi" and divisor > 0:
            rest = left - atom * divisor
            self.definitions[op.output] = [(rest,), (-rest + (divisor - 1),)]
            return one[0] // divisor, one[1] // divisor
        if name == "floormodsi" and other[0] >= 0:
            # The remainder of a division by zero is 0.
            self.definitions[op.output] = [(right - atom - 1, -right)]
            return 0, max(other[1] - 1, 0)
        if name == "andi" and (masks := [high for low, high in (one, other) if low >= 0]):
            return 0, min(masks)
        return ANY
