"""Sharing notes through Mem0. No lock is held while the network is used, and neither side loses a note."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from notewell.errors import NotewellError, remedy
from notewell.exchange.files import adding
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.mem0.server import Mem0, Remote, is_too_long
from notewell.notes.changes import trash
from notewell.notes.conflicts.claims import contradicts, rewords
from notewell.notes.format.keys import dotted_key_for, is_derived, key_for, numbered, sha1
from notewell.notes.format.model import Edit, Note
from notewell.notes.format.text import one_line, outline, same_statement
from notewell.notes.privacy import gate
from notewell.notes.privacy.secrets import REDACTED
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.notes.store import journal
from notewell.notes.store.files import make_folder, write_json
from notewell.notes.store.home import read_object
from notewell.notes.store.locks import file_lock
from notewell.notes.store.settings import parse_value
from notewell.results import Skipped, Synced
from notewell.telling.recall import search

_REPLACING = ("remember", "correct", "approve")


def sync(view: View, direction: str, namespace: str | None, scopes: Sequence[str], dry_run: bool) -> Synced:
    if direction not in ("push", "pull"):
        raise NotewellError("Say `sync push` or `sync pull`.", "invalid")
    project, settings = view.project, view.project.settings
    project.require_on()
    chosen = [view.notebook(scope.strip()).scope for scope in scopes or settings.text("sync.scopes").split(",")]
    name = str(parse_value("sync.namespace", namespace or settings.text("sync.namespace"), "project"))
    if not name:
        raise NotewellError(
            "No namespace is set.", "invalid", remedy("Name one first: {}.", "config sync.namespace NAME")
        )
    server = Mem0(settings.text("sync.host"), settings.text("sync.api"), name, project.variable)
    with file_lock(project.runtime.home / "locks" / f"{project.folder.name}.sync.lock", 5):
        remotes, is_cut = server.listing()
        reply = Synced(direction=direction, host=server.host, namespace=name, truncated=is_cut, dry_run=dry_run)
        if is_cut:
            reply.warnings.append(
                f"The server listed only {len(remotes):,} memories, and the namespace may hold more. "
                "Those are not pulled, and a push may repeat them. Share further notes in a new namespace."
            )
        if direction == "push":
            return _push(view, server, remotes, chosen, reply)
    batch = ImportBatch("mem0")
    for remote in remotes:
        fields = {name: remote.metadata.get(name) for name in ("key", "kind", "scope")}
        batch.add(f"memory {one_line(remote.id, 64)}", None, remote.text, fields)
    adding.screen(batch, project.progress, project.allowed, without_pii=settings.flag("privacy.pii"))
    with writing(view) as transaction:
        return _pull(transaction, batch, chosen, reply)


class _Ledger:
    """For each key, the mark of the text that we last sent to the namespace, or saw there."""

    def __init__(self, view: View, reply: Synced) -> None:
        self._path, self._where = view.project.internal / "synced.json", sha1(f"{reply.host} {reply.namespace}", 12)
        self._all: dict[str, Any] = {}
        with suppress(NotewellError):
            self._all = read_object(str(self._path), "")
        self._marks = self._all[self._where] if isinstance(self._all.get(self._where), dict) else {}

    def __contains__(self, note: Note) -> bool:
        return bool(self._marks.get(sha1(ascii(note.name), 8)) == note.mark)

    def add(self, note: Note) -> None:
        self._marks[sha1(ascii(note.name), 8)] = note.mark

    def save(self) -> None:
        make_folder(self._path.parent)
        write_json(self._path, {**self._all, self._where: self._marks})


def _push(view: View, server: Mem0, remotes: list[Remote], scopes: list[str], reply: Synced) -> Synced:
    view.refresh()
    ledger, notes = _Ledger(view, reply), [note for note in view.served() if note.scope in scopes]
    plan = _outgoing(view, notes, remotes, ledger, reply)
    reply = replace(reply, notes=[note for note, _ in plan], known=len(notes) - len(plan) - len(reply.skipped))
    if reply.dry_run:
        return reply
    sent: list[Note] = []
    try:
        for number, (note, remote) in enumerate(plan, 1):
            if reason := _send(server, note, remote):
                reply.skipped.append(Skipped(path=note.key, line=None, reason=reason))
            else:
                ledger.add(note)
                sent.append(note)
            view.project.progress("Sending notes", number, len(plan))
    except NotewellError as error:
        message = f"{error} {len(sent)} of {len(plan)} notes were sent; push again for the rest."
        raise NotewellError(message, error.code) from None
    finally:
        with suppress(OSError, NotewellError), writing(view):
            ledger.save()
    return replace(reply, notes=sent)


def _send(server: Mem0, note: Note, older: Remote | None) -> str | None:
    """Returns why the server would not take this one note."""
    metadata = {"key": note.key, "kind": note.kind, "scope": note.scope, "app": "notewell"}
    try:
        if older:
            server.update(older, note.text, metadata)
        else:
            server.add(note.text, metadata)
    except NotewellError as error:
        if not is_too_long(note.text, error):
            raise
        return (
            f"The server did not take it. With {len(note.text):,} characters, it may be too long for the server's "
            "embedding model. Shorten or split it, and push again."
        )
    return None


def _outgoing(
    view: View, notes: list[Note], remotes: list[Remote], ledger: _Ledger, reply: Synced
) -> list[tuple[Note, Remote | None]]:
    """Each note as it will be sent, with the older version of itself that it replaces."""
    stated: dict[str, list[str]] = {}
    keyed: dict[tuple[str, str], list[Remote]] = {}
    for remote in remotes:
        stated.setdefault(outline(remote.text), []).append(remote.text)
        keyed.setdefault((str(remote.metadata.get("scope")), str(remote.metadata.get("key"))), []).append(remote)
    replaced, plan, without_pii = _replaced(view), [], view.project.settings.flag("privacy.pii")
    for note in reversed(notes):
        try:
            text, key = gate.admit(note.text, note.key, without_pii=without_pii, allowed=view.project.allowed)
        except NotewellError as error:
            reply.skipped.append(Skipped(path=note.key, line=None, reason=str(error)))
            continue
        sent = replace(note, text=text, key=key or key_for(text))
        # Past the end of a listing that was cut short, only the ledger tells what is there.
        is_unlisted = reply.truncated and sent in ledger
        if is_unlisted or any(same_statement(text, each) for each in stated.get(outline(text), ())):
            ledger.add(sent)
            continue
        others = [(each, replace(sent, text=each.text)) for each in keyed.get(sent.name, [])]
        older = next((each for each, seen in others if seen in ledger and seen.mark in replaced), None)
        if not older and any(_is_same_note(sent, each.text) for each, _ in others):
            reason = "The server has another text under this key. Pull, and approve or edit it in the inbox."
            reply.skipped.append(Skipped(path=note.key, line=None, reason=reason))
        else:
            plan.append((sent, older))
    return plan


def _pull(transaction: Transaction, batch: ImportBatch, scopes: list[str], reply: Synced) -> Synced:
    view = transaction.view
    ledger, replaced, taken = _Ledger(view, reply), _replaced(view), {note.key for note in view.notes()}
    # What was forgotten or rejected here stays so. What an undo took back may come again.
    refused = {note.text for note, change in trash.trashed(view) if change.action not in ("undo", *_REPLACING)}
    edits: dict[str, Edit] = {}
    known = 0
    for found in (replace(note, scope=note.scope or scopes[0]) for note in batch.notes):
        if found.scope not in scopes:
            batch.skip(found.path or "", None, f"It is a {found.scope} note, and that scope is not synced.")
            continue
        notebook, text = view.notebook(found.scope), found.text
        marks = {replace(found, key=found.key or derive(text)).mark for derive in (key_for, dotted_key_for)}
        is_old = text in refused or (marks & replaced and (found in ledger or not found.key))
        is_here = text in edits or notebook.stating(text) or _is_masked(view, found)
        if found.key:
            ledger.add(found)
        if is_old or is_here or view.project.without_erased(text) != text:
            known += 1
            continue
        local = [
            note for note in notebook.under(found.key or "-") if view.is_served(note) and _is_same_note(note, text)
        ]
        key = local[0].key if local else numbered(found.key, taken) if found.key else key_for(text, taken)
        differs = bool(local) or any(contradicts(text, note.text) for note in search.nearest(view, text, 10))
        taken.add(key)
        note = view.project.new_note(key, text, found.kind, found.scope)
        edits[text] = Edit(None, replace(note, source=f"mem0:{reply.namespace}", branch=None, pending=differs))
    change = transaction.commit("pull", list(edits.values())) if edits and not reply.dry_run else None
    if not reply.dry_run:
        ledger.save()
    notes = [edit.note for edit in (change.edits if change else edits.values())]
    return replace(reply, notes=notes, known=known, skipped=batch.skipped, change=change.id if change else None)


def _replaced(view: View) -> set[str]:
    """The marks of the notes that a person here has given a successor."""
    changes = (
        change for folder in view.project.folders.values() for change in journal.changes(folder / "journal.jsonl")
    )
    edits = (edit for change in changes for edit in change.edits if change.action in _REPLACING or edit.after)
    notes = [*(edit.before for edit in edits if edit.before), *filter(view.is_retired, view.notes())]
    if view.project.settings.flag("privacy.pii"):
        notes = [replace(note, text=view.project.filtered(note.text)) for note in notes]
    return {note.mark for note in notes}


def _is_masked(view: View, found: Note) -> bool:
    """Whether it is a note of ours that went out with its personal data redacted."""
    return REDACTED in found.text and any(
        view.project.filtered(note.text) == found.text for note in search.nearest(view, found.text, 3)
    )


def _is_same_note(note: Note, text: str) -> bool:
    """Two machines can derive one key from two unrelated notes that start alike."""
    is_chance = is_derived(note.key, note.text) and is_derived(note.key, text)
    return not is_chance or contradicts(note.text, text) or rewords(note.text, text)
