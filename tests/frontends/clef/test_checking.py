"""Inference, desugaring, and what is said about bad programs.

Every program that is accepted here also has its core typed again from scratch, by `Retyping`.
"""

import io
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from itertools import repeat
from textwrap import dedent

import pytest

from clef.frontends.clef import core
from clef.frontends.clef.checking import check
from clef.frontends.clef.checking.printing import show
from clef.frontends.clef.checking.unification import GENERIC, member_types
from clef.frontends.clef.diagnostics import Source
from clef.frontends.clef.evaluation import evaluate
from clef.frontends.clef.types import (
    BOOL,
    CHAR,
    INT,
    STRING,
    UNIT,
    Applied,
    Type,
    Variable,
    function_type,
    resolved,
    variables_in,
)
from clef.hypergraph.errors import Refusal


def is_instance(general: Type, instance: Type, chosen: dict[Variable, Type] | None = None) -> bool:
    """Without `chosen`, they have to be the same type."""
    general, instance = resolved(general), resolved(instance)
    if isinstance(general, Variable):
        if chosen is None or general.level != GENERIC:
            return general is instance
        return is_instance(chosen.setdefault(general, instance), instance)
    return (
        isinstance(instance, Applied)
        and (general.head, len(general.arguments)) == (instance.head, len(instance.arguments))
        and all(map(is_instance, general.arguments, instance.arguments, repeat(chosen)))
    )


def applied(type_: Type) -> Applied:
    found = resolved(type_)
    assert isinstance(found, Applied)
    return found


class Retyping:
    """Asserts the invariants of `core`: types, scopes, and where a coroutine may pause."""

    def __init__(self, library: core.Library) -> None:
        self.request = library.request
        self.generic = {*library.externs, *library.values.values()}

    def has(self, node: core.Expression, type_: Type, scope: set, around: Applied | None) -> None:
        found = self.type(node, scope, around)
        assert is_instance(found, type_), (show(found), show(type_), node)

    def pattern(self, pattern: core.Pattern, type_: Type, scope: set) -> None:
        match pattern:
            case core.Literal():
                assert is_instance(pattern.type, type_)
            case core.Named(binder, inner):
                assert is_instance(binder.type, type_)
                scope.add(binder)
                self.pattern(inner, type_, scope)
            case core.Parts(case, parts):
                for part, each in zip(parts, member_types(applied(type_), case), strict=True):
                    self.pattern(part, each, scope)
            case core.Elements(parts):
                for part in parts:
                    self.pattern(part, applied(type_).arguments[0], scope)
            case core.Contents(inner):
                self.pattern(inner, applied(type_).arguments[0], scope)
            case core.Either(alternatives):
                sides: list[set] = [set() for _ in alternatives]
                for each, side in zip(alternatives, sides, strict=True):
                    self.pattern(each, type_, side)
                    assert side == sides[0]
                scope |= sides[0]

    def statement(self, node: core.Bind | core.Define, scope: set, around: Applied | None) -> None:
        if isinstance(node, core.Bind):
            found = self.type(node.value, scope, around)
            if node.binder:
                assert is_instance(found, node.binder.type)
                assert not isinstance(node.value, core.Lambda)
                scope.add(node.binder)
            return
        binders = {binder for binder, _ in node.definitions}
        for binder, value in node.definitions:
            self.has(value, binder.type, scope | binders if node.is_recursive else scope, None)
        self.generic |= binders
        scope |= binders

    def type(self, node: core.Expression, scope: set, around: Applied | None) -> Type:
        match node:
            case core.Use(binder, type_):
                assert binder in scope or binder.location.file.startswith(core.PRELUDE), binder
                assert is_instance(binder.type, type_, {} if binder in self.generic else None)
            case core.Lambda(parameters, body):
                result = self.type(body, scope | set(parameters), None)
                assert is_instance(function_type(*(p.type for p in parameters), result), node.type)
            case core.Apply(function, arguments):
                result = self.type(function, scope, around)
                for each in arguments:
                    parameter, result = applied(result).arguments
                    self.has(each, parameter, scope, around)
                return result
            case core.Block(statements, last):
                scope = set(scope)
                for statement in statements:
                    self.statement(statement, scope, around)
                return self.type(last, scope, around)
            case core.If(condition, then, otherwise):
                self.has(condition, BOOL, scope, around)
                self.has(otherwise, result := self.type(then, scope, around), scope, around)
                return result
            case core.Match(value, clauses):
                assert clauses[-1].guard is None
                matched, results = self.type(value, scope, around), []
                for clause in clauses:
                    self.pattern(clause.pattern, matched, inner := set(scope))
                    if clause.guard:
                        self.has(clause.guard, BOOL, inner, around)
                    results.append(self.type(clause.body, inner, around))
                    assert is_instance(results[0], results[-1])
                return results[0]
            case core.While(condition, body):
                self.has(condition, BOOL, scope, around)
                self.has(body, UNIT, scope, around)
                return UNIT
            case core.ForEach(binder, source, body):
                whole = resolved(self.type(source, scope, around))
                if isinstance(whole, Variable):
                    assert whole.element and is_instance(whole.element, binder.type)
                else:
                    assert is_instance(CHAR if whole == STRING else whole.arguments[0], binder.type)
                self.has(body, UNIT, scope | {binder}, around)
                return UNIT
            case core.Construct(type_, case, parts):
                for part, held in zip(parts, member_types(applied(type_), case), strict=True):
                    self.has(part, held, scope, around)
            case core.Field(value, position):
                return member_types(applied(self.type(value, scope, around)), 0)[position]
            case core.ArrayOf(type_, elements):
                for each in elements:
                    self.has(each, applied(type_).arguments[0], scope, around)
            case core.Coroutine(body, type_):
                own = applied(type_)
                self.has(body, UNIT if own.head == "seq" else own.arguments[0], scope, own)
            case core.Suspend(value):
                assert around
                given = around.arguments[0] if around.head == "seq" else self.request
                self.has(value, given, scope, around)
                return UNIT
            case core.Await(value):
                other = applied(self.type(value, scope, around))
                assert around and other.head == around.head
                assert other.head != "seq" or is_instance(other, around)
                return UNIT if other.head == "seq" else other.arguments[0]
        return node.type


