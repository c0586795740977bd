"""BM25 over an FTS5 table, forgiving of typos and of the forms that a word takes."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from notewell.notes.format.words import terms
from notewell.notes.index.database import LISTED, Database
from notewell.notes.index.schema import PADDING_ROWS
from notewell.notes.index.terms import (
    Piece,
    Term,
    are_forms,
    asked,
    bare,
    indexed,
    kin_of,
    pieces,
    reads_as_english,
    tails,
)

# Scores are scaled as if every store had this many rows, so that one threshold fits all sizes.
_REFERENCE_ROWS = 160
_MOST_TERMS = 32
_ALWAYS_ASKED = 2
_GUESS_WEIGHT, _FORM_WEIGHT = 0.6, 0.8
# Other forms are looked for of this many terms, among the words that start with the same few letters.
_MOST_INFLECTED, _SAME_START, _MOST_FORMS = 64, 5, 12
# A match with a lower BM25 is of a common word or in a long text, and counts as only part of a word.
_TELLING = 2.0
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
    """Scores by row, and for each of the `asked` terms that was found, the rows that hold it.

    Outside English, a query `says` so many words, of which each row in `shared` holds so many, in whatever form.
    """

    scores: dict[int, float]
    exact: list[dict[int, float]]
    guessed: list[dict[int, float]]
    asked: int
    is_english: bool
    says: float
    shared: dict[int, float]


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
        wanted = asked(query)
        if not wanted and effort.is_forgiving and _WORTH_ASKING.issuperset(terms(query)):
            wanted = [Term(word, "") for word in terms(query)]
        inflected = [term for term in wanted if term.kin][:_MOST_INFLECTED]
        forms = {term.word: self._forms(term) for term in inflected}
        parts = {term.word: part for term in inflected if (part := self._last_part(term.word, forms[term.word]))}
        wanted += [part for part in dict.fromkeys(parts.values()) if part.word not in forms]
        forms |= {part.word: self._forms(part) for part in parts.values()}
        words = self._rarest([term.word for term in wanted], forms, effort.most_rows)
        scale = math.log(_REFERENCE_ROWS / 1.5) / math.log((len(self) + PADDING_ROWS) / 1.5)
        scores: dict[int, float] = {}
        found: dict[str, dict[int, float]] = {}
        guessed = []
        for word in words:
            rows, weight = self._find_any_form(word, forms.get(word, {})), scale
            if rows:
                found[word] = rows
            elif effort.is_forgiving and (rows := self._guess(word)):
                guessed.append(rows)
                weight *= _GUESS_WEIGHT
            for row, score in rows.items():
                scores[row] = scores.get(row, 0.0) + score * weight
        if guessed and len(guessed) * 2 < len(words):
            # One guess among several words that are nowhere is a coincidence.
            for row in set(scores).difference(*found.values()):
                del scores[row]
        said = [*pieces(query), *(Piece(part.word, 1, 1) for part in parts.values())]
        says = sum({piece.word: piece.following for piece in said}.values())
        return Matches(
            scores, [*found.values()], guessed, len(words), reads_as_english(query), says, _shared(said, found, scale)
        )

    def _change(self, statement: str, texts: Sequence[tuple[int, str]], sign: int) -> Counter[str]:
        rows = [(row, indexed(text)) for row, text in texts]
        counts = Counter(word for _, words in rows for word in words)
        self._database.many(statement, ((row, " ".join(words)) for row, words in rows))
        self._database.many(
            "INSERT INTO words VALUES (?1, ?2, ?3) ON CONFLICT (corpus, word) DO UPDATE SET count = count + ?3",
            ((self._corpus, word, sign * count) for word, count in counts.items()),
        )
        self._database.set(f"size of {self._corpus}", len(self) + sign * len(rows))
        return counts

    def _rarest(self, words: list[str], forms: dict[str, dict[str, int]], most_rows: int) -> list[str]:
        query = f"SELECT word, count FROM words WHERE corpus = ? AND word {LISTED}"
        counts = dict(self._database.rows(query, self._corpus, words))
        counts |= {word: sum(each.values()) for word, each in forms.items() if each}
        held = sorted((word for word in words if word in counts), key=counts.__getitem__)
        costs = accumulate(counts[word] for word in held)
        affordable = held[: max(sum(cost <= most_rows for cost in costs), _ALWAYS_ASKED)]
        return [*affordable, *(word for word in words if word not in counts)][:_MOST_TERMS]

    def _forms(self, term: Term) -> dict[str, int]:
        """The forms of a word that rows hold, and how often."""
        word, start = bare(term.word), term.kin[:_SAME_START]
        query = "SELECT word, count FROM words WHERE corpus = ? AND word BETWEEN ? AND ?"
        rows = self._database.rows(query, self._corpus, start, f"{start}\U0010ffff")
        forms = Counter({other: count for other, count in rows if are_forms(word, other)})
        return dict(forms.most_common(_MOST_FORMS))

    def _last_part(self, word: str, forms: dict[str, int]) -> Term | None:
        """Of a compound whose first part rows hold as a word, the rest."""
        for tail in tails(word):
            head = word.removesuffix(tail)
            # A letter or two may join the parts.
            if not {head, head.removesuffix("s"), head.removesuffix("n"), head.removesuffix("en")}.isdisjoint(forms):
                part = Term(tail, kin_of(tail))
                if self._forms(part):
                    return part
        return None

    def _find_any_form(self, word: str, forms: dict[str, int]) -> dict[int, float]:
        rows = self._find(f'"{word}"')
        if forms.keys() <= {word}:
            return rows
        # A rare form of a word says no more than the word does.
        most = max(rows.values(), default=math.inf)
        others = self._find(" OR ".join(f'"{form}"' for form in forms if form != word))
        return {row: min(score, most) * _FORM_WEIGHT for row, score in others.items()} | rows

    def _find(self, expression: str) -> dict[int, float]:
        table = self._table
        return dict(self._database.rows(f"SELECT rowid, -bm25({table}) FROM {table} WHERE {table} MATCH ?", expression))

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


def _shared(said: list[Piece], found: dict[str, dict[int, float]], scale: float) -> dict[int, float]:
    shared: dict[int, float] = {}
    before: dict[int, float] = {}
    seen = set()
    for word, alone, following in said:
        rows = found.get(word, {})
        for row, score in rows.items() if word not in seen else ():
            worth = following if row in before else alone
            shared[row] = shared.get(row, 0.0) + worth * min(score * scale / _TELLING, 1)
        seen.add(word)
        before = rows
    return shared


def _is_typo(term: str, word: str) -> bool:
    """Among short words, one changed letter usually makes another word. Swapped, missing and extra ones do not."""
    return len(term) > 7 or sorted(word) == sorted(term) or (len(term) > 4 and len(word) != len(term))


def _nearest(term: str, candidates: list[str], most: int) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    return [word for word, _, _ in process.extract(term, candidates, scorer=OSA.distance, score_cutoff=most, limit=8)]
