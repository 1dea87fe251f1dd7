"""Hypothesis strategies for open hypergraphs, and ways to rewrite one without changing it."""

from dataclasses import replace

from hypothesis import strategies as st

from clef.hypergraph.graph import Function, Hypergraph, Op, Region, Wire
from clef.hypergraph.types import F64, I64

interfaces = st.lists(st.sampled_from([I64, F64]), max_size=3)
seeds = st.randoms(use_true_random=True)


def closed(region, **fields):
    return Hypergraph((Function("f", region, {"public": True}),), **fields)


def constant(value, type_=I64):
    return Op("constant", (), (Wire(type_),), {"value": value})


def random_region(random, domain, codomain, outer=(), depth=1):
    """Arithmetic and loops, with wires that are shared, dropped and passed straight through."""
    parameters = tuple(map(Wire, domain))
    ops = [constant(random.randint(-5, 5)), constant(random.uniform(-2, 2), F64)]

    def visible():
        return [*outer, *parameters, *(wire for op in ops for wire in op.outputs)]

    def pick(*types):
        return tuple(random.choice([w for w in visible() if w.type is t][-4:]) for t in types)

    for _ in range(random.randint(0, 6)):
        name = random.choice(["subi", "muli", "subf", "addf", "sitofp", *["for"] * (2 * depth)])
        if name == "for":
            slots = random.choices([I64, F64], k=random.randint(1, 3))
            body = random_region(random, [I64, *slots], slots, visible(), depth - 1)
            count = constant(random.randint(0, 3))
            loop = Op(name, (count.output, *pick(*slots)), tuple(map(Wire, slots)), {}, (body,))
            ops += [count, loop]
        elif name == "sitofp":
            ops.append(Op(name, pick(I64), (Wire(F64),)))
        else:
            type_ = I64 if name.endswith("i") else F64
            ops.append(Op(name, pick(type_, type_), (Wire(type_),)))
    return Region(parameters, tuple(ops), pick(*codomain))


@st.composite
def paths(draw, length):
    """Arrows, of which each can follow the one before."""
    objects, random = [draw(interfaces) for _ in range(length + 1)], draw(seeds)
    return [random_region(random, *objects[at : at + 2]) for at in range(length)]


arrows = paths(1).map(lambda path: path[0])


def shuffled(region, random):
    """Another topological order of the operations, and another order of each loop's slots."""
    waiting, ops = list(region.ops), []
    while waiting:
        missing = {wire for op in waiting for wire in op.outputs}
        op = random.choice([op for op in waiting if missing.isdisjoint(op.reads)])
        waiting.remove(op)
        ops.append(_with_slots_shuffled(op, random) if op.name == "for" else op)
    return replace(region, ops=tuple(ops))


def _with_slots_shuffled(loop, random):
    body = shuffled(loop.regions[0], random)
    order = random.sample(range(len(loop.outputs)), len(loop.outputs))

    def arranged(wires):
        fixed = len(wires) - len(order)
        return (*wires[:fixed], *(wires[fixed + at] for at in order))

    body = Region(arranged(body.parameters), body.ops, arranged(body.results))
    return Op("for", arranged(loop.inputs), arranged(loop.outputs), {}, (body,))
