"""What a process keeps warm for one home folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from notewell.notes.index.database import Shared
from notewell.notes.project.scheduler import Job, Scheduler
from notewell.notes.store.settings import Settings

if TYPE_CHECKING:
    from notewell.notes.index.embedder import Embedder
    from notewell.notes.staleness.branches import Branches
    from notewell.notes.staleness.worktree import Renames

_WARM_INDEXES = 32
_runtimes: dict[str, Runtime] = {}


class Runtime:
    """The daemon sets `environment`, and in `variables` keeps each project's keys and proxies, by its folder."""

    def __init__(self, home: str) -> None:
        self.home = Path(home)
        self.scheduler = Scheduler()
        self.environment: dict[str, str] | None = None
        self.variables: dict[Path, dict[str, str]] = {}
        self.listeners: list[Callable[[dict[str, Any]], object]] = []
        # Jobs for when the search model has loaded, by name.
        self.after_loading: dict[str, Job] = {}
        # What git has answered.
        self.first_commits: dict[tuple[str, str], list[str]] = {}
        self.renames: Renames = {}
        self.branches: dict[str, Branches] = {}
        # By worktree, the stale notes and their reasons as editors last had them.
        self.stale: dict[str, list[tuple[str, str | None]]] = {}
        self._mutex = threading.Lock()
        self._indexes: dict[Path, Shared] = {}
        self._embedders: dict[str, Embedder] = {}

    @staticmethod
    def of(home: str) -> Runtime:
        return _runtimes.get(home) or _runtimes.setdefault(home, Runtime(home))

    def variable(self, name: str) -> str | None:
        """One that is the same for all of the user's projects, such as HOME."""
        return (os.environ if self.environment is None else self.environment).get(name) or None

    def user_home(self) -> str:
        return self.variable("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")

    def index(self, path: Path) -> Shared:
        with self._mutex:
            shared = self._indexes.pop(path, None) or Shared(path, keeps_open=self.scheduler.is_daemon)
            self._indexes[path] = shared
            if len(self._indexes) > _WARM_INDEXES:
                self._indexes.pop(next(iter(self._indexes))).release()
            return shared

    def release(self, folder: Path) -> None:
        """Lets go of the indexes in a folder that is about to be deleted or moved."""
        with self._mutex:
            for path in [path for path in self._indexes if path.is_relative_to(folder)]:
                self._indexes.pop(path).release()

    def embedder(self, settings: Settings) -> Embedder | None:
        """One for each model, whichever projects use it. Asking for it loads nothing."""
        name = settings.text("search.model")
        if name == "none":
            return None
        from notewell.notes.index.embedder import Embedder
        from notewell.notes.index.model_files import ModelFiles

        with self._mutex:
            known = self._embedders.get(name)
            # A client may since have told the daemon where the cache is.
            if not (known and (known.encoder or known.files.is_fetching())):
                files = ModelFiles(name, self.home, self.variable, self.user_home())
                known = self._embedders[name] = known or Embedder(files, self._loaded)
                known.files = files
            return known

    def announce(self, folder: Path, **details: object) -> None:
        if details.get("action") in ("on", "link", "config"):
            # An editor that has started no daemon watches this file.
            with suppress(OSError):
                (self.home / "switched").touch(0o600)
        for listener in list(self.listeners):
            listener({"folder": str(folder), **details})

    def _loaded(self) -> None:
        while self.after_loading:
            self.scheduler.in_background(*self.after_loading.popitem())
        self.announce(self.home, action="search")
