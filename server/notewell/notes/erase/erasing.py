"""Forgetting for good: from the notes, the journal, and everything else in the home folder that holds the text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from notewell.errors import NotewellError
from notewell.exchange.links import moves
from notewell.notes.changes import forget
from notewell.notes.erase import finding, leftovers, rekeying
from notewell.notes.erase.rekeying import Name
from notewell.notes.erase.wordings import with_earlier
from notewell.notes.format.keys import is_derived, normal_key, sha1
from notewell.notes.format.model import LINKED, Digest, Edit, Note
from notewell.notes.format.text import same_statement
from notewell.notes.index.notebook import Notebook, read_once
from notewell.notes.privacy.erased import SENTENCE_WORDS, Traces, with_hashes
from notewell.notes.privacy.recognised import ORDINARY, Followed
from notewell.notes.project import index_residue
from notewell.notes.project.transaction import Transaction, locked, writing
from notewell.notes.project.view import View
from notewell.notes.store import journal, last_undo, ledger, notices, secret_marks, state
from notewell.notes.store.boot_key import boot_key
from notewell.notes.store.files import delete
from notewell.notes.store.layout import Layout
from notewell.notes.store.scrubbing import Scrub, count_records, scrub_folder, scrub_journal
from notewell.notes.store.writing import Draft
from notewell.results import Forgotten, Scrubbed
from notewell.sessions.learning.redacting import still_ours
from notewell.sessions.record import upkeep
from notewell.sessions.record.files import FOREVER, Records
from notewell.sessions.record.reading import read_record
from notewell.telling.recall import lookup
from notewell.upgrades import session_files


def erase(view: View, query: str | None, every: bool, scope: str | None, id: str | None, dry_run: bool) -> Forgotten:
    """A query that no note matches is a session's id, or else the very text that is to go."""
    project, query = view.project, None if lookup.is_by_id(query, id) else (query or "").strip()
    if not project.folder.is_dir():
        raise forget.nothing_matches(view, query or "")
    with writing(view, need_on=False) as transaction:
        session_files.upgrade(project.internal)
        try:
            groups = finding.matches(view, query or "", scope) if id is None else [finding.identified(view, id, scope)]
        except NotewellError as error:
            if error.code != "not_found" or not index_residue.is_left(project):
                raise
            groups = []
        if not groups and index_residue.is_left(project, index_residue.NOTE) and not dry_run:
            index_residue.remove(view)
            project.warnings.append("No note matches now. An earlier erase that was cut short is complete.")
            left = _report_copies(view, project.folders.values(), project.without_erased)
            return Forgotten(status="erased", left=left)
        chosen = [note for group in groups for note in group]
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=chosen)
        chosen += finding.sentences_holding(view, chosen)
        reach = _reach(view, chosen) if chosen else None
        if reach and not dry_run:
            _to_trash(transaction, chosen, reach)
    if reach:
        return _erase_notes(view, chosen, reach, query, dry_run, is_own=True)
    if not query or scope not in (None, project.scope):
        raise forget.nothing_matches(view, query or "")
    if reply := erase_session(view, query, dry_run, is_own=True) or erase_text(view, query, dry_run, is_own=True):
        return reply
    raise NotewellError(
        "No note, session or record holds that, so nothing was erased. Check its spelling.", "not_found"
    )


def erase_as_elsewhere(view: View, notes: list[Note], keys: set[Name]) -> Forgotten:
    """For notes that were erased on another machine, and `keys` that were made of their words.

    Only an erase that `is_own` travels from here.
    """
    with writing(view) as transaction:
        chosen = [*notes, *finding.sentences_holding(view, notes)]
        _to_trash(transaction, chosen, reach := _reach(view, chosen, keys))
    return _erase_notes(view, chosen, reach, None, False, is_own=False)


class _Reach(NamedTuple):
    """The notes that must leave the history, their wordings, and the edits that give others new keys."""

    doomed: list[Note]
    quoted: list[str]
    rekeyed: list[Edit]


