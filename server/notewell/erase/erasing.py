"""Forgetting for good: from the notes, the journal, and everything else in the home folder that holds the text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from notewell.autosave import handoff
from notewell.changes import forget, trash
from notewell.erase import leftovers
from notewell.erase.wordings import with_earlier
from notewell.errors import NotewellError
from notewell.exchange import moves
from notewell.index.notebook import Notebook, read_once
from notewell.learning.findings import WORDS
from notewell.learning.likeness import is_verbatim
from notewell.notes.keys import is_derived, key_for, normal_key
from notewell.notes.model import CLAUDE, Edit, Note
from notewell.notes.text import same_statement
from notewell.notes.words import terms
from notewell.privacy.erased import Traces, with_hashes
from notewell.project import residue
from notewell.project.transaction import Transaction, locked, writing
from notewell.project.view import View
from notewell.recall import lookup
from notewell.results import Forgotten
from notewell.store import journal, state
from notewell.store.layout import Layout
from notewell.store.scrubbing import Scrub, scrub_folder, scrub_journal
from notewell.store.writing import Draft


def erase(view: View, query: str | None, every: bool, scope: str | None, id: str | None) -> Forgotten:
    """Until the last step the trash has the note, so an erase that was cut short can be run again."""
    project = view.project
    lookup.is_by_id(query, id)
    if not project.folder.is_dir():
        raise forget.nothing_matches(view, query or "")
    with writing(view, need_on=False) as transaction:
        try:
            groups = _matches(view, query or "", scope) if id is None else [_identified(view, id, scope)]
            if not groups:
                raise forget.nothing_matches(view, query or "")
        except NotewellError as error:
            if error.code != "not_found" or not residue.is_left(project):
                raise
            residue.remove(view)
            project.warnings.append("No note matches now. An earlier erase that was cut short is complete.")
            return Forgotten(
                status="erased", left=_report_copies(view, project.folders.values(), project.without_erased)
            )
        chosen = [note for group in groups for note in group]
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=chosen)
        chosen += _sentences_holding(view, chosen)
        doomed, quoted = _to_trash(transaction, chosen)
    # The words that it was found by may stand in a digest in another sentence.
    is_by_words = all(note.name[1] != normal_key(query or "") or is_derived(note.key, note.text) for note in chosen)
    everywhere = [*quoted, query] if query and is_by_words else quoted
    # Their locks cannot be taken while ours are held, as their writers take them in the other order.
    others = _scrub_others(view, doomed, everywhere)
    with writing(view, need_on=False):
        residue.expect(project)
        with handoff.still_ours(view):
            for each in project.folders:
                _scrub_files(view.notebooks[each], doomed, Traces(everywhere), view.notes())
        residue.remove(view)
    project.runtime.announce(project.folder, action="erase")
    left = _report_leftovers(view, [*project.folders.values(), *others], chosen, quoted, everywhere)
    names = {note.name for note in chosen}
    earlier = {note.text: note for note in doomed if note.name not in names and note.text in quoted}
    removed = [*chosen, *(note for text, note in earlier.items() if all(text != each.text for each in chosen))]
    return Forgotten(status="erased", removed=[replace(note, front="") for note in removed], left=left)


def _to_trash(transaction: Transaction, chosen: list[Note]) -> tuple[list[Note], list[str]]:
    """Returns all that must leave the history, and its wordings."""
    view, project = transaction.view, transaction.project
    rekeyed = _rekeyed(view, chosen)
    present = {*filter(None, (view.by_id(each.id) for each in chosen if each.scope != CLAUDE))}
    if edits := [Edit(note, None) for note in present] + rekeyed:
        transaction.commit("forget", edits)
    staying = [note for note in view.notes() if note.scope != CLAUDE]
    old_keys = [each.before for each in rekeyed if each.before]
    doomed = with_earlier(chosen, [view.notebooks[each] for each in project.folders], [*staying, *old_keys])
    spared = {note.text for note in staying} - {note.text for note in chosen}
    quoted = list(_wordings(doomed) - spared)
    for folder in {project.folders.get(note.scope, project.folder) for note in chosen}:
        state.update_own(folder, erased=with_hashes(state.read_own(folder).get("erased"), quoted))
    return [*doomed, *old_keys], quoted


def _report_leftovers(
    view: View, folders: list[Path], chosen: list[Note], quoted: list[str], everywhere: list[str]
) -> list[str]:
    traces, warnings = Traces(everywhere), view.project.warnings
    quoting = [note for note in _all_texts(view) if traces.scrub(note.text) != note.text]
    if keys := [*dict.fromkeys(note.key for note in quoting)]:
        warnings.append(
            f"Other notes, or their history, share its wording, and were left alone: {', '.join(keys[:10])}"
        )
    left = _report_copies(view, folders, Traces(quoted).scrub)
    warnings += leftovers.out_of_reach(view, chosen, traces)
    return left


def _report_copies(view: View, folders: Iterable[Path], scrub: Scrub) -> list[str]:
    left = leftovers.copies(folders, scrub)
    view.project.warnings += [f"{path} still holds its words. Edit or delete that file yourself." for path in left]
    return left


def _sentences_holding(view: View, chosen: list[Note]) -> list[Note]:
    """The notes, now or earlier, that are only a sentence of the user's with an erased text in it."""
    lines = (line for line in journal.lines(view.own.layout.journal) if f'"auto:{WORDS}'.encode() in line)
    notes = (edit.note for change in filter(None, map(journal.parse, lines)) for edit in change.edits)
    texts = [_spaced(note.text) for note in chosen if terms(note.text)]

    def holds_one(note: Note) -> bool:
        # Two or three words, such as "use pnpm", are also part of rules that say something else.
        is_rule = not note.pending and view.by_id(note.id) is not None
        return any(text in _spaced(note.text) and not (is_rule and 1 < len(text.split()) < 4) for text in texts)

    holding = (note for note in notes if is_verbatim(note) and holds_one(note))
    known = {note.mark for note in chosen}
    return [*{note.mark: note for note in holding if note.mark not in known}.values()]


