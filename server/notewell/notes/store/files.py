"""Private, atomic, durable writes, and reads that notice every edit."""

from __future__ import annotations

import json
import os
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from errno import EACCES
from pathlib import Path
from typing import Any, TypeVar

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.store.drives import empty_caches, sync_folders
from notewell.notes.store.home import decode, private
from notewell.notes.store.identity import from_disk

T = TypeVar("T")
Stamp = tuple[int, int, int, int]

_SECOND_NS = 1_000_000_000
# Two edits this close can leave the same time on a file: where times are in whole seconds, and elsewhere.
_COARSE_STEP_NS, _FINE_STEP_NS = 2 * _SECOND_NS, _SECOND_NS // 20
# How long a file that is open elsewhere is waited for, on Windows. Hooks read, and have little time.
_CHANGE_SECONDS, _READ_SECONDS, _PAUSE_SECONDS = 3, 0.1, 0.025

_summed = (b"", 0)


class TextFile:
    """A file as it was when it was read. `data` is None if it is missing, or if there is a `problem`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data: bytes | None = None
        self.problem: str | None = None
        self.stamp = stamp_of(path)
        step = _FINE_STEP_NS if self.stamp and self.stamp[0] % _SECOND_NS else _COARSE_STEP_NS
        # Only then is a later edit sure to change the stamp.
        self.is_settled = self.stamp is None or all(abs(time.time_ns() - each) > step for each in self.stamp[:2])
        self.modified = self.stamp[0] / _SECOND_NS if self.stamp else time.time()
        try:
            self.data = read_bytes(path) if self.stamp else None
        except FileNotFoundError:
            self.stamp = None
        except OSError as error:
            remedy = ", and whether another program has it open" if sys.platform == "win32" else ""
            self.problem = f"{path} cannot be read ({error.strerror}). Check its permissions{remedy}."
            self.is_settled = False
        except NotewellError as error:
            self.problem = str(error)
        self.checksum = None if self.data is None else checksum(self.data)

    def text(self) -> str:
        """Empty for a missing file. Raises if it cannot be read."""
        if self.problem:
            raise NotewellError(self.problem, "unreadable")
        return decode_file(self.path, self.data or b"")

    def encode(self, text: str) -> bytes:
        """The text in the encoding that the file had."""
        data = text.encode(json.detect_encoding(self.data or b""))
        if len(data) > limits.FILE_BYTES:
            raise NotewellError(f"{self.path} is full. Forget or export some notes first.", "too_large")
        return data


def checksum(data: bytes) -> int:
    """A save reads its file several times, and comparing is ten times as quick as summing."""
    global _summed
    last = _summed
    if data == last[0]:
        return last[1]
    found = len(data) << 32 | zlib.crc32(data)
    if len(data) > 64 * limits.KB:
        _summed = (data, found)
    return found


def markdown_stamps(folder: Path, *, follow_links: bool = True) -> dict[str, Stamp]:
    """The stamps of the Markdown files directly in a folder, by their names."""
    found = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            is_markdown = entry.name[-3:].lower() == ".md" and entry.name[0] != "."
            if is_markdown and entry.is_file(follow_symlinks=follow_links) and (stamp := stamp_of(entry.path)):
                found[from_disk(entry.name)] = stamp
    return found


def stamp_of(path: str | Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)


def read_bytes(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise NotewellError(f"{path} is not a regular file. Move it out of the way.", "unreadable")
    if status.st_size > limit:
        raise NotewellError(f"{path} is over {limit // limits.KB:,} KB, so it is not read. Split it.", "too_large")
    return _patiently(path.read_bytes, _READ_SECONDS)


def decode_file(path: Path, data: bytes) -> str:
    try:
        return text_of(data)
    except ValueError as error:
        raise NotewellError(f"{path} is left as it is. {error}", "unreadable") from None


def text_of(data: bytes) -> str:
    """Raises `ValueError`, whose words name the cause and the remedy."""
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"It is not UTF-8 or UTF-16 (line {line}). Save it as UTF-8.") from None
    # A crash can leave a file of zeros, which must not read as one without notes.
    if "\0" in text and text.count("\0") > 2 + len(text) // 50:
        raise ValueError("It holds zero bytes, so it is damaged or no text. Restore it, or move it away.")
    return text


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    return decode_file(path, read_bytes(path, limit))


def make_folder(path: Path, mode: int = 0o700) -> None:
    """Unlike `Path.mkdir`, it gives the mode to the parents too."""
    if not path.is_dir():
        make_folder(path.parent, mode)
        path.mkdir(mode, exist_ok=True)


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    write_files([(path, text.encode())], durable=durable)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    write_text(path, json.dumps(value, indent=2 if durable else None) + "\n", durable=durable)


def write_files(
    contents: Iterable[tuple[Path, bytes | None]],
    *,
    durable: bool = True,
    mode: int = 0o600,
    check: Callable[[], None] | None = None,
) -> None:
    """Replaces files in order, or deletes those given None. No file changes until all are staged and `check` passes."""
    staged: list[tuple[Path, Path | None]] = []
    try:
        for path, data in contents:
            if data is None:
                staged.append((path, None))
                continue
            # Writing to the link's target keeps a file that the user linked from elsewhere linked.
            target = path.resolve() if path.is_symlink() else path
            temporary = target.with_name(f".notewell-{os.urandom(6).hex()}.tmp")
            staged.append((target, temporary))
            _stage(target, temporary, data, durable, mode)
        if durable:
            # A drive may otherwise store a rename before the content, and a power cut leave an empty file.
            empty_caches({source.parent for _, source in staged if source})
        if check:
            check()
        for target, source in staged:
            if source:
                with _blaming(target):
                    move(source, target)
            else:
                delete(target)
    except BaseException:
        for _, source in staged:
            if source:
                with suppress(OSError):
                    source.unlink()
        raise
    if durable:
        sync_folders({target.parent for target, _ in staged})


def move(source: Path, target: Path) -> None:
    _patiently(lambda: os.replace(source, target))


def delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        _remove(os.unlink, path)


def delete_folder(path: Path) -> None:
    """With all that is in it. If it is a symbolic link or a junction, the folder that it leads to goes too."""

    def try_again(function: Callable[..., Any], name: str, failure: Any) -> None:
        if sys.platform != "win32" or function not in (os.unlink, os.rmdir):
            raise failure[1]
        with suppress(FileNotFoundError):
            _remove(function, name)

    if path.exists():
        shutil.rmtree(path.resolve(), onerror=try_again)
    # Only a link is still there.
    delete(path)


def sweep(folder: Path) -> None:
    """Deletes the temporary files of killed writers. Call it only while holding the folder's lock."""
    for path in folder.glob(".notewell-*.tmp"):
        delete(path)


def _stage(target: Path, temporary: Path, data: bytes, durable: bool, mode: int) -> None:
    with _blaming(target):
        exists = target.exists()
        if exists and not os.access(target, os.W_OK):
            raise PermissionError(EACCES, "Permission denied")
        with open(temporary, "xb", opener=private) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        temporary.chmod(stat.S_IMODE(target.stat().st_mode) if exists else mode)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A temporary file's name would tell the user nothing."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None


def _remove(remove: Callable[[str | Path], None], path: str | Path) -> None:
    # Only Windows refuses to delete what is read-only.
    if sys.platform == "win32":
        with suppress(PermissionError):
            if os.lstat(path).st_file_attributes & stat.FILE_ATTRIBUTE_READONLY:
                os.chmod(path, stat.S_IWRITE)
    _patiently(lambda: remove(path))


def _patiently(job: Callable[[], T], seconds: float = _CHANGE_SECONDS) -> T:
    # Windows refuses for as long as another process, such as a virus scanner, has the file open.
    for _ in range(round(seconds / _PAUSE_SECONDS) if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return job()
        time.sleep(_PAUSE_SECONDS)
    return job()