def checked(text: str) -> core.Program:
    program = check(Source("test.clef", dedent(text)))
    Retyping(program.library).has(program.body, INT, set(), None)
    return program


def definitions(text: str) -> dict[str, tuple[core.Binder, core.Expression]]:
    body = checked(text).body
    assert isinstance(body, core.Block)
    pairs = [
        pair
        for each in body.statements
        for pair in (
            each.definitions if isinstance(each, core.Define) else [(each.binder, each.value)]
        )
    ]
    return {binder.name: (binder, value) for binder, value in pairs if binder}


def nodes(node: object) -> Iterator[object]:
    if isinstance(node, tuple) and not isinstance(node, Applied):
        for each in node:
            yield from nodes(each)
    elif is_dataclass(node) and not isinstance(node, core.Binder | Variable):
        yield node
        for field in fields(node):
            yield from nodes(getattr(node, field.name))


def calls(text: str) -> list[str]:
    """The functions that `it` applies, outermost first."""
    found = (each for each in nodes(definitions(text)["it"][1]) if isinstance(each, core.Apply))
    return [each.function.binder.name for each in found if isinstance(each.function, core.Use)]


def output(text: str) -> str:
    out, err = io.BytesIO(), io.BytesIO()
    program = checked(text)
    assert program.warnings == ()
    assert evaluate(program, [], io.BytesIO(), out, err) == 0, err.getvalue()
    return out.getvalue().decode()


def refusal(text: str) -> Refusal:
    with pytest.raises(Refusal) as caught:
        check(Source("test.clef", text))
    return caught.value


def test_the_core_of_the_prelude_is_well_typed() -> None:
    library = checked("()").library
    retyping, scope = Retyping(library), set[core.Binder]()
    for statement in library.statements:
        retyping.statement(statement, scope, None)
    for extern, overloads in library.externs.items():
        assert all(is_instance(extern.type, each.type, {}) for each in overloads), extern.name


def test_a_program_has_no_unknown_of_the_prelude_to_solve() -> None:
    for name, binder in checked("()").library.values.items():
        assert all(each.level == GENERIC for each in variables_in(binder.type)), name


POINT = "type Point = { X: int; Y: int }\n"
SHAPE = "type Shape = Circle of radius: float | Box of w: float * h: float | Dot\n"