def _spaced(text: str) -> str:
    return f" {' '.join(terms(text))} "


def _wordings(notes: Sequence[Note]) -> set[str]:
    """A note that was learnt is also there in the words that the user said it in."""
    return {text for note in notes for text in (note.text, note.quote) if text}


def _identified(view: View, id: str, scope: str | None) -> list[Note]:
    past = [*(note for note, _ in trash.trashed(view, "id = ?", id)), *trash.overwritten(view, "id_before = ?", id)]
    return past[:1] if past and not view.by_id(id) else forget.with_retired(view, lookup.identified(view, id, scope))


def _matches(view: View, query: str, scope: str | None) -> list[list[Note]]:
    """The inbox, the trash and the history count too. All that is or was under one key is one match."""

    def among(notes: list[Note]) -> list[Note]:
        return forget.select([note for note in notes if scope in (None, note.scope)], query)

    keyed = ("name = ?", normal_key(query.strip()))
    past = [*(note for note, _ in trash.trashed(view, *keyed)), *trash.overwritten(view, *keyed)]
    found = among([*view.notes(*keyed), *past]) if len(query.split()) == 1 else []
    found = found or among(_all_texts(view))
    is_served = {note: not note.pending and view.by_id(note.id) == note for note in found}
    groups = forget.grouped(view, [note for note in found if is_served[note]])
    for note in (note for note in found if not is_served[note]):
        if group := next((group for group in groups if group[0].name == note.name), None):
            group.append(note)
        else:
            groups.append([note])
    return groups


def _all_texts(view: View) -> list[Note]:
    """The notes that are there, and those of the history whose text none of them has."""
    past: dict[tuple[object, str], Note] = {}
    for folder in view.project.folders.values():
        for change in journal.changes(folder / "journal.jsonl"):
            past.update(((edit.before.name, edit.before.text), edit.before) for edit in change.edits if edit.before)
    notes = view.notes()
    live = {note.text for note in notes}
    return [*notes, *(note for note in past.values() if note.text not in live)]


def _rekeyed(view: View, chosen: list[Note]) -> list[Edit]:
    """A note that stays needs a new key if its own was made of the erased words."""
    edits = []
    derived = {
        note.name
        for note in chosen
        if is_derived(note.key, note.text) and note.scope in view.notebooks and note.scope != CLAUDE
    }
    for scope, key in derived:
        notebook = view.notebooks[scope]
        staying = [note for note in notebook.under(key) if note not in chosen]
        if staying and not any(is_derived(key, note.text) for note in staying):
            new = key_for(staying[-1].text, view)
            edits += [Edit(None, replace(notebook.with_front(note), key=new)) for note in staying]
            edits += [Edit(note, None) for note in staying]
    return edits


def _scrub_files(notebook: Notebook, doomed: Sequence[Note], traces: Traces, staying: Sequence[Note]) -> None:
    keys = {note.key for note in doomed} - {note.key for note in staying}
    scrub_folder(notebook.layout.folder, traces, keys, {note.mark for note in doomed})
    scrub_journal(notebook.layout.journal, doomed, traces.scrub, has_damage=bool(notebook.history.warnings()))


def _stating(notes: Iterable[Note], texts: Sequence[str]) -> list[Note]:
    return [note for note in notes if any(same_statement(note.text, text) for text in texts)]


def _scrub_others(view: View, doomed: list[Note], quoted: list[str]) -> list[Path]:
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
            _scrub_files(notebook, there, Traces([*quoted, *(note.text for note in there)]), staying)
            runtime.release(path)
            residue.delete_indexes(notebook.layout.internal)
    return [*merged]
