"""Text to surface trees. Most tests say that a text means what a fully bracketed one does."""

import random
import re

import pytest

from clef.frontends.clef import syntax
from clef.frontends.clef.core import PRELUDE
from clef.frontends.clef.diagnostics import LONGEST_EXCERPT, Source
from clef.frontends.clef.parsing import parse
from clef.hypergraph.errors import Location, Refusal
from clef.hypergraph.limits import CLEF_CHAIN, CLEF_NESTING


def declarations(text: str, name: str = "t.clef") -> tuple[syntax.Declaration, ...]:
    return parse(Source(name, text)).declarations


def only(text: str) -> syntax.Declaration:
    (declaration,) = declarations(text)
    return declaration


def refusal(text: str) -> Refusal:
    with pytest.raises(Refusal) as caught:
        declarations(text)
    return caught.value


def rows(table: str) -> list[tuple[str, ...]]:
    return [tuple(map(str.strip, row.split(" ≡ "))) for row in table.strip().split("\n")]


GROUPINGS = rows(r"""
a + b * c - d ≡ (a + (b * c)) - d
a ** b ** c * d ≡ (a ** (b ** c)) * d
a :: b :: c @ d @ e ≡ (a :: (b :: c)) @ (d @ e)
a || b && c = d ≡ a || (b && (c = d))
a |> f >> g <| b ≡ ((a |> f) >> g) <| b
a &&& 1 <<< 2 = b ^^^ c ≡ ((a &&& 1) <<< 2) = (b ^^^ c)
a +. b *. c .* d <+> e ≡ (a +. ((b *. c) .* d)) <+> e
a, b ||> f ≡ a, (b ||> f)
r := !r + 1, 2 ≡ r := (((!r) + 1), 2)
a.[i] <- x, y ≡ (a.[i]) <- (x, y)
not a && f ~~~b !c.D ≡ (not a) && (f (~~~b) (!(c.D)))
f -1 -x ≡ f (-1) (-x)
f-1 ≡ f - 1
-f x * - y ** z ≡ (-(f x)) * ((-y) ** z)
f(x).Y(z) ≡ ((f x).Y) z
g f(x) (a)(b) ≡ g (f x) a b
Math.Max(a, b) ≡ Math.Max (a, b)
f a[i][j] [k] ≡ f ((a.[i]).[j]) ([k])
List.sum[1; 2] ≡ List.sum [1; 2]
List.map (f)[1..3] ≡ List.map f [1..3]
a[i..] ≡ a.[i ..]
[10..-1..0] ≡ [10 .. (-1) .. 0]
[|1.0..2.|] ≡ [| 1.0 .. 2.0 |]
Seq.sum {1..n} ≡ Seq.sum (seq { 1 .. n })
i<n && j>0 ≡ (i < n) && (j > 0)
(a<b, c>d) ≡ (a < b), (c > d)
f (a<b) (c>d) ≡ f (a < b) (c > d)
empty<list<list<int>>> x ≡ (empty<int list list>) x
fold (*) 1 (* a (* nested "*)" *) comment *) xs // more ≡ fold ( * ) 1 xs
a + if b then c else d + e ≡ a + (if b then c else (d + e))
if a then b else if c then d else e ≡ if a then b elif c then d else e
if a then if b then c else d ≡ if a then (if b then c else d)
if a then b; c ≡ if a then (b; c)
f <| fun x -> x, 1 ≡ f <| (fun x -> (x, 1))
(x <- 1; y <- 2) ≡ ((x <- 1); (y <- 2))
begin a; b end ≡ (a; b)
(let a = 1 in let b = 2 in a + b) ≡ (let a = (1) in let b = (2) in (a + b))
lazy f x |> g ≡ (lazy (f x)) |> g
for i = 1 to n do f i done ≡ for i in 1..n do f i
for i = n downto 0 do f i ≡ for i in n .. -1 .. 0 do f i
[for x in xs -> x, 1] ≡ [for x in xs do yield (x, 1)]
{ A = if a then 1 else 2; M.B = fun x -> x; } ≡ { A = (if a then 1 else 2); M.B = (fun x -> x) }
f { g r with A = 1 } ≡ f ({ (g r) with A = 1 })
async { let! x = a; do! b; return x } ≡ async { let! x = (a) in (do! b); return x }
query { for x in xs do where (p x); select x } ≡ query { for x in xs do (where (p x); select x) }
function A | B as c -> 1 ≡ function | ((A | B) as c) -> 1
function Some x :: y :: _, -1 -> 1 ≡ function (((Some x) :: (y :: _)), (-1)) -> 1
function (A as a, b) -> 1 ≡ function ((A as a), b) -> 1
function R (w = a, h = b) -> 1 ≡ function R (w = a; h = b) -> 1
fun (a: int, b: 'b) -> a ≡ fun ((a: int), (b: 'b)) -> a
(x: a * b list -> c[] -> d) ≡ (x: (a * (list<b>)) -> (array<c> -> d))
(x: (a, b) Map option) ≡ (x: option<Map<a,b>>)
let x:list<int>=[] ≡ let x : int list = []
let a, b = f x ≡ let (a, b) = f x
let private inline f x = x ≡ let inline private f x = x
type 'a T = A | B of 'a ≡ type T<'a> = | A | B of 'a
``x`` ≡ x
{A=$"a"+@"b";B=-1} ≡ { A = $"a" + "b"; B = -1 }
""")


