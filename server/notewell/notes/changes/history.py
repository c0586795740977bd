"""The log, and reading changes back from the journals."""

from contextlib import suppress
from dataclasses import replace

from notewell.errors import NotewellError, remedy
from notewell.notes.format.keys import normal_key, short_key
from notewell.notes.format.model import Change, Edit
from notewell.notes.index.history import History
from notewell.notes.privacy.secrets import REDACTED
from notewell.notes.project.view import View
from notewell.notes.store import notices
from notewell.results import Changed, Log
from notewell.telling.recall.search import check_page

_IS_LAST_PART = "rank = (SELECT max(rank) FROM changes AS part WHERE part.id = changes.id)"
_TOUCHING = "rank IN (SELECT rank FROM edits WHERE name = ?)"


def log(view: View, key: str | None, limit: int, offset: int) -> Log:
    check_page(limit, offset)
    if key:
        name = normal_key(key)
        if not ranked(view, _TOUCHING, name):
            name = short_key(key)
        ids = [id for _, id in ranked(view, _TOUCHING, name)]
        changes = [change_with(view, id) for id in ids[offset : offset + limit]]
        changes = [
            replace(each, edits=tuple(edit for edit in each.edits if edit.note.name[1] == name)) for each in changes
        ]
        return Log(changes=changes, omitted=max(len(ids) - offset - limit, 0))
    newest = ranked(view, f"{_IS_LAST_PART} ORDER BY rank DESC LIMIT ?", min(offset + limit, 2**62))
    page = newest[offset : offset + limit]
    own, *others = histories(view)
    total = own.database.value("SELECT count(DISTINCT id) FROM changes")
    for history in others:
        ids = [id for (id,) in history.database.rows("SELECT DISTINCT id FROM changes")]
        total += own.database.value(
            "SELECT count(*) FROM json_each(?) WHERE value NOT IN (SELECT id FROM changes)", ids
        )
    return Log(changes=[change_with(view, id) for _, id in page], omitted=max(total - offset - limit, 0))


def count_as_shown(view: View, change: str) -> None:
    rank_of(view, change)
    notices.confirm_aside(view.project.internal, change, view.last_rank())


def is_import(view: View, id: str) -> bool:
    with suppress(NotewellError):
        return change_with(view, id).action == "import"
    return False


def histories(view: View) -> list[History]:
    return [view.notebooks[scope].history for scope in view.project.folders]


def changed(change: Change) -> Changed:
    added = [edit.after for edit in change.edits if edit.after]
    return Changed(change=change.id, added=added, removed=[edit.before for edit in change.edits if edit.before])


def brought_back(view: View, change: Change) -> Changed:
    reply = changed(change)
    if any(REDACTED in note.text for note in reply.added):
        view.project.warnings.append(f"History holds no secret, so {REDACTED} stands where one was.")
    return reply


def ranked(view: View, condition: str, *values: object) -> list[tuple[int, str]]:
    """The ranks and ids of some changes, newest first. One that has several entries counts once."""
    query = f"SELECT rank, id FROM changes WHERE {condition}"
    rows = sorted(row for history in histories(view) for row in history.database.rows(query, *values))
    return sorted(((rank, id) for id, rank in {id: rank for rank, id in rows}.items()), reverse=True)


def rank_of(view: View, id: str) -> int:
    if not (found := ranked(view, "id = ?", id)):
        raise NotewellError("No change has that id.", "not_found", remedy("{} lists every change with its id.", "log"))
    return found[0][0]


def change_with(view: View, id: str) -> Change:
    query = "SELECT rank FROM changes WHERE id = ? ORDER BY rank"
    found = (history.change_at(rank) for history in histories(view) for (rank,) in history.database.rows(query, id))
    if not (parts := [*filter(None, found)]):
        raise NotewellError("The history was being rewritten. Try again.", "busy")
    return _combined(parts)


def _combined(parts: list[Change]) -> Change:
    """A note that one part added and a later one took away was never there."""
    edits: list[Edit] = []
    for part in parts:
        added = {edit.after.id: edit for edit in edits if edit.after}
        for edit in part.edits:
            if edit.before and (earlier := added.pop(edit.before.id, None)):
                edits.remove(earlier)
                edit = Edit(earlier.before, edit.after)
            edits += [edit] if edit.before or edit.after else []
    return replace(parts[-1], edits=tuple(edits))
