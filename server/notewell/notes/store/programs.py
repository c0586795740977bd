"""Finding and starting other programs."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress


def find_program(name: str) -> str | None:
    """Never in the current folder, which may be a stranger's repository; Windows itself would look there first."""
    needs_ending = sys.platform == "win32" and not os.path.splitext(name)[1]
    names = [name + ending for ending in os.environ.get("PATHEXT", ".EXE").split(";")] if needs_ending else [name]
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    return next(filter(shutil.which, (os.path.join(folder, each) for folder in folders for each in names)), None)


def start_detached(command: list[str], environment: dict[str, str], *, is_fed: bool = False) -> subprocess.Popen[bytes]:
    """It outlives this process, and holds none of its streams or folders. One that `is_fed` reads from a pipe."""

    def start(flags: int) -> subprocess.Popen[bytes]:
        null = subprocess.DEVNULL
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE if is_fed else null,
            stdout=null,
            stderr=null,
            cwd=os.sep,
            env=environment,
            start_new_session=True,
            creationflags=flags,
        )

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # An agent may end all that its hooks started. Not every one lets a process leave.
        with suppress(OSError):
            return start(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    return start(flags)


def typed(word: str) -> str:
    """A word as a person would type it into their shell."""
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)
