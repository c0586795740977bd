"""Notes that contradict or repeat each other. Both always stay, until a person decides."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from notewell.conflicts.claims import Claim, contradicts, read, rewords
from notewell.errors import NotewellError
from notewell.notes.model import Note
from notewell.project.opening import Caller, Project, open_project
from notewell.recall import search
from notewell.store import state
from notewell.store.disputes import Pair, fingerprint, pair_of

# With more new notes than this, one pass over all is quicker than a search for each.
_ONE_BY_ONE = 30
# In a larger project that pass takes seconds, so it waits for `check` or `rebuild`.
_SWEPT_UNASKED = 3000
_NEAREST, _LONGEST_CLAIM = 8, 1000
# This many notes that all differ from each other are a list of things, not a dispute about one.
_SERIES = 5
# These keep a pass linear, however many notes are alike.
_MOST_COMPARED, _MOST_PAIRS = 100, 8

# The newer note comes first.
Couple = tuple[Note, Note]


@dataclass(frozen=True, slots=True)
class Survey:
    """Among the notes with these `marks`, the contradictions and the rewordings."""

    marks: set[str]
    rivals: list[Couple]
    twins: list[Couple]


def compare(project: Project, note: Note, others: Iterable[Note]) -> tuple[list[Note], list[Note]]:
    """Of the others, those that a note contradicts, which are then marked, and those that it rewords."""
    nearest, kept = islice(filter(_is_claim, others), _NEAREST if _is_claim(note) else 0), _kept(project)
    others = [other for other in nearest if fingerprint(pair_of(note, other)) not in kept]
    rivals = [other for other in others if contradicts(note.text, other.text)]
    if len(rivals) >= _SERIES and contradicts(rivals[0].text, rivals[-1].text):
        return [], []
    _mark(project, project.folder.disputes.pairs | {pair_of(note, other) for other in rivals})
    return rivals, [other for other in others if other not in rivals and rewords(note.text, other.text)]


def catch_up(project: Project) -> None:
    """Compares the notes that have come in by any other way than `remember`."""
    new, project.uncompared = [note for note in project.uncompared if not note.pending], []
    is_affordable = project.caller.deadline is None and len(project.folder.notebook.notes) <= _SWEPT_UNASKED
    if len(new) > _ONE_BY_ONE and is_affordable:
        settle(project, survey(project.served()))
    for note in new if len(new) <= _ONE_BY_ONE else ():
        if note.scope in project.notebooks and project.notebooks[note.scope].notes.get(note.id):
            compare(project, note, (hit.item for hit in search.neighbours(project, note)))


def survey(served: Sequence[Note]) -> Survey:
    """Compares all with all. In a large project that takes seconds, so it needs no project to be held open."""
    notes, rivals, twins = [note for note in served if _is_claim(note)], list[Couple](), list[Couple]()
    readings = [read(note.text) for note in notes]
    for first, second in _candidates([reading.main for reading in readings]):
        is_rival = readings[first].contradicts(readings[second])
        if is_rival or readings[first].rewords(readings[second]):
            new, old = sorted((notes[first], notes[second]), key=lambda note: note.updated, reverse=True)
            (rivals if is_rival else twins).append((new, old))
    return Survey({note.mark for note in served}, rivals, twins)


def survey_at(caller: Caller) -> Survey:
    with open_project(caller) as project:
        project.require_on()
        served = project.served()
    return survey(served)


def settle(project: Project, found: Survey) -> tuple[list[Couple], list[Couple]]:
    """The contradictions, which are then marked, and the rewordings, as far as they still stand."""
    served, kept = {note.mark: note for note in project.served()}, _kept(project)

    def standing(couples: list[Couple]) -> list[Couple]:
        marks = ((new.mark, old.mark) for new, old in couples)
        present = ((served[new], served[old]) for new, old in marks if new in served and old in served)
        return [couple for couple in present if not kept or fingerprint(pair_of(*couple)) not in kept]

    rivals = standing(found.rivals)
    degrees = Counter(note.mark for couple in rivals for note in couple)
    rivals = [couple for couple in rivals if min(degrees[note.mark] for note in couple) < _SERIES]
    # A note that came in meanwhile was compared then.
    rivals += [couple for couple in marked(project) if not {note.mark for note in couple} <= found.marks]
    # Another worktree may serve team notes that this one lacks.
    elsewhere = {pair for pair in project.folder.disputes.pairs if "team" in (pair[0][0], pair[1][0])}
    _mark(project, elsewhere | {pair_of(*couple) for couple in rivals})
    return rivals, standing(found.twins)


def marked(project: Project) -> list[Couple]:
    """The contradictions that are known already."""
    pairs = ((note, rival) for note in project.served() for rival in project.rivals(note))
    return [(note, rival) for note, rival in pairs if (note.updated, note.mark) > (rival.updated, rival.mark)]


def keep(project: Project, pairs: Sequence[Couple]) -> None:
    """Records that these pairs are both right. Call it inside `writing`."""
    kept = {pair_of(*pair) for pair in pairs}
    state.update_own(project.folder.path, kept=sorted({*_kept(project), *map(fingerprint, kept)}))
    project.folder.disputes.write(project.folder.disputes.pairs - kept)
    project.refresh()
    project.folder.index_is_behind = True
    project.runtime.announce(project.folder.path, action="keep")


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


def _kept(project: Project) -> set[str]:
    kept = project.folder.own.get("kept")
    return {each for each in kept if isinstance(each, str)} if isinstance(kept, list) else set()


def _mark(project: Project, pairs: set[Pair]) -> None:
    disputes = project.folder.disputes
    if pairs != disputes.pairs:
        added, dropped = pairs - disputes.pairs, disputes.pairs - pairs
        with suppress(NotewellError, OSError), project.folder.locked(timeout=0.2):
            disputes.refresh()
            if project.folder.path.is_dir():
                disputes.write((disputes.pairs | added) - dropped)
                project.folder.index_is_behind = True
