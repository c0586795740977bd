"""Telling a chat command that comes again from a new one. Only hashes are kept."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path

from notewell.agents.events import Event, Json
from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1
from notewell.notes.store.boot_key import boot_key
from notewell.notes.store.files import make_folder, write_json
from notewell.notes.store.locks import file_lock

_ECHO_SECONDS, _MOST_KEPT = 5, 500


class Repeats:
    """It `is_echo` if another hook has seen this very prompt.

    It is a retry if the same words were `sent` before from the same place in the chat, and may have changed something.
    Where the agent names no place, nothing tells a retry from a command that was typed again.
    """

    def __init__(self, event: Event, home: str) -> None:
        self._path, self._lock = Path(home, "daemon", "commands.json"), Path(home, "locks", "commands.lock")
        # The command may have held a secret, and been refused for it.
        session, prompt = sha1(ascii(event.session), 20), sha1(ascii([boot_key(), event.prompt]), 20)
        # A place is a random id, which only the agent's own copy of the chat has.
        self._request = (place := event.place()) and sha1(ascii([place, event.prompt]), 20)
        self.is_echo = False
        self.sent: float | None = None
        with suppress(OSError, NotewellError, ValueError, TypeError), file_lock(self._lock, 0.3):
            seen = self._read()
            when, hook, turn, last, *_ = seen.get(session, (0, "", None, ""))
            is_recent = time.time() - when < _ECHO_SECONDS
            is_same_turn = turn == event.turn and bool(turn or is_recent)
            self.is_echo = last == prompt and (is_same_turn or (hook != event.hook and is_recent))
            self.sent = float(seen[self._request]) if seen.get(self._request) else None
            if not self.is_echo:
                request = {self._request: self.sent or time.time()} if self._request else {}
                self._write(seen, {session: [time.time(), event.hook, event.turn, prompt], **request})

    def allow_again(self) -> None:
        """For a command that is known to have changed nothing."""
        if self._request:
            with suppress(OSError, NotewellError), file_lock(self._lock, 0.3):
                self._write(self._read(), {self._request: None})

    def _read(self) -> Json:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def _write(self, seen: Json, new: Json) -> None:
        make_folder(self._path.parent)
        others = [each for each in seen.items() if each[0] not in new][-_MOST_KEPT:]
        write_json(self._path, dict(others) | new, durable=False)
