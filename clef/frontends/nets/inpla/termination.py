"""A quick proof, for some nets, that they have no normal form.

A rule with no guard does the same whatever its numbers are. So if such rules take the part of a net
that hangs from its active pairs to a copy of itself, up to numbers, they can do so for ever. Any
two reductions can be joined in equally many steps, so then no order of reduction ends.
"""

from collections.abc import Mapping
from itertools import islice

from clef.frontends.nets.reducer import Net, RunError
from clef.frontends.nets.trees import Cell, Node, Tree, followed, symbol_of
from clef.hypergraph.errors import Refusal
from clef.hypergraph.nets import (
    Connection,
    Constant,
    Expression,
    Fault,
    Program,
    Reduce,
    Rule,
    Symbol,
    subterms,
)

# When a budget runs out nothing is proved, and the program is let through.
MOST_STEPS, MOST_NETS, MOST_TERMS = 100, 20, 100

type _Shape = tuple[Symbol | int | tuple[int], ...]


class _NetWithoutNumbers(Net):
    def value(self, expression: Expression, attributes: Mapping[str, int]) -> Constant:
        return Constant(0)


def require_terminating(program: Program) -> None:
    """Refuse a program that has been proved never to reach a normal form."""
    net, steps = _NetWithoutNumbers(program.system), 0
    for command in islice((c for c in program.commands if isinstance(c, Reduce)), MOST_NETS):
        if not _is_small(command.connections):
            return
        net.add(command.connections)
        seen: dict[_Shape, int] = {}
        while net.active:
            if (steps := steps + 1) > MOST_STEPS:
                return
            if (shape := _shape(net)) and seen.setdefault(shape, net.steps) < net.steps:
                raise Refusal(
                    "this net never reaches a normal form: its active part comes back as it was, "
                    "up to numbers, so it needs Inpla's weak reduction strategy, "
                    "which is not supported",
                    program.location,
                )
            # The oldest pair goes first, so that no process runs ahead and fills a queue.
            pair = net.active.pop(0)
            rule = program.system.rule_for(*map(symbol_of, pair))
            try:
                if isinstance(rule, Rule) and _is_unconditional(rule):
                    net.interact(*pair)
            except RunError:
                return


def _is_small(connections: tuple[Connection, ...]) -> bool:
    ends = [end for pair in connections[:MOST_TERMS] for end in pair]
    return next(islice(subterms(*ends), MOST_TERMS, None), None) is None


def _is_unconditional(rule: Rule) -> bool:
    """A rule that matches either way round may depend on the way, so it is left alone too."""
    guard, connections, _ = rule.clauses[0]
    return (
        rule.right.symbol not in (None, rule.left.symbol)
        and guard is None
        and not isinstance(connections, Fault)
        and _is_small(connections)
    )


def _shape(net: Net) -> _Shape | None:
    """The active pairs and those that wait on their wires, in prefix order, if they are small."""
    pending: list[Tree] = [end for pair in net.active for end in pair]
    shape: list[Symbol | int | tuple[int]] = [len(pending)]
    cells: dict[Cell, int] = {}
    while pending:
        if len(shape) > MOST_TERMS:
            return None
        tree = followed(pending.pop())
        if not isinstance(tree, Cell):
            shape.append(symbol_of(tree))
            pending += tree.ports if isinstance(tree, Node) else ()
        elif tree in cells:
            shape.append(cells[tree])
        else:
            cells[tree] = len(cells)
            shape.append((len(tree.waiting),))
            pending += (end for pair in tree.waiting for end in pair)
    return (*shape,)
