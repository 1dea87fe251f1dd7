"""Whole Clef programs that end: each loop is counted, and each recursion has fuel.

They read one line, so that the compiler cannot fold them, and print all that they have made.
"""

from hypothesis import strategies as st

from programs.clef_values import PREAMBLE, SPELLED, Name, Values, delayed
from programs.writer import indented

SHOWN = {
    "fun": 'printfn "%d" ({} 2)',
    "funs": 'for each in {} do printfn "%d" (each 1)',
    "seq": 'for each in {} do printfn "%d" each',
    "task": 'printfn "%d" (Async.RunSynchronously {})',
    "ref": 'printfn "%d" {}.Value',
    "tree": 'printfn "%d" (weigh {})',
}


class Program(Values):
    """A block's `builder` is "seq", "async" or None. Each statement adds its names to `scope`."""

    def block(self, scope, depth, builder=None, count=None):
        lines = []
        for _ in range(count or self.pick(1, 2, 3)):
            kinds = [self.binding, self.binding, self.effect, self.effect]
            if depth > 0:
                kinds += [self.loop, self.branch, self.function, self.recursion, self.coroutine]
            kinds += {"seq": [self.yielding] * 3, "async": [self.awaiting] * 3}.get(builder, [])
            lines += self.pick(*kinds)(scope, depth - 1, builder)
        return lines

    def body(self, scope, depth, builder):
        """A block of type unit, indented."""
        scope = [*scope]
        last = {"seq": self.yielding, "async": self.pausing}.get(builder, self.effect)
        return indented([*self.block(scope, depth, builder), *last(scope, 0, builder)])

    def binding(self, scope, depth, builder):
        name = Name(self.fresh("v"), self.some_type(), self.chance(0.4))
        value = self.value(name.type, scope)
        scope.append(name)
        return [f"let {'mutable ' * name.is_mutable}{name.text}: {SPELLED[name.type]} = {value}"]

    def effect(self, scope, depth, builder):
        return [f"do {self.value('unit', scope)}"]

    def loop(self, scope, depth, builder):
        index, kind = self.fresh("i"), self.pick("while", "range", "array", "list", "seq", "rows")
        if kind == "while":
            return [
                f"let mutable {index} = 0",
                f"while {index} < 2 && ({index} = 0 || {self.value('bool', scope, 1)}) do",
                f"    {index} <- {index} + 1",
                *self.body([*scope, Name(index, "int")], depth, builder),
            ]
        source = "1 .. unknown" if kind == "range" else self.value(kind, scope, 1)
        element = Name(index, "array" if kind == "rows" else "int")
        return [f"for {index} in {source} do", *self.body([*scope, element], depth, builder)]

    def branch(self, scope, depth, builder):
        lines = [f"if {self.value('bool', scope)} then", *self.body(scope, depth, builder)]
        return lines + (["else", *self.body(scope, depth, builder)] if self.chance(0.5) else [])

    def signature(self, types):
        names = [Name(self.fresh("p"), each) for each in types]
        return names, " ".join(f"({name.text}: {SPELLED[name.type]})" for name in names)

    def function(self, scope, depth, builder):
        types = tuple(self.some_type() for _ in range(self.pick(1, 2, 3)))
        name = Name(self.fresh("f"), self.some_type(), parameters=types)
        parameters, spelled = self.signature(types)
        inner = [*delayed(scope), *parameters]
        lines = [*self.block(inner, depth), self.value(name.type, inner)]
        scope.append(name)
        head = f"let {self.pick('', '', 'inline ')}{name.text} {spelled} : {SPELLED[name.type]} ="
        return [head, *indented(lines), *self.result(name, scope)]

    def result(self, function, scope):
        call = self.call(function, scope, 0)
        scope.append(Name(self.fresh("v"), function.type))
        return [f"let {scope[-1].text} = {call}"]

    def recursion(self, scope, depth, builder):
        types, result = tuple(self.some_type() for _ in range(self.pick(1, 2))), self.some_type()
        group, lines = [self.fresh("r") for _ in range(self.pick(1, 1, 2))], []
        for member in group:
            (parameters, spelled), fuel = self.signature(types), self.fresh("n")
            inner = [*delayed(scope), Name(fuel, "int"), *parameters]
            end, work = self.value(result, inner, 1), self.block(inner, 0, count=1)
            given = (self.pick(p.text, self.value(p.type, inner, 1)) for p in parameters)
            call = f"{self.pick(*group)} ({fuel} - 1) {' '.join(given)}"
            after = self.value(result, [*inner, Name("deeper", result)], 1)
            ways = [call, call, f"let deeper = {call} in {after}"]
            ways.append(f"(either (unknown > 0) (fun () -> {call}) (fun () -> {end})) ()")
            if result == "seq":
                ways.append(f"seq {{ yield {fuel}; yield! {call} }}")
            if result == "task":
                ways.append(f"async {{ do! Async.Yield (); return! {call} }}")
            keyword = "and" if lines else "let rec"
            lines += [
                f"{keyword} {member} ({fuel}: int) {spelled} : {SPELLED[result]} =",
                *indented([f"if {fuel} <= 0 then {end}", "else"]),
                *indented(indented([*work, self.pick(*ways)])),
            ]
        scope.append(Name(f"{group[0]} {self.pick('2', 'unknown')}", result, parameters=types))
        return [*lines, *self.result(scope[-1], scope)]

    def coroutine(self, scope, depth, builder):
        inner, name = delayed(scope), Name(self.fresh("c"), self.pick("seq", "task"))
        own = "seq" if name.type == "seq" else "async"
        lines = self.block(inner, depth + self.pick(0, 1), own, self.pick(2, 3, 4))
        endings = ("yield", "yield!") if own == "seq" else ("return", "return!")
        ending = self.pick(*endings)
        lines.append(f"{ending} {self.value(name.type if '!' in ending else 'int', inner, 1)}")
        scope.append(name)
        return [f"let {name.text} = {own} {{", *indented(lines), "}", self.shown(name)]

    def yielding(self, scope, depth, builder):
        if depth > 0 and self.chance(0.2):
            return ["yield! seq {", *self.body(delayed(scope), depth - 1, builder), "}"]
        return [self.filled(self.pick("yield <int>", "yield <int>", "yield! <seq>"), scope, 1)]

    def pausing(self, scope, depth, builder):
        return [self.pick("do! Async.Yield ()", "do! Async.Sleep 1", "do! async { return () }")]

    def awaiting(self, scope, depth, builder):
        name, kind = self.fresh("v"), self.pick("pause", "bind", "child", "nested")
        if kind == "pause":
            return self.pausing(scope, depth, builder)
        type_ = {"bind": "int", "child": "task"}.get(kind) or self.some_type()
        if kind == "nested":
            inner = delayed(scope)
            lines = [*self.block(inner, depth, builder), f"return {self.value(type_, inner, 1)}"]
            lines = [f"let! ({name}: {SPELLED[type_]}) = async {{", *indented(lines), "}"]
        else:
            start = "Async.StartChild " * (kind == "child")
            lines = [f"let! {name} = {start}{self.value('task', scope, 1)}"]
        # A child may be awaited only by the run that started it.
        if kind == "child":
            lines += [*self.effect(scope, 0, builder), f"let! {name} = {name}"]
        scope.append(Name(name, "int" if kind == "child" else type_))
        return lines

    def shown(self, name):
        return SHOWN.get(name.type, 'printfn "%A" {}').format(name.text)

    def text(self):
        scope = []
        lines = self.block(scope, 0, count=2) + self.block(scope, 2, count=self.pick(2, 3, 4))
        lines += [self.shown(name) for name in scope if not name.parameters]
        if self.chance(0.5):
            lines = ["[<EntryPoint>]", "let main _ =", *indented([*lines, "0"])]
        return PREAMBLE + "\n".join(lines) + "\n"


@st.composite
def clef_programs(draw):
    return Program(draw).text()
