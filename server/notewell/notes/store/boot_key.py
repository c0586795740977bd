"""A random key that all of a user's processes share, and that is never on a disk. It is gone when the machine restarts.

A hash under it lets a process recognise a short secret, while the files alone cannot confirm a guess of one.
"""

from __future__ import annotations

import mmap
import os
import sys
from functools import cache

_SIZE = 32


def boot_key() -> bytes:
    memory = _shared()
    if not any(memory[:_SIZE]):
        memory[:_SIZE] = os.urandom(_SIZE)
    return memory[:_SIZE]


@cache
def _shared() -> mmap.mmap:
    """Where no memory can be shared, each process has a key of its own."""
    try:
        if sys.platform == "win32":
            # It lasts as long as some process, such as the daemon, has it open.
            return mmap.mmap(-1, _SIZE, tagname="Local\\notewell-key")
        # `multiprocessing.shared_memory` would delete it when this process exits.
        import _posixshmem

        handle = _posixshmem.shm_open(f"/notewell-{os.geteuid()}", os.O_CREAT | os.O_RDWR, mode=0o600)
        try:
            status = os.fstat(handle)
            if status.st_uid != os.geteuid() or status.st_mode & 0o077:
                raise PermissionError
            if status.st_size < _SIZE:
                os.ftruncate(handle, _SIZE)
            return mmap.mmap(handle, _SIZE)
        finally:
            os.close(handle)
    except (OSError, ImportError):
        return mmap.mmap(-1, _SIZE)
