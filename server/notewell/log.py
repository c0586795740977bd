"""The daemon's log. It never holds a note, a request or an exception's text, since any of them can hold a secret."""

from __future__ import annotations

import logging
import logging.handlers
import traceback
from io import TextIOWrapper
from pathlib import Path

from notewell.notes.store.home import private

log = logging.getLogger("notewell")
log.addHandler(logging.NullHandler())


class _PrivateFile(logging.handlers.RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", errors="backslashreplace", opener=private)


def silence_libraries() -> None:
    """pygls logs whole messages, and asyncio the text of exceptions."""
    for name in ("pygls", "asyncio", "watchfiles"):
        logging.getLogger(name).disabled = True
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())


def log_to(path: Path) -> None:
    handler = _PrivateFile(path, maxBytes=500_000, backupCount=1, delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.raiseExceptions = False
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def log_failure(what: str, error: BaseException) -> None:
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__))
    log.error("%s failed with %s at %s", what, type(error).__name__, " > ".join(places))
