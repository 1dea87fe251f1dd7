"""The command line: `clef` is in commands.py, and the main job in corpus.py."""
