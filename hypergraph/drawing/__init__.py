"""Pictures of a hypergraph: what is folded, the DOT text, and Graphviz's layout of it."""
