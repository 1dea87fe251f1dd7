// A chain of three integer products, and a smoothed row of it.
func.func private @printI64(i64)
func.func private @printNewline()

func.func @cubic(%x: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %square = arith.muli %x, %x : i64
  %cube = arith.muli %square, %x : i64
  %same = arith.addi %cube, %zero : i64
  return %same : i64
}

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c39 = arith.constant 39 : index
  %zero = arith.constant 0 : i64
  %tall = tensor.generate {
  ^point(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %x = arith.index_cast %sum : index to i64
    tensor.yield %x : i64
  } : tensor<40x3xi64>
  %unset = tensor.empty() : tensor<3x40xi64>
  %wide = linalg.transpose ins(%tall : tensor<40x3xi64>) outs(%unset : tensor<3x40xi64>)
      permutation = [1, 0]
  %zeros = arith.constant dense<0> : tensor<40x40xi64>
  %square = linalg.matmul ins(%tall, %wide : tensor<40x3xi64>, tensor<3x40xi64>)
      outs(%zeros : tensor<40x40xi64>) -> tensor<40x40xi64>
  %fewer = arith.constant dense<0> : tensor<40x3xi64>
  %chain = linalg.matmul ins(%square, %tall : tensor<40x40xi64>, tensor<40x3xi64>)
      outs(%fewer : tensor<40x3xi64>) -> tensor<40x3xi64>
  %total = scf.for %i = %c0 to %c39 step %c1 iter_args(%so_far = %zero) -> i64 {
    %next = arith.addi %i, %c1 : index
    %here = tensor.extract %chain[%i, %c1] : tensor<40x3xi64>
    %there = tensor.extract %chain[%next, %c1] : tensor<40x3xi64>
    %step = arith.subi %there, %here : i64
    %cubed = func.call @cubic(%step) : (i64) -> i64
    %more = arith.addi %so_far, %cubed : i64
    scf.yield %more : i64
  }
  func.call @printI64(%total) : (i64) -> ()
  func.call @printNewline() : () -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
