"""Moving what has outlived its retention to the trash."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.notes.model import Digest, Edit, Note, timestamp
from notewell.project.opening import Project


def expire(project: Project) -> None:
    """It does not wait for another writer: the next call tries again."""
    if project.enabled and (_old_notes(project) or _old_digests(project)):
        with suppress(NotewellError, OSError), project.writing(timeout=0.1):
            project.folder.digests.discard(_old_digests(project))
            project.folder.index_is_behind = True
            if notes := _old_notes(project):
                project.commit("expire", [Edit(note, None) for note in notes], source="retention")


def renewed(project: Project, note: Note) -> Note:
    """A note that is brought back starts its time anew, or it would go again at once."""
    return replace(note, updated=timestamp()) if note.updated < _cutoff(project, note.scope) else note


def restore_digest(project: Project, session: str) -> bool:
    digests = project.folder.digests
    is_back = digests.restore(session)
    if is_back and (digest := digests.of(session)) and digest.updated < _cutoff(project, "digests"):
        digests.write(replace(digest, updated=timestamp()))
    return is_back


def _old_notes(project: Project) -> list[Note]:
    found = []
    for scope, notebook in project.notebooks.items():
        if cutoff := _cutoff(project, scope):
            old = (note for note in notebook.notes.values() if note.updated < cutoff)
            # A correction stays for as long as the note that it retires does.
            found += [
                note
                for note in old
                if note.kind != "correction" or all(each.updated < cutoff for each in notebook.under(note.key))
            ]
    return found


def _old_digests(project: Project) -> list[Digest]:
    cutoff, digests = _cutoff(project, "digests"), project.folder.digests
    return [digest for path in digests.own() if (digest := digests.by_path[path]).updated < cutoff] if cutoff else []


def _cutoff(project: Project, what: str) -> str:
    seconds = project.settings.seconds(f"retention.{what}")
    return timestamp(max(time.time() - seconds, 0)) if seconds else ""
