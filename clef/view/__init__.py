"""One HTML page with a program's source, its hypergraphs, its schedule and its MLIR."""
