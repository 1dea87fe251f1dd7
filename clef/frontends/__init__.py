"""Front ends: each turns one language into a hypergraph, and decides only its meaning."""
