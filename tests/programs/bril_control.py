"""The control flow of a written Bril function. All of it ends."""

from contextlib import contextmanager

from programs.bril_values import LARGEST, ORDERS, SMALLEST, Bounded, ValueWriter

MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq"}
OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
DEEPEST = 3


class ControlWriter(ValueWriter):
    """A subclass gives `statement`, `innermost`, `leave` and `moving_pointer`."""

    def __init__(self, program):
        super().__init__(program)
        self.depth = self.loops = 0
        # The labels that end or continue the loops around the present place.
        self.exits = []

    def label(self, name):
        self.code.append({"label": name})

    def jump(self, target):
        self.effect("jmp", labels=[target])

    def branch(self, condition, then, otherwise):
        self.effect("br", condition, labels=[then, otherwise])

    def block(self, *sizes):
        self.depth += 1
        for _ in range(self.pick(*sizes)):
            self.statement()
        self.depth -= 1

    def either(self, condition, then, otherwise=None):
        yes, no, join = map(self.fresh, ("then", "else", "join"))
        self.branch(condition, yes, no if otherwise else join)
        self.label(yes)
        then()
        if otherwise:
            self.jump(join)
            self.label(no)
            otherwise()
        self.label(join)

    def conditional(self):
        otherwise = self.pick(None, lambda: self.block(1))
        self.either(self.condition(), lambda: self.block(1, 1, 2), otherwise)

    def thresholds(self):
        """Tests of one value against nearby constants, where the outer may decide the inner."""
        self.note("nested comparisons")
        subject, near = self.atom(), self.literal("int")

        def test(levels):
            if not levels:
                return self.absorb(self.constant(self.pick(1, 2, 3, 5, 7)))
            bound = max(SMALLEST, min(LARGEST, near + self.pick(-1, 0, 0, 1)))
            condition = self.compare(self.pick(*ORDERS), *self.program.shuffled([subject, bound]))
            arms = [lambda: test(levels - 1), lambda: test(0)]
            return self.either(condition, *self.pick(arms, arms[::-1], arms[:1]))

        test(self.pick(2, 2, 3))

    def guarded(self):
        """An operation that is sound only because of a test before it."""
        if self.pools["float"] and self.chance(0.3):
            # The bits of a computed NaN are the processor's choice.
            self.note("bit cast")
            value = self.operand("float")
            ordered = self.compute("bool", "feq", value, value)
            self.either(ordered, lambda: self.absorb(self.compute("int", "float2bits", value)))
        elif self.chance(0.5):
            self.note("guarded division")
            divisor = self.operand()
            safe = self.compute("bool", "not", self.compare("eq", divisor, 0))
            self.either(safe, lambda: self.absorb(self.integer("div", self.atom(), divisor)))
        else:
            self.note("variable defined on one path")
            defined, name = self.value("bool"), self.fresh("maybe")
            self.either(defined, lambda: self.value("int", name))
            self.block(0, 1)
            self.either(defined, lambda: self.absorb(name))

    def escape(self):
        stay = self.fresh("stay")
        if self.exits and self.chance(0.75):
            self.note("break or continue")
            self.branch(self.condition(), *self.program.shuffled([self.pick(*self.exits), stay]))
        else:
            self.note("early return")
            leaving = self.fresh("leave")
            # An equality seldom holds, so that what follows mostly runs.
            self.branch(self.compare("eq", self.operand(), self.atom()), leaving, stay)
            self.label(leaving)
            self.leave()
        self.label(stay)

    @contextmanager
    def repeated(self, *exits):
        saved = self.bounded[:], self.exits[:]
        self.loops += 1
        self.exits += exits
        yield
        self.loops -= 1
        self.bounded, self.exits = saved

    def tangle(self):
        """Blocks that jump anywhere. A jump that does not go forward burns fuel."""
        self.note("arbitrary graph")
        count, fuel = self.pick(2, 3, 3, 4, 5), self.fresh("fuel")
        labels = [self.fresh("block") for _ in range(count + 1)]
        self.integer("id", self.pick(3, 5, 7), dest=fuel)
        if self.chance(0.6):
            self.branch(self.condition(), *self.random.sample(labels[:-1], 2))
        with self.repeated(labels[-1]):
            for at in range(count):
                self.label(labels[at])
                self.block(0, 1, 1, 1)
                targets = [self.pick(at + 1, *range(count), *range(count + 1)) for _ in range(2)]
                if min(targets) <= at:
                    self.integer("sub", fuel, 1, dest=fuel)
                    onward = self.fresh("fuelled")
                    self.branch(self.compare("gt", fuel, 0), onward, self.pick(*labels[at + 1 :]))
                    self.label(onward)
                if self.chance(0.7):
                    self.branch(self.condition(), *(labels[each] for each in targets))
                elif targets[0] != at + 1:
                    self.jump(labels[targets[0]])
        self.label(labels[-1])

    def _fixed(self, value):
        return Bounded(self.constant(value), value, value)

    def _limit(self, *values):
        small = [each for each in self.bounded if each.low >= -1 and each.high <= 8]
        if not small or self.chance(0.5):
            return self._fixed(self.pick(*values))
        limit = self.pick(*small[-3:])
        if limit.name.startswith("i"):
            self.note("triangular bound")
        return limit

    def _limits(self, upward):
        """The first value, the one that the test looks at, the step's size and the test."""
        size, test = self.pick(1, 1, 1, 1, 2, 3), self.pick("strict", "strict", "weak", "unequal")
        low = self._limit(0, 1) if self.chance(0.25) else self._fixed(self.pick(0, 0, 0, 1, -1))
        high = self._limit(0, 2, 3, 3, 4, 4, 5, 8)
        if self.chance(0.03):
            self.note("loop at the end of the integers")
            base = LARGEST - 3 if upward else SMALLEST
            low, high, size, test = self._fixed(base), self._fixed(base + 3), 1, "strict"
        if test == "unequal" and (size > 1 or low.high > high.low):
            base = self.pick(0, 1)
            low, high = self._fixed(base), self._fixed(base + size * self.pick(0, 2, 3))
        return *((low, high) if upward else (high, low)), size, test

    def _go_on(self, counter, end, test, upward, body, done):
        op = "eq" if test == "unequal" else ("g", "l")[upward] + ("e" if test == "weak" else "t")
        targets = [done, body] if op == "eq" else [body, done]
        if op != "eq" and self.chance(0.25):
            op, targets = OPPOSITE[op], targets[::-1]
        flipped = self.chance(0.3)
        holds = self.compare(*((MIRRORED[op], end, counter) if flipped else (op, counter, end)))
        if self.chance(0.5 if op == "eq" else 0.1):
            holds, targets = self.compute("bool", "not", holds), targets[::-1]
        self.branch(holds, *targets)

    def counted(self, nest=None):
        upward = self.chance(0.7)
        start, end, size, test = self._limits(upward)
        # With the test at the bottom, a first value at the limit would step past it.
        apart = start.high < end.low if upward else start.low > end.high
        at_bottom = self.chance(0.3) and (apart or test != "unequal")
        slack = int(test != "weak")
        low, high = (start.low, end.high - slack) if upward else (end.low + slack, start.high)
        if at_bottom or low > high:
            low, high = min(low, start.low), max(high, start.high)
        trips = (high - low) // size + 1
        self.note("counted loop")
        self.note(f"{test} test")
        self.note(f"step {size}")
        self.note("upward loop" if upward else "downward loop")
        self.note("test at the bottom" if at_bottom else "test at the top")
        if self.loops:
            self.note("nested loop")
        counter = self.integer("id", start.name, dest=self.fresh("i"))
        head, body, latch, done = map(self.fresh, ("head", "body", "latch", "done"))
        with self.repeated(latch, done, done), self.moving_pointer(trips) as advance:
            second = self._second_counter(trips)
            self.bounded.append(Bounded(counter, low, high))
            if not at_bottom:
                self.label(head)
                self._go_on(counter, end.name, test, upward, body, done)
            self.label(body)
            self._loop_body(self.pick(0, 0, 1, 1, 2) if nest is None else nest)
            self.label(latch)
            advance()
            if second:
                self.integer("add", *second, dest=second[0])
            step = size if upward else -size
            op, *operands = self.pick(
                ("add", counter, step), ("add", step, counter), ("sub", counter, -step)
            )
            self.integer(op, *operands, dest=counter)
            if at_bottom:
                self._go_on(counter, end.name, test, upward, body, done)
            else:
                self.jump(head)
        self.label(done)
        if self.chance(0.25):
            self.absorb(second[0] if second else counter)

    def _second_counter(self, trips):
        if not self.chance(0.25):
            return None
        self.note("second induction variable")
        first, step = self.pick((0, 1), (0, 2), (1, 3), (7, -1))
        name = self.integer("id", first, dest=self.fresh("j"))
        self.bounded.append(Bounded(name, *sorted((first, first + step * (trips - 1)))))
        return name, step

    def _loop_body(self, nest):
        if nest and self.loops < DEEPEST and self.program.has_room():
            self.block(0, 0, 1)
            self.counted(nest - 1)
            self.block(0, 0, 1)
        else:
            self.innermost()

    def sweep(self, count, body):
        """The plainest loop, for setting memory up and printing it."""
        head, inside, done = map(self.fresh, ("head", "body", "done"))
        counter = self.integer("id", 0, dest=self.fresh("i"))
        self.label(head)
        self.branch(self.compare("lt", counter, count), inside, done)
        self.label(inside)
        body(counter)
        self.integer("add", counter, 1, dest=counter)
        self.jump(head)
        self.label(done)
