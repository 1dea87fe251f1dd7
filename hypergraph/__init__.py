"""The one IR: an open, hierarchical hypergraph, with its meaning and its passes."""
