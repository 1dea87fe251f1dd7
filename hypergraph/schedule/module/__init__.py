"""The schedule of a module of MLIR: its order, its types, and the text of each operation."""
