import json
import math
from dataclasses import astuple

import pytest
from hypothesis import given
from programs.bril import programs

from clef.frontends.bril.reading import is_bril_json, read
from clef.frontends.bril.syntax import BOOL, CHAR, FLOAT, INT, BrilType, Label
from clef.hypergraph.errors import Refusal


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")

    def write(content, suffix=".bril"):
        path = folder / f"p{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def body(program):
    return program.procedures["main"].body


def meaning(program):
    """All but the places."""

    def item(each):
        return each.name if isinstance(each, Label) else repr((each.op, *astuple(each)[2:]))

    procedures = program.procedures.values()
    return [
        (each.name, each.parameters, each.returns, [*map(item, each.body)]) for each in procedures
    ]


def refusal(path):
    with pytest.raises(Refusal) as caught:
        read(path)
    return str(caught.value).removeprefix(str(path))


def main_of(*instructions, **others):
    return {"functions": [{"name": "main", "instrs": instructions}], **others}


def test_no_word_is_reserved(written):
    text = """@main { const = const true; true: bool = id const; from = not true; struct = id from;
        ptr: ptr<ptr<int>> = alloc int; %a.b = add add id; br .const true .const; .const:
        print = call print @from; } @from(const: int): int { ret const; }"""
    items = body(read(written(text)))
    assert [each.dest for each in items[:6]] == ["const", "true", "from", "struct", "ptr", "%a.b"]
    assert items[4].type == BrilType("int", 2)
    assert (items[6].args, items[6].labels) == (("true",), ("const", "const"))
    assert (items[8].args, items[8].funcs) == (("print",), ("from",))


@pytest.mark.parametrize(
    ("text", "type_", "value"),
    [
        ("= const -9223372036854775808", INT, -(2**63)),
        (": int = const +09007199254740993", INT, 2**53 + 1),
        (": int = const 1e3", INT, 1000),
        (": float = const 1", FLOAT, 1.0),
        (": float = const -0", FLOAT, 0.0),
        ("= const -0.", FLOAT, -0.0),
        ("= const .5e1", FLOAT, 5.0),
        ("= const 1e999", FLOAT, math.inf),
        ("= const false", BOOL, 0),
        ("= const '#'", CHAR, ord("#")),
        ("= const '''", CHAR, ord("'")),
        ("= const '\\'", CHAR, ord("\\")),
        ("= const '\\0'", CHAR, 0),
        ("= const '🐱'", CHAR, 0x1F431),
    ],
)
def test_constants(written, text, type_, value):
    (constant,) = body(read(written(f"@main {{ x {text}; }} # comment")))
    assert (constant.type, repr(constant.value)) == (type_, repr(value))


