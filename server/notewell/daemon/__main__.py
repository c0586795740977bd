"""`python -m notewell.daemon HOME`: becomes the daemon, unless there is one."""

from __future__ import annotations

import sys
from pathlib import Path

from filelock import FileLock, Timeout

from notewell.notes.store.files import make_folder


def main(home: str) -> None:
    # The lock comes before the slow imports, so that the losers of a race cost little.
    make_folder(Path(home, "daemon"))
    lock = FileLock(Path(home, "daemon", "lock"), mode=0o600)
    try:
        # A client that only checks the lock holds it for an instant.
        lock.acquire(timeout=0.5, poll_interval=0.02)
    except Timeout:
        return
    from notewell.daemon.server import run

    run(home, lock.release)


if __name__ == "__main__":
    main(sys.argv[1])
