"""Small files by which hooks that run side by side know of each other. They hold nobody's words, and last an hour."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from notewell.notes.format.keys import sha1
from notewell.notes.store.home import private

_KEPT_SECONDS = 3600


class Scratch:
    def __init__(self, home: str, *about: str) -> None:
        self._folder = os.path.join(home, "daemon", "scratch")
        self._path = os.path.join(self._folder, sha1(ascii(about), 20))

    def add(self, line: str) -> list[str]:
        """Returns all the lines, in the order in which they came. Raises `OSError`."""
        for each in (os.path.dirname(self._folder), self._folder):
            os.makedirs(each, 0o700, exist_ok=True)
        with open(self._path, "ab", opener=private) as file:
            file.write(f"{line}\n".encode())
        if len(lines := self.lines()) == 1:
            self._sweep()
        return lines

    def lines(self) -> list[str]:
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            return file.read().decode(errors="replace").split("\n")[:-1]
        return []

    def _sweep(self) -> None:
        for entry in [*os.scandir(self._folder)]:
            with suppress(OSError):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
