"""Finding the caller's project, and reading its switches and settings. Nothing here reads a note."""

import os
from collections.abc import Container, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from notewell.errors import NotewellError, remedy
from notewell.lazy import lazy
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import CLAUDE, CODEX, RULES, TEAM_FOLDER, Note, timestamp
from notewell.notes.format.text import visible
from notewell.notes.project.runtime import Runtime
from notewell.notes.store import packages
from notewell.notes.store.boot_key import boot_key
from notewell.notes.store.home import as_known, is_outside, read_links, read_state, seat_at, seat_folder
from notewell.notes.store.identity import Place, from_disk, locate, true_path
from notewell.notes.store.layout import Layout, LinkedLayout, Reading, RulesLayout
from notewell.notes.store.repositories import traits_of
from notewell.notes.store.settings import read_settings
from notewell.notes.store.state import read_own
from notewell.sessions.record.files import Records

if TYPE_CHECKING:
    from notewell.agents import loading
    from notewell.agents.agent import Agent
    from notewell.notes.privacy import allowed, erased, personal, secrets
    from notewell.notes.store import rules_files
else:
    (loading,) = lazy("agents", "loading")
    allowed, erased, personal, secrets = lazy("notes.privacy", "allowed", "erased", "personal", "secrets")
    (rules_files,) = lazy("notes.store", "rules_files")


class Caller(NamedTuple):
    """`deadline` is when it stops waiting. One that `confirms` says itself when a briefing has been delivered."""

    runtime: Runtime
    cwd: str
    source: str
    session: str | None = None
    deadline: float | None = None
    confirms: bool = False
    # The mark of the only change that it may make, if it needs a person's approval.
    approved: str | None = None
    # The variables that keep its agent from reading some files, as NAME=VALUE.
    switches: str = ""


class MemoryOffError(NotewellError):
    def __init__(self) -> None:
        super().__init__("Memory is off for this project.", "off", remedy("Switch it on with {}.", "on"))


