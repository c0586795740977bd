"""Finding one note, by its key or by its id."""

from collections.abc import Sequence

from notewell.errors import NotewellError, remedy
from notewell.notes.format.model import KINDS, Note
from notewell.notes.format.text import one_line
from notewell.notes.project.view import View


def resolve(view: View, key: str | None, scope: str | None = None, id: str | None = None) -> Note:
    """The note that an id names, or that a key stands for in the highest scope that has it."""
    if is_by_id(key, id):
        return identified(view, id or "", scope)
    for notebook in view.notebooks_in(scope):
        notes = [
            note
            for note in notebook.under(key or "") or notebook.under_shortened(key or "")
            if not note.pending and not view.is_retired(note)
        ]
        # A correction from an abandoned branch stands beside the note, and the key means the note.
        notes = [note for note in notes if note.id not in notebook.database.void] or notes
        if len(notes) > 1:
            raise ambiguous(notes)
        if notes:
            return notes[0]
    raise NotewellError("No note has that key.", "not_found", did_you_mean(view, key or ""))


def is_by_id(key: str | None, id: str | None) -> bool:
    if id is not None and key:
        raise NotewellError("Name the note by its key or by its id, not by both.", "invalid")
    if id is None and key is None:
        raise NotewellError("Name the note by its key or by its id.", "params")
    return id is not None


def identified(view: View, id: str, scope: str | None = None) -> Note:
    """The very note that has this id, even if it is retired or in the inbox."""
    for notebook in view.notebooks_in(scope):
        if notes := notebook.by_ids([id]):
            return notes[0]
    query = "SELECT 1 FROM edits WHERE id_before = ?"
    if any(view.notebooks[each].database.value(query, id) for each in view.project.folders):
        raise NotewellError("That note has changed or was forgotten since.", "changed", remedy("{} shows how.", "log"))
    raise NotewellError("No note has that id.", "not_found", remedy("{} lists the ids.", "show --json"))


def in_service(view: View, note: Note) -> Note:
    """An id can name a note that a key never would."""
    if note.pending:
        raise NotewellError("That note waits in the inbox.", "not_found", remedy("Decide on it with {}.", "review"))
    if view.is_retired(note):
        raise NotewellError("That note has been corrected since.", "changed", remedy("See {}.", f"get {note.key}"))
    return note


def ambiguous(notes: Sequence[Note]) -> NotewellError:
    listed = "; ".join(f'{note.file}: "{one_line(note.text, 80)}", id {note.id}' for note in notes[:10])
    return NotewellError(
        f"{len(notes)} notes have the key {notes[0].key} ({listed}).",
        "ambiguous",
        remedy("Name one with --id, or rename one with {}.", "edit"),
    )


def did_you_mean(view: View, key: str) -> str:
    guess = closest_key(view, key)
    return f"Did you mean {guess}?" if guess else remedy("{} lists the keys.", "show")


def closest_key(view: View, key: str) -> str | None:
    from rapidfuzz import fuzz, process

    keys = [each for notebook in view.notebooks.values() for each in notebook.keys("NOT pending")]
    guess = process.extractOne(key[:200].lower(), keys, scorer=fuzz.ratio, score_cutoff=70)
    return guess[0] if guess else None


def check_kind(kind: str | None) -> None:
    if kind is not None and kind not in KINDS:
        raise NotewellError(f"The kind must be one of {', '.join(KINDS)}.", "invalid")
