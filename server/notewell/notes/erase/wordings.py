"""Every wording that a note has had, by the journal."""

from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, utils

from notewell.notes.format.model import Change, Note
from notewell.notes.index.notebook import Notebook
from notewell.notes.store import journal

_ALIKE, _VERY_ALIKE = 60, 75


def with_earlier(chosen: Sequence[Note], notebooks: Sequence[Notebook], staying: Sequence[Note]) -> list[Note]:
    """The notes, their copies in the history, what each of those replaced, and all texts of a key that is unused."""
    journals = [[*journal.lines(notebook.layout.journal)] for notebook in notebooks]
    kept, used = {note.mark for note in staying}, {note.name for note in staying}
    found: dict[str, Note] = {}
    new = [*chosen]
    while new := [*{note.mark: note for note in new if note.mark not in found and note.mark not in kept}.values()]:
        found.update((note.mark, note) for note in new)
        new = [note for lines in journals for note in _related(lines, new, {each.name for each in new} - used)]
    return [*found.values()]


def _related(lines: list[bytes], notes: list[Note], unused: set[tuple[str, str]]) -> Iterator[Note]:
    texts = {note.text for note in notes}
    may_hold_one = journal.mentioning([*texts, *(key for _, key in unused)])
    for number, line in enumerate(lines):
        if not (may_hold_one(line) and (change := journal.parse(line))):
            continue
        for edit in change.edits:
            sides = [note for note in (edit.before, edit.after) if note]
            yield from (note for note in sides if note.text in texts or note.name in unused)
            if edit.after and edit.after.text in texts:
                previous = journal.parse(lines[number - 1]) if number else None
                yield from [edit.before] if edit.before else _reworded(edit.after, change, previous)


def _reworded(note: Note, change: Change, previous: Change | None) -> Iterator[Note]:
    """A bullet without a key has a new one after a hand edit, so only its likeness tells which it was.

    It may have been cut in one save and typed anew in the next, but that takes a closer likeness.
    """
    changes = [each for each in (change, previous) if each and each.action == change.action == "edit"]
    gone = {edit.before: each for each in changes for edit in each.edits if edit.before and not edit.after}
    new = [edit.after for each in changes for edit in each.edits if edit.after and not edit.before]
    others = [each for each in new if all(each.text != old.text for old in gone)] or [note]
    for old in (each for each in gone if each.scope == note.scope):
        least = _ALIKE if gone[old] is change else _VERY_ALIKE
        # Of several lines that were edited at once, each has its own successor.
        if _likeness(old, note) >= max(least, *(_likeness(old, other) for other in others)):
            yield old


def _likeness(old: Note, new: Note) -> float:
    """One that only gained or lost words counts as very alike."""
    texts = [utils.default_process(each.text[:2000]) for each in (old, new)]
    is_within = fuzz.token_set_ratio(*texts) == 100 and min(each.count(" ") for each in texts) >= 2
    return max(fuzz.ratio(*texts), _VERY_ALIKE if is_within else 0)
