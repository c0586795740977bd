"""BM25 over an FTS5 table, forgiving of typos."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from notewell.index.database import LISTED, Database
from notewell.index.schema import PADDING_ROWS
from notewell.notes.words import query_terms, terms

# Scores are scaled as if every store had this many rows, so that one threshold fits all sizes.
_REFERENCE_ROWS = 160
_MOST_TERMS = 32
_ALWAYS_ASKED = 2
_GUESS_WEIGHT = 0.6
# Stop words that mean something when they are the whole query.
_WORTH_ASKING = frozenset({"dont", "cant", "doesnt", "not", "no", "must", "get", "let", "up", "off", "any", "all"})


class Effort(NamedTuple):
    """A forgiving search guesses at words that no row holds, and will look for stop words if that is all.

    The commonest words of a query cost the most and say the least, so they are dropped once `most_rows` match.
    """

    is_forgiving: bool
    most_rows: int


FOR_QUERY, FOR_PROMPT, FOR_NOTE = Effort(True, 1500), Effort(False, 1500), Effort(False, 400)


class Matches(NamedTuple):
    """Scores by row, and for each of the `asked` terms that was found, the rows that hold it."""

    scores: dict[int, float]
    exact: list[dict[int, float]]
    guessed: list[dict[int, float]]
    asked: int


class Keywords:
    def __init__(self, database: Database, corpus: str) -> None:
        self._database = database
        self._corpus = corpus
        self._table = f"{corpus}_keywords"

    def __len__(self) -> int:
        return int(self._database.get(f"size of {self._corpus}") or 0)

    def add(self, texts: Sequence[tuple[int, str]]) -> None:
        self._change(f"INSERT INTO {self._table} (rowid, body) VALUES (?, ?)", texts, 1)

    def remove(self, texts: Sequence[tuple[int, str]]) -> None:
        words = self._change(
            f"INSERT INTO {self._table} ({self._table}, rowid, body) VALUES ('delete', ?, ?)", texts, -1
        )
        query = "DELETE FROM words WHERE corpus = ? AND word = ? AND count <= 0"
        self._database.many(query, ((self._corpus, word) for word in words))

    def compact(self) -> None:
        """FTS5 keeps a removed word until its segments are merged."""
        self._database.rows(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")

    def search(self, query: str, effort: Effort) -> Matches:
        asked = query_terms(query)
        if not asked and effort.is_forgiving and _WORTH_ASKING.issuperset(terms(query)):
            asked = terms(query)
        asked = self._rarest(asked, effort.most_rows)
        matches = Matches({}, [], [], len(asked))
        scale = math.log(_REFERENCE_ROWS / 1.5) / math.log((len(self) + PADDING_ROWS) / 1.5)
        for term in asked:
            rows, weight = self._find(f'"{term}"'), scale
            if rows:
                matches.exact.append(rows)
            elif effort.is_forgiving and (rows := self._guess(term)):
                matches.guessed.append(rows)
                weight *= _GUESS_WEIGHT
            for row, score in rows.items():
                matches.scores[row] = matches.scores.get(row, 0.0) - score * weight
        if matches.guessed and len(matches.guessed) * 2 < len(asked):
            # One guess among several words that are nowhere is a coincidence.
            for row in set(matches.scores).difference(*matches.exact):
                del matches.scores[row]
        return matches

    def _change(self, statement: str, texts: Sequence[tuple[int, str]], sign: int) -> Counter[str]:
        rows = [(row, terms(text)) for row, text in texts]
        counts = Counter(word for _, words in rows for word in words)
        self._database.many(statement, ((row, " ".join(words)) for row, words in rows))
        self._database.many(
            "INSERT INTO words VALUES (?1, ?2, ?3) ON CONFLICT (corpus, word) DO UPDATE SET count = count + ?3",
            ((self._corpus, word, sign * count) for word, count in counts.items()),
        )
        self._database.set(f"size of {self._corpus}", len(self) + sign * len(rows))
        return counts

    def _rarest(self, asked: list[str], most_rows: int) -> list[str]:
        query = f"SELECT word, count FROM words WHERE corpus = ? AND word {LISTED}"
        counts = dict(self._database.rows(query, self._corpus, asked))
        held = sorted((term for term in asked if term in counts), key=counts.__getitem__)
        costs = accumulate(counts[term] for term in held)
        affordable = held[: max(sum(cost <= most_rows for cost in costs), _ALWAYS_ASKED)]
        return [*affordable, *(term for term in asked if term not in counts)][:_MOST_TERMS]

    def _find(self, expression: str) -> dict[int, float]:
        table = self._table
        return dict(self._database.rows(f"SELECT rowid, bm25({table}) FROM {table} WHERE {table} MATCH ?", expression))

    def _guess(self, term: str) -> dict[int, float]:
        if len(term) < 4 or not term.isalpha():
            return {}
        # A typo is looked for only among the words that start as it does.
        most = 2 if len(term) > 8 else 1
        query = "SELECT word FROM words WHERE corpus = ? AND word BETWEEN ? AND ? AND abs(length(word) - ?) <= ?"
        rows = self._database.rows(query, self._corpus, term[0], f"{term[0]}\U0010ffff", len(term), most)
        # Two words that lack more of each other's letters cannot be that close, and rapidfuzz is slow to import.
        candidates = [word for (word,) in rows if len({*word} ^ {*term}) <= 2 * most]
        near = _nearest(term, candidates, most) if candidates else []
        words = [word for word in near if _is_typo(term, word)]
        # Failing that, it may be the start of a word, as "auth" is.
        return self._find(f'"{words[0]}"' if words else f'"{term}"*')


def _is_typo(term: str, word: str) -> bool:
    """Among short words, one changed letter usually makes another word. Swapped, missing and extra ones do not."""
    return len(term) > 7 or sorted(word) == sorted(term) or (len(term) > 4 and len(word) != len(term))


def _nearest(term: str, candidates: list[str], most: int) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    return [word for word, _, _ in process.extract(term, candidates, scorer=OSA.distance, score_cutoff=most, limit=8)]
