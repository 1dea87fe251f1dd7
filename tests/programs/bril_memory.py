"""The memory effects of a written Bril function.

From each pointer in a pool, `WINDOW` cells are in bounds, initialised and never freed. Only a
hazard breaks the first or the last of these, and nothing breaks the second.
"""

from contextlib import contextmanager

from programs.bril_control import ControlWriter
from programs.bril_values import LARGEST, SMALLEST, Bounded

WINDOW = 12
POINTER, TABLE = "ptr<int>", "ptr<ptr<int>>"


class MemoryWriter(ControlWriter):
    def __init__(self, program):
        super().__init__(program)
        self.pointers = []
        # Pointers that are never assigned, with the size and the type of their allocations.
        self.owners = []
        # Two cells, each with a pointer as good as those in the pool.
        self.table = None
        self.cursors = []

    def offset(self, pointer, by, type_=POINTER, dest=None):
        if by == 0 and not dest and self.chance(0.7):
            return pointer
        return self.compute(type_, "ptradd", pointer, self.named(by), dest=dest)

    def allocate(self, size, element="int"):
        """A new allocation, with every cell set."""
        type_ = f"ptr<{element}>"
        pointer = self.compute(type_, "alloc", self.named(size), dest=self.fresh("a"))
        seed = self.atom(element)

        def fill(index):
            value = self.integer("add", index, seed) if element == "int" else seed
            self.effect("store", self.offset(pointer, index, type_), value)

        self.sweep(size, fill)
        return pointer

    def dump(self, pointer, size, element="int"):
        def show(index):
            cell = self.offset(pointer, index, f"ptr<{element}>")
            self.effect("print", self.compute(element, "load", cell))

        self.sweep(size, show)

    def _linear(self, row, column):
        width = column.high - column.low + 1
        stride = self.pick(width, width, width, width + 1, max(width - 1, 1), 1)
        stride = Bounded(stride, stride, stride)
        if column.low >= 0 and row.low >= 0 and self.chance(0.4):
            stride = self.pick(stride, *(e for e in self.bounded if 0 <= e.low <= e.high <= 4))
        low, high = row.low * stride.low + column.low, row.high * stride.high + column.high
        if high - low >= WINDOW:
            return column
        self.note("overlapping rows" if stride.low < width else "linear index")
        scaled = self.integer("mul", *self.program.shuffled([row.name, stride.name]))
        return Bounded(
            self.integer("add", *self.program.shuffled([scaled, column.name])), low, high
        )

    def _position(self):
        narrow = [e for e in self.bounded if e.high - e.low < WINDOW and -99 < e.low < 99]
        if not narrow or self.chance(0.15 if self.loops else 0.6):
            if self.chance(0.3):
                self.note("index from data")
                return Bounded(self.remainder(self.variable(), 4), -3, 3)
            return None
        if self.loops > 1 and len(narrow) > 1 and self.chance(0.7):
            return self._linear(*self.program.shuffled(narrow[-2:]))
        chosen = self.pick(narrow[-1], narrow[-1], *narrow[-3:])
        if self.chance(0.15):
            return Bounded(
                self.integer("sub", chosen.high, chosen.name), 0, chosen.high - chosen.low
            )
        if self.chance(0.15) and 2 * (chosen.high - chosen.low) < WINDOW:
            return Bounded(self.integer("mul", chosen.name, 2), 2 * chosen.low, 2 * chosen.high)
        return chosen

    def indices(self):
        """A function that gives indices that are often equal, or next to one another."""
        position = self._position()

        def index():
            if position is None:
                wild = self.pick(-1, WINDOW, WINDOW + 4, 2**32, 2**61, LARGEST, SMALLEST)
                return wild if self.hazard(0.1) else self.pick(0, 0, 1, 1, 2, 3, WINDOW - 1)
            least, most = -position.low, WINDOW - 1 - position.high
            shift = min(most, max(least, 0) + self.pick(0, 0, 0, 1, 1, 2))
            if self.hazard():
                shift = self.pick(least - 1, most + 1, most + 2)
            return self.integer("add", position.name, shift) if shift else position.name

        return index

    def access(self):
        """A few loads and stores around one place."""
        index, element, pointers = self.indices(), "int", self.pointers
        if (others := [e for e in self.owners if e[2] != "int"]) and self.chance(0.3):
            pointer, _, element = self.pick(*others)
            pointers = [pointer]
        cell = loaded = None
        for op in self.pick("L", "S", "S", "LS", "LS", "LS", "SL", "LLS", "SSL", "LSL", "SLS"):
            if element == "int" and self.cursors and self.chance(0.5):
                cell = self.offset(self.pick(*self.cursors), self.pick(0, 0, 1))
            elif cell is None or self.chance(0.75):
                cell = self.offset(self.pick(*pointers), index(), f"ptr<{element}>")
            if op == "L":
                if loaded:
                    self.absorb(loaded, element)
                loaded = self.compute(element, "load", cell)
                continue
            value = loaded or self.operand(element)
            if loaded and element in ("int", "float") and self.chance(0.8):
                op = "f" * (element == "float") + self.pick("add", "add", "sub", "mul")
                value = self.compute(element, op, loaded, self.atom(element))
            self.effect("store", cell, value)
            loaded = None
        if loaded:
            if self.loops:
                self.note("reduction")
            self.absorb(loaded, element)

    def some_pointer(self, dest=None):
        owners = [each for each in self.owners if each[2] == "int"]
        if self.table and self.chance(0.4):
            return self.compute(POINTER, "load", self._slot(), dest=dest)
        if owners and self.chance(0.5):
            pointer, size, _ = self.pick(*owners)
            return self.offset(pointer, self.random.randint(0, size - WINDOW), dest=dest)
        pointer = self.pick(*self.pointers)
        return self.compute(POINTER, "id", pointer, dest=dest) if dest else pointer

    def _slot(self):
        binary = [each.name for each in self.bounded if each.low >= 0 and each.high <= 1]
        return self.offset(self.table, self.pick(0, 1, *binary), TABLE)

    def make_table(self):
        self.note("table of pointers")
        table = self.compute(TABLE, "alloc", self.constant(2), dest=self.fresh("table"))
        for slot in range(2):
            self.effect("store", self.offset(table, slot, TABLE), self.some_pointer())
        self.table = table

    def alias(self):
        first, second = self.random.sample(self.pointers, 2)
        match self.pick("copy", "copy", "swap", "branch", "table", "table", "new"):
            case "swap":
                self.note("swapped pointers")
                self.exchange(first, second, POINTER)
            case "branch":
                self.note("pointer chosen by a branch")
                self.either(self.condition(), lambda: self.some_pointer(first))
            case "table" if self.table:
                self.effect("store", self._slot(), self.some_pointer())
            case "new" if self.program.has_room():
                self._note_allocation()
                self.compute(POINTER, "id", self.allocate(WINDOW), dest=first)
            case _:
                self.some_pointer(first)

    def _note_allocation(self):
        if self.loops:
            self.note("allocation in a loop")
        if self.name != "main":
            self.note("allocation in a callee")

    def scratch(self):
        """An allocation that is used and freed, or replaced by its successor, on the spot."""
        self._note_allocation()
        sizes = [e.name for e in self.bounded if e.high < 99 and (e.low > 1 or self.hazard(0.3))]
        pointer = self.compute(POINTER, "alloc", self.named(self.pick(2, 3, *sizes)))
        second = self.offset(pointer, 1)
        for cell in (pointer, second):
            self.effect("store", cell, self.atom())
        if self.chance(0.4):
            self.note("allocation carried by a loop")
            self.sweep(self.pick(0, 2, 3), lambda index: self._succeed(pointer, index))
            second = self.offset(pointer, 1)
        else:
            self.block(0, 1)
        if self.hazard(0.3):
            self.effect("free", self.pick(pointer, pointer, second))
        self.absorb(self.compute("int", "load", self.pick(pointer, second)))
        self.effect("free", pointer)

    def _succeed(self, old, index):
        new = self.compute(POINTER, "alloc", self.constant(2))
        self.effect("store", new, self.compute("int", "load", self.offset(old, 1)))
        value = self.integer("add", self.compute("int", "load", old), index)
        self.effect("store", self.offset(new, 1), value)
        self.effect("free", old)
        self.compute(POINTER, "id", new, dest=old)

    def release(self):
        """A hazard: other pointers may still lead to what is freed."""
        self.effect("free", self.pick(*self.pointers))

    @contextmanager
    def moving_pointer(self, trips):
        """Gives what moves it. Two cells are in bounds at each place that the body sees."""
        step = self.pick(1, 1, 2, -1)
        reach = abs(step) * (trips - 1)
        if not self.pointers or reach + 1 >= WINDOW or self.chance(0.7):
            yield lambda: None
            return
        self.note("moving pointer")
        start = (reach if step < 0 else 0) + (self.pick(-1, WINDOW - reach) if self.hazard() else 0)
        cursor = self.offset(self.pick(*self.pointers), start, dest=self.fresh("cursor"))
        self.cursors.append(cursor)
        yield lambda: self.offset(cursor, step, dest=cursor)
        self.cursors.pop()
