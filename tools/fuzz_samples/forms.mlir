#same = affine_map<(d0) -> (d0)>
!row = tensor<4xf32>
func.func @double(%a: !row) -> !row {
  %e = tensor.empty() : !row
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]} ins(%a : !row) outs(%e : !row) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %x fastmath<fast> : f32
    linalg.yield %s : f32
  } -> !row
  return %r : !row
}
func.func @count(%n: i64, %m: memref<8xi64>) -> i64 {
  %one = arith.constant 1 : i64 loc(#here)
  %more = arith.cmpi slt, %one, %n : i64
  affine.for %i = 0 to 4 { affine.store %n, %m[%i * 2 + 1] : memref<8xi64> }
  cf.cond_br %more, ^done(%one : i64), ^done(%n : i64)
^done(%k: i64):
  %u = "own.op"(%k) <{p = [1, "a>"]}> ({ "own.end"() : () -> () }) {q = #own<a->b>} : (i64) -> i64
  return %u : i64
}
#here = loc("count.c":3:1)
