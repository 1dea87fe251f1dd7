"""Strategies for rule systems with nets to reduce, and for HVM2's books.

A system has a rule for every pair, and terminates: a rule makes only agents that are earlier than
the later of its two, or makes its pair again with a smaller attribute. A book may run for ever.
"""

from itertools import combinations_with_replacement, count

from hypothesis import strategies as st

from clef.hypergraph.errors import Location
from clef.hypergraph.nets import (
    NUMBER,
    Agent,
    Attribute,
    Clause,
    Conditional,
    Constant,
    Number,
    Operation,
    Program,
    Reduce,
    Rule,
    Show,
    Side,
    Symbol,
    System,
)
from clef.hypergraph.types import I1

PLACE = Location("generated.in", 1, 1)
MOST_PORTS = 5
# It is never in an active pair. Under it, one text shows all that the free wires reach.
ROOT = Symbol("Root", 4, "Root(", ",", ")")
# It meets only a number, which it hands on, so that an attribute may arrive after its pair.
DELAY = Symbol("Delay", 1, "Delay(", ",", ")")
OPERATIONS = ("addi", "subi", "muli", "xori", "andi", "minsi", "divsi", "remsi")
ZERO, ONE = Constant(0), Constant(1)

randoms = st.randoms(use_true_random=True)


def compare(predicate, left, right):
    return Operation("cmpi", (left, right), I1, predicate)


@st.composite
def net_programs(draw):
    random = draw(randoms)
    arities = draw(st.lists(st.integers(0, MOST_PORTS), min_size=2, max_size=4))
    return _Writer(random, [*arities, random.randint(1, 3)]).program()