@pytest.mark.parametrize(("text", "explicit"), GROUPINGS)
def test_grouping(text: str, explicit: str) -> None:
    assert only(text) == only(explicit)


@pytest.mark.parametrize(
    ("one", "other"),
    [("f -1", "f - 1"), ("a[i]", "a [i]"), ("f a b", "f (a b)"), ("f<a> b", "f < a > b")],
)
def test_spacing_that_matters(one: str, other: str) -> None:
    assert only(one) != only(other)


# Each has its lines, then what they mean on one line.
LAYOUTS = """
let f x =
    let y =
        g x
            1
    h y
    -y
≡ let f x = (let y = g x 1 in h y; (-y))
let x =
       a
     + b
    |> f
≡ let x = a + b |> f
let x = xs
    |> f
    |> g
≡ let x = xs |> f |> g
let x = a +
    f b *
    c
≡ let x = a + f b * c
let x =
    match a with
    | A -> 1
    | B ->
        2
    |> f
≡ let x = (match a with A -> 1 | B -> 2) |> f
xs
|> fun x -> x
|> g
≡ xs |> (fun x -> x) |> g
xs |> List.fold (fun a b ->
    f a
    b
) 0
≡ xs |> List.fold (fun a b -> f a; b) 0
let x = xs |> List.map (function
    | A -> 1
    | B -> 2)
≡ let x = xs |> List.map (function A -> 1 | B -> 2)
let f = function
| A
| B -> 1
| C when a
         && b -> 2
≡ let f = function A | B -> 1 | C when a && b -> 2
match a with
| A ->
    match b with
    | X -> 1
    | Y -> 2
| B -> match c with
       | X -> 3
| C -> 4
≡ match a with A -> (match b with X -> 1 | Y -> 2) | B -> (match c with X -> 3) | C -> 4
match
    a
with
    A -> 1
  | B -> 2
≡ match a with A -> 1 | B -> 2
if a then
    if b then c
else d
≡ if a then (if b then c) else d
if a
   && b
then c
elif d then e
else if f then
    g
else
    h
    i
≡ if a && b then c elif d then e elif f then g else (h; i)
let f x =
    if a then 0 else
    let y = 1
    y
≡ let f x = if a then 0 else (let y = 1 in y)
let x = if a then
            b
        else c
≡ let x = if a then b else c
let f () =
    while a do
        for x in xs do
            g x
        done
        h ();
    i
≡ let f () = (while a do ((for x in xs do g x); h ())); i
let xs = [
    f a
        b
    -1; 2
    3, 4
]
≡ let xs = [f a b; (-1); 2; (3, 4)]
let xs = [| 1; 2;
    3; 4
    5 |]
≡ let xs = [|1; 2; 3; 4; 5|]
let r = { r with
            A =
                let y = 1
                y
            B = fun x -> x
            C = f a
                  b }
≡ let r = { r with A = (let y = 1 in y); B = (fun x -> x); C = f a b }
f(
    a,
    b
)
≡ f (a, b)
let s =
    text
        .Trim()
        .Length
≡ let s = text.Trim().Length
let f () =
    x <-
        let y = 1
        y
    g <|
        match x with
        | A -> 1
    z
≡ let f () = x <- (let y = 1 in y); g <| (match x with A -> 1); z
let f () =
    let a = 1 in
    let b = 2
    in
    a
≡ let f () = let a = 1 in let b = 2 in a
let f () =
    let rec a x = b x
    and b x =
        a x
    a
≡ let f () = let rec a x = b x and b x = a x in a
let x =
    async {
        return
            a
    }
    |> run
≡ let x = (async { return a }) |> run
let job input = async {
    let! rows = load input    // a comment
    let kept = query {
        for row in rows do
        where (ok row)
        select (f row) }
    do! save kept
}
≡ let job input = async { let! rows = load input in let kept = query { for row in rows do where (ok row); select (f row) } in do! save kept }
query {
    for x in xs do
        for y in ys do
            let z = x
            where z
    count
}
≡ query { for x in xs do for y in ys do let z = x in where z; count }
type T =
    | A of a: int * int list
    | B
and [<Struct>] U = {
    mutable X: int
    Y: int -> int
}
≡ type T = A of a: int * int list | B and [<Struct>] U = { mutable X: int; Y: int -> int }
"""  # noqa: E501
LAID_OUT = re.findall(r"(?s)\n(.*?)\n≡ ([^\n]*)", LAYOUTS)


