"""One writer at a time: our own file lock, and Kilo's lock on a folder that we share with it."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from notewell.errors import NotewellError, remedy
from notewell.notes.store.files import make_folder

_KILO_STALE_SECONDS = 30


@contextmanager
def file_lock(path: Path, timeout: float) -> Iterator[None]:
    """The path must lie outside what purge deletes: deleting a lock file breaks the exclusion."""
    from filelock import FileLock, Timeout

    make_folder(path.parent)
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.005)
    except Timeout:
        raise NotewellError(
            "Another Notewell process is writing and has not finished.",
            "busy",
            remedy("Try again, or run {}.", "daemon stop"),
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: str | Path) -> bool:
    """Whether some process holds a lock. Outside Windows this spares a hook the slow import of filelock."""
    try:
        if sys.platform == "win32":
            with file_lock(Path(path), 0) if os.path.exists(path) else nullcontext():
                return False
        import fcntl

        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, NotewellError):
        return True
    except OSError:
        return False
    return False


@contextmanager
def kilo_lock(folder: Path, timeout: float) -> Iterator[None]:
    """Kilo's protocol: whoever creates the folder `.lock` holds it, for as long as its time is kept fresh."""
    lock, token = folder / ".lock", f"{os.getpid()}.{int(time.time() * 1000)}.{os.urandom(5).hex()}"
    deadline = time.monotonic() + timeout
    while not _take(lock, token):
        if time.monotonic() > deadline:
            raise NotewellError(f"Kilo is holding {lock}. Try again in half a minute.", "busy")
        time.sleep(0.02)
    released = threading.Event()

    def keep_fresh() -> None:
        while not released.wait(_KILO_STALE_SECONDS / 3):
            with suppress(OSError):
                os.utime(lock)

    threading.Thread(target=keep_fresh, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        with suppress(OSError):
            if (lock / "owner").read_text() == token:
                shutil.rmtree(lock)


def _take(lock: Path, token: str) -> bool:
    try:
        lock.mkdir(0o700)
    except FileExistsError:
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _KILO_STALE_SECONDS:
                shutil.rmtree(lock.rename(lock.with_name(f".lock.steal.{token}")), ignore_errors=True)
        return False
    try:
        (lock / "owner").touch(0o600)
        (lock / "owner").write_text(token)
    except OSError:
        shutil.rmtree(lock, ignore_errors=True)
        raise
    return True
