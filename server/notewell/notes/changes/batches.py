"""One action on several notes, by their ids. It is one change, which happens whole or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from notewell.errors import NotewellError, remedy
from notewell.notes.changes import ending, forget, history, inbox, retention, save, trash
from notewell.notes.format.ending import parts_of
from notewell.notes.format.model import LINKED, Edit, Note
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.results import Changed
from notewell.telling.recall import lookup


class Batch(NamedTuple):
    ids: Sequence[str]
    sessions: Sequence[str]
    kind: str | None
    text: str | None


def apply(view: View, action: str, batch: Batch) -> Changed:
    actions: dict[str, Callable[[], Changed]] = {
        "forget": lambda: _forget(view, batch.ids, batch.sessions),
        "restore": lambda: _restore(view, batch.ids, batch.sessions),
        "approve": lambda: inbox.decide_all(view, action, batch.ids, batch.text),
        "reject": lambda: inbox.decide_all(view, action, batch.ids, batch.text),
        "kind": lambda: _change_kind(view, batch.ids, batch.kind),
        "edit": lambda: _rewrite(view, batch.ids[0], batch.text or ""),
    }
    if not (batch.ids or batch.sessions) or ((batch.text is not None or action == "edit") and len(batch.ids) != 1):
        raise NotewellError("Name the notes by their ids. A text goes with exactly one.", "invalid")
    if action not in actions:
        raise NotewellError(f"The action must be one of {', '.join(actions)}.", "invalid")
    return actions[action]()


def _forget(view: View, ids: Sequence[str], sessions: Sequence[str]) -> Changed:
    with writing(view, need_on=False) as transaction:
        notes = {each.id: each for id in ids for each in forget.with_retired(view, lookup.identified(view, id))}
        digests = [each for session in dict.fromkeys(sessions) for each in view.digests.all_of(session)]
        own = [*filter(view.digests.is_own, digests)]
        if {digest.session for digest in own} != {*sessions}:
            raise NotewellError("That digest is gone already, or is Kilo's. Nothing was forgotten.", "changed")
        return history.changed(forget.to_trash(transaction, notes.values(), own))


def _restore(view: View, ids: Sequence[str], sessions: Sequence[str]) -> Changed:
    with writing(view) as transaction:
        notes = {each.id: each for id in ids for each in trash.identified(view, id)}
        if not all(view.digests.discarded("session = ?", session) for session in sessions):
            raise NotewellError("That digest is back already.", "changed")
        change = transaction.commit("restore", trash.returning(view, [*notes.values()]), digests=sessions)
        for session in sessions:
            retention.restore_digest(transaction, session)
        return history.brought_back(view, change)


def _change_kind(view: View, ids: Sequence[str], kind: str | None) -> Changed:
    lookup.check_kind(kind)
    if kind is None or kind == "correction":
        raise NotewellError("Name the new kind.", "invalid", remedy("A correction is made with {}.", "correct"))
    with writing(view) as transaction:
        notes = [lookup.in_service(view, lookup.identified(view, id)) for id in dict.fromkeys(ids)]
        edits = [edit for note in notes if note.kind != kind for edit in _with_kind(view, note, kind)]
        return history.changed(transaction.commit("edit-kind", edits)) if edits else Changed()


def _rewrite(view: View, id: str, text: str) -> Changed:
    """The note keeps its key and its place. A linked one is only read, so it gets a correction."""
    old = lookup.identified(view, id)
    ending.check(text)
    if old.scope in LINKED:
        saved = save.correct_by_id(view, text, id, None)
        return Changed(change=saved.change, added=[saved.note], removed=saved.replaced)
    text = save.admit(view.project, text, old.key)[0]
    with writing(view) as transaction:
        old = lookup.in_service(view, lookup.identified(view, id))
        kind = old.kind if old.when else ending.kind_with(old, parts_of(text).when)
        new = ending.reworded(view.project, old, text, kind)
        return Changed() if text == old.text else history.changed(transaction.commit("rewrite", [Edit(old, new)]))


def _with_kind(view: View, note: Note, kind: str) -> list[Edit]:
    """A correction that becomes a plain note takes the place of the note that it retired."""
    notebook = view.notebooks[note.scope]
    notebook.layout.require_writable(note.file)
    retired = [each for each in forget.with_retired(view, note) if each.id != note.id]
    return [Edit(note, replace(note, kind=kind, file="", section="")), *(Edit(each, None) for each in retired)]
