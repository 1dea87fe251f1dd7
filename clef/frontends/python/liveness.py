"""Which variables of a function are assigned where, and which may still be read."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

type Names = int  # a set of variables, one bit each

_SCOPES = (ast.FunctionDef, ast.Lambda)


def _own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes under `root`, without the insides of functions that it defines."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending.extend([node.iter, *node.ifs])  # its target is a variable of its own
        elif not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def assigned_names(statements: Sequence[ast.AST]) -> list[str]:
    names: dict[str, None] = {}
    for statement in statements:
        for node in _own_nodes(statement):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                names[node.id] = None
            elif isinstance(node, ast.FunctionDef):
                names[node.name] = None
            elif isinstance(node, ast.alias):
                names[node.asname or node.name.partition(".")[0]] = None
    return list(names)


def parameter_names(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    arguments = node.args
    listed = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs]
    return [each.arg for each in listed if each]


def body_of(node: ast.FunctionDef | ast.Lambda | ast.Module) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


class Declared(NamedTuple):
    """The names in `global` and `nonlocal` statements."""

    globals: frozenset[str]
    own: frozenset[str]  # of either kind
    anywhere: frozenset[str]  # with those of the functions inside
    globals_anywhere: tuple[str, ...]


@lru_cache(maxsize=256)
def declared_names(node: ast.FunctionDef | ast.Lambda | ast.Module) -> Declared:
    nodes = [each for statement in body_of(node) for each in _own_nodes(statement)]
    globals_ = frozenset(n for each in nodes if isinstance(each, ast.Global) for n in each.names)
    own = globals_.union(*(each.names for each in nodes if isinstance(each, ast.Nonlocal)))
    inner = (declared_names(each).anywhere for each in nodes if isinstance(each, _SCOPES))
    found = (n for each in ast.walk(node) if isinstance(each, ast.Global) for n in each.names)
    return Declared(globals_, own, own.union(*inner), tuple(found))


@lru_cache(maxsize=256)
def free_names(node: ast.FunctionDef | ast.Lambda) -> tuple[str, ...]:
    """The names that a function, or one inside it, reads from enclosing scopes."""
    body = body_of(node)
    own = {*parameter_names(node), *assigned_names(body)} - declared_names(node).own
    read: list[str] = []
    for each in (inner for statement in body for inner in _own_nodes(statement)):
        if isinstance(each, ast.Name):
            read.append(each.id)
        elif isinstance(each, _SCOPES):
            read.extend(free_names(each))
            read.extend(n.id for n in ast.walk(each.args) if isinstance(n, ast.Name))
    return tuple(name for name in dict.fromkeys(read) if name not in own)


class Liveness:
    def __init__(self, node: ast.FunctionDef | ast.Lambda | ast.Module) -> None:
        self.node, self.body = node, body_of(node)
        assigned, declared = frozenset(assigned_names(self.body)), declared_names(node)
        self.globals = declared.globals
        if isinstance(node, ast.Module):
            self.local = assigned.union(declared.globals_anywhere)
        else:
            self.local = assigned.union(parameter_names(node)) - declared.own
        self._position: dict[str, int] = defaultdict(count().__next__)
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        self._exposed: dict[ast.stmt, Names] = {}
        # A function that is defined here may read a variable whenever it is called.
        self._captured, self.has_closures = self._bits([*declared.anywhere]), False
        for inner in (each for statement in self.body for each in _own_nodes(statement)):
            if isinstance(inner, _SCOPES):
                self._captured |= self._bits(free_names(inner))
                self.has_closures = True
        self._block(self.body, 0, 0, 0)

    def holds(self, names: Names, name: str) -> bool:
        """The translator's own variables, whose names start with `<`, are always live."""
        return name[0] == "<" or bool((names | self._captured) >> self._position[name] & 1)

    def _bits(self, names: Sequence[str]) -> Names:
        return sum(1 << self._position[name] for name in set(names))

    def _reads(self, node: ast.AST) -> Names:
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        return self._bits([each.id for each in names if not isinstance(each.ctx, ast.Store)])

    def _block(self, body: list[ast.stmt], live: Names, broken: Names, continued: Names) -> Names:
        for statement in reversed(body):
            self.after[statement] = live
            live = self._before(statement, live, broken, continued)
        return live

    def _before(self, node: ast.stmt, live: Names, broken: Names, continued: Names) -> Names:
        match node:
            case ast.If():
                arms = [
                    self._block(arm, live, broken, continued) for arm in (node.body, node.orelse)
                ]
                return self._reads(node.test) | arms[0] | arms[1]
            case ast.For() | ast.While():
                return self._loop(node, live, self._block(node.orelse, live, broken, continued))
            case ast.With(items, body):
                live = self._block(body, live, broken, continued)
                for item in items:
                    live |= self._reads(item)
                return live
            case ast.Break():
                return broken
            case ast.Continue():
                return continued
            case ast.Return() | ast.Raise():
                return self._reads(node)
            case ast.AugAssign(target=ast.Name(id=name)):
                return live | self._bits([name]) | self._reads(node)
            case ast.Assign():
                live &= ~self._bits(assigned_names(node.targets))
        return live | self._reads(node)

    def _loop(self, node: ast.For | ast.While, live: Names, exhausted: Names) -> Names:
        target = self._bits(assigned_names([node.target])) if isinstance(node, ast.For) else 0
        if node not in self._exposed:
            header = self._reads(node.target if isinstance(node, ast.For) else node.test)
            self._exposed[node] = header | self._block(node.body, 0, 0, 0) & ~target
        head = self.at_head[node] = self._exposed[node] | exhausted | live
        self._block(node.body, head, live, head)
        return head | self._reads(node.iter) if isinstance(node, ast.For) else head


liveness_of = lru_cache(maxsize=256)(Liveness)
