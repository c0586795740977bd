"""Merging one memory folder into another: its notes, history, digests, records and choices."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from notewell.exchange.files.adding import take_in
from notewell.exchange.files.batch import ImportBatch
from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import BY_HAND, Change, Digest, Edit, Note, seconds_of, timestamp
from notewell.notes.index.notebook import Notebook
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction
from notewell.notes.project.view import View
from notewell.notes.store import journal
from notewell.notes.store.files import make_folder, move, write_files
from notewell.notes.store.identity import on_disk
from notewell.sessions.record import upkeep
from notewell.sessions.record.files import Records
from notewell.upgrades import session_files


def take_content(transaction: Transaction, joining: Notebook, worktree: str, path: str) -> list[Note]:
    """Returns the notes that are new here. It can be run again after a crash.

    The other folder was made for `path`, and what it called "." is this project's `worktree`.
    """
    notes = _take_notes(transaction, joining)
    _take_history(transaction.view, joining)
    _take_digests(transaction, joining, worktree, path)
    _take_records(transaction.project, joining.layout.folder, worktree)
    return notes


def _take_notes(transaction: Transaction, joining: Notebook) -> list[Note]:
    notes = [replace(joining.with_front(note), file="") for note in joining.select()]
    # A note that was served must not count as known because the same awaits review here.
    same = (each for note in notes if not note.pending for each in transaction.view.own.stating(note.text))
    if waiting := {each for each in same if each.pending}:
        transaction.commit("link", [Edit(note, None) for note in waiting])
    # If a crash left a correction here alone, the note that it retires would find its key taken, and be served.
    uncorrected = [note for note in notes if note.kind != "correction" and not note.pending]
    batches = (ImportBatch("notewell", some) for some in (uncorrected, notes))
    return [note for batch in batches for note in take_in(transaction, batch, "link", "project", dry_run=False).notes]


def _take_digests(transaction: Transaction, joining: Notebook, worktree: str, path: str) -> None:
    def placed(digest: Digest) -> Digest:
        return replace(digest, worktree=worktree) if digest.worktree in (None, ".") and worktree != "." else digest

    held, new = {digest.session: digest for digest in transaction.view.digests.newest_first()}, []
    for digest in map(placed, joining.digests.newest_first()):
        if not (same := held.get(digest.session)):
            new.append(digest)
        elif (same.updated, same.summary) != (digest.updated, digest.summary):
            # Only one digest of a session is shown.
            new.append(replace(digest, session=f"{digest.session[:120]}-{sha1(path, 6)}"))
    transaction.add_digests(new)
    _take_discarded(transaction.view, map(placed, joining.digests.discarded()))


def _take_history(view: View, joining: Notebook) -> None:
    """The journal holds the trash and the earlier texts, so the two become one, in the order of time.

    The notes have come over already, and the caller holds the locks of both folders.
    """
    if edits := joining.outside_edits(even_emptied=True):
        journal.append(joining.layout.journal, Change(os.urandom(4).hex(), timestamp(), "edit", BY_HAND, tuple(edits)))
        joining.refresh()
    path = view.own.layout.journal
    lines = [(journal.parse(line), line.rstrip(b"\n") + b"\n") for line in journal.lines(path)]
    known = {change.id for change, _ in lines if change}
    ours: list[tuple[float, Change | bytes]] = [(_moment(change), line) for change, line in lines]
    new = [(_moment(change), change) for change in _as_here(view, joining) if change.id not in known]
    if new:
        journal.rewrite(path, (entry for _, entry in heapq.merge(ours, new, key=itemgetter(0))))
        view.refresh()


def _as_here(view: View, joining: Notebook) -> Iterator[Change]:
    """Its changes, such that they name each note as it is here, and take none away that is here."""

    @cache
    def here(note: Note | None) -> Note | None:
        if not note or note.scope != "project":
            return None
        same = view.own.stating(note.text)
        return max(same, key=lambda each: (each.id == note.id, not each.pending), default=None)

    for change in journal.changes(joining.layout.journal):
        sides = ((None if here(each.before) else each.before, here(each.after) or each.after) for each in change.edits)
        edits = tuple(Edit(before, after) for before, after in sides if before or after)
        if edits or change.digests:
            yield replace(change, edits=edits, origin=change.origin and view.project.folder.name)


def _moment(change: Change | None) -> float:
    """A damaged line has none, and stays where it is."""
    return (change.order or (seconds_of(change.time) or 0) * 1000) if change else 0


def _take_discarded(view: View, digests: Iterable[Digest]) -> None:
    """Puts the digests from another folder's trash in this one's, but for those that are in use here."""
    in_use = {digest_name(digest) for digest in view.digests.newest_first()}
    if new := {name: digest for digest in digests if (name := digest_name(digest)) not in in_use}:
        make_folder(view.digests.bin)
        write_files((view.digests.bin / on_disk(name), format_digest(digest).encode()) for name, digest in new.items())


def _take_records(project: Project, joining: Path, worktree: str) -> None:
    """Takes over another folder's `.internal`. `worktree` is this project's name for what that one called ".".

    Whatever holds the user's words is moved, since no limit on keeping them would reach a copy.
    """
    theirs, ours = joining / ".internal", project.internal
    project.runtime.release(theirs / "record")
    for each in (theirs, ours):
        session_files.upgrade(each)
    upkeep.merge(project.records, Records(theirs), worktree)
    # These are the sessions' receipts, and the marks of their secrets.
    for path in [*theirs.glob("sessions/*")]:
        make_folder(ours / "sessions")
        if not (ours / "sessions" / path.name).exists():
            move(path, ours / "sessions" / path.name)
    if (theirs / "synced.json").is_file() and not (ours / "synced.json").exists():
        make_folder(ours)
        write_files([(ours / "synced.json", (theirs / "synced.json").read_bytes())])


def combined_choices(joining: dict[str, Any], staying: dict[str, Any]) -> dict[str, object]:
    """Of two notewell.json files. Where both have made a choice, the memory that stays keeps its own."""
    choices: dict[str, object] = {}
    for name in ("settings", "erased", "kept_by", "imported_from", "promoted"):
        tables = [own[name] for own in (joining, staying) if isinstance(own.get(name), dict)]
        choices[name] = {key: value for table in tables for key, value in table.items()} or None
    for name in ("kept", "allowed", "left_out"):
        lists = [own[name] for own in (joining, staying) if isinstance(own.get(name), list)]
        choices[name] = sorted({str(item) for items in lists for item in items}) or None
    return choices | {name: staying.get(name, joining.get(name)) for name in ("rules", "codex")}
