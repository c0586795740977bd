"""Sharing a project's three source files with Kilo, in Kilo's own folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.keys import normal_key, numbered
from notewell.notes.model import Edit, Note
from notewell.project.opening import Project
from notewell.results import Linked
from notewell.store import state
from notewell.store.folder import LOCK_SECONDS
from notewell.store.identity import Place
from notewell.store.locks import kilo_lock
from notewell.store.notebook import Notebook


def find_folder(project: Project) -> Path | None:
    """Kilo's folder for this project, if it has made one."""
    data = project.runtime.variable("XDG_DATA_HOME") or Path(project.runtime.user_home(), ".local", "share")
    # For Kilo, each worktree of a bare repository is a project of its own.
    tops = (project.place.canonical, project.place.worktree) if project.place else ()
    folders = (Path(data, "kilo", "memory", Place(top, top).folder_name) for top in tops)
    return next((folder for folder in folders if (folder / "state.json").is_file()), None)


def link(project: Project) -> Linked:
    folder, theirs = project.folder, find_folder(project)
    if folder.kilo:
        return Linked(status="linked", folder=str(folder.kilo))
    if theirs is None:
        raise NotewellError("Kilo has no memory for this project. Run /memory on in Kilo first.", "not_found")
    with project.writing(), kilo_lock(theirs, LOCK_SECONDS):
        ours, mine = folder.notebook, _lines(folder.notebook)
        with _switching(project, theirs) as shared:
            copied = _copy(mine, shared)
        # Only now that they are safe in Kilo's files do they leave ours.
        ours.apply([Edit(note, None) for note in mine])
    return Linked(status="linked", folder=str(theirs), notes=copied)


def unlink(project: Project) -> Linked:
    """Both sides keep every note."""
    theirs = project.folder.kilo
    with project.writing(need_on=False):
        shared = _lines(project.folder.notebook)
        digests = [
            each for each in project.folder.digests.newest_first() if Path(each.path or "").parent.parent == theirs
        ]
        with _switching(project, None) as ours:
            copied = _copy(shared, ours)
        project.folder.digests.add(digests)
    return Linked(status="unlinked", folder=str(theirs), notes=copied)


@contextmanager
def _switching(project: Project, sources: Path | None) -> Iterator[Notebook]:
    """Gives the notebook that the project will have, to be filled before it is switched to."""
    notebook = Notebook(project.folder.path, "project", sources)
    notebook.refresh()
    notebook.assemble()
    if problem := next(iter({**project.folder.notebook.unreadable(), **notebook.unreadable()}.values()), None):
        raise NotewellError(problem, "unreadable")
    yield notebook
    state.update_own(project.folder.path, kilo=str(sources) if sources else None)
    project.refresh()
    project.notice_outside_edits()
    project.runtime.announce(project.folder.path, action="link")


def _lines(notebook: Notebook) -> list[Note]:
    notes = [note for note in notebook.notes.values() if not (note.is_topic or note.pending)]
    return sorted(notes, key=notebook.line_of)


def _copy(notes: list[Note], notebook: Notebook) -> list[Note]:
    """A key that means something else there gives way to a free one, for a note and its correction alike."""
    held = {normal_key(note.key) for note in _lines(notebook)}
    taken, keys = held | {normal_key(note.key) for note in notes}, dict[str, str]()
    for note in notes:
        key = normal_key(note.key)
        if any(normal_key(twin.key) == key for twin in notebook.stating(note.text)):
            keys[key] = note.key
        elif key in held and key not in keys:
            keys[key] = numbered(key, taken)
            taken.add(keys[key])
    new = [note for note in notes if not any(twin.file == note.file for twin in notebook.stating(note.text))]
    edits = [Edit(None, replace(note, key=keys.get(normal_key(note.key), note.key))) for note in reversed(new)]
    return [edit.note for edit in notebook.apply(edits)]