def _reach(view: View, chosen: list[Note], keys: Iterable[Name] = ()) -> _Reach:
    going, notebooks = {note.id for note in chosen}, [view.notebooks[each] for each in view.project.folders]
    staying = [note for note in view.notes() if note.scope not in LINKED and note.id not in going]
    doomed = with_earlier(chosen, notebooks, staying)
    spared = {note.text for note in staying} - {note.text for note in chosen}
    keys = {*keys, *rekeying.made_of(note for note in doomed if note.text not in spared)}
    keys -= rekeying.made_of(note for note in staying if rekeying.names_of(note) & keys)
    rekeyed = rekeying.edits(view, keys, staying)
    old_keys = [*(each.before for each in rekeyed if each.before), *rekeying.in_history(notebooks, keys)]
    return _Reach([*doomed, *old_keys], list(_wordings(doomed) - spared), rekeyed)


def _to_trash(transaction: Transaction, chosen: list[Note], reach: _Reach) -> None:
    """Until the last step the trash has the notes, so an erase that was cut short can be run again."""
    view, project = transaction.view, transaction.project
    present = {*filter(None, (view.by_id(each.id) for each in chosen if each.scope not in LINKED))}
    if edits := [Edit(note, None) for note in present] + reach.rekeyed:
        transaction.commit("forget", edits)
        rekeying.tell_other_machines(view, reach.rekeyed)
    for folder in {project.folders.get(note.scope, project.folder) for note in chosen}:
        _keep_out(folder, reach.quoted)


def _keep_out(folder: Path, texts: list[str]) -> None:
    state.update_own(folder, erased=with_hashes(state.read_own(folder).get("erased"), texts, boot_key))


def _erase_notes(
    view: View, chosen: list[Note], reach: _Reach, query: str | None, dry_run: bool, *, is_own: bool
) -> Forgotten:
    traces, names = Traces(reach.quoted), {note.name for note in chosen}
    earlier = {note.text: note for note in reach.doomed if note.name not in names and note.text in reach.quoted}
    removed = [*chosen, *(note for text, note in earlier.items() if all(text != each.text for each in chosen))]
    reply = replace(_mentions(view, traces), removed=[replace(note, front="") for note in removed])
    if dry_run:
        return reply
    folders = _scrub(view, reach.doomed, reach.quoted, traces, is_own=is_own)
    left = _report_leftovers(view, folders, chosen, traces)
    is_by_words = all(note.name[1] != normal_key(query or "") or is_derived(note.key, note.text) for note in chosen)
    if query and is_by_words and ((rest := _mentions(view, Traces([query]))).digests or rest.records):
        view.project.warnings.append(
            "The words that you found it by also stand in other sentences of past sessions, which were left alone. "
            "To erase them there too, run the same command again."
        )
    return replace(_erased(reply, traces), left=left)


def erase_text(view: View, text: str, dry_run: bool, *, is_own: bool, within_words: bool = True) -> Forgotten | None:
    project, traces = view.project, Traces([text], also_within_words=within_words)
    reply = _mentions(view, traces)
    if not (reply.digests or reply.records or index_residue.is_left(project)):
        return None
    if dry_run:
        return reply
    with writing(view, need_on=False):
        # The agent of a session that held it still knows it, and may say it again.
        records = project.records
        holding = (path for path in records.paths() if upkeep.count_lines([path], traces.scrub, traces.may_be_in))
        for session in {*(each.session for each in reply.digests), *(read_record(path).session for path in holding)}:
            followed = Followed(secret_marks.marks(project.internal, session), boot_key())
            secret_marks.add_marks(project.internal, session, [*filter(None, [followed.add(text, ORDINARY)])])
        if len(text.split()) >= SENTENCE_WORDS:
            _keep_out(project.folder, [text])
    folders = _scrub(view, [], [text], traces, is_own=is_own)
    return replace(_erased(reply, traces), left=_report_leftovers(view, folders, [], traces))


