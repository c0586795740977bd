"""What has changed unasked, or could not be kept, since the user was last told."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from notewell.errors import Message, remedy
from notewell.lazy import lazy
from notewell.notes.format.keys import disputed_key
from notewell.notes.format.model import Change, Edit, Note, seconds_of
from notewell.notes.format.text import one_line
from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.notes.store import notices
from notewell.upgrades import news_file

if TYPE_CHECKING:
    from notewell.notes.changes import inbox
else:
    (inbox,) = lazy("notes.changes", "inbox")

_MOST_QUOTED, _MOST_READ = 5, 30
# For this long, the hook of the session that a change came from may be about to announce it.
_HOOK_SECONDS = 3


class News(NamedTuple):
    """Until the `receipt` is given to `notices.confirm`, the same `lines` come again.

    Its `saves` has, for each line that tells of an automatic save, the id of that change.
    """

    lines: list[str]
    receipt: dict[str, Any] | None = None


def add_problem(project: Project, problem: str) -> None:
    """The problem must hold none of the user's words."""
    notices.add_problem(project.internal, problem)


def gather(view: View, *, saves: str) -> News:
    """Problems and losses; and of the `saves`, all, none, or those that are due at the end of this session's turn."""
    project, history = view.project, view.own.history
    news_file.upgrade(view)
    told, problems = notices.Told(project.internal), notices.problems(project.internal)
    if saves != "all":
        problems.pop(notices.LEARN, None)
    query = "SELECT rank, id FROM changes WHERE rank > ? AND NOT is_explicit AND undoes IS NULL ORDER BY rank"
    untold = [(rank, id) for rank, id in history.database.rows(query, told.upto) if id not in told.passed]
    unread = 0 if saves == "none" else len(untold[:-_MOST_READ])
    lines, announced, passed, left = list[str](), dict[str, int](), list[str](), [*untold[:-_MOST_READ][unread:]]
    saved: dict[str, str] = {}
    for rank, id in untold[-_MOST_READ:]:
        change = history.change_at(rank)
        if change and change.action == "auto-save" and not _is_due(change, saves, project.caller.session):
            left.append((rank, id))
        # Release 0.1 gave its changes no order, and announced none.
        elif change and change.order and (words := _words_for(view, change)):
            lines.append(words)
            announced[id] = view.last_rank()
            saved |= {words: id} if change.action == "auto-save" else {}
        else:
            passed.append(id)
    if earlier := unread + len(lines[:-_MOST_QUOTED]):
        lines = [*lines[-_MOST_QUOTED:], _with(f"{earlier} more changes came before", "log")]
    upto = left[0][0] - 1 if left else untold[-1][0] if untold else 0
    receipt = notices.receipt_for(project.internal, project.caller.session, upto, announced, passed, [*problems])
    if lines or problems:
        return News([*lines, *problems.values()], receipt | {"saves": saved})
    if passed:
        notices.confirm(receipt)
    return News([])


def count_as_told(view: View, change: str) -> None:
    """For an automatic change that a reply has shown."""
    project = view.project
    notices.confirm(
        notices.receipt_for(project.internal, project.caller.session, 0, {change: view.last_rank()}, [], [])
    )


def _is_due(change: Change, saves: str, session: str | None) -> bool:
    is_recent = abs(time.time() - (seconds_of(change.time) or 0)) < _HOOK_SECONDS
    is_another_hooks = is_recent and change.session not in (None, session) and change.source != "auto:model"
    return saves == "all" or (saves == "due" and not is_another_hooks)


