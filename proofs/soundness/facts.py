"""What the vocabulary's facts about loops mean, on one loop with known inputs.

Each function gives the reason why its fact is false, or None.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

from clef.hypergraph.scalars import COMBINERS, evaluate, identity_of, normalise
from clef.hypergraph.terms import OPERATION_OF
from clef.hypergraph.types import Array, Scalar
from clef.proofs.soundness.evaluation import Datum, Environment, Evaluator, MeaninglessError, Value
from clef.proofs.soundness.language import TYPES, Table
from clef.proofs.syntax import Call, Expression, calls

type Reader = Callable[[Expression, Environment], Value]
type Same = Callable[[Value, Value], bool]


class LoopFacts:
    def __init__(self, evaluator: Evaluator, read: Reader, same: Same, *, regroups: bool) -> None:
        self.evaluator, self.read, self.same, self.regroups = evaluator, read, same, regroups

    def objection(self, fact: Call, where: Environment) -> str | None:
        loop, *rest = fact.arguments
        region = self.evaluator.regions[loop]
        if region.kind == "Branch" or (region.kind == "Repeat" and fact.head != "Uncarried"):
            return "the region is not a counted loop"
        iterations = self.evaluator.run(loop, where)[0]
        if fact.head == "Uncarried":
            return self._uncarried(loop, rest[0], iterations)
        slots = range(len(region.slots))
        if fact.head == "Dense":
            return next(filter(None, (self._independent(loop, s, iterations) for s in slots)), None)
        if rest[0] not in slots:
            return f"the loop has no slot {rest[0]}"
        if fact.head == "Accumulates":
            if TYPES[rest[1].head] != region.types[rest[0]]:
                return f"slot {rest[0]} has another type"
            return self._accumulates(loop, rest[0], OPERATION_OF.get(rest[2], ""), iterations)
        check = self._disjoint if fact.head == "Disjoint" else self._independent
        return check(loop, rest[0], iterations)

    def _uncarried(self, loop: int, term: Expression, iterations: list[Environment]) -> str | None:
        slots = range(len(self.evaluator.regions[loop].slots))
        for where in iterations:
            first = where | {(loop, slot): iterations[0][loop, slot] for slot in slots}
            # The term may stand in an inner loop or map, which starts afresh from each.
            values = (
                self.evaluator.everywhere(partial(self.read, term), e) for e in (where, first)
            )
            for found, alone in zip(*values, strict=False):
                if not self.same(found, alone):
                    index = where[loop].at
                    return f"iteration {index} gives {found}, but {alone} without the earlier ones"
        return None

    def _independent(self, loop: int, slot: int, iterations: list[Environment]) -> str | None:
        region = self.evaluator.regions[loop]
        type_ = region.types[slot]
        if isinstance(type_, Array):
            return self._disjoint(loop, slot, iterations)
        assert isinstance(type_, Scalar)
        following = [self.read(region.slots[slot][1], each) for each in iterations]
        if len(iterations) < 2 or all(self.same(iterations[0][loop, slot], x) for x in following):
            return None
        names = sorted(name for name in COMBINERS if name.endswith("f") == type_.is_float)
        if all(self._accumulates(loop, slot, name, iterations) for name in names):
            values = ", ".join(map(str, following))
            return f"slot {slot} takes the values {values}, and is no accumulator"
        return self._reordered(loop, slot, iterations) if type_.is_float else None

    def _reordered(self, loop: int, slot: int, iterations: list[Environment]) -> str | None:
        following = self.evaluator.regions[loop].slots[slot][1]
        forward, backward = self.read(following, iterations[-1]), iterations[0][loop, slot]
        for where in reversed(iterations):
            backward = self.read(following, where | {(loop, slot): backward})
        if self.regroups or self.same(forward, backward):
            return None
        return f"slot {slot} ends as {forward}, but as {backward} if the loop runs backwards"

    def _accumulates(
        self, loop: int, slot: int, name: str, iterations: list[Environment]
    ) -> str | None:
        region = self.evaluator.regions[loop]
        type_, following = region.types[slot], region.slots[slot][1]
        if not isinstance(type_, Scalar) or name not in COMBINERS:
            return f"slot {slot} cannot be combined in that way"
        if name.endswith("f") != type_.is_float:
            return f"slot {slot} has another type"
        others = [second for at, (_, second) in enumerate(region.slots) if at != slot]
        if _reads(loop, slot, *others):
            return f"another slot reads slot {slot}"
        unit = Datum(type_, identity_of(name, type_))
        for where in iterations:
            for start in _probes(type_, [each[loop, slot] for each in iterations]):
                try:
                    part = self._plain(following, where | {(loop, slot): unit})
                    found = self.read(following, where | {(loop, slot): start})
                except MeaninglessError:
                    return f"slot {slot} is used as more than an accumulator"
                whole = Datum(type_, evaluate(name, type_, type_, (start[1], part.number), None))
                if not self.same(found, whole):
                    return f"iteration {where[loop].at} turns {start} into {found}, not {whole}"
        return None

    def _plain(self, term: Expression, where: Environment) -> Value:
        """An identity may be infinite."""
        finite, self.evaluator.finite = self.evaluator.finite, False
        try:
            return self.read(term, where)
        finally:
            self.evaluator.finite = finite

    def _disjoint(self, loop: int, slot: int, iterations: list[Environment]) -> str | None:
        region, origin = self.evaluator.regions[loop], (loop, slot)
        if not isinstance(region.types[slot], Array):
            return f"slot {slot} is not an array"
        touches = []
        for where in iterations:
            table: Table = where[origin]
            self.evaluator.touched = []
            marked = where | {origin: table._replace(origin=origin)}
            versions = [self.read(second, marked) for _, second in region.slots]
            if [getattr(each, "origin", None) == origin for each in versions] != [
                at == slot for at in range(len(versions))
            ]:
                return f"slot {slot} is not only updated in place"
            touches.append(
                {(at, writes) for o, at, writes in self.evaluator.touched if o == origin}
            )
        for (first, one), (second, other) in combinations(enumerate(touches), 2):
            for at, writes in sorted(one):
                if (at, True) in other or (writes and (at, False) in other):
                    return f"iterations {first} and {second} both use the element {list(at)}"
        return None


def _probes(type_: Scalar, seen: list[Datum]) -> Iterator[Datum]:
    yield from seen
    yield from (Datum(type_, normalise(type_, each)) for each in (0, 1, -1, 3, 100, -100))


def _reads(loop: int, slot: int, *terms: Expression) -> bool:
    return Call("Param", (loop, slot)) in calls(*terms)
