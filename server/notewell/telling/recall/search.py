"""Recall in its four modes, and the notes that resemble a text."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.format.ending import are_apart
from notewell.notes.format.model import KINDS, RANKS, Digest, Note
from notewell.notes.format.passages import PASSAGE_CHARACTERS
from notewell.notes.format.text import is_exact, one_line
from notewell.notes.format.words import overlap, stems
from notewell.notes.index.corpus import Hit
from notewell.notes.index.database import LISTED
from notewell.notes.index.keywords import FOR_NOTE, FOR_QUERY, Effort
from notewell.notes.index.notebook import STANDING, Notebook
from notewell.notes.project.view import View
from notewell.results import Recalled
from notewell.telling.recall import lookup, meaning, past

if TYPE_CHECKING:
    from notewell.notes.index.embedder import Embedder

MODES = ("search", "typed", "digest", "catalog")
# Two texts are compared by this many characters at their start.
COMPARED = 2000
# How long a recall waits for a model that is loading, before keywords answer.
PATIENCE = 3
# This many of the best hits are looked at closely, and may change places.
_RERANKED = 20
_SIMILAR = 0.62
_DIGEST_WEIGHT = 0.9
# Hits are counted this far past the page. In a large store, nearly everything is faintly related.
_COUNTED = 100
_PAGE_OF_TURNS = 20


class Filter(NamedTuple):
    kind: str | None = None
    scope: str | None = None
    tags: Sequence[str] = ()
    session: str | None = None

    def admits(self, note: Note) -> bool:
        if self.kind not in (None, note.kind) or self.scope not in (None, note.scope):
            return False
        wanted = (tag.lstrip("#").casefold() for tag in self.tags)
        has_tags = all(any(f"{each}/".startswith(f"{tag}/") for each in note.tags) for tag in wanted)
        return has_tags and self.session in (None, note.session)

    @property
    def is_about_notes(self) -> bool:
        return bool(self.kind or self.tags or self.scope not in (None, "project"))

    def admits_digest(self, digest: Digest) -> bool:
        return not self.is_about_notes and self.session in (None, digest.session)


_ALL = Filter()


def recall(view: View, query: str, mode: str, limit: int | None, offset: int, only: Filter) -> Recalled:
    view.project.require_on()
    if mode not in MODES:
        raise NotewellError(f"The mode must be one of {', '.join(MODES)}.", "invalid")
    check_page(limit, offset)
    if len(query) > limits.QUERY_CHARACTERS:
        raise NotewellError(f"The query is over {limits.QUERY_CHARACTERS:,} characters. Shorten it.", "too_large")
    lookup.check_kind(only.kind)
    view.notebook(only.scope)
    query = one_line(query)
    end = offset + (limit or (50 if mode == "catalog" else 5))
    found: Sequence[Note | Digest | None]
    if not query or mode == "catalog":
        found = _listed(view, query.casefold(), mode, only)
    else:
        if mode != "typed":
            view.digests.refresh_for_search()
        embedder = meaning.ready_embedder(view, with_digests=mode != "typed")
        found = _searched(view, query, embedder, mode, only, end)
        # Keywords answer at once while a daemon is on its way. If they find nothing, meaning is worth a wait.
        is_enough = embedder or (found and view.project.runtime.scheduler.awaits_daemon)
        if not is_enough and meaning.wait(view, PATIENCE):
            found = _searched(view, query, meaning.ready_embedder(view, with_digests=mode != "typed"), mode, only, end)
        if not view.digests.are_true_to_the_files([each for each in found[offset:end] if isinstance(each, Digest)]):
            found = _searched(view, query, embedder, mode, only, end)
    page = found[offset:end]
    if query and mode != "catalog":
        page = [_with_passage(view, item, query) if isinstance(item, Note) else item for item in page]
    turns, more_turns = _turns(view, query, mode, limit, offset, only)
    return Recalled(
        turns=turns,
        more_turns=more_turns,
        notes=[view.present(item) for item in page if isinstance(item, Note)],
        digests=[item for item in page if isinstance(item, Digest)],
        omitted=max(len(found) - end, 0),
        counts=count_scopes(view) if mode == "catalog" else {},
    )


def show(view: View) -> Recalled:
    order = {kind: number for number, kind in enumerate(KINDS)}
    notes = [view.located(note) for note in sorted(view.served(), key=lambda note: order[note.kind])]
    return Recalled(notes=notes, digests=view.digests.newest_first(), counts=count_scopes(view))


def check_page(limit: int | None, offset: int) -> None:
    if offset < 0 or (limit is not None and limit < 1):
        raise NotewellError("The limit must be 1 or more, and the offset 0 or more.", "invalid")


def count_scopes(view: View) -> dict[str, int]:
    counts = view.count_served()
    return {scope: sum(counts[scope, kind] for kind in KINDS) for scope in view.notebooks}


def hits(view: View, query: str, most: int, effort: Effort = FOR_NOTE) -> list[Hit[Note]]:
    """The served notes that match, best first."""
    meaning.prefetch(view.project, query)
    return _note_hits(view, query, meaning.ready_embedder(view), most, _ALL, effort)


def best_notes(view: View, query: str, only: Filter, most: int) -> list[Note]:
    """As `recall` ranks them. It waits for no model."""
    query = one_line(query[: limits.QUERY_CHARACTERS])
    found = _searched(view, query, meaning.ready_embedder(view), "typed", only, most)
    return [each for each in found[:most] if isinstance(each, Note)]


def reranked(view: View, best: Sequence[Hit[Note]]) -> list[Hit[Note]]:
    """Doubtful notes sink, and a correction rises above the notes that it resembles."""
    ranked = [hit._replace(score=hit.score * _trust(view, hit.item)) for hit in best]
    for number, hit in enumerate(ranked):
        if hit.item.kind == "correction" and not view.is_stale(hit.item):
            above = (other for other in ranked if other.score > hit.score and _corrects(hit.item, other.item))
            if top := max(above, key=lambda other: other.score, default=None):
                lead = max((each for each in (hit.lead, top.lead) if each is not None), default=None)
                ranked[number] = Hit(hit.item, top.score + 1e-4, hit.is_clear or top.is_clear, lead)
    return sorted(ranked, key=lambda hit: -hit.score)


def scored(hit: Hit[Note]) -> Note:
    return replace(hit.item, score=round(hit.score, 4))


def as_found(view: View, hit: Hit[Note], query: str) -> Note:
    return _with_passage(view, scored(hit), query)


def neighbours(view: View, note: Note) -> list[Hit[Note]]:
    """The other served notes that a note's text finds first."""
    own = note.id
    return [hit for hit in hits(view, note.text[:COMPARED], 13) if hit.item.id != own][:12]


