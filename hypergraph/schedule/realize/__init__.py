"""The realizations of a dense site, but for the processor's own loops, threads and lanes.

Each module has `obstacle`, which says why a site cannot take it. All but `gpu` also have `lower`,
which writes a dense operation to its destination, or gives a reduction's value.
"""
