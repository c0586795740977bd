"""Forgetting for good: from the notes, the journal, and everything else in the home folder that holds the text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell.changes import forget, history
from notewell.erase.scrubbing import scrub_folder
from notewell.errors import NotewellError
from notewell.exchange import kilo, moves
from notewell.index.vector_cache import VectorCache
from notewell.notes.keys import is_derived, key_for, normal_key
from notewell.notes.model import Change, Edit, Note
from notewell.privacy.erased import Traces, with_hashes
from notewell.project.opening import Project
from notewell.recall import meaning
from notewell.results import Forgotten
from notewell.store import state
from notewell.store.files import read_text
from notewell.store.folder import Folder


def erase(project: Project, query: str, every: bool, scope: str | None) -> Forgotten:
    if not _matches(project, query, scope):
        raise forget.nothing_matches(project, query)
    with project.writing(need_on=False):
        groups = _matches(project, query, scope)
        chosen = [note for group in groups for note in group]
        if not groups:
            raise forget.nothing_matches(project, query)
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=chosen)
        for folder in {project.folders.get(note.scope, project.folder) for note in chosen}:
            state.update_own(folder.path, erased=with_hashes(folder.own.get("erased"), [note.text for note in chosen]))
        # The notes go first: if this is cut short, the trash still has them, and erasing can be run again.
        edits = [Edit(note, None) for note in project.notes() if note in chosen]
        rekeyed = _rekeyed(project, chosen)
        if edits or rekeyed:
            project.commit("forget", edits + rekeyed)
        doomed = _with_earlier_texts(
            [*chosen, *(each.before for each in rekeyed if each.before)], history.changes(project), [*project.notes()]
        )
        quoted = [
            note.text for note in doomed if not any(each.after and each.after.text == note.text for each in rekeyed)
        ]
        # The words that it was found by may stand in a digest in another sentence.
        quoted += (
            [query]
            if all(note.name[1] != normal_key(query) or is_derived(note.key, note.text) for note in chosen)
            else []
        )
        for folder in project.folders.values():
            _scrub(folder, doomed, Traces(quoted), [*project.notes()])
        project.refresh()
        meaning.drop_unused_vectors(project)
    project.afterwards.append(lambda: _scrub_others(project, doomed, quoted))
    project.warnings += _out_of_reach(project, chosen, Traces(quoted))
    project.runtime.announce(project.folder.path, action="erase")
    return Forgotten(status="erased", removed=[replace(note, front="") for note in chosen])


def _matches(project: Project, query: str, scope: str | None) -> list[list[Note]]:
    """The inbox, the trash and the history count too. All that is or was under one key is one match."""
    live = {*project.notes()}
    pool = [*project.notes(), *(note for note, _ in history.trashed(project, overwritten=True))]
    found = forget.select([note for note in pool if scope in (None, note.scope)], query)
    groups = forget.grouped(project, [note for note in found if note in live and not note.pending])
    for note in (note for note in found if note not in live or note.pending):
        group = next((group for group in groups if group[0].name == note.name), None)
        group.append(note) if group else groups.append([note])
    return groups


def _rekeyed(project: Project, chosen: list[Note]) -> list[Edit]:
    """A note that stays needs a new key if its own was made of the erased words."""
    edits = []
    for scope, key in {
        note.name for note in chosen if is_derived(note.key, note.text) and note.scope in project.notebooks
    }:
        notebook = project.notebooks[scope]
        staying = [note for note in notebook.under(key) if note not in chosen]
        if staying and not any(is_derived(key, note.text) for note in staying):
            new = key_for(staying[-1].text, project)
            edits += [Edit(None, replace(note, key=new, front=notebook.front_of(note))) for note in staying]
            edits += [Edit(note, None) for note in staying]
    return edits


def _with_earlier_texts(chosen: Sequence[Note], changes: Sequence[Change], staying: Sequence[Note]) -> list[Note]:
    """Wherever the text has been, a key that no note is left under takes its history along."""
    past = [note for change in changes for edit in change.edits for note in (edit.before, edit.after) if note]
    texts = {note.text for note in chosen}
    copies = [*chosen, *(note for note in past if note.text in texts)]
    names, kept = {note.name for note in copies} - {note.name for note in staying}, {note.mark for note in staying}
    return [note for note in [*copies, *(note for note in past if note.name in names)] if note.mark not in kept]


def _scrub(folder: Folder, doomed: Sequence[Note], traces: Traces, staying: Sequence[Note]) -> None:
    marks = {note.mark for note in doomed}

    def changes() -> Iterator[Change]:
        for change in folder.journal.changes():
            pairs = [
                [note if note and note.mark not in marks else None for note in (edit.before, edit.after)]
                for edit in change.edits
            ]
            if (edits := tuple(Edit(*pair) for pair in pairs if any(pair))) or change.digests:
                yield replace(change, edits=edits)

    scrub_folder(folder.path, traces.scrub, {note.key for note in doomed} - {note.key for note in staying}, marks)
    folder.disputes.write(pair for pair in folder.disputes.pairs if not {pair[0][2], pair[1][2]} & marks)
    if folder.journal.path.exists():
        folder.journal.rewrite(list(changes()))
    folder.index_is_behind = True


def _scrub_others(project: Project, doomed: list[Note], quoted: list[str]) -> None:
    """Folders that were merged into this one hold copies, and any project may have quoted a note of the user's."""
    merged = moves.merged_folders(project)
    is_users = any(note.scope == "user" for note in doomed)
    for path in {*merged, *(project.runtime.home.glob("memory/*/") if is_users else ())}:
        folder, there = project.runtime.folder(path, "project"), [note for note in doomed if note.scope == "user"]
        if folder is not project.folder and not path.name.endswith(".purged"):
            with folder.mutex, folder.locked():
                folder.refresh()
                if path in merged:
                    copies = [note for note in folder.notebook.notes.values() if note.text in quoted]
                    folder.notebook.apply([Edit(note, None) for note in copies])
                    VectorCache(folder.internal).keep_only(())
                    there = _with_earlier_texts(
                        [*doomed, *copies], folder.journal.changes(), [*folder.notebook.notes.values()]
                    )
                _scrub(
                    folder, there, Traces([*quoted, *(note.text for note in there)]), [*folder.notebook.notes.values()]
                )


def _out_of_reach(project: Project, chosen: list[Note], traces: Traces) -> Iterator[str]:
    others = [*project.notes(), *(note for note, _ in history.trashed(project, overwritten=True))]
    if quoting := [*dict.fromkeys(note.key for note in others if traces.scrub(note.text) != note.text)]:
        yield f"Other notes, or their history, share its wording, and were left alone: {', '.join(quoting[:10])}"
    if any(note.scope == "team" for note in chosen):
        yield "If the team note was committed, git's history still has it."
    with suppress(OSError, NotewellError):
        if project.place and traces.scrub(text := read_text(Path(project.place.worktree, "AGENTS.md"))) != text:
            yield "AGENTS.md shares some of its wording, and was left alone."
    if theirs := project.folder.kilo or kilo.find_folder(project):
        yield f"Kilo's own {'digests and index were' if project.folder.kilo else 'memory was'} left alone: {theirs}"
    if (project.folder.internal / "synced.json").exists():
        yield "If it was pushed to Mem0, delete it there too."
