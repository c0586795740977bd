"""One memory folder, a project's or the user's: its notes, digests, journal and lock."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from notewell.notes.model import BY_HAND, TEAM_FOLDER, Change, Edit, Note, timestamp
from notewell.store import state
from notewell.store.digests import Digests
from notewell.store.disputes import Disputes
from notewell.store.files import sweep
from notewell.store.journal import Journal
from notewell.store.locks import file_lock, kilo_lock
from notewell.store.notebook import Notebook

LOCK_SECONDS = 40


class Folder:
    """Threads hold `mutex` while they use it; processes take turns through `locked`."""

    def __init__(self, home: Path, path: Path, scope: str) -> None:
        self.path = path
        self.scope = scope
        self.internal = path / ".internal"
        self.mutex = threading.RLock()
        self.own: dict[str, Any] = {}
        self.index_is_behind = False
        self._lock_path = home / "locks" / f"{path.name}.lock"
        self._held = self._swept = False
        self.reopen(None)

    def reopen(self, kilo: Path | None) -> None:
        """Forgets all that was read."""
        self.kilo = kilo
        self.journal = Journal(self.path / "journal.jsonl", self.scope)
        self.notebook = Notebook(self.path, self.scope, kilo)
        self.digests = Digests(*(folder / "sessions" for folder in (self.path, kilo) if folder))
        self.digests.observers.append(self._digest_changed)
        self.disputes = Disputes(self.internal)
        self.is_recorded = True
        self._teams: dict[str, Notebook] = {}

    def team(self, worktree: str) -> Notebook:
        """The team notes of one of the project's worktrees, read afresh."""
        if worktree not in self._teams:
            self._teams = {top: known for top, known in self._teams.items() if os.path.isdir(top)}
            self._teams[worktree] = Notebook(Path(worktree, TEAM_FOLDER), "team")
        if self._teams[worktree].refresh():
            self._teams[worktree].assemble()
        return self._teams[worktree]

    def refresh(self) -> None:
        self.own = state.read_own(self.path)
        kilo = Path(self.own["kilo"]) if isinstance(self.own.get("kilo"), str) else None
        if kilo != self.kilo:
            self.reopen(kilo)
        # Writers change the files before the journal, so reading in the other order never finds a note missing.
        if self.journal.refresh() | self.notebook.refresh():
            self.notebook.assemble(self.journal.live, self.journal.missing)
            self.is_recorded = self.journal.live.keys() == self.notebook.notes.keys()
            self.index_is_behind = True
        self.digests.doubt()
        self.disputes.refresh()

    def warnings(self) -> list[str]:
        warnings = self.digests.warnings()
        if self.journal.damaged:
            warnings.append(
                f"{self.journal.path} has {self.journal.damaged} damaged line(s), so some history is missing. "
                "Your notes are intact; `notewell rebuild` sets those lines aside."
            )
        return warnings

    @contextmanager
    def locked(self, timeout: float = LOCK_SECONDS, *, sources: bool = False) -> Iterator[None]:
        """Excludes other writers; with `sources`, a linked Kilo too."""
        if self._held:
            yield
            return
        with ExitStack() as stack:
            stack.enter_context(file_lock(self._lock_path, timeout))
            if sources and self.kilo and self.kilo.is_dir():
                stack.enter_context(kilo_lock(self.kilo, timeout))
            if not self._swept:
                sweep(self.path)
                sweep(self.path / "topics")
                self._swept = True
            self._held = True
            try:
                yield
            finally:
                self._held = False

    def outside_edits(self) -> list[Edit]:
        """How the files differ from what the journal last knew."""
        notes, live, unreadable = self.notebook.notes, self.journal.live, self.notebook.unreadable()
        gone: dict[tuple[str, str], list[Note]] = {}
        for identity, note in live.items():
            if identity not in notes and note.file not in unreadable:
                gone.setdefault((note.file, note.key), []).append(note)
        edits = []
        for note in (note for identity, note in notes.items() if identity not in live):
            earlier = gone.get((note.file, note.key))
            before = earlier.pop() if earlier else None
            edits.append(Edit(before, replace(note, created=before.created) if before else note))
        return edits + [Edit(note, None) for each in gone.values() for note in each]

    def record_outside(self, edits: Sequence[Edit]) -> None:
        """The caller holds the lock."""
        if edits:
            self.journal.append(Change(new_id(), timestamp(), "edit", BY_HAND, tuple(edits)))
            self.notebook.assemble(self.journal.live)
        self.is_recorded = True

    def _digest_changed(self, *_: object) -> None:
        self.index_is_behind = True


def new_id() -> str:
    return os.urandom(4).hex()
