"""The values of terms without variables, where the indices and carried values are given.

The interpreter runs closed programs and trusts them. This also sees what a wrong rule breaks: an
index under another extent, writes that collide, a sum whose order matters. `replay.py` confirms
its values in the interpreter before any rule is refuted.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import permutations, product
from typing import Any, NamedTuple

from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number, evaluate, normalise
from clef.hypergraph.terms import OPERATION_OF, Node, constant_value
from clef.hypergraph.types import I1, I64, Scalar, element_of
from clef.proofs.soundness.language import TYPES, RegionTerms, Table, members
from clef.proofs.soundness.primitives import compute
from clef.proofs.syntax import Call, Expression

MOST_STEPS = 200_000
MOST_REPEATS = 8


class Datum(NamedTuple):
    type: Scalar
    number: Number

    def __str__(self) -> str:
        return repr(self.number)


class Position(NamedTuple):
    extent: int
    at: int


type Value = Any  # a Datum, a Table, or a list of values
# A binder's `Position`, and the value of each (loop, slot).
type Environment = dict[Any, Any]


class MeaninglessError(Exception):
    """No program has this term."""


class OutOfRangeError(MeaninglessError):
    pass


class InconclusiveError(Exception):
    """The instance can show nothing."""


class TooLargeError(Exception):
    """The instance would take too long."""


class _UnboundError(Exception):
    def __init__(self, binder: int, extent: Expression) -> None:
        self.binder, self.extent = binder, extent


class Evaluator:
    def __init__(self, regions: Mapping[int, RegionTerms]) -> None:
        self.regions = regions
        # Whether a float reduction must come to the same in any order, and floats be finite.
        self.any_order = self.finite = False
        self.touched: list[tuple[tuple[int, int] | None, tuple[int, ...], bool]] = []
        self._steps = 0

    def everywhere[T](
        self, function: Callable[[Environment], T], where: Environment
    ) -> Iterator[T]:
        """Its result at each value of the indices and loops that it turns out to need."""
        try:
            result = function(where)
        except _UnboundError as need:
            binder, extent = need.binder, need.extent
        else:
            yield result
            return
        for bindings in self.everywhere(lambda outer: self._bindings(binder, extent, outer), where):
            for inner in bindings:
                yield from self.everywhere(function, inner)

    def after(self, loops: Collection[int], function: Callable[[], Value]) -> Value:
        """Its result at a place where these loops have ended."""
        try:
            return function()
        except _UnboundError as need:
            if need.binder not in loops:
                raise
            raise MeaninglessError(
                f"a value of the loop {need.binder} is used outside it"
            ) from None

    def across[T](
        self, binder: int, function: Callable[[Environment], T], where: Environment
    ) -> list[T]:
        """Its result at each value of one index, or in each iteration of one loop."""
        try:
            return [function(where)]
        except _UnboundError as need:
            if need.binder != binder:
                raise
            return [*map(function, self._bindings(binder, need.extent, where))]

    def _bindings(self, binder: int, extent: Expression, where: Environment) -> list[Environment]:
        self._step()
        if binder in self.regions:
            return self.run(binder, where)[0]
        count = self.value(extent, where).number
        self._step(count)
        return [where | {binder: Position(count, index)} for index in range(count)]

    def run(self, loop: int, where: Environment) -> tuple[list[Environment], list[Value]]:
        """What each iteration sees, and the final values."""
        region, seen = self.regions[loop], []
        state = [self.value(first, where) for first, _ in region.slots]
        count = self.value(region.extent, where).number if region.kind == "For" else MOST_REPEATS
        self._step(count)
        for index in range(count):
            inner = where | {(loop, slot): value for slot, value in enumerate(state)}
            seen.append(inner := inner | {loop: Position(count, index)})
            state = [self.value(second, inner) for _, second in region.slots]
            if region.kind == "Repeat" and not self.value(region.header, inner).number:
                return seen, state
        if region.kind == "Repeat":
            raise InconclusiveError
        return seen, state

    def _step(self, count: int = 1) -> None:
        self._steps += max(count, 0)
        if self._steps > MOST_STEPS:
            raise TooLargeError

    def value(self, term: Expression, where: Environment) -> Value:
        self._step()
        if isinstance(term, Table):
            return term
        if term.head in OPERATION_OF:
            return self._scalar(term, where)
        match term:
            case Call("Int" | "Float" | "FloatBits", (type_, literal)):
                number = compute(literal)
                if number is None:
                    raise InconclusiveError
                return self._datum(TYPES[type_.head], constant_value(Node(term.head, (0, number))))
            case Call("Nil" | "Cons"):
                return [self.value(each, where) for each in members(term)]
            case Call("Inside", (_, inner)):
                return self.value(inner, where)
            case Call("Result", (port, whole)):
                return self.value(whole, where)[port]
            case Call("Opaque", (operation, operands)):
                return _opaque(operation, self.value(operands, where))
            case Call("Idx", (binder, extent)):
                if binder not in where:
                    raise _UnboundError(binder, extent)
                if (count := self.value(extent, where).number) != where[binder].extent:
                    there = f"where that index has the extent {where[binder].extent}"
                    raise MeaninglessError(f"(Idx {binder} {count}) is used {there}")
                return Datum(I64, where[binder].at)
            case Call("Param" | "Out", (number, slot)):
                return self._slot(term.head, number, slot, where)
        return self._dense(term, where)

    def _datum(self, type_: Scalar, number: Number) -> Datum:
        number = normalise(type_, number)
        if self.finite and not math.isfinite(number):
            raise InconclusiveError
        return Datum(type_, number)

    def _scalar(self, term: Call, where: Environment) -> Datum:
        name, (type_, *operands) = OPERATION_OF[term.head], term.arguments
        predicate = operands.pop(0) if SCALAR_OPERATIONS[name].form == "compare" else None
        values = [self.value(each, where) for each in operands]
        result = I1 if predicate else TYPES[type_.head]
        numbers = [each.number for each in values]
        if name == "powf" and numbers[1] == 2:
            # The C library may miss the nearest square by an ulp; LLVM and NumPy multiply.
            name, numbers = "mulf", numbers[:1] * 2
        return self._datum(result, evaluate(name, values[-1].type, result, numbers, predicate))

    def _slot(self, head: str, number: int, slot: int, where: Environment) -> Value:
        region = self.regions[number]
        if not 0 <= slot < len(region.slots) or (head, region.kind) == ("Param", "Branch"):
            raise MeaninglessError(f"there is no ({head} {number} {slot})")
        if head == "Param":
            if (number, slot) not in where:
                raise _UnboundError(number, None)
            return where[number, slot]
        if region.kind == "Branch":
            return self.value(
                region.slots[slot][not self.value(region.header, where).number], where
            )
        return self.run(number, where)[1][slot]

    def _space(self, space: Expression, where: Environment) -> tuple[list[int], list[int]]:
        indices = [each.arguments for each in members(space)]
        return [b for b, _ in indices], [self.value(extent, where).number for _, extent in indices]

    def _points(self, space: Expression, where: Environment) -> dict[tuple[int, ...], Environment]:
        binders, extents = self._space(space, where)
        self._step(math.prod(max(each, 1) for each in extents))
        return {at: where | _bound(binders, extents, at) for at in product(*map(range, extents))}

    def _coordinates(self, term: Expression, where: Environment) -> tuple[int, ...]:
        return tuple(each.number for each in self.value(term, where))

    def _dense(self, term: Call, where: Environment) -> Value:
        match term:
            case Call("Extent", (axis, source)):
                return Datum(I64, self.value(source, where).shape[axis])
            case Call("Index" | "Gather", (source, coordinates)):
                table, at = self.value(source, where), self._coordinates(coordinates, where)
                _check_range(at, [max(n, term.head == "Gather") for n in table.shape])
                self.touched.append((table.origin, at, False))
                return self._datum(table.element, table.cells.get(at, 0))
            case Call("Tabulate", (space, body)):
                if min(shape := tuple(self._space(space, where)[1])) < 0:
                    raise MeaninglessError(f"an array has the shape {shape}")
                points = self._points(space, where).items()
                cells = {at: self.value(body, inner).number for at, inner in points}
                return Table(element_type(body, self.regions), shape, cells)
            case Call("Apply", (space, body, coordinates)):
                binders, extents = self._space(space, where)
                _check_range(at := self._coordinates(coordinates, where), extents)
                return self.value(body, where | _bound(binders, extents, at))
            case Call("Reduce", (type_, operation, space, initial, body)):
                terms = [self.value(body, inner) for inner in self._points(space, where).values()]
                numbers = [each.number for each in (self.value(initial, where), *terms)]
                return self._combined(OPERATION_OF[operation], TYPES[type_.head], numbers)
            case Call("Contract", (type_, *operands)):
                return self._product(TYPES[type_.head], *(self.value(e, where) for e in operands))
        return self._written(term, where)

    def _written(self, term: Call, where: Environment) -> Table:
        source, space, coordinates, body = term.arguments
        table, written = self.value(source, where), {}
        for inner in self._points(space, where).values():
            _check_range(at := self._coordinates(coordinates, inner), table.shape)
            if at in written and term.head == "Update":
                raise MeaninglessError(f"an Update writes the element {list(at)} twice")
            written[at] = self.value(body, inner).number
            self.touched.append((table.origin, at, True))
        updated: Table = table._replace(cells={**table.cells, **written})
        return updated

    def _product(self, type_: Scalar, m: Datum, k: Datum, n: Datum, a: Table, b: Table) -> Table:
        rows, depth, columns = m.number, k.number, n.number
        for table, shape in ((a, (rows, depth)), (b, (depth, columns))):
            if not all(0 <= used <= size for used, size in zip(shape, table.shape, strict=True)):
                raise OutOfRangeError(f"a product takes {shape} of an array of shape {table.shape}")
            self.touched.extend((table.origin, at, False) for at in product(*map(range, shape)))
        self._step(max(rows, 1) * max(depth, 1) * max(columns, 1))
        add, multiply = ("addf", "mulf") if type_.is_float else ("addi", "muli")
        cells: dict[tuple[int, ...], Number] = {}
        for i, j in product(range(rows), range(columns)):
            pairs = ((a.cells[i, p], b.cells[p, j]) for p in range(depth))
            terms = [evaluate(multiply, type_, type_, pair, None) for pair in pairs]
            cells[i, j] = self._combined(add, type_, [normalise(type_, 0), *terms]).number
        return Table(type_, (rows, columns), cells)

    def _combined(self, name: str, type_: Scalar, numbers: Sequence[Number]) -> Datum:
        def fold(order: Sequence[Number]) -> Number:
            return reduce(lambda a, b: evaluate(name, type_, type_, (a, b), None), order)

        # Up to three terms, each way of grouping is a fold in some order.
        may_vary = self.any_order and type_.is_float and not _is_exact(name, numbers)
        if may_vary and (
            len(numbers) > 3 or len({repr(fold(p)) for p in permutations(numbers)}) > 1
        ):
            raise InconclusiveError
        return self._datum(type_, fold(numbers))


def _bound(binders: Sequence[int], extents: Sequence[int], at: Sequence[int]) -> Environment:
    return dict(zip(binders, map(Position, extents, at), strict=True))


def _opaque(operation: str, operands: list[Datum]) -> list[Datum]:
    first, last = operands[0].number, operands[-1].number
    match operation:
        case "failed":
            return [Datum(I1, int(first != 0))]
        case "call":
            return operands[::-1]
    return [Datum(I64, first or (int(not last) if operation == "check" else last))]


def _is_exact(name: str, numbers: Sequence[Number]) -> bool:
    """Whether no way of combining them can round, even in single precision."""
    if not all(math.isfinite(each) and abs(each) < 1 << 12 for each in numbers):
        return False
    fractions = [*map(Fraction, numbers)]
    if name == "addf":
        return len(numbers) < 64 and all(each.denominator <= 64 for each in fractions)
    if name == "mulf":
        return math.prod(max(abs(f.numerator), 1) * f.denominator for f in fractions) < 1 << 24
    return len({repr(each) for each in numbers if each == 0}) < 2


def _check_range(at: Sequence[int], shape: Sequence[int]) -> None:
    if not all(0 <= k < n for k, n in zip(at, shape, strict=True)):
        raise OutOfRangeError(f"the element {list(at)} is outside the shape {list(shape)}")


def element_type(term: Expression, regions: Mapping[int, RegionTerms]) -> Scalar:
    """Of a scalar, or of an array's elements."""
    match term:
        case Table():
            return term.element
        case Call("CmpI" | "CmpF") | Call("Opaque", ("failed", _)):
            return I1
        case Call("Idx" | "Extent" | "Opaque"):
            return I64
        case Call("Param" | "Out", (region, slot)):
            return element_of(regions[region].types[slot])
        case Call("Index" | "Gather" | "Update" | "Scatter", (inner, *_)):
            return element_type(inner, regions)
        case Call("Tabulate" | "Apply" | "Inside" | "Result", (_, inner, *_)):
            return element_type(inner, regions)
    return TYPES[term.arguments[0].head]
