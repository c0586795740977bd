"""For each session, the marks of the secrets that it has seen, and what its agent last asked for. It needs no lock."""

import os
import time
from contextlib import suppress
from pathlib import Path

from notewell.notes.format.keys import sha1
from notewell.notes.store.files import delete, stamp_of
from notewell.notes.store.home import private

_ACTIVE_SECONDS = 86400


def marks(internal: Path, session: str) -> list[str]:
    return _lines(_path(internal, session, "followed"))


def marks_of_active(internal: Path) -> list[str]:
    """Those of every session that was heard from in the last day."""
    since = (time.time() - _ACTIVE_SECONDS) * 1e9
    paths = (path for path in internal.glob("sessions/*.followed") if (stamp := stamp_of(path)) and stamp[0] > since)
    return [mark for path in paths for mark in _lines(path)]


def add_marks(internal: Path, session: str, new: list[str]) -> None:
    """Even without new ones, it keeps the session active."""
    path = _path(internal, session, "followed")
    if new:
        _write(path, "a", new)
    with suppress(FileNotFoundError):
        os.utime(path)


def asked(internal: Path, session: str) -> list[str]:
    return _lines(_path(internal, session, "asked"))


def set_asked(internal: Path, session: str, sorts: list[str]) -> None:
    if sorts:
        _write(_path(internal, session, "asked"), "w", sorts)
    else:
        delete(_path(internal, session, "asked"))


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return [*filter(None, path.read_text("ascii", "replace").splitlines())]
    return []


def _write(path: Path, mode: str, lines: list[str]) -> None:
    path.parent.mkdir(0o700, exist_ok=True)
    with open(path, mode, encoding="ascii", opener=private) as file:
        file.write("\n".join(["", *lines, ""]))


def _path(internal: Path, session: str, kind: str) -> Path:
    return internal / "sessions" / f"{sha1(session, 20)}.{kind}"