@pytest.mark.parametrize(
    ("text", "type_"),
    [
        ("let it f g x = g (f x)", "('a -> 'b) -> ('b -> 'c) -> 'a -> 'c"),
        ("let same x = x\nlet it = same 1, same true", "int * bool"),
        (
            'let add a b = a + b\nlet it = add 1 2, add 1.0 2.0, add "" ""',
            'int * float * string',
        ),
        ("let none = []\nlet it = 1 :: none, 'c' :: none", "int list * char list"),
        ("let it = ref []\nit := [1.0]", "float list ref"),
        ("let it x = let inner y = x in inner 1, inner true", "'a -> 'a * 'a"),
        ("let it (x: 'a) (y: 'a) = x + 1", "int -> int -> int"),
        ("let rec it n = if n = 0 then [||] else other n\nand other n = it (n - 1)", "int -> 'a[]"),
        ("let it xs = xs.Length", "#seq<'a> -> int"),
        ("let it xs = xs.[0] + 1", "int[] -> int"),
        ("let it s = s.ToUpper().Trim()", "string -> string"),
        ("let it = Seq.map (fun x -> x + 1)\nlet a = it [1], it [|2|]", "seq<int> -> seq<int>"),
        ("let f (a: seq<int>) = 1\nlet it = List.map f [[1]]", "int list"),
        ("let f (n, a: seq<char>) = n\nlet it = List.map f [1, \"ab\"]", "int list"),
        ("let it : seq<int> = if true then [1] else [|2|]", "seq<int>"),
        ("type Bag = { Items: seq<int> }\nlet it = { Items = [1 .. 3] }.Items", "seq<int>"),
        ("let it = Array.zeroCreate<float> 3", "float[]"),
        ("let it = async { do! Async.Sleep 1 }", "Async<unit>"),
        ("let it c = async { if c then failwith \"no\" else return 1 }", "bool -> Async<int>"),
        ("let it = sprintf \"%d %s %5.1f %A\"", "int -> string -> float -> 'a -> string"),
        ("let it c : float = failwithf \"%c\" c", "char -> float"),
        ("let it = Ok (Some 1)", "Result<int option, 'a>"),
        ("let it = lazy (fun (x: int64) -> x)", "Lazy<int -> int>"),
        ("let it xs = [ for x in xs do x ]", "#seq<'a> -> 'a list"),
        (POINT + "let it p = p.X", "Point -> int"),
        (
            POINT + 'type Line = { X: float }\n'
            'let it ps = List.map (fun p -> p.X) (ps: Point list)',
            'Point list -> int list',
        ),
        (POINT + "type Space = { X: int; Y: int; Z: int }\nlet it = { X = 1; Y = 2 }", "Point"),
        (SHAPE + "let it = List.map Box", "(float * float) list -> Shape list"),
        (
            "type Pair<'a> = 'a * Other<'a>\nand Other<'b> = 'b list\nlet it (p: Pair<int>) = p",
            'int * int list -> int * int list',
        ),
        ("type Only = Only\nlet it = Only", "Only"),
        (
            'module List =\n  let second xs = List.item 1 xs\nlet it = List.second (List.rev [1])',
            'int',
        ),
        ("open System\nlet it = System.Math.Sqrt 2.0 + Math.PI", "float"),
        ("open Format\nopen Parse\nlet it = float 1", "float"),
        ("[<AutoOpen>]\nmodule Inner =\n  let x = 'c'\nlet it = x", "char"),
        ("let it = System.String.Join(\",\", [1]) + String [|'a'|]", "string"),
        ("let it = async.Return 1", "Async<int>"),
    ],
)  # fmt: skip
def test_types_are_inferred(text: str, type_: str) -> None:
    assert show(definitions(text)["it"][0].type) == type_


@pytest.mark.parametrize(
    ("fetch", "publish"),
    [
        ("fetchBatch data = async { return data }", "publish rows = async { for r in rows do () }"),
        ("fetchBatch n = async { return [1 .. n] }", "publish (rows: seq<int>) = async { () }"),
        ("fetchBatch (s: seq<int>) = async { return s }", "publish (rows: int[]) = async { () }"),
        (
            'fetchBatch n = async { return Array.init n id }',
            'publish rows = async { printfn "%d" rows.Length }',
        ),
    ],
)  # fmt: skip
def test_a_query_in_an_async_takes_any_helpers(fetch: str, publish: str) -> None:
    program = f"""
        let {fetch}
        let {publish}
        let valid row = row > 0
        let score row = row * row
        let it data = async {{
            let! raw = fetchBatch data
            let scored = query {{
                for row in raw do
                where (valid row)
                select (score row) }}
            do! publish scored
        }}"""
    assert show(definitions(program)["it"][0].type).endswith("-> Async<unit>")
    assert calls(program).count("from") == program.count("seq<int>")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("let it = query { for x in [|1|] do select x }", ["map"]),
        ("let it = query { for x in [1] do\n                 where true }", ["choose"]),
        (
            'let it = query { for x in 1 .. 2 do for y in [x] do yield y }',
            ['collect', 'unit', 'map'],
        ),
        (
            'let it = query { for x in [1] do for y in [x] do count }',
            ['sum', 'each', 'each', 'add'],
        ),
        ("let it = [| for x in [1] do let y = x in yield y |]", ["fromEach"]),
        ("let it = [| for x in [1] do if true then yield x |]", ["ofSeq"]),
        ("let f (s: seq<int>) = 1\nlet it = f (seq { 1 }), f [1]", ["f", "f", "from"]),
        ("let it = [" + "0; " * 65 + "]", ["ofSeq"]),
        ("let (|>) a b = b\nlet it = 1 |> 2", ["|>"]),
    ],
)  # fmt: skip
def test_sugar_becomes_these_calls(text: str, names: list[str]) -> None:
    assert calls(text) == names


