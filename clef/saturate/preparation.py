"""The work for a first saturation that needs no program, and so can be done on another core."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clef.hypergraph.errors import ClefError
from clef.saturate import assurance, engine
from clef.saturate.files import bundled_files
from clef.saturate.messages import Request


@contextmanager
def head_start(*, usual_rules: bool) -> Iterator[None]:
    """While the block runs the worker starts, and certifies and loads the `usual_rules`."""
    is_new = not engine.is_running()
    engine.warm_up()
    thread = threading.Thread(target=_load_usual_rules if is_new and usual_rules else None)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _load_usual_rules() -> None:
    # Saturation does the same again, and is the one to report an error.
    with suppress(ClefError, OSError):
        files = bundled_files()
        request = Request(files, (), normalisers=assurance.normalisers(files, ()))
        engine.run(request, assurance.ERRAND_SECONDS)
