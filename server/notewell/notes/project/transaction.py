"""Changing a project. A transaction holds the locks, keeps the view up to date and announces what it did."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError, explain
from notewell.notes.format.digest import digest_name, format_digest, parse_digest
from notewell.notes.format.model import BY_HAND, Change, Digest, Edit, Note, timestamp
from notewell.notes.privacy.secrets import redact
from notewell.notes.project import approval
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.view import View
from notewell.notes.store import intent, journal, state, tidy_step
from notewell.notes.store.files import make_folder, move, sweep, write_files
from notewell.notes.store.identity import on_disk
from notewell.notes.store.locks import file_lock, kilo_lock
from notewell.notes.store.writing import Draft

LOCK_SECONDS = 40
_EDITOR_SECONDS = 1
# After these, a note cites what it did before.
_UNCHANGED_TEXTS = ("undo", "restore", "keep")
_swept: set[Path] = set()


@contextmanager
def locked(runtime: Runtime, folder: Path, timeout: float = LOCK_SECONDS) -> Iterator[None]:
    """Keeps other writers out of a memory folder. `writing` does that too, and is what most callers want."""
    with file_lock(runtime.home / "locks" / f"{folder.name}.lock", timeout):
        if folder not in _swept:
            _swept.add(folder)
            sweep(folder)
            sweep(folder / "topics")
        yield


@contextmanager
def writing(view: View, *, need_on: bool = True, timeout: float = LOCK_SECONDS) -> Iterator["Transaction"]:
    """Takes the locks, reads everything afresh, finishes what a killed writer left, and puts hand edits on record."""
    project = view.project
    if need_on:
        project.require_on()
    with ExitStack() as locks:
        for folder in project.folders.values():
            locks.enter_context(locked(project.runtime, folder, timeout))
            if folder == project.folder and project.kilo and project.kilo.is_dir():
                locks.enter_context(kilo_lock(project.kilo, timeout))
        if "user" in project.folders and not project.folders["user"].is_dir():
            state.create(project.folders["user"], None)
        _await_editors(view, min(timeout, _EDITOR_SECONDS))
        view.refresh()
        if need_on:
            project.require_on()
        transaction = Transaction(view)
        transaction.finish_interrupted()
        transaction.record_outside_edits()
        yield transaction


class Transaction:
    def __init__(self, view: View) -> None:
        self.view = view
        self.project = view.project

    def commit(
        self,
        action: str,
        edits: Sequence[Edit],
        *,
        undoes: str | None = None,
        source: str = "",
        digests: Sequence[str] = (),
        fields: Mapping[str, object] | None = None,
        id: str = "",
    ) -> Change:
        """Writes one change. `digests` names the sessions whose digests come or go with it.

        It sets the `fields` of notewell.json too, and undo puts them back.
        """
        project, caller = self.project, self.project.caller
        approval.require(self.view, edits, digests)
        if caller.source.startswith("tool") and not (source or digests):
            step = tidy_step.id_for(project.internal, caller.session, [edit.note.name[1] for edit in edits])
            action, id = ("tidy", step) if step else (action, id)
        # Whichever call takes a turn in, its notes are that turn's session's.
        author = edits[0].note if action == "auto-save" else None
        pairs = {name: [project.own.get(name), value] for name, value in (fields or {}).items()}
        change = replace(
            self._new_change(action, source or caller.source, id),
            session=author.session if author else caller.session,
            branch=author.branch if author else project.branch,
            undoes=undoes,
            digests=tuple(digests),
            origin=project.folder.name if len(project.folders) > 1 else None,
            fields={name: pair for name, pair in pairs.items() if pair[0] != pair[1]},
        )
        if action not in _UNCHANGED_TEXTS:
            edits = self._with_cites(edits)
        # Additions go first, so that a failure between two scopes leaves a copy too many rather than none.
        edits = sorted(edits, key=lambda edit: not edit.after)
        drafts = self._drafts(edits)
        change = replace(change, edits=tuple(edit for draft in drafts.values() for edit in draft.edits))
        intended = (edit for draft in drafts.values() for edit in draft.edits_with_fronts)
        intent.declare(project.internal, replace(change, edits=tuple(intended)))
        self._write(change, drafts)
        return change

    def finish_interrupted(self) -> None:
        """Makes the rest of a change whose writer was killed. Where that fails, its files count as edited by hand."""
        project, view = self.project, self.view
        if not intent.is_declared(project.internal):
            return
        with suppress(NotewellError, OSError):
            change = intent.read(project.internal)
            # Team notes differ by worktree, and this may be another.
            is_ours = change and all(edit.note.scope in project.folders for edit in change.edits)
            if change and is_ours and change.order >= view.last_rank():
                undone = [Edit(*sides) for edit in change.edits if any(sides := self._still_to_do(edit))]
                edits = (Edit(edit.before, edit.after and replace(edit.after, front="")) for edit in change.edits)
                self._write(replace(change, edits=tuple(edits)), self._drafts(undone))
        intent.clear(project.internal)

    def record_outside_edits(self, *, even_emptied: bool = False) -> None:
        for scope, folder in self.project.folders.items():
            notebook = self.view.notebooks[scope]
            if edits := self._with_cites(notebook.outside_edits(even_emptied=even_emptied)):
                journal.append(notebook.layout.journal, replace(self._new_change("edit", BY_HAND), edits=tuple(edits)))
                notebook.refresh()
                self.view.has_met_edits = True
                self.project.runtime.announce(folder, action="edit")

    def update_own(self, action: str, **fields: object) -> None:
        """Sets fields of notewell.json, or drops those given None."""
        state.create(self.project.folder, self.project.place)
        state.update_own(self.project.folder, **fields)
        self._after_switching(action)

    def update_state(self, action: str, **fields: bool) -> None:
        state.create(self.project.folder, self.project.place)
        state.update_state(self.project.folder, **fields)
        self._after_switching(action)

    def add_digests(self, digests: Sequence[Digest], replacing: Sequence[Digest] = ()) -> list[Digest]:
        """Returns them as they will be read."""
        folder, texts = self.view.digests.folder, [redact(format_digest(digest)) for digest in digests]
        new = {folder / on_disk(digest_name(each)): text.encode() for each, text in zip(digests, texts, strict=True)}
        old = [path for path in self._own_paths(replacing) if path not in new]
        if new:
            make_folder(folder)
            write_files([*new.items(), *((path, None) for path in old)])
            self._after_digests()
        return [parse_digest(text, "", 0) for text in texts]

    def discard_digests(self, digests: Sequence[Digest]) -> None:
        """Moves digests to the trash, except those in Kilo's folder."""
        self._move(self._own_paths(digests), self.view.digests.bin)

    def restore_digests(self, session: str) -> bool:
        paths = [Path(digest.path or "") for digest in self.view.digests.discarded("session = ?", session)]
        self._move(paths, self.view.digests.folder)
        return bool(paths)

    def _new_change(self, action: str, source: str, id: str = "") -> Change:
        order = max(int(time.time() * 1000), self.view.last_rank() + 1)
        return Change(id or new_id(), timestamp(), action, source, (), order=order)

    def _drafts(self, edits: Sequence[Edit]) -> dict[str, Draft]:
        by_scope: dict[str, list[Edit]] = {}
        for edit in edits:
            by_scope.setdefault(edit.note.scope, []).append(edit)
        return {scope: Draft(self.view.notebook(scope).layout, some) for scope, some in by_scope.items()}

    def _still_to_do(self, edit: Edit) -> tuple[Note | None, Note | None]:
        def held(note: Note | None) -> Note | None:
            found = note and self.view.by_id(note.id)
            return found if note and found and (found.kind, found.pending) == (note.kind, note.pending) else None

        before, after = held(edit.before), held(edit.after)
        return None if before == after else before, None if after else edit.after

    def _write(self, change: Change, drafts: dict[str, Draft]) -> None:
        """The files, the journal, and then the index, which reads both back."""
        project, view, unwritten = self.project, self.view, [*drafts]
        try:
            for scope, draft in drafts.items():
                draft.write()
                unwritten.remove(scope)
        except (NotewellError, OSError):
            if edits := tuple(edit for edit in change.edits if edit.note.scope not in unwritten):
                self._record(replace(change, edits=edits, digests=(), fields={}))
            intent.clear(project.internal)
            raise
        is_recorded = self._record(change)
        try:
            for draft in drafts.values():
                if is_recorded or not any(edit.before and edit.before.front for edit in draft.edits):
                    draft.delete_topics()
            if change.fields:
                self.update_own("link", **{name: after for name, (_, after) in change.fields.items()})
        finally:
            intent.clear(project.internal)
        for scope in {project.scope, *(edit.note.scope for edit in change.edits)}:
            view.notebooks[scope].refresh()
        view.has_changed = True

    def _record(self, change: Change) -> bool:
        """Team notes go in the project's journal. Returns whether every journal could be written to."""
        project, is_recorded = self.project, True
        journals: dict[str, list[Edit]] = {project.scope: []} if change.digests or change.fields else {}
        for edit in change.edits:
            scope = edit.note.scope if edit.note.scope in project.folders else project.scope
            journals.setdefault(scope, []).append(edit)
        for scope, edits in journals.items():
            folder = project.folders[scope]
            # A writer that was killed may have come this far.
            if self.view.notebooks[scope].history.last_rank() >= change.order:
                continue
            try:
                journal.append(folder / "journal.jsonl", replace(change, edits=tuple(edits)))
            except OSError as error:
                is_recorded = False
                project.warnings.append(f"The change is not in the journal, and may be incomplete. {explain(error)}")
            project.runtime.announce(folder, action=change.action, change=change.id, source=change.source)
        return is_recorded

    def _with_cites(self, edits: Sequence[Edit]) -> list[Edit]:
        new = [edit.after for edit in edits if edit.after and not edit.after.cites and edit.after.scope != "user"]
        if not (new and self.view.worktree):
            return [*edits]
        cites = self.view.worktree.cites_of([note.text for note in new], self.project.caller.cwd)
        cited = {id(note): replace(note, cites=found) for note, found in zip(new, cites, strict=True) if found}
        return [Edit(edit.before, cited.get(id(edit.after), edit.after)) for edit in edits]

    def _own_paths(self, digests: Sequence[Digest]) -> list[Path]:
        return [Path(digest.path) for digest in digests if digest.path and self.view.digests.is_own(digest)]

    def _move(self, paths: list[Path], folder: Path) -> None:
        for path in paths:
            make_folder(folder)
            move(path, folder / path.name)
        if paths:
            self._after_digests()

    def _after_digests(self) -> None:
        self.view.digests.is_current = False
        self.view.own.database.write(lambda: self.view.own.database.set("shown", None))
        self.view.has_changed = True
        self.project.runtime.announce(self.project.folder, action="digest")

    def _after_switching(self, action: str) -> None:
        self.view.refresh()
        self.project.runtime.announce(self.project.folder, action=action)


def new_id() -> str:
    return os.urandom(4).hex()


def _await_editors(view: View, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    files = [(layout, name) for layout in view.project.layouts() for name in layout.sources]
    while any(layout.is_being_saved(name) for layout, name in files) and time.monotonic() < deadline:
        time.sleep(0.02)