class Project:
    """The project around the caller's folder. Its switches and settings are there once `load` has run.

    Outside any project there is no `place`, and the `folder` is the user's, if that scope is on.
    A `scope` insists on the one or the other.
    """

    def __init__(self, caller: Caller, scope: str | None = None) -> None:
        self.caller = caller
        self.runtime = caller.runtime
        self.settings = read_settings(self.runtime.home)
        home, has_user = str(self.runtime.home), self.settings.flag("scopes.user")
        place = locate(caller.cwd, self.runtime.user_home())
        self.place = as_known(home, place) if place else None
        if scope == "user" or (has_user and scope is None and is_outside(home, self.place)):
            self.place = None
        elif self.place is None:
            raise NotewellError(
                f"{caller.cwd} is your home folder or a drive's root, not a project. Change to a project's folder.",
                "no_project",
            )
        self.scope = "project" if self.place else "user"
        self.seat = seat_at(home, self.place.canonical) if self.place else ""
        self.folder = Path(seat_folder(home, self.seat)) if self.place else self.runtime.home / "user"
        self.internal = self.folder / ".internal"
        self.records = Records(self.internal)
        self.name = self.place.name if self.place else ""
        self.enabled = self.auto = False
        self.kilo: Path | None = None
        self.claude: Path | None = None
        self.codex: Path | None = None
        self.warnings: list[str] = []
        # The content of notewell.json.
        self.own: dict[str, Any] = {}
        # The folders that have a journal and a lock, in the order in which they are locked.
        self.folders = {self.scope: self.folder} | ({"user": self.runtime.home / "user"} if has_user else {})

    def load(self) -> "Project":
        self.own = read_own(self.folder)
        self.settings = read_settings(self.runtime.home, self.own)
        links = map(self.own.get, ("kilo", "claude", "codex"))
        self.kilo, self.claude, self.codex = (Path(each) if isinstance(each, str) else None for each in links)
        if self.place is None:
            self.enabled = self.settings.flag("scopes.user")
            return self
        state = read_state(str(self.folder))
        self.enabled = state.get("enabled") is True
        self.auto = state.get("autoConsolidate", self.settings.flag("defaults.auto")) is True
        if "user" in self.folders:
            read_own(self.folders["user"])
        return self

    def layouts(self) -> list[Layout]:
        """Of the scopes that are on, highest first."""
        found = [Layout(self.folder, self.scope, self.kilo)]
        if self.place and self.settings.flag("scopes.team"):
            found.append(Layout(Path(self.place.worktree, TEAM_FOLDER), "team"))
        if self.place and "user" in self.folders:
            found.append(Layout(self.folders["user"], "user"))
        if self.place and self.linked:
            found += self._linked_layouts(self.place)
        for layout in found:
            layout.allowed = self.allowed
        return found

    @property
    def linked(self) -> list[str]:
        """The scopes of what is linked."""
        links = {RULES: self.own.get("rules") is True, CLAUDE: self.claude, CODEX: self.codex}
        return [scope for scope, is_linked in links.items() if is_linked]

    @property
    def is_linked(self) -> bool:
        """Whether it uses the folder of another path."""
        is_own = self.folder.name.startswith(Place(self.seat, self.seat).folder_name)
        return self.seat in read_links(str(self.runtime.home)) and not is_own

    @property
    def seats(self) -> dict[str, dict[str, Any]]:
        """For each seat from which this memory was used, what the repository there is known by."""
        found = self.own.get("seats")
        return {seat: each for seat, each in found.items() if isinstance(each, dict)} if isinstance(found, dict) else {}

    @property
    def is_on_record(self) -> bool:
        """Whether `seats` is true to the repository as it stands."""
        known = {name: value for name, value in self.seats.get(self.seat, {}).items() if name != "roots"}
        return not (self.place and self.own) or known == traits_of(self.place.canonical)

    @property
    def reading(self) -> Reading:
        hashes = [(self.own if each == self.folder else read_own(each)).get("erased") for each in self.folders.values()]
        rules = [hashes, self.settings.flag("privacy.pii"), self.own.get("allowed")]
        return Reading(self.name, self.filtered, sha1(ascii(rules), 8))

    @cached_property
    def rules_files(self) -> "rules_files.RulesFiles":
        assert self.place
        return rules_files.RulesFiles(self.place, self.internal)

    def _linked_layouts(self, place: Place) -> Iterator[Layout]:
        if RULES in self.linked and (files := self.rules_files.find()):
            yield RulesLayout(Path(place.worktree), self.reading, files)
        if self.claude:
            yield LinkedLayout(self.claude, CLAUDE, self.reading)
        if self.codex:
            yield LinkedLayout(self.codex, CODEX, self.reading, self.worktrees)

    @property
    def worktrees(self) -> list[str]:
        place = self.place
        return sorted({place.canonical, place.worktree, *place.listed_worktrees().values()}) if place else []

    @cached_property
    def branch(self) -> str | None:
        return self.place.branch if self.place else None

    @cached_property
    def agent(self) -> "Agent | None":
        """The one that makes this call, if it is no person's."""
        switches = dict(
            each.partition("=")[::2]
            for each in self.caller.switches.split()
            if loading.is_switch(each.partition("=")[0])
        )
        return loading.behind(self.caller.source, lambda name: switches.get(name) or self.runtime.variable(name))

    def progress(self, step: str, done: int, total: int) -> None:
        self.runtime.announce(self.folder, action="progress", step=step, done=done, total=total)

    def require_on(self) -> None:
        if not self.enabled:
            raise MemoryOffError

    @property
    def is_capturing(self) -> bool:
        return self.enabled and self.auto and self.scope == "project"

    @property
    def keeps_turns(self) -> bool:
        return self.is_capturing and self.settings.text("capture.strategy") == "turn"

    @property
    def reminds(self) -> bool:
        """Whether a prompt brings the agent a reminder to mark what should last."""
        return self.keeps_turns and self.settings.flag("capture.remind")

    @property
    def worktree_name(self) -> str:
        """As a digest has it. The main worktree's name holds when the repository is moved."""
        place = self.place
        return "." if not place or place.worktree == place.canonical else visible(from_disk(place.worktree))

    def variable(self, name: str) -> str | None:
        """A key or a proxy. The daemon gives only what a client in this very project has sent."""
        if self.runtime.environment is None:
            return self.runtime.variable(name)
        return self.runtime.variables.get(self.folder, {}).get(name) or None

    def relative(self, path: str) -> str:
        """A path from the top of the worktree, if it is inside. That of the top itself is empty."""
        top = self.place.worktree if self.place else self.caller.cwd
        whole = true_path(os.path.join(self.caller.cwd, visible(path)))
        return whole[len(top) + 1 :].replace(os.sep, "/") if f"{whole}{os.sep}".startswith(top + os.sep) else whole

    def package_at(self, cwd: str) -> str:
        """The package of a monorepo that a folder lies in, from the top of its worktree. Empty if it is in none."""
        return packages.package_at(cwd, self.runtime.user_home()) if self.place else ""

    def filtered(self, text: str) -> str:
        """The text without what this project must not store."""
        return self.without_unwanted(secrets.redact(text, self.allowed))

    @property
    def allowed(self) -> Container[str]:
        """The values of which a person has said that they are no secrets."""
        return allowed.Allowed(self.own["allowed"]) if "allowed" in self.own else ()

    @property
    def kept(self) -> list[str]:
        """The marks of the conflicts and stale names that a person has chosen to keep."""
        marks = self.own.get("kept")
        return [*map(str, marks)] if isinstance(marks, list) else []

    @property
    def promoted(self) -> dict[str, str]:
        """By their ids, the files that notes were promoted to, and that some worktree may still lack."""
        record = self.own.get("promoted")
        return {id: str(file) for id, file in record.items()} if isinstance(record, dict) else {}

    def without_unwanted(self, text: str) -> str:
        """Without what was erased, and without personal data if the settings say so."""
        text = self.without_erased(text)
        return personal.redact_personal(text) if self.settings.flag("privacy.pii") else text

    def without_erased(self, text: str) -> str:
        for folder in self.folders.values():
            if record := (self.own if folder == self.folder else read_own(folder)).get("erased"):
                text = erased.without_erased(text, record, boot_key)
        return text

    def new_note(self, key: str, text: str, kind: str, scope: str, old: Note | None = None) -> Note:
        """A note by this caller. One that replaces an `old` one keeps its date of birth."""
        now = timestamp()
        return Note(
            *(key, text, kind, scope),
            source=self.caller.source,
            session=self.caller.session,
            branch=self.branch,
            created=old.created if old else now,
            updated=now,
        )
