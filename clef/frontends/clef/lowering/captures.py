"""What each function captures. A named function is never captured: what it captures is."""

from dataclasses import dataclass
from functools import cached_property

from clef.frontends.clef import core
from clef.frontends.clef.core import Binder, Expression
from clef.frontends.clef.types import Variable, variables_in
from clef.frontends.clef.walks import binders_in, children, descendants

ARGUMENTS = "Intrinsic.argumentBytes"

type _Binders = dict[Binder, None]


@dataclass(eq=False)
class Definition:
    value: Expression
    group: core.Define
    outer: tuple[Variable, ...]  # the generic variables of the definitions around it

    @cached_property
    def invariant(self) -> tuple[bool, ...]:
        """For each parameter, whether every call of the function in itself passes it on."""
        assert isinstance(self.value, core.Lambda)
        (binder, _), *others = self.group.definitions
        parameters, uses, passed = self.value.parameters, 0, [0] * len(self.value.parameters)
        for each in descendants(self.value):
            uses += _is_use(each, binder)
            if isinstance(each, core.Apply) and _is_use(each.function, binder):
                for at, (given, own) in enumerate(zip(each.arguments, parameters, strict=False)):
                    passed[at] += _is_use(given, own)
        return tuple(not others and count == uses for count in passed)


def _is_use(expression: Expression, binder: Binder) -> bool:
    return isinstance(expression, core.Use) and expression.binder is binder


class Captures:
    """It learns of the definitions inside a function when it is first asked about that."""

    def __init__(self, library: core.Library) -> None:
        self.definitions: dict[Binder, Definition] = {}
        self.named: dict[Expression, tuple[Binder, Definition]] = {}
        self._closed = set(library.externs) - {library.values[ARGUMENTS]}
        self._free: dict[Expression | core.Define, tuple[Binder, ...]] = {}
        for statement in library.statements:
            if isinstance(statement, core.Define):
                self.define(statement, ())

    def define(self, group: core.Define, outer: tuple[Variable, ...]) -> None:
        for binder, value in group.definitions:
            self.definitions[binder] = Definition(value, group, outer)
            self.named[value] = binder, self.definitions[binder]

    def of(self, code: Expression, outer: tuple[Variable, ...] = ()) -> tuple[Binder, ...]:
        if code in self.named:
            return self._of_group(self.named[code][1])
        if code not in self._free:
            self._free[code] = tuple(self._scan(code, outer))
        return self._free[code]

    def _of_group(self, definition: Definition) -> tuple[Binder, ...]:
        """A group's own names add nothing to it, but its inner functions must be scanned again."""
        if (group := definition.group) not in self._free:
            self._free[group] = ()
            found: _Binders = {}
            for is_final in (False, True)[not group.is_recursive :]:
                known = len(self._free)
                for binder, value in group.definitions:
                    found |= self._scan(value, (*definition.outer, *variables_in(binder.type)))
                self._free[group] = tuple(found)
                if not is_final and found:
                    self._forget(group, known)
                elif not found:
                    break
        return self._free[group]

    def _forget(self, group: core.Define, known: int) -> None:
        """What was learnt of the code inside a recursive group, before its captures were known."""
        inside = {each for _, value in group.definitions for each in descendants(value)}
        for key in [*self._free][known:]:
            if (key.definitions[0][1] if isinstance(key, core.Define) else key) in inside:
                del self._free[key]

    def _scan(self, code: Expression, outer: tuple[Variable, ...]) -> _Binders:
        used: _Binders = {}
        bound: set[Binder] = set()
        pending = [code]
        while pending:
            match each := pending.pop():
                case core.Use(binder) if binder in self.definitions:
                    used |= dict.fromkeys(self._of_group(self.definitions[binder]))
                case core.Use(binder) if binder not in self._closed:
                    used[binder] = None
                case core.Lambda() | core.Coroutine() if each is not code:
                    used |= dict.fromkeys(self.of(each, outer))
                    continue
                case core.Lambda(parameters):
                    bound.update(parameters)
                case core.ForEach(binder):
                    bound.add(binder)
                case core.Match(_, clauses):
                    bound.update(b for clause in clauses for b in binders_in(clause.pattern))
                case core.Block(statements, result):
                    binds = [s for s in statements if isinstance(s, core.Bind)]
                    bound.update(bind.binder for bind in binds if bind.binder)
                    for group in (s for s in statements if isinstance(s, core.Define)):
                        self.define(group, outer)
                    pending += [result, *(bind.value for bind in reversed(binds))]
                    continue
            pending += reversed(children(each))
        return {binder: None for binder in used if binder not in bound}
