"""Constraints on bounded natural numbers, solved by z3 and checked without it.

An encoding is a function of a `Formulas`. It runs once on unknowns, to make the question. It runs
again on the numbers that z3 answers with, where every operation is Python's own, and only that
run counts. The same run serves to try a guess with no solver at all.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from clef.proofs.confluence.budget import Budget

SOLVER_WORK_PER_EFFORT = 250_000
WORK_OF_A_QUESTION = 2_000
# The solver looks only for answers in which every intermediate number is at most this.
MAX_NUMBER = 255


class Unknown(NamedTuple):
    text: str
    bound: int


type Number = int | Unknown
type Truth = bool | str


class Formulas:
    def __init__(self, budget: Budget, values: Mapping[str, int] | None = None) -> None:
        self.budget = budget
        self.values = values
        self.unknowns: dict[str, Unknown] = {}
        self.script: list[str] = []
        self._definitions: dict[str, str] = {}

    def number(self, name: str, bound: int) -> Number:
        """The same unknown for the same name. The bound is rounded up to all ones."""
        if self.values is not None:
            return self.values.get(name, 0)
        if name not in self.unknowns:
            width = max(1, bound.bit_length())
            self.unknowns[name] = unknown = Unknown(f"u{len(self.unknowns)}", 2**width - 1)
            self.script.append(f"(declare-const {unknown.text} (_ BitVec {width}))")
        return self.unknowns[name]

    def all(self, parts: Iterable[Truth]) -> Truth:
        return self._connect("and", parts, neutral=True)

    def any(self, parts: Iterable[Truth]) -> Truth:
        return self._connect("or", parts, neutral=False)

    def negation(self, part: Truth) -> Truth:
        return not part if isinstance(part, bool) else f"(not {part})"

    def greater(self, left: Number, right: Number) -> Truth:
        if isinstance(left, int) and isinstance(right, int):
            return left > right
        if left == right or left == 0:
            return False
        width = max(_bound(left), _bound(right)).bit_length()
        return self._define(f"(bvugt {_widened(left, width)} {_widened(right, width)})", "Bool")

    def at_least(self, left: Number, right: Number) -> Truth:
        return self.negation(self.greater(right, left))

    def add(self, left: Number, right: Number) -> Number:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        if left == 0 or right == 0:
            return right if left == 0 else left
        return self._operate("bvadd", left, right, _bound(left) + _bound(right))

    def multiply(self, left: Number, right: Number) -> Number:
        if isinstance(left, int) and isinstance(right, int):
            return left * right
        if left == 0 or right == 0:
            return 0
        if left == 1 or right == 1:
            return right if left == 1 else left
        return self._operate("bvmul", left, right, _bound(left) * _bound(right))

    def _connect(self, connective: str, parts: Iterable[Truth], neutral: bool) -> Truth:
        open_parts = []
        for part in parts:
            if isinstance(part, str):
                open_parts.append(part)
            elif part != neutral:
                return part
        if len(open_parts) < 2:
            return open_parts[0] if open_parts else neutral
        return self._define(f"({connective} {' '.join(open_parts)})", "Bool")

    def _operate(self, operator: str, left: Number, right: Number, bound: int) -> Unknown:
        width = bound.bit_length()
        self.budget.spend(width if operator == "bvmul" else 1)
        text = f"({operator} {_widened(left, width)} {_widened(right, width)})"
        name = self._define(text, f"(_ BitVec {width})")
        if bound <= MAX_NUMBER:
            return Unknown(name, bound)
        self.script.append(f"(assert (bvule {name} (_ bv{MAX_NUMBER} {width})))")
        return Unknown(f"((_ extract {MAX_NUMBER.bit_length() - 1} 0) {name})", MAX_NUMBER)

    def _define(self, text: str, sort: str) -> str:
        if text not in self._definitions:
            self.budget.spend()
            self._definitions[text] = name = f"d{len(self._definitions)}"
            self.script.append(f"(declare-const {name} {sort})(assert (= {name} {text}))")
        return self._definitions[text]


def _bound(number: Number) -> int:
    return number if isinstance(number, int) else number.bound


def _widened(number: Number, width: int) -> str:
    if isinstance(number, int):
        return f"(_ bv{number} {width})"
    missing = width - number.bound.bit_length()
    return f"((_ zero_extend {missing}) {number.text})" if missing else number.text


def solve(encoding: Callable[[Formulas], Truth], budget: Budget) -> Formulas | None:
    """Numbers under which the encoding evaluates to true."""
    question = Formulas(budget)
    goal = encoding(question)
    values = {} if isinstance(goal, bool) else _ask_solver(question, goal)
    if goal is False or values is None:
        return None
    answer = Formulas(budget, values)
    return answer if encoding(answer) is True else None


def _ask_solver(question: Formulas, goal: str) -> dict[str, int] | None:
    import z3

    budget = question.budget
    # A context of its own keeps an answer independent of the questions before it.
    context = z3.Context()
    steps = ("simplify", "solve-eqs", "bit-blast", "sat")
    solver = z3.Then(*steps, ctx=context).solver()
    solver.from_string("".join([*question.script, f"(assert {goal})"]))
    budget.spend()
    solver.set("rlimit", SOLVER_WORK_PER_EFFORT * budget.effort)
    solver.set("timeout", max(1, int(min(budget.seconds_left(), 86_400) * 1000)))
    outcome = solver.check()
    budget.spent += WORK_OF_A_QUESTION + solver.statistics().get_key_value("rlimit count") // 20
    if outcome != z3.sat:
        return None
    model = solver.model()
    return {
        name: model.eval(z3.BitVec(text, bound.bit_length(), context), True).as_long()
        for name, (text, bound) in question.unknowns.items()
    }
