"""Input at each limit goes through a whole command, and input past it is refused by name."""

import json
import os
import re
from importlib import import_module
from pathlib import Path

import pytest

from clef.cli.commands import main
from clef.corpora import discover, npbench
from clef.hypergraph import limits, storage
from clef.hypergraph.errors import ClefError, MalformedGraphError
from clef.hypergraph.graph import Op, Region, Wire
from clef.hypergraph.types import I64

MANUAL = Path(__file__).parents[2] / "docs" / "limits.md"
LIMITS = {name: each for name, each in vars(limits).items() if isinstance(each, limits.Limit)}
EMIT, RUN = ["emit"], ["run", "--interpret"]
RULES, TARGET = ["emit", "empty.py", "--rules"], ["emit", "empty.py", "--target"]
CONFLUENCE = ["confluence", "--timeout", "0.5"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty.py").touch()


def test_the_manual_gives_every_limit_with_its_value():
    rows = re.findall(r"\| ([\d,]+)( [KM]iB)? \| `([\w.]+)` \|$", MANUAL.read_text(), re.MULTILINE)
    units = {"": 1, " KiB": 1 << 10, " MiB": 1 << 20}
    stated = {name: int(number.replace(",", "")) * units[unit] for number, unit, name in rows}
    actual = {name: limit.most for name, limit in LIMITS.items()}
    for module, _, name in (each.rpartition(".") for each in stated if "." in each):
        actual[f"{module}.{name}"] = getattr(import_module(f"clef.{module}"), name)
    assert stated == actual


@pytest.mark.parametrize(
    ("command", "name", "limit"),
    [
        *((EMIT, f"a.{each}", "SOURCE_BYTES") for each in ("py", "clef", "bril", "in", "hvm")),
        (EMIT, "a.json", "BRIL_JSON_BYTES"),
        (EMIT, "a.mlir", "MLIR_BYTES"),
        (RULES, "a.egg", "RULES_BYTES"),
        (["prove"], "a.egg", "RULES_BYTES"),
        (["confluence"], "a.egg", "RULES_BYTES"),
        (["confluence"], "a.ari", "RULES_BYTES"),
        (TARGET, "a.toml", "DESCRIPTION_BYTES"),
        pytest.param(["extract"], "a.json", "GRAPH_BYTES", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_an_endless_file_is_refused(command, name, limit, capfd):
    Path(name).symlink_to("/dev/zero")
    assert main([*command, name]) == 2
    assert capfd.readouterr().err == f"clef: error: {name}: {LIMITS[limit]}\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [(RUN, "a.py"), (RULES, "a.egg"), (["prove"], "a.egg"), (TARGET, "a.toml")],
    ids=str,
)
def test_what_is_read_twice_is_no_pipe(command, name, capfd):
    os.mkfifo(name)
    assert main([*command, name]) == 2
    assert f"{name}: this is read more than once" in capfd.readouterr().err


def each(pattern, count):
    return "".join(pattern.format(k=k, next=k + 1) for k in range(count))


def lists(depth):
    return "[" * depth + "]" * depth


def clef(expression):
    return f'let x = Array.sum [| 1; 2 |]\nlet y = {expression}\nprintfn "%d" y'


def inpla(body):
    return f"f(r) >< (int x) => {body}; f(r) ~ 1; r;"


def attribute(value):
    return f'"own.op"() {{a = {value}}} : () -> ()'


def files_in_use(count):
    for number in range(1, count):
        Path(f"{number}.in").write_text(f'use "{number - 1}.in";' * (number > 1))
    return f'use "{count - 1}.in";'


def bases(count):
    for number in range(1, count):
        base = Path(f"{number - 1}").absolute() if number > 1 else "cpu"
        Path(f"{number}.toml").write_text(f'base = "{base}"')
    return f'base = "{Path(str(count - 1)).absolute()}"'


def includes(count):
    Path("empty.egg").touch()
    return '(include "empty.egg")' * count


# The limit, the file's suffix, the commands, and the text that measures a given amount.
SHAPES = {
    "negations": ("CLEF_NESTING", "clef", [EMIT, RUN], lambda n: clef("- " * (n - 3) + "x")),
    "pointers": (
        "BRIL_POINTERS", "bril", [EMIT, RUN],
        lambda n: f"@main {{ n: int = const 1; p: {'ptr<' * n}int{'>' * n} = alloc n; free p; }}",
    ),
    "loops": (
        "BRIL_LOOPS", "bril", [EMIT, RUN],
        lambda n: "@main { c: bool = const false;" + each(".in{k}: print c;", n)
        + "".join(f"br c .in{k} .out{k}; .out{k}:" for k in reversed(range(n))) + "}",
    ),
    "bril data": (
        "DATA_NESTING", "json", [EMIT],
        lambda n: f'{{"functions": [{{"name": "main"}}], "more": {lists(n - 1)}}}',
    ),
    "e-graph data": (
        "DATA_NESTING", "json", [["extract"]],
        lambda n: '{"nodes": {"a": {"op": "a", "eclass": "A"}}, "root_eclasses": ["A"], '
        f'"more": {"[" * (n - 1)}0{"]" * (n - 1)}}}',
    ),
    "operators": ("INPLA_OPERATORS", "in", [EMIT, RUN], lambda n: inpla("r ~ x+x" + "+x" * n)),
    "files": ("INPLA_FILES", "in", [RUN], files_in_use),
    "number": ("HVM_NUMBER", "hvm", [RUN], lambda n: "@main = " + "0" * n),
    "regions": (
        "MLIR_NESTING", "mlir", [EMIT],
        lambda n: "func.func @f(%c: i1) {" + "scf.if %c {" * (n - 2) + '"own.op"() : () -> ()'
        + "}" * (n - 2) + "return }",
    ),
    "aliases": (
        "MLIR_NESTING", "mlir", [EMIT],
        lambda n: "#a0 = 0\n" + each("#a{next} =\n [#a{k}]\n", n - 1) + attribute(f"#a{n - 1}"),
    ),
    "signs": (
        "MLIR_OPERATORS", "mlir", [EMIT],
        lambda n: attribute(f"affine_map<(i) -> ({'- ' * n}i)>"),
    ),
    "digits": ("MLIR_NUMBER", "mlir", [EMIT], lambda n: attribute(f"0x{'f' * n} : i20000")),
    "rule": (
        "EGG_NESTING", "egg", [RULES, ["prove"], CONFLUENCE],
        lambda n: f"(rewrite {'(NegF t ' * (n - 2)}(NegF t x){')' * (n - 2)} (NegF t x))",
    ),
    "includes": ("EGG_INCLUDES", "egg", [["confluence"]], includes),
    "scopes": ("EGG_SCOPES", "egg", [["confluence"]], lambda n: f"(push {n})"),
    "term": (
        "ARI_NESTING", "ari", [CONFLUENCE],
        lambda n: f"(format TRS) (fun f 1) (rule {'(f ' * n}x{')' * n} x)",
    ),
    "bases": ("TARGET_BASES", "toml", [TARGET], bases),
}  # fmt: skip
SLOW_SHAPES = {
    "chain": ("CLEF_CHAIN", "clef", [EMIT, RUN], lambda n: clef("x" + " + x" * n)),
    "elif": (
        "CLEF_ARMS", "clef", [EMIT, RUN],
        lambda n: clef(each("if x = {k} then {next} else ", n) + "0"),
    ),
    "match": (
        "CLEF_ARMS", "clef", [RUN],
        lambda n: clef("match x with " + each("| {k} -> {next} ", n - 1) + "| _ -> 0"),
    ),
    "conditions": (
        "INPLA_CONDITIONS", "in", [EMIT, RUN],
        lambda n: inpla(each("if x > {k} then ", n) + "r ~ 1" + " else r ~ 2" * n),
    ),
}  # fmt: skip


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "shape", [*SHAPES, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_SHAPES)]
)
def test_input_at_the_limit_works(shape):
    limit, suffix, commands, text = (SHAPES | SLOW_SHAPES)[shape]
    Path(f"a.{suffix}").write_text(text(LIMITS[limit].most))
    assert [main([*command, f"a.{suffix}"]) for command in commands] == [0] * len(commands)


@pytest.mark.parametrize("shape", SHAPES | SLOW_SHAPES)
def test_input_past_the_limit_is_refused(shape, capfd):
    limit, suffix, commands, text = (SHAPES | SLOW_SHAPES)[shape]
    Path(f"a.{suffix}").write_text(text(LIMITS[limit].most + 1))
    assert main([*commands[0], f"a.{suffix}"]) == 2
    place = rf"\.{suffix}" + ("" if shape == "bases" else r":\d+:\d+")
    assert re.search(f"{place}: {re.escape(str(LIMITS[limit]))}", capfd.readouterr().err)


@pytest.mark.slow
def test_nesting_that_no_one_limit_bounds_is_refused(capfd):
    chain = each("if x = {k} then {next} else ", limits.CLEF_ARMS.most)
    Path("a.clef").write_text(clef(f"{chain}x + ({chain}x + ({chain}0))"))
    assert main([*EMIT, "a.clef"]) == 2
    assert re.search(r"a\.clef:2:\d+: branches or loops are nested too", capfd.readouterr().err)


def test_captures_are_found_at_any_depth():
    outer = Wire(I64)
    region = Region((), (), (outer,))
    for _ in range(limits.REGION_NESTING.most):
        region = Region((), (Op("own.op", regions=(region,)),), ())
    assert region.captures == (outer,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"a = {lists(100_000)}", "1:205: the data is nested too deeply"),
        ("a" + ".'b'" * 50_000 + " = 1", "1:2: the data is nested too deeply"),
        ('base = "abacus"', "base: 'abacus' is not one of .*cpu"),
        (f'base = "cpu"\nchunks = {1 << 64}', "chunks: .*less than or equal"),
    ],
    ids=range(4),
)
def test_a_target_is_bounded(text, cause, capfd):
    Path("a.toml").write_text(text)
    assert main([*TARGET, "a.toml"]) == 2
    assert re.search(cause, capfd.readouterr().err)


