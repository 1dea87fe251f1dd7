"""Printing and NumPy's routines, in the Python that Clef compiles: native code links no runtime.

Functions are specialised by argument type, so a test of a dtype or an `isinstance` is decided at
compile time. Most are inlined and checked, as a user's are. Those that `calls.py` trusts are
compiled once, with no checks, and count from an array's end only by a constant. Every line adds to
the compile time of each program that reaches it.
"""
