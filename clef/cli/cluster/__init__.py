"""Runs the main job's tasks on the workers of a Dask cluster."""
