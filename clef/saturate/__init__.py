"""Saturation in egglog. `python -m clef.saturate` is the main job over a corpus."""
