"""A key that was made of an erased note's words must go too, from whichever notes have come to carry it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from notewell.notes.format.keys import disputed_key, is_derived, key_for, stems_of
from notewell.notes.format.model import LINKED, Edit, Note
from notewell.notes.index.notebook import Notebook
from notewell.notes.project.view import View
from notewell.notes.store import journal, ledger

# A scope and a key.
Name = tuple[str, str]


def names_of(note: Note) -> set[Name]:
    return {(note.scope, stem) for stem in stems_of(note.name[1])}


def made_of(notes: Iterable[Note]) -> set[Name]:
    """The keys that only repeat the start of these notes."""
    own = (note for note in notes if note.scope not in LINKED)
    return {name for note in own for name in names_of(note) if is_derived(name[1], note.text)}


def edits(view: View, keys: Collection[Name], staying: Sequence[Note]) -> list[Edit]:
    """Notes that shared a key still do, and rivals stay rivals."""
    found, taken, groups = list[Edit](), set[str](), dict[Name, list[Note]]()
    for note in (note for note in staying if not names_of(note).isdisjoint(keys)):
        groups.setdefault((note.scope, disputed_key(note.name[1])), []).append(note)
    for (scope, key), notes in sorted(groups.items()):
        taken.add(new := key_for(min(note.text for note in notes), view, taken))
        whole = map(view.notebooks[scope].with_front, notes)
        found += [Edit(None, replace(note, key=note.name[1].replace(key, new, 1))) for note in whole]
        found += [Edit(note, None) for note in notes]
    return found


def tell_other_machines(view: View, made: Sequence[Edit]) -> None:
    """These are still the same notes, so one that another machine has forgotten meanwhile must not come back."""
    for scope, folder in view.project.folders.items():
        old = (edit.before for edit in made if edit.before and edit.note.scope == scope)
        new = (edit.after for edit in made if edit.after and edit.note.scope == scope)
        marks = {
            before.id: mark
            for before, after in zip(old, new, strict=True)
            for mark in view.notebooks[scope].marks(
                "(name, text, kind) = (?, ?, ?)", after.name[1], after.text, after.kind
            )
        }
        ledger.note_moves(folder, marks)


def in_history(notebooks: Sequence[Notebook], keys: Collection[Name]) -> Iterator[Note]:
    for notebook in notebooks if keys else ():
        for change in journal.changes_where(notebook.layout.journal, lambda line: any(key in line for _, key in keys)):
            notes = (note for edit in change.edits for note in (edit.before, edit.after) if note)
            yield from (note for note in notes if not names_of(note).isdisjoint(keys))
