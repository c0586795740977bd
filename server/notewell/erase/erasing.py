"""Forgetting for good: from the notes, the journal, and everything else in the home folder that holds the text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell.changes import forget, trash
from notewell.erase.scrubbing import scrub_folder
from notewell.errors import NotewellError
from notewell.exchange import kilo, moves
from notewell.index.notebook import Notebook, read_once
from notewell.learning.findings import WORDS
from notewell.learning.likeness import is_verbatim
from notewell.notes.keys import is_derived, key_for, normal_key
from notewell.notes.model import CLAUDE, Change, Edit, Note
from notewell.notes.words import terms
from notewell.privacy.erased import Traces, with_hashes
from notewell.project.transaction import locked, writing
from notewell.project.view import View
from notewell.recall import lookup
from notewell.results import Forgotten
from notewell.store import journal, state
from notewell.store.files import delete, read_text
from notewell.store.layout import Layout
from notewell.store.writing import Draft


def erase(view: View, query: str | None, every: bool, scope: str | None, id: str | None) -> Forgotten:
    project = view.project
    lookup.is_by_id(query, id)
    if not project.folder.is_dir():
        raise forget.nothing_matches(view, query or "")
    with writing(view, need_on=False) as transaction:
        groups = _matches(view, query or "", scope) if id is None else [_identified(view, id, scope)]
        chosen = [note for group in groups for note in group]
        if not groups:
            raise forget.nothing_matches(view, query or "")
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=chosen)
        chosen += _sentences_holding(view, chosen)
        for folder in {project.folders.get(note.scope, project.folder) for note in chosen}:
            state.update_own(folder, erased=with_hashes(state.read_own(folder).get("erased"), _wordings(chosen)))
        view.refresh()
        # The notes go first: if this is cut short, the trash still has them, and erasing can be run again.
        rekeyed = _rekeyed(view, chosen)
        present = {*filter(None, (view.by_id(each.id) for each in chosen if each.scope != CLAUDE))}
        if edits := [Edit(note, None) for note in present] + rekeyed:
            transaction.commit("forget", edits)
        journaled = [view.notebooks[each] for each in project.folders]
        staying = view.notes()
        doomed = _with_earlier_texts([*chosen, *(each.before for each in rekeyed if each.before)], journaled, staying)
        quoted = [*{*_wordings(doomed)} - {each.after.text for each in rekeyed if each.after}]
        # The words that it was found by may stand in a digest in another sentence.
        if query and all(note.name[1] != normal_key(query) or is_derived(note.key, note.text) for note in chosen):
            quoted.append(query)
        for notebook in journaled:
            _scrub_files(notebook, doomed, Traces(quoted), staying)
        for notebook in view.notebooks.values():
            notebook.scrub()
        _delete_indexes(project.internal, but=[notebook.database.shared.path for notebook in view.notebooks.values()])
    _scrub_others(view, doomed, quoted)
    project.warnings += _out_of_reach(view, chosen, Traces(quoted))
    project.runtime.announce(project.folder, action="erase")
    return Forgotten(status="erased", removed=[replace(note, front="") for note in chosen])


def _sentences_holding(view: View, chosen: list[Note]) -> list[Note]:
    """The notes, now or earlier, that are only a sentence of the user's with an erased text in it."""
    lines = (line for line in journal.lines(view.own.layout.journal) if f'"auto:{WORDS}'.encode() in line)
    notes = (edit.note for change in filter(None, map(journal.parse, lines)) for edit in change.edits)
    texts = [_spaced(note.text) for note in chosen if terms(note.text)]
    holding = (note for note in notes if is_verbatim(note) and any(text in _spaced(note.text) for text in texts))
    known = {note.mark for note in chosen}
    return [*{note.mark: note for note in holding if note.mark not in known}.values()]


def _spaced(text: str) -> str:
    return f" {' '.join(terms(text))} "


def _wordings(notes: Sequence[Note]) -> list[str]:
    """A note that was learnt is also there in the words that the user said it in."""
    return [text for note in notes for text in (note.text, note.quote) if text]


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
    for change in (
        change for folder in view.project.folders.values() for change in journal.changes(folder / "journal.jsonl")
    ):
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


