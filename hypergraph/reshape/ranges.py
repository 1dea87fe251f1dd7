"""Code, for before a nest of loops, that computes the range of an integer within it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from clef.hypergraph.affine import operands_first
from clef.hypergraph.builder import Builder
from clef.hypergraph.dependence import SMALL_STRIDE
from clef.hypergraph.graph import Op, Wire
from clef.hypergraph.operations import constant_of
from clef.hypergraph.reshape.induction import Counter, Stepped

_LONGEST_COUNT = 1 << 40
_LARGEST = (1 << 63) - 1
_ARITHMETIC = ("addi", "subi", "muli")
# A guard that needs more than this is not worth testing.
_MOST_CONDITIONS = 24

type Conditions = tuple[Wire, ...]


class Range(NamedTuple):
    """If the conditions hold, the value is `low` and at most `width` more, up to `high`.

    Sums wrap, so `high` may be the lesser. But `width` is below 2^63, so then it shows.
    """

    low: Wire
    high: Wire
    width: int = 0
    conditions: Conditions = ()


class Ranges:
    def __init__(
        self,
        builder: Builder,
        outer: Callable[[Wire], Wire | None],
        definition: Mapping[Wire, Op],
        counters: Mapping[Wire, tuple[Counter, Stepped]],
    ) -> None:
        """`outer` gives the builder's wire for one from outside the nest, and else None."""
        self._builder, self._outer = builder, outer
        self._definition, self._counters = definition, counters
        self._known: dict[Wire, Range | None] = {}

    def __contains__(self, wire: Wire) -> bool:
        return wire in self._known or self._outer(wire) is not None

    def of(self, wire: Wire) -> Range | None:
        for each in operands_first(wire, self._definition, self, _ARITHMETIC):
            found = self._derived(each)
            if found:
                found = found._replace(conditions=self.unknown(found.conditions))
            fits = found and found.width <= _LARGEST and len(found.conditions) <= _MOST_CONDITIONS
            self._known[each] = found if fits else None
        return Range(fixed, fixed) if (fixed := self._outer(wire)) else self._known[wire]

    def unknown(self, conditions: Conditions) -> Conditions:
        constants = self._builder.constants
        return tuple(each for each in dict.fromkeys(conditions) if constants.get(each) != 1)

    def _derived(self, wire: Wire) -> Range | None:
        if wire in self._counters:
            return self._stepped(*self._counters[wire])
        op = self._definition.get(wire)
        if not op or op.name not in _ARITHMETIC:
            return None
        left, right = map(self.of, op.inputs)
        return left and right and self._combined(op.name, left, right)

    def _combined(self, name: str, left: Range, right: Range) -> Range:
        builder, conditions = self._builder, left.conditions + right.conditions
        if name == "addi":
            ends = builder.plus(left.low, right.low), builder.plus(left.high, right.high)
            return Range(*ends, left.width + right.width, conditions)
        if name == "subi":
            ends = builder.minus(left.low, right.high), builder.minus(left.high, right.low)
            return Range(*ends, left.width + right.width, conditions)
        for one, other in ((left, right), (right, left)):
            if not other.width and (factor := builder.constants.get(other.low)) is not None:
                low, high = (
                    builder.times(end, factor) for end in one[:2][:: -1 if factor < 0 else 1]
                )
                return Range(low, high, one.width * abs(factor), conditions)
        ends = builder.times(left.low, right.low), builder.times(left.high, right.high)
        small = (each for side in (left, right) for each in self.below(side, SMALL_STRIDE))
        return Range(*ends, SMALL_STRIDE**2, (*small,))

    def below(self, values: Range, limit: Wire | int) -> Conditions:
        """That each of the values is below the limit, read as unsigned."""
        is_natural = [self._builder.compare("sge", values.low, 0)] if values.width else []
        return (*values.conditions, *is_natural, self._builder.compare("ult", values.high, limit))

    def _unwrapped(self, values: Range) -> Conditions:
        ordered = [self._builder.compare("sle", values.low, values.high)] if values.width else []
        return (*values.conditions, *ordered)

    def _ends(self, counter: Counter) -> Range | None:
        """What a counter runs over. Its width is not known yet."""
        builder, start, bound = self._builder, self.of(counter.slot.initial), self.of(counter.bound)
        if not (start and bound) or ((start.width or bound.width) and not counter.is_entered):
            return None
        conditions = [*self._unwrapped(start), *self._unwrapped(bound)]
        gap, is_rising = int(not counter.inclusive), counter.step > 0
        least, most = (start.low, bound.high) if is_rising else (bound.low, start.high)
        if not counter.is_entered:
            conditions.append(builder.compare("slt" if gap else "sle", least, most))
        # The last step goes this far past the bound, and must not wrap round to within it.
        if beyond := abs(counter.step) - gap:
            room = (most, _LARGEST - beyond) if is_rising else (beyond - _LARGEST - 1, least)
            conditions.append(builder.compare("sle", *room))
        if is_rising:
            return Range(least, builder.minus(most, gap), 0, (*conditions,))
        return Range(builder.plus(least, gap), most, 0, (*conditions,))

    def _counted(self, counter: Counter) -> Range | None:
        if not (ends := self._ends(counter)):
            return None
        brief = self._builder.compare(
            "ult", self._builder.minus(ends.high, ends.low), _LONGEST_COUNT
        )
        return Range(ends.low, ends.high, _LONGEST_COUNT, (*ends.conditions, brief))

    def countable(self, counter: Counter) -> Conditions | None:
        """What must hold for the distance from the start to the bound to give the count."""
        least = counter.slot.initial if counter.step > 0 else counter.bound
        # From a natural number, no distance overflows.
        is_near = (known := constant_of(least, self._definition)) is not None and known >= 0
        if is_near and counter.is_entered and abs(counter.step) == 1 and not counter.inclusive:
            return ()
        found = self._ends(counter) if is_near and counter.step > 0 else self._counted(counter)
        return self.unknown(found.conditions) if found else None

    def _stepped(self, counter: Counter, slot: Stepped) -> Range | None:
        builder, counted = self._builder, self._counted(counter)
        if slot is counter.slot or not counted:
            return counted
        start = self.of(slot.initial)
        step = self.of(slot.step) if isinstance(slot.step, Wire) else self._fixed(slot.step)
        last = builder.minus(counted.high, counted.low)
        if abs(counter.step) > 1:
            last = builder.scalar("divui", last, abs(counter.step))
        steps = counted._replace(low=builder.constant(0), high=last)
        return start and step and self._combined("addi", start, self._combined("muli", steps, step))

    def _fixed(self, value: int) -> Range:
        return Range(self._builder.constant(value), self._builder.constant(value))
