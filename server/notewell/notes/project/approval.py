"""A change that a person must approve first. The approval holds for exactly those edits, and for no others."""

from collections.abc import Sequence

from notewell.errors import NotewellError
from notewell.notes.format.model import Edit, fingerprint
from notewell.notes.project.view import View


class UnapprovedError(NotewellError):
    """It has the change that would have been made, and the `mark` by which to approve it."""

    def __init__(self, edits: Sequence[Edit], sessions: Sequence[str], mark: str) -> None:
        super().__init__("Memory has changed since the user approved that, so nothing was done. Try again.", "changed")
        self.edits, self.sessions, self.mark = edits, sessions, mark


def require(view: View, edits: Sequence[Edit], sessions: Sequence[str]) -> None:
    if (approved := view.approved) is None:
        return
    # What would be refused is not asked about.
    for note in (edit.note for edit in edits):
        view.notebook(note.scope).layout.require_writable(note.file)
    # A correction leaves the notes that it retires in their files, but takes them out of service all the same.
    corrections = [edit.after for edit in edits if edit.after and edit.after.kind == "correction"]
    retired = (each for note in corrections for each in view.served("name = ?", note.name[1]))
    edits = [*edits, *(Edit(each, None) for each in retired)]
    sides = [f"{note.mark} {note.kind}" if note else "" for edit in edits for note in (edit.before, edit.after)]
    if (mark := fingerprint(*sides, *sessions)[:16]) != approved:
        raise UnapprovedError(edits, sessions, mark)
