"""What each session was told: one file a session, to which a line is added for each delivery. Hooks import this."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from notewell.notes.format.keys import sha1
from notewell.notes.store.home import private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def path_of(internal: os.PathLike[str], session: str) -> str:
    return os.path.join(internal, "sessions", f"{sha1(session, 20)}.jsonl")


def read(path: str) -> list[dict[str, Any]]:
    """A damaged line only means that a session is told something twice."""
    lines = []
    with suppress(OSError), open(path, "rb") as file:
        lines = file.readlines()
    entries = [entry for entry in map(_parse, lines) if isinstance(entry, dict)]
    with suppress(OSError):
        moment = time.gmtime(os.stat(_stand_in(path)).st_mtime + 1)
        entries.append({"briefed": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", moment)})
    return entries


def add(path: str, entry: dict[str, Any]) -> None:
    """Where the home folder is full or read-only, an empty file elsewhere at least says that the index was given."""
    try:
        if (entry.get("is_cleared") or entry.get("briefed")) and os.path.exists(_stand_in(path)):
            os.unlink(_stand_in(path))
        for folder in (os.path.dirname(os.path.dirname(path)), os.path.dirname(path)):
            # The project's own folder is never made, so that a late hook brings none back after a purge.
            if not os.path.isdir(folder):
                os.mkdir(folder, 0o700)
        with open(path, "ab", opener=private) as file:
            file.write(b"\n" + json.dumps(entry).encode() + b"\n")
    except FileNotFoundError:
        return
    except OSError:
        with suppress(OSError):
            if entry.get("briefed"):
                os.close(os.open(_stand_in(path), os.O_CREAT | os.O_EXCL, 0o600))


def deliver(receipt: dict[str, Any], send: Callable[[], object]) -> None:
    """Sends a briefing, and only then counts it as given. Of two hooks that one event started, one stays silent."""
    path, entry = receipt["path"], receipt["entry"]
    if not (entry.get("briefed") and any(each.get("briefed") for each in read(path)[receipt["seen"] :])):
        send()
        add(path, entry)


def _stand_in(path: str) -> str:
    return os.path.join(os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp", f"notewell-{sha1(path, 20)}")


def _parse(line: bytes) -> object:
    try:
        return json.loads(line) if line.strip() else None
    except (ValueError, RecursionError):
        return None