def similar(view: View, text: str, best: Sequence[Hit[Note]]) -> list[Note]:
    """Up to three of a text's neighbours that are about the same thing."""
    is_hybrid = meaning.ready_embedder(view) is not None
    close = (
        hit for hit in best if (hit.score >= _SIMILAR if is_hybrid else hit.is_clear) or _resembles(text, hit.item.text)
    )
    return [hit.item for hit in islice(close, 3)]


def nearest(view: View, text: str, count: int) -> list[Note]:
    return [hit.item for hit in hits(view, text[:COMPARED], count)]


def _note_hits(
    view: View, query: str, embedder: "Embedder | None", most: int, only: Filter, effort: Effort
) -> list[Hit[Note]]:
    def load(notebook: Notebook, rows: list[int]) -> dict[int, Note]:
        notes = notebook.standing_in(rows).items()
        return {
            row: note for row, note in notes if only.admits(note) and (notebook is view.own or view.is_served(note))
        }

    searches = [
        notebook.corpus.search(query, embedder, partial(load, notebook), most, effort)
        for notebook in view.notebooks_in(only.scope)
    ]
    return [*islice(heapq.merge(*searches, key=lambda hit: -hit.score), most)]


def _searched(
    view: View, query: str, embedder: "Embedder | None", mode: str, only: Filter, end: int
) -> list[Note | Digest | None]:
    """Past the `end` of the page, a hit that is only counted may be None."""

    def load(rows: list[int]) -> dict[int, Digest]:
        return {row: digest for row, digest in view.digests.in_rows(rows).items() if only.admits_digest(digest)}

    # Reading a hundred notes only to count them would take as long as the search.
    is_plain = only == _ALL and len(view.notebooks) == 1
    most = max(end, _RERANKED) if is_plain else end + _COUNTED
    found: list[tuple[Note | Digest, float]] = []
    rest = []
    if mode != "digest":
        notes = _note_hits(view, query, embedder, most, only, FOR_QUERY)
        notes = sorted(reranked(view, notes[:_RERANKED]) + notes[_RERANKED:], key=lambda hit: -hit.score)
        found += [(scored(hit) if number < end else hit.item, hit.score) for number, hit in enumerate(notes)]
        rows = [hit.item for hit in islice(view.own.corpus.runners_up, max(end + _COUNTED - most, 0))]
        rest += view.own.keys(f"row {LISTED} AND {STANDING}", rows)
    if mode != "typed":
        matching = view.digests.corpus.search(query, embedder, load, most, FOR_QUERY)
        found += [(hit.item, hit.score * _DIGEST_WEIGHT) for hit in matching]
        rows = [hit.item for hit in islice(view.digests.corpus.runners_up, max(end + _COUNTED - most, 0))]
        rest += view.own.database.rows(f"SELECT row FROM digests WHERE row {LISTED}", rows)
    found.sort(key=lambda pair: -pair[1])
    # An error or a name is looked for as it is spelt.
    found[:_RERANKED] = sorted(found[:_RERANKED], key=lambda pair: not is_exact(query, _text_of(pair[0])))
    return [*(item for item, _ in found), *(None for _ in rest)]


