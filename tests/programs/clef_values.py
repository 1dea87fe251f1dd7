"""Well-typed expressions of Clef, each on one line.

A form is a template. `<int>` stands for any expression of that type, and `<int:x=int>` for one that
may use the form's own variable `$x`. With `~` before the type it runs later, as a closure's body.
"""

import re
from typing import NamedTuple

from programs.writer import Writer

PREAMBLE = """\
type Box = { mutable Count: int; Items: int[] }
type Tree =
    | Leaf
    | Held of int ref
    | Row of int * int[]
    | Fork of Tree * Tree
let unknown = (Console.readln ()).Length
let at (a: int[]) i = if a.Length = 0 then 0 else a.[abs (i % a.Length)]
let put (a: int[]) i v = if a.Length > 0 then a.[abs (i % a.Length)] <- v
let noisy (x: int) =
    Console.writeln (Format.int x)
    x
let twice f x = f (f x)
let either c a b = if c then a else b
let rec iterate n f x = if n <= 0 then x else iterate (n - 1) f (f x)
let rec weigh tree =
    match tree with
    | Leaf -> 1
    | Held r -> r.Value
    | Row (n, a) -> n + Array.sum a
    | Fork (l, r) -> weigh l * 3 + weigh r
let rec poke tree =
    match tree with
    | Leaf -> ()
    | Held r -> r.Value <- r.Value + 1
    | Row (n, a) -> put a n (n + 1)
    | Fork (l, r) -> poke l; poke r
let rec total (xs: int list) k =
    match xs with
    | [] -> k 0
    | x :: rest -> total rest (fun sum -> k (sum * 2 + x))
"""

SPELLED = {
    "int": "int",
    "bool": "bool",
    "text": "string",
    "array": "int[]",
    "ref": "int ref",
    "box": "Box",
    "pair": "(int * int[])",
    "maybe": "int[] option",
    "list": "int list",
    "rows": "int[] list",
    "grid": "int[][]",
    "tree": "Tree",
    "fun": "(int -> int)",
    "funs": "(int -> int) list",
    "seq": "seq<int>",
    "task": "Async<int>",
}
# A closure never sees a variable of these types that changes, or it could come to call itself.
CODE = ("fun", "funs", "seq", "task")

LEAVES = {
    "int": ["0", "1", "2", "3", "7", "(-4)", "unknown"],
    "bool": ["true", "false", "(unknown > 1)", "(unknown > 5)"],
    "text": ['""', '"ab"', "(string unknown)"],
    "array": ["[| 1; 2; 3 |]", "(Array.create unknown 5)", "[| 0 .. unknown |]"],
    "ref": ["(ref 1)", "(ref unknown)"],
    "box": ["{ Count = 2; Items = [| 4; 5 |] }"],
    "pair": ["(1, [| 6; unknown |])"],
    "maybe": ["(None: int[] option)", "(Some [| 8; 9 |])"],
    "list": ["([]: int list)", "[ 3; 1; 2 ]", "[ 1 .. unknown ]"],
    "rows": ["([]: int[] list)", "[ [| 1 |]; [| 2; 3 |] ]"],
    "grid": ["[| [| 1; 2 |]; [| 3 |] |]"],
    "tree": ["Leaf", "(Row (1, [| 2; 4 |]))"],
    "fun": ["noisy", "((+) 1)", "((*) unknown)"],
    "funs": ["[ noisy; (+) 2 ]"],
    "seq": ["(seq { 1 .. unknown })", "(seq { yield 4; yield unknown })"],
    "task": ["(async { return unknown })"],
    "unit": ["()"],
}

