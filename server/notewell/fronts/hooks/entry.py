"""How `notewell hook` starts. Whatever happens, it exits with 0 before its deadline.

A hook that runs out of time hands its input to a process that has no deadline, and that keeps the turn. On a busy
machine even the imports may take too long, so that is set up before them.
"""

from __future__ import annotations

import os
import sys

from notewell import limits
from notewell.fronts.hooks.deadline import Deadline


def main(names: list[str], home: str | None) -> None:
    """The `names` are the agent's and the event's."""
    deadline = Deadline()
    try:
        data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
        # An agent that cannot finish writing to its hook may report an error.
        while sys.stdin.buffer.read(limits.MB):
            pass
        # Tool calls and lines on display are many, and a machine that is this busy can spare no process for each.
        if "tool" not in names[1].lower() and names[1] != "MessageDisplay":
            deadline.if_late = lambda: _hand_over(names, home, deadline.time, data)
        from notewell.fronts.hooks import hook

        hook.main(names, home, deadline, data)
    finally:
        deadline.exit()


def _hand_over(names: list[str], home: str | None, stamp: float, data: bytes) -> None:
    """The input is not yet redacted, so it goes through a pipe."""
    command = [sys.executable, "-X", "utf8", "-P", "-m", "notewell", "late-hook", repr(stamp), os.getcwd(), *names]
    command += ["--home", os.path.abspath(os.path.expanduser(home))] if home else []
    if sys.platform == "win32":
        from notewell.notes.store.programs import start_detached

        pipe = start_detached(command, dict(os.environ), is_fed=True).stdin
        assert pipe
    else:
        reading, writing = os.pipe()
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        actions = [(os.POSIX_SPAWN_DUP2, reading, 0), *quiet]
        os.posix_spawn(command[0], command, os.environ, file_actions=actions, setpgroup=0)
        os.close(reading)
        pipe = os.fdopen(writing, "wb")
    with pipe:
        pipe.write(data)
