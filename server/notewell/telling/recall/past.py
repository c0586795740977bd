"""Searching the turns of past sessions, and reading one session page by page."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from notewell.notes.format.text import is_exact
from notewell.notes.index import terms
from notewell.notes.index.past import SESSION_SHIFT, TURN_SHIFT, Entry, Past, speaker_of, turn_of
from notewell.notes.project.view import View
from notewell.results import Passage
from notewell.sessions.record.passages import SPEAKERS
from notewell.telling.recall import meaning

# A word that more passages hold says too little to be worth their reading.
_MOST_ROWS = 1500
_MOST_TERMS, _KIN_WEIGHT = 24, 0.6
# By speaker.
_WEIGHTS = (1.3, 0.9, 0.8, 1.0, 1.0)
# The rest of a passage's turn counts for this much, since a question is often in one and its answer in another.
_TURN_WEIGHT = 0.3
_LENGTH_WEIGHT, _USUAL_LENGTH = 0.2, 300
_LOOKED_AT, _MOST_OF_A_TURN = 40, 2
# A passage must hold this much of what the query's words weigh, or be this close to it in meaning.
_LEAST_SHARE, _LEAST_COSINE = 0.2, 0.35
_KEYWORD_WEIGHT = 0.25
# A passage without a vector has the cosine that others with its share of the words have.
_USUAL_COSINE, _COSINE_A_SHARE = 0.2, 0.22


class Word(NamedTuple):
    """One of a query, with the rows that hold it and those that hold only another form of it."""

    text: str
    rows: list[int]
    kin: list[int]
    is_common: bool


class Found(NamedTuple):
    turns: list[Passage]
    more: int


def search(view: View, query: str, session: str | None, offset: int, limit: int) -> Found:
    past = view.unrefreshed_past
    wanted = past.numbers_of([session]) if session else None
    entries = _best(view, query, wanted, offset + limit)
    if not past.is_true_to_the_files({entry.row >> SESSION_SHIFT for entry in entries[: offset + limit]}):
        entries = _best(view, query, wanted, offset + limit)
    page = [_passage(each, past.count_before(each.row), query) for each in entries[offset : offset + limit]]
    return Found(page, max(len(entries) - offset - limit, 0))


def read(view: View, session: str, offset: int, limit: int) -> Found:
    past = view.unrefreshed_past
    past.is_true_to_the_files(past.numbers_of([session]))
    for number in past.numbers_of([session]) - hidden_sessions(view):
        entries = past.of(number, None, min(limit, 2**31), min(offset, 2**31))
        total = past.count_before((number + 1 << SESSION_SHIFT) - 1)
        return Found([_passage(each, n) for n, each in enumerate(entries, offset)], max(total - offset - limit, 0))
    return Found([], 0)


def hidden_sessions(view: View) -> set[int]:
    """A session whose digest is in the trash was forgotten."""
    gone = view.digests.discarded_sessions()
    return view.unrefreshed_past.numbers_of(gone) if gone else set()


def words_of(
    past: Past, query: str, most_rows: int, session: int | None = None, is_wanted: Callable[[str], bool] = bool
) -> list[Word]:
    """Of a long query, those at its two ends."""

    def holding(expression: str) -> list[int]:
        return past.holding(expression, most_rows) if session is None else past.holding_in(expression, session)

    asked, words = [term for term in terms.asked(query) if is_wanted(term.word)], []
    for term in asked if len(asked) <= 2 * _MOST_TERMS else [*asked[:_MOST_TERMS], *asked[-_MOST_TERMS:]]:
        rows = holding(f'"{term.word}"')
        is_common = session is None and len(rows) >= most_rows
        kin = holding(f'"{term.kin}"*') if term.kin and not is_common else []
        words.append(Word(term.word, rows, [*{*kin}.difference(rows)] if len(kin) < most_rows else [], is_common))
    return words


def _best(view: View, query: str, sessions: set[int] | None, most: int) -> list[Entry]:
    past, hidden = view.unrefreshed_past, hidden_sessions(view)
    if not len(past) or sessions == set():
        return []

    def top(scores: dict[int, float]) -> list[int]:
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        allowed = (
            row for row in ranked if (each := row >> SESSION_SHIFT) not in hidden and each in (sessions or [each])
        )
        return [*islice(allowed, _LOOKED_AT + 2 * most)]

    shares = _shares(past, words_of(past, query, _MOST_ROWS, min(sessions) if sessions else None))
    by_words = [row for row in top(shares) if shares[row] >= _LEAST_SHARE]
    vectors = meaning.past_vectors(view)
    is_read = vectors and not vectors.encoder.is_foreign(query, query=True)
    cosines = vectors.likeness(past.database, query, by_words) if vectors and is_read else {}
    of_turns = {row >> TURN_SHIFT: cosines[row] for row in sorted(cosines, key=cosines.__getitem__)}

    def rank(entry: Entry) -> tuple[bool, float, str]:
        share = shares.get(entry.row, 0) / (1 + _LENGTH_WEIGHT * (len(entry.text) / _USUAL_LENGTH - 1))
        cosine = cosines.get(entry.row, _USUAL_COSINE + _COSINE_A_SHARE * share)
        score = cosine + _KEYWORD_WEIGHT * share + _TURN_WEIGHT * max(of_turns.get(entry.row >> TURN_SHIFT, 0), cosine)
        return is_exact(query, entry.text), score, entry.time

    rows = {*by_words, *(row for row in top(cosines) if cosines[row] >= _LEAST_COSINE)}
    return [*_varied(sorted(past.entries([*rows]), key=rank, reverse=True))]


def _shares(past: Past, words: Sequence[Word]) -> dict[int, float]:
    """By row, about how much it holds of what the words weigh."""
    scores, of_turns, whole = dict[int, float](), dict[int, float](), 0.0
    telling = [word for word in words if not word.is_common]
    for word in telling:
        weight = math.log(1 + len(past) / (len(word.rows) + len(word.kin) + 1))
        whole += weight if word.rows or word.kin else weight / 2
        for rows, share in ((word.rows, weight), (word.kin, weight * _KIN_WEIGHT)):
            _add(scores, rows, share)
            _add(of_turns, {row >> TURN_SHIFT for row in rows}, share)
    if len(telling) < len(words):
        # The common words count where all the words stand together.
        weight = (len(words) - len(telling)) * math.log(1 + len(past) / (3 * _MOST_ROWS))
        _add(scores, past.holding(" ".join(f'"{word.text}"' for word in words if word.rows), 2 * _LOOKED_AT), weight)
        whole += weight
    return {
        row: (score + _TURN_WEIGHT * of_turns.get(row >> TURN_SHIFT, 0)) * _WEIGHTS[speaker_of(row)] / whole
        for row, score in scores.items()
    }


def _add(scores: dict[int, float], rows: Sequence[int] | set[int], weight: float) -> None:
    for row in rows:
        scores[row] = scores.get(row, 0) + weight


def _varied(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Each text once, and few of one turn."""
    texts, turns = set[str](), Counter[int]()
    for entry in entries:
        if entry.text not in texts and turns[entry.row >> TURN_SHIFT] < _MOST_OF_A_TURN:
            texts.add(entry.text)
            turns[entry.row >> TURN_SHIFT] += 1
            yield entry


def _passage(entry: Entry, offset: int, query: str = "") -> Passage:
    return Passage(
        session=entry.session,
        turn=turn_of(entry.row) + 1,
        offset=offset,
        time=entry.time,
        who=SPEAKERS[speaker_of(entry.row)],
        agent=entry.source.partition(":")[2] or entry.source,
        text=entry.text,
        is_exact=is_exact(query, entry.text),
    )