def erase_session(view: View, session: str, dry_run: bool, *, is_own: bool) -> Forgotten | None:
    """Its digest and its turns go. The notes that were learnt from it stay."""
    project, record = view.project, view.project.records.path(session)
    digests = [
        *filter(view.digests.is_own, view.digests.all_of(session)),
        *view.digests.discarded("session = ?", session),
    ]
    paths = [*project.internal.glob(f"sessions/{sha1(session, 20)}.*")]
    if not (records := len(paths) + len(read_record(record).turns)) and not digests:
        return None
    reply = Forgotten(status="planned", digests=digests, records=records)
    if dry_run:
        return reply
    with writing(view, need_on=False):
        index_residue.expect(project)
        ledger.note_erase(project.folder, [], [session], ledger.OF_SESSION, is_own=is_own)
        upkeep.seal(project.records, record)
        upkeep.replace_fingerprint(project.records, record, "erased")
        upkeep.expire(project.records, FOREVER, [record])
        for path in [*paths, *(Path(digest.path or "") for digest in digests)]:
            delete(path)
        _conclude(view)
    project.warnings += leftovers.in_the_remote(project)
    return replace(reply, status="erased", digests=[replace(each, topic="", summary="") for each in digests])


def of_a_copy(view: View, text: str, id: str | None, scope: str) -> Scrubbed:
    """Only an erase or a purge takes a note out of the history. A team has none, so its notes go by their words."""
    notebook = view.notebooks.get(scope) if scope in view.project.folders else None
    is_gone = id is not None and notebook is not None and not (notebook.has_had(id) or notebook.stating(text))
    return Scrubbed(text=view.project.without_erased(text), is_gone=is_gone)


def _digests_holding(view: View, traces: Traces) -> list[Digest]:
    digests = [*view.digests.newest_first("place = 'sessions'"), *view.digests.discarded()]
    return [each for each in digests if any(traces.scrub(text) != text for text in (each.topic, each.summary))]


def _mentions(view: View, traces: Traces) -> Forgotten:
    """Where a text stands outside the notes."""
    holding = _digests_holding(view, traces)
    folders = [*view.project.folders.values(), *moves.merged_folders(view.project)]
    turns = (
        upkeep.count_lines(Records(each / ".internal").paths(), traces.scrub, traces.may_be_in) for each in folders
    )
    return Forgotten(
        status="planned", digests=holding, records=sum(turns) + sum(count_records(each, traces) for each in folders)
    )


def _erased(planned: Forgotten, traces: Traces) -> Forgotten:
    digests = [
        replace(each, topic=traces.scrub(each.topic), summary=traces.scrub(each.summary)) for each in planned.digests
    ]
    return replace(planned, status="erased", digests=digests)


def _scrub(view: View, doomed: list[Note], quoted: list[str], traces: Traces, *, is_own: bool) -> list[Path]:
    """Returns the folders that it went through."""
    project, digests = view.project, _digests_holding(view, traces)
    # Their locks cannot be taken while ours are held, as their writers take them in the other order.
    others = _scrub_others(view, doomed, quoted, is_own=is_own)
    with writing(view, need_on=False):
        index_residue.expect(project, index_residue.NOTE if doomed else "")
        how = ledger.OF_TEXT if is_own and not doomed else ledger.OF_WORDS
        for scope, folder in project.folders.items():
            notes = [note for note in doomed if note.scope == scope and note.text in quoted]
            if notes or scope == project.scope:
                texts, sessions = (
                    {*quoted} - {note.text for note in doomed if note.scope == scope},
                    [each.session for each in digests],
                )
                ledger.note_erase(folder, notes, sessions, how, is_own=is_own, texts=texts)
        for digest in digests:
            upkeep.seal(project.records, project.records.path(digest.session))
        with still_ours(view, digests):
            for each in project.folders:
                _scrub_files(view.notebooks[each], doomed, traces, view.notes())
        _conclude(view)
    return [*project.folders.values(), *others]