def test_a_call_after_a_pipe_is_direct_and_last() -> None:
    _, value = definitions("let rec it a b : int = b + 1 |> it a")["it"]
    match value:
        case core.Lambda([_, _], core.Block([core.Bind()], core.Apply(core.Use(), [_, _], place))):
            assert place.column == 33
        case _:
            pytest.fail(str(value))


@pytest.mark.parametrize(("body", "kind"), [("0", core.ArrayOf), ("argv.Length", core.Apply)])
def test_arguments_are_only_fetched_if_they_are_used(body: str, kind: type) -> None:
    main = checked(f"[<EntryPoint>]\nlet main argv = {body}").body
    assert isinstance(main, core.Block) and isinstance(main.result, core.Apply)
    assert isinstance(main.result.arguments[0], kind)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (
            'printf "%5d|%-5s|%05d|%+.1f|%x|%%|%b|%c" 1 "a" -2 2.5 255 true \'c\'',
            '    1|a    |-0002|+2.5|ff|%|true|c',
        ),
        (
            'printf $"{-5:D3} {1234:N0} {2:F1} {255:X4} {0.5,6:F2} {1,-3}| %03d{7}"',
            '-005 1,234 2.0 00FF   0.50 1  | 007',
        ),
        ('let say = printf "%s%d" (printf "once "; "n")\n[1; 2] |> List.iter say', "once n1n2"),
        (POINT + 'let p = { Y = (printf "y"; 1); X = (printf "x"; 2) }\nprintf "%d" p.X', "yx2"),
        (
            'type C = { mutable N: int; M: int }\n'
            'let a = { N = 1; M = 0 }\n'
            'let b = { a with M = 1 }\n'
            'b.N <- 2\n'
            'let { N = n } = a\n'
            'printf "%d%d" n b.N',
            '12',
        ),
        ('let mutable a, b = 1, 2\nlet bump () = a <- a + b\nbump ()\nprintf "%d" a', "3"),
        (
            SHAPE + 'match Box (h = 1.0, w = 2.0) with\n'
            '| Box (w = x) | Circle x -> printf "%g" x\n'
            '| Dot -> ()',
            '2',
        ),
        (
            'type Id = Id of int * string\n'
            'let (Id (n, s)) = Id (1, "a")\n'
            'let f (Id (m, _)) = m\n'
            'printf "%d%s%d" n s (f (Id (2, s)))',
            '1a2',
        ),
        (
            '[<Literal>]\n'
            'let Two = 2\n'
            'printf "%A" [ for n in 1 .. 2 -> match n with Two -> "y" | _ -> "n" ]',
            '["n"; "y"]',
        ),
        ('printf "%A" [ 1; if false then 2\n              yield! 4 .. 5 ]', "[1; 4; 5]"),
        (
            'let f (n: int) = printf "once "; fun (s: seq<int>) -> Seq.sum s\n'
            'let g = f 1\n'
            'printf "%d" (g [1] + g [|2|])',
            'once 3',
        ),
        (
            'printf "%A" (query { for a in 1 .. 3 do\n'
            '                     where (a <> 2)\n'
            '                     for b in "x" do () })',
            "[|(1, 'x'); (3, 'x')|]",
        ),
        (
            'printf "%d" (query { for a in [3; 1; 2] do\n'
            '                     let b = a * 2\n'
            '                     minBy (b + 1) })',
            '3',
        ),
        (
            'let job = async {\n'
            '  if true then return ()\n'
            '  printf "on "\n'
            '  return! async.Return 1 }\n'
            'printf "%d" (Async.RunSynchronously job)',
            'on 1',
        ),
        ('let s = "hello"\nprintf "%s %s %c" (s.Substring(1, 2)) s.[3..] s[0]', "el lo h"),
        ('(1, 2) ||> printf "%d%d"\nprintf "%d" <| 1 + 2\nlet main _ = printf "never"', "123"),
    ],
)  # fmt: skip
def test_sugar_keeps_its_meaning(text: str, printed: str) -> None:
    assert output(text) == printed