def stored(regions, wires):
    heading = {"format": "clef-hypergraph", "version": 1, "script": True, "scheduled": False}
    tables = {"wires": wires, "locations": [["a", 1, 1]], "regions": regions, "failures": []}
    return json.dumps(heading | tables | {"functions": [["f", len(regions) - 1, {}]]})


def nested_regions(depth, uses=1, wires=()):
    ops = [[], *([["own.op", [], [], {}, [at] * uses, 0]] for at in range(depth - 1))]
    return stored([["acyclic", [], each, []] for each in ops], wires)


@pytest.mark.slow
def test_regions_in_a_hypergraph_file_are_bounded():
    assert storage.loads(nested_regions(limits.REGION_NESTING.most)).functions
    with pytest.raises(MalformedGraphError, match=str(limits.REGION_NESTING)):
        storage.loads(nested_regions(limits.REGION_NESTING.most + 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nested_regions(60, uses=2), "region 0 is used twice"),
        (nested_regions(1, wires=["buffer<" * 100_000]), "nested too deeply"),
        (nested_regions(1, wires=["array<99999999999xi64>"]), "more than 64 axes"),
    ],
    ids=range(3),
)
def test_a_small_hypergraph_file_is_a_small_graph(text, cause):
    with pytest.raises(MalformedGraphError, match=cause):
        storage.loads(text)


def test_a_description_of_npbench_is_bounded():
    (path := Path("a.json")).write_text(lists(1000))
    with pytest.raises(ClefError, match=f"1:201: {limits.DATA_NESTING}"):
        npbench.read(path)
    path.write_text(" " * (limits.DESCRIPTION_BYTES.most + 1))
    with pytest.raises(ClefError, match=str(limits.DESCRIPTION_BYTES)):
        npbench.read(path)


def test_a_search_for_programs_opens_no_pipe_or_device_and_hides_no_broken_program():
    for suffix in ("py", "in", "json"):
        os.mkfifo(f"pipe.{suffix}")
        Path(f"endless.{suffix}").symlink_to("/dev/zero")
    Path("dangling.in").symlink_to("nowhere")
    Path("deep.json").write_text('{"functions": ' + "[" * 100_000)
    Path("other.json").write_text("[" * 100_000 + '"functions"')
    assert [entry.name for entry in discover([Path()])] == ["deep", "empty"]
