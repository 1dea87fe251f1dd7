"""Sites on an array of tiles: their sets, their placement, their text and the simulator."""

import io
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import clef
from clef import colocation, pipeline, targets
from clef.hypergraph import storage
from clef.hypergraph.dialects.tiles import DeadlockError
from clef.hypergraph.errors import ClefError, MalformedGraphError, Refusal
from clef.hypergraph.interpreter import Interpreter
from clef.hypergraph.machine import Memory
from clef.hypergraph.operations import DENSE
from clef.hypergraph.schedule.grids import MEMORY
from clef.hypergraph.schedule.spatial.placement import COPIES, PARTS
from clef.hypergraph.schedule.spatial.stages import demands, stages_of
from clef.hypergraph.sites import PLACED, REALIZATION, annotated
from clef.options import Options
from clef.toolchain.tools import find_tools

SMALL = Path(__file__).parent / "small_tiles.toml"
# With blocks of five single floats, an operand and a result are 40 bytes.
FORTY = {"block": 5, "depth": 1, "stack_bytes": 0, "channels_in": 4, "shim_channels": 4}


def target(folder, **tiles):
    path = folder / f"target{len([*folder.iterdir()])}.toml"
    lines = (f"{key} = {value}" for key, value in {"columns": 1, **tiles}.items())
    path.write_text("\n".join(['version = 1\nbase = "npu1"\n[tiles]', *lines]))
    return path


def on_tiles(function, where=SMALL, without=()):
    return clef.jit(function, target=where, realize="tiles", without=without)


def arrays(*shapes, dtype="f4"):
    """Small whole numbers, whose sums are exact in any order."""
    generator = np.random.default_rng(0)
    return [generator.integers(-9, 10, shape).astype(dtype) for shape in shapes]


def assert_simulates(kernel, *given):
    ours, theirs = ([np.copy(e) if isinstance(e, np.ndarray) else e for e in given] for _ in "ab")
    np.testing.assert_equal(kernel.interpret(*ours, stage="scheduled"), kernel.__wrapped__(*theirs))
    np.testing.assert_equal(ours, theirs)


def placed(compilation):
    return [op for op in compilation.extracted.walk() if PARTS in op.attributes]


def facts(compilation, kind):
    return [fact for fact in compilation.extracted.facts if fact.kind == kind]


def chain(a, b, c):
    x = a * a
    y = x + b
    return y * c


FIRST = chain.__code__.co_firstlineno + 1
CHAIN = f"{{line {FIRST}, line {FIRST + 1}, line {FIRST + 2}}}"
VECTORS = arrays(23, 23, 23)


def test_every_pair_fits_a_tile_and_the_set_does_not(tmp_path):
    where = target(tmp_path, memory_bytes=100, **FORTY)
    kernel, options = on_tiles(chain, where, ["fusion"]), Options(target=str(where))
    compilation, grid = kernel.compilation(*VECTORS), targets.resolve(options).tiles
    (site,) = placed(compilation)
    stages = stages_of(site, compilation.extracted.function("program").body.definitions())
    assert [demands(stage, grid)[MEMORY] for stage in stages] == [40, 40, 40]
    verdicts = colocation.judged(stages, [(0, 1), (0, 2), (1, 2), (0, 1, 2)], grid, options)
    assert [*verdicts.values()] == [(True, ())] * 3 + [(False, ((MEMORY, 120),))]
    message = f"the set {CHAIN} needs 120 bytes of memory where a tile has 100"
    assert message in kernel.explain(*VECTORS)
    (fact,) = facts(compilation, colocation.INFEASIBLE)
    assert (len(fact.members), fact.detail) == (3, (message,))
    assert [(len(f.members), f.detail) for f in facts(compilation, colocation.COLOCATED)] == [
        (2, ("tile (0, 2)",)),
        (1, ("tile (0, 3)",)),
    ]
    stored = storage.loads(storage.dumps(compilation.extracted))
    assert pipeline.emit(pipeline.schedule(stored, options)) == compilation.mlir
    assert_simulates(kernel, *VECTORS)


@pytest.mark.parametrize(
    ("tiles", "cores", "words"),
    [
        ({"memory_bytes": 120}, [((0, 2),)], f"a map; {CHAIN} on tile (0, 2)\n"),
        ({"memory_bytes": 60, "rows": 2, "columns": 2}, [((0, 2), (0, 3), (1, 3))], "has 60"),
        ({"channels_in": 2}, [((0, 2), (0, 3))], "3 DMA channels in where a tile has 2"),
        ({"memory_bytes": 100, "rows": 1}, [((0, 2),)] * 3, "2 cores where the grid has 1"),
        ({"shim_channels": 2}, [((0, 2),)] * 3, "3 channels from the host where the shims have 2"),
    ],
)
def test_the_target_file_alone_changes_the_placement(tmp_path, tiles, cores, words):
    kernel = on_tiles(chain, target(tmp_path, **FORTY | tiles), ["fusion"])
    compilation = kernel.compilation(*VECTORS)
    assert [site.attributes[COPIES][0][0] for site in placed(compilation)] == cores
    emitted = re.findall(r"aie\.core\(%tile_(\d)_(\d)\)", compilation.mlir)
    assert emitted == [(str(column), str(row)) for each in cores for column, row in each]
    assert words in kernel.explain(*VECTORS)
    assert_simulates(kernel, *VECTORS)


