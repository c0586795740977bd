"""Tells editors of changes that other processes, or people, make to the files."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path

from notewell.notes.project.runtime import Runtime
from notewell.notes.store.files import make_folder

_WATCHED = {"state.json", "notewell.json", "config.toml", "links.json", "standing.json"}


def watch(runtime: Runtime, stop: threading.Event) -> None:
    """Runs until `stop` is set. Where the system allows no more watches, editors just miss outside changes."""
    import watchfiles

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        is_note = path.suffix == ".md" and path.name != "MEMORY.md"
        return is_note or path.name in _WATCHED or path.parent.name == "memory"

    with suppress(OSError, RuntimeError):
        make_folder(runtime.home / "memory")
        for changes in watchfiles.watch(
            runtime.home, watch_filter=matters, stop_event=stop, step=250, rust_timeout=0, raise_interrupt=False
        ):
            for folder in {_folder_of(runtime.home, Path(name)) for _, name in changes}:
                runtime.announce(folder, action="files")


def _folder_of(home: Path, path: Path) -> Path:
    parts = path.relative_to(home).parts if path.is_relative_to(home) else ("",)
    return home.joinpath(*parts[: {"memory": 2, "user": 1}.get(parts[0], 0)])
