"""A project as one call sees it: its folders, its settings, who is calling and from which worktree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from notewell.errors import NotewellError, explain
from notewell.notes.model import SCOPES, Change, Edit, Note, timestamp
from notewell.privacy.erased import without_erased
from notewell.privacy.personal import redact_personal
from notewell.privacy.secrets import redact
from notewell.project.runtime import Runtime
from notewell.store.folder import LOCK_SECONDS, Folder, new_id
from notewell.store.home import is_outside, project_folder, read_state
from notewell.store.identity import Place, locate
from notewell.store.notebook import Notebook
from notewell.store.settings import Settings
from notewell.store.state import create
from notewell.worktree.branches import Branches
from notewell.worktree.freshness import Worktree

OFF = "Memory is off for this project. Switch it on with `notewell on`."
_GIT_SECONDS, _HOOK_GIT_SECONDS = 0.5, 0.1
# After these, a note cites what it did before.
_UNCHANGED_TEXTS = ("undo", "restore", "keep")


@dataclass(frozen=True, slots=True)
class Caller:
    runtime: Runtime
    cwd: str
    source: str
    session: str | None = None
    deadline: float | None = None


class Project:
    """Use it inside `open_project`. `notebooks` has the scopes that are on, highest first.

    Outside any project there is no `place`, and `folder` is the user's.
    """

    def __init__(self, caller: Caller, place: Place | None, folders: Sequence[Folder]) -> None:
        self.caller = caller
        self.runtime = caller.runtime
        self.place = place
        self.folder = folders[0]
        self.branch = place.branch if place else None
        self.warnings: list[str] = []
        self.enabled = self.auto = self.has_changed = False
        self.settings = Settings({})
        self.folders = {folder.scope: folder for folder in folders}
        self.notebooks: dict[str, Notebook] = {}
        self.worktree = (
            Worktree(place, self.runtime.renames, _HOOK_GIT_SECONDS if caller.deadline else _GIT_SECONDS)
            if place
            else None
        )
        # New notes that have yet to be compared with the others, and work for when the project is closed again.
        self.uncompared: list[Note] = []
        self.afterwards: list[Callable[[], object]] = []
        self._unmerged: dict[str, bool] = {}

    def refresh(self) -> None:
        self.folder.refresh()
        self.settings = self.runtime.settings(self.folder.own)
        self.notebooks = {self.folder.scope: self.folder.notebook}
        if self.place is None:
            self.enabled = self.settings.flag("scopes.user")
            return
        state = read_state(str(self.folder.path))
        self.enabled = state.get("enabled") is True
        self.auto = state.get("autoConsolidate", self.settings.flag("defaults.auto")) is True
        if self.settings.flag("scopes.team"):
            self.notebooks["team"] = self.folder.team(self.place.worktree)
        if "user" in self.folders:
            self.folders["user"].refresh()
            self.notebooks["user"] = self.folders["user"].notebook

    def require_on(self) -> None:
        if not self.enabled:
            raise NotewellError(OFF, "off")

    def notebook(self, scope: str | None) -> Notebook:
        scope = scope or self.folder.scope
        if scope not in SCOPES:
            raise NotewellError(f"The scope must be one of {', '.join(SCOPES)}.", "invalid")
        if scope not in self.notebooks:
            command = f"notewell config {'--global ' * (scope == 'user')}scopes.{scope} true"
            remedy = (
                f"Switch it on with `{command}`." if self.place else "It needs a project: run `notewell on` in one."
            )
            raise NotewellError(f"The {scope} scope is off here. {remedy}", "off")
        return self.notebooks[scope]

    def __contains__(self, key: object) -> bool:
        return any(key in notebook for notebook in self.notebooks.values())

    def notes(self) -> Iterator[Note]:
        """All of them: retired and pending ones too."""
        for notebook in self.notebooks.values():
            yield from notebook.notes.values()

    def served(self) -> list[Note]:
        """Higher scopes first, and in each the newest first."""
        found: list[Note] = []
        for notebook in self.notebooks.values():
            found += sorted(filter(self.is_served, notebook.notes.values()), key=attrgetter("updated"), reverse=True)
        return found

    def is_served(self, note: Note) -> bool:
        """It is not if it is pending or retired, or if a higher scope says the same."""
        if note.pending:
            return False
        for scope, notebook in self.notebooks.items():
            if scope == note.scope:
                return note.kind == "correction" or not notebook.is_corrected(note.key)
            if notebook.is_corrected(note.key) or any(map(self.is_served, notebook.stating(note.text))):
                break
        return False

    def is_retired(self, note: Note) -> bool:
        """A correction retires the notes under its key in its own scope and in those below."""
        reach = SCOPES[: SCOPES.index(note.scope) + (note.kind != "correction")]
        return not note.pending and any(
            self.notebooks[scope].is_corrected(note.key) for scope in reach if scope in self.notebooks
        )

    def present(self, note: Note) -> Note:
        """The note with all that depends on who is looking."""
        notebook, missing = self.notebooks[note.scope], self.missing(note)
        stale = renamed = None
        if missing and self.worktree:
            stale = redact(", ".join(map(self.worktree.reason, missing[:3])))
            renamed = next((redact(new) for new in map(self.worktree.renamed, missing[:3]) if new), None)
        return replace(
            note,
            stale=stale,
            renamed=renamed,
            unmerged=self.is_unmerged(note),
            retired=self.is_retired(note),
            conflicts=tuple(rival.key for rival in self.rivals(note)),
            tags=notebook.tags(note),
            path=str(notebook.path_of(note)),
        )

    def missing(self, note: Note) -> list[str]:
        """What it cites that is not in this worktree."""
        return self.worktree.missing(note.cites) if note.cites and self.worktree and note.scope != "user" else []

    def is_unmerged(self, note: Note) -> bool:
        if not (note.branch and self.place) or note.branch == self.branch or note.scope != "project":
            return False
        if note.branch not in self._unmerged:
            branches = self.runtime.branches.setdefault(self.place.worktree, Branches())
            self._unmerged[note.branch] = branches.is_unmerged(self.place, note.branch)
        return self._unmerged[note.branch]

    def rivals(self, note: Note) -> list[Note]:
        """The served notes that it is marked as contradicting."""
        names = self.folder.disputes.rivals.get(note.mark, ()) if self.folder.disputes.rivals else ()
        found = (
            other
            for scope, key, mark in names
            if scope in self.notebooks
            for other in self.notebooks[scope].under(key)
            if other.mark == mark
        )
        return [other for other in found if self.is_served(other) and self.is_served(note)]

    def located(self, note: Note) -> Note:
        """The note as `present` gives it, and its line."""
        return replace(self.present(note), line=self.notebooks[note.scope].line_of(note))

    def filtered(self, text: str) -> str:
        """The text without what this project must not store."""
        text = self.without_erased(redact(text))
        return redact_personal(text) if self.settings.flag("privacy.pii") else text

    def without_erased(self, text: str) -> str:
        for folder in self.folders.values():
            text = without_erased(text, folder.own.get("erased"))
        return text

    def new_note(self, key: str, text: str, kind: str, scope: str, old: Note | None = None) -> Note:
        """A note by this caller. One that replaces an `old` one keeps its date of birth."""
        now = timestamp()
        note = Note(key, text, kind, scope, source=self.caller.source, session=self.caller.session, branch=self.branch)
        return replace(note, created=old.created if old else now, updated=now)

    @contextmanager
    def writing(self, *, need_on: bool = True, timeout: float = LOCK_SECONDS) -> Iterator[None]:
        """Holds the locks, with everything read afresh and every outside edit on record."""
        if need_on:
            self.require_on()
        with ExitStack() as locks:
            for folder in self.folders.values():
                locks.enter_context(folder.locked(timeout, sources=True))
                if folder.scope == "user" and not folder.path.is_dir():
                    create(folder.path, None)
            self.refresh()
            if need_on:
                self.require_on()
            for folder in self.folders.values():
                self._record(folder)
            yield

    def commit(
        self,
        action: str,
        edits: Sequence[Edit],
        undoes: str | None = None,
        source: str = "",
        digests: Sequence[str] = (),
    ) -> Change:
        """Writes one change. Call it inside `writing`. `digests` names the sessions whose digests came with it."""
        caller, done = self.caller, list[Edit]()
        change = Change(new_id(), timestamp(), action, source or caller.source, (), caller.session, self.branch, undoes)
        change = replace(
            change, digests=tuple(digests), origin=self.folder.path.name if len(self.folders) > 1 else None
        )
        by_scope: dict[str, list[Edit]] = {}
        # Additions go first, so that a failure between two scopes leaves a copy too many rather than none.
        for edit in sorted(
            edits if action in _UNCHANGED_TEXTS else self._with_cites(edits), key=lambda edit: edit.after is None
        ):
            by_scope.setdefault(edit.note.scope, []).append(edit)
        journals: dict[Folder, list[Edit]] = {self.folder: []} if digests else {}
        try:
            for scope, some in by_scope.items():
                written = self.notebook(scope).apply(some)
                journals.setdefault(self.folders.get(scope, self.folder), []).extend(written)
                done += written
        finally:
            for folder, some in journals.items():
                self._journal(folder, replace(change, edits=tuple(some)))
        self.uncompared += [edit.after for edit in done if edit.after]
        return replace(change, edits=tuple(done))

    def notice_outside_edits(self) -> None:
        """Puts hand edits on record, if that can be done without waiting. A later call tries again."""
        for folder in self.folders.values():
            if self.enabled and not folder.is_recorded:
                with suppress(OSError, NotewellError), folder.locked(timeout=0):
                    folder.refresh()
                    self._record(folder)

    def all_warnings(self) -> list[str]:
        files = [warning for notebook in self.notebooks.values() for warning in notebook.warnings()]
        files += [warning for folder in self.folders.values() for warning in folder.warnings()]
        return list(dict.fromkeys([*self.warnings, *self.settings.warnings, *files]))

    def _with_cites(self, edits: Sequence[Edit]) -> list[Edit]:
        new = [edit.after for edit in edits if edit.after and not edit.after.cites and edit.after.scope != "user"]
        cites = self.worktree.cites_of([note.text for note in new], self.caller.cwd) if self.worktree else []
        cited = {id(note): replace(note, cites=found) for note, found in zip(new, cites, strict=False) if found}
        return [Edit(edit.before, cited.get(id(edit.after), edit.after)) for edit in edits]

    def _record(self, folder: Folder) -> None:
        if not folder.is_recorded and folder.path.is_dir():
            edits = self._with_cites(folder.outside_edits())
            self.uncompared += [edit.after for edit in edits if edit.after]
            folder.record_outside(edits)
            if edits:
                self.runtime.announce(folder.path, action="edit")

    def _journal(self, folder: Folder, change: Change) -> None:
        self.has_changed = folder.index_is_behind = True
        try:
            folder.journal.append(change)
        except OSError as error:
            folder.is_recorded = False
            self.warnings.append(f"The change is saved, but not yet in the journal. {explain(error)}")
        saved = [edit.note.text for edit in change.edits if change.action == "auto-save" and not edit.note.pending]
        self.runtime.announce(folder.path, action=change.action, change=change.id, source=change.source, saved=saved)


@contextmanager
def open_project(caller: Caller, *, read: bool = True, scope: str | None = None) -> Iterator[Project]:
    """Finds the caller's project and keeps other threads out of it. Without `read`, no file of it is read yet.

    Outside any project it opens the user's folder, if that scope is on. A `scope` insists on one or the other.
    """
    runtime, home = caller.runtime, str(caller.runtime.home)
    try:
        place = locate(caller.cwd, runtime.user_home())
        has_user = runtime.settings().flag("scopes.user")
        if scope == "user" or (has_user and scope is None and is_outside(home, place)):
            place = None
        elif place is None:
            raise NotewellError(
                f"{caller.cwd} is your home folder or a drive's root, not a project. Change to a project's folder.",
                "no_project",
            )
        folders = [runtime.folder(Path(project_folder(home, place)), "project")] if place else []
        folders += [runtime.folder(runtime.home / "user", "user")] if has_user or not place else []
        with ExitStack() as held:
            for folder in folders:
                held.enter_context(folder.mutex)
            project = Project(caller, place, folders)
            if read:
                project.refresh()
                project.notice_outside_edits()
            yield project
        for job in project.afterwards:
            job()
    except OSError as error:
        raise explain(error) from None
