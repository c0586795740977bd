"""A changing set of texts that can be searched, and the one ranking that all searches share."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Generic, TypeVar

from notewell.index.embedder import Embedder
from notewell.index.keywords import Keywords, Matches
from notewell.index.vector_cache import VectorCache, chunks_of, hash_of

if TYPE_CHECKING:
    from notewell.index.vectors import Vectors

T = TypeVar("T", bound=Hashable)

_KEYWORD_WEIGHT = 0.02
# A query is about something in memory if its best score is `_ABOUT`. Lesser hits then need `_RELATED`, or a keyword.
_RELATED, _ABOUT, _CLEAR = 0.2, 0.28, 0.40
# Among more texts, the best chance likeness is higher. The last two thresholds rise by this for each tenfold.
_CROWDING, _UNCROWDED = 0.04, 200
# This many vectors are computed on the spot, so that a note is found by meaning as soon as it is saved.
_ON_THE_SPOT = 8
_PROTECTED = 20


@dataclass(frozen=True, slots=True)
class Hit(Generic[T]):
    """`is_clear` means relevant enough to bring up unasked."""

    item: T
    score: float
    is_clear: bool


class Corpus(Generic[T]):
    """Indexes lazily: a change costs nothing until the next search."""

    def __init__(self, items: Iterable[T], text_of: Callable[[T], str], cache: VectorCache) -> None:
        self._text_of, self._cache = text_of, cache
        self._keywords = Keywords()
        self._vectors: Vectors | None = None
        self._waiting = dict.fromkeys(items)
        self._rows: dict[T, int] = {}
        self._items: dict[int, T] = {}
        self._last_row = 0

    def observe(self, item: T, present: bool) -> None:
        if present:
            self._waiting[item] = None
        elif item in self._waiting:
            del self._waiting[item]
        else:
            row = self._rows.pop(item)
            del self._items[row]
            self._keywords.remove(row, self._text_of(item))
            if self._vectors:
                self._vectors.remove(row)

    def catch_up(self, embedder: Embedder | None, *, on_the_spot: bool = True) -> int:
        """Indexes what is new, and leaves all but a few vectors to the embedder. Returns how many are still to come."""
        new = dict(enumerate(self._waiting, self._last_row + 1))
        if new:
            self._keywords.add((row, self._text_of(item)) for row, item in new.items())
            self._items.update(new)
            self._rows.update((item, row) for row, item in new.items())
            self._last_row += len(new)
            self._waiting.clear()
        encoder = embedder.encoder if embedder else None
        if not (embedder and encoder):
            if self._vectors:
                self._vectors.add((row, self._text_of(item)) for row, item in new.items())
            return 0
        if self._vectors is None or self._vectors.encoder is not encoder:
            from notewell.index.vectors import Vectors

            self._vectors, new = Vectors(encoder, self._cache), self._items
        self._vectors.add((row, self._text_of(item)) for row, item in new.items())
        if self._vectors.backlog > _ON_THE_SPOT:
            embedder.start(self._vectors)
        elif self._vectors.backlog and on_the_spot:
            self._vectors.work()
        return self._vectors.backlog

    def hashes(self) -> set[bytes]:
        """The names in the cache of the vectors that it needs."""
        return {hash_of(piece) for item in [*self._rows, *self._waiting] for piece in chunks_of(self._text_of(item))}

    def search(self, query: str, embedder: Embedder | None, *, forgiving: bool = True) -> Iterator[Hit[T]]:
        """Best first; of equals, the newest. Without an embedder it goes by keywords alone."""
        # The keywords go first, as the encoder is still at work on another thread.
        self.catch_up(None)
        matches = self._keywords.search(query, forgiving=forgiving)
        self.catch_up(embedder)
        bonus = {row: _KEYWORD_WEIGHT * score for row, score in matches.scores.items()}
        if not (embedder and self._vectors and self._items):
            for row in sorted(bonus, key=lambda row: (bonus[row], row), reverse=True):
                yield Hit(self._items[row], bonus[row], _shares_words(matches, row))
            return
        rest, foreign = self._vectors.rank(query, bonus, _RELATED), self._vectors.foreign
        margin = _CROWDING * math.log10(max(len(self._items) / _UNCROWDED, 1))
        first = list(islice(rest, 1))
        rest = chain(first, rest)
        if not first or first[0][1] < _ABOUT + margin:
            rest = ((row, score) for row, score in rest if row in bonus and _holds_half(matches, row))
        for row, score in _with_keyword_places(rest, bonus, foreign) if foreign & bonus.keys() else rest:
            is_clear = _shares_words(matches, row) if row in foreign else score >= _CLEAR + margin
            yield Hit(self._items[row], score, is_clear)


def _with_keyword_places(
    ranked: Iterator[tuple[int, float]], bonus: dict[int, float], foreign: set[int]
) -> Iterator[tuple[int, float]]:
    """A text that the model cannot read ranks no lower than keywords alone would put it."""
    head = list(islice(ranked, _PROTECTED))
    for place, row in enumerate(heapq.nlargest(_PROTECTED, bonus, key=lambda row: (bonus[row], row))):
        if row in foreign and all(each != row for each, _ in head[: place + 1]):
            score = head[place][1] + 1e-5 if place < len(head) else bonus[row]
            head[place:] = [(row, score), *(pair for pair in head[place:] if pair[0] != row)]
    placed = dict(head)
    return chain(head, (pair for pair in ranked if pair[0] not in placed))


def _shares_words(matches: Matches, row: int) -> bool:
    matched = sum(row in rows for rows in matches.exact)
    return matched >= 2 and matched * 3 >= matches.asked


def _holds_half(matches: Matches, row: int) -> bool:
    return sum(row in rows for rows in [*matches.exact, *matches.guessed]) * 2 >= matches.asked
