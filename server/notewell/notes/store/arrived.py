"""What has lately come from other machines, for the sessions that had their index by then. It holds no text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from notewell.notes.format.model import Change, timestamp
from notewell.notes.store.files import write_text

_MOST_KEPT, _MOST_NOTES = 20, 200


class Arrival(NamedTuple):
    """The ids of the notes that came, and the sessions of the digests."""

    time: str
    notes: list[str]
    sessions: list[str]


def add(internal: Path, change: Change | None, sessions: Sequence[str]) -> None:
    notes = [edit.after.id for edit in change.edits if edit.after] if change else []
    new = Arrival(timestamp(), notes[-_MOST_NOTES:], [*sessions[-_MOST_NOTES:]])
    write_text(internal / "arrived.json", json.dumps([*since(internal, ""), new][-_MOST_KEPT:]), durable=False)


def since(internal: Path, time: str) -> list[Arrival]:
    with suppress(OSError, ValueError, TypeError):
        found = (Arrival(*each) for each in json.loads((internal / "arrived.json").read_bytes()))
        return [each for each in found if each.time > time]
    return []
