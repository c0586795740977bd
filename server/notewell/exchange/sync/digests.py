"""Merging digests. Each session has one, and its greatest version wins."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from notewell.exchange.files.batch import moment
from notewell.exchange.sync.snapshot import Snapshot
from notewell.notes.format.model import Digest, fingerprint, seconds_of, timestamp
from notewell.notes.format.text import one_line, visible
from notewell.notes.project import index_residue
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction
from notewell.notes.store.files import delete
from notewell.notes.store.identity import from_disk, repository_at
from notewell.notes.store.ledger import OF_WORDS, Ledger, Version
from notewell.sessions.learning.redacting import still_ours


def merge(
    transaction: Transaction, ledger: Ledger, snapshots: Sequence[Snapshot]
) -> tuple[dict[str, Digest], list[str]]:
    """Returns the digests that are here afterwards, by their sessions, and the sessions whose digests came."""
    here = _own(transaction)
    for session in here.keys() | ledger.digests.keys():
        if (mark := _mark(here.get(session))) != ledger.digests.get(session):
            ledger.set_digest(session, ledger.versions.get(session, Version()).next(), mark)
    newer: dict[str, tuple[Version, Snapshot]] = {}
    for snapshot in snapshots:
        for session, version in snapshot.versions.items():
            if version > (newer[session][0] if session in newer else ledger.versions.get(session, Version())):
                newer[session] = (version, snapshot)
    if not newer:
        return here, []
    if any(
        each.erases > ledger.versions[session].erases
        for session, (each, _) in newer.items()
        if session in ledger.versions
    ):
        index_residue.expect(transaction.project)
    came = _write(transaction, ledger, here, newer)
    if index_residue.is_left(transaction.project):
        index_residue.remove(transaction.view)
    here = _own(transaction)
    for session, (version, snapshot) in newer.items():
        summary = snapshot.digests[session].summary if session in snapshot.digests else ""
        # The machine that it came from may have yet to hear of an erase.
        is_erased = ledger.erases.keys() - snapshot.erases and transaction.project.without_erased(summary) != summary
        ledger.set_digest(session, version.next(OF_WORDS) if is_erased else version, _mark(here.get(session)))
    return here, came


def _own(transaction: Transaction) -> dict[str, Digest]:
    return {each.session: each for each in transaction.view.digests.newest_first("place = 'sessions'")}


def _write(
    transaction: Transaction, ledger: Ledger, here: dict[str, Digest], newer: dict[str, tuple[Version, Snapshot]]
) -> list[str]:
    project, view = transaction.project, transaction.view
    worktrees, last, coming, going = _worktrees(project), next(iter(here.values()), None), [], []
    for session, (version, snapshot) in newer.items():
        old, new = here.get(session), snapshot.digests.get(session)
        is_erased_from = version.erases > ledger.versions.get(session, Version()).erases
        if is_erased_from:
            for each in view.digests.discarded("session = ?", session):
                delete(Path(each.path or ""))
        if new and session == one_line(session, 128):
            topic, summary = project.filtered(new.topic), project.filtered(new.summary)
            worktree = old.worktree if old else worktrees.get(new.branch, worktrees[None])
            updated = _dated(new, snapshot, last)
            coming.append(replace(new, topic=topic, summary=summary, worktree=worktree, updated=updated))
        elif old and is_erased_from:
            delete(Path(old.path or ""))
            view.digests.is_current = False
        elif old:
            going.append(old)
    replaced = [here[each.session] for each in coming if each.session in here]
    with still_ours(view, replaced):
        transaction.add_digests(coming, replacing=replaced)
    transaction.discard_digests(going)
    return [each.session for each in coming]


def _dated(digest: Digest, snapshot: Snapshot, last: Digest | None) -> str:
    """No later than now. If it came after the `last` one here by the other machine's clock, it does by this one too."""
    updated = moment(digest.updated) or timestamp()
    if last and (theirs := snapshot.digests.get(last.session)) and theirs.updated < digest.updated:
        lead = (seconds_of(digest.updated) or 0) - (seconds_of(theirs.updated) or 0)
        # A second for each day keeps several in their order.
        return max(updated, timestamp((seconds_of(last.updated) or 0) + 0.001 + min(lead / 86400, 30)))
    return updated


def _worktrees(project: Project) -> dict[str | None, str | None]:
    """By branch, the worktree in which that work goes on here. Any other goes on in the main one, if there is one."""
    place = project.place
    found: dict[str | None, str | None] = {}
    for top in project.worktrees:
        if place and (each := repository_at(top)) and each.git_dir != each.worktree:
            found[each.branch] = "." if top == place.canonical else visible(from_disk(top))
    return {**found, None: "." if "." in found.values() else None}


def _mark(digest: Digest | None) -> str:
    return fingerprint(digest.topic, digest.summary, digest.updated)[:12] if digest else ""
