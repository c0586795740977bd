"""The log, and undo."""

from contextlib import suppress
from dataclasses import replace

from notewell.changes import kept, retention
from notewell.errors import NotewellError
from notewell.index.database import LISTED
from notewell.index.history import History
from notewell.notes.keys import normal_key, short_key
from notewell.notes.model import Change, Edit, Note
from notewell.privacy.secrets import REDACTED
from notewell.project.transaction import writing
from notewell.project.view import View
from notewell.recall.search import check_page
from notewell.results import Changed, Log

# One of these can change the user's notes and a project's at once.
_SPANNING = ("import", "seed", "pull", "promote")
_TOUCHING = "rank IN (SELECT rank FROM edits WHERE name = ?)"


def log(view: View, key: str | None, limit: int, offset: int) -> Log:
    check_page(limit, offset)
    if key:
        name = normal_key(key)
        if not _ranked(view, _TOUCHING, name):
            name = short_key(key)
        ids = [id for _, id in _ranked(view, _TOUCHING, name)]
        changes = [_change(view, id) for id in ids[offset : offset + limit]]
        changes = [
            replace(each, edits=tuple(edit for edit in each.edits if edit.note.name[1] == name)) for each in changes
        ]
        return Log(changes=changes, omitted=max(len(ids) - offset - limit, 0))
    page = _ranked(view, "true ORDER BY rank DESC LIMIT ?", min(offset + limit, 2**62))[offset : offset + limit]
    own, *others = histories(view)
    total = own.database.value("SELECT count(*) FROM changes")
    for history in others:
        ids = [id for (id,) in history.database.rows("SELECT id FROM changes")]
        total += own.database.value(
            "SELECT count(*) FROM json_each(?) WHERE value NOT IN (SELECT id FROM changes)", ids
        )
    return Log(changes=[_change(view, id) for _, id in page], omitted=max(total - offset - limit, 0))


def undo(view: View, change_id: str | None) -> tuple[Changed, Change]:
    """The reply, and the change that was taken back."""
    with writing(view) as transaction:
        undone = _undone(view)
        rank, target = _target(view, undone, change_id)
        edits = [_reversed(view, edit, rank, undone) for edit in reversed(target.edits)]
        present = [digest for session in target.digests if (digest := view.digests.of(session))]
        if present and target.action == "forget":
            raise NotewellError(
                "That session has a digest again, so nothing was undone. See `notewell show`.", "changed"
            )
        change = transaction.commit("undo", edits, undoes=target.id, digests=target.digests)
        kept.undo(transaction, target.id, change.id)
        transaction.discard_digests(present)
        if not present:
            for session in target.digests:
                retention.restore_digest(transaction, session)
    if target.action == "promote" and not any(edit.after for edit in target.edits):
        view.project.warnings.append("AGENTS.md still has the note. Take it out there, or with git.")
    return brought_back(view, change), target


def is_import(view: View, id: str) -> bool:
    with suppress(NotewellError):
        return _change(view, id).action == "import"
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


def _ranked(view: View, condition: str, *values: object) -> list[tuple[int, str]]:
    """The ranks and ids of some changes, newest first. One that is in two journals counts once."""
    query = f"SELECT rank, id FROM changes WHERE {condition}"
    rows = sorted(row for history in histories(view) for row in history.database.rows(query, *values))
    return sorted(((rank, id) for id, rank in {id: rank for rank, id in rows}.items()), reverse=True)


def _change(view: View, id: str) -> Change:
    query = "SELECT rank FROM changes WHERE id = ?"
    found = (history.change_at(rank) for history in histories(view) for (rank,) in history.database.rows(query, id))
    if not (parts := [*filter(None, found)]):
        raise NotewellError("The history was being rewritten. Try again.", "busy")
    return replace(parts[-1], edits=tuple(edit for part in parts for edit in part.edits))


def _undone(view: View) -> set[str]:
    """An undo that was itself undone counts for nothing."""
    query = "SELECT rank, id, undoes FROM changes WHERE undoes NOT NULL"
    undos = [row for history in histories(view) for row in history.database.rows(query)]
    undone: set[str] = set()
    for _, id, undoes in sorted(undos, reverse=True):
        if id not in undone:
            undone.add(undoes)
    return undone


def _target(view: View, undone: set[str], change_id: str | None) -> tuple[int, Change]:
    here = view.project.folder.name
    if change_id in undone:
        raise NotewellError("That change is undone already. `notewell log` shows the history.", "changed")
    if change_id is None:
        standing = f"id NOT {LISTED} AND is_explicit AND coalesce(origin, ?2) = ?2"
        found = _ranked(view, f"{standing} ORDER BY rank DESC LIMIT 1", [*undone], here)
    else:
        found = _ranked(view, "id = ?", change_id)
    if not found:
        problem = "No change has that id" if change_id else "There is nothing to undo"
        raise NotewellError(f"{problem}. `notewell log` lists every change with its id.", "not_found")
    rank, change = found[0][0], _change(view, found[0][1])
    if change.origin not in (None, here) and change.action in _SPANNING:
        raise NotewellError("That change touched another project too. Undo it there.", "changed")
    return rank, change


def _reversed(view: View, edit: Edit, rank: int, undone: set[str]) -> Edit:
    scope, name = edit.note.name
    is_later = "undoes IS NULL AND rank IN (SELECT rank FROM edits WHERE (name, scope) = (?, ?) AND rank > ?)"
    later = _ranked(view, is_later, name, scope, rank)
    same = [note for note in view.notebook(scope).under(name) if note.text == edit.note.text]
    # An undone removal may have put the note into another file than it first had.
    candidates = sorted(
        (note for note in same if note.pending == edit.note.pending), key=lambda note: note.file != edit.note.file
    )
    is_as_it_was_left = bool(candidates) if edit.after else not same
    if not is_as_it_was_left or any(id not in undone and _touches(_change(view, id), edit.note) for _, id in later):
        key = edit.note.key
        raise NotewellError(f"{key} has changed since, so nothing was undone. See `notewell log {key}`.", "changed")
    return Edit(candidates[0] if edit.after else None, edit.before and retention.renewed(view.project, edit.before))


def _touches(change: Change, note: Note) -> bool:
    """What only waited in the inbox under a note's key has not changed that note."""
    sides = (side for edit in change.edits for side in (edit.before, edit.after) if side and side.name == note.name)
    return any(note.pending or not side.pending for side in sides)
