"""What has come from another machine since a session had its index."""

from typing import NamedTuple

from notewell.notes.format.model import Note
from notewell.notes.format.text import one_line
from notewell.notes.index.database import LISTED
from notewell.notes.project.view import View
from notewell.notes.store import arrived
from notewell.telling.briefing.receipts import Told
from notewell.telling.recall.last_session import as_it_stands, last_sessions
from notewell.telling.recall.startup_index import digest_line, inert

_FIRST = ("correction", "constraint", "preference", "decision")
_DIGEST_BYTES = 1500


class Due(NamedTuple):
    """The `marks` count it as told, and the `withdrawn` are those of the session's notes that no longer hold."""

    notes: list[Note]
    lines: list[str]
    marks: list[str]
    withdrawn: list[str]


def since(view: View, told: Told) -> Due | None:
    project = view.project
    found = [
        each for each in arrived.since(project.internal, told.briefed) if f"arrived {each.time}" not in told.reminded
    ]
    if not found:
        return None
    marks, lines = [f"arrived {each.time}" for each in found], []
    served = {note.mark for note in view.served(f"key {LISTED}", [*told.given.values()])}
    if gone := {mark: key for mark, key in told.given.items() if mark not in served}:
        lines.append(
            inert(f"Disregard what you were told under these keys: {one_line(', '.join(gone.values()), 2000)}")
        )
    sessions = {session for each in found for session in each.sessions}
    for digest in (
        last_sessions(view, project.caller.session or "", project.worktree_name, project.branch) if sessions else ()
    ):
        if digest.session in sessions and (mark := f"handed {digest.session}") not in told.reminded:
            lines += ["The last session:", digest_line(*as_it_stands(view, digest), length=_DIGEST_BYTES)]
            marks.append(mark)
    notes = view.served(f"id {LISTED}", [id for each in found for id in each.notes])
    new = sorted(
        (note for note in notes if note.mark not in told.given), key=lambda note: (*_FIRST, note.kind).index(note.kind)
    )
    return Due(new, lines, marks, [*gone])
