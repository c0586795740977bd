"""What a process keeps warm for one home folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from notewell.errors import NotewellError
from notewell.index.corpus import Corpus
from notewell.index.embedder import Embedder
from notewell.index.model_files import ModelFiles
from notewell.store.digests import Digests
from notewell.store.files import Watched
from notewell.store.folder import Folder
from notewell.store.home import project_folder
from notewell.store.identity import locate
from notewell.store.notebook import Notebook
from notewell.store.settings import Settings, parse_config
from notewell.store.state import read_own
from notewell.worktree.branches import Branches
from notewell.worktree.freshness import Renames

# Takes a model's name, the instructions and the input, and a time limit; returns the answer.
EditorModel = Callable[[str, tuple[str, str], float], str]

_WARM_FOLDERS = 64
_runtimes: dict[str, Runtime] = {}


class Runtime:
    """Only the daemon sets `defer` (derived work), `schedule` (model calls), `editor` and `environment`."""

    def __init__(self, home: str) -> None:
        self.home = Path(home)
        self.defer: Callable[[str, Callable[[], object]], None] | None = None
        self.schedule: Callable[[str, Callable[[], object], float], None] | None = None
        self.editor: Callable[[], EditorModel | None] | None = None
        self.environment: dict[str, str] | None = None
        self.listeners: list[Callable[[dict[str, Any]], object]] = []
        self._mutex = threading.Lock()
        self._config = Watched(self.home / "config.toml", partial(parse_config, path=self.home / "config.toml"))
        # A folder that has dropped out of the warm ones is still found for as long as any thread uses it.
        self._folders: WeakValueDictionary[Path, Folder] = WeakValueDictionary()
        self._warm: dict[Path, Folder] = {}
        self._embedders: dict[str, Embedder] = {}
        self.after_loading: dict[Path, Callable[[], object]] = {}
        # A process that answers once and exits loads the model only where it is asked to wait for it.
        self.is_brief = self.awaits_daemon = False
        self.first_commits: dict[tuple[str, str], list[str]] = {}
        self.renames: Renames = {}
        self.branches: dict[str, Branches] = {}
        self.corpora: WeakKeyDictionary[Notebook | Digests, Corpus[Any]] = WeakKeyDictionary()

    @staticmethod
    def of(home: str) -> Runtime:
        return _runtimes.get(home) or _runtimes.setdefault(home, Runtime(home))

    def variable(self, name: str) -> str | None:
        return (os.environ if self.environment is None else self.environment).get(name) or None

    def user_home(self) -> str:
        return self.variable("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")

    def settings(self, own: dict[str, Any] | None = None) -> Settings:
        """The global settings, under those in a project's notewell.json."""
        with self._mutex:
            self._config.refresh()
            if self._config.problem:
                raise NotewellError(self._config.problem, "damaged")
            chosen = (own or {}).get("settings")
            return Settings(self._config.value or {}, chosen if isinstance(chosen, dict) else None)

    def variables_named(self, cwd: object) -> list[str]:
        """The variables that the settings at a folder name, which a client there should send."""
        place = locate(cwd, self.user_home()) if isinstance(cwd, str) else None
        own = read_own(Path(project_folder(str(self.home), place))) if place else None
        settings = self.settings(own)
        synced = ["MEM0_API_KEY", "MEM0_API_BASE", "MEM0_HOST"] if settings.text("sync.namespace") else []
        return [name for name in [settings.text("model.key_env"), *synced] if name]

    def folder(self, path: Path, scope: str) -> Folder:
        with self._mutex:
            folder = self._folders.get(path) or Folder(self.home, path, scope)
            self._warm.pop(path, None)
            self._folders[path] = self._warm[path] = folder
            if len(self._warm) > _WARM_FOLDERS:
                del self._warm[next(iter(self._warm))]
            return folder

    def embedder(self, settings: Settings) -> Embedder | None:
        """One for each model, whichever projects use it. Asking for it loads nothing."""
        name = settings.text("search.model")
        if name == "none":
            return None
        with self._mutex:
            known = self._embedders.get(name)
            # A client may since have told the daemon where the cache is.
            if not (known and (known.encoder or known.files.is_fetching())):
                files = ModelFiles(name, self.home, self.variable, self.user_home())
                known = self._embedders.setdefault(name, known or Embedder(files, self._loaded))
                known.files = files
            return known

    def later(self, name: str, job: Callable[[], object]) -> None:
        """Runs a job now, or in the daemon once replies are out. Jobs that wait under one name run once."""
        if self.defer:
            self.defer(name, job)
        else:
            job()

    def announce(self, folder: Path, **details: object) -> None:
        if details.get("action") in ("on", "link", "config"):
            # An editor that has started no daemon watches this file.
            with suppress(OSError):
                (self.home / "switched").touch(0o600)
        for listener in list(self.listeners):
            listener({"folder": str(folder), **details})

    def _loaded(self) -> None:
        while self.after_loading:
            path, job = self.after_loading.popitem()
            self.later(f"warm {path}", job)
        self.announce(self.home, action="search")
