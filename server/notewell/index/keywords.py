"""BM25 over an in-memory FTS5 table, forgiving of typos."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from notewell.errors import NotewellError
from notewell.notes.words import query_terms, terms

# BM25 gives no weight to a word that half the rows hold, which in a store of two notes is every word.
# Blank rows of a usual length keep small stores from collapsing like that.
_PADDING_ROWS, _PADDING_LENGTH = 30, 16
# Scores are scaled as if every store had this many rows, so that one threshold fits all sizes.
_REFERENCE_ROWS = 160
_MOST_TERMS = 32
# The commonest words of a query cost the most and say the least, so they are dropped once this many rows match.
_MOST_ROWS, _ALWAYS_ASKED = 1500, 2
_GUESS_WEIGHT = 0.6
# Stop words that mean something when they are the whole query.
_WORTH_ASKING = frozenset({"dont", "cant", "doesnt", "not", "no", "must", "get", "let", "up", "off", "any", "all"})


@dataclass(slots=True)
class Matches:
    """Scores by row, and for each term of the query the rows that hold it."""

    scores: dict[int, float] = field(default_factory=dict)
    exact: list[dict[int, float]] = field(default_factory=list)
    guessed: list[dict[int, float]] = field(default_factory=list)
    asked: int = 0


class Keywords:
    """Rows are numbered from 1."""

    def __init__(self) -> None:
        self._database = open_table()
        self._words: Counter[str] = Counter()
        # A typo is looked for only among the words that start as it does.
        self._by_initial: dict[str, dict[str, None]] = {}
        self._rows = _PADDING_ROWS
        self._insert((-row, "\ue000 " * _PADDING_LENGTH) for row in range(1, _PADDING_ROWS + 1))

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        rows = [(row, terms(text)) for row, text in texts]
        counts = Counter(word for _, words in rows for word in words)
        self._words.update(counts)
        for word in counts:
            self._by_initial.setdefault(word[0], {})[word] = None
        self._rows += len(rows)
        self._insert((row, " ".join(words)) for row, words in rows)

    def remove(self, row: int, text: str) -> None:
        words = terms(text)
        self._words.subtract(words)
        for word in {word for word in words if self._words[word] <= 0}:
            del self._words[word], self._by_initial[word[0]][word]
        self._rows -= 1
        self._database.execute("INSERT INTO t(t, rowid, body) VALUES ('delete', ?, ?)", (row, " ".join(words)))

    def search(self, query: str, *, forgiving: bool) -> Matches:
        """A `forgiving` search guesses at words that no row holds, and will look for stop words if that is all."""
        asked = query_terms(query) or (terms(query) if forgiving and _WORTH_ASKING.issuperset(terms(query)) else [])
        asked = self._rarest(asked)
        matches = Matches(asked=len(asked))
        scale = math.log(_REFERENCE_ROWS / 1.5) / math.log(self._rows / 1.5)
        for term in asked:
            rows, weight = self._find(f'"{term}"'), scale
            if rows:
                matches.exact.append(rows)
            elif forgiving and (rows := self._guess(term)):
                matches.guessed.append(rows)
                weight *= _GUESS_WEIGHT
            for row, score in rows.items():
                matches.scores[row] = matches.scores.get(row, 0.0) - score * weight
        if matches.guessed and len(matches.guessed) * 2 < len(asked):
            # One guess among several words that are nowhere is a coincidence.
            matches.scores = {row: s for row, s in matches.scores.items() if any(row in rows for rows in matches.exact)}
        return matches

    def _rarest(self, asked: list[str]) -> list[str]:
        held = sorted((term for term in asked if term in self._words), key=self._words.__getitem__)
        costs = accumulate(self._words[term] for term in held)
        affordable = held[: max(sum(cost <= _MOST_ROWS for cost in costs), _ALWAYS_ASKED)]
        return [*affordable, *(term for term in asked if term not in self._words)][:_MOST_TERMS]

    def _find(self, expression: str) -> dict[int, float]:
        return dict(self._database.execute("SELECT rowid, bm25(t) FROM t WHERE t MATCH ?", (expression,)))

    def _guess(self, term: str) -> dict[int, float]:
        if len(term) < 4 or not term.isalpha():
            return {}
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        candidates = self._by_initial.get(term[0], {}).keys()
        near = process.extract(term, candidates, scorer=OSA.distance, score_cutoff=1 + (len(term) > 8), limit=8)
        # Among short words, one changed letter usually makes another word rather than a typo.
        words = [
            word for word, _, _ in near if len(term) > 7 or sorted(word) == sorted(term) or len(word) != len(term) > 4
        ]
        # Failing that, it may be the start of a word, as "auth" is.
        return self._find(f'"{words[0]}"' if words else f'"{term}"*')

    def _insert(self, rows: Iterable[tuple[int, str]]) -> None:
        with self._database:
            self._database.executemany("INSERT INTO t(rowid, body) VALUES (?, ?)", rows)


def open_table() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        database.execute(
            "CREATE VIRTUAL TABLE t USING fts5(body, content='', "
            "tokenize=\"porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'\")"
        )
    except sqlite3.OperationalError:
        raise NotewellError(
            "This Python's SQLite lacks FTS5, which search needs. Install Notewell with a Python from python.org or uv."
        ) from None
    return database
