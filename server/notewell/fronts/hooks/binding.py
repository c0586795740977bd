"""A session stays with the project in which it began, though the folder that its hooks report follows its shell."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1
from notewell.notes.store.home import is_outside, private
from notewell.notes.store.identity import locate

_KEPT_SECONDS = 30 * 86400


class Binding:
    """`began` is the folder in which the session began, if its agent says so. A session that `is_new` has no past."""

    def __init__(self, home: str, session: str, began: str | None, *, is_new: bool) -> None:
        self._home = home
        self._path = os.path.join(home, "daemon", "sessions", sha1(session, 20)) if session else None
        self._recorded = None if is_new else self._read()
        self._began = self._recorded or began

    def folder(self, cwd: str) -> str:
        """Within its repository a session does move, as into another worktree."""
        if not self._began or self._began == cwd or not os.path.isdir(self._began):
            return cwd
        user_home = os.path.expanduser("~")
        first = locate(self._began, user_home)
        if not first or is_outside(self._home, first):
            return cwd
        try:
            now = locate(cwd, user_home)
        except NotewellError:
            return self._began
        return cwd if now and now.canonical == first.canonical else self._began

    def release(self) -> None:
        self._began = self._recorded = None
        with suppress(OSError):
            os.unlink(self._path or "")

    def keep(self, folder: str) -> None:
        """Call it only where memory is on, so that other projects leave no trace."""
        if not self._path or folder == self._recorded:
            return
        try:
            for each in (os.path.dirname(os.path.dirname(self._path)), os.path.dirname(self._path)):
                os.makedirs(each, 0o700, exist_ok=True)
            with open(self._path, "wb", opener=private) as file:
                file.write(os.fsencode(folder))
            for entry in () if self._recorded else list(os.scandir(os.path.dirname(self._path))):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
        except OSError:
            return

    def _read(self) -> str | None:
        try:
            with open(self._path or "", "rb") as file:
                return os.fsdecode(file.read(8192)) or None
        except OSError:
            return None
