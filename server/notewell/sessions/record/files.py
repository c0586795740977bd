"""Where the records are, how a line is added or overwritten, and which of them have something due."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from errno import ENOSPC
from pathlib import Path
from typing import TYPE_CHECKING, Any

from notewell.notes.format.keys import sha1
from notewell.notes.store.drives import sync_folders
from notewell.notes.store.files import delete
from notewell.notes.store.home import private

if TYPE_CHECKING:
    from notewell.sessions.record.lines import Event

# It sorts after every time.
FOREVER = "9"
# What is due: a part of a turn, its answer, going back over a session for a secret, or a turn for the model.
# The last says only that a session has just ended.
PART, ANSWER, SECRET, MODEL, ENDED = "part", "answer", "secret", "model", "ended"


class Records:
    """Those of one memory folder. Adding takes no lock, and overwriting takes the folder's.

    An empty file in `due` names a record that is to be looked at, so that no call has to open them all.
    """

    def __init__(self, internal: Path) -> None:
        self.folder = internal / "record"
        self._due = self.folder / "due"
        # Its content differs after every change that the index has to follow.
        self._changed = self.folder / "changed"
        # It is there while the index may hold words that have left the records.
        self.scrubbed = self.folder / "scrubbed"
        # It says by which rule the records were last expired.
        self.swept = self.folder / "swept"

    def path(self, session: str) -> Path:
        return self.folder / f"{sha1(ascii(session), 20)}.jsonl"

    def names(self) -> list[str]:
        return [name for name in _names_in(self.folder) if name.endswith(".jsonl")]

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names()]

    def make_folder(self) -> None:
        """The project's own folder is never made, so that a late hook brings none back after a purge."""
        for folder in (self.folder.parent, self.folder, self._due) if not self._due.is_dir() else ():
            folder.mkdir(0o700, exist_ok=True)

    def add(self, path: Path, lines: Iterable[Event | Mapping[str, Any]], *, durable: bool = False) -> None:
        """With one write. It starts a new line, in case the last one was cut off."""
        from notewell.sessions.record.lines import format_line

        data = b"\n" + b"".join(map(format_line, lines))
        self.make_folder()
        with open(path, "ab", buffering=0, opener=_appending) as file:
            if file.write(data) < len(data):
                raise OSError(ENOSPC, os.strerror(ENOSPC), str(path))
            if durable:
                os.fsync(file.fileno())

    def mark(self, session: str, **fields: object) -> None:
        self.add(self.path(session), [fields])

    def flag(self, path: Path, kind: str, *, durable: bool = False) -> None:
        """Call it after the line is added. Each event has its own flag, so that taking in one hides no other."""
        unique = "" if kind in (MODEL, ENDED) else os.urandom(4).hex()
        self.make_folder()
        (self._due / f"{path.stem}-{unique}.{kind}").touch(0o600)
        if durable:
            sync_folders([self.folder, self._due])

    def flags(self, *kinds: str, but: str | None = None) -> list[Path]:
        """By default those of the events that wait to be taken in. None is of the session `but`."""
        endings, own = kinds or (PART, ANSWER, SECRET), self.path(but).stem if but else "/"
        return [
            self._due / name for name in _names_in(self._due) if name.endswith(endings) and not name.startswith(own)
        ]

    def flagged(self, *kinds: str) -> dict[Path, list[Path]]:
        """The flags by their records."""
        found: dict[Path, list[Path]] = {}
        for flag in self.flags(*kinds):
            found.setdefault(self.folder / f"{flag.name.partition('-')[0]}.jsonl", []).append(flag)
        return found

    def unflag(self, path: Path, *kinds: str) -> None:
        for flag in self.flagged(*kinds).get(path, ()):
            delete(flag)

    def version(self) -> str:
        with suppress(OSError):
            return self._changed.read_bytes().hex()
        return ""

    def count_as_changed(self) -> None:
        self.make_folder()
        with open(self._changed, "wb", opener=private) as file:
            file.write(os.urandom(8))


def content_of(path: Path) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return b""


def overwrite(path: Path, lines: Mapping[int, bytes]) -> None:
    """By their offsets. Each is as long as the one that it covers, so a line that is added meanwhile is safe."""
    with open(path, "r+b", buffering=0) as file:
        for offset, line in lines.items():
            file.seek(offset)
            file.write(line)
        os.fsync(file.fileno())


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _appending(path: str, flags: int) -> int:
    """On Windows the C library appends in two steps, between which another process may write."""
    if sys.platform != "win32":
        return private(path, flags)
    import ctypes
    import msvcrt

    append_data, synchronize, share_all, open_always = 0x4, 0x100000, 0x7, 4
    create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    create.restype = ctypes.c_ssize_t
    if (handle := create(os.fspath(path), append_data | synchronize, share_all, None, open_always, 0, None)) == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)
