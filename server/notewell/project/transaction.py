"""Changing a project. A transaction holds the locks, keeps the view up to date and announces what it did."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from notewell.errors import explain
from notewell.notes.digest import digest_name, format_digest
from notewell.notes.model import BY_HAND, Change, Digest, Edit, timestamp
from notewell.privacy.secrets import redact
from notewell.project import approval
from notewell.project.runtime import Runtime
from notewell.project.view import View
from notewell.store import journal, state
from notewell.store.files import make_folder, move, sweep, write_files
from notewell.store.identity import on_disk
from notewell.store.locks import file_lock, kilo_lock
from notewell.store.writing import Draft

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
    """Takes the locks, reads everything afresh, and puts hand edits on record."""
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
    ) -> Change:
        """Writes one change. `digests` names the sessions whose digests come or go with it."""
        project, view = self.project, self.view
        approval.require(view, edits, digests)
        # Whichever call takes a turn in, its notes are that turn's session's.
        author = edits[0].note if action == "auto-save" else None
        change = replace(
            self._new_change(action, source or project.caller.source),
            session=author.session if author else project.caller.session,
            branch=author.branch if author else project.branch,
            undoes=undoes,
            digests=tuple(digests),
            origin=project.folder.name if len(project.folders) > 1 else None,
        )
        if action not in _UNCHANGED_TEXTS:
            edits = self._with_cites(edits)
        by_scope: dict[str, list[Edit]] = {}
        # Additions go first, so that a failure between two scopes leaves a copy too many rather than none.
        for edit in sorted(edits, key=lambda edit: not edit.after):
            by_scope.setdefault(edit.note.scope, []).append(edit)
        drafts = {scope: Draft(view.notebook(scope).layout, some) for scope, some in by_scope.items()}
        written = {}
        try:
            for scope, draft in drafts.items():
                written[scope] = draft.write()
        finally:
            is_recorded = self._record(change, {scope: drafts[scope] for scope in written})
        for scope, draft in drafts.items():
            if is_recorded or not any(edit.before and edit.before.front for edit in draft.edits):
                draft.delete_topics()
            view.notebooks[scope].adopt(draft.edits, written[scope])
        if project.scope not in drafts:
            view.own.refresh(has_new_files=False)
        view.has_changed = True
        return replace(change, edits=tuple(edit for each in drafts.values() for edit in each.edits))

    def record_outside_edits(self, *, even_emptied: bool = False) -> None:
        for scope, folder in self.project.folders.items():
            notebook = self.view.notebooks[scope]
            if edits := self._with_cites(notebook.outside_edits(even_emptied=even_emptied)):
                journal.append(notebook.layout.journal, replace(self._new_change("edit", BY_HAND), edits=tuple(edits)))
                notebook.refresh()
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

    def add_digests(self, digests: Sequence[Digest], replacing: Sequence[Digest] = ()) -> None:
        folder = self.view.digests.folder
        new = {folder / on_disk(digest_name(digest)): redact(format_digest(digest)).encode() for digest in digests}
        old = [path for path in self._own_paths(replacing) if path not in new]
        if new:
            make_folder(folder)
            write_files([*new.items(), *((path, None) for path in old)])
            self._after_digests()

    def discard_digests(self, digests: Sequence[Digest]) -> None:
        """Moves digests to the trash, except those in Kilo's folder."""
        self._move(self._own_paths(digests), self.view.digests.bin)

    def restore_digests(self, session: str) -> bool:
        paths = [Path(digest.path or "") for digest in self.view.digests.discarded("session = ?", session)]
        self._move(paths, self.view.digests.folder)
        return bool(paths)

    def _new_change(self, action: str, source: str) -> Change:
        latest = max(self.view.notebooks[scope].history.last_rank() for scope in self.project.folders)
        return Change(
            os.urandom(4).hex(), timestamp(), action, source, (), order=max(int(time.time() * 1000), latest + 1)
        )

    def _record(self, change: Change, drafts: dict[str, Draft]) -> bool:
        """Team notes go in the project's journal. Returns whether every journal could be written to."""
        project, is_recorded = self.project, True
        journals: dict[Path, list[Edit]] = {project.folder: []} if change.digests else {}
        for scope, draft in drafts.items():
            journals.setdefault(project.folders.get(scope, project.folder), []).extend(draft.edits)
        for folder, edits in journals.items():
            try:
                journal.append(folder / "journal.jsonl", replace(change, edits=tuple(edits)))
            except OSError as error:
                is_recorded = False
                project.warnings.append(f"The change is not in the journal, and may be incomplete. {explain(error)}")
            added = [edit.after for edit in edits if edit.after and change.action == "auto-save"]
            saved = [note.text for note in added if not note.pending]
            project.runtime.announce(folder, action=change.action, change=change.id, source=change.source, saved=saved)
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


def _await_editors(view: View, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    files = [(layout, name) for layout in view.project.layouts() for name in layout.sources]
    while any(layout.is_being_saved(name) for layout, name in files) and time.monotonic() < deadline:
        time.sleep(0.02)
