"""Scheduling: passes from hypergraph to hypergraph that leave the emitter nothing to decide."""
