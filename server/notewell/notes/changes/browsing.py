"""The lists of an editor's Memory page, a page at a time. Only what is shown is looked at closely."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.changes import rechecking
from notewell.notes.conflicts import detection
from notewell.notes.conflicts.relations import CONFLICT
from notewell.notes.format.model import RULES, Digest, Note
from notewell.notes.format.text import one_line
from notewell.notes.index.database import LISTED
from notewell.notes.index.notebook import NEWEST_FIRST, STANDING
from notewell.notes.project.view import View
from notewell.results import Page, Passage, Row
from notewell.telling.recall import links, lookup, past, search

_MOST_FOUND, _MOST_WORDS = 200, 24
# By the start of a note's source. A person's or an agent's note is one that has none of these.
_ORIGINS = {"auto": ("auto",), "import": ("import", "seed", "mem0")}
_SOURCE = "coalesce((SELECT json_extract(record, '$.source') FROM journaled WHERE journaled.id = notes.id), '')"


def notes(view: View, query: str, only: search.Filter, origin: str | None, part: slice) -> Page:
    """The newest first, or the best matches."""
    lookup.check_kind(only.kind)
    if origin not in (None, "saved", *_ORIGINS):
        raise NotewellError("The origin must be saved, auto or import.", "invalid")
    condition = _condition(only.kind, origin)
    if query.strip():
        found = _found(view, query.strip(), only, condition)
        return Page(rows=[Row(note=view.located(note)) for note in found[part]], total=len(found))
    # The project's own notes can be many, and all that stand are served. Those of other scopes are few.
    listed, total = list[Note](), 0
    for notebook in view.notebooks_in(only.scope):
        if notebook is view.own:
            total += notebook.database.value(f"SELECT count(*) FROM notes WHERE {STANDING} AND {condition}")
            listed += notebook.select(f"{STANDING} AND {condition} ORDER BY {NEWEST_FIRST} LIMIT ?", part.stop)
        else:
            served = [*filter(view.is_served, notebook.standing(condition))]
            listed, total = listed + served, total + len(served)
    # A checkout gives all of a rules file a new date.
    listed.sort(key=lambda note: (note.scope != RULES, note.updated), reverse=True)
    return Page(rows=[Row(note=view.located(note)) for note in listed[part]], total=total)


def doubts(view: View, part: slice) -> Page:
    """Conflicts, stale notes and broken links."""
    if not view.project.enabled:
        return Page(rows=[], total=0)
    rows = [Row(note=pair.note, other=pair.other, problem="conflict") for pair in detection.open_pairs(view, CONFLICT)]
    rows += [Row(note=note, problem="stale") for note in rechecking.stale_notes(view, is_thorough=False)]
    rows += [
        Row(note=note, problem="link", reason=f"[[{name}]] leads to no note.")
        for note in view.served("has_links")
        for name in links.broken_in(view, note)[:1]
    ]
    return Page(rows=[_located(view, row) for row in rows[part]], total=len(rows))


def sessions(view: View, part: slice, query: str) -> Page:
    """The newest first. A search finds passages of their turns, and then the other sessions whose digests match."""
    if query := one_line(query[: limits.QUERY_CHARACTERS]):
        passages = _passages(view, query)
        known = {each.session for each in passages}
        rows = [Row(passage=each) for each in passages]
        rows += [Row(digest=each) for each in _spelt_digests(view, query) if each.session not in known]
        return Page(rows=[_with_digest(view, row) for row in rows[part]], total=len(rows))
    digests = view.digests.newest_first(limit=part.stop)
    return Page(rows=[Row(digest=digest) for digest in digests[part]], total=view.digests.count())


def _passages(view: View, query: str) -> list[Passage]:
    can_search = view.project.enabled and view.project.records.version() and len(view.past)
    return past.search(view, query, None, 0, _MOST_FOUND).turns if can_search else []


def _spelt_digests(view: View, query: str) -> list[Digest]:
    """Those that hold the letters of every word: one may be only half typed."""
    words = query.split()[:_MOST_WORDS]
    condition = " AND ".join(["instr(lower(topic || ' ' || summary), lower(?))"] * len(words))
    return view.digests.newest_first(condition, *words, limit=_MOST_FOUND)


def _with_digest(view: View, row: Row) -> Row:
    return replace(row, digest=view.digests.of(row.passage.session)) if row.passage else row


def _located(view: View, row: Row) -> Row:
    return replace(row, note=row.note and view.located(row.note), other=row.other and view.located(row.other))


def _condition(kind: str | None, origin: str | None) -> str:
    """Both are from fixed lists."""

    def starts(prefixes: Sequence[str]) -> str:
        return "(" + " OR ".join(f"{_SOURCE} GLOB '{prefix}*'" for prefix in prefixes) + ")"

    by_origin = {name: starts(prefixes) for name, prefixes in _ORIGINS.items()}
    by_origin["saved"] = f"NOT ({' OR '.join(by_origin.values())})"
    return " AND ".join([f"kind = '{kind}'" if kind else "true", by_origin.get(origin or "", "true")])


def _found(view: View, query: str, only: search.Filter, condition: str) -> list[Note]:
    """What a search ranks, and then whatever else holds the very letters: a word may be only half typed."""
    ranked = search.best_notes(view, query, only, _MOST_FOUND) if view.project.enabled else []
    admitted = {note.id for note in view.notes(f"{condition} AND id {LISTED}", [note.id for note in ranked])}
    spelt = view.served(f"{condition} AND instr(lower(key || ' ' || text), lower(?))", query)
    found = [*(note for note in ranked if note.id in admitted), *islice(filter(only.admits, spelt), _MOST_FOUND)]
    return [*{note.id: note for note in found}.values()]
