"""From MLIR text to native code, through the external MLIR and LLVM tools."""
