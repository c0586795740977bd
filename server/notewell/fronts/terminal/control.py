"""Asking after the daemon, and stopping it."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell import wire
from notewell.errors import NotewellError
from notewell.fronts import daemon_client

_ANSWER_SECONDS, _START_SECONDS = 5, 60


def ask(home: str, action: str) -> dict[str, Any]:
    """Runs `daemon/status` or `daemon/stop`. It never starts a daemon, but waits for one that is starting."""
    began = listening_since = time.monotonic()
    while not (daemon := daemon_client.connect(home, timeout=_ANSWER_SECONDS, replace_older=False)):
        if not daemon_client.has_daemon(home):
            return {"running": False}
        now, pid = time.monotonic(), _listening_process(home)
        listening_since = listening_since if pid else now
        if now > min(listening_since + 2 * _ANSWER_SECONDS, began + _START_SECONDS):
            process = f"process {pid}" if pid else "the process of `python -m notewell.daemon`"
            raise NotewellError(f"The daemon does not answer. End {process}; the next command starts anew.", "daemon")
        time.sleep(0.05)
    with daemon:
        reply = daemon.request(f"daemon/{action}", {})
    deadline = time.monotonic() + 15
    while action == "stop" and _is_alive(reply["pid"]) and time.monotonic() < deadline:
        time.sleep(0.02)
    return reply


def _listening_process(home: str) -> int | None:
    """A daemon that was killed leaves its id behind."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        pid = int(json.loads(Path(wire.endpoint_file(home)).read_bytes())["pid"])
        return pid if _is_alive(pid) else None
    return None


def _is_alive(pid: int) -> bool:
    # On Windows, os.kill ends the process whatever the signal.
    if sys.platform == "win32":
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError:
            return False
        try:
            return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    # In a container with no init, a process that has ended stays listed.
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][:1] != "Z"
    return True
