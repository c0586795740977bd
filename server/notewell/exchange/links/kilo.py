"""Sharing a project's three source files with Kilo, in Kilo's own folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.format.keys import normal_key, numbered
from notewell.notes.format.model import Edit, Note
from notewell.notes.index.notebook import Notebook, read_once
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import LOCK_SECONDS, Transaction, writing
from notewell.notes.project.view import View
from notewell.notes.store.identity import Place
from notewell.notes.store.layout import Layout
from notewell.notes.store.locks import kilo_lock
from notewell.notes.store.writing import Draft
from notewell.results import Linked


def find_folder(project: Project) -> Path | None:
    """Kilo's folder for this project, if it has made one."""
    data = project.runtime.variable("XDG_DATA_HOME") or Path(project.runtime.user_home(), ".local", "share")
    # For Kilo, each worktree of a bare repository or a submodule is a project of its own.
    tops = (project.place.canonical, project.place.worktree) if project.place else ()
    folders = (Path(data, "kilo", "memory", Place(top, top).folder_name) for top in tops)
    return next((folder for folder in folders if (folder / "state.json").is_file()), None)


def link(view: View) -> Linked:
    if view.project.kilo:
        return Linked(status="linked", folder=str(view.project.kilo))
    if not (theirs := find_folder(view.project)):
        raise NotewellError("Kilo has no memory for this project. Run /memory on in Kilo first.", "not_found")
    with writing(view) as transaction:
        return Linked(status="linked", folder=str(theirs), notes=link_in(transaction, theirs))


def link_in(transaction: Transaction, theirs: Path) -> list[Note]:
    """Returns the notes that were copied to Kilo's folder."""
    with kilo_lock(theirs, LOCK_SECONDS):
        ours, mine = transaction.view.own.layout, _lines(transaction.view.own)
        copied = _switch(transaction, theirs)
        # Only now that they are safe in Kilo's files do they leave ours.
        Draft(ours, [Edit(note, None) for note in mine]).write()
    return copied


def unlink(view: View) -> Linked:
    """Both sides keep every note."""
    theirs = view.project.kilo
    with writing(view, need_on=False) as transaction:
        digests = view.digests.newest_first("place = 'kilo'")
        copied = _switch(transaction, None)
        transaction.add_digests(digests)
    return Linked(status="unlinked", folder=str(theirs), notes=copied)


def _switch(transaction: Transaction, sources: Path | None) -> list[Note]:
    """Copies the notes to the source files that the project will have, and then goes over to those."""
    current, target = transaction.view.own, read_once(Layout(transaction.project.folder, "project", sources))
    current.require_readable()
    target.require_readable()
    copied = _copy(_lines(current), target)
    transaction.update_own("link", kilo=str(sources) if sources else None)
    transaction.record_outside_edits()
    return copied


def _lines(notebook: Notebook) -> list[Note]:
    return sorted((note for note in notebook.select("NOT pending") if not note.is_topic), key=notebook.line_of)


def _copy(notes: list[Note], notebook: Notebook) -> list[Note]:
    """A key that means something else there gives way to a free one, for a note and its correction alike."""
    held = {normal_key(note.key) for note in _lines(notebook)}
    taken, keys = held | {normal_key(note.key) for note in notes}, dict[str, str]()
    new = []
    for note in notes:
        key, duplicates = normal_key(note.key), notebook.stating(note.text)
        if any(normal_key(same.key) == key for same in duplicates):
            keys[key] = note.key
        elif key in held and key not in keys:
            keys[key] = numbered(key, taken)
            taken.add(keys[key])
        if not any(same.file == note.file for same in duplicates):
            new.append(note)
    edits = [Edit(None, replace(note, key=keys.get(normal_key(note.key), note.key))) for note in reversed(new)]
    draft = Draft(notebook.layout, edits)
    draft.write()
    return [edit.note for edit in draft.edits]
