import io
import os
import random
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clef import pipeline
from clef.frontends.nets import reducer
from clef.frontends.nets.inpla import read, require_terminating
from clef.hypergraph.errors import Refusal
from clef.hypergraph.headroom import headroom
from clef.hypergraph.nets import NUMBER, Reduce, subterms
from clef.options import Options

CORPUS = Path(__file__).parents[3] / "corpus" / "nets"
LARGEST = 2**62 - 1

# Inpla prints the same. No two have an agent or a free name in common, so they can be joined.
AS_INPLA = {
    "tuples": ("(t1, t2, ()) ~ (A, (B, (C)), ()); t1 t2;", "A (B,C)\n"),
    "lists": (
        "[l1, l2 ] ~ A:[B | []], l3 ~ [[], [1, -2], nil()]; l1 l2 l3;",
        "A B [[],[1,-2],nil()]\n",
    ),
    "append": ("a1 << Append([1, 2], [3]); Append(a2, [1]) ~ []; a1 a2;", "[1,2,3] [1]\n"),
    "zip": (
        "z1 << Zip([A, B], [1, 2, 3]), z2 << Zip([A, B], [1]); z1 z2;",
        "[(A,1),(B,2)] [(A,1)]\n",
    ),
    "map": (
        "neg(r) >< (int n) => r ~ -n; m1 << Map(%neg, [1, 2]), m2 << Map((x, neg(x)), [3]); m1 m2;",
        "[-1,-2] [-3]\n",
    ),
    "percent": ("%Sub ~ ((p1, 10), 3), p2 ~ %Sub; p1 p2;", "7 %Sub\n"),
    "agents of arithmetic": (
        "n1 << Add(7, 2), n2 << Mul(7, 2), n3 << Div(-7, 2), n4 << Mod(-7, 2); n1 n2 n3 n4;",
        "9 14 -3 -1\n",
    ),
    "dup and eraser": (
        "Dup(d1, d2) ~ Box([1, A], 2), Eraser ~ Box(d3, 5), Dup(d4, d5) ~ Dup(A, B);"
        "d1 d2 d3 d4 d5;",
        "Box([1,A],2) Box([1,A],2) Eraser A B\n",
    ),
    "precedence": (
        "order(r) >< (int n) => r ~ [n == 2 && 3, !n < 3, 1 || n && 0, 1 + n * 3 % 4, -n - 1];"
        "o1 << order(2); o1;",
        "[0,0,0,3,-3]\n",
    ),
    "wrapping": (
        "wrap(r) >< (int n) => r ~ [n + 1, n + 1 < 0, (n + n) / 2, m > 0, m / (-1)] "
        f"where m = n + 1; w1 << wrap({LARGEST}), w2 ~ {LARGEST} * 2; w1 w2;",
        f"[{-LARGEST - 1},1,-1,0,{-LARGEST - 1}] -2\n",
    ),
    "short circuit": (
        "all(r) >< (int n) => r ~ n && 6 / n; any(r) >< (int n) => r ~ !n || 6 % n;"
        "s1 << all(0), s2 << any(0); s1 s2;",
        "0 1\n",
    ),
    "nested guards": (
        "sign(r) >< (int a, int b) | a > 0 => | b > 0 => r ~ 1 | _ => r ~ 2 | _ => r ~ 3;"
        "g1 << Map(%sign, [(1, 1), (1, 0), (0, 1)]); g1;",
        "[1,2,3]\n",
    ),
    "if": (
        "size(r) >< (int n) => if n < 9 then if n < 3 then r ~ A else r ~ B else r ~ C;"
        "i1 << Map(%size, [1, 5, 9]); i1;",
        "[A,B,C]\n",
    ),
    "definitions": (
        "const K = -3; let a = K; b = a * a in k1 ~ (a, b) end; {c = 4} k2 ~ c;"
        "k3 ~ e where d = 2 e = d + K; k1 k2 k3;",
        "(-3,9) 4 -1\n",
    ),
    "wildcard": (
        "kind(r) >< other => r ~ Other(other); kind(r) >< A => r ~ A; "
        "c1 << kind(A), c2 << kind([B]); c1 c2;",
        "A Other([B])\n",
    ),
    "annotations and comments": (
        "flip(r) >< (x, y) => /* ; \n */ r ~ (*R)(y, x); // ;\n f1 << flip((A, B)); f1;",
        "(B,A)\n",
    ),
    "prnat": ("u1 ~ S(S(Z)); prnat u1; prnat u2;", "2\n<NOT-DEFINED>\n"),
    "unresolved wires": (
        "v1 ~ Box(x, [x, y, y, v2]), v3 ~ 1:v4, v5 ~ 1:2:A; v1; v2; v3; v5; v6;",
        "Box(<a1>,[<a1>,<b1>,<b1>,v2])\n<EMPTY>\n[1,v4...\n[1,2:A\n<NON-DEFINED>\n",
    ),
    "names are fresh again": (
        "h1 ~ A; h1 ~ h2; h1; h1 ~ B; h1 h2; free h1; h1; h1 ~ C; h1;",
        "<NON-DEFINED>\nB A\n<NON-DEFINED>\nC\n",
    ),
}

