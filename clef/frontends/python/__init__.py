"""The Python and NumPy front end. `program.py` is its way in."""
