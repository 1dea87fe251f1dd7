// Frees what bufferization allocates inside the functions in `tosa`. The passes cannot run on the
// whole module, because they refuse code that frees its own buffers, as all our other code does.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %sites = transform.structured.match ops{["func.func"]} attributes {clef.tosa} in %root
      : (!transform.any_op) -> !transform.any_op
    %freed = transform.apply_registered_pass "ownership-based-buffer-deallocation" to %sites
      : (!transform.any_op) -> !transform.any_op
    %folded = transform.apply_registered_pass "canonicalize" to %freed
      : (!transform.any_op) -> !transform.any_op
    %simple = transform.apply_registered_pass "buffer-deallocation-simplification" to %folded
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