# The error has to point at what follows the §.
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let x = 1.0 + §2", "expected float, found int; convert it with `float`"),
        ("let x : int list = [1; §\"a\"]", "expected int, found string"),
        ("let x = if true then [|\"a\"|] else §fun a -> a", "expected string[], found 'a -> 'a"),
        ("let x = [1] |> List.map (fun n -> n + §'c')", "expected int, found char"),
        ("let x = §true + false", "expected int, float or string, found bool"),
        ("let x = §not = not", "does not support equality"),
        ("type F = { Run: int -> int }\nlet f (a: F) = §a < a", "F does not support comparison"),
        ("for x in §3 do ()", "int is not an array, a list, a string or a seq"),
        ("let f x = x §x", "infinite type"),
        ("let r = ref []\nr := [1]\nr := [§true]", "expected int, found bool"),
        ("let f g = g 1, g §true", "expected int, found bool"),
        ("let total = 1\nlet x = §totl", "unknown name `totl`; did you mean `total`?"),
        ("let x = §List.mapp id []", "`List` has no name `mapp`; did you mean `map`?"),
        ("let x = §String.lenght", "`String` has no name `lenght`"),
        ("let x = §Lst.map id []", "did you mean `List`?"),
        ("let x = §Intrinsic.addi 1 2", "unknown name `Intrinsic`"),
        ("module M =\n  let private x = 1\nlet y = §M.x", "`x` is private"),
        ("module M =\n  let x = 1\nlet y = §x", "unknown name `x`"),
        ("[<RequireQualifiedAccess>]\ntype T = A | B\nlet x = §A", "did you mean `T.A`?"),
        ("let f a = a + 1\nlet x = f 1 §2", "`f` takes 1, but is given 2"),
        (POINT + "let p = §{ X = 1 }", "missing the field `Y`"),
        (POINT + "let p = { X = 1; Y = 2; §Z = 3 }", "`Point` has no field `Z`"),
        (POINT + "let p = { X = 1; §X = 2 }", "the field `X` appears twice"),
        (POINT + "let f (p: Point) = p.§X <- 1", "`X` is not mutable"),
        ("let x = 1\n§x <- 2", "`x` is not mutable"),
        ("let s = \"a\"\nlet n = s.§Lenght", "did you mean `Length`?"),
        (SHAPE + "let s = §Box 1.0 2.0", "`Box` has 2 fields"),
        (SHAPE + "let s = §Box (1.0, 2.0, 3.0)", "has 2 fields, but is given 3"),
        (SHAPE + "let f = function §Box w -> w", "has 2 fields, but this pattern has 1"),
        (SHAPE + "let f = function Circle r | §Dot -> 1", "one lacks `r`"),
        ("let f (a, §a) = a", "`a` is bound twice"),
        ("let x = §if true then 1", "an `if` without `else` is unit"),
        ("let rec §x = x + 1", "`let rec` can only define functions"),
        ("let f (x: §byte) = x", "`byte` is not supported"),
        ("let m = §Map.empty", "`Map` is not supported"),
        ("type §T = T list", "contains itself"),
        ("type N<'a> = Z | S of §N<'a * 'a>", "can only be applied to its plain parameters"),
        ("type T = A of §'a", "'a is not a parameter"),
        ("let s = seq { List.iter (fun x -> §yield x) [1] }", "`yield` can only be used directly"),
        ("let a = async { §yield 1 }", "`yield` can only be used directly"),
        ("let f a =\n  §let! x = a\n  x", "`let!`"),
        ("let a = async {\n  return §1\n  return 2 }", "does not leave early"),
        ("let t = §task { return 1 }", "`task { }` is not supported"),
        ("let q = query { for x in [1] do §sortBy x }", "`sortBy` is not supported"),
        ("let q = query { for x in [1] do sumBy §true }", "expected int or float, found bool"),
        ("printfn \"%d\" §1.0", "expected int, found float"),
        ("printfn \"%d\" 1 §2", "the format takes 1, but is given 2"),
        ("let s = \"a\"\nprintfn §s", "needs a literal format"),
        ("printfn §\"%z\"", "'%z' is not supported"),
        ("Console.WriteLine(§\"{0}\", 1)", "interpolate"),
        ("[<EntryPoint>]\nlet main _ = §()", "expected int, found unit"),
    ],
)  # fmt: skip
def test_an_error_points_at_its_cause(text: str, message: str) -> None:
    before = text[: text.index("§")].split("\n")
    error = refusal(text.replace("§", ""))
    assert message in error.message
    assert error.location == ("test.clef", len(before), len(before[-1]) + 1)
    assert "^" in error.message.split("\n")[2]