class _Writer:
    def __init__(self, random, arities):
        self.random, self.names = random, (f"w{n}" for n in count())
        self.symbols = [
            Symbol(name, arity, name + "(" * bool(arity), ",", ")" * bool(arity))
            for name, arity in zip("ABCDE", arities, strict=False)
        ]
        self.ranked = [NUMBER, *self.symbols]
        self.attribute_port = {
            symbol: random.randrange(symbol.arity)
            for symbol in self.symbols
            if symbol.arity and self.chance(0.5)
        }

    def chance(self, probability):
        return self.random.random() < probability

    def program(self):
        general = [symbol for symbol in self.symbols if self.chance(0.25)]
        inert = {NUMBER, *(s for s in self.symbols if not s.arity and self.chance(0.5))}
        rules = [self.rule(symbol, None) for symbol in general]
        for one, other in combinations_with_replacement(self.ranked, 2):
            is_settled = {one, other} <= inert or (one in general) != (other in general)
            if other is not NUMBER and (not is_settled or self.chance(0.3)):
                rules.append(self.with_itself(one) if one is other else self.rule(other, one))
        handing_on = Clause(None, (("r", Number(Attribute("n"))),))
        rules.append(Rule(Side(DELAY, ("r",)), Side(NUMBER, ("n",)), (handing_on,), PLACE))
        system = System((*self.symbols, DELAY, ROOT), (*rules,), frozenset(inert))

        free = tuple(f"free{n}" for n in range(ROOT.arity))
        kinds = self.random.choices(self.ranked, k=self.random.randint(12, 24))
        net = self.wired(free, [(kind, Constant(self.random.randint(0, 5))) for kind in kinds])
        reduce = Reduce((("root", Agent(ROOT, free)), *net))
        return Program(system, (reduce, Show("root", (("root", "root"),)), "\n"), "inpla", PLACE)

    def side(self, symbol, letter):
        arity = 1 if symbol in (None, NUMBER) else symbol.arity
        names = tuple(f"{letter}{n}" for n in range(arity))
        at = self.attribute_port.get(symbol)
        return Side(symbol, names, frozenset([] if at is None else [names[at]]))

    def rule(self, later, earlier):
        sides = self.side(later, "a"), self.side(earlier, "b")
        wires = [name for side in sides for name in _wires(side)]
        own, others = ([*map(Attribute, _attributes(side))] for side in sides)
        known, clauses = own + others, []
        if own and earlier and self.chance(0.7):
            lower = Operation("subi", (own[0], ONE))
            again = [(later, lower), (earlier, others[0] if others else None)]
            if earlier is NUMBER and self.chance(0.5):
                again *= 2
            made = again + self.made(later, known)
            net = self.wired(wires, made, active=len(again) // 2)
            clauses.append(Clause(compare("sgt", own[0], ZERO), net))
        guards = [self.guard(known), None] if known and self.chance(0.5) else [None]
        for guard in guards:
            definitions = (("local", self.expression(known)),) * self.chance(0.3)
            visible = known + [Attribute(name) for name, _ in definitions]
            clauses.append(Clause(guard, self.wired(wires, self.made(later, visible)), definitions))
        return Rule(*(sides[::-1] if earlier and self.chance(0.5) else sides), (*clauses,), PLACE)

    def with_itself(self, symbol):
        """Half a net, and its mirror image."""
        sides = self.side(symbol, "a"), self.side(symbol, "b")
        known = [Attribute(name) for side in sides for name in _attributes(side)]
        guards = [None]
        if known and self.chance(0.5):
            guards.insert(0, compare("sgt", Operation("addi", (*known,)), Constant(3)))
        clauses = []
        for guard in guards:
            bridges = [next(self.names) for _ in range(self.random.randint(0, 3))]
            across = bridges[:: self.random.choice([1, -1])]
            state, halves = self.random.getstate(), []
            for side, ends, order in zip(sides, (bridges, across), (1, -1), strict=True):
                self.random.setstate(state)
                halves += self.wired(_wires(side) + ends, self.made(symbol, known[::order]))
            clauses.append(Clause(guard, (*halves,)))
        return Rule(*sides, (*clauses,), PLACE)

    def made(self, later, known):
        kinds = self.ranked[: self.ranked.index(later)]
        return [
            (kind, value if kind is NUMBER else Operation("andi", (value, Constant(3))))
            for kind in self.random.choices(kinds, k=self.random.randint(0, 3))
            for value in [self.expression(known)]
        ]

    def guard(self, known):
        predicate = self.random.choice(["eq", "ne", "slt", "sge"])
        return compare(predicate, self.random.choice(known), self.expression(known, 1))

    def expression(self, known, depth=2):
        if not depth or self.chance(0.4):
            constant = Constant(self.random.choice([-2, 0, 1, 2, 7, (1 << 62) - 1]))
            return self.random.choice([constant, *known])
        operands = self.expression(known, depth - 1), self.expression(known, depth - 1)
        if known and self.chance(0.2):
            return Conditional(self.guard(known), *operands)
        return Operation(self.random.choice(OPERATIONS), operands)

    def wired(self, free, made, active=0):
        """These agents, each with its number, joined at random. The first few pairs are active."""
        connections, principals, others = [], [], [*free]
        for symbol, value in made:
            if symbol is NUMBER:
                principals.append(Number(value))
                continue
            ports = [next(self.names) for _ in range(symbol.arity)]
            at = self.attribute_port.get(symbol)
            others += [port for n, port in enumerate(ports) if n != at]
            if at is not None and self.chance(0.2):
                connections.append((Agent(DELAY, (ports[at],)), Number(value)))
            elif at is not None:
                ports[at] = Number(value)
            principals.append(Agent(symbol, (*ports,)))
        while len(principals) > 1 and (active > 0 or self.chance(0.5)):
            connections.append((principals.pop(0), principals.pop(0)))
            active -= 1
        ends = principals + others
        ends += [Number(ONE)] * (len(ends) % 2)
        self.random.shuffle(ends)
        connections += zip(ends[::2], ends[1::2], strict=True)
        return self.nested(connections, free)

    def nested(self, connections, free):
        """Most inner wires give way to the term at their other end."""
        kept = []
        while connections:
            wire, term = sorted(connections.pop(), key=lambda end: not isinstance(end, str))
            is_inner = isinstance(wire, str) and wire not in free and not _mentions(term, wire)
            if is_inner and self.chance(0.7):
                for listed in connections, kept:
                    listed[:] = [tuple(_replaced(t, wire, term) for t in pair) for pair in listed]
            else:
                kept.append((wire, term))
        return (*kept,)


def _attributes(side):
    return [*side.names] if side.symbol is NUMBER else [*side.attributes]


def _wires(side):
    return [name for name in side.names if name not in _attributes(side)]


def _mentions(term, wire):
    return term == wire or (isinstance(term, Agent) and any(_mentions(p, wire) for p in term.ports))


def _replaced(term, wire, by):
    if isinstance(term, Agent):
        return Agent(term.symbol, tuple(_replaced(port, wire, by) for port in term.ports))
    return by if term == wire else term


INTEGERS = ("0", "0", "1", "2", "5", "16777215", "[+]", "[-]", "[*3]", "[+1]", "[:-2]", "[<4]")
OTHER_NUMBERS = ("-3", "+7", "1.5", "-0.25", "[/2]", "[f24]", "[i24]", "[*2.0]", "[%]", "[^]")
# Each counts down, so that a book has rules that feed themselves.
RECURSIONS = """
@loop = (?((* @loop) a) a)
@tree = (?((1 @branch) a) a)
@branch = ({a b} d) & @tree ~ (a $([+] $(c d))) &! @tree ~ (b c)
"""


@st.composite
def books(draw):
    """The text of one."""
    random, size = draw(randoms), draw(st.integers(1, 4))
    numbers = INTEGERS + OTHER_NUMBERS * draw(st.booleans())
    names = ["main", *(f"f{n}" for n in range(size))]
    definitions = [_definition(random, names[n:], numbers) for n in range(len(names))]
    return "\n".join(definitions) + RECURSIONS


def _definition(random, names, numbers):
    """Of the first name, in terms of the others. Each variable is a hole until all are known."""
    references = [f"@{name}" for name in names[1:]]
    # Only @main copies freely, or few books would get past the check on cloning.
    openings = ["(", "(", "(", "$(", "?("] + ["{"] * (names[0] == "main" or random.random() < 0.2)

    def tree(depth):
        if depth and random.random() < 0.75:
            opening = random.choice(openings)
            return f"{opening}{tree(depth - 1)} {tree(depth - 1)}{'}' if opening == '{' else ')'}"
        return random.choice(["#", "#", "#", "#", "*", *random.sample(numbers, 2), *references[:2]])

    def pair():
        if random.random() < 0.2:
            return f"{random.choice(['@loop', '@tree'])} ~ ({random.randint(0, 3)} #)"
        return f"{random.choice([tree(2), random.choice(numbers), *references])} ~ {tree(3)}"

    root, pairs = ("((# #) (# #))", 4) if names[0] == "main" else (tree(3), random.randint(0, 2))
    first, *pieces = " & ".join([root, *(pair() for _ in range(pairs))]).split("#")
    holes = [f"x{n // 2}" for n in range(len(pieces) // 2 * 2)] + ["*"] * (len(pieces) % 2)
    random.shuffle(holes)
    return f"@{names[0]} = {first}" + "".join(map(str.__add__, holes, pieces))
