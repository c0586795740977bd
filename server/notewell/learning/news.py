"""What auto-save has done, or failed to do, since the user was last told."""

import time
from contextlib import suppress
from typing import Any

from notewell.errors import NotewellError
from notewell.notes.model import Change, Note
from notewell.notes.text import one_line
from notewell.project.opening import Project
from notewell.project.view import View
from notewell.store.files import write_json
from notewell.store.home import read_object

_MOST, _FRESH_SECONDS = 5, 7 * 86400


def add_problem(project: Project, problem: str) -> None:
    """The problem must hold none of the user's words."""
    record = _read(project)
    _write(project, record["rank"], [*dict.fromkeys([*record["problems"], problem])][-_MOST:])


def take(view: View) -> list[str]:
    """Each sentence is given once."""
    project, history = view.project, view.own.history
    record = _read(project)
    since = max(record["rank"], int((time.time() - _FRESH_SECONDS) * 1000))
    query = "SELECT rank FROM changes WHERE rank > ? AND NOT is_explicit ORDER BY rank DESC LIMIT 20"
    ranks = [rank for (rank,) in history.database.rows(query, since)]
    if not (ranks or record["problems"]):
        return []
    _write(project, max([record["rank"], *ranks]), [])
    changes = [change for change in map(history.change_at, ranks) if change and change.action == "auto-save"]
    saves = [*filter(None, (_saved(view, change) for change in changes))][:_MOST]
    new = (edit.after for change in changes for edit in change.edits if edit.after and edit.after.pending)
    waiting = [note for note in new if view.by_id(note.id)]
    clashes = [*filter(None, (_clash(view, note) for note in waiting))][:_MOST]
    others = len(waiting) - len(clashes)
    review = [f"{others} for your review (`notewell review`)."] if others else []
    return [*reversed(saves), *clashes, *review, *record["problems"]]


def _clash(view: View, note: Note) -> str:
    """The user expects their own correction to be saved, so they are told what holds it back."""
    if note.reason == "contradicts_instructions":
        cause = "the repository's instructions say otherwise"
    elif note.reason == "changes_note" and (old := next(filter(view.is_served, view.own.under(note.key)), None)):
        cause = f'it would replace "{one_line(old.text, 60)}"'
    else:
        return ""
    return (
        f'Not saved yet: "{one_line(note.text, 100)}", as {cause} (`notewell review approve {note.key}`).'
        if note.quote
        else ""
    )


def _saved(view: View, change: Change) -> str:
    edits = [edit for edit in change.edits if edit.after and not edit.after.pending and view.by_id(edit.after.id)]
    texts = [
        f'"{one_line(edit.note.text, 100)}"'
        + (f' in place of "{one_line(edit.before.text, 60)}"' if edit.before and not edit.before.pending else "")
        for edit in edits[:_MOST]
    ]
    more = f" and {len(edits) - _MOST} more" if len(edits) > _MOST else ""
    return f"Saved {', '.join(texts)}{more} (`notewell undo {change.id}`)." if texts else ""


def _read(project: Project) -> dict[str, Any]:
    with suppress(NotewellError, LookupError, TypeError, ValueError, ArithmeticError):
        record = read_object(str(project.internal / "news.json"), "")
        return {"rank": int(record["rank"]) % 2**62, "problems": [*map(str, record["problems"])]}
    return {"rank": 0, "problems": []}


def _write(project: Project, rank: int, problems: list[str]) -> None:
    with suppress(OSError):
        write_json(project.internal / "news.json", {"rank": rank, "problems": problems}, durable=False)
