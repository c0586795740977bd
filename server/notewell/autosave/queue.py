"""The turns that wait for a model, and the meter of its calls."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from notewell import limits
from notewell.autosave.sessions import read_record
from notewell.errors import NotewellError
from notewell.learning.turns import Turn
from notewell.notes.model import timestamp
from notewell.store import notices
from notewell.store.files import delete, make_folder, write_json
from notewell.store.home import read_object

_FULL = "Too many turns wait for your auto-save model, so it will not read the oldest. See `notewell status`."
_DAMAGED = "Your auto-save model will not read a turn, as its file was damaged."


@dataclass
class Meter:
    """`calls` and `tokens` are those of `day`. Times are in seconds since 1970."""

    day: str = ""
    calls: int = 0
    tokens: int = 0
    all_calls: int = 0
    all_tokens: int = 0
    last_call: float = 0.0
    # The end of a pause that the server asked for.
    not_before: float = 0.0
    # The calls in a row that brought nothing.
    attempts: int = 0
    error: str = ""
    # A session has ended, so its turns need not wait for the interval.
    is_urgent: bool = False
    # Limits on the bytes and turns of one call, which failures have shown to be needed; 0 for none.
    room: int = 0
    most_turns: int = 0
    # A hash of the model's settings when those failures came.
    setup: str = ""

    def count(self, *, calls: int = 0, tokens: int = 0) -> None:
        self.calls += calls
        self.all_calls += calls
        self.tokens += tokens
        self.all_tokens += tokens


class Queue:
    """One file a turn. Writers hold the folder's lock."""

    def __init__(self, internal: Path) -> None:
        self.folder = internal / "queue"
        self._meter = internal / "meter.json"

    def paths(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("*.json"))

    def put(self, turn: Turn) -> None:
        make_folder(self.folder)
        write_json(self.folder / f"{time.time_ns():020}.json", asdict(turn))
        if oldest := self.paths()[: -limits.QUEUED_TURNS]:
            notices.add_problem(self.folder.parent, _FULL)
            self.remove(oldest)

    def oldest(self, count: int) -> dict[Path, Turn]:
        turns = {}
        for path in self.paths()[:count]:
            with suppress(NotewellError, TypeError):
                turns[path] = Turn(**read_object(str(path), ""))
            if path not in turns:
                notices.add_problem(self.folder.parent, _DAMAGED)
                self.remove([path])
        return turns

    def remove(self, paths: list[Path]) -> None:
        for path in paths:
            delete(path)

    def meter(self) -> Meter:
        meter = read_record(self._meter, Meter)
        if meter.day != timestamp()[:10]:
            meter.day, meter.calls, meter.tokens = timestamp()[:10], 0, 0
            meter.room = meter.most_turns = 0
        return meter

    def write_meter(self, meter: Meter) -> None:
        make_folder(self._meter.parent)
        write_json(self._meter, vars(meter))