@pytest.mark.parametrize(
    ("clauses", "example"),
    [
        ("Some 0 -> 1 | None -> 2", "Some 1"),
        ("[] -> 0 | [_] -> 1", "_ :: _ :: _"),
        ("[] -> 0 | _ :: _ :: _ -> 1", "[_]"),
        ("true, _ -> 0 | _, true -> 1", "(false, false)"),
        ("Circle _ | Dot -> 0", "Box (_, _)"),
        ("{ X = 0 } -> 0", "{ X = 1 }"),
        ("[||] -> 0", "[|_|]"),
        ('"" -> 0', '"a"'),
        ("n when n > 0 -> 0", "_"),
    ],
)
def test_an_incomplete_match_has_an_example(clauses: str, example: str) -> None:
    (warning,) = checked(f"{POINT}{SHAPE}let f = function {clauses}").warnings
    assert warning.startswith("test.clef:3:9: warning: incomplete match")
    assert f"`{example}` is not matched" in warning


def test_an_incomplete_match_fails_where_it_is_reached() -> None:
    err = io.BytesIO()
    assert evaluate(checked("let [x] = [1; 2]"), [], io.BytesIO(), io.BytesIO(), err) == 1
    assert b"MatchFailure" in err.getvalue()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let f = function true -> 0 | false -> 1 | x when x -> 2", "never reached"),
        ("let f x =\n  x = 1\n  x", "to assign, write `<-`"),
        ("let f () =\n  printfn \"%d\"\n  1", "may be missing an argument"),
        (SHAPE + "let f = function Circle _ -> 0 | Dott -> 1", "did you mean `Dot`?"),
    ],
)  # fmt: skip
def test_warnings(text: str, message: str) -> None:
    (warning,) = checked(text).warnings
    assert message in warning


def test_a_match_that_is_too_large_to_check_is_given_a_last_clause() -> None:
    rows = (["_"] * at + [v, v] + ["_"] * (38 - at) for at in range(0, 40, 2) for v in ("0", "1"))
    clauses = "".join(f"\n  | {', '.join(each)} -> 0" for each in rows)
    (warning,) = checked(f"let f = function{clauses}").warnings
    assert "COVERAGE_LIMIT" in warning


@pytest.mark.parametrize(
    "text",
    [
        "let f0 x = x, x\n" + "".join(f"let f{n + 1} x = f{n} (f{n} x)\n" for n in range(30)),
        "let a0 = 0\n" + "".join(f"let a{n + 1} = a{n}, a{n}\n" for n in range(60)),
        "let f x = x, x\nignore (" + "f (" * 40 + "1" + ")" * 41,
        "type T0 = int\n" + "".join(f"type T{n + 1} = T{n} * T{n}\n" for n in range(60)),
    ],
    ids=["functions", "values", "one expression", "abbreviations"],
)
def test_exponential_types_are_refused(text: str) -> None:
    assert "TYPE_SIZE_LIMIT" in refusal(text).message


def test_chains_of_solved_unknowns_stay_short() -> None:
    type_ = definitions("let it x = x" + " + x" * 100)["it"][0].type
    for part in applied(type_).arguments:
        links = 0
        while isinstance(part, Variable) and part.link is not None:
            part, links = part.link, links + 1
        assert links < 10


def test_a_long_block_is_flat() -> None:
    lines = "".join(f"  let x, _ = x + {n}, ()\n" for n in range(1500))
    body = check(Source("test.clef", f"let f x =\n{lines}  x")).body
    match body:
        case core.Block([core.Define([(_, core.Lambda(_, core.Block(statements, core.Use())))])]):
            assert len(statements) == 3000
        case _:
            pytest.fail("not one block")