def test_layout_changes_nothing(written):
    plain = read(written("# ARGS: 1 -2\n@main(a: int, b: int) {\n.l:\n  print a b;\n}\n"))
    other = "\ufeff#ARGS:\t1  -2 \r\n@main(a:int,b:int){\r\n\r\n.l :\tprint\ta\r\nb;}"
    assert meaning(read(written(other))) == meaning(plain)
    assert read(written(other)).arguments == plain.arguments
    assert plain.arguments[0] == ("1", "-2")
    assert [each.location[1:] for each in body(plain)] == [(3, 1), (4, 3)]
    assert read(written("@main {}")).arguments is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the program has no function @main"),
        ("@main {\n  nop\n}", ":3:1: syntax error: expected a name, a @function, a .label, ':'"),
        ("@main {", ":1:7: syntax error: expected a name, a .label or '}', but found the end"),
        ("@main { x = const $; }", ":1:19: syntax error: unexpected character '$'"),
        (b"@main {}\n# \xff", ":2:3: the file is not UTF-8 text"),
        ("# ARGS: '\n@main {}", ":1:1: the ARGS line cannot be split"),
        ("@main { x = mod a b; }", ":1:9: unknown opcode 'mod'"),
        ("@main { x = add a; }", ":1:9: add takes 2 arguments, not 1"),
        ("@main { x = add a 1; }", ":1:19: only const takes a literal"),
        ("@main { x = const; }", ":1:9: const takes 1 literal, not 0"),
        ("@main { x = const y; }", ":1:19: const takes a literal, not 'y'"),
        ("@main { .a: br c .a; }", ":1:13: br takes 2 labels, not 1"),
        ("@main { call; }", ":1:9: call takes 1 function, not 0"),
        ("@main { add a b; }", ":1:9: add gives a value, so it needs a destination"),
        ("@main { x = print; }", ":1:9: print gives no value"),
        ("@main { jmp .a; } @f { .a: }", ":1:9: @main has no label .a"),
        ("@main { .a:\n.a: }", ":2:1: the label .a is already defined, on line 1"),
        ("@main {}\n@main {}", ":2:1: the function @main is already defined, on line 1"),
        ("@main(a: int, a: int) {}", ":1:1: @main has two parameters named 'a'"),
        ("@main(a: ptr<int>) {}", ":1:1: the parameter 'a' of @main is a pointer"),
        ("@main(a: long) {}", ":1:10: unknown type 'long'"),
        ("@main(a: list<int>) {}", ":1:10: unknown type 'list<int>'"),
        ("@main { call @f; }", ":1:9: there is no function @f"),
        ("@main { call @main x; }", ":1:9: @main takes 0 arguments, not 1"),
        ("@main { x = call @main; }", ":1:9: @main returns nothing"),
        ("@main { call @f; } @f: int {}", ":1:9: @f returns int, so the call needs a destination"),
        ("@main { x: bool = call @f; } @f: int {}", ":1:9: @f returns int, but 'x' is declared"),
        ("@main { ret x; }", ":1:9: @main returns nothing, but this ret has 1 argument"),
        ("@f: int { ret; } @main {}", ":1:11: @f returns one int, but this ret has 0"),
        ("@main { x = const 9223372036854775808; }", ":1:9: the constant 9223372036854775808 does"),
        ("@main { x = const " + "9" * 5000 + "; }", ":1:9: the constant 999"),
        ("@main { x: int = const 1.5; }", ":1:9: the constant 1.5 does not fit the type int"),
        ("@main { x: bool = const 1; }", ":1:9: the constant 1 does not fit the type bool"),
        ("@main { x: ptr<int> = const 0; }", ":1:9: the constant 0 does not fit the type ptr<int>"),
        ("@main { x: int = alloc n; }", ":1:9: the destination of alloc needs a pointer type"),
        ("@main { x = alloc n; }", ":1:9: the destination of alloc needs a pointer type"),
        ("@main { add; x = phi a .b; }", ":1:14: the SSA extension is not supported (phi)"),
        ("@main { speculate; }", ":1:9: the speculation extension is not supported (speculate)"),
        ("@main(a: ptr<any>) {}", ":1:14: the dynamic types extension is not supported (any)"),
        ('from "a.json" import @f as @g;', ":1:1: the import extension is not supported"),
        ("@f(p: pair) {}\nstruct pair = { a: int; }", ":2:1: the struct extension is not"),
        ("@main { p: ptr<int> = const nullptr; }", ":1:29: the struct extension is not supported"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_text_that_is_refused(written, text, message):
    assert refusal(written(text)).startswith(message)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([1], 'this JSON is not a Bril program: it is not an object with a "functions" list'),
        (main_of(format=1), 'it has a "format" key'),
        (main_of(imports=[{}]), "the import extension is not supported"),
        (main_of(structs=[{}]), "the struct extension is not supported"),
        (main_of(3), '"instrs" must be a list of objects'),
        ({"functions": [{}]}, '"name" must be a string'),
        (main_of({"op": "nop"}, {}), '"op" must be a string (in @main, instruction 2)'),
        (main_of({"op": "print", "args": [1]}), '"args" must be a list of strings'),
        (main_of({"op": "id", "dest": "x", "type": 3}), "a type must be a string"),
        (main_of({"op": "const", "dest": "x"}), '"value" must be a number'),
        (main_of({"op": "const", "dest": "x", "value": "ab"}), "does not fit the type char"),
        (main_of({"op": "const", "dest": "x", "value": "\ud800"}), "does not fit the type char"),
        (main_of({"op": "const", "value": 1}), "const gives a value, so it needs a destination"),
        (main_of({"op": "undef"}), "not supported (undef) (in @main, instruction 1)"),
    ],
)
def test_json_that_is_refused(written, document, message):
    assert message in refusal(written(json.dumps(document), ".json"))


def test_files_that_cannot_be_read(written, tmp_path):
    assert refusal(tmp_path / "absent.bril").startswith(": cannot read the file: No such file")
    assert refusal(written("{\n  ]", ".json")).startswith(":2:3: the file is not valid JSON")
    assert "nested too deeply" in refusal(written("[" * 1_000_000, ".json"))


def test_places_in_json(written):
    def places(*instructions, **layout):
        text = json.dumps(main_of(*instructions), **layout)
        return [each.location[1:] for each in body(read(written(text, ".json")))]

    label, placed = {"label": '"{'}, {"op": "nop", "pos": {"row": 7, "col": 3}}
    assert places(label, {"op": "nop"}, indent=1) == [(6, 5), (9, 5)]
    assert places(label, {"op": "nop"}) == [(2, 1), (3, 1)]
    assert places(placed, placed) == [(7, 3), (7, 4)]


@pytest.mark.parametrize(
    ("content", "meant"),
    [
        ('\ufeff{"functions": [3]}', True),
        ('{"functions": [], "format": 1}', False),
        ('{"functions": {}}', False),
        ("[]", False),
        ("{", False),
        (b"\xff", False),
    ],
)
def test_which_json_is_meant_as_bril(written, content, meant):
    assert is_bril_json(written(content, ".json")) is meant


@given(programs())
def test_the_notations_agree(written, case):
    program = read(written(case.text))
    assert meaning(program) == meaning(read(written(case.json, ".json")))
    assert program.arguments[0] == case.words[0]