FORMS = {
    "int": [
        "<int> + <int>",
        "<int> - <int> * <int>",
        "noisy <int>",
        "at <array> <int>",
        "Array.sum <array>",
        "<ref>.Value",
        "<box>.Count",
        "fst <pair>",
        "<text>.Length",
        "weigh <tree>",
        "<fun> <int>",
        "<fun> <int>",
        "twice <fun> <int>",
        "iterate (<int> % 4) <fun> <int>",
        "total <list> <fun>",
        "List.fold (fun $a $x -> <int:a=int,x=int>) <int> <list>",
        "Array.fold (fun $a $x -> <int:a=int,x=int>) <int> <array>",
        "List.fold (fun $a $f -> $f $a) <int> <funs>",
        "List.sumBy Array.sum <rows>",
        "Seq.sum <seq>",
        "Seq.sum (Seq.truncate 2 <seq>)",
        "Async.RunSynchronously <task>",
        "query { for $x in <array> do where <bool:x=int>; sumBy <int:x=int> }",
        "query { for $x in <list> do where <bool:x=int>; count }",
    ],
    "bool": [
        "<int> < <int>",
        "<int> % 2 = 0",
        "<bool> && <bool>",
        "<bool> || <bool>",
        "<array> = <array>",
        "<list> < <list>",
        "<tree> = <tree>",
        "Array.exists (fun $x -> <bool:x=int>) <array>",
        "Seq.exists (fun $x -> <bool:x=int>) <seq>",
    ],
    "text": ["<text> + string (<int> % 10)", 'sprintf "%d:%b" <int> <bool>'],
    "array": [
        "[| <int>; <int> |]",
        "Array.init (abs (<int> % 4)) (fun $x -> <int:x=int>)",
        "Array.map <fun> <array>",
        "Array.filter (fun $x -> <bool:x=int>) <array>",
        "Array.copy <array>",
        "Array.rev <array>",
        "Array.sort <array>",
        "<box>.Items",
        "snd <pair>",
        "defaultArg <maybe> <array>",
        "Array.last <grid>",
        "Seq.toArray (Seq.truncate 4 <seq>)",
        "Async.RunSynchronously (Async.Parallel [ <task>; <task> ])",
        "query { for $x in <array> do where <bool:x=int>; select <int:x=int> }",
    ],
    "ref": ["ref <int>"],
    "box": ["{ Count = <int>; Items = <array> }", "{ <box> with Items = <array> }"],
    "pair": ["<int>, <array>"],
    "maybe": ["Some <array>", "List.tryHead <rows>"],
    "list": [
        "<int> :: <list>",
        "List.map <fun> <list>",
        "List.ofArray <array>",
        "List.truncate 4 (<list> @ <list>)",
        "[ for $x in <array> do if <bool:x=int> then yield <int:x=int> ]",
    ],
    "rows": ["<array> :: <rows>", "[ <array>; <array> ]", "List.ofArray <grid>"],
    "grid": [
        "[| <array>; <array> |]",
        "Array.create 2 <array>",
        "Array.init 2 (fun $x -> <array:x=int>)",
    ],
    "tree": ["Held <ref>", "Row (<int>, <array>)", "Fork (<tree>, Held <ref>)"],
    "fun": [
        "fun ($x: int) -> <~int:x=int>",
        "fun ($x: int) -> (<~unit:x=int>; <~int:x=int>)",
        "<fun> >> <fun>",
        "twice <fun>",
        "at <array>",
        "let $r = <ref> in fun ($x: int) -> ($r.Value <- $r.Value + $x; $r.Value)",
    ],
    "funs": ["<fun> :: <funs>", "[ for $x in 1 .. 2 -> <fun:x=int> ]"],
    "seq": [
        "Seq.map <fun> <seq>",
        "Seq.filter (fun $x -> <~bool:x=int>) <seq>",
        "Seq.ofArray <array>",
        "Seq.truncate 5 (Seq.append <seq> <seq>)",
        "seq { for $x in <~array> do yield <~int:x=int> }",
    ],
    "task": ["async { return <~int> }", "async { return! <~task> }"],
    "unit": [
        "put <array> <int> <int>",
        "put <array> <int> <int>",
        "<ref>.Value <- <int>",
        "<box>.Count <- <int>",
        "<grid>.[0] <- <array>",
        "poke <tree>",
        "List.iter (fun $a -> put $a <int> <int:a=array>) <rows>",
        "Array.iteri (fun $i $x -> <unit:i=int,x=int>) <array>",
        "Array.sortInPlace <array>",
        'printfn "%d" <int>',
    ],
}

