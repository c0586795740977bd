"""The last steps of a durable write, after which it outlasts a power cut."""

import errno
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# File systems refuse F_FULLFSYNC with many different codes. These mean that the data was not written.
_FAILURES = (errno.EIO, errno.ENOSPC, errno.EDQUOT)
MOUNTS = Path("/proc/self/mounts")
_SHARED = (
    b"nfs",
    b"cifs",
    b"smb",
    b"9p",
    b"virtiofs",
    b"fakeowner",
    b"fuse.sshfs",
    b"fuse.grpcfuse",
    b"ceph",
    b"lustre",
    b"afs",
    b"vboxsf",
)


def empty_caches(folders: Collection[Path]) -> None:
    """Call it after `os.fsync`, which on macOS leaves the data in the drive's cache.

    F_FULLFSYNC is slow, but covers all that was synced to that drive before, so each drive gets one.
    """
    if sys.platform == "darwin":
        import fcntl

        for folder in {folder.stat().st_dev: folder for folder in folders}.values():
            try:
                with _opened(folder) as descriptor:
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            except OSError as error:
                if error.errno in _FAILURES:
                    raise OSError(error.errno, error.strerror, str(folder)) from None


def sync_folders(folders: Collection[Path]) -> None:
    """Makes the names in them durable. The change has been made by then, so a failure is not reported."""
    for folder in folders:
        # Windows cannot open a folder, and some network file systems refuse to sync one.
        with suppress(OSError), _opened(folder) as descriptor:
            os.fsync(descriptor)
    with suppress(OSError):
        empty_caches(folders)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_on_network(path: Path) -> bool:
    """Whether another host, or the host of this container, may use it too. On macOS, SQLite finds that out itself."""
    if sys.platform == "win32":
        return path.drive.startswith("\\\\")
    try:
        lines = MOUNTS.read_bytes().splitlines()
    except OSError:
        return False
    kinds = {os.fsdecode(each[1].replace(rb"\040", b" ")): each[2] for each in map(bytes.split, lines)}
    return next((kinds[each] for each in map(str, (path, *path.parents)) if each in kinds), b"").startswith(_SHARED)
