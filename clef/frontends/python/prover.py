"""Decides conditions on shapes and indices, so that their checks cost nothing at run time.

A condition is proved from the loops and branches around it, or else from a *guard*: an
assumption that is tested once, before the code that relies on it. The entry guard of a kernel
assumes what held at its first call; the guard of a loop nest assumes what lets the nest run.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product

from clef.frontends.python.ranges import ANY, LARGEST_EXTENT, Interval, Ranges
from clef.hypergraph.affine import (
    Affine,
    Clause,
    equal,
    exclusion,
    operands_first,
    satisfiable,
    unequal,
)
from clef.hypergraph.builder import Builder, Scope
from clef.hypergraph.graph import Wire
from clef.hypergraph.scalars import SCALAR_OPERATIONS, Number, evaluate
from clef.hypergraph.types import I1, I64, element_of

# Leaving facts out can only lose proofs, and keeps each question small.
_MOST_ATOMS = 16
_MOST_CHOICES = 6
_MOST_ASSUMPTIONS = 24
_DEEPEST_CONDITION = 6


@dataclass
class NestGuard:
    outside: Scope
    conditions: dict[Wire, None] = field(default_factory=dict)


class Prover:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.ranges = Ranges(builder, self._argument_interval)
        self.hints: dict[Wire, Number | None] = {}
        self.entry_guard: dict[Wire, None] = {}
        self.nest: NestGuard | None = None
        self.indices: set[Wire] = set()
        self._path: list[tuple[Wire, bool]] = []
        # The latest clauses of the entry guard that mention each atom, by their coefficients.
        self._assumed: dict[Wire, dict[Hashable, Clause]] = {}

    @contextmanager
    def assuming(self, *conditions: Wire, truth: bool = True) -> Iterator[None]:
        depth = len(self._path)
        self._path.extend((condition, truth) for condition in conditions)
        try:
            yield
        finally:
            del self._path[depth:]

    @contextmanager
    def outside_nest(self) -> Iterator[None]:
        nest, self.nest = self.nest, None
        try:
            yield
        finally:
            self.nest = nest

    def proves(self, condition: Wire) -> bool:
        if condition in self._builder.constants:
            return bool(self._builder.constants[condition])
        if condition in self.entry_guard or (condition, True) in self._path:
            return True
        denial = self._implied(condition, truth=False)
        return () in denial or (bool(denial) and not satisfiable(self._with_facts(denial)))

    def holds(self, condition: Wire, *, any_form: bool = False) -> bool:
        """Prove a condition, or put into a guard what proves it.

        Only affine conditions are guarded, unless `any_form` is set.
        """
        if self.proves(condition):
            return True
        if condition in self._builder.constants:
            return False
        denial = self._implied(condition, truth=False)
        if denial and (self._guard_entry(denial) or self._guard_nest(denial)):
            return True
        if any_form and self._hint(condition):
            self.entry_guard[condition] = None
            return True
        if any_form and not denial and self.nest and self._is_invariant(condition):
            self.nest.conditions[condition] = None
            return True
        return False

    def _implied(self, condition: Wire, *, truth: bool, depth: int = 0) -> list[Clause]:
        """Clauses that follow from the condition's having this truth; maybe not all of them."""
        builder = self._builder
        if condition in builder.constants:
            return [] if builder.constants[condition] == truth else [()]
        op = builder.definition.get(condition)
        if op is None or depth > _DEEPEST_CONDITION:
            return []
        if op.name == "xori" and builder.constants.get(op.inputs[1]) == 1:
            return self._implied(op.inputs[0], truth=not truth, depth=depth + 1)
        if op.name in ("andi", "ori"):
            one, other = (self._implied(each, truth=truth, depth=depth + 1) for each in op.inputs)
            if truth == (op.name == "andi"):
                return one + other
            return [a + b for a, b in product(one, other)][:_MOST_CHOICES]
        if op.name != "cmpi" or op.inputs[0].type is not I64:
            return []
        left, right = map(self.ranges.form, op.inputs)
        predicate = op.attributes["predicate"]
        if predicate in ("eq", "ne"):
            same = truth == (predicate == "eq")
            return self._simplified(equal(left, right) if same else [unequal(left, right)])
        gaps = {"slt": right - left - 1, "sle": right - left}
        gaps |= {"sgt": left - right - 1, "sge": left - right}
        if predicate not in gaps:
            return []
        return self._simplified([(gaps[predicate] if truth else -gaps[predicate] - 1,)])

    def _simplified(self, clauses: Iterable[Clause]) -> list[Clause]:
        interval = self.ranges.interval
        return [
            tuple(form for form in clause if interval(form)[1] >= 0)
            for clause in clauses
            if not any(interval(form)[0] >= 0 for form in clause)
        ]

    def _with_facts(self, goal: list[Clause], about: Iterable[Wire] = ()) -> list[Clause]:
        """The goal, and the known clauses that its atoms reach."""
        on_path: dict[Wire, list[Clause]] = {}
        for condition, truth in reversed(self._path):
            for clause in self._implied(condition, truth=truth):
                for atom in _atoms([clause]):
                    on_path.setdefault(atom, []).append(clause)
        clauses = dict.fromkeys(goal)
        atoms = [*dict.fromkeys([*_atoms(goal), *about])]
        choices = 0
        for atom in atoms:  # grows
            known = [*self.ranges.definitions.get(atom, ()), *on_path.get(atom, ())]
            for clause in (*known, *self._assumed.get(atom, {}).values()):
                new = [each for each in _atoms([clause]) if each not in atoms]
                room = len(atoms) + len(new) <= _MOST_ATOMS
                if room and clause not in clauses and (len(clause) < 2 or choices < _MOST_CHOICES):
                    choices += len(clause) > 1
                    clauses[clause] = None
                    atoms.extend(new)
            low, high = self.ranges.interval(Affine.of(atom))
            clauses.update({(Affine.of(atom) - low,): None, (-Affine.of(atom) + high,): None})
        return list(clauses)

    def _hint(self, wire: Wire) -> Number | None:
        """The wire's value at the first call, if the arguments alone decide it."""
        builder = self._builder
        if not self.hints:
            return None
        for each in operands_first(wire, builder.definition, self.hints, SCALAR_OPERATIONS):
            op, value = builder.definition.get(each), builder.constants.get(each)
            if op and op.name in SCALAR_OPERATIONS:
                values = [self.hints[operand] for operand in op.inputs]
                if None not in values:
                    types = element_of(op.inputs[-1].type), element_of(each.type)
                    value = evaluate(op.name, *types, values, op.attributes.get("predicate"))
            self.hints[each] = value
        return self.hints[wire]

    def _argument_interval(self, wire: Wire) -> Interval:
        hint = self.hints.get(wire)
        if hint is None or abs(hint) > LARGEST_EXTENT:
            return ANY
        for predicate, end in (("sge", -LARGEST_EXTENT), ("sle", LARGEST_EXTENT)):
            self.entry_guard[self._builder.compare(predicate, wire, end)] = None
        return -LARGEST_EXTENT, LARGEST_EXTENT

    def _is_invariant(self, wire: Wire) -> bool:
        return self.nest is not None and self._builder.home[wire].depth <= self.nest.outside.depth

    def _needs(self, denial: list[Clause], *, at_entry: bool) -> list[Clause] | None:
        """What must hold outside for the denial to be impossible, unless data decides that."""

        def outside(atom: Wire) -> bool:
            return self._hint(atom) is not None if at_entry else self._is_invariant(atom)

        atoms = _atoms(denial)
        for atom in atoms:  # grows
            if not outside(atom) and atom not in self.indices:
                if atom not in self.ranges.definitions or len(atoms) > _MOST_ATOMS:
                    return None
                atoms.extend(a for a in _atoms(self.ranges.definitions[atom]) if a not in atoms)
        clauses = self._with_facts(denial)
        return self._simplified(exclusion(clauses, [*filter(outside, _atoms(clauses))]))

    def _guard_entry(self, denial: list[Clause]) -> bool:
        needs = self._needs(denial, at_entry=True) if self.hints else None
        if needs is None or () in needs:
            return False

        def held(form: Affine) -> bool:
            values = [factor * (self._hint(atom) or 0) for atom, factor in form.terms.items()]
            return bool(form.constant + sum(values) >= 0)

        chosen = [tuple(filter(held, clause)) for clause in needs]
        if not all(map(self._is_computable, needs)):
            return False
        if () in chosen:
            # The slow code that follows is kept from the calls that could have better.
            self.entry_guard[self._builder.negate(self._wire(needs[chosen.index(())]))] = None
            return False
        for clause in chosen:
            self.entry_guard[self._wire(clause)] = None
            self._assume(clause)
        return True

    def _assume(self, clause: Clause) -> None:
        """A clause was not provable, so it is stronger than one that differs only by a constant."""
        key = tuple(frozenset(form.terms.items()) for form in clause)
        for atom in _atoms([clause]):
            latest = self._assumed.setdefault(atom, {})
            latest[key] = clause
            if len(latest) > _MOST_ASSUMPTIONS:
                del latest[next(iter(latest))]

    def _guard_nest(self, denial: list[Clause]) -> bool:
        needs = self._needs(denial, at_entry=False) if self.nest else None
        if needs is None or self.nest is None:
            return False
        with self.assuming(*self.nest.conditions):

            def lets_it_run(form: Affine) -> bool:
                return satisfiable(self._with_facts([(form,)], _atoms(denial)))

            chosen = [tuple(filter(lets_it_run, clause)) for clause in needs]
        if () in chosen or not all(map(self._is_computable, chosen)):
            return False
        self.nest.conditions.update(dict.fromkeys(map(self._wire, chosen)))
        return True

    def _sides(self, form: Affine) -> tuple[Affine, Affine]:
        """The form as one sum minus another, so that `x >= y` needs no subtraction."""
        negative = Affine({a: -k for a, k in form.terms.items() if k < 0}, -form.constant)
        if not form.terms or len(negative.terms) == len(form.terms):
            negative -= negative.constant
        return form + negative, negative

    def _is_computable(self, clause: Clause) -> bool:
        intervals = [self.ranges.interval(side) for form in clause for side in self._sides(form)]
        return all(ANY[0] <= low and high <= ANY[1] for low, high in intervals)

    def _wire(self, clause: Clause) -> Wire:
        builder = self._builder

        def total(form: Affine) -> Wire:
            return builder.plus(
                *(builder.times(a, k) for a, k in form.terms.items()), form.constant
            )

        tests = [builder.compare("sge", *map(total, self._sides(form))) for form in clause]
        return builder.any_of(*tests) if tests else builder.constant(0, I1)


def _atoms(clauses: Iterable[Clause]) -> list[Wire]:
    return [*dict.fromkeys(atom for clause in clauses for form in clause for atom in form.terms)]
