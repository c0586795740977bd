"""The turns that wait for a model, and the meter of its calls."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.format.model import timestamp
from notewell.notes.store.files import make_folder, write_json
from notewell.notes.store.home import read_object
from notewell.sessions.record.files import MODEL, Records
from notewell.sessions.record.lines import fits
from notewell.sessions.record.reading import read_record
from notewell.sessions.record.turns import Turn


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
    # A hash of the model's settings when those failures came.
    setup: str = ""

    def count(self, *, calls: int = 0, tokens: int = 0) -> None:
        self.calls += calls
        self.all_calls += calls
        self.tokens += tokens
        self.all_tokens += tokens


class Queue:
    """The turns of the records that are marked for the model. Writers hold the folder's lock."""

    def __init__(self, internal: Path) -> None:
        self._records = Records(internal)
        self._meter = internal / "meter.json"

    def __bool__(self) -> bool:
        return bool(self._records.flags(MODEL))

    def turns(self) -> list[Turn]:
        """Oldest first."""
        turns = (turn for path in self._records.flagged(MODEL) for turn in read_record(path).turns if turn.is_queued)
        return sorted(turns, key=lambda turn: turn.ended)

    def remove(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            self._records.mark(turn.session, of=turn.id, is_queued=False)
        waiting = {self._records.path(turn.session) for turn in self.turns()}
        for path in self._records.flagged(MODEL).keys() - waiting:
            self._records.unflag(path, MODEL)

    def meter(self) -> Meter:
        meter, blank = Meter(), vars(Meter())
        with suppress(NotewellError):
            stored = read_object(str(self._meter), "").items()
            meter = Meter(**{name: value for name, value in stored if fits(value, blank.get(name))})
        if meter.day != timestamp()[:10]:
            meter.day, meter.calls, meter.tokens = timestamp()[:10], 0, 0
        return meter

    def count(self, *, calls: int = 0, tokens: int = 0) -> None:
        meter = self.meter()
        meter.count(calls=calls, tokens=tokens)
        self.write_meter(meter)

    def write_meter(self, meter: Meter) -> None:
        make_folder(self._meter.parent)
        write_json(self._meter, vars(meter))
