"""A promoted note on its way to the other worktrees. Memory has a copy for as long as one of them needs that.

notewell.json has in `promoted`, by each such note's id, the file that it went to.
"""

import os
from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.changes import forget
from notewell.notes.format.model import TEAM_FOLDER, Edit, Note
from notewell.notes.format.text import visible
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store.files import read_text
from notewell.notes.store.git import ask_git


def with_one(view: View, note: Note, file: str) -> dict[str, object]:
    """The field of notewell.json that has this note too."""
    return {"promoted": {**view.project.promoted, note.id: file}} if note.scope == "project" else {}


def checkouts(view: View) -> list[str]:
    return [top for top in view.project.worktrees if os.path.lexists(os.path.join(top, ".git"))]


def follow(view: View) -> None:
    """Brings a copy back for a worktree that was added since, and lets it go once each has had the commit."""
    done, going, back = list[str](), list[Note](), list[Note]()
    for id, file in view.project.promoted.items():
        kept = view.by_id(id)
        if not (note := kept or _moved(view, id)):
            done.append(id)
            continue
        line = max(visible(note.statement).split("\n"), key=len)
        holding = [top for top in checkouts(view) if _holds(Path(top, file), line)]
        had = {top for top in checkouts(view) if ask_git(top, "log", "-1", "--format=%h", f"-S{line}", "--", file)}
        if kept and kept.when and not file.startswith(TEAM_FOLDER):
            continue
        if had >= {*checkouts(view)} or not (holding or had or kept):
            done.append(id)
            going += forget.with_retired(view, kept) if kept and had else []
        elif not kept and {*checkouts(view)} - {*holding, *had}:
            back.append(note)
    if done or back:
        with suppress(NotewellError, OSError), writing(view, timeout=0) as transaction:
            edits = [Edit(note, None) for note in going if view.by_id(note.id)]
            if edits := edits + [Edit(None, note) for note in back if not view.by_id(note.id)]:
                transaction.commit("hand-over", edits, source="auto:promote")
            left = {id: file for id, file in view.project.promoted.items() if id not in done}
            transaction.update_own("promote", promoted=left or None)


def _moved(view: View, id: str) -> Note | None:
    """The note, if promoting it is what took it out of memory."""
    for gone in view.own.history.gone("id = ? AND how = 'promoted'", id):
        if change := view.own.history.change_at(gone.rank):
            return change.edits[gone.number].before
    return None


def _holds(path: Path, line: str) -> bool:
    with suppress(OSError, NotewellError):
        return line in read_text(path)
    return False
