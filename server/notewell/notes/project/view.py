"""A project's notes as one call sees them: across its scopes, and from its worktree. A view takes no lock."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Self

from notewell.errors import NotewellError, remedy
from notewell.lazy import lazy
from notewell.limits import patient
from notewell.notes.format.age import age_of
from notewell.notes.format.keys import disputed_key, rival_key, sha1
from notewell.notes.format.model import LINKED, RANKS, RULES, SCOPES, Note
from notewell.notes.index.database import LISTED, Database
from notewell.notes.index.digests import Digests
from notewell.notes.index.notebook import NEWEST_FIRST, STANDING, Notebook, statement_of
from notewell.notes.index.schema import PAST_SCHEMA
from notewell.notes.project.opening import Project
from notewell.notes.store import pauses
from notewell.notes.store.identity import Place
from notewell.notes.store.layout import Layout, RulesLayout

if TYPE_CHECKING:
    from notewell.notes.index import past as past_module
    from notewell.notes.privacy import secrets
    from notewell.notes.staleness import branches, merges, worktree
    from notewell.notes.staleness import code as code_module
    from notewell.notes.staleness.losses import Loss
    from notewell.notes.store.rules_files import RulesFile
else:
    (past_module,) = lazy("notes.index", "past")
    (secrets,) = lazy("notes.privacy", "secrets")
    branches, code_module, merges, worktree = lazy("notes.staleness", "branches", "code", "merges", "worktree")

_GIT_SECONDS, _HOOK_GIT_SECONDS = 0.5, 0.1
# How long a call goes on indexing records. What is left is for the daemon, or the next call.
_PAST_SECONDS, _HOOK_PAST_SECONDS = 20, 0.3


class View:
    """Use it as a context manager. It opens the indexes, and brings them up to date, when they are first needed."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.has_changed = self.has_met_edits = False
        # The caller's approval binds its own change, and not what is due before and after it.
        self.approved: str | None = None
        self._notebooks: dict[str, Notebook] = {}
        self._unmerged: dict[str, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.__dict__.pop("code", None)
        if past := self.__dict__.pop("unrefreshed_past", None):
            past.database.close()
        while self._notebooks:
            self._notebooks.popitem()[1].database.close()

    @property
    def notebooks(self) -> dict[str, Notebook]:
        """Of the scopes that are on, highest first."""
        if not self._notebooks:
            for layout in self.project.layouts():
                self._notebooks[layout.scope] = notebook = Notebook(layout, self._open(layout))
                if layout.scope == "project":
                    notebook.is_abandoned = self.is_abandoned
                notebook.refresh()
        return self._notebooks

    @property
    def is_open(self) -> bool:
        return bool(self._notebooks)

    @property
    def own(self) -> Notebook:
        return self.notebooks[self.project.scope]

    @property
    def digests(self) -> Digests:
        return self.own.digests

    @property
    def past(self) -> "past_module.Past":
        """The index of the records, as far up to date as this call has time for."""
        self.unrefreshed_past.refresh(patient(_HOOK_PAST_SECONDS if self.project.caller.deadline else _PAST_SECONDS))
        return self.unrefreshed_past

    @cached_property
    def unrefreshed_past(self) -> "past_module.Past":
        records = self.project.records
        shared = self.project.runtime.index(records.folder / "index.db")
        is_kept = self.project.auto and self.project.settings.text("capture.strategy") == "turn"
        database = Database(shared, may_create=is_kept and bool(records.version()), schema=PAST_SCHEMA)
        return past_module.Past(records, database, is_kept=is_kept)

    def remove_past_residue(self) -> None:
        """Call it with the folder's lock held."""
        if self.project.records.scrubbed.exists():
            self.unrefreshed_past.remove_residue()

    @cached_property
    def worktree(self) -> "worktree.Worktree | None":
        project = self.project
        seconds = patient(_HOOK_GIT_SECONDS if project.caller.deadline else _GIT_SECONDS)
        return worktree.Worktree(project.place, project.runtime.renames, seconds) if project.place else None

    @property
    def has_git(self) -> bool:
        return bool(self.project.place and self.project.place.git_dir)

    @cached_property
    def code(self) -> "code_module.Code | None":
        place = self.project.place
        return code_module.Code(place, self.worktree, self.own) if place and place.git_dir and self.worktree else None

    @property
    def is_behind_the_code(self) -> bool:
        return bool("code" in self.__dict__ and self.code and self.code.is_behind)

    def refresh(self) -> None:
        """Reads the switches, the settings and the files anew."""
        self.project.load()
        layouts = self.project.layouts()
        wanted = [(layout.scope, layout.identity) for layout in layouts]
        if wanted != [(scope, notebook.layout.identity) for scope, notebook in self._notebooks.items()]:
            self.__exit__()
        for layout, notebook in zip(layouts, self._notebooks.values(), strict=False):
            notebook.layout.allowed = layout.allowed
            if isinstance(layout, RulesLayout):
                notebook.layout = layout
            notebook.refresh()

    def notebook(self, scope: str | None) -> Notebook:
        scope = scope or self.project.scope
        if scope in self.notebooks:
            return self.notebooks[scope]
        if scope in LINKED:
            raise NotewellError(
                f"The {scope} scope is not linked here.", "off", remedy("{} links it.", f"link {scope}")
            )
        if scope not in SCOPES:
            raise NotewellError(f"The scope must be one of {', '.join(SCOPES)}.", "invalid")
        setting = "--global scopes.user" if scope == "user" else f"scopes.{scope}"
        step = remedy("Switch it on with {}.", f"config {setting} true")
        if not self.project.place:
            step = remedy("It needs a project: run {} in one.", "on")
        raise NotewellError(f"The {scope} scope is off here.", "off", step)

    def notebooks_in(self, scope: str | None) -> list[Notebook]:
        return [self.notebook(scope)] if scope else [*self.notebooks.values()]

    def __contains__(self, key: object) -> bool:
        return any(key in notebook for notebook in self.notebooks.values())

    def notes(self, condition: str = "true", *values: object) -> list[Note]:
        """Those of every scope that meet a condition: retired and pending ones too."""
        return [note for notebook in self.notebooks.values() for note in notebook.select(condition, *values)]

    def last_rank(self) -> int:
        """Of the latest change in any journal."""
        return max(self.notebooks[scope].history.last_rank() for scope in self.project.folders)

    def by_id(self, id: str) -> Note | None:
        return next(iter(self.notes("id = ?", id)), None)

    def served(
        self, condition: str = "true", *values: object, order: str = NEWEST_FIRST, scopes: Sequence[str] = RANKS
    ) -> Iterator[Note]:
        """Higher scopes first."""
        notebooks = [each for scope, each in self.notebooks.items() if scope in scopes]
        notes = chain.from_iterable(each.standing(condition, *values, order=order) for each in notebooks)
        return (note for note in notes if note.scope == self.project.scope or self.is_served(note))

    def count_served(self) -> Counter[tuple[str, str]]:
        """By scope and kind."""
        counts = Counter[tuple[str, str]]()
        for scope, notebook in self.notebooks.items():
            rows = notebook.database.rows(f"SELECT kind, count(*) FROM notes WHERE {STANDING} GROUP BY kind")
            counts.update({(scope, kind): count for kind, count in rows})
            if notebook is not self.own:
                counts.subtract((scope, note.kind) for note in self._shadowed(notebook) if not self.is_served(note))
        return +counts

    def _shadowed(self, notebook: Notebook) -> list[Note]:
        """Those of a lower scope that have another's key or statement. Rules files can have thousands that do not."""
        rows = notebook.database.rows("SELECT name, statement FROM notes")
        names, statements = [name for name, _ in rows], [statement for _, statement in rows]
        query = f"SELECT name, statement FROM notes WHERE name {LISTED} OR statement {LISTED}"
        others = [each for each in self.notebooks.values() if each is not notebook]
        shared = [value for each in others for row in each.database.rows(query, names, statements) for value in row]
        shared += [statement for statement, count in Counter(statements).items() if count > 1] + self._left_out
        return notebook.select(f"{STANDING} AND (name {LISTED} OR statement {LISTED})", shared, shared)

    def is_served(self, note: Note) -> bool:
        """It is not if it is pending or retired, or if a higher scope says the same."""
        if note.pending or note.scope not in self.notebooks or self.is_retired(note):
            return False
        if note.scope == RULES and not self._is_first_to_say(note):
            return False
        return not any(self.is_served(same) for higher in self._above(note) for same in higher.stating(note.text))

    def _is_first_to_say(self, note: Note) -> bool:
        """Of the rules files that say the same, that of the widest reach counts, unless the user has overruled it."""
        files, same = self.rules_files, self.notebooks[RULES].stating(note.text)
        places = [
            (not files[each.file].is_always, not files[each.file].patterns, each.file, each.id)
            for each in same
            if each.file in files
        ]
        is_overruled = statement_of(note.text) in self._left_out or any(map(self.is_retired, same))
        return bool(places) and min(places)[-1] == note.id and not is_overruled

    @property
    def _left_out(self) -> list[str]:
        """The statements of rules files whose copies the user had forgotten, changed or corrected."""
        found = self.project.own.get("left_out")
        return found if isinstance(found, list) else []

    def is_retired(self, note: Note) -> bool:
        """A correction retires the notes under its key in its own scope, and all in the scopes below."""
        if note.pending:
            return False
        own = self.notebooks.get(note.scope)
        if note.kind != "correction" and own is not None and own.is_corrected(note.key):
            return True
        return any(higher.is_corrected(note.key) for higher in self._above(note))

    def present(self, note: Note) -> Note:
        """The note with all that depends on who is looking."""
        losses = self.losses(note)
        stale = secrets.redact(", ".join([*dict.fromkeys(loss.reason for loss in losses)][:3])) if losses else None
        renamed = next((secrets.redact(loss.new_name) for loss in losses if loss.new_name), None)
        held, overridden = self.pauses.get(note.name, (0, 0))
        return replace(
            self._with_origin(note) if note.scope == "team" else note,
            stale=stale,
            renamed=renamed,
            age=None if note.scope == RULES else age_of(note),
            held=held,
            overridden=overridden,
            unmerged=self.is_unmerged(note),
            retired=self.is_retired(note),
            conflicts=tuple(other.key for other in self.conflicts_of(note)),
            path=str(self.notebooks[note.scope].layout.path(note.file)),
        )

    @cached_property
    def pauses(self) -> dict[tuple[str, str], tuple[int, int]]:
        return pauses.counts(self.project.internal)

    def located(self, note: Note) -> Note:
        """The note as `present` gives it, and its line."""
        return replace(self.present(note), line=self.notebooks[note.scope].line_of(note))

    def losses(self, note: Note) -> "list[Loss]":
        """What it names that this worktree does not have."""
        cited = self.worktree.losses(note.cites) if note.cites and note.scope != "user" and self.worktree else []
        return cited + self._lost_names(note)

    def is_stale(self, note: Note) -> bool:
        """It does not ask git where a cited path went."""
        is_missing = note.cites and note.scope != "user" and self.worktree and self.worktree.missing(note.cites)
        return bool(is_missing or self._lost_names(note))

    def _lost_names(self, note: Note) -> "list[Loss]":
        notebook = self.notebooks.get(note.scope)
        if notebook is None or not (self.has_git and notebook.in_code.of(note.id) and self.code):
            return []
        return [loss for loss in self.code.losses(notebook, note) if loss.mark(note) not in self.project.kept]

    def is_unmerged(self, note: Note) -> bool:
        return note.scope == "project" and self.is_branch_unmerged(note.branch)

    def is_branch_unmerged(self, branch: str | None) -> bool:
        place = self.project.place
        if not (branch and place) or branch == self.project.branch:
            return False
        if branch not in self._unmerged:
            known = self._branches(place)
            self._unmerged[branch] = known.is_unmerged(place, branch, self._tips)
            if known.is_in_doubt(branch):
                look = partial(known.is_unmerged, place, branch, merges.Tips(self.project.internal, is_hurried=False))
                self.project.runtime.scheduler.in_background(f"merged {branch} {place.worktree}", look)
        return self._unmerged[branch]

    def note_branch(self) -> None:
        """Keeps how far the branch has come, to tell later whether it was merged."""
        if (place := self.project.place) and self.project.branch:
            self._branches(place).note_tip(place, self._tips)

    def _branches(self, place: Place) -> "branches.Branches":
        return self.project.runtime.branches.setdefault(place.worktree, branches.Branches())

    @cached_property
    def _tips(self) -> "merges.Tips":
        return merges.Tips(self.project.internal, is_hurried=self.project.caller.deadline is not None)

    def is_abandoned(self, branch: str | None) -> bool:
        """Whether it was deleted unmerged."""
        place = self.project.place
        if not (branch and place) or branch == self.project.branch:
            return False
        return self._branches(place).is_abandoned(place, branch, self._tips)

    def is_from_abandoned_branch(self, note: Note) -> bool:
        return note.scope == "project" and self.is_abandoned(note.branch)

    def conflicts_of(self, note: Note) -> list[Note]:
        """The served notes that it was found to contradict."""
        rows = self.own.database.rows("SELECT other FROM pairs WHERE note = ? AND relation = 1", note.id)
        found = [*filter(None, (self.by_id(id) for (id,) in rows)), *self.rivals_of(note)]
        others = {other.id: other for other in found if self.is_undecided(note, other)}
        return sorted(others.values(), key=lambda other: (other.scope, other.key))

    def rivals_of(self, note: Note) -> list[Note]:
        """The other texts that its key was given on other machines."""
        if note.scope not in self.project.folders:
            return []
        key, name = disputed_key(note.name[1]), note.name[1]
        first, condition = rival_key(key, ""), "name != ? AND (name = ? OR name BETWEEN ? AND ?)"
        return self.notebooks[note.scope].select(condition, name, key, first, f"{first}~")

    def is_undecided(self, note: Note, other: Note) -> bool:
        """Whether both of a pair are served, and nobody has chosen to keep both."""
        kept = self.project.kept
        is_kept = bool(kept) and pair_hash(note, other) in kept
        return self.is_served(note) and self.is_served(other) and not is_kept

    def warnings(self) -> list[str]:
        files = [warning for notebook in self._notebooks.values() for warning in notebook.warnings()]
        return [*self.project.warnings, *self.project.settings.warnings, *files]

    @property
    def rules_files(self) -> "Mapping[str, RulesFile]":
        """Those that are served, by their paths."""
        notebook = self.notebooks.get(RULES)
        return notebook.layout.files if notebook and isinstance(notebook.layout, RulesLayout) else {}

    def look_for_rules_files(self, near: Sequence[str] = (), *, everywhere: bool = False) -> None:
        """For nested ones: above the caller's folder and the paths `near`, or `everywhere`."""
        project = self.project
        seconds = patient(_HOOK_PAST_SECONDS if project.caller.deadline else _PAST_SECONDS)
        is_linked = project.place and project.enabled and RULES in project.linked
        is_at_top = project.place and project.caller.cwd == project.place.worktree
        near = [*near, project.relative(project.caller.cwd)] if is_linked and not is_at_top else near
        if is_linked and project.rules_files.list_nested(seconds, near, is_due=everywhere) and self.is_open:
            self.refresh()

    def drop_unused_links(self) -> None:
        """The indexes of linked files that were made under other privacy rules, or before an unlink."""
        project = self.project
        used = [f"linked-{each.layout.identity}" for scope, each in self.notebooks.items() if scope in LINKED]
        # Each worktree has rules files of its own.
        used += [f"linked-{RULES}-{project.reading.rules}"] if RULES in project.linked else []
        for path in project.internal.glob("linked-*"):
            if not path.name.startswith((*used,)):
                project.runtime.release(path)
                path.unlink(missing_ok=True)

    def _with_origin(self, note: Note) -> Note:
        """A team has no journal, but the project's has the team notes that were saved here."""
        query = "SELECT rank FROM edits WHERE (name, scope) = (?, 'team') ORDER BY rank DESC LIMIT 5"
        changes = (self.own.history.change_at(rank) for (rank,) in self.own.database.rows(query, note.name[1]))
        saving = (
            change for change in changes if change and any(e.after and e.after.id == note.id for e in change.edits)
        )
        return next((replace(note, source=change.source) for change in saving), note)

    def _above(self, note: Note) -> list[Notebook]:
        return [self.notebooks[scope] for scope in RANKS[: RANKS.index(note.scope)] if scope in self.notebooks]

    def _open(self, layout: Layout) -> Database:
        """Each worktree has team notes of its own, and so an index of its own, outside the repository."""
        path = layout.internal / "index.db"
        if layout.is_team:
            path = self.project.internal / f"team-{sha1(str(layout.folder), 12)}.db"
        elif layout.scope in LINKED:
            path = self.project.internal / f"linked-{layout.identity}.db"
        return Database(self.project.runtime.index(path), may_create=self.project.enabled)


def pair_hash(*pair: Note) -> str:
    """How notewell.json names two notes that both stay."""
    return sha1("".join(note.mark for note in sorted(pair, key=lambda note: (note.scope, note.key, note.mark))), 12)
