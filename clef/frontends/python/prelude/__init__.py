"""Printing, written in the Python that Clef compiles, because native code links no runtime.

The subset has no strings as values, no lists, classes, exceptions or recursion. A variable keeps
one type, and no function writes to an array that it is passed. Functions are specialised by
argument type, so a test of a dtype or an `isinstance` is decided at compile time. Every line here
adds to the compile time of each script that prints.
"""
