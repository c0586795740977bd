"""What an editor's lists ask for: a page of one of them, and one action on the rows that were selected."""

from collections.abc import Callable, Sequence
from functools import partial

from notewell.changes import batches, browsing, trash
from notewell.errors import NotewellError
from notewell.learning import inbox
from notewell.project.view import View
from notewell.recall import search
from notewell.results import Changed, Page


def browse(view: View, name: str, query: str, only: search.Filter, origin: str | None, limit: int, offset: int) -> Page:
    search.check_page(limit, offset)
    part = slice(min(offset, 2**31), min(offset + limit, 2**32))
    sessions = partial(browsing.sessions, query=query)
    others: dict[str, Callable[[View, slice], Page]]
    others = {"inbox": inbox.page, "check": browsing.doubts, "sessions": sessions, "trash": trash.page}
    if name in others:
        return others[name](view, part)
    if name != "notes":
        raise NotewellError(f"The list must be notes, {', '.join(others)}.", "invalid")
    return browsing.notes(view, query, only, origin, part)


def apply(
    view: View, action: str, ids: Sequence[str], sessions: Sequence[str], kind: str | None, text: str | None
) -> Changed:
    if not (ids or sessions) or (text is not None and len(ids) != 1):
        raise NotewellError("Name the notes by their ids. A text goes with exactly one.", "invalid")
    if action == "forget":
        return batches.forget_all(view, ids, sessions)
    if action == "restore":
        return batches.restore_all(view, ids, sessions)
    if action in ("approve", "reject"):
        return inbox.decide_all(view, action, ids, text)
    if action == "kind":
        return batches.change_kind(view, ids, kind)
    if action == "edit" and text is not None:
        return batches.rewrite(view, ids[0], text)
    raise NotewellError("The action must be forget, restore, approve, reject, kind, or edit with a text.", "invalid")
