"""The texts of one kind in an index, and the one ranking that all searches share."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from notewell import limits
from notewell.notes.format.passages import PASSAGE_CHARACTERS, passages_of
from notewell.notes.format.words import stems
from notewell.notes.index.database import LISTED, Database
from notewell.notes.index.keywords import Effort, Keywords, Matches

if TYPE_CHECKING:
    from notewell.notes.index.embedder import Embedder
    from notewell.notes.index.vectors import Vectors

T = TypeVar("T")

_KEYWORD_WEIGHT = 0.02
# A query is about something in memory if its best score is `_ABOUT`. Lesser hits then need `_RELATED`, or a keyword.
_RELATED, _ABOUT, _CLEAR = 0.2, 0.28, 0.40
# Among more texts, the best chance likeness is higher. The last two thresholds rise by this for each tenfold.
_CROWDING, _UNCROWDED = 0.04, 200
# A hit's lead is its score less what is to be expected by chance, which is more where many texts are like the query,
# and where the query is long. BM25 grows with a query's length too, so it counts only so far. Real prompts set these.
_MOST_BONUS, _CROWD_WEIGHT, _LENGTH_WEIGHT = 0.1, 0.6, 0.1
_LEAST_CROWD, _FEW_WORDS = 0.15, 4
# This many vectors are computed on the spot, so that a note is found by meaning as soon as it is saved.
_ON_THE_SPOT = 8
_WORD_IN_PASSAGE = 0.08
# Outside English, a text is about a query if they share nearly two words, or more where the query is long.
_LEAST_SHARED, _SHARED_WEIGHT = 1.6, 0.5
_PROTECTED = 20
# Where the first rows are not enough, most of the next may be unwanted too.
_REFILLED = 100


class Hit(NamedTuple, Generic[T]):
    """`is_clear` means that it is about the query. Its `lead` says by how much it stands out, if meaning can tell."""

    item: T
    score: float
    is_clear: bool
    lead: float | None = None


class Corpus:
    def __init__(self, database: Database, name: str) -> None:
        self.keywords = Keywords(database, name)
        self._database = database
        self._name = name
        self._vectors: Vectors | None = None
        # The rows that the last search ranked below its hits.
        self.runners_up: Iterator[Hit[int]] = iter(())

    def add(self, texts: Iterable[str]) -> range:
        """Returns the rows that they got."""
        first = (self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'texts'") or 0) + 1
        rows = [
            (row, text[: limits.NOTE_BYTES].encode(errors="replace").decode()) for row, text in enumerate(texts, first)
        ]
        if rows:
            self._database.many("INSERT INTO texts VALUES (?, ?, ?)", ((row, self._name, text) for row, text in rows))
            self.keywords.add(rows)
        return range(first, first + len(rows))

    def remove(self, rows: list[int]) -> None:
        if rows:
            self.keywords.remove(self._database.rows(f"SELECT row, text FROM texts WHERE row {LISTED}", rows))
            self._database.rows(f"DELETE FROM texts WHERE row {LISTED}", rows)
            self._database.rows(f"DELETE FROM vectors WHERE row {LISTED}", rows)

    def catch_up(self, embedder: Embedder, *, on_the_spot: bool) -> int:
        """Leaves all but a few missing vectors to the embedder's thread. Returns how many are still to come."""
        from notewell.notes.index.vectors import Vectors

        database, encoder = self._database, embedder.encoder
        if encoder is None:
            return 0
        kept = {} if database.is_copy else database.shared.vectors
        vectors = kept.get(self._name, self._vectors)
        if vectors is None or vectors.is_outdated(encoder, database, len(self.keywords)):
            vectors = kept[self._name] = Vectors(encoder, database, self._name)
        self._vectors = vectors
        backlog = vectors.load(database)
        if backlog > _ON_THE_SPOT and not database.is_copy:
            embedder.start(vectors)
        elif 0 < backlog <= _ON_THE_SPOT and on_the_spot:
            while vectors.compute(database) and vectors.load(database):
                pass
            return 0
        return backlog

    def search(
        self,
        query: str,
        embedder: Embedder | None,
        load: Callable[[list[int]], dict[int, T]],
        most: int,
        effort: Effort,
    ) -> list[Hit[T]]:
        """Best first; of equals, the newest. `load` gives the items of some rows, without those that are not wanted."""
        generation = self._database.get("generation")
        hits: list[Hit[T]] = []
        self.runners_up, tried = iter(()), False
        ranked = self._ranked(query, embedder, effort)
        while len(hits) < most and (batch := list(islice(ranked, _REFILLED if tried else most))):
            items = load([hit.item for hit in batch])
            wanted = [hit for hit in batch if hit.item in items]
            self.runners_up = chain(wanted[most - len(hits) :], ranked)
            hits += [
                Hit(items[row], score, is_clear, lead) for row, score, is_clear, lead in wanted[: most - len(hits)]
            ]
            tried = True
        if self._database.get("generation") != generation:
            # The index was built anew meanwhile, and numbers its rows differently.
            return self.search(query, embedder, load, most, effort)
        return hits

    def passage(self, row: int, text: str, query: str) -> str | None:
        """Of a text that the last search found, the part that matches best, unless that is its start."""
        passages, words = passages_of(text[: limits.NOTE_BYTES], PASSAGE_CHARACTERS), stems(query)
        likeness = self._vectors.likeness(self._database, row, passages, query) if self._vectors else []
        shared = [words & stems(each) for each in passages]
        # A word that many passages have says little about which one is meant.
        spread = Counter(chain.from_iterable(shared))
        scores = [sum(_WORD_IN_PASSAGE / spread[word] for word in each) for each in shared]
        if len(likeness) == len(scores):
            scores = [a + b for a, b in zip(scores, likeness, strict=True)]
        best = scores.index(max(scores))
        return passages[best].strip() if best else None

    def _ranked(self, query: str, embedder: Embedder | None, effort: Effort) -> Iterator[Hit[int]]:
        # The keywords go first, as the encoder is still at work on another thread.
        if not (size := len(self.keywords)):
            return
        matches = self.keywords.search(query, effort)
        bonus = {row: _KEYWORD_WEIGHT * score for row, score in matches.scores.items()}
        if embedder:
            self.catch_up(embedder, on_the_spot=True)
        if not (embedder and self._vectors):
            for row in sorted(bonus, key=lambda row: (bonus[row], row), reverse=True):
                yield Hit(row, bonus[row], _shares_words(matches, row))
            return
        foreign = self._vectors.unread(query)
        # Of a long note's many sentences, one is easily alike by chance. So they count only where somebody asked.
        rest, crowd = self._vectors.rank(self._database, query, bonus, _RELATED, by_sentence=effort.is_forgiving)
        length = math.log(max(matches.asked / _FEW_WORDS, 1))
        chance = _CROWD_WEIGHT * max(crowd, _LEAST_CROWD) + _LENGTH_WEIGHT * length
        margin = _CROWDING * math.log10(max(size / _UNCROWDED, 1))
        best = next((pair for pair in rest if self._database.value("SELECT 1 FROM texts WHERE row = ?", pair[0])), None)
        rest = chain([best] if best else [], rest)
        if not best or best[1] < _ABOUT + margin:
            rest = ((row, score) for row, score in rest if row in bonus and _holds_half(matches, row))
        if foreign & bonus.keys():
            rest = _with_keyword_places(rest, bonus, foreign)
        for row, score in rest:
            is_clear = _shares_words(matches, row) if row in foreign else score >= _CLEAR + margin
            lead = score - max(bonus.get(row, 0) - _MOST_BONUS, 0) - chance
            yield Hit(row, score, is_clear, None if row in foreign else lead)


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
    # Elsewhere, many terms are short words or pairs of characters, which match by chance.
    is_enough = matched * 3 >= matches.asked if matches.is_english else matched == matches.asked
    return (matched >= 2 and is_enough) or _shares_enough(matches, row)


def _shares_enough(matches: Matches, row: int) -> bool:
    return matches.shared.get(row, 0) >= max(_LEAST_SHARED, math.sqrt(matches.says * _SHARED_WEIGHT))


def _holds_half(matches: Matches, row: int) -> bool:
    if _shares_enough(matches, row) or (not matches.is_english and matches.shared.get(row, 0) * 2 > matches.says):
        return True
    return sum(row in rows for rows in [*matches.exact, *matches.guessed]) * 2 >= matches.asked
