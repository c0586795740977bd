"""A person's say over what was saved automatically."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from notewell.errors import NotewellError, remedy
from notewell.notes.changes import ending, history, save
from notewell.notes.conflicts import detection
from notewell.notes.conflicts.claims import contradicts
from notewell.notes.format.keys import normal_key
from notewell.notes.format.model import Edit, Note
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.results import Changed, Page, Reviewed, Row
from notewell.telling.recall import lookup, search

ACTIONS = ("approve", "edit", "reject")
# The reason of a note that was in service until something in it was taken for a secret.
SUSPECT = "suspect"
# Naming the note that one contradicts takes a search.
_EXPLAINED = 50
_MOST_CHANGES = 50
_UNEXPLAINED = "Auto-save was not sure of it."
# By its code, why a note waits. Only release 0.2 gave the last three.
REASONS = {
    "outside": "It does not quote you, and may come from a page or other text that the agent read.",
    "not_the_users": "It names an address or a command that you did not, and that did not run.",
    "not_borne_out": "It is far from the words of yours that it quotes.",
    "not_said": "It quotes words that you did not type.",
    "pasted": "It rests on text that you seem to have pasted.",
    "withdrawn": "It rests on words of yours that you took back.",
    "review_all": "Every automatic note waits, as capture.review is on.",
    SUSPECT: "Its session has since used a value in it as a credential. If that is one, erase the note.",
    "contradicts_instructions": "It contradicts the repository's instructions for agents.",
    "said_again": "You said it in two sessions.",
    "likely": "It sounded like something that should last.",
}


def review(view: View, action: str | None, key: str | None, text: str | None, every: bool, id: str | None) -> Reviewed:
    done = Changed()
    if action is not None or id is not None:
        names_one = [bool(key), bool(id), every].count(True) == 1
        if action not in ACTIONS or not names_one or (action == "edit") != bool(text) or (text and every):
            raise NotewellError("Say `review approve KEY`, `review reject KEY` or `review edit KEY TEXT`.", "invalid")
        with writing(view) as transaction:
            done = _decide(transaction, action, _chosen(view, key, id), text or None)
    detection.catch_up_if_quick(view)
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


def page(view: View, part: slice) -> Page:
    """Each note with why it waits, and with the note that approving it would replace."""
    waiting = _waiting(view)
    return Page(rows=[row_of(view, note) for note in waiting[part]], total=len(waiting))


def row_of(view: View, waiting: Note) -> Row:
    old = next(filter(view.is_served, view.notebooks[waiting.scope].under(waiting.key)), None)
    return Row(note=view.located(waiting), other=old and view.located(old), reason=_reason(view, waiting))


def decide_all(view: View, action: str, ids: Sequence[str], text: str | None) -> Changed:
    """`action` is approve or reject."""
    with writing(view) as transaction:
        return _decide(transaction, action, [_chosen(view, None, id)[0] for id in dict.fromkeys(ids)], text)


def clear_auto(view: View) -> Changed:
    if not any(note.auto for note in view.notes()):
        return Changed()
    with writing(view, need_on=False) as transaction:
        edits = [Edit(note, _overwritten(view, note)) for note in view.notes() if note.auto]
        return history.changed(transaction.commit("clear-auto", edits))


def _overwritten(view: View, note: Note) -> Note | None:
    """A person's correction in whose place this one stands. Without it, the note that both retire would be served."""
    if note.kind != "correction" or note.pending:
        return None
    changes = history.log(view, note.key, _MOST_CHANGES, 0).changes
    edits = (edit for change in changes if change.action == "auto-save" for edit in change.edits if edit.after)
    return next(
        (edit.before for edit in edits if edit.before and not edit.before.auto and edit.before.kind == note.kind), None
    )


def _waiting(view: View) -> list[Note]:
    """The newest first."""
    return sorted(view.notes("pending"), key=lambda note: note.updated, reverse=True)


def _reason(view: View, note: Note) -> str | None:
    if note.reason in REASONS:
        return REASONS[note.reason]
    if any(map(view.is_served, view.notebooks[note.scope].under(note.key))):
        return "It would change a note that you have."
    opposed = (each for each in search.nearest(view, note.text, 10) if contradicts(note.text, each.text))
    return next((f"It contradicts {rival.key}." for rival in opposed), _UNEXPLAINED if note.auto else None)


def _chosen(view: View, key: str | None, id: str | None) -> list[Note]:
    if id:
        if not (note := lookup.identified(view, id)).pending:
            raise NotewellError(
                "That note is not in the inbox any more.", "changed", remedy("{} lists what waits.", "review")
            )
        return [note]
    chosen = [note for note in _waiting(view) if not key or note.name[1] == normal_key(key)]
    if key and not chosen:
        raise NotewellError("Nothing in the inbox has that key.", "not_found", remedy("{} lists what waits.", "review"))
    return chosen


def _decide(transaction: Transaction, action: str, chosen: list[Note], text: str | None) -> Changed:
    if not chosen:
        return Changed()
    if action == "reject":
        return history.changed(transaction.commit("reject", [Edit(note, None) for note in chosen]))
    # Of several under one key, the newest is meant; the others go on waiting.
    newest = {note.name: note for note in sorted(chosen, key=lambda note: note.updated)}
    edits = [edit for note in newest.values() for edit in _approval(transaction.view, note, text)]
    return history.changed(transaction.commit("approve", edits))


def _approval(view: View, waiting: Note, text: str | None) -> list[Edit]:
    """Once approved it is a person's note, and replaces what its key holds as `remember --key` would."""
    if waiting.reason == SUSPECT and text is None:
        return [Edit(waiting, replace(waiting, pending=False, reason=None))]
    ending.check(text or "")
    text = waiting.text if text is None else save.admit(view.project, text, waiting.key)[0]
    # Only a correction retires a note of another scope.
    elsewhere = [each for each in view.notes("name = ?", waiting.name[1]) if each.scope != waiting.scope]
    kind = "correction" if waiting.auto and elsewhere else waiting.kind
    note = view.project.new_note(waiting.key, text, kind, waiting.scope, waiting)
    note = replace(note, session=waiting.session, branch=waiting.branch, quote=waiting.quote)
    held = [each for each in view.notebooks[note.scope].under(note.key) if not each.pending]
    gone = [each for each in held if note.kind != "correction" or each.kind == "correction"]
    return [Edit(waiting, note), *(Edit(each, None) for each in gone)]
