"""Which notes an erase means: those that are there, and those in the inbox, the trash and the history."""

import re
from collections.abc import Callable

from notewell.notes.changes import forget, trash
from notewell.notes.format.keys import normal_key
from notewell.notes.format.model import Note
from notewell.notes.format.words import terms
from notewell.notes.privacy.erased import UNMISTAKABLE
from notewell.notes.project.view import View
from notewell.notes.store import journal
from notewell.sessions.learning.saving import is_verbatim
from notewell.telling.recall import lookup


def sentences_holding(view: View, chosen: list[Note]) -> list[Note]:
    """The automatic notes, now or earlier, that are an erased text, or a sentence of the user's with one in it."""
    lines = (line for line in journal.lines(view.own.layout.journal) if b'"source": "auto:' in line)
    notes = (edit.note for change in filter(None, map(journal.parse, lines)) for edit in change.edits)
    texts = [_spaced(note.text) for note in chosen if terms(note.text)]

    def holds_one(note: Note) -> bool:
        # Two or three words, such as "use pnpm", are also part of rules that say something else.
        is_rule = not note.pending and view.by_id(note.id) is not None
        return any(text in _spaced(note.text) and not (is_rule and 1 < len(text.split()) < 4) for text in texts)

    holding = (
        note for note in notes if (is_verbatim(note) and holds_one(note)) or (note.auto and _spaced(note.text) in texts)
    )
    known = {note.mark for note in chosen}
    return [*{note.mark: note for note in holding if note.mark not in known}.values()]


def _spaced(text: str) -> str:
    return f" {' '.join(terms(text))} "


def identified(view: View, id: str, scope: str | None) -> list[Note]:
    past = [*(note for note, _ in trash.trashed(view, "id = ?", id)), *trash.overwritten(view, "id_before = ?", id)]
    return past[:1] if past and not view.by_id(id) else forget.with_retired(view, lookup.identified(view, id, scope))


def matches(view: View, query: str, scope: str | None) -> list[list[Note]]:
    """The inbox, the trash and the history count too. All that is or was under one key is one match."""

    def among(notes: list[Note]) -> list[Note]:
        return forget.select([note for note in notes if scope in (None, note.scope)], query)

    keyed = ("name = ?", normal_key(query.strip()))
    past = [*(note for note, _ in trash.trashed(view, *keyed)), *trash.overwritten(view, *keyed)]
    found = among([*view.notes(*keyed), *past]) if len(query.split()) == 1 else []
    found = found or among(all_texts(view)) or _quoting(view, query, scope)
    is_served = {note: not note.pending and view.by_id(note.id) == note for note in found}
    groups = forget.grouped(view, [note for note in found if is_served[note]])
    for note in (note for note in found if not is_served[note]):
        if group := next((group for group in groups if group[0].name == note.name), None):
            group.append(note)
        else:
            groups.append([note])
    return groups


def all_texts(view: View, may_hold: Callable[[str], bool] = bool) -> list[Note]:
    """The notes that are there, and those of the history whose text none of them has. `may_hold` sifts its lines."""
    past: dict[tuple[object, str], Note] = {}
    for folder in view.project.folders.values():
        for change in journal.changes_where(folder / "journal.jsonl", may_hold):
            past.update(((edit.before.name, edit.before.text), edit.before) for edit in change.edits if edit.before)
    notes = view.notes()
    live = {note.text for note in notes}
    return [*notes, *(note for note in past.values() if note.text not in live)]


def _quoting(view: View, query: str, scope: str | None) -> list[Note]:
    """Those that have it inside a longer word, as a command has its password."""
    text = query.strip().casefold()
    word = max(re.findall(r"\w+", text), key=len, default="")
    notes = all_texts(view, lambda line: word in line.casefold()) if len(text) >= UNMISTAKABLE else []
    return [note for note in notes if scope in (None, note.scope) and text in note.text.casefold()]