def _words_for(view: View, change: Change) -> str:
    gone = [edit.before for edit in change.edits if edit.before and not edit.after and not view.by_id(edit.before.id)]
    undo = f"undo {change.id}"
    if change.action == "expire" and gone:
        return _with(f"Retention moved {_count(gone)} to the trash", undo)
    # A bullet without a key goes and comes when it is reworded.
    if change.action == "edit" and len(gone) > sum(not edit.before for edit in change.edits):
        files = one_line(", ".join(dict.fromkeys(note.file for note in gone)), 100)
        return _with(f"An edit outside Notewell took {_count(gone)} out of {files}, and into the trash", undo)
    if change.action == "withhold" and (held := [edit.note for edit in change.edits if view.by_id(edit.note.id)]):
        cause = f"Agents no longer get {_count(held)} with a value that now looks like a secret."
        return _with(f"{cause} Approve what holds none, and erase the rest", "review")
    if change.action == "restore" and (back := [edit.note for edit in change.edits if edit.before]):
        return _with(f"Brought back {_count(back)} that a branch had overwritten, as it was deleted unmerged", undo)
    if change.action == "link-rules":
        return _with(f"Rules files are now read in place, so {_count(gone)} copied from them went to the trash", undo)
    if change.action == "hand-over" and gone:
        return _with(
            f'Every worktree has "{one_line(gone[0].statement, 60)}" now, so your own copy went to the trash', undo
        )
    if change.action == "sync":
        came = [edit.after for edit in change.without_moves if edit.after and view.by_id(edit.after.id)]
        gone = [edit.before for edit in change.without_moves if edit.before in gone and edit.before]
        return _synced(view, came, gone, undo) if came or gone else ""
    if change.action != "auto-save":
        return ""
    edits = [edit for edit in change.edits if edit.is_news and view.by_id(edit.note.id)]
    waiting = [edit.note for edit in edits if edit.note.pending]
    parts = [_saved(view, [edit for edit in edits if not edit.note.pending], undo), *map(_held, waiting[:_MOST_QUOTED])]
    if dropped := dropped_by(view, change.edits):
        parts.append(_with(f'Moved "{one_line(dropped[0].text, 60)}" to the trash', undo))
    if others := len(waiting[_MOST_QUOTED:]):
        parts.append(_with(f"{others} more for your review", "review"))
    return Message(*parts)


def _synced(view: View, came: list[Note], gone: list[Note], undo: str) -> str:
    parts = [f'"{one_line(came[0].statement, 100)}"' if len(came) == 1 else _count(came)] if came else []
    parts += [f"{_count(gone)} to the trash"] if gone else []
    disputed = (
        note for note in came[:_MOST_READ] if any(view.is_undecided(note, each) for each in view.rivals_of(note))
    )
    clash = next((_with(f"Two machines changed {disputed_key(note.key)}; keep one", "check") for note in disputed), "")
    return Message(_with(f"From another machine: {', and '.join(parts)}", undo), clash)


def _held(note: Note) -> str:
    reason = inbox.REASONS.get(note.reason or "", "")
    return Message(_with(f'Not saved yet: "{one_line(note.text, 200)}"', f"review approve {note.key}"), reason)


def _saved(view: View, edits: list[Edit], undo: str) -> str:
    texts = [
        f'"{one_line(edit.note.statement, 100)}"{_ending(edit.note)}{_in_place_of(view, edit)}'
        for edit in edits[:_MOST_QUOTED]
    ]
    more = f" and {len(edits) - _MOST_QUOTED} more" if len(edits) > _MOST_QUOTED else ""
    old = next((other for edit in edits[:_MOST_QUOTED] for other in view.conflicts_of(edit.note)), None)
    clash = _with(f'Memory still holds "{one_line(old.text, 60)}"', f"forget {old.key}") if old else ""
    return Message(_with(f"Saved {', '.join(texts)}{more}", undo), clash) if texts else ""


def dropped_by(view: View, edits: Sequence[Edit]) -> list[Note]:
    texts = {edit.note.text for edit in edits if edit.is_news and view.by_id(edit.note.id)}
    gone = (edit.note for edit in edits if not edit.after and not view.by_id(edit.note.id))
    return [note for note in gone if not note.pending and note.text not in texts]


def replaced_by(view: View, edit: Edit) -> Note | None:
    retired = filter(view.is_retired, view.notes("name = ?", edit.note.name[1]))
    old = edit.before if edit.before and not edit.before.pending else next(retired, None)
    return old if old and old.statement != edit.note.statement else None


def _in_place_of(view: View, edit: Edit) -> str:
    return f' in place of "{one_line(old.statement, 60)}"' if (old := replaced_by(view, edit)) else ""


def _ending(note: Note) -> str:
    return (note.folder and f" for {one_line(note.folder, 100)}") + (
        note.when and f" [when: {one_line(note.when, 200)}]"
    )


def _with(words: str, command: str) -> Message:
    return Message(words, remedy("({}).", command))


def _count(notes: list[Note]) -> str:
    return "1 note" if len(notes) == 1 else f"{len(notes)} notes"
