"""Upgrading from release 0.2, which copied rules files: the copies that were never changed give way to the files.

Its notewell.json has in `imported_from`, for each file, a hash of each text that was taken from it.
"""

from contextlib import suppress

from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Edit, Note
from notewell.notes.format.text import outline
from notewell.notes.index.notebook import statement_of
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import journal


def give_way(view: View) -> None:
    """As one change, which the user is told of. If another writer is at work, a later call does it."""
    project = view.project
    with suppress(NotewellError, OSError), writing(view, timeout=0) as transaction:
        if not (project.place and {"imported_from", "imported"} & project.own.keys()):
            return
        project.rules_files.list_nested(20, is_due=True)
        record, files = project.own.get("imported_from"), project.rules_files.find()
        sources = record.items() if isinstance(record, dict) else ()
        hashes = {each for file, some in sources if project.rules_files.resolved(file) in files for each in some}
        if hashes:
            going, overruled = _sort(view, hashes)
            fields = {"rules": True, "left_out": sorted(map(statement_of, overruled)) or None}
            transaction.commit("link-rules", [Edit(note, None) for note in going], source="auto:upgrade", fields=fields)
        transaction.update_own("link", imported_from=None, imported=None)


def _sort(view: View, hashes: set[str]) -> tuple[list[Note], set[str]]:
    """The copies that can go; and the texts of those that the user forgot, reworded or corrected."""

    def is_copy(note: Note | None) -> bool:
        return bool(note and note.source.startswith("import") and sha1(outline(note.text), 10) in hashes)

    changed, gone = set[str](), set[str]()
    for change in journal.changes(view.own.layout.journal):
        for edit in change.edits:
            if edit.before and is_copy(edit.before) and change.action not in ("undo", "expire"):
                (changed if edit.after else gone).add(edit.before.text)
    copies = [note for note in view.notes("rank = 3") if note.scope == view.project.scope and is_copy(note)]
    retired = {note.text for note in copies if view.is_retired(note)}
    kept = {note.text for note in copies if note.pending or _was_kept(view, note)}
    going = [note for note in copies if note.text not in changed | retired | kept]
    return going, retired | ((changed | gone) - {note.text for note in copies})


def _was_kept(view: View, note: Note) -> bool:
    """Whether the user said that it holds although its file had dropped it."""
    files = view.project.own["imported_from"]
    return any(sha1(f"{note.mark} {file}", 12) in view.project.kept for file in files)
