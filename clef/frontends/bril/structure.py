"""From jumps to branches and loops, with no block written twice.

A region runs a block once all the edges into it have come from within that region. The jumps
that it cannot follow yet leave it as a value, which an outer region tests.
"""

from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from clef.frontends.bril.control import Block, Liveness
from clef.frontends.bril.frame import CONSOLE, STATUS, Frame, Key
from clef.frontends.bril.nesting import Level, Loop
from clef.hypergraph.builder import Scope
from clef.hypergraph.graph import Wire
from clef.hypergraph.types import I1, I64

# Past this depth, arms stop nesting and follow one another, each under its own test.
DEEPEST_ARMS = 48


@dataclass(frozen=True)
class _Jumps:
    """Where control may be going, with the number of edges that lead to each place."""

    edges: dict[Block, int]
    # Of two places, whether it is `first`; or, with no `first`, the number of the place.
    wire: Wire | None = None
    first: Block | None = None

    def among(self, places: Iterable[Block]) -> "_Jumps":
        return replace(self, edges={each: self.edges[each] for each in places})


class Structure:
    def __init__(
        self,
        frame: Frame,
        blocks: Sequence[Block],
        liveness: Liveness[Key],
        translate: Callable[[Block], Wire | None],
    ) -> None:
        """`translate` builds a block's instructions, and gives the condition of its `br`."""
        self._frame, self._builder = frame, frame.builder
        self._blocks, self._liveness, self._translate = blocks, liveness, translate
        self._numbers = {block: number for number, block in enumerate(blocks)}
        self._depth = 0

    def run(self, level: Level, start: Block) -> None:
        self._follow(level, _Jumps({start: 0}))

    def _follow(self, level: Level, jumps: _Jumps) -> _Jumps:
        while node := _ready(level, jumps):
            entries = [*node.repeats] if isinstance(node, Loop) else [node]
            rest = jumps.among(each for each in jumps.edges if level.node_at.get(each) is not node)
            enter = partial(self._enter, node, jumps.among(entries))
            if not rest.edges:
                jumps = enter()
                continue
            arms = [
                partial(self._arm, level, enter),
                partial(self._arm, level, partial(replace, rest)),
            ]
            if jumps.wire and jumps.first:
                jumps = self._branch(jumps.wire, arms[:: 1 if jumps.first in entries else -1])
            else:
                jumps = self._branch(self._goes_to(jumps, entries), arms)
        return jumps

    def _arm(self, level: Level, start: Callable[[], _Jumps]) -> _Jumps:
        self._depth += 1
        jumps = start() if self._depth > DEEPEST_ARMS else self._follow(level, start())
        self._depth -= 1
        return jumps

    def _enter(self, node: Block | Loop, jumps: _Jumps) -> _Jumps:
        if isinstance(node, Block):
            edges = dict.fromkeys(node.successors, 1)
            return _Jumps(edges, self._translate(node), node.successors[0])
        self._builder.location = next(iter(node.repeats)).location
        if (failed := self._frame.failed()) is None:
            return self._loop(node, jumps)
        skipped = _Jumps({self._exits(node)[0]: 0})
        return self._branch(failed, [lambda: skipped, partial(self._loop, node, jumps)])

    def _exits(self, loop: Loop) -> list[Block]:
        """A failure ends even a loop that has no way out."""
        inside = set(loop.blocks)
        exits = [each for block in loop.blocks for each in block.successors if each not in inside]
        return exits or [self._blocks[-1]]

    def _goes_to(self, jumps: _Jumps, places: Collection[Block]) -> Wire:
        builder = self._builder
        chosen = [each for each in jumps.edges if each in places]
        others = [each for each in jumps.edges if each not in places]
        if not (chosen and others and jumps.wire):
            return builder.constant(bool(chosen), I1)
        if jumps.first:
            return jumps.wire if jumps.first in places else builder.negate(jumps.wire)
        if len(chosen) <= len(others):
            tests = (builder.compare("eq", jumps.wire, self._numbers[each]) for each in chosen)
            return builder.any_of(*tests)
        return builder.all_of(
            *(builder.compare("ne", jumps.wire, self._numbers[e]) for e in others)
        )

    def _number(self, jumps: _Jumps) -> Wire:
        if len(jumps.edges) == 1 or not jumps.wire:
            return self._builder.constant(self._numbers[next(iter(jumps.edges))])
        if not jumps.first:
            return jumps.wire
        (other,) = (each for each in jumps.edges if each is not jumps.first)
        return self._builder.select(jumps.wire, self._numbers[jumps.first], self._numbers[other])

    def _needed(self, keys: Iterable[Key], places: Iterable[Block]) -> list[Key]:
        live = self._liveness.at(places)
        unique = dict.fromkeys(keys)
        return [key for key in unique if key in (STATUS, CONSOLE) or self._liveness.has(live, key)]

    def _results(self, scope: Scope, values: ChainMap[Key, Wire], keys: list[Key]) -> list[Wire]:
        with self._builder.inside(scope):
            return [values.get(key) or self._frame.blank(key.type) for key in keys]

    def _branch(self, condition: Wire, arms: Sequence[Callable[[], _Jumps]]) -> _Jumps:
        builder, location = self._builder, self._builder.location
        scopes = [Scope(builder.scope) for _ in arms]
        (one, first), (other, second) = map(self._frame.apart, scopes, arms)
        builder.location = location
        edges = Counter(one.edges)
        edges.update(other.edges)
        keys = self._needed([*first.maps[0], *second.maps[0]], edges)
        results = [*map(self._results, scopes, (first, second), (keys, keys))]
        place = next(iter(one.edges))
        is_told = len(edges) == 1 or len(one.edges) == len(other.edges) == 1
        for listed, jumps in () if is_told else zip(results, (one, other), strict=True):
            listed.append(self._goes_to(jumps, [place]) if len(edges) == 2 else self._number(jumps))
        regions = [scope.close(listed) for scope, listed in zip(scopes, results, strict=True)]
        outputs = builder.add("branch", [condition], [w.type for w in results[0]], None, regions)
        self._frame.assign(keys, outputs[: len(keys)])
        return _Jumps(
            edges, condition if is_told else outputs[-1], place if len(edges) < 3 else None
        )

    def _loop(self, loop: Loop, entering: _Jumps) -> _Jumps:
        builder, frame, location = self._builder, self._frame, self._builder.location
        repeats, written = set(loop.repeats.values()), self._liveness.written
        # A repeat's number is its entry's and this, so that one slot serves for both.
        shift = len(self._blocks)
        self._numbers.update({new: self._numbers[old] + shift for old, new in loop.repeats.items()})
        exits = self._exits(loop)
        places = [*loop.repeats, *exits]
        keys = self._needed((key for block in loop.blocks for key in written[block]), places)
        frame[STATUS] = frame.zero
        initial = [*frame.read(keys), builder.scalar("addi", self._number(entering), shift)]
        scope = Scope(builder.scope)
        *parameters, number = (builder.parameter(wire.type, scope) for wire in initial)

        def iteration() -> tuple[Wire, _Jumps]:
            frame.assign(keys, parameters)
            frame[STATUS] = frame.zero
            start = _Jumps(dict.fromkeys(loop.repeats, 0), builder.scalar("subi", number, shift))
            jumps = self._follow(loop.body, start)
            again, failed = self._goes_to(jumps, repeats), frame.failed()
            builder.location = location
            return builder.all_of(again, builder.negate(failed)) if failed else again, jumps

        (again, jumps), values = frame.apart(scope, iteration)
        body = scope.close([again, *self._results(scope, values, keys), self._number(jumps)])
        *finals, left = builder.add("loop", initial, [*(k.type for k in keys), I64], None, [body])
        frame.assign(keys, finals)
        return _Jumps({each: jumps.edges.get(each, 0) for each in exits}, left)


def _ready(level: Level, jumps: _Jumps) -> Block | Loop | None:
    for place in jumps.edges:
        if node := level.node_at.get(place):
            entries = node.repeats if isinstance(node, Loop) else [node]
            if sum(jumps.edges.get(each, 0) for each in entries) == level.arrivals[node]:
                return node
    return None