def _text_of(item: Note | Digest) -> str:
    return item.text if isinstance(item, Note) else item.summary


def _turns(view: View, query: str, mode: str, limit: int | None, offset: int, only: Filter) -> past.Found:
    if mode not in ("search", "digest") or only.is_about_notes or not view.project.records.version():
        return past.Found([], 0)
    if not (query or only.session):
        return past.Found([], 0)
    if not view.past.is_complete:
        view.project.warnings.append(
            "Past sessions are still being indexed, so some turns are missing. Try again soon."
        )
    if query:
        return past.search(view, query, only.session, offset, limit or 5)
    return past.read(view, only.session or "", offset, limit or _PAGE_OF_TURNS)


def _listed(view: View, part: str, mode: str, only: Filter) -> list[Note | Digest]:
    notes = view.served() if mode != "digest" else []
    digests = view.digests.newest_first() if mode != "typed" else []
    return [
        *(each for each in notes if only.admits(each) and part in f"{each.key} {each.text}".casefold()),
        *(each for each in digests if only.admits_digest(each) and part in f"{each.topic} {each.summary}".casefold()),
    ]


def _with_passage(view: View, note: Note, query: str) -> Note:
    is_long = len(note.text) > PASSAGE_CHARACTERS
    return replace(note, passage=view.notebooks[note.scope].passage_of(note, query)) if is_long else note


def _trust(view: View, note: Note) -> float:
    trust = 0.98 ** RANKS.index(note.scope)
    if view.is_stale(note):
        trust *= 0.7
    return trust * 0.9 if view.is_unmerged(note) else trust


def _corrects(correction: Note, note: Note) -> bool:
    if RANKS.index(correction.scope) > RANKS.index(note.scope) or are_apart(correction.folder, note.folder):
        return False
    return (note.kind != "correction" or note.updated < correction.updated) and _resembles(correction.text, note.text)


def _resembles(first: str, second: str) -> bool:
    ours, theirs = _stems(first[:COMPARED]), _stems(second[:COMPARED])
    return overlap(ours, theirs) >= 0.5 or (overlap(ours, theirs) >= 0.34 and len(ours & theirs) >= 3)


_stems = lru_cache(64)(stems)
