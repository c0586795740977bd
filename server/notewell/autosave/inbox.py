"""A person's say over what was saved automatically."""

from __future__ import annotations

from dataclasses import replace

from notewell.changes import history, save
from notewell.conflicts import detection
from notewell.conflicts.claims import contradicts
from notewell.conflicts.progress import Backlog
from notewell.errors import NotewellError
from notewell.notes.keys import normal_key
from notewell.notes.model import Edit, Note
from notewell.project.transaction import Transaction, writing
from notewell.project.view import View
from notewell.recall import lookup, search
from notewell.results import Changed, Reviewed

ACTIONS = ("approve", "edit", "reject")
# Naming the note that one contradicts takes a search.
_EXPLAINED = 50
_REASONS = {
    "contradicts_instructions": "It contradicts the repository's instructions for agents.",
    "review_all": "Every automatic note waits, as capture.review is on.",
    "not_the_users": "It holds a rule, an address, a script or a download that you did not clearly give yourself.",
}


def review(view: View, action: str | None, key: str | None, text: str | None, every: bool, id: str | None) -> Reviewed:
    done = Changed()
    if action is not None or id is not None:
        names_one = [bool(key), bool(id), every].count(True) == 1
        if action not in ACTIONS or not names_one or (action == "edit") != bool(text) or (text and every):
            raise NotewellError("Say `review approve KEY`, `review reject KEY` or `review edit KEY TEXT`.", "invalid")
        with writing(view) as transaction:
            done = _decide(transaction, action, _chosen(view, key, id), text)
    if (backlog := Backlog(view)).size and backlog.is_small():
        detection.catch_up(view, backlog)
    waiting = _waiting(view)
    current = [each for note in waiting for each in view.notebooks[note.scope].under(note.key)]
    return Reviewed(
        change=done.change,
        added=[view.present(note) for note in done.added],
        removed=done.removed,
        notes=[view.present(note) for note in waiting],
        current=[view.present(note) for note in current if view.is_served(note)],
        reasons={note.key: reason for note in reversed(waiting[:_EXPLAINED]) if (reason := _reason(view, note))},
    )


def clear_auto(view: View) -> Changed:
    if not any(note.auto for note in view.notes()):
        return Changed()
    with writing(view, need_on=False) as transaction:
        return history.changed(
            transaction.commit("clear-auto", [Edit(note, None) for note in view.notes() if note.auto])
        )


def _waiting(view: View) -> list[Note]:
    return sorted(view.notes("pending"), key=lambda note: note.updated, reverse=True)


def _reason(view: View, note: Note) -> str | None:
    if any(map(view.is_served, view.notebooks[note.scope].under(note.key))):
        return "It would change a note that you have."
    if note.reason in _REASONS:
        return _REASONS[note.reason]
    opposed = (each for each in search.nearest(view, note.text, 10) if contradicts(note.text, each.text))
    return next((f"It contradicts {each.key}." for each in opposed), None)


def _chosen(view: View, key: str | None, id: str | None) -> list[Note]:
    if id:
        if not (note := lookup.identified(view, id)).pending:
            raise NotewellError(
                "That note is not in the inbox any more. `notewell review` lists what waits.", "changed"
            )
        return [note]
    chosen = [note for note in _waiting(view) if not key or note.name[1] == normal_key(key)]
    if key and not chosen:
        raise NotewellError("Nothing in the inbox has that key. `notewell review` lists what waits.", "not_found")
    return chosen


def _decide(transaction: Transaction, action: str, chosen: list[Note], text: str | None) -> Changed:
    if not chosen:
        return Changed()
    if action == "reject":
        return history.changed(transaction.commit("reject", [Edit(note, None) for note in chosen]))
    # Of several under one key, the newest is meant; the others go on waiting.
    newest = {note.name: note for note in reversed(chosen)}
    edits = [edit for note in newest.values() for edit in _approval(transaction.view, note, text)]
    return history.changed(transaction.commit("approve", edits))


def _approval(view: View, waiting: Note, text: str | None) -> list[Edit]:
    """Once approved it is a person's note, and replaces what its key holds as `remember --key` would."""
    text = save.admit(view.project, text, waiting.key)[0] if text else waiting.text
    note = view.project.new_note(waiting.key, text, waiting.kind, waiting.scope, waiting)
    note = replace(note, session=waiting.session, branch=waiting.branch)
    held = [each for each in view.notebooks[note.scope].under(note.key) if not each.pending]
    gone = [each for each in held if note.kind != "correction" or each.kind == "correction"]
    return [Edit(waiting, note), *(Edit(each, None) for each in gone)]
