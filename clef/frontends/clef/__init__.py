"""The front end for Clef, an ML of the F# family. `docs/language.md` states what it reads."""
