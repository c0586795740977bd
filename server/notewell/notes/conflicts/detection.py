"""Finding the notes that contradict or reword each other. Both always stay, until a person decides."""

import heapq
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from notewell.notes.conflicts import relations
from notewell.notes.conflicts.backlog import Backlog
from notewell.notes.conflicts.claims import Claim, read
from notewell.notes.conflicts.relations import CONFLICT, POSSIBLE, REWORDING
from notewell.notes.format.model import RULES, Note, seconds_of
from notewell.notes.project.view import View
from notewell.telling.recall import search

_NEAREST, _LONGEST_CLAIM = 8, 1000
# This many notes that all differ from each other are a list of things, not a dispute about one.
_SERIES = {CONFLICT: 5, POSSIBLE: 3}
# These keep a pass over all notes linear, however many are alike.
_MOST_COMPARED, _MOST_PAIRS = 100, 8


class Pair(NamedTuple):
    """`relation` is one of those in `relations`."""

    note: Note
    other: Note
    relation: int


def catch_up(view: View, backlog: Backlog) -> None:
    """Compares the notes that are new, whichever way they came."""
    if not any(len(notebook) for scope, notebook in view.notebooks.items() if scope != RULES):
        found = []
    elif backlog.is_small():
        notes = [note for note in backlog.notes() if _is_claim(note) and not note.pending]
        found = [pair for note in notes for pair in compare(note, (hit.item for hit in search.neighbours(view, note)))]
    else:
        found = survey([*view.served()])
    backlog.finish(found)


def catch_up_if_quick(view: View) -> None:
    if (backlog := Backlog(view)).size and backlog.is_small():
        catch_up(view, backlog)


def compare(note: Note, neighbours: Iterable[Note]) -> list[Pair]:
    others = [*islice(filter(_is_claim, neighbours), _NEAREST)] if _is_claim(note) else []
    pairs = [*filter(None, (_pair(note, other) for other in others))]
    for relation in (CONFLICT, POSSIBLE):
        # What stands alike to several notes, which stand so to each other, is one more of a series.
        alike = [pair.other.statement for pair in pairs if pair.relation == relation]
        if len(alike) >= _SERIES[relation] and relations.relation(alike[0], alike[-1]) == relation:
            pairs = [pair for pair in pairs if pair.relation != relation]
    return pairs


def _pair(note: Note, other: Note) -> Pair | None:
    """The rule of a folder may well differ from another folder's, or from the repository's."""
    if note.scope == other.scope == RULES:
        return None
    relation = relations.relation(note.statement, other.statement) if note.folder == other.folder else None
    if relation is None or (relation == POSSIBLE and _came_together(note, other)):
        return None
    return Pair(note, other, relation)


def _came_together(note: Note, other: Note) -> bool:
    """Lines of one imported file were meant to stand side by side."""
    times = [seconds_of(each.created) or 0 for each in (note, other)]
    return note.source == other.source and note.source.startswith("import") and abs(times[0] - times[1]) < 60


def survey(served: Sequence[Note]) -> list[Pair]:
    """Compares all with all. In a large project that takes seconds."""
    notes = [note for note in served if _is_claim(note)]
    candidates = _candidates(read(note.statement).main for note in notes)
    return _without_series([*filter(None, (_pair(notes[first], notes[second]) for first, second in candidates))])


def open_pairs(view: View, only: int | None = None) -> list[Pair]:
    """Those that still wait for a decision, with the newer note first; `only` those of one relation."""
    database = view.own.database
    query = "SELECT note, other, relation FROM pairs WHERE note < other AND relation = coalesce(?, relation)"
    rows = database.rows(query, only)
    ids = [*{id for row in rows for id in row[:2]}]
    notes = {note.id: note for notebook in view.notebooks.values() for note in notebook.by_ids(ids)}
    pairs = []
    for first, second, relation in rows:
        if first in notes and second in notes and view.is_undecided(notes[first], notes[second]):
            old, new = sorted((notes[first], notes[second]), key=lambda note: note.updated)
            pairs.append(Pair(new, old, relation))
    standing = _without_series(pairs)
    if len(standing) < len(pairs):
        # A series that was saved note by note looked like a dispute at first.
        dropped = [(pair.note.id, pair.other.id) for pair in {*pairs} - {*standing}]
        database.write(lambda: database.many("DELETE FROM pairs WHERE note IN (?1, ?2) AND other IN (?1, ?2)", dropped))
    if only in (None, CONFLICT):
        rivals = {frozenset(each.id for each in pair[:2]): pair for pair in _rivals(view)}
        standing = [
            *(pair for pair in standing if frozenset((pair.note.id, pair.other.id)) not in rivals),
            *rivals.values(),
        ]
    return sorted(standing, key=lambda pair: (pair.note.updated, pair.note.key), reverse=True)


def _rivals(view: View) -> Iterator[Pair]:
    """Two texts that one key was given on two machines conflict, whatever they say."""
    for note in view.notes("name IN (SELECT name FROM notes WHERE instr(name, '.other-'))"):
        yield from (Pair(note, other, CONFLICT) for other in view.rivals_of(note) if view.is_undecided(note, other))


def _without_series(pairs: list[Pair]) -> list[Pair]:
    degrees = Counter((id(note), pair.relation) for pair in pairs for note in (pair.note, pair.other))
    return [
        pair
        for pair in pairs
        if pair.relation == REWORDING
        or min(degrees[id(note), pair.relation] for note in (pair.note, pair.other)) < _SERIES[pair.relation]
    ]


def _candidates(claims: Iterable[Claim]) -> Iterator[tuple[int, int]]:
    """Related notes share at least half of their words, so a note's two rarest find nearly all of them.

    It keeps little of each claim, as a process does not give back the memory that many small objects once took.
    """
    holders: dict[str, list[int]] = {}
    subjects, words = list[tuple[str, ...]](), list[tuple[str, ...]]()
    for number, claim in enumerate(claims):
        every = (*map(sys.intern, claim.words | claim.rejected),)
        subjects.append((*map(sys.intern, claim.subject),))
        words.append(subjects[-1] or every)
        for word in every:
            holders.setdefault(word, []).append(number)
    chosen: list[tuple[int, ...]] = []
    for number, subject in enumerate(map(frozenset, subjects)):
        postings = sorted((holders[word] for word in words[number] if len(holders[word]) > 1), key=len)[:2]
        others = {other for some in postings for other in some[:_MOST_COMPARED]} - {number}
        best = heapq.nlargest(_MOST_PAIRS, ((len(subject.intersection(subjects[other])), other) for other in others))
        near = (other for shared, other in best if shared * 2 >= len(subject))
        chosen.append((*(other for other in near if other > number or number not in chosen[other]),))
        yield from ((number, other) for other in chosen[-1])


def _is_claim(note: Note) -> bool:
    """A question claims nothing, and a long topic too much to tell."""
    return note.kind != "question" and len(note.text) <= _LONGEST_CLAIM