def _with_earlier_texts(chosen: Sequence[Note], notebooks: list[Notebook], staying: Sequence[Note]) -> list[Note]:
    """The notes, their copies in the history, and all earlier texts of each key that held one and is now unused."""
    texts = {note.text for note in chosen}
    copies = [*chosen, *(note for note in _past(notebooks, [*texts]) if note.text in texts)]
    names = {note.name for note in copies} - {note.name for note in staying}
    earlier = (note for note in _past(notebooks, [note.key for note in copies]) if note.name in names)
    kept = {note.mark for note in staying}
    return [note for note in [*copies, *earlier] if note.mark not in kept]


def _past(notebooks: list[Notebook], words: list[str]) -> Iterator[Note]:
    """The notes of the changes that hold one of these keys or texts."""
    lines = (line for notebook in notebooks for line in journal.lines(notebook.layout.journal))
    changes = filter(None, map(journal.parse, filter(journal.mentioning(words), lines)))
    return (note for change in changes for edit in change.edits for note in (edit.before, edit.after) if note)


def _scrub_files(notebook: Notebook, doomed: Sequence[Note], traces: Traces, staying: Sequence[Note]) -> None:
    marks, path = {note.mark for note in doomed}, notebook.layout.journal
    may_hold_one = journal.mentioning([note.key for note in doomed])
    has_damage = bool(notebook.history.warnings())

    def scrubbed(note: Note | None) -> Note | None:
        if not note or note.mark in marks:
            return None
        return replace(note, quote=traces.scrub(note.quote)) if note.quote else note

    def kept() -> Iterator[Change | bytes]:
        for line in journal.lines(path):
            if not (has_damage or may_hold_one(line) or b'"quote": ' in line):
                yield line
            elif change := journal.parse(line):
                pairs = ([scrubbed(each.before), scrubbed(each.after)] for each in change.edits)
                if (edits := tuple(Edit(*pair) for pair in pairs if any(pair))) or change.digests:
                    yield replace(change, edits=edits)

    scrub_folder(path.parent, traces, {note.key for note in doomed} - {note.key for note in staying}, marks)
    if path.exists():
        journal.rewrite(path, kept())


def _scrub_others(view: View, doomed: list[Note], quoted: list[str]) -> None:
    """Folders that were merged into this one hold copies, and any project may have quoted a note of the user's."""
    runtime, merged = view.project.runtime, moves.merged_folders(view.project)
    of_user = [note for note in doomed if note.scope == "user"]
    for path in {*merged, *(runtime.home.glob("memory/*/") if of_user else ())} - {view.project.folder}:
        if path.name.endswith(".purged"):
            continue
        with locked(runtime, path):
            notebook, there = read_once(Layout(path, "project")), of_user
            staying = notebook.select()
            if path in merged:
                copies = [note for note in staying if note.text in quoted]
                staying = [note for note in staying if note.text not in quoted]
                draft = Draft(notebook.layout, [Edit(note, None) for note in copies])
                draft.write()
                draft.delete_topics()
                there = _with_earlier_texts([*doomed, *copies], [notebook], staying)
            _scrub_files(notebook, there, Traces([*quoted, *(note.text for note in there)]), staying)
            runtime.release(path)
            _delete_indexes(notebook.layout.internal)


def _delete_indexes(internal: Path, but: Sequence[Path] = ()) -> None:
    for path in internal.glob("*.db*"):
        if not any(path.name.startswith(kept.name) and path.parent == kept.parent for kept in but):
            delete(path)


def _out_of_reach(view: View, chosen: list[Note], traces: Traces) -> Iterator[str]:
    if quoting := [*dict.fromkeys(note.key for note in _all_texts(view) if traces.scrub(note.text) != note.text)]:
        yield f"Other notes, or their history, share its wording, and were left alone: {', '.join(quoting[:10])}"
    if any(note.scope == "team" for note in chosen):
        yield "If the team note was committed, git's history still has it."
    with suppress(OSError, NotewellError):
        if (
            view.project.place
            and traces.scrub(text := read_text(Path(view.project.place.worktree, "AGENTS.md"))) != text
        ):
            yield "AGENTS.md shares some of its wording, and was left alone."
    if theirs := view.project.kilo or kilo.find_folder(view.project):
        yield f"Kilo's own {'digests and index were' if view.project.kilo else 'memory was'} left alone: {theirs}"
    if view.project.claude:
        yield f"Claude Code's own memory was left alone, and is served without these words: {view.project.claude}"
    if (view.project.internal / "synced.json").exists():
        yield "If it was pushed to Mem0, delete it there too."
