"""A procedure is translated once for each way in which its pointers alias."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx

from clef.frontends.bril.arena import Arena
from clef.frontends.bril.control import NO_RETURN, RESULT, Block
from clef.frontends.bril.frame import CONSOLE, STATUS, Key, scalar_of
from clef.frontends.bril.memory import Heap
from clef.frontends.bril.nesting import Level, Loop, nest
from clef.frontends.bril.pointers import Target, Use, classify, held_type, interface, targets
from clef.frontends.bril.syntax import Program
from clef.frontends.bril.variables import Routine, routine_of
from clef.hypergraph.graph import Function
from clef.hypergraph.types import I64, Array, most_elements

CHECKED = frozenset({"div", "alloc", "free", "load", "store", "int2char", NO_RETURN})
# The instances may be this many times the program's size. Past that, pointers are told apart by
# their types alone, and each procedure has one instance.
_MOST_GROWTH, _SMALLEST_BUDGET = 4, 20_000

# For each target of an interface: the first that has the same heap, and whether that is an arena.
type Aliasing = tuple[tuple[int, bool], ...]


class TooManyInstancesError(Exception):
    pass


class Effects(NamedTuple):
    """Of a procedure and all that it calls."""

    prints: bool
    fails: bool
    repeats: bool  # by a loop or by recursion


@dataclass(frozen=True, eq=False)
class Instance:
    name: str
    routine: Routine
    effects: Effects
    heaps: dict[Target, Heap]
    uses: dict[Heap, Use]

    def keys(self, variable: str | None) -> list[Key]:
        if variable is None or variable not in self.routine.types:
            return []
        if heap := self.heaps.get(Target(variable)):
            return heap.pointer(variable)
        return [Key(variable, "value", scalar_of(self.routine.types[variable]))]

    def _heaps(self, listed: Sequence[Target]) -> list[Heap]:
        return [*dict.fromkeys(self.heaps[each] for each in listed)]

    @property
    def lent(self) -> list[Heap]:
        """The caller's heaps. A single allocation that is only returned starts here."""
        taken = self._heaps(targets(self.routine, self.routine.parameters))
        shared = self._heaps(interface(self.routine))
        return [heap for heap in shared if heap in taken or isinstance(heap, Arena)]

    @property
    def inputs(self) -> list[Key]:
        values = [key for name in self.routine.parameters for key in self.keys(name)]
        return [CONSOLE] * self.effects.prints + values + [k for h in self.lent for k in h.keys]

    @property
    def outputs(self) -> list[Key]:
        keys = [STATUS] * self.effects.fails + [CONSOLE] * self.effects.prints + self.keys(RESULT)
        for heap in self._heaps(interface(self.routine)):
            keys += heap.changed_by(self.uses[heap]) if heap in self.lent else heap.keys
        return keys

    @property
    def passing(self) -> dict[str, Any]:
        """How arrays are passed: one that may grow is given away, and others are lent."""
        inputs, outputs = self.inputs, self.outputs
        growing = {key for h in self.lent if Use.ALLOCATED in self.uses[h] for key in h.keys}
        updated = [k for k in outputs if k in inputs and k not in growing and _is_array(k)]
        return {
            "takes": tuple(at for at, key in enumerate(inputs) if key in growing),
            "updates": tuple((outputs.index(key), inputs.index(key)) for key in updated),
            "layouts": tuple((True,) if _is_array(key) else None for key in inputs),
        }


def _is_array(key: Key) -> bool:
    return isinstance(key.type, Array)


class Instances:
    def __init__(self, program: Program, *, coarse: bool) -> None:
        routines = {name: routine_of(each, program) for name, each in program.procedures.items()}
        self.calls: nx.DiGraph[str] = nx.DiGraph()
        self.calls.add_nodes_from(routines)
        for name, routine in routines.items():
            self.calls.add_edges_from((name, f) for i in routine.instructions for f in i.funcs)
        self._routines, self._classes = routines, classify(routines, self.calls, coarse=coarse)
        self._sizes = {name: len(each.body) + 1 for name, each in program.procedures.items()}
        self._budget = max(_MOST_GROWTH * sum(self._sizes.values()), _SMALLEST_BUDGET)
        self.nested: dict[str, tuple[Level, list[Block]]] = {
            name: nest(routine.blocks) for name, routine in routines.items()
        }
        self._effects = self._find_effects()
        self._made: dict[tuple[str, Aliasing], Instance] = {}
        self.wanted: list[Instance] = []  # in the order of the first call
        self.allocator: dict[str, Function] = {}

    def _find_effects(self) -> dict[str, Effects]:
        groups, effects = nx.condensation(self.calls), dict[str, Effects]()
        for group in reversed([*nx.topological_sort(groups)]):
            names = groups.nodes[group]["members"]
            callees = {callee for name in names for callee in self.calls[name]}
            ops = {each.op for name in names for each in self._routines[name].instructions}
            nodes = (node for name in names for node in self.nested[name][0].node_at.values())
            own = Effects(
                "print" in ops,
                bool(ops & CHECKED) or any(self._routines[name].unsure for name in names),
                bool(callees & names) or any(isinstance(node, Loop) for node in nodes),
            )
            parts = zip(own, *(effects[callee] for callee in callees - names), strict=True)
            effects.update(dict.fromkeys(names, Effects(*map(any, parts))))
        return effects

    def of(self, name: str, heaps: Sequence[Heap]) -> Instance:
        """For a caller that has these heaps for the targets of the procedure's interface."""
        aliasing = tuple((heaps.index(heap), isinstance(heap, Arena)) for heap in heaps)
        if (name, aliasing) not in self._made:
            self._budget -= self._sizes[name]
            if self._budget < 0:
                raise TooManyInstancesError
            self.wanted.append(self._instance(name, aliasing))
            self._made[name, aliasing] = self.wanted[-1]
        return self._made[name, aliasing]

    def _instance(self, name: str, aliasing: Aliasing) -> Instance:
        routine, classes = self._routines[name], self._classes[name]
        leaders = [classes.of[each] for each in interface(routine)]
        given = {
            own: (leaders[at], many) for own, (at, many) in zip(leaders, aliasing, strict=True)
        }
        heaps, uses = dict[Target, Heap](), dict[Heap, Use]()
        for target, leader in classes.of.items():
            first, many = given.get(leader, (leader, Use.MANY in classes.uses[leader]))
            parts = first, held_type(routine, target), most_elements(I64.bytes)
            heap = heaps[target] = Arena(*parts, self.allocator) if many else Heap(*parts)
            uses[heap] = uses.get(heap, Use(0)) | classes.uses[leader]
        # The number keeps it apart from other instances, and from the names of C's library.
        symbol = f"{re.sub(r'[^A-Za-z0-9]', '_', name)}.{len(self.wanted)}"
        return Instance(symbol, routine, self._effects[name], heaps, uses)
