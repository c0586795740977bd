"""What an editor's lists ask for: a page of one of them, and the rows of an automatic change."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.changes import browsing, history, inbox, trash
from notewell.notes.format.model import Edit
from notewell.notes.format.text import one_line
from notewell.notes.index import terms
from notewell.notes.project.view import View
from notewell.results import Page, Row
from notewell.sessions.learning import news
from notewell.telling.briefing import pausing
from notewell.telling.recall import search


def browse(view: View, name: str, query: str, only: search.Filter, origin: str | None, limit: int, offset: int) -> Page:
    search.check_page(limit, offset)
    part = slice(min(offset, 2**31), min(offset + limit, 2**32))
    sessions = partial(browsing.sessions, query=query)
    others: dict[str, Callable[[View, slice], Page]]
    others = {"inbox": inbox.page, "check": browsing.doubts, "sessions": sessions, "trash": trash.page}
    if name != "notes" and name not in others:
        raise NotewellError(f"The list must be notes, {', '.join(others)}.", "invalid")
    page = others[name](view, part) if name in others else browsing.notes(view, query, only, origin, part)
    words = [term.kin or term.word for term in terms.asked(query[: limits.QUERY_CHARACTERS])]
    return replace(page, rows=[_described(view, row) for row in page.rows], words=words)


def shown(view: View, change: str) -> Page:
    """What an automatic change has saved or held back, as an editor shows it. A bare undo now means that change.

    A row without a note has one that it moved to the trash.
    """
    history.count_as_shown(view, change)
    edits = history.change_with(view, change).edits
    rows = [_arrived(view, edit) for edit in edits if edit.is_news and view.by_id(edit.note.id)]
    rows += [Row(other=note) for note in news.dropped_by(view, edits)]
    return Page(rows=rows, total=len(rows))


def _arrived(view: View, edit: Edit) -> Row:
    if edit.note.pending:
        return inbox.row_of(view, edit.note)
    rival = next(iter(view.conflicts_of(edit.note)), None)
    reason = f"Memory still holds “{one_line(rival.text, 80)}”." if rival else None
    return Row(note=edit.note, other=news.replaced_by(view, edit), reason=reason)


def _described(view: View, row: Row) -> Row:
    if not (note := row.note):
        return row
    digest = view.digests.of(note.session) if note.session else None
    return replace(
        row,
        topic=digest.topic if digest else None,
        triggers=pausing.triggers_of(view, note),
        pauses=pausing.binds(view, note),
    )
