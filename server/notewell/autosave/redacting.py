"""Going back over what a session has left, once one of its values has turned out to be a secret."""

import time
from dataclasses import replace
from pathlib import Path

from notewell.autosave import handoff
from notewell.autosave.sessions import read_session, write_session
from notewell.autosave.watch import Watch
from notewell.learning import news
from notewell.notes.keys import is_derived, key_for
from notewell.notes.model import Edit, Note, timestamp
from notewell.privacy.followed import distinctive
from notewell.project import residue
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.store import journal, scrubbing, watched
from notewell.store.files import delete
from notewell.store.said import Said

_TOOL_SECONDS, _MOST_HEIRS = 86400, 20


def go_back(transaction: Transaction, name: str) -> None:
    """It can be run again after a kill."""
    view, project = transaction.view, transaction.project
    watch = Watch(project, distinctive(watched.marks(project.internal, name)))
    scrub = watch.followed.scrub
    notes = _notes_holding(view, name, scrub)
    # A session that was told to continue this one has taken over its goal.
    heirs = [
        each.session for each in view.digests.newest_first(limit=_MOST_HEIRS) if scrub(each.summary) != each.summary
    ]
    if notes or heirs or view.digests.of(name) or view.digests.discarded("session = ?", name):
        residue.expect(project)
        delete(project.folder / "MEMORY.md")
    if notes:
        _redact_notes(transaction, notes, scrub)
    for session in {name, *heirs}:
        _redact_session(transaction, session, watch)
    scrubbing.scrub_queue(project.folder, scrub, name)
    said = Said(project.internal)
    if holding := {each.text for each in said.of(name) if scrub(each.text) != each.text}:
        said.drop(holding.__contains__)


def _redact_session(transaction: Transaction, name: str, watch: Watch) -> None:
    digests, session = transaction.view.digests, read_session(transaction.project.internal, name)
    found = [each for each in digests.all_of(name) if digests.is_own(each)] + digests.discarded("session = ?", name)
    if (clean := watch.scrubbed(session)) != session:
        if digests.of(name):
            handoff.write(transaction, clean, keeps_its_date=True)
        write_session(transaction.project.internal, clean)
    # This reaches the digests that were edited or thrown away.
    scrubbing.scrub_digests([Path(each.path) for each in found if each.path], watch.followed.scrub)
    digests.is_current = False


def _notes_holding(view: View, session: str, scrub: scrubbing.Scrub) -> list[Note]:
    """Those that the session saved, in any state. Few agents tell a tool whose call it is, so the last day's count."""
    may_name_it, since = journal.mentioning([session]), timestamp(time.time() - _TOOL_SECONDS)
    lines = (line for folder in view.project.folders.values() for line in journal.lines(folder / "journal.jsonl"))
    changes = filter(
        None, map(journal.parse, (line for line in lines if may_name_it(line) or b'"source": "tool' in line))
    )
    saved = (edit.after for change in changes for edit in change.edits if edit.after)
    notes = (
        each for each in saved if each.session == session or (each.source.startswith("tool") and each.updated > since)
    )
    return [note for note in notes if any(scrub(each) != each for each in (note.key, note.text, note.quote or ""))]


def _redact_notes(transaction: Transaction, notes: list[Note], scrub: scrubbing.Scrub) -> None:
    view, edits = transaction.view, list[Edit]()
    doomed = [note for note in notes if scrub(note.text) != note.text or scrub(note.key) != note.key]
    for note in dict.fromkeys(filter(None, (view.by_id(each.id) for each in doomed))):
        text = scrub(note.text)
        is_named = scrub(note.key) == note.key and not is_derived(note.key, note.text)
        key = note.key if is_named else key_for(text, view, [edit.note.key for edit in edits])
        edits.append(Edit(note, replace(view.notebooks[note.scope].with_front(note), key=key, text=text)))
    if edits:
        # Added and removed apart, as a topic's file has the name of its key.
        apart = [each for edit in edits for each in (Edit(edit.before, None), Edit(None, edit.after))]
        transaction.commit("redact", apart, source="auto")
        news.add_problem(view.project, "A note of this session held a secret. It now has [redacted] in its place.")
    keys, marks = {note.key for note in doomed if note.key not in view}, {note.mark for note in doomed}
    for folder in view.project.folders.values():
        scrubbing.scrub_receipts(folder, keys, marks)
        scrubbing.scrub_journal(folder / "journal.jsonl", doomed, scrub)
    view.refresh()
