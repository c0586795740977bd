"""Finding the notes that contradict or reword each other. Both always stay, until a person decides."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from notewell.conflicts.claims import Claim, contradicts, read, rewords
from notewell.conflicts.progress import Backlog
from notewell.notes.model import Note
from notewell.project.view import View
from notewell.recall import search

_NEAREST, _LONGEST_CLAIM = 8, 1000
# This many notes that all differ from each other are a list of things, not a dispute about one.
_SERIES = 5
# These keep a pass over all notes linear, however many are alike.
_MOST_COMPARED, _MOST_PAIRS = 100, 8


class Pair(NamedTuple):
    """If the two do not conflict, one rewords the other."""

    note: Note
    other: Note
    is_conflict: bool


def catch_up(view: View, backlog: Backlog) -> None:
    """Compares the notes that are new, whichever way they came."""
    if backlog.is_small():
        notes = [note for note in backlog.notes() if _is_claim(note) and not note.pending]
        found = [pair for note in notes for pair in compare(note, (hit.item for hit in search.neighbours(view, note)))]
    else:
        found = survey([*view.served()])
    backlog.finish(found)


def compare(note: Note, neighbours: Iterable[Note]) -> list[Pair]:
    others = [*islice(filter(_is_claim, neighbours), _NEAREST)] if _is_claim(note) else []
    opposed = [other for other in others if contradicts(note.text, other.text)]
    if len(opposed) >= _SERIES and contradicts(opposed[0].text, opposed[-1].text):
        return []
    return [
        Pair(note, other, other in opposed) for other in others if other in opposed or rewords(note.text, other.text)
    ]


def survey(served: Sequence[Note]) -> list[Pair]:
    """Compares all with all. In a large project that takes seconds."""
    notes, pairs = [note for note in served if _is_claim(note)], []
    readings = [read(note.text) for note in notes]
    for first, second in _candidates([reading.main for reading in readings]):
        is_conflict = readings[first].contradicts(readings[second])
        if is_conflict or readings[first].rewords(readings[second]):
            pairs.append(Pair(notes[first], notes[second], is_conflict))
    return _without_series(pairs)


def open_pairs(view: View) -> list[Pair]:
    """Those that still wait for a decision, with the newer note first."""
    database = view.own.database
    rows = database.rows("SELECT note, other, is_conflict FROM pairs WHERE note < other")
    ids = [*{id for row in rows for id in row[:2]}]
    notes = {note.id: note for notebook in view.notebooks.values() for note in notebook.by_ids(ids)}
    pairs = []
    for first, second, is_conflict in rows:
        if first in notes and second in notes and view.is_undecided(notes[first], notes[second]):
            old, new = sorted((notes[first], notes[second]), key=lambda note: note.updated)
            pairs.append(Pair(new, old, bool(is_conflict)))
    standing = _without_series(pairs)
    if len(standing) < len(pairs):
        # A series that was saved note by note looked like a dispute at first.
        dropped = [(pair.note.id, pair.other.id) for pair in {*pairs} - {*standing}]
        database.write(lambda: database.many("DELETE FROM pairs WHERE note IN (?1, ?2) AND other IN (?1, ?2)", dropped))
    return sorted(standing, key=lambda pair: (pair.note.updated, pair.note.key), reverse=True)


def _without_series(pairs: list[Pair]) -> list[Pair]:
    degrees = Counter(id(note) for pair in pairs if pair.is_conflict for note in (pair.note, pair.other))
    return [
        pair for pair in pairs if not pair.is_conflict or min(degrees[id(pair.note)], degrees[id(pair.other)]) < _SERIES
    ]


def _candidates(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    """Related notes share at least half of their words, so a note's two rarest find nearly all of them."""
    words = [claim.subject or claim.words | claim.rejected for claim in claims]
    holders: dict[str, list[int]] = {}
    for number, claim in enumerate(claims):
        for word in claim.words | claim.rejected:
            holders.setdefault(word, []).append(number)
    seen = set[tuple[int, int]]()
    for number, claim in enumerate(claims):
        postings = sorted((holders[word] for word in words[number] if holders[word][1:]), key=len)[:2]
        others = {other for some in postings for other in some[:_MOST_COMPARED]} - {number}
        shares = ((len(claim.subject & claims[other].subject), other) for other in others)
        for shared, other in heapq.nlargest(_MOST_PAIRS, shares):
            if shared * 2 >= len(claim.subject) and (other, number) not in seen:
                seen.add((number, other))
                yield number, other


def _is_claim(note: Note) -> bool:
    """A question claims nothing, and a long topic too much to tell."""
    return note.kind != "question" and len(note.text) <= _LONGEST_CLAIM