# Here Inpla may cut the output short, read a wire as a number, or depend on its own order of work.
OUR_OWN = {
    "a long list": (f"e1 ~ {[*range(99)]}; e1;", f"{[*range(99)]}\n".replace(" ", "")),
    "an attribute that comes late": (
        "pair(r, int a) >< (int b) => r ~ (a, b); pair(e2, x) ~ 1, Add(x, 2) ~ 3; e2;",
        "(5,1)\n",
    ),
    "an attribute that comes in a later net": (
        "hold(r, int a) >< A => r ~ a; hold(e3, e4) ~ A; e3 e4; e4 ~ 7; e3;",
        "<EMPTY> <EMPTY>\n7\n",
    ),
    "a bare wire": ("e5 ~ x, x ~ e6; e5 e6;", "e6 e5\n"),
    "not a unary number": ("e7 ~ S(A); prnat e7;", "S(A)\n"),
    "many wires": (
        f"e8 ~ [{','.join(f'x{n},x{n}' for n in range(27))}]; e8;",
        "[" + "".join(f"<{c}1>,<{c}1>," for c in "abcdefghijklmnopqrstuvwxyz") + "<a2>,<a2>]\n",
    ),
    "the interface": (
        "free ifce; ifce; y1 ~ Box(y2, 1); ifce;",
        "<NO-INTERFACE>\ny1 y2 \n\nConnections:\ny1 ->Box(y2,1)\ny2 -><EMPTY>\n\n",
    ),
}
CASES = AS_INPLA | OUR_OWN

ANSWERS = {
    "derivative": "Sum(Product(Num(1),X),Product(X,Num(1)))\n81648\n",
    "factorial": "5040\n",
    "partitions": "[1,7,42,627,1958]\n",
    "search_tree": "UpTo(498)\n",
    "sieve": "(168,997)\n",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inpla")

    def write(content, name="p.in"):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def reduced(path, **options):
    out, err = io.StringIO(), io.StringIO()
    outcome = reducer.run(read(path), out, err, **options)
    return out.getvalue(), err.getvalue(), outcome


def natively(path):
    executable = pipeline.executable(pipeline.load(path), Options())
    environment = os.environ | {"CLEF_THREADS": "2"}
    done = subprocess.run([executable], capture_output=True, text=True, timeout=20, env=environment)
    return done.stdout, done.stderr, done.returncode


def titles(program):
    return [rule.title for rule in program.system.rules]


@pytest.mark.parametrize("name", CASES)
def test_every_order_prints_the_same(written, name):
    source, expected = CASES[name]
    orders = (None, lambda _: 0, random.Random(0).randrange)
    ((out, err, outcome),) = {reduced(written(source), choose=choose) for choose in orders}
    assert (out, err, outcome.status) == (expected, "", 0)


def test_native_code_prints_the_same(written):
    # `Dup` and `Eraser` would bring rules for every agent here, which are slow to compile.
    names = ["tuples", "lists", "wrapping", "short circuit", "prnat", "unresolved wires", *OUR_OWN]
    sources, outputs = zip(*(CASES[name] for name in names), strict=True)
    assert natively(written("\n".join(sources))) == ("".join(outputs), "", 0)


def test_native_printing_takes_no_stack(written):
    depth = 1_000_000
    source = f"""
        nest(r, t) >< (int n) | n == 0 => r ~ t | _ => nest(r, N(S(t), [])) ~ n - 1;
        r << nest(Z, {depth}); r;"""
    assert natively(written(source)) == ("N(S(" * depth + "Z" + "),[])" * depth + "\n", "", 0)


@pytest.mark.slow
def test_the_corpus_has_its_answers():
    assert {path.stem: reduced(path)[0] for path in CORPUS.glob("*.in")} == ANSWERS


def test_long_and_deep_terms_need_no_recursion(written):
    size = 10_000
    terms = ["[" + ",".join("1" * size) + "]", "S(" * size + "Z" + ")" * size]
    source = f"a ~ {terms[0]}, b ~ {terms[1]}, c ~ {'1:' * size}[]; a; b; c;"
    assert reduced(written(source))[0].split() == [*terms, terms[0]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("B ~ A;", "no rule for A >< B"),
        ("1 ~ 2;", "no rule for a number >< a number"),
        ("r << Div(1, 0);", "division by zero"),
        ("f(r) >< (int n) => r ~ 1 % n; r << f(0);", "division by zero"),
        ("f(r) >< (int n) => r ~ rand(n); r << f(0);", "the limit of `rand` is not positive"),
        ("f(r) >< (int n) | n > 0 => r ~ n; r << f(0);", "no guard of f >< a number holds"),
        ("f(int n) >< A =>; f(B) ~ A;", "an attribute is not a number"),
    ],
)
def test_a_run_fails_with_its_cause(written, source, message):
    out, err, outcome = reduced(written(f"x ~ A; x; {source}"))
    assert (out, err, outcome.status) == ("A\n", f"error: {message}\n", 1)


