"""Going back over what a session has left, once one of its values has turned out to be a secret."""

import time
from dataclasses import replace
from pathlib import Path

from notewell.autosave import handoff
from notewell.autosave.sessions import read_session, write_session
from notewell.autosave.watch import Watch
from notewell.changes import history
from notewell.learning import inbox
from notewell.notes.model import Edit, Note, timestamp
from notewell.privacy.followed import certain, distinctive
from notewell.project import residue
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.store import journal, scrubbing, watched
from notewell.store.files import delete
from notewell.store.said import Said

_TOOL_SECONDS, _MOST_HEIRS, _MOST_LOOKED_AT = 86400, 20, 20


def go_back(transaction: Transaction, name: str) -> None:
    """It can be run again after a kill."""
    view, project = transaction.view, transaction.project
    marks = watched.marks(project.internal, name)
    watch, sure = Watch(project, distinctive(marks)), Watch(project, certain(marks)).followed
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
        _withhold(transaction, [note for note in notes if sure.spans(f"{note.key} {note.text}")])
        for folder in project.folders.values():
            scrubbing.scrub_journal(folder / "journal.jsonl", [], scrub)
        view.refresh()
    for session in {name, *heirs}:
        _redact_session(transaction, session, watch)
    scrubbing.scrub_queue(project.folder, scrub, name)
    said = Said(project.internal)
    if holding := {each.text for each in said.of(name) if scrub(each.text) != each.text}:
        said.drop(lambda saying: saying.text in holding)


def _redact_session(transaction: Transaction, name: str, watch: Watch) -> None:
    digests, session = transaction.view.digests, read_session(transaction.project.internal, name)
    found = [each for each in digests.all_of(name) if digests.is_own(each)] + digests.discarded("session = ?", name)
    if (clean := watch.scrubbed(session)) != session:
        if digests.of(name):
            handoff.write(transaction, clean, keeps_its_date=True)
        # With the rest of a turn at hand, its fingerprint would confirm a guess.
        write_session(transaction.project.internal, replace(clean, captured=[]))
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


def _withhold(transaction: Transaction, notes: list[Note]) -> None:
    """The alarm may be false, so the notes go to the inbox whole, and the user is asked."""
    view = transaction.view
    holding = (view.by_id(each.id) for each in notes)
    served = [note for note in dict.fromkeys(filter(None, holding)) if not (note.pending or _was_approved(view, note))]
    if served:
        edits = [Edit(note, replace(note, pending=True, reason=inbox.SUSPECT)) for note in served]
        transaction.commit("withhold", edits, source="auto")


def _was_approved(view: View, note: Note) -> bool:
    """Whether it has been withheld before, and the user has put it back."""
    changes = history.log(view, note.key, _MOST_LOOKED_AT, 0).changes
    return any(edit.note.text == note.text for each in changes if each.action == "withhold" for edit in each.edits)
