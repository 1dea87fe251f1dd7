"""Sites on a GPU. `hypergraph/dialects/gpu.py` says what the operations mean."""
