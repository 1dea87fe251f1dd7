"""Tables in Markdown, printed a row at a time."""

from collections.abc import Sequence


def heading(labels: Sequence[str], figures: Sequence[str], notes: Sequence[str] = ()) -> None:
    """The columns of figures stand between the others, and are aligned to the right."""
    row(*labels, *figures, *notes)
    print("|" + "---|" * len(labels) + "--:|" * len(figures) + "---|" * len(notes))


def row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
