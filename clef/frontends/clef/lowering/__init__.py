"""From the core to a hypergraph, in which each function is specialised to what it is given."""
