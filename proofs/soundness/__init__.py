"""Whether a rule keeps the meaning of programs: by z3, or else by drawn instances.

A rule becomes goals (`goals.py`, `theory.py`), and a goal becomes typed cases (`cases.py`). A case
is solved (`solving.py`) or tested (`testing.py`). Either way, only `judging.py` refutes.
"""
