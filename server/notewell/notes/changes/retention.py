"""Moving what has outlived its retention to the trash."""

import time
from contextlib import suppress
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.notes.format.model import SCOPES, Digest, Edit, Note, timestamp
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View


def expire(view: View) -> None:
    """It does not wait for another writer: the next call tries again."""
    if _old_notes(view) or _old_digests(view):
        with suppress(NotewellError, OSError), writing(view, timeout=0.1) as transaction:
            transaction.discard_digests(_old_digests(view))
            if notes := _old_notes(view):
                transaction.commit("expire", [Edit(note, None) for note in notes], source="retention")


def renewed(project: Project, note: Note) -> Note:
    """A note that is brought back starts its time anew, or it would go again at once."""
    return replace(note, updated=timestamp()) if note.updated < _cutoff(project, note.scope) else note


def restore_digest(transaction: Transaction, session: str) -> bool:
    is_back = transaction.restore_digests(session)
    digest = transaction.view.digests.of(session)
    if is_back and digest and digest.updated < _cutoff(transaction.project, "digests"):
        transaction.add_digests([replace(digest, updated=timestamp())], replacing=[digest])
    return is_back


def _old_notes(view: View) -> list[Note]:
    # A correction stays for as long as the note that it retires does.
    is_old = "updated < ?1 AND (kind != 'correction' OR name NOT IN (SELECT name FROM notes WHERE updated >= ?1))"
    cutoffs = {notebook: _cutoff(view.project, scope) for scope, notebook in view.notebooks.items() if scope in SCOPES}
    return [note for notebook, cutoff in cutoffs.items() if cutoff for note in notebook.select(is_old, cutoff)]


def _old_digests(view: View) -> list[Digest]:
    cutoff = _cutoff(view.project, "digests")
    return view.digests.newest_first("place = 'sessions' AND updated < ?", cutoff) if cutoff else []


def _cutoff(project: Project, what: str) -> str:
    seconds = project.settings.seconds(f"retention.{what}")
    return timestamp(max(time.time() - seconds, 0)) if seconds else ""
