"""One site as a function of affine loops.

MLIR takes a value for a symbol only at the top of a function, so each site has its own, whose
parameters are the arrays, symbols and scalars that the site takes from outside.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clef.hypergraph.affine import Affine
from clef.hypergraph.builder import Wires
from clef.hypergraph.dependence import local_wires
from clef.hypergraph.dialects.affine import SYMBOL, VALUE, Layout, Passing
from clef.hypergraph.graph import Function, Op, Region, Wire
from clef.hypergraph.operations import READS
from clef.hypergraph.schedule import memory
from clef.hypergraph.schedule.memory import Stored
from clef.hypergraph.schedule.nests import Nests
from clef.hypergraph.schedule.realize.tensor_calls import as_precise, total_type
from clef.hypergraph.types import I64, Scalar, Type, element_of

# What a body makes of the values that its loops carry.
type Step = Callable[..., Wires | None]


def layout_of(nests: Nests, array: Stored) -> Layout:
    rank, constants = len(array.extents), nests.builder.constants
    if array == memory.dense(nests.builder, array.buffer, array.extents):
        return rank, None
    return rank, tuple(constants.get(stride) == 1 for stride in array.strides)


class AffineFunction(Nests):
    """Its methods take indices, extents and coordinates as the source's wires."""

    def __init__(self, caller: Nests, site: Op) -> None:
        name = f"{caller.name}.affine{len(caller.functions)}"
        super().__init__(name, Region((), (), ()), caller.target)
        self.dependences, self.builder.location = caller.dependences, site.location
        self._caller = caller
        self._local = {wire for region in site.regions for wire in local_wires(region)}
        self._parameters: dict[tuple[Wire | Stored, Passing], Wire] = {}
        # For each of the source's indices, that of the `affine.for` that now runs over it.
        self._dimensions: dict[Wire, Wire] = {}
        self._saved: Mapping[Op, tuple[Stored, Wires]] = {}
        for wire in site.reads:
            if isinstance(wire.type, Scalar):
                self.new[wire] = self._value(caller.new[wire])

    def call(self, results: Wires) -> Wires:
        """Finish the function, and call it from where the caller stands."""
        used: set[Wire] = set()
        body = _live(self.builder.root.close(results), used)
        kept = {key: wire for key, wire in self._parameters.items() if wire in used}
        passing = tuple(how for _, how in kept)
        attributes = {"public": False, "dialect": "affine", "passing": passing}
        body = replace(body, parameters=tuple(kept.values()))
        self._caller.functions.append(Function(self.name, body, attributes))
        inputs = [
            w for each, _ in kept for w in (each.wires if isinstance(each, Stored) else [each])
        ]
        types, callee = [wire.type for wire in results], {"callee": self.name, "passing": passing}
        return self._caller.builder.add("affine.call", inputs, types, callee)

    def loops(self, axes: Sequence[tuple[Wire, Wire]], initial: Wires, step: Step) -> Wires:
        """A nest over these indices, each with its extent, from the outermost in."""
        if not axes:
            return step(*initial) or ()
        (index, extent), types = axes[0], [wire.type for wire in initial]
        bounds, location = self._bounds(extent), self.builder.location

        def iteration(own: Wire, *carried: Wire) -> Wires:
            (self.new if bounds is None else self._dimensions)[index] = own
            results = self.loops(axes[1:], carried, step)
            self._dimensions.pop(index, None)
            return results

        body = self.builder.region([I64, *types], iteration)
        self.builder.location = location
        if bounds is None:
            return self.builder.add("for", [self.new[extent], *initial], types, None, [body])
        operands, attributes = self._map(bounds)
        return self.builder.add("affine.for", [*initial, *operands], types, attributes, [body])

    def join(self, index: Wire, other: Wire) -> None:
        """Let an index stand for the same loop as another."""
        self._dimensions[index] = self._dimensions[other]

    def evaluate(self, region: Region, carried: Wires = ()) -> list[Wire]:
        """A body's results, inside the loops over its indices. `carried` are its other parameters.

        An index becomes a number only here, so nothing moves out between the loops of a nest.
        """
        indices = region.parameters[: len(region.parameters) - len(carried)]
        numbers = [
            self.builder.add("affine.integer", [self._dimensions[index]], [I64])[0]
            if index in self._dimensions
            else self.new[index]
            for index in indices
        ]
        return self.at_point(region, [*numbers, *carried])

    def recall(self, saved: Mapping[Op, tuple[Stored, Wires]]) -> None:
        """From now on, the values of these operations are read from arrays, at those indices."""
        self._saved = saved

    def load(self, array: Stored, at: Wires, type_: Type) -> Wire:
        (value,) = self._access("affine.load", [], array, at, [element_of(array.buffer.type)])
        return memory.loaded_as(self.builder, value, type_)

    def store(self, array: Stored, at: Wires, value: Wire) -> None:
        self._access("affine.store", [memory.as_stored(self.builder, value)], array, at, [])

    def rewrite(self, op: Op) -> Sequence[Wire]:
        if op in self._saved:
            return [self.load(*self._saved[op], op.output.type)]
        if op.name in READS:
            return [self.load(self._caller.stored[op.inputs[0]], op.inputs[1:], op.output.type)]
        match op.name:
            case "extent":
                return [self._value(self._extent(op))]
            case "reduce":
                return [self._reduce(op)]
            case "for":
                body = op.regions[0]
                return self.loops(
                    [(body.parameters[0], op.inputs[0])],
                    self[op.inputs[1:]],
                    lambda *carried: self.evaluate(body, carried),
                )
        return super().rewrite(op)

    def _reduce(self, op: Op) -> Wire:
        builder, body, type_ = self.builder, op.regions[0], total_type(op)

        def step(total: Wire) -> Wires:
            term = as_precise(builder, self.evaluate(body)[0], type_)
            return [builder.scalar(op.attributes["combine"], total, term)]

        axes = [(body.parameters[at], op.inputs[1 + at]) for at in self._caller.loop_order(body)]
        (total,) = self.loops(axes, [as_precise(builder, self.new[op.inputs[0]], type_)], step)
        return as_precise(builder, total, op.output.type)

    def _parameter(self, given: Wire | Stored, passing: Passing) -> Wire:
        """An array is one parameter however it is used, since MLIR takes two to be apart."""
        if (given, passing) not in self._parameters:
            type_ = given.buffer.type if isinstance(given, Stored) else given.type
            self._parameters[given, passing] = self.builder.parameter(type_, self.builder.root)
        return self._parameters[given, passing]

    def _value(self, given: Wire) -> Wire:
        known = self._caller.builder.constants
        if given in known:
            return self.builder.constant(known[given], given.type)
        return self._parameter(given, VALUE)

    def _extent(self, op: Op) -> Wire:
        extent: Wire = self._caller.stored[op.inputs[0]].extents[op.attributes["axis"]]
        return extent

    def _form(self, wire: Wire) -> Affine | None:
        """Over this function's indices and symbols, if it is affine in them."""
        source = self.dependences.form(wire)
        form = Affine({}, source.constant)
        for atom, factor in source.terms.items():
            op = self.dependences.definition.get(atom)
            if atom in self._dimensions:
                own = self._dimensions[atom]
            elif atom not in self._local:
                own = self._parameter(self._caller.new[atom], SYMBOL)
            elif op and op.name == "extent":
                own = self._parameter(self._extent(op), SYMBOL)
            else:
                return None
            form += Affine.of(own) * factor
        return form

    def _bounds(self, extent: Wire) -> list[Affine] | None:
        """Forms whose least gives a loop as many iterations as the extent does."""
        if form := self._form(extent):
            return [form]
        op = self.dependences.definition.get(extent)
        if op is None or op.name not in ("minsi", "maxsi"):
            return None
        if op.name == "minsi":
            left, right = map(self._bounds, op.inputs)
            return left + right if left and right else None
        forms = {wire: self.dependences.form(wire) for wire in op.inputs}
        others = [wire for wire, form in forms.items() if form.terms or form.constant > 0]
        return self._bounds(others[0]) if len(others) == 1 else None

    def _map(self, forms: Sequence[Affine]) -> tuple[list[Wire], dict[str, Any]]:
        atoms = dict.fromkeys(atom for form in forms for atom in form.terms)
        symbols = [atom for atom in atoms if self.builder.home[atom] is self.builder.root]
        operands = [*(atom for atom in atoms if atom not in symbols), *symbols]
        rows = tuple((*(form.terms.get(w, 0) for w in operands), form.constant) for form in forms)
        return operands, {"map": rows, "dimensions": len(operands) - len(symbols)}

    def _access(
        self, name: str, written: Wires, array: Stored, at: Wires, types: Sequence[Type]
    ) -> Wires:
        layout = layout_of(self._caller, array)
        forms = [form for wire in at if (form := self._form(wire))]
        if len(forms) == len(at):
            operands, attributes = self._map(forms)
        else:
            name, operands, attributes = f"{name}_anywhere", self[at], {}
        inputs = [*written, self._parameter(array, layout), *operands]
        return self.builder.add(name, inputs, types, {**attributes, "layout": layout})


def _live(region: Region, used: set[Wire]) -> Region:
    """Without the arithmetic that maps have replaced. What writes has no outputs."""
    used.update(region.results)
    kept: list[Op] = []
    for op in reversed(region.ops):
        if not op.outputs or not used.isdisjoint(op.outputs):
            kept.append(replace(op, regions=tuple(_live(inner, used) for inner in op.regions)))
            used.update(op.inputs)
    return replace(region, ops=tuple(reversed(kept)))
