"""Which past sessions have come in, and by which change. It holds none of their words."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from notewell.agents.transcripts import Transcript
from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.store.files import write_json
from notewell.store.home import read_object


class Entry(NamedTuple):
    """`digest` is a fingerprint of the one that the import wrote. An entry without a `change` was undone."""

    stamp: str = ""
    turns: int = 0
    digest: str = ""
    change: str = ""


class Ledger:
    """If it is lost, sessions are read again, and what they hold is found to be known."""

    def __init__(self, internal: Path) -> None:
        self._path = internal / "imported.json"
        self._entries: dict[str, Entry] = {}
        with suppress(NotewellError, TypeError, ValueError, AttributeError):
            for name, (stamp, turns, digest, change) in read_object(str(self._path), "").get("sessions", {}).items():
                self._entries[name] = Entry(str(stamp), int(turns), str(digest), str(change))

    def get(self, session: str) -> Entry | None:
        return self._entries.get(sha1(ascii(session), 20))

    def is_current(self, transcript: Transcript) -> bool:
        return (self.get(transcript.session) or Entry()).stamp == transcript.stamp

    def put(self, session: str, entry: Entry) -> None:
        self._entries[sha1(ascii(session), 20)] = entry

    def take_back(self, change: str) -> bool:
        """Returns whether that change had brought in any session."""
        undone = {name: Entry(digest=each.digest) for name, each in self._entries.items() if each.change == change}
        self._entries |= undone
        return bool(undone)

    def save(self) -> None:
        """Call it in a transaction."""
        write_json(self._path, {"sessions": self._entries})
