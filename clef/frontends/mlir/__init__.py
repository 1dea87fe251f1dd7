"""MLIR text to a hypergraph. `hypergraph/modules.py` says how a module stands in one."""