# `T` is whichever type is wanted.
GENERIC = [
    "if <bool> then <T> else <T>",
    "either <bool> <T> <T>",
    "id <T>",
    "<unit>; <T>",
    "let $a = <array> in <T:a=array>",
    "match <maybe> with Some $a when <bool:a=array> -> <T:a=array> | _ -> <T>",
    "match <list>, <pair> with ([ $x ] | _ :: $x :: _), (_, $a) -> <T:x=int,a=array> | _ -> <T>",
    "match <tree> with Fork (_, Held $r) | Held $r -> <T:r=ref> | Row (_, $a) -> <T:a=array>"
    " | _ -> <T>",
    "match <rows> with [| $x; _ |] as $a :: _ -> <T:x=int,a=array> | _ -> <T>",
]

RISKY = {
    "int": ["<int> / <int>", "<array>.[<int>]", "List.head <list>", "Array.max <array>"],
    "array": ["Option.get <maybe>", "List.head <rows>", "<grid>.[<int>]"],
    "fun": ["List.item <int> <funs>"],
    "unit": ["<array>.[<int>] <- <int>", 'if <bool> then failwith "stop"'],
}

HOLE = re.compile(r"<(~?)(\w+)(?::([\w=,]+))?>")


class Name(NamedTuple):
    """With parameters it is a function, and the type is its result's."""

    text: str
    type: str
    is_mutable: bool = False
    parameters: tuple[str, ...] = ()


def delayed(scope):
    return [name for name in scope if not (name.is_mutable and name.type in CODE)]


class Values(Writer):
    def __init__(self, draw):
        super().__init__(draw)
        self.risk = self.pick(0, 0, 0.05, 0.15)
        # With few types in a program, its values meet one another more often.
        self.types = ["int", "array", *self.shuffled([*SPELLED])[:4]]

    def chance(self, probability):
        return self.random.random() < probability

    def some_type(self):
        return self.pick(*self.types)

    def value(self, type_, scope, depth=2):
        names = [name for name in scope if name.type == type_]
        variables = [name.text for name in names if not name.parameters]
        functions = [name for name in names if name.parameters]
        if variables and self.chance(0.85 if depth <= 0 else 0.35):
            return self.pick(*variables, *variables[-2:])
        if depth <= 0 and type_ != "unit":
            return f"({self.pick(*LEAVES[type_])})"
        if functions and depth > 0 and self.chance(0.4):
            return self.call(self.pick(*functions), scope, depth - 1)
        changing = [name for name in scope if name.is_mutable]
        if type_ == "unit" and changing and self.chance(0.4):
            name = self.pick(*changing)
            return f"({name.text} <- {self.value(name.type, scope, depth)})"
        if depth < 0:
            return "()"
        if type_ in RISKY and self.chance(self.risk):
            form = self.pick(*RISKY[type_])
        elif self.chance(0.2):
            form = self.pick(*GENERIC).replace("<T", f"<{type_}")
        else:
            form = self.pick(*FORMS[type_])
        return f"({self.filled(form, scope, depth - 1)})"

    def call(self, function, scope, depth):
        given = (self.value(each, scope, depth) for each in function.parameters)
        return f"({function.text} {' '.join(given)})"

    def filled(self, form, scope, depth):
        suffix = self.fresh("_")

        def fill(hole):
            is_later, type_, bound = hole.groups()
            pairs = (each.split("=") for each in bound.split(",")) if bound else ()
            own = [Name(name + suffix, of) for name, of in pairs]
            return self.value(type_, [*(delayed(scope) if is_later else scope), *own], depth)

        return HOLE.sub(fill, re.sub(r"\$(\w)", rf"\1{suffix}", form))
