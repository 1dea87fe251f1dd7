"""Extraction: one program from a saturated e-graph."""