@pytest.mark.parametrize(("text", "explicit"), LAID_OUT, ids=range(len(LAID_OUT)))
def test_layout(text: str, explicit: str) -> None:
    tabbed = re.sub(r"(?m)^(?:    )+", lambda found: "\t" * (len(found[0]) // 4), text)
    expected = only(explicit)
    assert only(text) == only(tabbed) == only(text.replace("\n", "\r\n")) == expected
    assert declarations(f"{text}\nlet next = 1") == (expected, only("let next = 1"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1_000L", 1000),
        ("007", 7),
        ("0o17", 15),
        ("0b101", 5),
        ("0xFFFFFFFFFFFFFFFF", -1),
        ("-9223372036854775808", -(2**63)),
        ("1.", 1.0),
        ("1e3", 1000.0),
        ("-2.5E-1", -0.25),
        ("true", True),
        ("( )", None),
        (r'"\t\065\x41\u0041\U0001F600\uD83D\uDE00\d\\\""', '\tAAA😀😀\\d\\"'),
        ('"a\\\n    b\nc"', "ab\nc"),
        (r'@"\n""\"', '\\n"\\'),
        ('"""a "b" \\n"""', 'a "b" \\n'),
        ('""', ""),
    ],
)
def test_constants(text: str, value: object) -> None:
    constant = only(text)
    assert isinstance(constant, syntax.Constant)
    assert repr(constant.value) == repr(value)


def test_quotes_are_characters_primes_or_type_variables() -> None:
    call = only(r"é' 'a' '\'' '😀' '\065' (x'': 'a)")
    assert isinstance(call, syntax.Apply)
    *characters, typed = call.arguments
    assert [chr(each.code) for each in characters if isinstance(each, syntax.Character)] == [
        *"a'😀A"
    ]
    here = call.location
    assert typed == syntax.Typed(syntax.Name(("x''",), here), syntax.TypeVariable("a", here), here)


def test_interpolation() -> None:
    text = only('$"{{{a}}}\\n%%d{f "}" { X = 1 }} %5.2f{b}{c,-8:F2}{$"{d}"}"')
    assert isinstance(text, syntax.Interpolation)
    parts = [
        (each.value, each.specifier, each.alignment, each.format)
        if isinstance(each, syntax.Hole)
        else each
        for each in text.parts
    ]
    assert parts == [
        "{", (only("a"), "", "", ""), "}\n%d", (only('f "}" { X = 1 }'), "", "", ""), " ",
        (only("b"), "%5.2f", "", ""), (only("c"), "", "-8", "F2"), (only('$"{d}"'), "", "", ""),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("[]", syntax.Collection),
        ("[if a then 1 else 2]", syntax.Collection),
        ("[if a then 1]", syntax.Comprehension),
        ("[match a with A -> 1 | B -> ()]", syntax.Comprehension),
        ("[|0; yield! xs|]", syntax.Comprehension),
        ("[1..3]", syntax.Comprehension),
        ("a.[..j]", syntax.Slice),
        ("_.Name.Length", syntax.Lambda),
        ("other { return 1 }", syntax.Computation),
        ("other { X = 1 }", syntax.Apply),
        ("match! a with A -> 1", syntax.Block),
        ("module L = List", syntax.ModuleAbbreviation),
    ],
)
def test_kinds(text: str, kind: type) -> None:
    assert isinstance(only(text), kind)


MODULES = """#nowarn "25"
namespace A.B
open System
[<AutoOpen; RequireQualifiedAccess>]
module private M =
    module N =
        let x = 1
    [<Overload("Intrinsic.equal")>]
    let inline (~-)<'a when 'a : number> (x: #seq<'a>) : 'a when 'a : equality = x
do f ()
"""


def test_modules_and_bindings() -> None:
    space = only(MODULES)
    assert isinstance(space, syntax.Module) and space.is_namespace and space.path == ("A", "B")
    opened, module, statement = space.declarations
    assert isinstance(opened, syntax.Open) and isinstance(statement, syntax.Do)
    assert isinstance(module, syntax.Module) and module.is_private
    assert [each.name for each in module.attributes] == ["AutoOpen", "RequireQualifiedAccess"]
    _, let = module.declarations
    assert isinstance(let, syntax.Let)
    (binding,) = let.bindings
    assert binding.pattern == syntax.NamePattern(("~-",), None, let.location)
    assert binding.is_inline and binding.location == Location("t.clef", 9, 16)
    assert binding.attributes[0].arguments == ("Intrinsic.equal",)
    assert [each.name for each in binding.constraints] == ["number", "equality"]


def test_only_the_prelude_has_externs() -> None:
    text = "extern (+) : 'a -> 'b -> 'a when 'a : number and 'b : number\nextern f : int"
    plus, _ = declarations(text, PRELUDE + "p.clef")
    assert isinstance(plus, syntax.Extern) and plus.name == "+" and len(plus.constraints) == 2
    assert "'extern'" in refusal(text).message


# The error is at the `§`.
ERRORS = rows(r"""
let f () =⏎    g ()⏎    §try h () with _ -> () ≡ exception handlers
let f () =⏎    let a = 1⏎    §use b = a⏎    b ≡ disposable bindings
§exception Bad of string ≡ exception definitions
type §C(x: int) =⏎    member _.X = x ≡ classes
type R =⏎    { X: int }⏎    §member r.Y = 1 ≡ members
type I =⏎    §abstract F: int ≡ members
type E = A §= 1 ≡ enumerations
let (§|Even|Odd|) n = n ≡ active patterns
[<§Measure>] type m ≡ units of measure
let x = 1.0§<m/s> ≡ units of measure
let x = (y §:> obj) ≡ casts
let x = §{| A = 1 |} ≡ anonymous records
let x = §1uy ≡ byte literals
let x = §1.5f ≡ float32 literals
let inline f (x: §^a) = x ≡ statically resolved
§#if DEBUG ≡ directive #if
let x = §9223372036854775808 ≡ 64 bits
let x = -§9223372036854775809 ≡ 64 bits
let x = §0x1FFFFFFFFFFFFFFFF ≡ 64 bits
let x = §12ab ≡ well-formed number
let x = §"\uD800" ≡ surrogate
let x = §'ab' ≡ neither a character
let x = f §(a⏎let y = (b) ≡ '(' is never closed
let x = [ §(a ] ≡ expected ')', but found ']'
let x = a§) ≡ nothing to close
let x = §"abc⏎let y = 1 ≡ string is never closed
§(* a (* b *) ≡ comment is never closed
let x = $"a §{b" ≡ '{' is never closed
let x = $"a {b + §}" ≡ expected an expression, but found '}'
let x = $"a §} b" ≡ '}}'
let f x =⏎§x ≡ not indented enough
let f x =⏎    §let y = 1⏎let z = 2 ≡ cannot end with 'let'
let f x =⏎    let y = 1⏎     §y ≡ does not line up
let f x =⏎    g x⏎  §h x ≡ does not line up
let x = if a §else b ≡ expected 'then', but found the keyword 'else'
let x = 1 +§ ≡ found the end of the file
let §type = 1 ≡ found the keyword 'type'
let x = f §fun y -> y ≡ in parentheses
let x = { §X = 1, Y = 2 } ≡ separated by ';'
function Pair a §b -> a ≡ one argument
§f x <- 1 ≡ left of '<-'
let x = §€ ≡ U+20AC
""")


@pytest.mark.parametrize(("marked", "message"), ERRORS)
def test_errors(marked: str, message: str) -> None:
    before, after = marked.replace("⏎", "\n").split("§")
    error, lines = refusal(before + after), before.split("\n")
    assert message in error.message.split("\n")[0]
    assert error.location == Location("t.clef", len(lines), len(lines[-1]) + 1)


def test_the_caret_is_under_the_place() -> None:
    assert str(refusal('let x =\n\tf "界" then')).split("\n") == [
        "t.clef:2:8: expected the end of the line, but found the keyword 'then'",
        ' 2 |     f "界" then',
        "   |            ^^^^",
    ]
    _, line, carets = str(refusal("f " + "a " * 500 + "then" + " b" * 500)).split("\n")
    assert len(line) < LONGEST_EXCERPT + 20 and line.index("then") == carets.index("^")


@pytest.mark.parametrize(
    ("start", "link", "end"),
    [
        ("let f () =\n", "    let a = 1\n", "    a"),
        ("[", "1; ", "]"),
        ("a", "\n|> f", ""),
        ("", "a :: ", "[]"),
        ("if a then 0", "\nelse if a then 1", ""),
    ],
)
def test_length_is_not_depth(start: str, link: str, end: str) -> None:
    assert len(declarations(start + link * (2 * CLEF_NESTING.most) + end)) == 1


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("(", ")"), ("fun x -> ", ""), ("- ", ""), ("x <- ", ""), ('$"{ ', ' }"')],
)
def test_nesting_has_a_limit(opener: str, closer: str) -> None:
    depth = CLEF_NESTING.most + 1
    assert "nested more than" in refusal(opener * depth + "x" + closer * depth).message


def test_chains_have_a_limit() -> None:
    assert f"{CLEF_CHAIN.most:,} links" in refusal("a" + "+a" * (CLEF_CHAIN.most + 1)).message


def test_damaged_programs_parse_or_are_refused_with_a_place() -> None:
    programs = [MODULES, *(text for text, _ in GROUPINGS + LAID_OUT)]
    pieces = [re.findall(r"\w+|\s+|.", each) for each in programs]
    chance, refused = random.Random(0), 0
    for _ in range(3000):
        words = list(chance.choice(pieces))
        here, there = chance.randrange(len(words)), chance.randrange(len(words))
        words[here], words[there] = chance.choice(
            [
                (words[there], words[here]),
                ("", words[there]),
                (chance.choice(chance.choice(pieces)), ""),
            ]
        )
        try:
            declarations("".join(words))
        except Refusal as error:
            assert error.location and error.location.line and "^" in error.message
            refused += 1
    assert 1000 < refused < 3000
