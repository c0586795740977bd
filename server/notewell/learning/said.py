"""The user's own sentences, as the index of the records has them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import count, takewhile
from typing import NamedTuple

from notewell.index.past import Entry, speaker_of
from notewell.project.view import View
from notewell.record.passages import USER

_MOST_ROWS, _MOST_PASSAGES, _PAGE = 2000, 50, 500


class Saying(NamedTuple):
    session: str
    time: str
    text: str


class Said:
    def __init__(self, view: View) -> None:
        self._view = view

    def of(self, session: str) -> list[Saying]:
        past = self._view.past
        return _sayings(entry for number in past.numbers_of([session]) for entry in past.of(number, USER))

    def holding(self, words: Collection[str], least: int) -> list[Saying]:
        """Those of the passages in which at least so many of these words start one."""
        past = self._view.past
        hits = Counter(row for word in words if word.isalnum() for row in past.holding(f'"{word}"*', _MOST_ROWS))
        rows = [row for row, number in hits.most_common() if number >= least and speaker_of(row) == USER]
        return _sayings(past.entries(rows[:_MOST_PASSAGES]))

    def newest_first(self) -> Iterator[Saying]:
        pages = (self._view.past.typed(_PAGE, offset) for offset in count(0, _PAGE))
        return (saying for page in takewhile(bool, pages) for saying in _sayings(page))


def _sayings(entries: Iterable[Entry]) -> list[Saying]:
    return [Saying(entry.session, entry.time, line) for entry in entries for line in entry.text.split("\n")]
