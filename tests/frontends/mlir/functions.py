"""Programs in MLIR, drawn at random. Each has no undefined behaviour, and prints what it makes."""

from hypothesis import strategies as st

TENSOR, MEMREF = "tensor<4x4xi32>", "memref<4xi32>"
INTEGER = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui"]
KINDS = [
    *INTEGER[:3],
    "binary",
    "constant",
    "select",
    "cast",
    "divide",
    "shift",
    "load",
    "store",
    "print",
    "call",
]
ON_TENSORS = ["extract", "insert", "map", "transpose", "product", "fill", "slice"]
CONTROL = ["if", "for", "while", "switch", "affine"]


class _Writer:
    def __init__(self, draw):
        self.draw, self.lines, self.count = draw, [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def add(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def pick(self, options):
        return self.draw(st.sampled_from(options[::-1]))

    def constant(self, value, type_="i32"):
        return self.add(f"arith.constant {value} : {type_}")

    def index(self, numbers):
        low = self.add(f"arith.andi {self.pick(numbers)}, {self.constant(3)} : i32")
        return self.add(f"arith.index_cast {low} : i32 to index")

    def test(self, numbers):
        order = self.pick(["eq", "ne", "slt", "uge"])
        return self.add(f"arith.cmpi {order}, {self.pick(numbers)}, {self.pick(numbers)} : i32")

    def block(self, numbers, tensors, depth, ending="scf.yield"):
        numbers, tensors = [*numbers], [*tensors]
        for _ in range(self.draw(st.integers(1, 3 + 3 * depth))):
            kind = self.pick(KINDS + ON_TENSORS + CONTROL * depth)
            if kind in CONTROL:
                self.control(kind, numbers, tensors, depth - 1)
            elif kind in ON_TENSORS:
                self.dense(kind, numbers, tensors)
            else:
                self.scalar(kind, numbers)
        self.lines.append(f"{ending} {numbers[-1]}, {tensors[-1]} : i32, {TENSOR}")

    def scalar(self, kind, numbers):
        add, x, y = self.add, self.pick(numbers), self.pick(numbers)
        if kind == "store":
            self.lines.append(f"memref.store {x}, %m[{self.index(numbers)}] : {MEMREF}")
        elif kind == "print":
            self.lines.append(f"vector.print {x} : i32")
        elif kind == "divide":
            test = add(f"arith.cmpi sgt, {y}, {self.constant(0)} : i32")
            numbers.append(add(f"scf.if {test} -> i32 {{"))
            quotient = add(f"arith.{self.pick(['divsi', 'remui', 'floordivsi'])} {x}, {y} : i32")
            self.lines.append(f"scf.yield {quotient} : i32 }} else {{ scf.yield {x} : i32 }}")
        elif kind == "shift":
            amount = add(f"arith.andi {y}, {self.constant(31)} : i32")
            numbers.append(add(f"arith.{self.pick(['shli', 'shrsi'])} {x}, {amount} : i32"))
        elif kind == "cast":
            narrow = add(f"arith.trunci {x} : i32 to {(type_ := self.pick(['i1', 'i5', 'i8']))}")
            numbers.append(add(f"arith.{self.pick(['extsi', 'extui'])} {narrow} : {type_} to i32"))
        elif kind == "constant":
            numbers.append(self.constant(self.pick([0, 1, -1, 8])))
        elif kind == "select":
            numbers.append(add(f"arith.select {self.test(numbers)}, {x}, {y} : i32"))
        elif kind == "load":
            numbers.append(add(f"memref.load %m[{self.index(numbers)}] : {MEMREF}"))
        elif kind == "call":
            numbers.append(add(f"func.call @swap(%m, {x}) : ({MEMREF}, i32) -> i32"))
        else:
            numbers.append(
                add(f"arith.{self.pick(INTEGER) if kind == 'binary' else kind} {x}, {y} : i32")
            )

    def dense(self, kind, numbers, tensors):
        add, a, b, x = self.add, self.pick(tensors), self.pick(tensors), self.pick(numbers)
        at = f"[{self.index(numbers)}, {self.index(numbers)}]"
        # MLIR 19 transposes a tensor wrongly into itself.
        outs = f"outs({self.pick([*(t for t in tensors if t not in (a, b)), '%zeros'])} : {TENSOR})"
        if kind == "extract":
            numbers.append(add(f"tensor.extract {a}{at} : {TENSOR}"))
            return
        row = add(f"tensor.extract_slice {b}[1, 0] [1, 4] [1, 1] : {TENSOR} to tensor<4xi32>")
        named, axis = self.pick(["matmul", "matmul_transpose_b", "sub"]), self.pick([0, 1])
        texts = {
            "insert": f"tensor.insert {x} into {a}{at} : {TENSOR}",
            "map": f"arith.{self.pick(INTEGER)} {a}, {b} : {TENSOR}",
            "transpose": f"linalg.transpose ins({a} : {TENSOR}) {outs} permutation = [1, 0]",
            "product": f"linalg.{named} ins({a}, {b} : {TENSOR}, {TENSOR}) {outs} -> {TENSOR}",
            "fill": f"linalg.fill ins({x} : i32) {outs} -> {TENSOR}",
            "slice": f"linalg.broadcast ins({row} : tensor<4xi32>) {outs} dimensions = [{axis}]",
        }
        tensors.append(add(texts[kind]))

    def control(self, kind, numbers, tensors, depth):
        number, tensor, index, x, t = (self.name() for _ in range(5))
        types, say = f"(i32, {TENSOR})", self.lines.append
        carried, made = (
            f"{x} = {self.pick(numbers)}, {t} = {self.pick(tensors)}",
            f"{number}, {tensor} =",
        )
        if kind in ("if", "switch"):
            choice = self.test(numbers) if kind == "if" else self.index(numbers)
            starts = (
                [f"scf.if {choice} -> {types} {{", "else {"]
                if kind == "if"
                else [
                    f"scf.index_switch {choice} -> i32, {TENSOR} case 2 {{",
                    "case 0 {",
                    "default {",
                ]
            )
            for start in starts:
                say(f"{made * (start is starts[0])} {start}")
                self.block(numbers, tensors, depth)
                say("}")
        elif kind == "while":
            count, left, start = self.name(), self.name(), self.constant(self.pick([0, 2]))
            say(f"{self.name()}, {made} scf.while ({count} = {start}, {carried})")
            say(f": (i32, i32, {TENSOR}) -> (i32, i32, {TENSOR}) {{")
            fewer = self.add(f"arith.subi {count}, {self.constant(1)} : i32")
            more = self.add(f"arith.cmpi sgt, {count}, {self.constant(0)} : i32")
            say(f"scf.condition({more}) {fewer}, {x}, {t} : i32, i32, {TENSOR} }} do {{")
            say(f"^body({left}: i32, {x}: i32, {t}: {TENSOR}):")
            self.block([*numbers, left, x], [*tensors, t], depth, f"scf.yield {left},")
            self.lines[-1] = self.lines[-1].replace(": i32,", ": i32, i32,") + "}"
        else:
            low, high, step = (
                self.index(numbers),
                self.index(numbers),
                self.constant(self.pick([1, 2]), "index"),
            )
            bounds = (
                f"scf.for {index} = {low} to {high} step {step}"
                if kind == "for"
                else f"affine.for {index} = 1 to 6 step 2"
            )
            say(f"{made} {bounds} iter_args({carried}) -> {types} {{")
            own = self.add(f"arith.index_cast {index} : index to i32")
            self.block(
                [*numbers, own, x], [*tensors, t], depth, f"{bounds.partition('.')[0]}.yield"
            )
            say("}")
        numbers.append(number)
        # MLIR 19 would write in place to what a switch gives, even if that is a constant.
        tensors += [tensor] * (kind != "switch")


@st.composite
def programs(draw):
    (writer := _Writer(draw)).block(["%a", "%b"], ["%t"], 2, "return")
    body = "\n".join(writer.lines)
    return f"""
func.func private @swap(%m: {MEMREF}, %x: i32) -> i32 {{
  %at = arith.constant 1 : index
  %old = memref.load %m[%at] : {MEMREF}
  memref.store %x, %m[%at] : {MEMREF}
  return %old : i32
}}
func.func @work(%a: i32, %b: i32, %t: {TENSOR}, %m: {MEMREF}) -> (i32, {TENSOR}) {{
%zeros = arith.constant dense<0> : {TENSOR}
{body}
}}
func.func @main() {{
  %m = memref.alloca() : {MEMREF}
  %five = arith.constant 5 : i32
  linalg.fill ins(%five : i32) outs(%m : {MEMREF})
  %t = arith.constant dense<[[1, 2, 3, 4], [-5, 6, 7, 0], [9, 1, -1, 2], [3, 8, 5, 7]]> : {TENSOR}
  affine.for %i = 0 to 4 {{
    %a = arith.index_cast %i : index to i32
    %b = arith.xori %a, %five : i32
    %x, %u = func.call @work(%b, %a, %t, %m) : (i32, i32, {TENSOR}, {MEMREF}) -> (i32, {TENSOR})
    vector.print %x : i32
    %zero = arith.constant 0 : index
    %all = vector.transfer_read %u[%zero, %zero], %five : {TENSOR}, vector<4x4xi32>
    %flat = vector.shape_cast %all : vector<4x4xi32> to vector<16xi32>
    vector.print %flat : vector<16xi32>
  }}
  return
}}"""
