"""`name.append(item)`, which is an assignment to the name as long as the list has no other.

That is decided from the function's text. On the way to an `append`, the name must have been given
a new list, and have been used only in ways that keep no reference to it.
"""

import ast
from collections.abc import Sequence
from types import ModuleType

from clef.frontends.python import library, lists
from clef.frontends.python.expressions import Expressions
from clef.frontends.python.liveness import body_of, declared_names, free_names
from clef.frontends.python.values import Grown

type Scope = ast.FunctionDef | ast.Lambda | ast.Module

# Of the functions that need no definition, those whose results may hold their arguments.
_KEEPING = ("enumerate", "zip", "reversed", "diff", "fftn", "ifftn")


def append(flow: Expressions, scope: Scope, node: ast.stmt) -> bool:
    """Translate the statement if it has this form. If not, nothing has been translated."""
    name = _appended_to(node)
    if name is None or not isinstance(flow.lookup(flow.frames[-1], name), list | Grown):
        return False
    sharing = _Sharing(flow, scope, name)
    if name not in flow.frames[-1].local or sharing.is_captured() or not sharing.is_safe():
        flow.refuse(f"the list {name!r} may have another name, so it cannot be appended to")
    assert isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    item = flow.expression(node.value.args[0])
    longer = lists.appended(flow, flow.value_of(name), item)
    flow.bind(name, flow.usable(longer, f"the list {name!r}"))
    return True


def _appended_to(node: ast.stmt) -> str | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "append"), [item], [])):
            return None if isinstance(item, ast.Starred) else name
    return None


def _is_new(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.ListComp | ast.BinOp)


class _Sharing:
    """Follows one name through a function. The state is whether its list may be shared."""

    def __init__(self, flow: Expressions, scope: Scope, name: str) -> None:
        self._flow, self._body, self._name = flow, body_of(scope), name
        self._safe = True
        self._jumped = False  # it was shared at a `break` or `continue` of the innermost loop

    def is_captured(self) -> bool:
        nodes = (each for statement in self._body for each in ast.walk(statement))
        inner = [each for each in nodes if isinstance(each, ast.FunctionDef | ast.Lambda)]
        return any(
            self._name in (*free_names(each), *declared_names(each).anywhere) for each in inner
        )

    def is_safe(self) -> bool:
        self._block(self._body, shared=True)
        return self._safe

    def _block(self, body: Sequence[ast.stmt], *, shared: bool) -> bool:
        for statement in body:
            shared = self._statement(statement, shared=shared)
            self._jumped |= shared and isinstance(statement, ast.Break | ast.Continue)
        return shared

    def _statement(self, node: ast.stmt, *, shared: bool) -> bool:
        match node:
            case ast.Expr(ast.Call(args=[item])) if _appended_to(node) == self._name:
                shared |= self._keeps(item)
                self._safe &= not shared
                return shared
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                pairs = [(target, value)]
                if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                    spread = any(isinstance(each, ast.Starred) for each in value.elts)
                    pairs = [] if spread else [*zip(target.elts, value.elts, strict=False)]
                own = [new for old, new in pairs if getattr(old, "id", None) == self._name]
                if own and all(map(_is_new, own)):
                    return False
            case ast.If(test, body, orelse):
                shared |= self._keeps(test, harmless=True)
                return self._block(body, shared=shared) | self._block(orelse, shared=shared)
            case ast.For() | ast.While():
                return self._loop(node, shared=shared)
            case ast.With(_, body):
                return self._block(body, shared=shared)
            case ast.Return():
                return False
        return shared or self._keeps(node)

    def _loop(self, node: ast.For | ast.While, *, shared: bool) -> bool:
        outer, self._jumped = self._jumped, False
        if isinstance(node, ast.For):
            # A loop over the list holds it, but only until it ends.
            held = self._keeps(node.iter)
            shared |= self._keeps(node.target) or (held and not isinstance(node.iter, ast.Name))
            if held:
                self._block(node.body, shared=True)
                self._jumped = False
        elif self._keeps(node.test, harmless=True):
            self._block(node.body, shared=True)
            shared = True
        if (self._block(node.body, shared=shared) or self._jumped) and not shared:
            self._block(node.body, shared=True)
            shared = True
        self._jumped = outer
        return shared | self._block(node.orelse, shared=shared)

    def _keeps(self, node: ast.AST, *, harmless: bool = False) -> bool:
        """Whether this may give the list another name, or the name another list."""
        readers: Sequence[ast.AST] = ()
        match node:
            case ast.Name(id=name):
                return name == self._name and not harmless
            case ast.Subscript(value) | ast.UnaryOp(_, value) | ast.Starred(value):
                readers = [value]
            case ast.comprehension(iter=value) | ast.FormattedValue(value):
                readers = [value]
            case ast.BoolOp(_, values) if harmless:
                readers = values
            case ast.Call(function, given) if self._only_reads(function):
                readers = given
        parts = ast.iter_child_nodes(node)
        return any(self._keeps(part, harmless=part in readers) for part in parts)

    def _only_reads(self, function: ast.expr) -> bool:
        names = []
        while isinstance(function, ast.Attribute):
            names.append(function.attr)
            function = function.value
        if not isinstance(function, ast.Name):
            return False
        callee = self._flow.lookup(self._flow.frames[-1], function.id)
        for name in reversed(names):
            callee = getattr(callee, name, None) if isinstance(callee, ModuleType) else None
        return library.is_known(callee) and getattr(callee, "__name__", "") not in _KEEPING
