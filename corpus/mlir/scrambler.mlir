// A circuit in CIRCT's dialects: a 4-bit shift register with feedback, and a counter of its ones.
"hw.module"() <{module_type = !hw.modty<input clk : !seq.clock, input rst : i1, output state : i4, output ones : i8>, parameters = [], sym_name = "scrambler"}> ({
^ports(%clk: !seq.clock, %rst: i1):
  %state = "seq.compreg"(%next, %clk, %rst, %none) <{name = "state", operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> : (i4, !seq.clock, i1, i4) -> i4
  %next = "comb.concat"(%low, %fed) : (i3, i1) -> i4
  %low = "comb.extract"(%state) <{lowBit = 0 : i32}> : (i4) -> i3
  %third = "comb.extract"(%state) <{lowBit = 2 : i32}> : (i4) -> i1
  %top = "comb.extract"(%state) <{lowBit = 3 : i32}> : (i4) -> i1
  %fed = "comb.xor"(%third, %top, %true) : (i1, i1, i1) -> i1
  %ones = "seq.compreg"(%counted, %clk) <{name = "ones", operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (i8, !seq.clock) -> i8
  %more = "comb.add"(%ones, %one, %zero) : (i8, i8, i8) -> i8
  %counted = "comb.mux"(%top, %more, %ones) : (i1, i8, i8) -> i8
  %none = "hw.constant"() <{value = 0 : i4}> : () -> i4
  %zero = "hw.constant"() <{value = 0 : i8}> : () -> i8
  %one = "hw.constant"() <{value = 1 : i8}> : () -> i8
  %true = "hw.constant"() <{value = true}> : () -> i1
  "hw.output"(%state, %ones) : (i4, i8) -> ()
}) : () -> ()
