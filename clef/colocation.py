"""Places the sites that are realized as tiles.

The rules say which sites form a set, and whether one tile holds it. A set that no tile holds is cut
into parts that are feasible; one that the grid does not hold has its sites run one at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from clef.hypergraph.graph import Hypergraph, JointFact, Op, Region, Wire
from clef.hypergraph.order import reordered
from clef.hypergraph.schedule.grids import TileArray
from clef.hypergraph.schedule.spatial.merging import is_streamed, merged
from clef.hypergraph.schedule.spatial.placement import COPIES, NAMES, PARTS, copies_of
from clef.hypergraph.schedule.spatial.stages import Stage, boundary, demands, stages_of
from clef.hypergraph.schedule.target import Target
from clef.hypergraph.sites import PLACED, REALIZATION
from clef.options import Options
from clef.saturate.messages import Rows
from clef.saturate.sites import derived

# The kinds of joint fact: one tile holds these values' operations; or it cannot, and why.
COLOCATED, INFEASIBLE = "colocated", "infeasible"
# Every run of a set's sites is judged, so the work is cubic in this.
MOST_MEMBERS = 24

type _Definitions = Mapping[Wire, Op]
type _Part = tuple[int, ...]


class Verdict(NamedTuple):
    """With neither a proof nor an excess, the rules were left out and nothing is known."""

    is_feasible: bool
    excesses: tuple[tuple[str, int], ...]  # each resource that is lacking, and how much is needed


def place(graph: Hypergraph, options: Options, target: Target) -> Hypergraph:
    grid = target.tiles
    assert grid
    definitions = {wire: op for op in graph.walk() for wire in op.outputs}
    placer = _Placer(definitions, grid, options)
    for sites in _sets(graph, definitions, options):
        placer.place(sites)

    def changed(region: Region) -> list[Op]:
        return [new for op in region.ops if (new := placer.replacements.get(op, op))]

    functions = (replace(each, body=reordered(each.body, changed)) for each in graph.functions)
    return replace(graph, functions=tuple(functions), facts=(*graph.facts, *placer.facts))


def _sets(graph: Hypergraph, definitions: _Definitions, options: Options) -> list[list[Op]]:
    """Each in the program's order. Whatever a user's rules say, only a stream joins two sites."""
    sites = [op for op in graph.walk() if op.attributes.get(REALIZATION) == "tiles"]
    number = {op: at for at, op in enumerate(sites)}
    readers: dict[int, list[int | None]] = defaultdict(list)
    for region in _regions(graph):
        own = {op.output: op for op in region.ops if op in number}
        for op in region.ops if own else ():
            for source in (own[wire] for wire in dict.fromkeys(op.reads) if wire in own):
                streams = op in number and is_streamed(source, op, definitions)
                readers[number[source]].append(number[op] if streams else None)
        for wire in own.keys() & region.results:
            readers[number[own[wire]]].append(None)
    edges = [(at, k, r) for at in readers for k, r in enumerate(readers[at]) if r is not None]
    relations: dict[str, tuple[str, Rows]] = {
        "OnTiles": ("i", [(at,) for at in number.values()]),
        "Readers": ("ii", [(at, len(each)) for at, each in sorted(readers.items())]),
        "StreamsTo": ("iii", [*edges]),
    }
    colocated = {*derived(relations, ["Colocated"], options)["Colocated"]} if edges else set()
    heads: dict[int | None, int] = {}
    sets: dict[int, list[Op]] = defaultdict(list)
    for at in reversed(number.values()):
        head, *others = {heads.get(reader, at) for reader in readers[at]} or {at}
        joins = not others and (at, head) in colocated and len(sets[head]) < MOST_MEMBERS
        heads[at] = head if joins else at
        sets[heads[at]].insert(0, sites[at])
    return [sets[head] for head in sorted(sets)]


def _regions(graph: Hypergraph) -> Iterator[Region]:
    """But not of a function that runs coroutines, whose copy would lose the ends of the stages."""
    for function in graph.functions:
        ops = [*function.body.walk()]
        if not any(op.name in ("start", "resume") for op in ops):
            yield from (function.body, *(region for op in ops for region in op.regions))


def judged(
    stages: Sequence[Stage], parts: Collection[_Part], grid: TileArray, options: Options
) -> dict[_Part, Verdict]:
    """Whether one tile holds each of these sets of stages."""
    resources, groups = [*grid.capacities], [*enumerate(parts)]

    def rows(amounts: Sequence[Mapping[str, int]]) -> Rows:
        pairs = [*enumerate(resources)]
        return [(at, k, each[name]) for at, each in enumerate(amounts) for k, name in pairs]

    relations: dict[str, tuple[str, Rows]] = {
        "Resources": ("i", [(len(resources),)]),
        "Capacity": ("ii", [*enumerate(grid.capacities.values())]),
        "Demands": ("iii", rows([demands(stage, grid) for stage in stages])),
        "Boundary": ("iii", rows([boundary(stages, part, grid) for part in parts])),
        "Members": ("ii", [(at, len(part)) for at, part in groups]),
        "Member": ("iii", [(at, *member) for at, part in groups for member in enumerate(part)]),
    }
    found = derived(relations, ["Feasible", "Exceeds"], options)
    excesses: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for at, resource, need in sorted(found["Exceeds"]):
        excesses[at] += [(name, need) for k, name in enumerate(resources) if k == resource]
    feasible = {at for (at,) in found["Feasible"] if not excesses[at]}
    return {part: Verdict(at in feasible, tuple(excesses[at])) for at, part in groups}


def _fewest_parts(count: int, verdicts: Mapping[_Part, Verdict]) -> tuple[_Part, ...] | None:
    """Feasible runs that cover the stages in order, so that no stream goes backwards."""
    best: dict[int, tuple[_Part, ...]] = {0: ()}
    for end in range(1, count + 1):
        runs = (tuple(range(start, end)) for start in reversed(best))
        if ways := [(*best[run[0]], run) for run in runs if verdicts[run].is_feasible]:
            best[end] = min(ways, key=len)
    return best.get(count)


def _names(sites: Sequence[Op]) -> tuple[str, ...]:
    places = [site.location for site in sites]
    if len({place.line for place in places}) == len(places):
        return tuple(f"line {place.line}" for place in places)
    return tuple(f"line {place.line}:{place.column}" for place in places)


def _braced(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}"


class _Placer:
    def __init__(self, definitions: _Definitions, grid: TileArray, options: Options) -> None:
        self._definitions, self._grid, self._options = definitions, grid, options
        self.replacements: dict[Op, Op | None] = {}
        self.facts: list[JointFact] = []

    def place(self, sites: Sequence[Op]) -> None:
        if len(sites) == 1:
            return self._settle(sites, sites[0], ((0,),), ())
        op, count = merged(sites), len(sites)
        stages = stages_of(op, self._definitions)
        runs = [tuple(range(start, end + 1)) for end in range(count) for start in range(end + 1)]
        verdicts = judged(stages, runs, self._grid, self._options)
        whole, parts = verdicts[tuple(range(count))], _fewest_parts(count, verdicts)
        notes = [] if whole.is_feasible else [self._lack(sites, whole)]
        if parts and copies_of(stages, len(parts), self._grid):
            members = tuple(stage.value for stage in stages[:-1]) + op.outputs
            self._settle(sites, op, parts, notes)
        else:
            members = tuple(site.output for site in sites)
            notes.append(self._apart(sites, stages, parts))
            for site in sites:
                self._settle([site], site, ((0,),), notes)
        self.facts += [JointFact(INFEASIBLE, members, tuple(notes))] * bool(notes)

    def _lack(self, sites: Sequence[Op], verdict: Verdict) -> str:
        needs = " and ".join(
            f"{need} {resource} where a tile has {self._grid.capacities[resource]}"
            for resource, need in verdict.excesses
        )
        named = f"the set {_braced(_names(sites))}"
        return f"{named} needs {needs}" if needs else f"no rule found that a tile holds {named}"

    def _apart(
        self, sites: Sequence[Op], stages: Sequence[Stage], parts: Sequence[_Part] | None
    ) -> str:
        grid, cause = self._grid, "no way to cut it was found feasible"
        if parts and len(parts) > (cores := grid.columns * grid.rows):
            cause = f"it needs {len(parts)} cores where the grid has {cores}"
        elif parts:
            streams, most = sum(len(s.streams) for s in stages), grid.columns * grid.shim_channels
            cause = f"it needs {streams} channels from the host where the shims have {most}"
        return f"the sites of {_braced(_names(sites))} run one at a time, since {cause}"

    def _settle(
        self, sites: Sequence[Op], op: Op, parts: tuple[_Part, ...], notes: Sequence[str]
    ) -> None:
        stages, names = stages_of(op, self._definitions), _names(sites)
        copies = copies_of(stages, len(parts), self._grid)
        values, places = [*(stage.value for stage in stages[:-1]), op.output], []
        for at, part in enumerate(parts):
            tiles = tuple(f"tile {copy.cores[at]}" for copy in copies)
            self.facts.append(JointFact(COLOCATED, tuple(values[k] for k in part), tiles))
            places.append(f"{_braced([names[k] for k in part])} on {tiles[0]}")
        where = ", ".join(places) + f", in {len(copies)} copies" * (len(copies) > 1)
        more = {NAMES: names, PARTS: parts, COPIES: tuple(map(tuple, copies))}
        attributes = {**op.attributes, **more, PLACED: "; ".join([*notes, where])}
        self.replacements |= dict.fromkeys(sites[:-1])
        self.replacements[sites[-1]] = replace(op, attributes=attributes)
