"""The rewrite rules in egglog declarations and rules."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from clef.hypergraph.errors import ClefError, Location
from clef.proofs import syntax
from clef.proofs.confluence import primitives
from clef.proofs.confluence.sort_check import SortChecker
from clef.proofs.confluence.systems import MAX_INPUT_SIZE, Profile, Rule, System
from clef.proofs.confluence.terms import (
    Substitution,
    Term,
    apply,
    signature,
    substitute,
    subterms,
    variable,
    variables,
)

_ACTIONS = ("union", "set", "subsume", "delete", "panic", "let")


def system_of(text: syntax.RuleText, ruleset: str | None = None) -> System:
    chosen = None if ruleset is None else _members(text, ruleset)
    translator = _Translator(text)
    rules: list[Rule] = []
    analyses = unions = others = 0
    for number, source in enumerate(text.rules):
        if source.form == "action":
            unions += _head_of_action(source, text) == "union"
        elif chosen is None or source.ruleset in chosen:
            found = translator.rules(source, number)
            rules += found
            analyses += not found
        else:
            others += 1
    counts = {
        "rules of other rulesets": others,
        "rules that union nothing": analyses,
        "unions outside rules": unions,
    }
    notes = [f"not part of the system: {what} ({n})" for what, n in counts.items() if n]
    inert_sorts = _inert_sorts(text, rules, translator.profiles)
    rewritable = translator.symbols_of_sorts(text.sorts.keys() - inert_sorts)
    system = replace(
        translator.signature(),
        changing=frozenset(rewritable | translator.lookups),
        inert_sorts=inert_sorts,
        notes=tuple(notes if rules else ["there are no rewrite rules", *notes]),
    )
    stable = (replace(rule, is_stable=_is_stable(rule, system, rewritable)) for rule in rules)
    return replace(system, rules=tuple(stable))


def _head_of_action(source: syntax.Rule, text: syntax.RuleText) -> str:
    """egglog parses any unknown command as an action, and a misspelt rule must not pass as one."""
    match source.actions[0]:
        case syntax.Call(head):
            if head in _ACTIONS or head in text.declarations or primitives.is_primitive(head):
                return head
            raise ClefError(
                f"{head} is not declared, and is not a supported command", source.location
            )
        case syntax.Variable(name) if name not in text.globals:
            raise ClefError(f"expected a command, not {name}", source.location)
    return ""


def combined_rulesets(text: syntax.RuleText) -> dict[str, tuple[str, ...]]:
    return {
        c.arguments[0]: c.arguments[1:]
        for c in text.commands
        if c.word == "unstable-combined-ruleset"
    }


def _members(text: syntax.RuleText, ruleset: str) -> set[str]:
    members, combined = {ruleset}, combined_rulesets(text)
    while more := {part for name in members for part in combined.get(name, ())} - members:
        members |= more
    return members


def _inert_sorts(
    text: syntax.RuleText, rules: list[Rule], profiles: Mapping[str, Profile]
) -> frozenset[str]:
    if any(rule.left.is_variable for rule in rules):
        return frozenset()
    parts: dict[str, set[str]] = {}
    for profile in profiles.values():
        parts.setdefault(profile.result, set()).update(profile.arguments)
    for name, container in text.sorts.items():
        if container is not None:
            # A function value may have captured a term of any sort.
            is_closure = container.head == "UnstableFn"
            parts[name] = set(
                text.sorts if is_closure else (v.name for v in syntax.variables(container))
            )
    active = {profiles[rule.left.symbol].result for rule in rules}
    while more := {name for name, inner in parts.items() if inner & active} - active:
        active |= more
    return frozenset(itertools.chain(parts, *parts.values())) - active


def _is_stable(rule: Rule, system: System, rewritable: set[str]) -> bool:
    """A guard may read a table: the rule then stands for its instances that ever pass."""
    examined = list(rule.guards)
    for guard in rule.guards:
        for term, _ in system.sorted_subterms(guard):
            if term.symbol in system.computed and not rewritable.isdisjoint(signature([term])):
                return False
    for term, sort in system.sorted_subterms(rule.right):
        if term.symbol in system.computed and not term.is_variable:
            if sort not in system.inert_sorts or system.may_change(term):
                return False
            examined.append(term)
    names = variables(*examined)
    places = system.sorted_subterms(rule.left)
    return all(sort in system.inert_sorts for term, sort in places if term in names)


def _spelled(name: str, arity: int) -> str:
    """With no arguments it keeps its parentheses, which tell it from a literal."""
    return name if arity else f"({name})"


class _Translator:
    def __init__(self, text: syntax.RuleText) -> None:
        self.text = text
        self.rules_before = text.rules_before()
        self.profiles = {
            _spelled(name, len(each.inputs)): Profile(each.inputs, each.output)
            for name, each in text.declarations.items()
            if each.kind == "constructor"
        }
        self.computed = dict.fromkeys(primitives.BINARY, 2)  # with the arity of each
        self.lookups: set[str] = set()  # computed from more than their arguments
        self._globals: dict[str, Term] = {}
        self._opaque: dict[str, str] = {}  # the symbol of each global that has its own
        self._sorts = SortChecker(text, self._is_global)
        self._location, self._number = Location(""), 0  # of the rule at hand

    def signature(self) -> System:
        return System((), self.profiles, frozenset(self.computed), has_literals=True)

    def symbols_of_sorts(self, sorts: set[str]) -> set[str]:
        """The constructors, declared primitives and opaque globals that may have one of these."""
        found = {
            _spelled(name, len(each.inputs))
            for name, each in self.text.declarations.items()
            if each.kind in ("constructor", "primitive") and each.output in sorts
        }
        for name, symbol in self._opaque.items():
            if self._sorts.of_global(name) in (None, *sorts):
                found.add(symbol)
        return found

    def rules(self, source: syntax.Rule, number: int) -> list[Rule]:
        self._location, self._number = source.location, number
        # Programs that print egglog name each rule with its whole text.
        place = f"{source.location.file}:{source.location.line}"
        title = place if source.name.startswith("(") or "\n" in source.name else source.name
        rules = []
        for direction in source.directions():
            for left, right, guards in self._rewrites(direction):
                rule = self._inlined(self._with_plain_left(Rule(title, left, right, guards)))
                unbound = variables(rule.right).keys() - variables(rule.left, *rule.guards).keys()
                if unbound:
                    name = min(each.symbol for each in unbound)
                    raise ClefError(f"nothing binds the variable {name}", source.location)
                rules.append(rule)
        if rules:
            self._sorts.check(source)
        if len(rules) == 1:
            return rules
        return [replace(rule, name=f"{rule.name}/{n}") for n, rule in enumerate(rules, 1)]

    def _rewrites(self, source: syntax.Rule) -> Iterator[tuple[Term, Term, tuple[Term, ...]]]:
        for call in syntax.calls(*source.actions):
            if call.head in primitives.MERGING:
                # As a left side, a computation stands for any term.
                yield self._term(call), self._term(call), ()
        if not any(map(self._is_union, source.actions)):
            return
        query = [self._term(fact) for fact in source.query]
        local: Substitution = {}
        for action in source.actions:
            if isinstance(action, syntax.Call) and action.head == "let":
                name, value = action.arguments
                local[variable(name.name)] = self._limited(substitute(self._term(value), local))
            elif self._is_union(action):
                first, second = (substitute(self._term(side), local) for side in action.arguments)
                if source.form == "rewrite":
                    yield first, second, tuple(query[1:])
                else:
                    yield from self._oriented(self._limited(first), self._limited(second), query)

    def _is_union(self, action: syntax.Expression) -> bool:
        match action:
            case syntax.Call("set", (syntax.Call(head), _)):
                return head in self.profiles or f"({head})" in self.profiles
            case syntax.Call("union"):
                return True
        return False

    def _oriented(
        self, first: Term, second: Term, query: list[Term]
    ) -> Iterator[tuple[Term, Term, tuple[Term, ...]]]:
        """A union rewrites the side that the query matched. Where that is not one, it does both."""
        sides = (first, second), (second, first)
        matched = [found for one, other in sides if (found := self._matched(one, other, query))]
        outermost = [
            found
            for found, (_, other) in zip(matched, sides, strict=False)
            if other in subterms(found[0])
        ]
        if len(matched) == 2 and outermost:
            yield outermost[0]
        elif matched:
            yield from matched
        else:
            yield from ((one, other, tuple(query)) for one, other in sides)

    def _matched(
        self, side: Term, other: Term, query: list[Term]
    ) -> tuple[Term, Term, tuple[Term, ...]] | None:
        for index, fact in enumerate(query):
            rest = *query[:index], *query[index + 1 :]
            if fact is side and self._is_constructed(side):
                return side, other, rest
            if fact.symbol == "=":
                for name, pattern in (fact.arguments, fact.arguments[::-1]):
                    is_definition = name.is_variable and name not in variables(pattern)
                    if is_definition and self._is_constructed(pattern) and side in (name, pattern):
                        right, *guards = (substitute(t, {name: pattern}) for t in (other, *rest))
                        return pattern, right, tuple(guards)
        if self._is_constructed(side) and any(side in subterms(fact) for fact in query):
            return side, other, tuple(query)
        return None

    def _is_constructed(self, term: Term) -> bool:
        return not term.is_variable and term.symbol in self.profiles

    def _with_plain_left(self, rule: Rule) -> Rule:
        """A computation in a pattern becomes a variable and a guard."""
        guards = list(rule.guards)

        def plain(term: Term) -> Term:
            if self._is_constructed(term):
                return apply(term.symbol, tuple([plain(each) for each in term.arguments]))
            if term.is_variable or (
                primitives.is_literal(term) and self._is_constructed(rule.left)
            ):
                return term
            name = variable(f"value;{len(guards)}")
            guards.append(apply("=", (name, term)))
            return name

        left = plain(self._evaluated(rule.left))
        return replace(rule, left=left, guards=tuple(guards))

    def _inlined(self, rule: Rule) -> Rule:
        """A guard that names a value gives way to the guard that the value exists."""
        bound = variables(rule.left)
        for index in range(len(rule.guards)):
            guard = self._limited(rule.guards[index])
            for name, value in itertools.permutations(guard.arguments * (guard.symbol == "="), 2):
                is_new = name.is_variable and name not in bound and name not in variables(value)
                if is_new and self.lookups.isdisjoint(signature([value])):
                    guards = *rule.guards[:index], value, *rule.guards[index + 1 :]
                    rule = replace(rule, guards=guards).substituted({name: value})
                    break
        right, *rest = (self._evaluated(term) for term in (rule.right, *rule.guards))
        return replace(rule, right=right, guards=tuple(g for g in rest if not primitives.holds(g)))

    def _evaluated(self, term: Term) -> Term:
        return primitives.evaluated(
            self._limited(term), frozenset(primitives.BINARY).difference(self.profiles)
        )

    def _limited(self, term: Term) -> Term:
        if term.size > MAX_INPUT_SIZE:
            message = f"a term of more than {MAX_INPUT_SIZE:,} symbols is not supported"
            raise ClefError(message, self._location)
        return term

    def _term(self, expression: syntax.Expression) -> Term:
        match expression:
            case syntax.Variable(name):
                return self._global(name) if self._is_global(name) else variable(name)
            case syntax.Call(head, arguments):
                terms = tuple([self._term(each) for each in arguments])
                return self._limited(apply(self._symbol(head, len(terms)), terms))
            case float():
                # egglog has one zero and one NaN.
                return apply("NaN" if math.isnan(expression) else repr(expression + 0.0))
        return apply(syntax.show(expression))

    def _is_global(self, name: str) -> bool:
        return name in self.text.globals and self.rules_before.get(name, 0) <= self._number

    def _global(self, name: str) -> Term:
        if name not in self._globals:
            self._globals[name] = variable(name)  # should it be defined by itself
            term = self._term(self.text.globals[name])
            if not self.lookups.isdisjoint(signature([term])):
                # It keeps what the table held at its `let`, which a later lookup need not find.
                self._opaque[name] = symbol = f"(global {name})"
                self.computed[symbol] = 0
                term = apply(symbol)
            self._globals[name] = term
        return self._globals[name]

    def _symbol(self, head: str, arity: int) -> str:
        declared = self.text.declarations.get(head)
        if declared is None and not primitives.is_primitive(head):
            message = f"{head} is not declared, and is not a supported primitive"
            raise ClefError(message, self._location)
        if declared is not None and len(declared.inputs) != arity:
            raise ClefError(f"{head} has arity {len(declared.inputs)}, not {arity}", self._location)
        symbol = _spelled(head, arity)
        if symbol in self.profiles:
            self.computed.pop(symbol, None)
            return symbol
        if self.computed.setdefault(symbol, arity) != arity:
            symbol = f"{head}/{arity}"
            self.computed[symbol] = arity
        if not self._is_pure(head):
            self.lookups.add(symbol)
        return symbol

    def _is_pure(self, head: str) -> bool:
        if (declared := self.text.declarations.get(head)) is None:
            return primitives.is_pure(head)
        return declared.kind == "primitive" and all(
            call.head not in self.text.declarations and primitives.is_pure(call.head)
            for call in syntax.calls(declared.body)
        )
