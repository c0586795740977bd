"""Bringing back the notes that were overwritten on a branch, once that branch has been deleted unmerged."""

from contextlib import suppress
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.notes.changes import retention, trash
from notewell.notes.format.keys import numbered
from notewell.notes.format.model import Edit
from notewell.notes.index.database import LISTED
from notewell.notes.privacy.private import REDACTED
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View


def restore_displaced(view: View, branches: list[str]) -> None:
    """The branch's own notes stay beside them, under new keys. If a writer is at work, a later call will do it."""
    if _edits(view, branches):
        with suppress(NotewellError, OSError), writing(view, timeout=0) as transaction:
            if edits := _edits(view, branches):
                transaction.commit("restore", edits, source="auto")


def _edits(view: View, branches: list[str]) -> list[Edit]:
    query = f"SELECT id, displaced FROM journaled WHERE is_live AND displaced NOT NULL AND branch {LISTED}"
    edits: list[Edit] = []
    for id, displaced in view.own.database.rows(query, branches):
        note, old = view.by_id(id), next(trash.overwritten(view, "id_before = ?", displaced), None)
        if note and old and REDACTED not in old.text and not view.own.stating(old.text):
            free = numbered(note.name[1], view, [edit.note.key for edit in edits])
            edits.append(Edit(None, replace(view.own.with_front(note), key=free)))
            edits.append(Edit(note, retention.renewed(view.project, old)))
    return edits