def diamond(a, b):
    x = a * a
    y = x + b
    return (x * y).sum()


def test_a_value_is_broadcast_to_the_tiles_that_read_it(tmp_path):
    kernel = on_tiles(diamond, target(tmp_path, memory_bytes=60, **FORTY), ["fusion"])
    assert "(%tile_0_2, {%tile_0_3, %tile_0_4}, [1, 1, 1])" in kernel.mlir(*VECTORS[:2])
    assert_simulates(kernel, *VECTORS[:2])


def kept(a, b):
    x = a * a
    y = x + b
    z = y * y[::-1]
    return x, z


def test_a_map_that_is_returned_or_read_out_of_order_is_no_stream():
    kernel = on_tiles(kept, without=["fusion"])
    assert len(placed(kernel.compilation(*VECTORS[:2]))) == 3
    assert_simulates(kernel, *VECTORS[:2])


def overwritten(a, b):
    x = a * b
    a[:] = b + b
    return x + a


def test_a_set_reads_what_its_sites_did_across_a_write():
    kernel = on_tiles(overwritten, without=["fusion"])
    assert any(len(f.members) == 2 for f in facts(kernel.compilation(*VECTORS[:2]), "colocated"))
    assert_simulates(kernel, *VECTORS[:2])


RULES = (
    "site-heads-a-set",
    "count-first-reader",
    "count-colocated-reader",
    "streamed-map-is-colocated",
    "demand-starts-at-the-boundary",
    "add-demand-of-member",
    "set-exceeds-resource",
    "no-resources-counted",
    "count-sufficient-resource",
    "set-within-every-resource-is-feasible",
)


@pytest.fixture(scope="module")
def unplaced():
    graph = on_tiles(diamond).graph(*VECTORS[:2])
    extracted = pipeline.extract(pipeline.saturate(graph, Options(without=("fusion",))))
    sites = (op for op in extracted.walk() if op.name in DENSE)
    return annotated(extracted, {op: {REALIZATION: "tiles"} for op in sites})


@pytest.mark.parametrize("rule", [None, *RULES])
def test_each_rule_is_needed(tmp_path, unplaced, rule):
    where = target(tmp_path, memory_bytes=100, **FORTY)
    options = Options(target=str(where), without=(rule,) if rule else ())
    graph = colocation.place(unplaced, options, targets.resolve(options))
    first, *others = (op.attributes[PLACED] for op in graph.walk() if PLACED in op.attributes)
    assert (not others and "needs 124 bytes" in first) == (rule is None)


def stencil(grid, weight):
    for _ in range(2):
        grid[1:-1, 1:-1] = weight * (grid[:-2, 1:-1] + grid[2:, 1:-1] - grid[1:-1, :-2])


def narrow(a, b):
    b += a // b
    return a > b, (a < 9).all()


def folds(matrix, vector):
    return (matrix * matrix + 1).min(), (-abs(vector) - 1).max(), matrix @ vector


def product(left, right):
    return left @ right


def indirect(values, at):
    values[at] = values[at] * 2 + values[0]


@pytest.mark.parametrize(
    ("function", "given", "launches"),
    [
        (stencil, [*arrays((9, 7), dtype="f8"), 0.5], 1),
        (narrow, [*arrays(23, dtype="i1"), np.arange(1, 24, dtype="i1")], 3),
        (folds, arrays((4, 7), 7), 3),
        (product, arrays((5, 3), (3, 7)), 1),
        (product, arrays((3, 5), (5, 2), dtype="i4"), 1),
        (indirect, [*arrays(9), np.arange(47) % 9], 1),
        (chain, arrays(0, 0, 0), 1),
    ],
)
def test_a_design_gives_numpys_results(function, given, launches):
    kernel = on_tiles(function)
    assert kernel.mlir(*given).count("aie.device(") >= launches
    assert_simulates(kernel, *given)


def nested(vector):
    sums = np.zeros(len(vector))
    for i in range(len(vector)):
        sums[i] = vector[:i].sum()
    return sums


def reversal(vector):
    return vector[::-1].copy()


def hypotenuse(a, b):
    return np.hypot(a, b)


def mixed(a, b, c):
    return a * b + c


