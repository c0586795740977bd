"""Going back over what a session has left, once one of its values has turned out to be a secret."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from notewell.notes.changes import history, inbox
from notewell.notes.format.model import Digest, Edit, Note, timestamp
from notewell.notes.privacy.recognised import certain, distinctive
from notewell.notes.project import index_residue
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction
from notewell.notes.project.view import View
from notewell.notes.store import journal, ledger, scrubbing, secret_marks
from notewell.notes.store.files import delete
from notewell.sessions.handoff import handoff
from notewell.sessions.learning.session_filter import Watch
from notewell.sessions.record import upkeep
from notewell.sessions.record.reading import Record, read_marks

_TOOL_SECONDS, _MOST_HEIRS, _MOST_LOOKED_AT = 86400, 20, 20


def go_back(transaction: Transaction, name: str) -> None:
    """It can be run again after a kill."""
    view, project = transaction.view, transaction.project
    marks = secret_marks.marks(project.internal, name)
    scrub, sure = Watch(project, distinctive(marks)).followed.scrub, Watch(project, certain(marks)).followed
    notes = _notes_holding(view, name, scrub)
    # A session that was told to continue this one has taken over its goal.
    heirs = [
        each.session for each in view.digests.newest_first(limit=_MOST_HEIRS) if scrub(each.summary) != each.summary
    ]
    if notes or heirs or view.digests.of(name) or view.digests.discarded("session = ?", name):
        index_residue.expect(project)
        delete(project.folder / "MEMORY.md")
    own = [each.session for each in view.digests.all_of(name) if scrub(each.summary) != each.summary]
    if own or heirs:
        ledger.note_erase(project.folder, [], [*own, *heirs], ledger.OF_WORDS, is_own=True)
    if notes:
        _withhold(transaction, [note for note in notes if sure.spans(f"{note.key} {note.text}")])
        for folder in project.folders.values():
            scrubbing.scrub_journal(folder / "journal.jsonl", [], scrub)
        view.refresh()
    upkeep.scrub(project.records, [project.records.path(name)], scrub)
    for session in {name, *heirs}:
        found = [*filter(view.digests.is_own, view.digests.all_of(session))]
        with still_ours(view, found):
            paths = [Path(each.path or "") for each in [*found, *view.digests.discarded("session = ?", session)]]
            scrubbing.scrub_digests(paths, scrub)


def catch_up(project: Project, path: Path, record: Record) -> bool:
    """Hooks run side by side, so an event may have been filtered before its session's secrets were known.

    That goes for the turns that are new, and for an answer that has overtaken its prompt. Returns whether any changed.
    """
    new = [number for number, turn in enumerate(record.turns) if not turn.outcome]
    if not (new and (followed := Watch.of(project, record.session).followed)):
        return False
    overtaking = [turn for turn in record.turns[: new[0]][-1:] if not turn.has_prompt]
    turns = {turn.id for turn in (*overtaking, *record.turns[new[0] :])}
    ids = [id for id, turn in record.turn_of.items() if turn.id in turns]
    changed = upkeep.scrub(project.records, [path], followed.scrub, lambda text: any(id in text for id in ids))
    if changed and overtaking:
        index_residue.expect(project)
    return bool(changed)


@contextmanager
def still_ours(view: View, digests: Sequence[Digest]) -> Iterator[None]:
    """Around a scrub of digests, which must not look as if a person had edited them."""
    records = view.project.records
    ours = {each for each in digests if handoff.is_ours(each, read_marks(records.path(each.session)))}
    yield
    view.digests.is_current = False
    # Looking for one session's lists the whole folder.
    if len(digests) > 10:
        view.digests.refresh()
    for before in digests:
        after = view.digests.of(before.session)
        if after and (mark := handoff.fingerprint(after)) != handoff.fingerprint(before):
            upkeep.replace_fingerprint(records, records.path(before.session), mark if before in ours else "edited")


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
