"""A person's say over what was saved automatically."""

from __future__ import annotations

from dataclasses import replace

from notewell.autosave import learning
from notewell.autosave.proposals import Proposal, needs_review
from notewell.changes import history, save
from notewell.conflicts import detection
from notewell.conflicts.claims import contradicts
from notewell.errors import NotewellError
from notewell.notes.keys import normal_key
from notewell.notes.model import Edit, Note
from notewell.project.opening import Project
from notewell.recall import search
from notewell.results import Changed, Reviewed

ACTIONS = ("approve", "edit", "reject")
# Finding a reason takes a search.
_EXPLAINED = 50


def review(project: Project, action: str | None, key: str | None, text: str | None, every: bool) -> Reviewed:
    done = Changed()
    if action is not None:
        if action not in ACTIONS or bool(key) == every or (action == "edit") != bool(text) or (text and every):
            raise NotewellError("Say `review approve KEY`, `review reject KEY` or `review edit KEY TEXT`.", "invalid")
        with project.writing():
            done = _decide(project, action, key, text)
    detection.catch_up(project)
    waiting = _waiting(project)
    current = [each for note in waiting for each in project.notebooks[note.scope].under(note.key)]
    return Reviewed(
        change=done.change,
        added=[project.present(note) for note in done.added],
        removed=done.removed,
        notes=[project.present(note) for note in waiting],
        current=[project.present(note) for note in current if project.is_served(note)],
        reasons={note.key: reason for note in reversed(waiting[:_EXPLAINED]) if (reason := _reason(project, note))},
    )


def clear_auto(project: Project) -> Changed:
    if not any(note.auto for note in project.notes()):
        return Changed()
    with project.writing(need_on=False):
        edits = [Edit(note, None) for note in project.notes() if note.auto]
        return history.changed(project.commit("clear-auto", edits))


def _waiting(project: Project) -> list[Note]:
    return sorted((note for note in project.notes() if note.pending), key=lambda note: note.updated, reverse=True)


def _reason(project: Project, note: Note) -> str | None:
    if any(map(project.is_served, project.notebooks[note.scope].under(note.key))):
        return "It would change a note that you have."
    if rivals := [each for each in search.nearest(project, note.text, 10) if contradicts(note.text, each.text)]:
        return f"It contradicts {rivals[0].key}."
    if not note.auto:
        return None
    if learning.opposes_instructions(project, note.text):
        return "It contradicts the repository's instructions for agents."
    if project.settings.flag("capture.review"):
        return "Every automatic note waits, as capture.review is on."
    if needs_review(Proposal(note.text, note.kind), ""):
        return "It holds a rule, an address, a script or a download that you did not clearly give yourself."
    return None


def _decide(project: Project, action: str, key: str | None, text: str | None) -> Changed:
    chosen = [note for note in _waiting(project) if not key or normal_key(note.key) == normal_key(key)]
    if key and not chosen:
        raise NotewellError("Nothing in the inbox has that key. `notewell review` lists what waits.", "not_found")
    if action == "reject":
        edits = [Edit(note, None) for note in chosen]
    else:
        # Of several under one key, the newest is meant; the others go on waiting.
        newest = {note.name: note for note in reversed(chosen)}
        edits = [edit for note in newest.values() for edit in _approval(project, note, text)]
    return history.changed(project.commit(action if action == "reject" else "approve", edits)) if edits else Changed()


def _approval(project: Project, waiting: Note, text: str | None) -> list[Edit]:
    """Once approved it is a person's note, and replaces what its key holds as `remember --key` would."""
    text = save.admit(project, text, waiting.key)[0] if text else waiting.text
    note = project.new_note(waiting.key, text, waiting.kind, waiting.scope, waiting)
    note = replace(note, session=waiting.session, branch=waiting.branch)
    held = [each for each in project.notebooks[note.scope].under(note.key) if not each.pending]
    gone = [each for each in held if note.kind != "correction" or each.kind == "correction"]
    return [Edit(waiting, note), *(Edit(each, None) for each in gone)]
