"""Checks of rules, on the very text that saturation runs: soundness and confluence."""
