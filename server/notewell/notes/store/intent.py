"""The change that is being written. If its writer is killed, the next one finds it here, and finishes it."""

from contextlib import suppress
from pathlib import Path

from notewell.notes.format.model import Change
from notewell.notes.store import journal
from notewell.notes.store.files import delete, make_folder
from notewell.notes.store.home import private


def declare(internal: Path, change: Change) -> None:
    """It is not synced, as the files and the journal are safe without it."""
    with suppress(OSError):
        make_folder(internal)
        with open(_path(internal), "wb", opener=private) as file:
            file.write(journal.line_of(change))


def is_declared(internal: Path) -> bool:
    return _path(internal).exists()


def read(internal: Path) -> Change | None:
    """None if it was cut short itself, and so before any file changed."""
    return next(journal.changes(_path(internal)), None)


def clear(internal: Path) -> None:
    with suppress(OSError):
        delete(_path(internal))


def _path(internal: Path) -> Path:
    return internal / "intent.json"
