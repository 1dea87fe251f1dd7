"""Bril programs for the rules that need a region or memory around them."""

from typing import NamedTuple

from tests.frontends.bril.agreement import counting


class Example(NamedTuple):
    rules: str  # all fire, and without the first the program does more work
    body: str
    functions: str = ""
    rivals: tuple[str, ...] = ()  # the rules that do the same work, and must be left out with it


def under(outer, inner):
    """The inner test is made only where the outer one is true."""
    return f"""{outer} br c .yes .end; .yes: print a; {inner} br d .one .two;
    .one: print $1; jmp .end; .two: print $2; .end:"""


def given(test):
    return f"{test} br d .one .two; .one: print $1; jmp .end; .two: print $2; .end:"


def either(one, other):
    return f"c = lt a b; br c .p .q; .p: r = id {one}; jmp .r; .q: r = id {other}; .r:"


def remainder(divisor):
    return f"q = div r {divisor}; q = mul q {divisor}; r = sub r q;"


DIGIT, SMALL = "r = id a;" + remainder("$10"), either("$3", "$8")
MEMORY = "p: ptr<int> = alloc $8; p1 = ptradd p $1;" + counting(
    "z", "$0", "$8", "r = ptradd p z; store r z;"
)
KEEP = counting("y", "$0", "$8", "r = ptradd p y; x = load r; print x;")
NEIGHBOURS = "k = add i $1; u = ptradd p i; v = ptradd p k;"
SQUARE = "@f(x: int): int { y = mul x x; ret y; }"
LONGER = "@f(x: int): int {" + "x = mul x x; x = add x $1;" * 8 + "ret x; }"
TWICE = "x = call @f a; y = call @f b; print x y;"

EXAMPLES = [
    Example("inline-only-call", "x = call @f a; print x;", LONGER, ("inline-within-budget",)),
    Example("inline-tiny", TWICE, SQUARE, ("inline-within-budget",)),
    Example("inline-within-budget", TWICE, LONGER),
    Example("count-loop", counting("i", "$0", "a", "print i;")),
    Example("fold-branch truth-holds", given("d = lt $1 $2;")),
    Example("drop-check", "q = div a $7; print q;"),
    Example("premise-holds", under("c = lt a b;", "d = gt b a;")),
    Example("both-parts-hold", under("d = lt a b; e = lt b $9; c = and d e;", "")),
    Example("neither-part-holds", under("d = lt a b; e = lt b $1; c = or d e; c = not c;", "")),
    Example("either-part-suffices", under("c = lt a b;", "e = lt b $9; d = or c e;")),
    Example("less-is-at-most", under("c = lt a b;", "d = le a b;")),
    Example("less-is-unequal", under("c = lt a b;", "d = eq a b;")),
    Example(
        "bound-from-less less-there bounds-hold-anywhere", under("c = lt a $3;", "d = lt a $5;")
    ),
    Example("bound-from-greater at-most-there", under("c = gt a $3;", "d = ge a $2;")),
    Example("bound-from-at-most", under("c = le a $3;", "d = lt a $5;")),
    Example("bound-from-at-least unequal-there", under("c = ge a $3;", "d = eq a $0;")),
    Example("bounds-from-equal", under("c = eq a $3;", "d = lt a $5;")),
    Example(
        "in-range-there",
        MEMORY
        + under(
            "e = ge a $0; f = lt a $6; c = and e f;", "r = ptradd p a; x = load r; d = lt x b;"
        ),
    ),
    Example(
        "natural-and-less-is-in-range",
        SMALL + "p: ptr<int> = alloc r; e = ge a $0; f = lt a r; c = and e f; br c .in .out;"
        ".in: q = ptradd p a; store q b; .out: print a;",
    ),
    Example("bounds-of-remainder always-less bounds-of-constant", DIGIT + given("d = lt r $10;")),
    Example("bounds-of-select bounds-of-anything never-less", SMALL + given("d = lt r $3;")),
    Example("bounds-of-sum always-at-most", SMALL + given("r = add r r; d = le r $16;")),
    Example("bounds-of-difference never-at-most", SMALL + given("r = sub $9 r; d = le r $0;")),
    Example("bounds-of-product never-equal", SMALL + given("r = mul r $3; d = eq r $25;")),
    Example("always-unequal", SMALL + "q = div a r; print q;", rivals=("unequal-there",)),
    Example(
        "always-in-range",
        MEMORY + either("$7", "$1") + "u = ptradd p r; x = load u; print x;",
        rivals=("in-range-there",),
    ),
    Example("bounds-of-index", counting("i", "$0", "a", given("d = lt i $0;"))),
    Example("sign-of-quotient divide-by-shift", SMALL + "q = div r $3; q = div q $2; print q;"),
    Example(
        "sign-of-remainder remainder-by-mask",
        SMALL + remainder("$5") + remainder("$4") + "print r;",
    ),
    Example("branch-to-select", either("a", "$4") + "print r;"),
    Example(
        "gather-invariant-terms", counting("i", "$0", "a", "x = add i a; x = add x b; print x;")
    ),
    Example(
        "gather-invariant-factors", counting("i", "$0", "a", "x = mul i a; x = mul x b; print x;")
    ),
    Example(
        "hoist-read",
        MEMORY
        + "r = ptradd p a; store r b;"
        + counting("i", "$0", "$9", "x = load p1; x = add x i; print x;"),
    ),
    Example(
        "slot-never-changes",
        "x = id $0;" + counting("i", "$0", "a", "y = add x b; print y; x = id $0;"),
    ),
    Example(
        "slot-ends-unchanged",
        "x = id $0; .x: print x; x = id $0; a = mul a a; a = sub a $1; c = lt a $-1; br c .x .y;"
        ".y: y = add x b; print y;",
    ),
    Example(
        "forward-store",
        MEMORY + "store p a; x = load p; print x;",
        rivals=("forward-earlier-store",),
    ),
    Example(
        "read-passes-other-constant forward-earlier-store reads-element writes-element",
        MEMORY + "store p a; store p1 b; x = load p; print x;",
    ),
    Example(
        "read-passes-offset",
        MEMORY
        + counting("i", "$0", "$7", NEIGHBOURS + "store u a; store v b; x = load u; print x;"),
    ),
    Example(
        "offset-read-passes",
        MEMORY
        + counting("i", "$0", "$7", NEIGHBOURS + "store v a; store u b; x = load v; print x;"),
    ),
    Example("dead-store", MEMORY + "store p a; x = load p; x = add x b; store p x;" + KEEP),
    Example("dead-store-behind-another", MEMORY + "store p a; store p1 a; store p b;" + KEEP),
    Example("store-what-is-there", MEMORY + "x = load p1; store p1 x;" + KEEP),
]
