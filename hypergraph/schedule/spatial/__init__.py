"""Designs for an array of tiles: their stages, their place on the grid, and their cores."""
