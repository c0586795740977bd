"""MEMORY.md, the startup index as a file. It is derived, so a failure to write it fails nothing."""

from __future__ import annotations

from contextlib import suppress

from notewell.conflicts import detection
from notewell.errors import NotewellError
from notewell.project.opening import Caller, Project, open_project
from notewell.recall import meaning, search
from notewell.store.files import write_text


def settle(project: Project) -> None:
    """Brings it up to date after a call; in the daemon, after the reply."""
    if not project.folder.index_is_behind or not (project.enabled or project.has_changed):
        return
    caller = Caller(project.runtime, project.caller.cwd, "index")

    def job() -> None:
        with suppress(NotewellError), open_project(caller) as fresh:
            detection.catch_up(fresh)
            write(fresh)
        if project.runtime.defer:
            meaning.warm(caller)

    project.runtime.later(f"index {project.folder.path}", job)


def write(project: Project) -> None:
    folder = project.folder
    path = folder.path / "MEMORY.md"
    text = search.startup_index(project, own_scope=True).text + "\n"
    if folder.path.is_dir() and (not path.is_file() or path.read_bytes() != text.encode()):
        with folder.locked(timeout=0.5):
            version = folder.notebook.version
            project.refresh()
            if folder.notebook.version != version:
                text = search.startup_index(project, own_scope=True).text + "\n"
            write_text(path, text, durable=False)
    folder.index_is_behind = False
