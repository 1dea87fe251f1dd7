"""How a library routine says what it does not support."""

from typing import NoReturn


def refuse(cause: str) -> NoReturn:
    """Refuse the program. Call it only under a test that is decided when compiling."""
    raise NotImplementedError(cause)
