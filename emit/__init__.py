"""Emission: a scheduled hypergraph as MLIR text. It decides names, and nothing else."""