def test_the_limit_stops_a_run(written):
    path = written("r << Append([1, 2], []);")
    assert reduced(path, limit=3)[2] == (0, 3)
    assert reduced(path, limit=2)[2].status == reducer.LIMIT_REACHED


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ("x ~ A", (1, 6), "expected `;`, but found the end of the file"),
        ("x ~ A;\r\ny ~ B(C;", (2, 8), "expected `,` or `)`, but found `;`"),
        ("x ~ \x00;", (1, 5), "expected a term, but found `\\x00`"),
        ("x ~ A; /* ", (1, 8), "never closed"),
        ('use "a;', (1, 5), "never closed"),
        ('use "absent.in";', (1, 1), "cannot read"),
        ('use "p.in";', (1, 1), "uses itself"),
        (b"x ~ \xff;", (1, 5), "not UTF-8"),
        ("memstat;", (1, 1), "`memstat` is not supported"),
        ("x ~ A(A);", (1, 7), "`A` has arity 0"),
        ("x ~ Dup(A), y << Map(%Add, []);", (1, 5), "`Dup` has arity 2"),
        ("x ~ A(x, x);", (1, 10), "more than twice"),
        ("x ~ 1 / 0;", (1, 7), "division by zero"),
        ("x ~ y + 1;", (1, 5), "`y` is not an attribute"),
        ("x ~ N + 1;", (1, 5), "expected a number or a constant"),
        ("x ~ int y;", (1, 5), "only in the pair"),
        ("x ~ %f;", (1, 5), "an agent that has ports"),
        (f"x ~ {'9' * 5000};", (1, 5), "more than 63 bits"),
        ("const N = 1; const N = 2;", (1, 20), "another value"),
        ("f(r) >< S(Z) => r ~ Z;", (1, 11), "a port in a rule's pair"),
        ("f(r) >< 0 => r ~ Z;", (1, 9), "a side of a rule"),
        ("x >< y => x ~ y;", (1, 1), "at least one side"),
        ("f(int n) >< (int n) =>;", (1, 1), "declared twice"),
        ("f(r) >< A => r ~ 1 where r = 2;", (1, 26), "already the name of a port"),
        ("A >< B =>; A ~ B;\nB >< A =>;", (2, 1), "redefined after a net"),
        ("Eraser ~ A;\nA >< Eraser =>;", (2, 1), "redefined after a net"),
        ("A >< x => x ~ Eraser; A ~ B;\nA >< B =>;", (2, 1), "redefined after a net"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_a_place_and_a_cause(written, source, place, cause):
    with pytest.raises(Refusal) as caught:
        read(path := written(source))
    assert caught.value.location == (str(path), *place)
    assert cause in caught.value.message


@pytest.mark.parametrize("body", ["r ~ n" + " + n" * 9999, "if n then " * 9999], ids=len)
def test_nesting_is_limited(written, body):
    with headroom(), pytest.raises(Refusal, match="nested over"):
        read(written(f"f(r) >< (int n) => {body};"))


@given(st.randoms(use_true_random=False))
def test_damaged_programs_are_read_or_refused(written, chance):
    for source, _ in AS_INPLA.values():
        words = source.split()
        words[chance.randrange(len(words))] = chance.choice([*words, "", "int", "%", "|", "(", "]"])
        try:
            require_terminating(read(written(" ".join(words))))
        except Refusal as refusal:
            assert refusal.location


def test_use_reads_beside_the_file_and_exit_ends_all(written):
    written("\ufeffid(r) >< x => r ~ x;", "library.in")
    written("exit; neither is this", "last.in")
    source = 'use "library.in"; r << id(A); r; use "last.in"; r; this is not read @'
    assert reduced(written(source))[0] == "A\n"


@pytest.mark.parametrize(
    "source",
    [
        "f(r) >< A => r ~ B(r);",
        "f(r) >< A =>;",
        "f(x) >< f(y) => x ~ A, y ~ B;",
        "f(r) >< (int n) | n => r ~ A;",
    ],
)
def test_what_breaks_the_certificate_is_still_read(written, source):
    assert len(read(written(source)).system.rules) == 1


def test_merger_has_two_principal_ports(written):
    program = read(written("r << Merger([1], [2]);"))
    assert [s.name for s in program.system.symbols if s.principal_ports == 2] == ["Merger"]
    assert {"Merger >< []", "Merger >< (:)"} <= {*titles(program)}


def test_only_the_built_ins_that_are_needed_are_there(written):
    assert titles(read(written("x ~ S(Z);"))) == []
    assert titles(read(written("Eraser ~ Z;"))) == ["Eraser >< Eraser", "Eraser >< Z"]
    assert titles(read(written("r << Mul(1, 2);"))) == ["Mul >< a number", "_Mul >< a number"]


def test_a_rule_replaces_a_built_in_but_not_another_rule(written):
    path = written("(int n) >< Add(r, m) => r ~ (m, n); r << Add(1, 2); r;")
    assert titles(read(path)).count("Add >< a number") == 1
    assert reduced(path)[0] == "(1,2)\n"
    path = written("f(r) >< A => r ~ 1; A >< f(r) => r ~ 2; r << f(A); r;")
    assert titles(read(path)) == ["f >< A", "A >< f"]
    assert reduced(path)[0] == "2\n"


def test_built_ins_come_before_wildcards(written):
    source = "f(r) >< x => r ~ Met(x); f(r) ~ Eraser; r;"
    assert reduced(written(source))[0] == "Eraser\n"


def test_an_agent_with_one_partner_expects_it(written):
    source = "f(r) >< (int n) => r ~ n; g() >< A =>; g() >< B =>; h() >< x => x ~ Eraser;"
    expected = read(written(source)).system.expected
    assert {k.name: v.name for k, v in expected.items()} == {"f": NUMBER.name, "A": "g", "B": "g"}


def test_a_wire_is_named_at_most_twice(written):
    program = read(written("x ~ A(y, y); x ~ z; x ~ A(y, y); free x z; x ~ B; z ~ A(x, x);"))
    nets = [each.connections for each in program.commands if isinstance(each, Reduce)]
    terms = subterms(*(end for net in nets for pair in net for end in pair))
    wires = [term for term in terms if isinstance(term, str)]
    assert max(map(wires.count, wires)) == 2


def test_free_is_not_counted_and_costs_nothing_at_the_end(written):
    assert reduced(written("x ~ [1, A]; free x; () ~ ();"))[2] == (0, 1)
    assert titles(read(written("x ~ A; free x;"))) == []


def test_rand_is_in_its_range(written):
    source = "f(r) >< (int n) | n => r ~ rand(3):t, f(t) ~ n - 1 | _ => r ~ [rand(1)];"
    out = reduced(written(f"{source} r << f(50), s ~ rand(1); r; s;"))[0].split()
    assert ({*out[0][1:-1].split(",")}, out[1]) == ({"0", "1", "2"}, "0")


@pytest.mark.parametrize(
    "source",
    [
        "from(r) >< (int n) => r ~ n:t, from(t) ~ n + 1; r << from(0);",
        "turn(r) >< (int n):t => r ~ 2 * n:u, turn(u) ~ t; x ~ A; turn(loop) ~ 1:2:3:loop;",
    ],
)
def test_a_net_that_comes_back_is_refused(written, source):
    with pytest.raises(Refusal, match="never reaches a normal form"):
        require_terminating(read(written(source)))


@pytest.mark.parametrize(
    "source",
    [
        "down(r) >< (int n) | n => down(r) ~ n - 1 | _ => r ~ Z; r << down(9);",
        "r << Append([1, 1, 1, 1, 1, 1], []);",
        "f(r, int n) >< A => f(r, n) ~ A; f(r, never) ~ A;",
        # Each round uses up one of the pairs that wait, though the active pair looks the same.
        "w(next, after, int n) >< A => go(next) ~ after; go(x) >< B => x ~ 1;"
        "w(b, B, a) ~ A, w(c, B, b) ~ A, w(d, B, c) ~ A, go(a) ~ B;",
    ],
)
def test_a_net_that_ends_is_not_refused(written, source):
    require_terminating(read(path := written(source)))
    assert reduced(path)[2].status == 0