def _conclude(view: View) -> None:
    project = view.project
    index_residue.remove(view)
    # The change that was last announced may itself have been erased from the journal.
    rank = max(view.last_rank(), notices.Told(project.internal).last_rank())
    last_undo.write(project.internal, last_undo.Mark("", rank, is_finished=True))
    project.runtime.announce(project.folder, action="erase")


def _report_leftovers(view: View, folders: list[Path], chosen: list[Note], traces: Traces) -> list[str]:
    warnings = view.project.warnings
    quoting = [note for note in finding.all_texts(view, traces.may_be_in) if traces.scrub(note.text) != note.text]
    if keys := [*dict.fromkeys(note.key for note in quoting)]:
        warnings.append(
            f"Other notes, or their history, share its wording, and were left alone: {', '.join(keys[:10])}"
        )
    left = _report_copies(view, folders, traces.scrub)
    warnings += leftovers.out_of_reach(view, chosen, traces)
    return left


def _report_copies(view: View, folders: Iterable[Path], scrub: Scrub) -> list[str]:
    left = leftovers.copies(folders, scrub)
    view.project.warnings += [f"{path} still holds its words. Edit or delete that file yourself." for path in left]
    return left


def _wordings(notes: Sequence[Note]) -> set[str]:
    """A note that was learnt is also there in the words that the user said it in."""
    return {text for note in notes for text in (note.text, note.quote) if text}


def _scrub_files(notebook: Notebook, doomed: Sequence[Note], traces: Traces, staying: Sequence[Note]) -> None:
    keys = {note.key for note in doomed} - {note.key for note in staying}
    session_files.upgrade(notebook.layout.internal)
    records = Records(notebook.layout.internal)
    for path in upkeep.scrub(records, records.paths(), traces.scrub, traces.may_be_in):
        upkeep.seal(records, path)
    scrub_folder(notebook.layout.folder, traces, keys, {note.mark for note in doomed})
    has_damage = bool(notebook.history.warnings())
    notebook.follow_journal(lambda: scrub_journal(notebook.layout.journal, doomed, traces.scrub, has_damage=has_damage))


def _stating(notes: Iterable[Note], texts: Sequence[str]) -> list[Note]:
    return [note for note in notes if any(same_statement(note.text, text) for text in texts)]


def _scrub_others(view: View, doomed: list[Note], quoted: list[str], *, is_own: bool) -> list[Path]:
    """Folders that were merged into this one hold copies, and are returned. Any project may quote a user note."""
    runtime, merged = view.project.runtime, moves.merged_folders(view.project)
    of_user = [note for note in doomed if note.scope == "user"]
    for path in {*merged, *(runtime.home.glob("memory/*/") if of_user else ())} - {view.project.folder}:
        if path.name.endswith(".purged"):
            continue
        with locked(runtime, path):
            notebook, there = read_once(Layout(path, "project")), of_user
            staying = notebook.select()
            if path in merged:
                # What was known here already may have had another key there, or other punctuation.
                copies = _stating(staying, quoted)
                staying = [note for note in staying if note not in copies]
                edits = (edit for change in journal.changes(notebook.layout.journal) for edit in change.edits)
                past = _stating((edit.before for edit in edits if edit.before), quoted)
                draft = Draft(notebook.layout, [Edit(note, None) for note in copies])
                draft.write()
                draft.delete_topics()
                there = with_earlier([*doomed, *copies, *past], [notebook], staying)
            ledger.note_erase(path, [], [], ledger.OF_WORDS, is_own=is_own, texts=quoted)
            _scrub_files(notebook, there, Traces([*quoted, *(note.text for note in there)]), staying)
            runtime.release(path)
            index_residue.delete_indexes(notebook.layout.internal)
            if (records := Records(notebook.layout.internal)).scrubbed.exists():
                index_residue.delete_indexes(records.folder)
    return [*merged]