@pytest.mark.parametrize(
    ("function", "given", "cause"),
    [
        (nested, arrays(7, dtype="f8"), "it holds a reduction among other work"),
        (reversal, VECTORS[:1], "it only fills or copies"),
        (hypotenuse, VECTORS[:2], "`hypot` needs the host's C library"),
        (mixed, [np.ones(3, t) for t in ("f4", "f8", "i4")], "it needs 3 DMA channels in, and a"),
    ],
)
def test_a_site_is_declined_with_the_cause(function, given, cause):
    assert f"not tiles: {cause}" in on_tiles(function).explain(*given)


def marked(a):
    return a * a  # clef: realize tiles


def test_a_marked_site_that_no_tile_holds_is_refused(tmp_path):
    kernel = clef.jit(marked, target=target(tmp_path, memory_bytes=39, **FORTY))
    with pytest.raises(Refusal, match="it needs 40 bytes of memory, and a tile has 39"):
        kernel.mlir(VECTORS[0])


def test_a_tile_needs_room_beside_its_stack(tmp_path):
    with pytest.raises(ClefError, match="stack_bytes must be less than memory_bytes"):
        targets.resolve(Options(target=str(target(tmp_path, memory_bytes=1024))))


@pytest.mark.parametrize(("name", "device", "cores"), [("npu1", "npu1", 4), ("aie", "npu2", 8)])
def test_the_text_follows_from_the_stored_schedule(name, device, cores):
    kernel = on_tiles(chain, name)
    compilation = kernel.compilation(*VECTORS)
    assert f"aie.device({device})" in compilation.mlir
    assert compilation.mlir.count(f'clef.colocated = ["line {FIRST + 2}"]') == cores
    assert pipeline.emit(storage.loads(storage.dumps(compilation.scheduled))) == compilation.mlir
    assert_simulates(kernel, *arrays(*[700] * 3))


# Upstream operations of the same types and nesting as MLIR-AIE's, which `mlir-opt` does not know.
STAND_INS = {
    r"aie\.device\(\w+\) (\S+)": r"func.func \1()",
    r"%\w+ = aie\.core\(\S+\)": "scf.execute_region",
    r"(?s)aiex\.runtime_sequence.*?aie\.end": "func.return",
    r"aie\.end": "scf.yield",
    r"aie\.(buffer|objectfifo\.subview\.access).* (memref<\w+>)": r"memref.alloc() : \2",
    r".*aie\.(tile|objectfifo).*": "",
}


@pytest.mark.parametrize(("function", "without"), [(narrow, ()), (diamond, ["fusion"])])
def test_mlir_accepts_all_of_the_text_but_the_operations_of_aie(function, without):
    text = on_tiles(function, without=without).mlir(*arrays(9, 9, dtype="i1"))
    for pattern, replacement in STAND_INS.items():
        text, count = re.subn(pattern, replacement, text)
        assert count
    subprocess.run([find_tools().mlir_opt], input=text.encode(), check=True, capture_output=True)


@pytest.fixture(scope="module")
def scheduled():
    return on_tiles(chain, without=["fusion"]).compilation(*VECTORS).scheduled


def launch_with(graph, change):
    """Run a design alone, with each operation replaced by those that `change` gives."""

    def changed(region):
        ops = (new for op in region.ops for new in change(op))
        return replace(
            region, ops=tuple(replace(op, regions=tuple(map(changed, op.regions))) for op in ops)
        )

    graph = replace(graph, functions=[replace(f, body=changed(f.body)) for f in graph.functions])
    (launch,) = (op for op in graph.walk() if op.name == "aie.launch")
    frame = {wire: Memory(np.full(10, 2, "f4")) for wire in launch.inputs}
    Interpreter(graph, io.StringIO()).step(launch, frame)
    return frame[launch.inputs[-1]].cells


def with_attributes(operation, name, **changes):
    def change(op):
        is_it = (op.name, op.attributes.get("name")) == (operation, name)
        return [replace(op, attributes={**op.attributes, **changes}) if is_it else op]

    return change


def test_the_simulator_finds_a_block_that_is_never_passed_on(scheduled):
    assert launch_with(scheduled, lambda op: [op]).tolist() == [12] * 10
    release = {"name": "copy0_value1", "port": "Produce"}
    with pytest.raises(DeadlockError, match=r"tile \(0, 3\) waits for a block of copy0_value1"):
        launch_with(scheduled, lambda op: [op] * (op.attributes != release))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"depth": 0}, r"deadlock: .*tile \(0, 2\) waits for room in copy0_value1"),
        ({"depth": 4000}, r"tile \(0, 2\) is given 81124 for `memory_bytes`, and has 65536"),
        ({"consumers": ((0, 2), (0, 3))}, r"tile \(0, 2\) is given 3 for `channels_in`"),
        ({"length": 4}, "access at 4 in a buffer of 4"),
    ],
)
def test_the_simulator_keeps_to_the_bounds(scheduled, changes, problem):
    with pytest.raises(MalformedGraphError, match=problem):
        launch_with(scheduled, with_attributes("aie.objectfifo", "copy0_value1", **changes))
