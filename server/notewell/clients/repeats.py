"""Each session's last chat command, by which one that is sent twice is known. Only hashes are kept, for an hour."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path

from notewell.agents.events import Event, Json
from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.store.boot_key import boot_key
from notewell.store.files import make_folder, write_json
from notewell.store.locks import file_lock

_REPEAT_SECONDS, _KEPT_SECONDS = 5, 3600


class LastCommand:
    """It `is_echo` if another hook has seen this very prompt, and `is_retry` if the last one ran with these words."""

    def __init__(self, event: Event, home: str) -> None:
        self._event, self._path = event, Path(home, "daemon", "commands.json")
        self._lock = Path(home, "locks", "commands.lock")
        # The command may have held a secret, and been refused for it.
        self._name, self._prompt = sha1(ascii(event.session), 20), sha1(ascii([boot_key(), event.prompt]), 20)
        self.is_echo = self.is_retry = False
        with suppress(OSError, NotewellError, ValueError, TypeError), file_lock(self._lock, 0.3):
            seen = self._read()
            when, hook, turn, last, *failure = seen.get(self._name, (0, "", None, ""))
            is_same, is_recent = last == self._prompt, time.time() - when < _REPEAT_SECONDS
            is_same_turn = turn == event.turn and bool(turn or is_recent)
            self.is_echo = is_same and (is_same_turn or (hook != event.hook and is_recent))
            self.is_retry = is_same and not failure
            if not self.is_echo:
                self._write(seen)

    def has_failed(self) -> None:
        with suppress(OSError, NotewellError), file_lock(self._lock, 0.3):
            self._write(self._read(), "failed")

    def _read(self) -> Json:
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            sessions = json.loads(self._path.read_bytes()).items()
            return {name: each for name, each in sessions if time.time() - each[0] < _KEPT_SECONDS}
        return {}

    def _write(self, seen: Json, *failure: str) -> None:
        make_folder(self._path.parent)
        entry = [time.time(), self._event.hook, self._event.turn, self._prompt, *failure]
        write_json(self._path, {**seen, self._name: entry}, durable=False)
